"""A run removes and replaces only files that it wrote, and none that it reads."""

import os
import shutil
from pathlib import Path

import pytest

from baypass_core.errors import InputError
from tests.run import studies

OMEGA = "results/baypass/mat_omega.out"
MINE = [
    "baypass/notes.txt",
    "baypass/old/mat_omega.out",
    "figures/mine.png",
    "logs/chunks/a.log",
    "work/parts/a.zip",
]


def add_my_files():
    for name in MINE:
        Path("results", name).parent.mkdir(exist_ok=True)
        Path("results", name).write_text(name)


def assert_my_files_are_kept():
    assert [Path("results", name).read_text() for name in MINE] == MINE


def test_an_input_and_the_users_files_outlast_the_folder_that_they_are_in(copy):
    add_my_files()
    omega = Path(OMEGA).read_bytes()
    studies.configure(copy, omega=OMEGA, baypass_files="none", contrasts=None, chunk_size=None)
    studies.run(copy)
    assert_my_files_are_kept()
    assert Path(OMEGA).read_bytes() == omega
    assert {path.name for path in copy.glob("results/baypass/*")} == {"notes.txt", "old", "mat_omega.out"}
    assert not list(copy.glob("results/figures/*ecotype*"))


@pytest.mark.parametrize("omega", [OMEGA, "results/omega.tsv", "link.tsv"])
def test_an_input_that_the_run_would_write_is_refused(copy, omega):
    Path("link.tsv").symlink_to("results/omega.tsv")
    studies.configure(copy, omega=omega)
    with pytest.raises(InputError, match="this run would overwrite it"):
        studies.plan()


@pytest.mark.parametrize(
    "name", ["omega.tsv", "report.html", "fit.zarr/zarr.json", "logs/fit.log", "provenance.json"]
)
def test_a_first_run_replaces_nothing(tmp_path, monkeypatch, name):
    studies.write_study(tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("results", name).parent.mkdir(parents=True)
    Path("results", name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}: no run made this"):
        studies.plan()


def test_a_file_put_inside_a_store_is_refused(copy):
    Path("results/scan.zarr/notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt: no run made this"):
        studies.plan()


def test_a_users_file_with_a_new_results_name_is_refused(copy):
    Path("results/baypass/summary_pij.out").write_text("mine")
    studies.configure(copy, baypass_files="all")
    with pytest.raises(InputError, match=r"summary_pij\.out: no run made this"):
        studies.run_here()
    assert Path("results/baypass/summary_pij.out").read_text() == "mine"


def test_a_result_that_was_edited_is_kept_under_another_name(finished, copy):
    Path("results/omega.tsv").write_text("my notes")
    assert studies.run_here()["tables"] == "missing or damaged: omega.tsv"
    assert [path.read_text() for path in copy.glob("results/changed-*.omega.tsv")] == ["my notes"]
    assert Path("results/omega.tsv").read_bytes() == (finished / "results/omega.tsv").read_bytes()


def test_an_outdir_that_has_lost_its_ledger_is_taken_over(finished, copy):
    shutil.rmtree("results/.baypass-scan")
    Path("results/work/plan.json").unlink()
    Path("results/genetic_offset.tsv").write_text("mine")
    Path("results/omega.mine.tsv").write_text("mine")
    add_my_files()
    Path("results/candidates.tsv").write_text("my notes")
    os.utime("results/candidates.tsv", (Path("results/provenance.json").stat().st_mtime + 60,) * 2)

    studies.configure(copy, baypass_files="none")
    assert studies.run_here()["counts"] == "an earlier version made it"
    assert_my_files_are_kept()
    assert Path("results/genetic_offset.tsv").read_text() == "mine"
    assert Path("results/omega.mine.tsv").read_text() == "mine"
    assert [path.read_text() for path in copy.glob("results/changed-*")] == ["my notes"]
    assert {path.name for path in copy.glob("results/baypass/*")} == {"notes.txt", "old"}
    assert studies.digits(copy) == studies.digits(finished)
