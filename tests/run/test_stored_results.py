"""A study as each release wrote it, less its figures and logs: 40 made-up SNPs, the first two unplaced."""

import tarfile
from pathlib import Path

import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from baypass_core.errors import InputError
from baypass_core.stores.store import FORMAT_VERSION, Store
from tests.run.studies import COMMAND, call, plan, run, table

FORMATS = {"0.1.0": 1, "0.2.0": 2}


@pytest.fixture(params=FORMATS)
def study(request, tmp_path):
    with tarfile.open(Path(__file__).parent / "data" / f"study_{request.param}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["counts", "fit", "scan"])
def test_its_stores_open_whole(study, name):
    path = study / "results" / f"{name}.zarr"
    stored, written = Store(path), xr.open_zarr(path)
    assert stored.attrs["format_version"] == FORMATS[stored.attrs["version"]]
    assert set(stored) == set(written.variables)
    for array in set(stored) - {"variant_position"}:
        assert_array_equal(stored[array][...], written[array].values)
    if name != "fit":
        assert stored["variant_position"][:4].tolist() == [-1, -1, 200, 300]


def test_a_users_file_is_not_taken_for_a_result_that_came_later(study, monkeypatch):
    monkeypatch.chdir(study)
    Path("genes.bed").write_text("1\t0\t500\tsox1\n")
    Path("config.yaml").write_text(Path("config.yaml").read_text() + "annotation: genes.bed\n")
    Path("results/genes.tsv").write_text("mine")
    with pytest.raises(InputError, match=r"genes\.tsv: no run made this"):
        plan()


def test_it_can_be_simulated_from_and_run_again(study):
    call([*COMMAND, "simulate", "--fit", "results", "--snps", "50", "simulated"], study)
    assert (study / "simulated" / "config.yaml").exists()
    before = table(study)
    run(study)
    after = table(study)
    assert Store(study / "results" / "scan.zarr").attrs["format_version"] == FORMAT_VERSION
    assert after["row"].equals(before["row"])
    assert after["id", "position"].rows()[1:3] == [("snp1", None), ("snp2", 200)]
