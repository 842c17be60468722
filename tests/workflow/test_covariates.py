"""Covariates and contrasts that the config derives from the table, through a whole run."""

import numpy as np
import polars as pl
import pytest

from tests.workflow import studies


def test_derived_covariates_reach_the_results_under_their_names(copy):
    derived = [{"rank": "temp*"}, {"pca": ["temperature", "rain"], "count": 1}]
    studies.configure(copy, covariates=derived, contrasts={"ecotype": ["crab", "wave"]})
    studies.run(copy)
    scan, results = studies.table(copy), copy / "results"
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
