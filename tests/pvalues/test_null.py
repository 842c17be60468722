"""Null SNPs, and the classes in which they are compared with real ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from baypass_core.inputs.filters.rules import AlleleRules, keeps_alleles
from baypass_core.model.drift import COMMON, PI, SCORES, Drift
from baypass_core.model.frequencies import Frequencies, equivalent_counts
from baypass_core.model.simulate import simulate
from baypass_core.pvalues.drift import fitted_drift
from baypass_core.pvalues.null import NullModel, scanning_chances, subsample
from baypass_core.pvalues.null_counts import binomial_quantile, first_counts
from baypass_core.pvalues.null_size import null_snps
from baypass_core.pvalues.strata import Strata, even_cuts, matching_weights
from baypass_core.run.steps.null import null_block
from baypass_core.stores import store

OMEGA = 0.08 * np.eye(6) + 0.02
COVARIATE = np.array([1.0, -2, 0.5, 2, -1, -0.5])
POOLS = np.array([0, 0, 0, 30, 30, 100])


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    """Data with missing cells, after a 5% filter."""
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
    assert keeps_alleles(simulated, POOLS, AlleleRules(min_maf=0.05)).all()


def matched_weights(real, block, pool_sizes=None):
    """Each null SNP's share of the null, as calibration weighs it in a class and the real SNPs fill those."""
    observed, simulated = (
        Frequencies.of(real, pool_sizes).described(),
        Frequencies.of(block["call_AD"], pool_sizes).described(),
    )
    strata = Strata.of(observed, simulated)
    weights = np.empty(len(block["row"]))
    for own, others in zip(
        strata.members(*observed.values()), strata.members(*simulated.values()), strict=True
    ):
        weights[others] = matching_weights(
            observed["sample_maf"][own], simulated["sample_maf"][others], block["null_weight"][others]
        )
    return weights


def test_null_snps_regain_rare_alleles_that_a_second_filter_would_cost(counts):
    """Beta(1.1, 1.1) is about what a fit to the filtered SNPs gives."""
    real, block = counts["call_AD"][:], null(counts, counts.snps)
    is_rare = Frequencies.of(block["call_AD"], POOLS).described()["sample_maf"] < 0.15
    wanted = np.mean(Frequencies.of(real, POOLS).described()["sample_maf"] < 0.15)
    theirs = np.average(is_rare, weights=block["null_weight"])
    ours = np.average(is_rare, weights=matched_weights(real, block, POOLS))
    # Each share has a standard error of 0.005.
    assert theirs < wanted - 0.05
    assert ours == pytest.approx(wanted, abs=0.01)


def test_null_snps_have_the_singletons_and_the_shallow_snps_of_the_data(tmp_path):
    """The prior makes few singletons, and SNPs with few reads seldom vary at all."""
    rng = np.random.default_rng(4)
    depths = rng.choice([2, 40], (20_000, 1))
    data = simulate(20_000, omega=OMEGA, pi_prior=(0.1, 1), depths=depths, seed=rng).counts
    data = data[keeps_alleles(data, None, AlleleRules())]
    with store.create(tmp_path / "counts.zarr", {"allele_rules": {}}) as writer:
        writer.write({"call_AD": data})
    block = null(store.Store(tmp_path / "counts.zarr"), null_snps(len(data), 6, 1), pi_prior=(0.5, 1))

    def shares(counts, weights=None):
        totals = counts.sum(axis=1)
        is_singleton = totals.min(axis=1) == 1
        return [
            np.average(is_singleton & (totals.sum(axis=1) == size), weights=weights) for size in (12, 240)
        ]

    assert min(shares(data)) > 0.05
    assert shares(block["call_AD"], matched_weights(data, block)) == pytest.approx(shares(data), abs=0.005)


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


def test_weights_give_a_class_the_frequencies_of_its_real_snps():
    rng = np.random.default_rng(4)
    real, simulated = rng.beta(1, 3, 4_000), rng.random(4_000)
    weights = matching_weights(real, simulated, rng.exponential(size=4_000))
    shares = [np.average(simulated <= cut, weights=weights) for cut in np.quantile(real, [0.25, 0.5, 0.75])]
    assert shares == pytest.approx([0.25, 0.5, 0.75], abs=0.002)


def test_a_filter_that_no_draw_passes_still_leaves_null_snps():
    model = NullModel(OMEGA, np.ones(2), Drift(), POOLS, np.full(6, 18), [])
    simulated, weights = model.sample(
        np.full((20, 6), 18), lambda drawn: np.zeros(len(drawn), bool), np.random.default_rng(5)
    )
    assert (simulated.sum(axis=2) == 18).all()
    assert len(weights) == 20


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

    assert weights.mean() == pytest.approx(1, abs=4 * weights.std() / np.sqrt(len(weights)))
    for limit in np.quantile(of(plain), [0.5, 0.99, 0.9999]):
        truth, terms = np.mean(of(plain) > limit), weights * (of(weighted) > limit)
        assert terms.mean() == pytest.approx(truth, abs=4 * np.sqrt(truth / 1e6 + terms.var() / len(terms)))
    # Plain draws would have put 2 there.
    assert np.count_nonzero(terms) > 500


def test_null_snps_reach_the_tail_of_private_alleles():
    """Under Balding-Nichols drift, one of 12 populations has 22 copies in 40 about 7 times in a million."""
    pi = PI[np.searchsorted(PI, 0.01)]
    prior = 1e9 * np.array([pi, 1 - pi])
    model = NullModel(0.05 * np.eye(12), prior, Drift(skew=1), np.zeros(12, int), np.full(12, 40), [])
    *drawn, weights = model.draw(200_000, np.random.default_rng(12))
    quantiles = model.drift.quantiles(np.diag(model.omega))
    firsts = first_counts(quantiles, *drawn, np.full((200_000, 12), 40), model.pool_sizes)
    terms = (weights / weights.mean() * (firsts.max(axis=2) >= 22)).mean(axis=1)
    truth = 12 * stats.betabinom(40, 19 * pi, 19 * (1 - pi)).sf(21)
    error = terms.std() / np.sqrt(len(terms))
    assert error < 0.1 * truth
    assert terms.mean() == pytest.approx(truth, abs=4 * error)


@pytest.mark.parametrize("trials", [0, 1, 7, 150, 5_000])
def test_binomial_quantiles_are_scipys(trials):
    rng = np.random.default_rng(10)
    normals, chances = 1.4 * rng.standard_normal(5_000), np.append(rng.beta(0.3, 0.3, 4_998), [0, 1])
    levels = stats.norm.cdf(normals)
    found = [binomial_quantile(level, trials, chance) for level, chance in zip(levels, chances, strict=True)]
    assert np.array_equal(found, stats.binom.ppf(levels, trials, chances))


@pytest.mark.parametrize(("depth", "pool"), [(2, 0), (40, 0), (60, 100)])
def test_rough_counts_are_mostly_the_exact_ones(depth, pool):
    rng = np.random.default_rng(14)
    drawn = rng.integers(len(PI), size=(20_000, 1)), rng.standard_normal((3, 20_000, 1))
    given = Drift().quantiles(np.array([0.1])), *drawn, np.full((20_000, 1), depth), np.array([pool])
    errors = np.abs(first_counts(*given, exact=False) - first_counts(*given))
    assert 0 < np.mean(errors > 0) < 0.05
    assert np.mean(errors > 1) < 0.005


@pytest.mark.parametrize(("noise", "most_error"), [(0.2, 0.25), (100, np.inf)])
def test_a_subsample_is_unbiased_whatever_the_guess_and_precise_if_it_is_good(noise, most_error):
    """1,000 of 20,000 normal values, of which 20 lie in the tail: a plain subsample would hold one."""
    rng = np.random.default_rng(11)
    values, maf = rng.standard_normal(20_000), rng.uniform(0.1, 0.5, 20_000)
    guesses, is_tail = values + noise * rng.standard_normal(20_000), values > np.sort(values)[-21]
    chances = scanning_chances(np.full(20_000, 1 / 20_000), maf, (guesses - guesses.min())[None], np.ones(1))
    ratios = []
    for _ in range(100):
        chosen, factors = subsample(1_000, chances, lambda snps: np.ones(len(snps), bool), rng)
        ratios.append(factors @ is_tail[chosen] / 20)
    assert np.mean(ratios) == pytest.approx(1, abs=4 * np.std(ratios) / 10)
    assert np.std(ratios) < most_error


def test_a_subsample_holds_only_eligible_snps_and_stands_for_all_of_them():
    rng = np.random.default_rng(13)
    chances, is_eligible = rng.uniform(0.5, 1.5, 20_000), rng.random(20_000) < 0.1
    totals = []
    for _ in range(100):
        chosen, factors = subsample(200, chances, is_eligible.take, rng)
        assert is_eligible[chosen].sum() == 200
        totals.append(factors.sum())
    assert np.mean(totals) == pytest.approx(is_eligible.sum(), abs=4 * np.std(totals) / 10)


def test_fully_skewed_drift_is_balding_and_nicholss():
    quantiles, levels = Drift(skew=1).quantiles(np.array([0.05]))[0], [0.25, 0.5, 0.9, 0.99]
    for row in np.searchsorted(PI, [0.03, 0.4, 0.9]):
        found = np.interp(stats.norm.ppf(levels), SCORES, quantiles[row])
        assert stats.beta(19 * PI[row], 19 * (1 - PI[row])).cdf(found) == pytest.approx(levels, abs=0.015)


@pytest.mark.parametrize("truth", [Drift(), Drift(1, 1), Drift(0.5, 0.6), Drift(0, 3)])
def test_the_departures_of_drift_are_recovered(truth):
    """The estimates stop one standard error short of the truth."""
    rng, omega = np.random.default_rng(8), 0.05 * np.eye(12)
    pi = rng.beta(0.7, 0.7, 20_000).clip(1e-4, 1 - 1e-4)
    variance = 0.05 * np.interp(np.minimum(pi, 1 - pi), [0.02, 0.1], [max(truth.scale, 1), truth.scale])
    z, size = rng.standard_normal((12, 20_000)), 1 / variance - 1
    normal = np.clip(pi + np.sqrt(variance * pi * (1 - pi)) * z, 0, 1)
    beta = stats.beta.ppf(stats.norm.cdf(z), size * pi, size * (1 - pi)) if truth.skew else 0
    first = rng.binomial(40, (1 - truth.skew) * normal + truth.skew * beta).T
    found = fitted_drift(np.stack([first, 40 - first], axis=2), None, omega, np.full(2, 0.7), omega[:0])
    assert found.skew == pytest.approx(truth.skew, abs=0.2)
    assert found.scale == pytest.approx(truth.scale, rel=0.06)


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


def test_classes_do_not_depend_on_which_allele_comes_first(counts):
    data = counts["call_AD"][:]
    one, other = Frequencies.of(data, POOLS).described(), Frequencies.of(data[..., ::-1], POOLS).described()
    assert all(np.array_equal(one[name], other[name]) for name in one)


@given(st.lists(st.integers(0, 12), min_size=20, max_size=200), st.integers(0, 10))
def test_no_class_is_nearly_empty_whatever_the_ties(values, classes):
    sizes = np.bincount(np.searchsorted(even_cuts(np.array(values), classes), values))
    assert len(sizes) <= max(classes, 1)
    assert sizes.min() >= len(values) // max(classes, 1) / 2


def test_a_few_incomplete_snps_among_complete_ones_get_a_class():
    depths = np.append(np.linspace(5, 19, 190), np.full(810, 20))
    assert even_cuts(depths, 5).tolist() == [19]


def test_rare_alleles_never_share_a_class_with_common_ones():
    rng = np.random.default_rng(15)
    real, simulated = (
        {"sample_maf": rng.beta(2, 1, 10_000) / 2, "effective_depth": np.ones(10_000)} for _ in "ab"
    )
    maf = real["sample_maf"]
    classes = [maf[own] for own in Strata.of(real, simulated).members(*real.values())]
    assert classes[0].max() < COMMON < classes[1].min() + 0.002


def test_every_snp_is_in_one_class_even_beyond_the_range_of_the_null():
    rng = np.random.default_rng(3)
    real, simulated = (
        {"sample_maf": rng.uniform(least, 0.4, 30_000), "effective_depth": rng.uniform(10, 20, 30_000)}
        for least in (0, 0.1)
    )
    strata = Strata.of(real, simulated)
    assert min(map(len, strata.members(*simulated.values()))) >= 100
    members = strata.members(rng.uniform(0, 0.5, 500), rng.uniform(0, 40, 500))
    # Three of depth, each with the four of frequency that the null has.
    assert len(members) == 12
    assert sorted(np.concatenate(members)) == list(range(500))
