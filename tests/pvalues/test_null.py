"""Null SNPs, and the drift that they are drawn with."""

import numpy as np
import pytest
from scipy import stats

from baypass_core.inputs.filters.rules import AlleleRules, keeps_alleles
from baypass_core.model.frequencies import Frequencies, equivalent_counts
from baypass_core.model.simulate import draw_pi, simulate
from baypass_core.pvalues.drift import Drift, fitted_drift
from baypass_core.pvalues.null import NullModel
from baypass_core.run.steps.null import null_block
from baypass_core.stores import store

OMEGA = 0.08 * np.eye(6) + 0.02
COVARIATE = np.array([1.0, -2, 0.5, 2, -1, -0.5])
POOLS = np.array([0, 0, 0, 30, 30, 100])


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    """Data with missing counts, after a 5% filter."""
    rng = np.random.default_rng(1)
    depths = rng.poisson(30, (12_000, 6)) * (rng.random((12_000, 6)) > 0.1)
    data = simulate(12_000, omega=OMEGA, pi_prior=(0.4, 0.4), depths=depths, pool_sizes=POOLS).counts
    path = tmp_path_factory.mktemp("null") / "counts.zarr"
    with store.create(path, {"allele_rules": {"min_maf": 0.05}}) as writer:
        writer.write(
            {"pool_size": POOLS, "call_AD": data[keeps_alleles(data, POOLS, AlleleRules(min_maf=0.05))]}
        )
    return store.Store(path)


def null(counts, total, start=0, stop=None, seed=1, pi_prior=(1.1, 1.1)):
    model = {"omega": OMEGA, "pi_prior": np.array(pi_prior), "drift": Drift(), "covariates": COVARIATE[None]}
    return null_block(counts, total, start, stop or total, seed=seed, **model)


def test_null_snps_have_the_depths_and_missing_cells_of_the_data_and_pass_its_filter(counts):
    block = null(counts, 3 * counts.snps)
    simulated, weights = block["call_AD"], block["null_weight"]
    assert weights.sum() ** 2 / np.square(weights).sum() > counts.snps
    depths, real = simulated.sum(axis=2), counts["call_AD"][:].sum(axis=2)
    assert set(map(tuple, depths)) <= set(map(tuple, real))
    missing = np.average(np.mean(depths == 0, axis=1), weights=weights)
    assert missing == pytest.approx(np.mean(real == 0), abs=4 * np.sqrt(0.1 / real.size))
    assert keeps_alleles(simulated, POOLS, AlleleRules(min_maf=0.05))[weights > 0].all()
    assert np.mean(weights > 0) > 0.99


def test_given_its_frequency_a_null_snp_follows_the_model(counts):
    real, block = counts["call_AD"][:], null(counts, 4 * counts.snps, pi_prior=(0.4, 0.4))
    # This thinning leaves a plain sample.
    chances = block["null_weight"] / block["null_weight"].max()
    simulated = block["call_AD"][np.random.default_rng(9).random(len(chances)) < chances]
    assert len(simulated) > len(real) / 2

    def differentiation(data):
        data = data[
            (np.abs(Frequencies.of(data, POOLS).described()["sample_maf"] - 0.15) < 0.05)
            & data.sum(axis=2).all(axis=1)
        ]
        return (data[..., 0] / data.sum(axis=2)).var(axis=1)

    assert stats.ks_2samp(differentiation(real), differentiation(simulated)).pvalue > 0.001


def test_a_filter_that_no_draw_passes_still_leaves_null_snps():
    model = NullModel(OMEGA, np.ones(2), Drift(), POOLS, np.full(6, 18), [])
    simulated, weights = model.sample(
        np.full((20, 6), 18), lambda drawn: np.zeros(len(drawn), bool), np.random.default_rng(5)
    )
    assert (simulated.sum(axis=2) == 18).all()
    assert weights.tolist() == [0] * 20


@pytest.mark.parametrize("statistic", ["spread", "slope"])
def test_weighted_null_snps_follow_the_model_into_its_tail(statistic):
    """The oracle is a million plain draws, in which 100 lie beyond the last level."""
    plain = simulate(1_000_000, omega=OMEGA, pi_prior=(3, 3), depths=30, pool_sizes=POOLS).counts
    model = NullModel(OMEGA, np.array([3.0, 3.0]), Drift(), POOLS, np.full(6, 30), [COVARIATE[None]])
    weighted, weights = model.sample(
        np.full((20_000, 6), 30), lambda drawn: np.ones(len(drawn), bool), np.random.default_rng(6)
    )

    def of(counts):
        return counts[..., 0].var(axis=1) if statistic == "spread" else np.abs(counts[..., 0] @ COVARIATE)

    weights /= weights.mean()
    for limit in np.quantile(of(plain), [0.5, 0.99, 0.9999]):
        truth, terms = np.mean(of(plain) > limit), weights * (of(weighted) > limit)
        assert terms.mean() == pytest.approx(truth, abs=4 * np.sqrt(truth / 1e6 + terms.var() / len(terms)))
    # Plain draws would have put 2 there.
    assert np.count_nonzero(terms) > 500


def test_null_snps_depend_on_the_seed_and_not_on_the_chunks(counts):
    whole = null(counts, 1_700)
    parts = [null(counts, 1_700, start, stop) for start, stop in ((0, 1), (1, 777), (777, 1_700))]
    for name in whole:
        assert np.array_equal(np.concatenate([part[name] for part in parts]), whole[name])
    assert not np.array_equal(null(counts, 1_700, seed=2)["call_AD"], whole["call_AD"])


def test_a_small_study_lends_each_snp_to_several_distinct_null_snps(tmp_path):
    with store.create(tmp_path / "counts.zarr", {"allele_rules": {}}) as writer:
        writer.write({"call_AD": np.full((2, 6, 2), 20)})
    simulated = null(store.Store(tmp_path / "counts.zarr"), 1_000)["call_AD"]
    assert len(np.unique(simulated, axis=0)) > 990


def test_certain_genotypes_are_worth_their_counts_and_uncertain_ones_less():
    counts = np.array([[[3, 7], [4, 6], [0, 10], [5, 5]]])
    likelihoods = np.full((1, 4, 11), np.nan, dtype=np.float32)
    likelihoods[0, 1] = np.where(np.arange(11) == 4, 0, -80)
    # Five reads of the second allele, from distinct chromosomes among the ten.
    likelihoods[0, 2] = np.maximum(stats.hypergeom.logpmf(0, 10, np.arange(11), 5), -80)
    likelihoods[0, 3] = 0
    assert equivalent_counts(counts, likelihoods).tolist() == [[[3, 7], [4, 6], [0, 5], [0, 0]]]


def test_a_pool_is_worth_the_chromosomes_that_give_the_same_variance():
    rng = np.random.default_rng(2)
    reads = rng.binomial(60, rng.binomial(20, 0.3, 200_000) / 20)
    worth = Frequencies.of(np.array([[[20, 40]]]), np.array([20])).described()["effective_depth"]
    assert worth == pytest.approx(0.3 * 0.7 / np.var(reads / 60), rel=0.015)


def test_frequency_and_depth_do_not_depend_on_which_allele_comes_first(counts):
    data = counts["call_AD"][:]
    one, other = Frequencies.of(data, POOLS).described(), Frequencies.of(data[..., ::-1], POOLS).described()
    assert all(np.allclose(one[name], other[name]) for name in one)


def test_null_snps_reach_the_tail_of_private_alleles():
    """Under Balding-Nichols drift, one of 12 populations has 22 copies in 40 about 7 times in a million."""
    prior = 1e9 * np.array([0.01, 0.99])
    model = NullModel(0.05 * np.eye(12), prior, Drift(skew=1), np.zeros(12, int), np.full(12, 40), [])
    drawn, weights = model.draw(np.full((200_000, 12), 40), np.random.default_rng(12))
    terms = weights / weights.mean() * (drawn[..., 0].max(axis=1) >= 22)
    truth = 12 * stats.betabinom(40, 19 * 0.01, 19 * 0.99).sf(21)
    error = terms.std() / np.sqrt(len(terms))
    assert error < 0.1 * truth
    assert terms.mean() == pytest.approx(truth, abs=4 * error)


def departing_counts(drift, snps, rng):
    """Twelve independent populations at an Fst of 0.05, drawn from the definition of `Drift`."""
    pi = rng.beta(0.7, 0.7, snps).clip(1e-4, 1 - 1e-4)
    variance = 0.05 * drift.scale * rng.lognormal(0, drift.spread, snps)
    z, size = rng.standard_normal((12, snps)), 1 / variance - 1
    normal = np.clip(pi + np.sqrt(variance * pi * (1 - pi)) * z, 0, 1)
    beta = stats.beta.ppf(stats.norm.cdf(z), size * pi, size * (1 - pi)) if drift.skew else 0
    first = rng.binomial(40, (1 - drift.skew) * normal + drift.skew * beta).T
    return np.stack([first, 40 - first], axis=2)


def test_weighted_null_snps_follow_drift_that_varies_between_loci_into_its_tail():
    drift, rng = Drift(spread=0.5), np.random.default_rng(7)
    plain = departing_counts(drift, 300_000, rng)[..., 0].var(axis=1)
    model = NullModel(0.05 * np.eye(12), np.full(2, 0.7), drift, np.zeros(12, int), np.full(12, 40), [])
    drawn, weights = model.draw(np.full((30_000, 12), 40), rng)
    for level in (0.5, 0.01, 0.001):
        terms = weights / weights.mean() * (drawn[..., 0].var(axis=1) > np.quantile(plain, 1 - level))
        error = np.sqrt(level / len(plain) + terms.var() / len(terms))
        assert terms.mean() == pytest.approx(level, abs=4 * error)


@pytest.mark.parametrize("truth", [Drift(), Drift(1, 1), Drift(0.5, 0.6), Drift(0, 3), Drift(1, 1, 0.5)])
def test_the_departures_of_drift_are_recovered(truth):
    """The estimates stop one standard error short of the truth. That of spread² is about 0.01."""
    observed, omega = (
        Frequencies.of(departing_counts(truth, 20_000, np.random.default_rng(8))),
        0.05 * np.eye(12),
    )
    found = fitted_drift(observed, np.ones(20_000), np.zeros(12, int), omega, np.full(2, 0.7), omega[:0])
    assert found.skew == pytest.approx(truth.skew, abs=0.2)
    assert found.scale == pytest.approx(truth.scale, rel=0.06)
    assert found.spread**2 == pytest.approx(truth.spread**2, abs=0.05)


def test_strong_drift_is_fitted_although_the_first_step_overshoots():
    rng, snps, prior = np.random.default_rng(8), 20_000, np.array([2.6, 0.45])
    depths, no_pools, omega = np.full((snps, 12), 40), np.zeros(12, int), 0.3 * np.eye(12)
    normals = rng.standard_normal((4, snps, 12))
    counts = Drift(1, 0.7).counts(draw_pi(snps, prior, rng), np.diag(omega), normals, depths, no_pools)
    found = fitted_drift(Frequencies.of(counts), np.ones(snps), no_pools, omega, prior, omega[:0])
    assert found.skew == pytest.approx(1, abs=0.2)
    assert found.scale == pytest.approx(0.7, rel=0.06)
