from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer
import yaml
from typer.testing import CliRunner

from baypass_core.cli import simulated_study
from baypass_core.cli.simulate import simulate
from baypass_core.config.inputs import InputSettings
from baypass_core.errors import InputError
from baypass_core.inputs.formats.counts import read_all
from baypass_core.inputs.study import read_study
from baypass_core.inputs.tables.matrices import read_omega_file
from baypass_core.stores import store


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    """The study as the written config gives it, its counts, and the truth."""
    app = typer.Typer()
    app.command()(simulate)
    result = CliRunner().invoke(app, ["out", *line.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    config = yaml.safe_load(Path("out/config.yaml").read_text())
    del config["outdir"]
    study = read_study(InputSettings(**config))
    return study, read_all(Path("out/counts.txt")), pl.read_csv("out/truth.tsv.gz", separator="\t")


def test_the_truth_lines_up_with_the_counts_across_blocks(monkeypatch):
    monkeypatch.setattr(simulated_study, "BLOCK_CELLS", 1000)
    study, counts, truth = run(
        "--snps 700 --depth 1000000 --fst 1e-6 --associated 0.5 --beta-range 0.02 0.02"
    )
    assert truth["row"].to_list() == list(range(1, 701))
    assert truth["pi"].n_unique() == 700
    assert set(truth["beta.environment"]) == {0, 0.02}
    z = (study.covariates[0] - study.covariates.mean()) / study.covariates.std(ddof=1)
    expected = truth["pi"].to_numpy()[:, None] + np.outer(truth["beta.environment"], z)
    assert counts[..., 0] / 1e6 == pytest.approx(expected.clip(0, 1), abs=0.004)


def test_a_table_gives_names_pools_and_covariates_and_omega_is_matched_by_name():
    Path("table.csv").write_text("population;pool_size;rain\nb;1;3\na;;NA\nc;40;1,5\n")
    Path("omega.tsv").write_text("population a b c\na 0.1 0 0\nb 0 0.2 0\nc 0 0 0.3\n")
    study, counts, _ = run(
        "--snps 200 --populations table.csv --omega omega.tsv --covariate rain --associated 0.1"
    )
    assert (study.populations, study.pool_sizes.tolist()) == (["b", "a", "c"], [1, 0, 40])
    np.testing.assert_array_equal(study.covariates, [[3, np.nan, 1.5]])
    assert read_omega_file(Path("out/omega.tsv"))[1].diagonal().tolist() == [0.2, 0.1, 0.3]
    assert set(counts[:, 0, 0]) == {0, 50}


def test_a_fit_lends_its_parameters_depths_and_missing_cells():
    with store.create("run/fit.zarr") as writer:
        writer.write({"omega": 0.1 * np.eye(2), "pi_prior": [80.0, 20.0]})
    with store.create("run/counts.zarr") as writer:
        counts = [[[3, 4], [0, 0]], [[10, 10], [5, 25]]]
        writer.write({"sample_id": ["north", "south"], "pool_size": [0, 12], "call_AD": counts})
    study, counts, truth = run("--fit run --snps 400")
    assert (study.populations, study.pool_sizes.tolist()) == (["north", "south"], [0, 12])
    assert set(map(tuple, counts.sum(axis=-1))) == {(7, 0), (20, 30)}
    assert truth["pi"].mean() == pytest.approx(0.8, abs=4 * 0.04 / 20)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--fit run --fst 0.1", "--fit gives Ω"),
        ("--fit nowhere", "not the outdir of a run"),
        ("--covariate rain", "needs --populations"),
        ("--beta-range 0 1", "needs --associated"),
        ("--associated 0.1 --beta-range 1 0", "the lower first"),
        ("--pi-prior 0 1", "two positive numbers"),
    ],
)
def test_bad_options_are_refused_and_leave_no_files(line, cause):
    with pytest.raises(InputError, match=cause):
        run(line)
    assert not list(Path().glob("out/*"))


def test_a_folder_with_files_is_not_overwritten():
    run("--snps 5")
    with pytest.raises(InputError, match="already exists"):
        run("--snps 5")
