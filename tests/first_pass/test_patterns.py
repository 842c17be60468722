"""The neutral Ω and the learned patterns, against simulated truth."""

import numpy as np
import pytest
from scipy import stats

from baypass_core import fit, scan, simulate
from baypass_core.first_pass.mixture import Mixture, Sample
from baypass_core.first_pass.patterns import draw_neutral, learn_patterns
from baypass_core.model.segments import (
    SEGMENTS,
    places_of,
    segment_starts,
    segments_of,
)

SNPS, SELECTED = 3_000, 150
OMEGA = 0.03 * np.eye(8) + 0.02 * np.kron(np.eye(2), np.ones((4, 4)))
GIVEN = {"omega": OMEGA, "pi_prior": (4, 4)}
FACTORS = np.array([[1, -1, 1, -1, 1, -1, 1, -1], [1, 1, -1, -1, 1, 1, -1, -1]])
IN_ORDER = np.arange(SNPS) * SEGMENTS // SNPS


def study(factors=1, snps=slice(0, None, SNPS // SELECTED), **design):
    rng, beta = np.random.default_rng(1), np.zeros((SNPS, 2))
    chosen = np.arange(SNPS)[snps]
    beta[chosen, rng.integers(factors, size=len(chosen))] = rng.normal(0, 0.2, len(chosen))
    return simulate(SNPS, **GIVEN, covariates=FACTORS, beta=beta, seed=rng, **design)


def variance_along(omega, direction):
    return direction @ np.asarray(omega) @ direction


def test_the_mixture_has_the_likelihood_of_two_student_laws():
    rng = np.random.default_rng(2)
    y, axes = rng.standard_normal((5, 4)), np.linalg.qr(rng.standard_normal((4, 2)))[0]
    mixture = Mixture(0.1, axes.astype(np.float32), np.array([[0.5, 0.8], [9, 4]]), across=1.2, freedom=7)
    shapes = [axes * along @ axes.T + 1.2 * (np.eye(4) - axes @ axes.T) for along in mixture.along]
    neutral, selected = (stats.multivariate_t(shape=shape, df=7).pdf(y) for shape in shapes)
    # The constant 2 ln π is left out.
    expected = np.log(0.9 * neutral + 0.1 * selected) + 2 * np.log(np.pi)
    assert mixture.log_likelihoods(Sample.of(y)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("pool_sizes", [None, np.full(8, 60)])
def test_the_neutral_omega_is_the_truth_where_the_plain_one_is_not(pool_sizes):
    depths = 60 * (np.random.default_rng(3).random((SNPS, 8)) > 0.05)
    data = {"counts": study(depths=depths, pool_sizes=pool_sizes).counts, "pool_sizes": pool_sizes}
    plain, neutral = (fit(**data, pi_prior=(4, 4), neutral_omega=each) for each in (False, True))
    truth = variance_along(OMEGA, FACTORS[0])
    assert "patterns" not in plain
    assert variance_along(plain.omega, FACTORS[0]) > 2 * truth
    # From 3,000 SNPs with as much sampling as drift, a variance has an error of 5%.
    assert variance_along(neutral.omega, FACTORS[0]) == pytest.approx(truth, rel=0.2)
    assert neutral.selected_probability.mean() == pytest.approx(SELECTED / SNPS, rel=0.35)
    assert len(neutral.patterns) == 1
    assert abs(np.corrcoef(neutral.patterns[0], FACTORS[0])[0, 1]) > 0.98


def test_two_factors_are_two_patterns_and_the_score_along_them_is_chi_square():
    data = study(factors=2)
    fitted = fit(data.counts, **GIVEN, neutral_omega=True)
    np.testing.assert_array_equal(fitted.omega, OMEGA)
    assert len(fitted.patterns) == 2
    score = scan(data.counts, **GIVEN, patterns=fitted.held_out_patterns).pattern.values
    effect = np.abs(data.beta).sum(axis=1)
    # Strong patterns count almost in full. The mean of 2,850 values of χ² has an error of 0.04.
    assert 1.7 < score[effect == 0].mean() < 2.15
    assert np.mean(score[effect > 0.2] > stats.chi2(2).isf(1e-4)) > 0.95


@pytest.mark.parametrize("block", [slice(1_400, 1_550), slice(1_450, 1_550), slice(100, 500)])
def test_one_locus_teaches_no_pattern_unless_its_snps_count_as_unlinked(block):
    counts = study(snps=block).counts
    assert "patterns" in fit(counts, **GIVEN, neutral_omega=True)
    assert "patterns" not in fit(counts, **GIVEN, neutral_omega=True, segments=IN_ORDER)


def test_a_segments_pattern_is_not_taught_by_it_or_its_neighbours():
    frequencies = study().counts[..., 0] / 50
    # A block of one shared genealogy, at an angle to the true pattern.
    block = np.flatnonzero(np.abs(IN_ORDER - 10) <= 1)[::6]
    frequencies[block] = 0.5 + 0.25 * FACTORS[0] + 0.2 * FACTORS[1]
    likeness = [
        abs(np.corrcoef(own[0], FACTORS[1])[0, 1])
        for own in learn_patterns(frequencies, IN_ORDER, np.ones(SNPS)).held_out
    ]
    assert likeness[10] < 0.1
    assert min(likeness[:8]) > 0.3


def test_a_population_that_is_mostly_missing_is_no_pattern():
    depths = np.full((SNPS, 8), 50)
    depths[np.random.default_rng(4).random(SNPS) < 0.7, 0] = 0
    assert "patterns" not in fit(simulate(SNPS, **GIVEN, depths=depths).counts, **GIVEN, neutral_omega=True)


def test_each_snp_is_kept_as_neutral_with_its_own_probability():
    rng, membership = np.random.default_rng(5), np.array([0, 1, 0.2, 0.9, 0.5, 0.4])
    draws = np.array([draw_neutral(membership, rng) for _ in range(2_000)])
    assert draws.mean(axis=0) == pytest.approx(1 - membership, abs=4 * 0.5 / np.sqrt(2_000))
    assert set(draws.sum(axis=1)) == {3}


def test_segments_follow_the_genome_and_deal_out_unplaced_snps():
    rng = np.random.default_rng(6)
    contig, position = rng.integers(3, size=4_000), rng.integers(1, 2**33, 4_000)
    position[:2_000] = -1
    places = places_of(contig, position)
    segments = segments_of(20 * np.arange(4_000), places, segment_starts(places, np.ones(4_000)))
    assert (np.diff(segments[2_000:][np.lexsort((position[2_000:], contig[2_000:]))]) >= 0).all()
    assert np.bincount(segments[2_000:]).tolist() == [100] * SEGMENTS
    assert np.ptp(np.bincount(segments[:2_000])) < 20


def test_populations_coded_zero_take_no_part_in_a_contrast():
    counts, contrast = study().counts[:64], np.array([1, 0, -1, -1, 0, 1, -1, 0])
    shifted = counts.copy()
    shifted[:, contrast == 0] = [50, 0]
    one, other = (scan(each, **GIVEN, contrasts=contrast).contrast for each in (counts, shifted))
    np.testing.assert_array_equal(one, other)
    assert 0.7 < one.std() < 1.5


@pytest.mark.parametrize(("ratio", "is_pattern"), [(4, False), (12, True)])
def test_mildly_heavy_tails_are_drift_however_many_snps_show_them(ratio, is_pattern):
    rng = np.random.default_rng(8)
    deviations = rng.standard_normal((20_000, 8))
    deviations[rng.random(20_000) < 0.15, 0] *= np.sqrt(ratio)
    found = learn_patterns(0.5 + 0.03 * deviations, segments_of(np.arange(20_000)), np.ones(20_000))
    assert (found is not None) == is_pattern
