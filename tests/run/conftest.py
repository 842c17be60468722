import shutil

import pytest

from tests.run import slurm as slurm_module
from tests.run import studies


@pytest.fixture(scope="session")
def finished(made_once):
    """The small study after one undisturbed run. Its folder's name would trip up a careless shell command."""

    def make(folder):
        studies.write_study(folder)
        (folder / "terminal.txt").write_text(studies.run(folder))

    return made_once("it's $HOME; a study", make)


@pytest.fixture
def copy(finished, tmp_path, monkeypatch):
    """A copy of the finished run, as the working directory."""
    folder = tmp_path / "a copy"
    shutil.copytree(finished, folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def unscanned(copy):
    """That copy as it was before its first chunk."""
    for path in [*copy.glob("results/work/chunks/*"), copy / "results/scan.zarr"]:
        shutil.rmtree(path)
    (copy / "results/scan.tsv.gz").unlink()
    return copy


@pytest.fixture
def slurm(request):
    """The test cluster. The mark `site` holds any arguments for it."""
    site = request.node.get_closest_marker("site") or pytest.mark.site.mark
    with slurm_module.cluster(*site.args, **site.kwargs) as cluster:
        yield cluster
