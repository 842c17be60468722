"""p- and q-values against distributions whose tails are known exactly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from baypass_core.pvalues.calibration import calibrate
from baypass_core.pvalues.discoveries import QValues, simes
from baypass_core.pvalues.null_size import null_snps
from baypass_core.pvalues.strata import FREQUENCY_CUTS
from baypass_core.pvalues.tails import NullCurve, Tail, fit_curves
from tests.report.study import with_q_values


def scale_of(maf, depth):
    return (0.5 + maf) * (1 + depth / 40) / 2


def draw(snps, rng, inflation=1.0, covariates=0):
    """Statistics whose scale depends strongly on frequency and depth, as the real ones do."""
    maf, depth = rng.uniform(0, 0.5, snps), rng.uniform(5, 40, snps)
    scale = scale_of(maf, depth)
    arrays = {
        "sample_maf": maf.astype(np.float32),
        "effective_depth": depth.astype(np.float32),
        "null_weight": np.ones(snps),
        "standardised": np.broadcast_to(0.0, (snps, 100)),
        "xtx": 2 * scale * rng.chisquare(12, snps),
        "contrast": (np.sqrt(scale * inflation) * rng.standard_normal(snps))[:, None],
    }
    return arrays | ({"bf_db": 2.17 * rng.chisquare(1, (snps, covariates))} if covariates else {})


def significance(observed, null, rescale=True):
    return with_q_values(calibrate(observed, null, rescale).p_values(observed))


def test_p_values_are_uniform_overall_and_in_the_extreme_fifths():
    rng = np.random.default_rng(1)
    observed = draw(300_000, rng)
    result = significance(observed, draw(null_snps(300_000, 12, 2), rng))
    for subset in (slice(None), observed["sample_maf"] < 0.1, observed["effective_depth"] < 12):
        for p in (result["xtx_p"][subset], result["contrast_p"][subset]):
            # A fifth of the null has 200 values beyond 0.01: 25% is three standard errors.
            assert np.mean(p < 0.01) == pytest.approx(0.01, rel=0.25)
            assert 0.0005 < np.mean(p < 0.001) < 0.002


def weighted_tail(law, rng, snps=800, factors=(1, 1, 3, 12)):
    """From null SNPs that take turns at being wider than the law by these factors."""
    values = law.rvs(snps, random_state=rng) * np.resize(factors, snps)
    weights = law.pdf(values) / np.mean([law.pdf(values / each) / each for each in factors], axis=0)
    return Tail.of(values, weights)


@pytest.mark.parametrize("freedom", [1, 20])
def test_weighted_null_snps_give_the_far_tail_of_chi_square(freedom):
    """Over 200 null samples of 1,500, of which a third are drawn wide."""
    rng, law, factors = (
        np.random.default_rng(2),
        stats.chi2(freedom),
        [1, 1, 1, 1, 3, 20 if freedom == 1 else 4],
    )
    levels, errors = np.array([1e-2, 1e-4, 1e-6, 1e-8]), []
    for _ in range(200):
        curve = NullCurve.of(weighted_tail(law, rng, 1_500, factors))
        errors.append(curve.log_p(law.isf(levels)) - np.log(levels))
    # A trusted tail has an error of a third at most.
    assert (np.std(errors, axis=0) < 0.35).all()
    # Beyond that it errs on the safe side, by less than a factor of 2.
    assert np.mean(errors, axis=0)[:2] == pytest.approx(0, abs=0.1)
    assert (np.abs(np.mean(errors, axis=0)[2:] - 0.3) < 0.4).all()


@pytest.mark.parametrize("freedom", [1, 2, 20])
def test_the_tail_is_honest_a_thousand_times_beyond_a_plain_null(freedom):
    """Averaged over null samples, the true chance of p < 1e-6 must not be much above 1e-6, nor far below."""
    rng, law = np.random.default_rng(2), stats.chi2(freedom)
    factors = [1, 1, 1, 1, 3, 12 if freedom < 20 else 4]
    grid, thresholds = np.linspace(law.isf(1e-2), law.isf(1e-14), 2_000), []
    for _ in range(200):
        curve = NullCurve.of(weighted_tail(law, rng, 1_000, factors))
        thresholds.append(np.interp(np.log(1e6), -curve.log_p(grid), grid))
    assert 0.2e-6 < law.sf(thresholds).mean() < 2e-6


def test_a_tail_that_only_weightless_snps_reach_is_not_believed():
    rng = np.random.default_rng(13)
    values = np.append(rng.chisquare(1, 1_000), np.linspace(12, 20, 50))
    weights = np.append(np.ones(1_000), np.geomspace(1e-12, 1e-60, 50))
    log_p = NullCurve.of(Tail.of(values, weights), 0.5).log_p(np.array([16.0]))
    assert log_p == pytest.approx(stats.chi2(1).logsf(16), abs=1.5)


def test_classes_that_are_smoothed_together_have_less_error_and_no_bias():
    """Over 50 null samples, in 12 classes whose scales differ fourfold."""
    rng, levels = np.random.default_rng(19), np.array([1e-2, 1e-3, 1e-4])
    centres = np.log([(maf, depth) for depth in (20, 30) for maf in np.geomspace(0.05, 0.4, 6)])
    laws = [stats.chi2(2, scale=np.sqrt(maf) * depth) for maf, depth in np.exp(centres)]
    errors = np.empty((2, 50, len(laws), len(levels)))
    for sample in range(50):
        tails = [weighted_tail(law, rng) for law in laws]
        for way, curves in enumerate([map(NullCurve.of, tails), fit_curves(tails, centres, True)]):
            for number, (curve, law) in enumerate(zip(curves, laws, strict=True)):
                errors[way, sample, number] = curve.log_p(law.isf(levels)) - np.log(levels)
    alone, together = np.sqrt(np.mean(errors**2, axis=(1, 2)))
    assert (together < 0.6 * alone).all()
    # Four standard errors of the mean of 600 unsmoothed tails, and the bias of a logarithm.
    assert (np.abs(errors[1].mean(axis=(0, 1))) < 4 * alone / np.sqrt(600) + alone**2 / 2).all()


def test_smoothing_is_unbiased_to_the_end_of_short_tails():
    """Plain null SNPs reach only one of the levels that are smoothed. There are 40 classes, 5 times."""
    rng, errors = np.random.default_rng(24), []
    centres = np.log(
        [(maf, depth) for depth in np.geomspace(10, 40, 5) for maf in np.geomspace(0.03, 0.4, 8)]
    )
    for _ in range(5):
        tails = [Tail.of(rng.chisquare(1, 1_500), np.ones(1_500)) for _ in centres]
        errors += [curve.log_p(stats.chi2(1).isf(0.01)) for curve in fit_curves(tails, centres, True)]
    # Four standard errors of the 3,000 values that lie beyond it.
    assert np.mean(errors) == pytest.approx(np.log(0.01), abs=4 / np.sqrt(3_000))


def test_a_class_that_is_unlike_its_neighbours_keeps_its_own_tail():
    rng, centres = np.random.default_rng(20), np.log([(0.2, depth) for depth in np.geomspace(20, 21, 9)])
    laws = [stats.chi2(2, scale=2 if number == 4 else 1) for number in range(9)]
    tails = [weighted_tail(law, rng) for law in laws]
    log_p = fit_curves(tails, centres, True)[4].log_p(laws[4].isf(1e-4))
    # Its neighbours would say 1e-8. It may move by two standard errors, and be off by three more.
    error = np.interp(np.log(1e4), tails[4].logs, tails[4].effective) ** -0.5
    assert log_p == pytest.approx(np.log(1e-4), abs=5 * error)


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
    # Four binomial standard errors. The null adds none, as its quantiles are matched to the genome's.
    assert np.mean(rescaled["contrast_p"] < 0.01) == pytest.approx(0.01, abs=4 * np.sqrt(0.0099 / 100_000))


def test_sequencing_errors_do_not_hide_true_hits():
    rng = np.random.default_rng(12)
    observed = draw(50_000, rng)
    observed["xtx"][rng.random(50_000) < 0.6] /= 3
    observed["sample_maf"][:50] = observed["sample_maf"][:50].clip(min=0.01)  # no singleton can be a hit
    observed["xtx"][:50] = (
        70 * (0.5 + observed["sample_maf"][:50]) * (1 + observed["effective_depth"][:50] / 40)
    )
    # As in a run, half of the null is drawn wide.
    null = draw(50_000, rng)
    null["xtx"] *= rng.choice([1, 4], 50_000)
    squares = null["xtx"] / (2 * scale_of(null["sample_maf"], null["effective_depth"]))
    null["null_weight"] = 2 / (1 + np.exp(squares * 3 / 8) / 4**6)
    assert (significance(observed, null)["xtx_q"][:50] < 0.05).all()


def test_neutral_snps_do_not_stand_out_among_sequencing_errors():
    """Nine in ten rare alleles are errors, which hardly differ between populations."""
    rng = np.random.default_rng(10)
    observed = draw(50_000, rng)
    observed["xtx"][(observed["sample_maf"] < 0.1) & (rng.random(50_000) < 0.9)] /= 3
    assert (significance(observed, draw(50_000, rng))["xtx_q"] < 0.05).sum() <= 2


def test_a_class_of_few_values_that_the_null_misjudges_is_matched():
    """Most rare alleles score about 0.5 and one in 20 about 2, too little for a discovery."""
    rng = np.random.default_rng(16)
    observed, null = draw(200_000, rng), draw(50_000, rng)
    rare = observed["sample_maf"] < FREQUENCY_CUTS[-4]
    observed["contrast"][rare, 0] = rng.normal(np.where(rng.random(rare.sum()) < 0.05, 2, 0.5), 0.02)
    assert np.mean(significance(observed, null, rescale=False)["contrast_p"][rare] < 0.01) > 0.04
    # No class has under 1,600 SNPs, and in each ten more than the level's 16 may pass.
    assert 0.005 < np.mean(significance(observed, null)["contrast_p"][rare] < 0.01) < 0.017


def test_discoveries_that_a_far_too_narrow_null_makes_are_all_matched_away():
    """Each round of matching removes only some of them, as the rest are left out of it."""
    rng = np.random.default_rng(17)
    observed, null = draw(100_000, rng), draw(50_000, rng)
    for arrays, sd in ((observed, 0.6), (null, 0.3)):
        rare = arrays["sample_maf"] < 0.25
        arrays["sample_maf"][rare], arrays["effective_depth"][rare] = 0.004, 20
        arrays["contrast"][rare, 0] = rng.normal(0, sd, rare.sum())
    rare = observed["sample_maf"] < 0.25
    assert (significance(observed, null, rescale=False)["contrast_q"] < 0.05).sum() > 1_000
    rescaled = significance(observed, null)
    assert (rescaled["contrast_q"] < 0.05).sum() <= 2
    # The level's 500 SNPs, within four standard errors.
    assert np.sum(rescaled["contrast_p"][rare] < 0.01) == pytest.approx(500, abs=90)


@pytest.mark.parametrize(("maf", "expected"), [(0.004, 50), (0.1, 200)])
def test_an_excess_short_of_discovery_is_removed_from_rare_alleles_and_kept_in_others(maf, expected):
    """Of 50,000 SNPs, 150 lie at a p of about 0.0003, and chance puts 50 more below 0.001."""
    rng = np.random.default_rng(18)
    observed, null = draw(100_000, rng), draw(50_000, rng)
    for arrays in (null, observed):
        own = np.flatnonzero(arrays["sample_maf"] < 0.25)
        arrays["sample_maf"][own], arrays["effective_depth"][own] = maf, 20
        arrays["contrast"][own, 0] = rng.standard_normal(len(own))
    observed["contrast"][own[:150], 0] = rng.normal(3.6, 0.05, 150)
    assert np.sum(significance(observed, null)["contrast_p"][own] < 0.001) == pytest.approx(expected, abs=28)


def test_a_small_inflated_study_is_rescaled_though_each_class_has_few_snps():
    """600 SNPs are 50 a class. Without rescaling, a quarter of the p-values would be below 0.05."""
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


def test_true_loci_that_fill_a_thirtieth_of_a_class_are_not_matched_away():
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
    assert found == pytest.approx(possible, rel=0.2)


def test_drift_that_varies_between_loci_is_matched_at_one_in_a_hundred():
    rng = np.random.default_rng(22)
    observed, null = draw(100_000, rng), draw(50_000, rng)
    observed["xtx"] *= rng.lognormal(0, 0.15, 100_000)
    assert np.mean(significance(observed, null, rescale=False)["xtx_p"] < 0.01) > 0.015
    # Four binomial standard errors, and shrinkage lets 10 more pass in each class, of which there are 60.
    assert 0.0087 < np.mean(significance(observed, null)["xtx_p"] < 0.01) < 0.0113 + 600 / 100_000


def test_ties_in_the_null_do_not_make_small_p_values():
    rng = np.random.default_rng(7)
    observed, null = draw(5_000, rng), draw(10_000, rng)
    for arrays in (observed, null):
        arrays["xtx"] = rng.choice([3.0, 5.0, 9.0], len(arrays["xtx"]), p=[0.6, 0.37, 0.03])
    assert significance(observed, null)["xtx_p"].min() > 0.01


def test_a_rare_allele_with_a_pattern_that_the_null_lacks_is_no_discovery():
    """Singletons' XtX hardly varies, but is a little higher for one of the usually common allele."""
    rng = np.random.default_rng(9)
    observed, null = draw(20_000, rng), draw(20_000, rng)
    for arrays in (observed, null):
        rare = arrays["sample_maf"] < 0.2
        arrays["sample_maf"][rare], arrays["xtx"][rare] = 0.002, rng.normal(12, 0.2, rare.sum())
    odd = np.flatnonzero(observed["sample_maf"] < 0.2)[:5]
    observed["xtx"][odd] = 14.3
    assert significance(observed, null)["xtx_q"][odd].min() > 0.05


@pytest.mark.parametrize(("copies", "found"), [(1, 0), (10, 20)])
def test_singletons_are_no_discoveries_however_large_the_null(copies, found):
    """One in 250 has a pattern that the null lacks, and 300 true hits make it easier to pass."""
    rng = np.random.default_rng(23)
    observed, null = draw(50_000, rng), draw(200_000, rng)
    for arrays in (null, observed):
        rare = np.flatnonzero(arrays["sample_maf"] < 0.05)
        arrays["sample_maf"][rare], arrays["effective_depth"][rare] = copies / 2_000, 20
        arrays["xtx"][rare] = rng.normal(12, 0.1, len(rare))
    observed["xtx"][rare[:20]] = 14
    observed["xtx"][np.flatnonzero(observed["sample_maf"] > 0.2)[:300]] += 200
    assert np.sum(significance(observed, null)["xtx_q"][rare[:20]] <= 0.05) == found


def test_blocks_get_the_digits_of_the_whole():
    rng = np.random.default_rng(8)
    observed = draw(3_000, rng, inflation=1.5, covariates=2)
    calibration = calibrate(observed, draw(10_000, rng, covariates=2))
    whole = calibration.p_values(observed)
    part = calibration.p_values({name: values[17:20] for name, values in observed.items()})
    assert all(np.array_equal(part[name], whole[name][17:20]) for name in whole)


@given(st.lists(st.sampled_from([1e-300, 0.01, 0.5, 1]) | st.floats(1e-12, 1), min_size=1, max_size=60))
def test_q_values_are_those_of_benjamini_and_hochberg(values):
    p = np.array(values)
    assert QValues.fit(p).of(p) == pytest.approx(stats.false_discovery_control(p), rel=1e-12, abs=0)


def test_the_null_is_at_most_a_fifth_of_a_million_snps():
    assert null_snps(1_000_000, 12, 2) <= 200_000
    assert [null_snps(snps, 12, 1) for snps in (10, 50_000, 10**8)] == [20_000, 50_000, 600_000]
    assert [null_snps(10, 12, tests) for tests in (0, 1, 2, 60)] == [10_000, 20_000, 40_000, 40_000]
    assert [null_snps(10, size, 2) for size in (12, 90, 1_000)] == [40_000, 20_000, 10_000]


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

    idle = significance(draw(2_000, rng, covariates=200), draw(10_000, rng, covariates=200), rescale=False)
    assert (idle["bf_q"] <= 0.05).any()
    assert not (idle["overall_q"] <= 0.05).any()
