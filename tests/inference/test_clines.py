"""The score for a cline, against its normal theory and against selection with gene flow."""

import numpy as np
import pytest
from scipy.linalg import helmert

from baypass_core import scan, simulate

SITES = np.arange(12)
OMEGA = 0.02 * np.exp(-np.abs(SITES[:, None] - SITES) / 4) + 0.001 * np.eye(12)
Z = np.array([-2.0, 0, -2, -1, 1, -1, 1, 0, 2, 0, 1, 1])
MODEL = {"omega": OMEGA, "pi_prior": (20, 20)}


def test_with_large_samples_it_is_the_normal_score_along_omega_z():
    counts = simulate(200, **MODEL, depths=500).counts
    frequencies, centring = counts[..., 0] / 500, helmert(12)
    pi = frequencies.mean(axis=1, keepdims=True)
    y, drift = (frequencies - pi) / np.sqrt(pi * (1 - pi)) @ centring.T, centring @ OMEGA @ centring.T
    shift = drift @ centring @ Z
    weights = np.linalg.solve(drift + np.eye(11) / 500, shift)
    expected = y @ weights / np.sqrt(shift @ weights)
    errors = scan(counts, omega=OMEGA, pi_prior=(1, 1), covariates=[Z]).cline.values[:, 0] - expected
    # The angular scale departs from the plain one by a few hundredths over this range of frequencies.
    assert np.sqrt(np.mean(errors**2)) < 0.04


@pytest.mark.parametrize("pool_sizes", [None, np.full(12, 20)])
def test_it_is_standard_normal_whatever_is_missing(pool_sizes):
    rng, z = np.random.default_rng(1), np.where(SITES == 3, np.nan, Z)
    missing = np.repeat([0, 0.6], 2_000)[:, None]
    depths = rng.poisson(15, (4_000, 12)) * (rng.random((4_000, 12)) >= missing)
    counts = simulate(4_000, **MODEL, depths=depths, pool_sizes=pool_sizes, seed=rng).counts
    # The score's SD takes π as unknown, and so does a flat prior.
    result = scan(counts, omega=OMEGA, pi_prior=(1, 1), pool_sizes=pool_sizes, covariates=[Z, z])
    cline = result.cline.values.reshape(2, 2_000, 2)
    assert cline.mean(axis=1) == pytest.approx(0, abs=4 / np.sqrt(2_000))
    assert cline.std(axis=1) == pytest.approx(1, abs=4 / np.sqrt(2 * 2_000))


def test_it_hardly_depends_on_the_seed_even_where_alleles_are_lost():
    model = {"omega": 20 * OMEGA, "pi_prior": (1, 1)}
    counts = simulate(500, **model, depths=40).counts
    one, other = (scan(counts, **model, covariates=[Z], seed=seed).cline.values for seed in (1, 2))
    assert 0 < np.std(one - other) < 0.03


def test_it_sees_selection_that_gene_flow_has_spread_better_than_the_bayes_factor():
    """The shift is along Ωz, as Wright's stationary distribution has it."""
    shifted = simulate(500, **MODEL, covariates=[OMEGA @ Z], beta=0.13, depths=100).counts
    counts = np.concatenate([shifted, simulate(4_000, **MODEL, depths=100, seed=2).counts])
    result = scan(counts, **MODEL, covariates=[Z])
    by_cline, by_bayes_factor = (
        np.mean(values[:500] > np.quantile(values[500:], 0.99))
        for values in (np.abs(result.cline.values), result.bf_db.values)
    )
    assert (result.cline[:500] > 0).mean() > 0.99
    assert by_cline > 2 * by_bayes_factor > 0


def test_a_contrast_has_the_cline_of_its_groups():
    counts, signs = simulate(64, **MODEL).counts, np.sign(Z)
    result = scan(counts, **MODEL, covariates=[np.where(signs, signs, np.nan)], contrasts=[signs])
    assert result.contrast_cline.values == pytest.approx(result.cline.values, abs=1e-5)
    assert 0.7 < result.contrast_cline.std() < 1.4
