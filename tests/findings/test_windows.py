"""WZA, the local score, and their allowance for linkage."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from baypass_core.findings.regions import (
    Windows,
    default_window_size,
    gumbel_parameters,
    local_score,
    maximal_segments,
)
from baypass_core.first_pass.linkage import Linkage, directions


def linkage_of(whitened):
    return Linkage.of(directions([whitened], np.eye(whitened.shape[1])), np.ones(len(whitened), np.float32))


def genome(snps, rng, copies=1, effect=0.0, populations=12):
    """Whitened frequencies in blocks of near copies, the p-values of one direction, and SNPs 100 bp apart."""
    blocks = rng.standard_normal((snps // copies, populations)).repeat(copies, axis=0)
    whitened = np.sqrt(0.95) * blocks + np.sqrt(0.05) * rng.standard_normal(blocks.shape)
    whitened[1_000:1_040, 0] += effect
    p = 2 * stats.norm.sf(np.abs(whitened[:, 0]))
    return p, np.arange(snps) // 5_000, 1 + np.arange(snps) % 5_000 * 100, linkage_of(whitened)


def both_methods(p, contig, position, linkage):
    windows = Windows.lay_out(contig, position, np.full(len(p), 0.3), linkage, 2_000)
    return local_score(p, contig, linkage, 1), windows.wza(p)


def by_definition(steps, offset=0):
    """The best segment, the shortest among equals, and then the same on both sides of it."""
    spans = [(a, b) for a in range(len(steps)) for b in range(a + 1, len(steps) + 1)]
    score, _, a, b = max(((sum(steps[a:b]), a - b, a, b) for a, b in spans), default=(0, 0, 0, 0))
    if score <= 0:
        return []
    return [
        *by_definition(steps[:a], offset),
        (offset + a, offset + b),
        *by_definition(steps[b:], offset + b),
    ]


@given(st.integers(0, 10**6), st.integers(1, 29))
def test_maximal_segments_match_their_definition_and_stop_at_contigs(seed, cut):
    steps = np.random.default_rng(seed).exponential(1, 30) ** 2 - 1.5
    found = sorted(maximal_segments(steps, np.array([0, cut]), 0))
    assert [segment[:2] for segment in found] == by_definition(steps[:cut]) + by_definition(steps[cut:], cut)
    assert [score for *_, score in found] == pytest.approx([steps[a:b].sum() for a, b, _ in found])


@pytest.mark.parametrize(
    ("xi", "intercept", "slope"), [(1, -2.51, -1.99), (2, -4.58, -2.35), (3, -6.95, -2.31)]
)
def test_the_law_of_the_local_score_agrees_with_fariellos_fit(xi, intercept, slope):
    rate, decay = gumbel_parameters(xi)
    assert (np.log(rate), -decay) == pytest.approx((intercept, slope), abs=0.08)


@pytest.mark.parametrize("xi", [0.7, 1, 2])
def test_the_law_of_the_local_score_predicts_the_number_of_segments(xi):
    snps, (rate, decay) = 2_000_000, gumbel_parameters(xi)
    steps = -np.log10(np.random.default_rng(1).random(snps)) - xi
    height = np.log(snps * rate / 300) / decay
    assert len(list(maximal_segments(steps, np.array([0]), height))) == pytest.approx(300, abs=4 * 300**0.5)


def test_wza_is_the_weighted_sum_of_normal_scores():
    p, maf = np.array([0.01, 0.2, 0.6, 0.5, 0.3, 0.04]), np.array([0.5, 0.1, 0.3, 0.2, 0.2, 0.4])
    contig, position = np.array([0, 0, 0, 0, 1, 1]), np.array([1, 50, 100, 101, 101, 102])
    windows = Windows.lay_out(contig, position, maf, linkage_of(np.eye(6)), 100).wza(p)
    assert (windows.first.tolist(), windows.stop.tolist()) == ([0, 4], [3, 6])
    for a, b, score, window_p in zip(windows.first, windows.stop, windows.score, windows.p, strict=True):
        expected = stats.combine_pvalues(p[a:b], "stouffer", (maf * (1 - maf))[a:b])
        assert (score, window_p) == pytest.approx((expected.statistic, expected.pvalue), rel=1e-5)


@pytest.mark.parametrize("populations", [12, 100])
def test_redundancy_counts_copies(populations):
    whitened = np.random.default_rng(2).standard_normal((4_000, populations))
    whitened[:10] = whitened[0] * np.resize([-1, 1], (10, 1))
    first = np.arange(0, 4_000, 10)
    redundancy = linkage_of(whitened).redundancy(first, first + 10, np.ones(4_000))
    assert redundancy[0] == pytest.approx(10, rel=0.01)
    assert redundancy[1:].mean() < 1.1


@pytest.mark.parametrize("copies", [1, 5, 40])
def test_neutral_snps_give_no_regions_however_linked(copies):
    segments, windows = both_methods(*genome(100_000, np.random.default_rng(3), copies))
    assert len(segments.passing(0.05).first) == len(windows.passing(0.05).first) == 0
    assert 0.003 < np.mean(windows.p < 0.01) < 0.016


@pytest.mark.parametrize("populations", [2, 3, 4])
def test_nor_do_they_in_very_few_populations(populations):
    """XtX along a first-order autoregression. Of the 16 tries, chance would give a region in about one."""
    rng, contig, position = np.random.default_rng(6), np.zeros(20_000, int), 100 * np.arange(20_000) + 1
    with_regions = 0
    for _ in range(8):
        whitened = lfilter([0.6], [1, -0.8], rng.standard_normal((20_000, populations)), axis=0)
        whitened -= whitened.mean(axis=1, keepdims=True)
        p = stats.chi2.sf(np.square(whitened).sum(axis=1), populations - 1)
        found = both_methods(p, contig, position, linkage_of(whitened))
        with_regions += sum(len(regions.passing(0.05).p) > 0 for regions in found)
    assert with_regions <= 2


def test_hits_of_one_snp_do_not_lower_the_bar_for_regions():
    p, contig, _, linkage = genome(100_000, np.random.default_rng(7))
    alone = np.arange(250, 100_000, 500)
    p[alone] = 1e-9
    p[alone[:, None] + np.r_[-6:0, 1:7]] = 1
    assert len(local_score(p, contig, linkage, 1).passing(0.05).p) == 0


def test_a_large_inversion_does_not_pass_on_its_size():
    rng = np.random.default_rng(8)
    p, whitened = rng.random(100_000), rng.standard_normal((100_000, 12))
    p[50_000:52_000], whitened[50_000:52_000] = 4e-4, whitened[50_000]
    regions = local_score(p, np.zeros(100_000, int), linkage_of(whitened), 1)
    assert regions.redundancy.max() > 1_000
    assert len(regions.passing(0.05).p) == 0


def test_linked_snps_would_give_regions_if_taken_as_independent():
    rng = np.random.default_rng(3)
    p, contig, position, _ = genome(100_000, rng, copies=40)
    segments, _ = both_methods(p, contig, position, genome(100_000, rng)[3])
    assert len(segments.passing(0.05).first) > 50


def test_a_run_of_weak_effects_is_found_where_no_single_snp_passes():
    p, *track = genome(100_000, np.random.default_rng(4), effect=2.3)
    assert stats.false_discovery_control(p).min() > 0.05
    for regions in both_methods(p, *track):
        found = regions.passing(0.05)
        assert 990 <= found.first.min() < found.stop.max() <= 1_050


def test_the_default_window_holds_about_twenty_snps():
    assert default_window_size(np.zeros(500), np.arange(500) * 480) == 10_000
    assert default_window_size(np.arange(500) // 3, np.arange(500) % 3 * 25) == 500


def test_contigs_of_one_snp_give_no_regions():
    p, _, position, linkage = genome(2_000, np.random.default_rng(5), effect=9)
    assert not any(
        len(found.passing(0.05).first) for found in both_methods(p, np.arange(2_000), position, linkage)
    )
