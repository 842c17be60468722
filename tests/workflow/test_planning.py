"""A change reaches the recipes that depend on it, and no others."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baypass_core.errors import InputError
from baypass_core.pipeline import sizing
from tests.workflow import studies

SCANS = {"scan", "null"}
MERGED = {"merge", "baypass", "findings"}
EVERYTHING = {"import", "fit"} | SCANS | MERGED


@pytest.fixture
def folder(tmp_path, monkeypatch):
    studies.write_study(tmp_path, models=["aux"])
    monkeypatch.chdir(tmp_path)
    return tmp_path


def rewritten_by(change):
    def recipes():
        studies.plan()
        return {path.stem: path.stat().st_ino for path in Path("results/work/recipes").glob("*.json")}

    before = recipes()
    change()
    return {name for name, file in recipes().items() if file != before.get(name)} - {"run"}


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({}, set()),
        ({"chunk_size": 77, "slurm": {"partition": "long"}, "dask": {"workers": 2}}, set()),
        ({"fdr": 0.2}, {"findings"}),
        ({"ising": 1}, MERGED),
        ({"rescale_null": False}, MERGED),
        ({"null_snps": 2000}, {"null"} | MERGED),
        ({"models": ["aux", "std"]}, {"scan"} | MERGED),
        ({"extras": ["deviance"]}, {"scan"} | MERGED),
        ({"covariates": ["temperature", "rain"]}, SCANS | MERGED),
        ({"beta_range": [-0.2, 0.2]}, SCANS | MERGED),
        ({"seed": 2}, EVERYTHING - {"import"}),
        ({"rho": 6}, EVERYTHING - {"import"}),
        ({"fit_snps": {"count": 500}}, EVERYTHING - {"import"}),
        ({"filters": {"min_maf": 0.1}}, EVERYTHING),
    ],
)
def test_a_changed_setting(folder, changes, stages):
    assert rewritten_by(lambda: studies.configure(folder, **{"models": ["aux"]} | changes)) == stages


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        (lambda: Path("counts.txt").touch(), set()),
        (lambda: edit("populations.tsv", "9.0", "8.0"), SCANS | MERGED),
        (lambda: edit("populations.tsv", "\t3\t", "\t2\t"), MERGED),
        (lambda: edit("populations.tsv", "007", "008"), EVERYTHING),
        (lambda: edit("positions.tsv", "\t51\n", "\t52\n"), EVERYTHING),
    ],
    ids=["touched", "covariate", "unused column, for the checksum", "name", "position"],
)
def test_a_changed_file(folder, change, stages):
    assert rewritten_by(change) == stages


def test_an_edit_that_keeps_size_and_date(folder):
    def change():
        status = Path("counts.txt").stat()
        edit("counts.txt", "60 0", "0 60")
        os.utime("counts.txt", ns=(status.st_atime_ns, status.st_mtime_ns))

    assert rewritten_by(change) == EVERYTHING


def test_the_users_files_are_never_overwritten(folder):
    (folder / "results/baypass").mkdir(parents=True)
    with pytest.raises(InputError, match="results/baypass: no scan made this"):
        studies.plan()
    np.savetxt(folder / "results/omega.tsv", studies.OMEGA)
    studies.configure(folder, omega="results/omega.tsv")
    with pytest.raises(InputError, match=r"omega\.tsv: this run would overwrite it"):
        studies.plan()


def test_what_only_the_tables_can_refuse(folder):
    studies.configure(folder, extras=["pool_counts"])
    with pytest.raises(InputError, match="pool_counts needs pools"):
        studies.plan()
    studies.configure(folder, models=["std"])
    edit("populations.tsv", "9.0", "NA")
    with pytest.raises(InputError, match="temperature needs a value for every population"):
        studies.plan()


@given(
    snps=st.integers(1, 10**8),
    populations=st.integers(2, 1000),
    covariates=st.integers(0, 50),
    pools=st.booleans(),
)
def test_default_chunks_are_minutes_long_and_at_most_hundreds(snps, populations, covariates, pools):
    work = sizing.Workload(populations, covariates, pools=pools)
    size = sizing.chunk_size(snps, work)
    assert snps / size <= 500
    assert size == snps or size * work.seconds > 60
    need = sizing.after_split(snps, [size], work)["chunk"]
    assert need["runtime"] * 60 * need["threads"] > 2 * size * work.seconds
