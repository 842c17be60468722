"""Calibration with the real sampler, on data from the model and on data that it did not make."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import comb

from baypass_core.model.simulate import simulate
from baypass_core.summary.statistics import statistics_in
from benchmarks import calibration
from benchmarks.trials import run_trial, subsets

SIX = {
    "covariates": np.array([1.0, 5, 2, 6, 3, 8]),
    "contrasts": np.array([1, -1, 1, -1, 0, 1]),
    "fit_snps": 3_000,
}
OMEGA = 0.05 * np.eye(6) + 0.04 * np.kron(np.eye(2), np.ones((3, 3)))


def assert_uniform(scan):
    """The share below 0.05, within four binomial standard errors of the data and the null together."""
    for test in statistics_in(scan):
        for snps in subsets(scan).values():
            assert np.mean(test.p(scan)[snps] < 0.05) == pytest.approx(0.05, abs=4 * np.sqrt(0.1 / len(snps)))
        assert (test.q(scan) <= 0.05).sum() <= 2


def test_the_simulated_null_alone_fits_filtered_data_from_the_model():
    rng = np.random.default_rng(1)
    depths = rng.binomial(40, rng.uniform(0.2, 1, (15_000, 1)), (15_000, 6))
    counts = simulate(15_000, omega=OMEGA, pi_prior=(0.5, 0.5), depths=depths).counts
    assert_uniform(run_trial(counts, **SIX, min_maf=0.05, rescale_null=False).calibrated())


@pytest.mark.slow
def test_plain_counts_serve_as_the_null_for_genotype_likelihoods():
    """Each of 20 chromosomes is read with probability 0.4, and one read in 200 is wrong."""
    rng = np.random.default_rng(2)
    truth = simulate(20_000, omega=OMEGA, pi_prior=(1, 1), depths=20).counts[..., 0]
    seen = rng.binomial(20, 0.4, truth.shape).clip(min=1)
    first = rng.hypergeometric(truth, 20 - truth, seen)
    first += rng.binomial(seen - first, 0.005) - rng.binomial(first, 0.005)
    y = np.arange(21)
    given_read = {n: np.zeros((n + 1, n + 1)) for n in range(1, 21)}
    for n, chances in given_read.items():
        for k in range(n + 1):
            kept, gained = (
                stats.binom.pmf(range(k + 1), k, 0.995),
                stats.binom.pmf(range(n - k + 1), n - k, 0.005),
            )
            chances[k] = np.convolve(kept, gained)
    likelihoods = np.empty((*truth.shape, 21), dtype=np.float32)
    for n, chances in given_read.items():
        k = np.arange(n + 1)
        drawn = comb(y[:, None], k) * comb(20 - y[:, None], n - k)
        likelihoods[seen == n] = np.log(drawn @ chances).T[first[seen == n]]
    likelihoods -= likelihoods.max(axis=2, keepdims=True)
    best = likelihoods.argmax(axis=2)
    assert_uniform(
        run_trial(np.stack([best, 20 - best], axis=-1), **SIX, likelihoods=likelihoods).calibrated()
    )


@pytest.mark.slow
@pytest.mark.parametrize("min_maf", [0, 0.05])
@pytest.mark.parametrize("kind", calibration.KINDS)
def test_false_positive_rates_are_nominal_also_for_rare_alleles_and_low_depths(kind, min_maf):
    scan = calibration.model_trial(kind, min_maf).calibrated()
    copies = scan["sample_maf"] * scan["effective_depth"] * calibration.DEMES
    for test in statistics_in(scan):
        for snps in subsets(scan).values():
            assert 0.006 <= np.mean(test.p(scan)[snps] < 0.01) <= 0.015
            # Up to three copies have few patterns, and their tail beyond 0.01 errs on the safe side.
            least = min(stats.poisson.ppf(0.001, 0.001 * np.sum(copies[snps] > 3.5)) / len(snps), 0.0005)
            assert 0 < least <= np.mean(test.p(scan)[snps] < 0.001) <= 0.002


@pytest.mark.slow
@pytest.mark.parametrize(
    ("history", "kind"), [("island", "noisy pools"), ("chain", "individuals"), ("tree", "individuals")]
)
def test_neutral_coalescent_data_give_no_more_discoveries_than_chance(history, kind):
    scan = calibration.coalescent_trial(calibration.neutral_genome(history, kind), kind).calibrated()
    assert "pattern" not in scan
    # On independent uniform p-values, Benjamini and Hochberg's rule makes k discoveries with probability
    # 0.95 Poisson(k; 0.05 k). So one test exceeds 1 in 0.5% of studies, and three together exceed 2 in 0.3%.
    assert (scan["overall_q"] <= 0.05).sum() <= 1
    assert sum((test.q(scan) <= 0.05).sum() for test in statistics_in(scan)) <= 2
    for test in statistics_in(scan):
        # Linkage makes the 50 SNPs expected here worth about 15, so a factor of 3 is four standard errors.
        assert 1 / 3 < np.mean(test.p(scan) < 0.001) / 0.001 < 2
        assert 0.5 < np.mean(test.p(scan) < 0.01) / 0.01 < 1.5


def test_an_extreme_covariate_makes_no_candidates_of_private_alleles():
    counts, covariates = calibration.balding_nichols(8_000, seed=1)
    trial = run_trial(counts, covariates[-1], fit_snps=2_000, nulls=8_000)
    assert trial.fitted["null_drift"][0] > 0.6
    p = trial.calibrated()["bf_p"]
    # The smallest of so many uniform values is below this once in 100 times.
    assert p.min() > 0.01 / len(p)
    assert np.mean(p < 0.01) == pytest.approx(0.01, abs=4 * np.sqrt(0.01 / len(p)))


def test_rescaling_removes_the_false_discoveries_of_an_inflated_genome():
    omega = 0.02 * np.eye(12)
    counts = simulate(100_000, omega=1.6 * omega, pi_prior=(8, 8), depths=1_000).counts
    given = {"omega": omega, "pi_prior": (8, 8), "neutral_omega": False, "nulls": 16_000}
    plain, rescaled = (run_trial(counts, **given, rescale_null=each).calibrated() for each in (False, True))
    assert (plain["xtx_q"] < 0.05).sum() > 1_000
    assert (rescaled["xtx_q"] < 0.05).sum() <= 2
    # Four binomial standard errors. The null adds none, as its quantiles are matched to the genome's.
    assert np.mean(rescaled["xtx_p"] < 0.01) == pytest.approx(0.01, abs=4 * np.sqrt(0.0099 / 100_000))
