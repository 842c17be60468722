"""p- and q-values against distributions whose tails are known exactly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from baypass_core.pvalues.calibration import calibrate
from baypass_core.pvalues.discoveries import QValues, simes
from baypass_core.pvalues.tail import Tail
from baypass_core.run.sizing import null_snps
from tests.report.study import with_q_values


def scale_of(maf, depth):
    return (0.5 + maf) * (1 + depth / 40) / 2


def draw(snps, rng, inflation=1.0, covariates=0):
    """Statistics whose scale depends strongly on frequency and depth, as the real ones do."""
    maf, depth = rng.uniform(0.01, 0.5, snps), rng.uniform(5, 40, snps)
    scale = scale_of(maf, depth)
    arrays = {
        "minor_copies": np.full(snps, 50),
        "sample_maf": maf.astype(np.float32),
        "effective_depth": depth.astype(np.float32),
        "null_weight": np.ones(snps),
        "standardised": np.broadcast_to(0.0, (snps, 13)),
        "xtx": 2 * scale * rng.chisquare(12, snps),
        "contrast": (np.sqrt(scale * inflation) * rng.standard_normal(snps))[:, None],
    }
    return arrays | ({"bf_db": 2.17 * rng.chisquare(1, (snps, covariates))} if covariates else {})


def significance(observed, null, rescale=True):
    weights = np.ones(len(observed["xtx"])) if rescale else None
    return with_q_values(calibrate(observed, null, weights).p_values(observed))


def test_p_values_are_uniform_overall_and_in_the_extreme_fifths():
    rng = np.random.default_rng(1)
    observed = draw(300_000, rng)
    result = significance(observed, draw(null_snps(300_000, 12), rng))
    for subset in (slice(None), observed["sample_maf"] < 0.1, observed["effective_depth"] < 12):
        for p in (result["xtx_p"][subset], result["contrast_p"][subset]):
            # A fifth of the null has 200 values beyond 0.01: 25% is three standard errors.
            assert np.mean(p < 0.01) == pytest.approx(0.01, rel=0.25)
            assert 0.0005 < np.mean(p < 0.001) < 0.002


def test_the_best_hits_get_distinct_finite_values():
    rng = np.random.default_rng(3)
    observed = draw(5_000, rng)
    observed["sample_maf"][:50], observed["effective_depth"][:50] = 0.3, 20
    observed["xtx"][:50] = np.geomspace(100, 1_000, 50)
    p = significance(observed, draw(10_000, rng))["xtx_p"][:50]
    assert p[-1] > 0
    assert (np.diff(p) < 0).all()


def test_a_contrast_counts_in_both_directions():
    rng = np.random.default_rng(4)
    observed = draw(2_000, rng)
    calibration = calibrate(observed, draw(10_000, rng))
    flipped = observed | {"contrast": -observed["contrast"]}
    assert np.array_equal(*(calibration.p_values(x)["contrast_p"] for x in (observed, flipped)))


def test_rescaling_removes_the_false_discoveries_of_an_inflated_test():
    rng = np.random.default_rng(5)
    observed, null = draw(100_000, rng, inflation=2.5), draw(50_000, rng)
    # As in a run, the null reaches the far tail by importance sampling: half of it is three times as wide.
    null["contrast"] *= rng.choice([1, 3], (50_000, 1))
    z = null["contrast"][:, 0] / np.sqrt(scale_of(null["sample_maf"], null["effective_depth"]))
    null["null_weight"] = 2 / (1 + stats.norm.pdf(z, scale=3) / stats.norm.pdf(z))
    assert (significance(observed, null, rescale=False)["contrast_q"] < 0.05).sum() > 1_000
    rescaled = significance(observed, null)
    assert (rescaled["contrast_q"] < 0.05).sum() <= 2
    # Three standard errors: 3% from the count, 5.5% from λ and 5% from the null's tail.
    assert np.mean(rescaled["contrast_p"] < 0.01) == pytest.approx(0.01, rel=0.24)


def test_neutral_snps_do_not_stand_out_among_sequencing_errors():
    """Nine in ten rare alleles are errors, which hardly differ between populations."""
    rng = np.random.default_rng(10)
    observed = draw(50_000, rng)
    observed["xtx"][(observed["sample_maf"] < 0.1) & (rng.random(50_000) < 0.9)] /= 3
    assert (significance(observed, draw(50_000, rng))["xtx_q"] < 0.05).sum() <= 2


def test_a_small_inflated_study_is_rescaled():
    """Without rescaling, a quarter of the p-values would be below 0.05."""
    rng = np.random.default_rng(11)
    p = significance(draw(600, rng, inflation=3), draw(20_000, rng))["contrast_p"]
    assert np.mean(p < 0.05) == pytest.approx(0.05, abs=4 * np.sqrt(0.05 / 600))


def test_rescaling_leaves_true_signals_to_be_found():
    rng = np.random.default_rng(6)
    observed = draw(50_000, rng)
    observed["xtx"][:1_000] += 100
    passes = significance(observed, draw(30_000, rng))["xtx_q"] <= 0.05
    assert passes[:1_000].mean() > 0.99
    assert passes[1_000:].sum() <= 0.06 * passes.sum()


def test_true_loci_that_fill_a_thirtieth_of_the_common_snps_are_not_taken_for_inflation():
    """The oracle knows the null. As with hitchhikers, most are too weak to be found."""
    rng = np.random.default_rng(21)
    observed, null = draw(30_000, rng), draw(50_000, rng)
    for arrays in (null, observed):
        arrays["effective_depth"][:] = 20
        arrays["contrast"][:, 0] = rng.standard_normal(len(arrays["xtx"]))
    selected = np.flatnonzero(observed["sample_maf"] > 0.34)[:300]
    observed["contrast"][selected, 0] += 3
    exact = stats.false_discovery_control(2 * stats.norm.sf(np.abs(observed["contrast"][:, 0])))
    found, possible = (
        np.sum(q[selected] <= 0.05) for q in (significance(observed, null)["contrast_q"], exact)
    )
    # A p that is off by a quarter, as the null's sampling error allows, changes the number by a fifth.
    # These loci also raise λ to 1.06, which costs a fifth.
    assert 0.8 * 0.8 < found / possible < 1.2


def test_ties_in_the_null_make_no_discoveries():
    rng = np.random.default_rng(7)
    observed, null = draw(5_000, rng), draw(10_000, rng)
    for arrays in (observed, null):
        arrays["xtx"] = rng.choice([3.0, 5.0, 9.0], len(arrays["xtx"]), p=[0.6, 0.37, 0.03])
    # Tied SNPs are ranked by chance, so their p-values are at most uniform.
    assert significance(observed, null)["xtx_p"].min() > 0.05 / 5_000


def test_blocks_get_the_digits_of_the_whole():
    rng = np.random.default_rng(8)
    observed = draw(3_000, rng, inflation=1.5, covariates=2)
    calibration = calibrate(observed, draw(10_000, rng, covariates=2), np.ones(3_000))
    whole = calibration.p_values(observed)
    part = calibration.p_values({name: values[17:20] for name, values in observed.items()})
    assert all(np.array_equal(part[name], whole[name][17:20]) for name in whole)


@given(st.lists(st.sampled_from([1e-300, 0.01, 0.5, 1]) | st.floats(1e-12, 1), min_size=1, max_size=60))
def test_q_values_are_those_of_benjamini_and_hochberg(values):
    p = np.array(values)
    assert QValues.fit(p).of(p) == pytest.approx(stats.false_discovery_control(p), rel=1e-12, abs=0)


@pytest.mark.parametrize("correlation", [0, 0.7, 0.999])
def test_simes_holds_its_level_for_correlated_tests(correlation):
    rng = np.random.default_rng(14)
    shared, own = rng.standard_normal((100_000, 1)), rng.standard_normal((100_000, 20))
    p = 2 * stats.norm.sf(np.abs(np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own))
    # The level is exact for independent tests and for copies, and in between it errs on the safe side.
    least = 0.006 if correlation == 0.7 else 0.008
    assert least < np.mean(simes(p) < 0.01) < 0.01 + 4 * np.sqrt(0.01 / len(p))


def test_copies_of_a_covariate_cost_nothing_and_idle_covariates_add_no_candidates():
    rng = np.random.default_rng(15)
    observed, null = draw(5_000, rng, covariates=1), draw(10_000, rng, covariates=1)
    observed["bf_db"][:50] += 40
    copied = [arrays | {"bf_db": arrays["bf_db"].repeat(20, axis=1)} for arrays in (observed, null)]
    one, twenty = significance(observed, null), significance(*copied)
    assert "covariates_p" not in one
    assert twenty["covariates_p"] == pytest.approx(one["bf_p"][:, 0])
    assert twenty["overall_q"] == pytest.approx(one["overall_q"])
    assert 40 < (one["overall_q"][:50] <= 0.05).sum() <= 50

    rng = np.random.default_rng(0)  # one study in twenty has a candidate by chance
    idle = significance(draw(2_000, rng, covariates=200), draw(10_000, rng, covariates=200), rescale=False)
    assert (idle["bf_q"] <= 0.05).any()
    assert not (idle["overall_q"] <= 0.05).any()


def weighted_tail(distribution, rng, snps, factors):
    """From null SNPs that take turns at being wider than the distribution by these factors."""
    values = distribution.rvs(snps, random_state=rng) * np.resize(factors, snps)
    weights = distribution.pdf(values) / np.mean(
        [distribution.pdf(values / each) / each for each in factors], axis=0
    )
    return Tail.fit(values, np.full((2, snps), 5.0), weights)


@pytest.mark.parametrize("freedom", [1, 20])
def test_weighted_null_snps_give_the_far_tail_of_chi_square(freedom):
    """Over 100 null samples of 1,500, of which a third are drawn wide."""
    rng, distribution = np.random.default_rng(2), stats.chi2(freedom)
    levels, factors = np.array([1e-2, 1e-4, 1e-6, 1e-8]), [1, 1, 1, 1, 3, 20 if freedom == 1 else 4]
    tails = (weighted_tail(distribution, rng, 1_500, factors) for _ in range(100))
    errors = [tail.log_p(distribution.isf(levels), np.full((2, 4), 5.0)) - np.log(levels) for tail in tails]
    # The 20 SNPs of the last step give its p an error of 0.22. Beyond it, near 1e-5, the hazard is known to
    # a tenth, which adds a tenth of the further −ln p.
    limits = np.array([0.35, 0.35, 0.5, 0.95])
    assert (np.std(errors, axis=0) < limits).all()
    # That hazard is taken 22% low, which may add 2.2 to ln p at the last level. No p is half too small.
    assert (np.mean(errors, axis=0) > np.log(0.5)).all()
    assert (np.mean(errors, axis=0) < [0.1, 0.2, 1.2, 2.2]).all()


def test_a_tail_that_only_weightless_snps_reach_is_not_believed():
    rng = np.random.default_rng(13)
    values = np.append(rng.chisquare(1, 1_000), np.linspace(12, 20, 50))
    weights = np.append(np.ones(1_000), np.geomspace(1e-12, 1e-60, 50))
    # Believed, they would give −60. Four errors of a hazard that is known to 13%, over 6 in −ln p, are 3.
    tail = Tail.fit(values, np.full((2, 1_050), 5.0), weights)
    assert tail.log_p(np.array([16.0]), np.full((2, 1), 5.0)) == pytest.approx(stats.chi2(1).logsf(16), abs=3)


def test_inflation_of_rare_alleles_is_removed_from_them_and_costs_the_common_ones_nothing():
    rng = np.random.default_rng(16)
    observed, null = draw(200_000, rng), draw(100_000, rng)
    maf = observed["sample_maf"]
    observed["contrast"] *= np.sqrt(np.interp(np.log(maf), np.log([0.01, 0.2]), [2, 1]))[:, None]
    plain, rescaled = (significance(observed, null, each)["contrast_p"] < 0.01 for each in (False, True))
    assert plain[maf < 0.05].mean() > 0.025
    # Four standard errors of the 80 null SNPs beyond the level below 0.05, and of the 400 above 0.3.
    assert rescaled[maf < 0.05].mean() == pytest.approx(0.01, rel=0.45)
    assert rescaled[maf > 0.3].mean() == pytest.approx(0.01, rel=0.2)


def test_a_block_without_weight_does_not_inflate_the_null():
    rng = np.random.default_rng(17)
    observed, null = draw(20_000, rng), draw(40_000, rng)
    observed["contrast"][:6_000] += 5
    weights = np.where(np.arange(20_000) < 6_000, 1 / 6_000, 1)
    alike, weighted = (calibrate(observed, null, each).summary() for each in (np.ones(20_000), weights))
    assert alike["inflation"][1] > 5
    # Four standard errors, 1.8 / √n, of the 7,000 real and 20,000 null SNPs in the last band.
    assert weighted["inflation"][1] == pytest.approx(1, abs=0.1)


def test_snps_with_few_copies_get_a_p_of_one():
    rng = np.random.default_rng(18)
    observed = draw(2_000, rng, covariates=2)
    observed["xtx"][:2], observed["minor_copies"][:2] = 500, [9, 10]
    found = significance(observed, draw(10_000, rng, covariates=2))
    assert all((values[0] == 1).all() for values in found.values())
    assert found["overall_q"][1] < 1e-10


def test_association_is_simess_p_of_the_bayes_factor_and_the_cline():
    rng = np.random.default_rng(19)
    observed, null = (
        draw(snps, rng, covariates=2) | {"cline": rng.standard_normal((snps, 2))} for snps in (500, 5_000)
    )
    found = significance(observed, null)
    smaller, larger = np.sort([found["bf_p"], found["cline_p"]], axis=0)
    assert found["association_p"] == pytest.approx(np.minimum(2 * smaller, larger))
    assert found["covariates_p"] == pytest.approx(simes(found["association_p"]))


def test_the_null_is_at_most_a_fifth_of_a_million_snps():
    assert [null_snps(snps, 12) for snps in (10, 10**6, 10**8)] == [40_000, 60_000, 600_000]
    assert [null_snps(10, size) for size in (12, 90, 1_000)] == [40_000, 20_000, 10_000]


def test_sequencing_errors_do_not_hide_true_hits():
    rng = np.random.default_rng(12)
    observed = draw(50_000, rng)
    observed["xtx"][rng.random(50_000) < 0.6] /= 3
    observed["xtx"][:50] = (
        70 * (0.5 + observed["sample_maf"][:50]) * (1 + observed["effective_depth"][:50] / 40)
    )
    # As in a run, half of the null is drawn wide.
    null = draw(50_000, rng)
    null["xtx"] *= rng.choice([1, 4], 50_000)
    squares = null["xtx"] / (2 * scale_of(null["sample_maf"], null["effective_depth"]))
    null["null_weight"] = 2 / (1 + np.exp(squares * 3 / 8) / 4**6)
    assert (significance(observed, null)["xtx_q"][:50] < 0.05).all()


@pytest.mark.parametrize("freedom", [1, 2, 20])
def test_the_tail_is_honest_a_thousand_times_beyond_a_plain_null(freedom):
    """Averaged over null samples, the true chance of p < 1e-6 must not be much above 1e-6, nor far below."""
    rng, distribution = np.random.default_rng(2), stats.chi2(freedom)
    factors = [1, 1, 1, 1, 3, 12 if freedom < 20 else 4]
    grid, thresholds = np.linspace(distribution.isf(1e-2), distribution.isf(1e-14), 2_000), []
    for _ in range(200):
        log_p = weighted_tail(distribution, rng, 1_000, factors).log_p(grid, np.full((2, len(grid)), 5.0))
        thresholds.append(np.interp(np.log(1e6), -log_p, grid))
    assert 0.2e-6 < distribution.sf(thresholds).mean() < 2e-6


@pytest.mark.parametrize(
    ("common", "rare", "expected"), [(0.7, 0.7, 1), (3, 1, 1), (1, 1.5, 1.5), (2, 3, 1.5)]
)
def test_with_replicates_genomic_control_only_corrects_rare_alleles(common, rare, expected):
    rng, snps = np.random.default_rng(1), 200_000

    def scanned(common, rare):
        arrays = {name: np.full(snps, 20.0) for name in ("minor_copies", "effective_depth", "null_weight")}
        maf = np.exp(rng.uniform(np.log(0.01), np.log(0.5), snps))
        arrays |= {"sample_maf": maf, "standardised": np.zeros((snps, 5))}
        return arrays | {"cline": rng.normal(0, np.sqrt(np.where(maf < 0.05, rare, common)))[:, None]}

    found = calibrate(scanned(common, rare), scanned(1, 1), np.ones(snps), replicated=True)
    ((_, control),) = found.tests.values()
    # The upper quartiles of two bands' real and null SNPs each have an error of about 1.5%.
    assert control.inflations[0] == pytest.approx(expected, rel=0.1)
    assert control.inflations[-1] == 1
