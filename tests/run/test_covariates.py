"""A finished study is run again with more covariates, some of which the config derives from the table."""

import shutil

import numpy as np
import polars as pl
import pytest

from tests.run import studies
from tests.run.studies import chunks, table, written


@pytest.fixture(scope="module")
def extended(finished, tmp_path_factory):
    folder = shutil.copytree(finished, tmp_path_factory.mktemp("covariates") / "a copy")
    covariates = ["temperature", "rain", {"rank": "temp*"}, {"pca": ["temperature", "rain"], "count": 1}]
    contrasts = {"ecotype": ["crab", "wave"]}
    studies.configure(
        folder, covariates=covariates, contrasts=contrasts, baypass_files="none", chunk_size=None
    )
    studies.run(folder)
    return folder


def test_a_new_covariate_repeats_neither_import_nor_first_pass(finished, extended):
    before, after = written(finished, "*.zarr"), written(extended, "*.zarr")
    assert {name for name, time in after.items() if time != before[name]} == {"scan.zarr"}
    assert "bf_db.rain" in table(extended).columns
    assert table(extended)["pi"].to_numpy() == pytest.approx(table(finished)["pi"].to_numpy(), abs=0.02)
    assert chunks(extended).keys().isdisjoint(chunks(finished))
    assert not (extended / "results/baypass").exists()


def test_derived_covariates_reach_the_results_under_their_names(extended):
    scan, results = table(extended), extended / "results"
    for name in ("temperature_rank", "PC1", "ecotype_crab_vs_wave"):
        assert any(column.endswith(f".{name}") for column in scan.columns)
        assert name in (results / "report.html").read_text()
    best = scan.top_k(4, by="bf_db.temperature_rank")["row"] - 1
    assert set(best) == set(studies.PLANTED)

    # Two standardised columns weigh the same, and their first component has the variance 1 + |r|.
    correlation = np.corrcoef(studies.TEMPERATURE, [3, 1, 4, 1, 5, 9])[0, 1]
    share, loading = (pytest.approx(value, rel=1e-4) for value in ((1 + correlation) / 2, 0.5**0.5))
    expected = [("PC1", share, column, loading) for column in ("temperature", "rain")]
    assert pl.read_csv(results / "loadings.tsv", separator="\t").rows() == expected
