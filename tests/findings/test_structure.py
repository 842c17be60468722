import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster

from baypass_core.findings import structure

CLADES = 0.02 * np.eye(8) + 0.1 * np.kron(np.eye(2), np.ones((4, 4)))


def test_tree_and_first_axis_split_the_clades_whatever_drift_all_share():
    for omega in (CLADES, CLADES + 5):
        assert np.ptp(fcluster(structure.tree(omega), 2, "maxclust").reshape(2, 4), axis=1).tolist() == [0, 0]
        coordinates, shares = structure.principal_components(omega)
        assert np.abs(coordinates[:4, 0] - coordinates[4:, 0]) == pytest.approx(2 * np.sqrt(0.42 / 8))
        assert shares[0] == pytest.approx(0.42 / (0.42 + 6 * 0.02))


def test_information_is_the_precision_of_a_regression_under_drift():
    rng = np.random.default_rng(2)
    whiten = np.linalg.inv(np.linalg.cholesky(CLADES))

    def precision(values):
        design = whiten @ np.column_stack([np.ones(8), values / values.std()])
        return 1 / np.linalg.inv(design.T @ design)[1, 1]

    average = np.mean([precision(values) for values in rng.normal(size=(3_000, 8))])
    for values in (np.repeat([0.0, 1], 4), np.tile([0.0, 1], 4), rng.normal(size=8)):
        assert structure.information(values, CLADES) == pytest.approx(precision(values) / average, rel=0.015)


def test_correlations_use_the_populations_that_have_both_values():
    rows = np.random.default_rng(3).normal(1e6, 1, (3, 8))
    rows[0, 0] = rows[1, 1] = np.nan
    found = structure.pairwise_correlation(rows, rows)
    assert found[0, 1] == pytest.approx(np.corrcoef(rows[:2, 2:])[0, 1])
    assert found[2, 0] == pytest.approx(np.corrcoef(rows[[0, 2], 1:])[0, 1])
