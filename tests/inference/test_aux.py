from itertools import product

import numpy as np
import pytest
from scipy.special import betaln, logsumexp

from baypass_core.inference.aux import inclusion

DECIBANS = 10 / np.log(10)


def enumerate_all(bf_db, prior, ising, contigs):
    """Every configuration of δ, with P integrated out exactly."""
    delta = np.array(list(product([0, 1], repeat=len(bf_db))))
    a, b = prior[0] + delta.sum(axis=1), prior[1] + (1 - delta).sum(axis=1)
    agreeing = ((delta[:, 1:] == delta[:, :-1]) & (contigs[1:] == contigs[:-1])).sum(axis=1)
    logs = betaln(a, b) + delta @ bf_db / DECIBANS + ising * agreeing
    odds = [logsumexp(logs[column == 1]) - logsumexp(logs[column == 0]) for column in delta.T]
    weights = np.exp(logs - logsumexp(logs))
    mean, square = weights @ (a / (a + b)), weights @ (a * (a + 1) / (a + b) / (a + b + 1))
    return DECIBANS * np.array(odds), mean, np.sqrt(square - mean**2)


@pytest.mark.parametrize("ising", [0.0, 1.0, 4.0, -0.5])
@pytest.mark.parametrize("prior", [(0.02, 1.98), (1, 1), (3, 0.4)])
@pytest.mark.parametrize("bf_db", [[-8, -3, -12, 0, -5, -9, -1, -7], [25, 14, -6, 3, 19, -10, 60, 2500]])
def test_matches_exact_enumeration(bf_db, prior, ising):
    bf_db, contigs = np.array(bf_db, float), np.array([0, 0, 0, 1, 1, 2, 2, 2])
    odds_db, mean, sd = enumerate_all(bf_db, prior, ising, contigs)
    found = inclusion(bf_db, prior=prior, ising=ising, contigs=contigs)
    np.testing.assert_allclose(found.odds_db, odds_db, atol=0.01)
    np.testing.assert_allclose(found.pip, 1 / (1 + 10 ** (-odds_db / 10)), rtol=2e-3)
    assert (found.mean, found.sd) == pytest.approx((mean, sd), rel=2e-3)


def test_a_narrow_posterior_of_p_is_resolved():
    """With decisive Bayes factors the posterior of P is a Beta distribution."""
    bf_db = np.where(np.arange(200_000) % 10 == 0, 200.0, -200.0)
    a, b = 0.02 + 20_000, 1.98 + 180_000
    found = inclusion(bf_db)
    assert found.mean == pytest.approx(a / (a + b), rel=1e-5)
    assert found.sd == pytest.approx(np.sqrt(a * b / (a + b + 1)) / (a + b), rel=1e-3)


def test_a_peak_beside_the_priors_plateau_is_resolved():
    random = np.random.default_rng(0)
    factors = np.exp(random.standard_normal(20_000) + (random.random(20_000) < 0.04) - 0.5)
    rates = np.linspace(1e-5, 0.12, 800)
    logs = np.array([np.log1p(rate * (factors - 1)).sum() for rate in rates]) + 0.98 * np.log1p(-rates)
    # The prior's mass between the midpoints of the grid, which is singular at zero.
    weights = np.exp(logs - logs.max()) * np.diff(np.r_[0, (rates[1:] + rates[:-1]) / 2, 0.12] ** 0.02)
    mean = np.average(rates, weights=weights)
    found = inclusion(DECIBANS * np.log(factors))
    assert found.mean == pytest.approx(mean, rel=0.01)
    assert found.sd == pytest.approx(np.sqrt(np.average((rates - mean) ** 2, weights=weights)), rel=0.01)
