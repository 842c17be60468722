"""Which of many weighted null SNPs to scan, so that each decade of each test's p-values gets its share."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from baypass_core.summary.strata import FREQUENCY_CUTS

# Fewer SNPs are spent on tails beyond this.
FURTHEST_P = 1e-9
# The share that is chosen by weight alone, and so gives the bulk of the null.
PLAIN = 0.3
# Statistics are ranked by counting them in bins, which are narrow enough for p to be about constant in each.
BINS = 1024


def scanning_chances(
    weights: NDArray, maf: NDArray, statistics: NDArray, shares: NDArray
) -> NDArray[np.float64]:
    """For each SNP, its weight over the p-values of its `statistics` (tests, SNPs) among alleles as common.

    These need only be rough: an error costs precision and nothing else. The weights and the tests' `shares`
    sum to 1, and so do the chances.
    """
    bands, chances = np.searchsorted(FREQUENCY_CUTS, maf), PLAIN * weights
    band_shares = np.sqrt(np.bincount(bands, weights))[:, None]
    for roots, share in zip(np.sqrt(statistics.clip(min=0)), shares, strict=True):
        bins = bands * BINS + (roots * ((BINS - 1) / (roots.max() + 1e-9))).astype(np.intp)
        masses = np.bincount(bins, weights, len(band_shares) * BINS).reshape(-1, BINS)
        tails = masses[:, ::-1].cumsum(axis=1)[:, ::-1]
        importance = band_shares / (tails + FURTHEST_P * tails[:, :1] + 1e-300)
        chances += weights * ((1 - PLAIN) * share / np.vdot(masses, importance) * importance).take(bins)
    return chances


def subsample(
    size: int, chances: NDArray, is_eligible: Callable[[NDArray], NDArray[np.bool_]], rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The indices of `size` SNPs, and the factors that keep every sum over the eligible ones unbiased.

    This is Duffield, Lund and Thorup's priority sampling. If too few are eligible, others make up the number.
    """
    priorities = chances / (1 - rng.random(len(chances)))
    ranked, eligible = np.argsort(-priorities), np.zeros(len(chances), bool)
    for start in range(0, len(ranked), 2 * size):
        eligible[start : start + 2 * size] = is_eligible(ranked[start : start + 2 * size])
        if eligible.sum() > size:
            break
    threshold = priorities[ranked[eligible][size:]].max(initial=0)
    chosen = np.sort(np.append(ranked[eligible], ranked[~eligible])[:size])
    return chosen, np.maximum(threshold / chances[chosen], 1)
