"""Each locus's driver and effect, against simulated causes."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.linalg import helmert

from baypass_core import simulate
from baypass_core.findings import drivers
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.parameters import standardise
from benchmarks.studies import results_of

J = 20
SITES = np.random.default_rng(0).random((J, 2))
OMEGA = 0.03 * np.exp(-np.linalg.norm(SITES[:, None] - SITES, axis=2) / 0.5) + 0.01 * np.eye(J)


def cause_and_decoys(rng):
    cause = standardise(rng.standard_normal(J))
    return standardise([cause, *(0.7 * cause + 0.71 * rng.standard_normal((2, J)))])


def chances(rng, z, given, flows=False, loci=8):
    along = OMEGA @ z[0] if flows else z[0]
    counts = simulate(loci, omega=OMEGA, pi_prior=(8, 8), covariates=[along], beta=0.3, seed=rng).counts
    observed = Frequencies.of(counts)
    logs = drivers.log_likelihoods(observed.standardised().x, observed.noise.mean(axis=0), OMEGA, given)
    return drivers.posterior(logs)


def test_the_likelihood_is_that_of_a_mixture_of_normal_distributions():
    rng, centring, noise = np.random.default_rng(1), helmert(J), np.full(J, 0.02)
    z, x = cause_and_decoys(rng), rng.normal(0, 0.4, (3, J))
    neutral, expected = centring @ (OMEGA + np.diag(noise)) @ centring.T, []
    for shift in (centring @ z[1], centring @ OMEGA @ z[1]):
        along = np.outer(shift, shift) / (shift @ np.linalg.solve(neutral, shift))
        covariances = [
            share * (neutral + size * along) for share in drivers.DRIFTS for size in drivers.SHIFTS
        ]
        expected.append(sum(stats.multivariate_normal(cov=each).pdf(x @ centring.T) for each in covariances))
    differences = drivers.log_likelihoods(x, noise, OMEGA, z)[..., 1] - np.log(expected).T
    assert np.ptp(differences) < 1e-8


@pytest.mark.parametrize("flows", [False, True])
def test_nine_in_ten_sure_calls_are_right_whether_or_not_the_cause_was_measured(flows):
    """Sixty studies, each with and without its cause in the table."""
    rng, with_cause, without = np.random.default_rng(2), [], []
    for _ in range(60):
        z = cause_and_decoys(rng)
        with_cause.append(chances(rng, z, z, flows))
        without.append(chances(rng, z, z[1:], flows))
    with_cause, without = np.concatenate(with_cause), np.concatenate(without)
    assert np.mean(with_cause.argmax(axis=1) == 0) > 0.85
    assert np.mean(without[:, -1] > 0.5) > 0.6
    right = np.sum(with_cause[:, 0] >= 0.9) + np.sum(without[:, -1] >= 0.9)
    assert right >= 0.9 * sum(np.sum(each.max(axis=1) >= 0.9) for each in (with_cause, without)) > 400


def test_near_copies_share_the_probability():
    rng = np.random.default_rng(3)
    z = cause_and_decoys(rng)
    found = chances(rng, z, standardise([z[0], z[0] + rng.normal(0, 0.001, J), z[1]]))
    assert found[:, 0] == pytest.approx(found[:, 1], abs=0.05)
    assert np.median(found[:, :2].sum(axis=1)) > 0.9


def test_a_run_names_each_cause_and_gives_effects_beyond_the_prior():
    rng = np.random.default_rng(4)
    z, slopes = standardise([rng.permutation(J) >= J / 2, rng.permutation(J)]), np.array([0.33, 0.42, 0.45])
    beta = np.zeros((2_000, 2))
    beta[[100, 500, 900], 0], beta[[1_300, 1_700], 1] = slopes, -0.25
    data = simulate(
        2_000, omega=OMEGA / 10, pi_prior=(200, 200), covariates=z, beta=beta, depths=400, seed=rng
    )
    results = results_of(data.counts, z, null_snps=5_000)
    loci = results.loci.filter("passes", pl.col("row") % 400 == 101).sort("row")
    assert loci["row", "driver"].rows() == [(101, "z0"), (501, "z0"), (901, "z0"), (1301, "z1"), (1701, "z1")]
    # Drift and sampling leave a slope an error of 0.01.
    assert loci["effect"].to_list() == pytest.approx([*slopes, -0.25, -0.25], abs=0.04)
    assert 0.29 < np.abs(results.arrays["beta"]).max() <= np.float32(0.3)


def test_one_population_does_not_pass_for_a_cline():
    """The last of nine pools is far the saltiest, and 20 SNPs are nearly fixed in it alone."""
    rng, salinity = np.random.default_rng(5), np.array([1, 2, 3, 2, 1, 3, 2, 1, 30.0])
    counts = simulate(3_000, omega=0.01 * np.eye(9), pi_prior=(3, 9), depths=80, seed=rng).counts
    counts[::150, 8] = [78, 2]
    results = results_of(counts, salinity, null_snps=5_000, neutral_omega=False)
    loci = results.loci.filter("passes", pl.col("row") % 150 == 1)
    assert len(loci) >= 15 and loci["driver"].null_count() >= 0.8 * len(loci)
    assert set(loci["driver_loo_population"]) == {"pop9"}
    assert any(caution.startswith("One population") and "pop9" in caution for caution in results.cautions)
