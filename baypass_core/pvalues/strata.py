"""Classes of allele frequency and depth, within which SNPs are compared with null SNPs.

Both measures are functions of a SNP's counts alone, so they mean the same for real and simulated SNPs.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.arrays import ArraySource
from baypass_core.model.drift import COMMON

# A class of depth spans about this much in its logarithm.
DEPTH_STEP = 0.25
# A statistic's null changes with the logarithm of the frequency, so common alleles share wide classes.
FREQUENCY_CUTS = (0.5 / 1.5 ** np.arange(24, 0, -1)).astype(np.float32)
# The fewest null SNPs for any class, for a rare one's share of the real SNPs, and for all classes of a depth.
LEAST_NULL, NULL_PER_CLASS, NULL_PER_DEPTH = 100, 800, 5_000


def even_cuts(values: NDArray, classes: int) -> NDArray:
    """Upper limits of all but the last of at most `classes` classes of about equal size.

    Equal values stay together, and no class is left with under half its share.
    """
    ordered = np.sort(values)
    share = len(ordered) // max(classes, 1)
    cuts: list[float] = []
    start = 0
    while len(cuts) < classes - 1 and start + share <= len(ordered):
        cut = ordered[start + share - 1]
        below, above = (int(np.searchsorted(ordered, cut, side=side)) for side in ("left", "right"))
        # A long run of equal values, such as the depth of complete SNPs, starts a class of its own.
        start = below if below - start >= share / 2 and above - below >= share / 2 else above
        if len(ordered) - start < share / 2:
            break
        cuts.append(ordered[start - 1])
    return np.array(cuts, dtype=ordered.dtype)


def _filled(cuts: NDArray, values: NDArray, least: float = LEAST_NULL) -> NDArray:
    """The cuts without those that would leave a class fewer than `least` of the values."""
    kept, last = [], 0
    for cut, below in zip(cuts, np.searchsorted(np.sort(values), cuts, side="right"), strict=True):
        if min(below - last, len(values) - below) >= least:
            kept.append(cut)
            last = below
    return np.array(kept, dtype=cuts.dtype)


def matching_weights(maf: NDArray, null_maf: NDArray, weights: NDArray) -> NDArray[np.float64]:
    """A class's null weights, changed so that each quarter of its real SNPs' frequencies has its true share.

    The fitted prior has fewer of the rarest alleles than most data.
    """
    cuts = _filled(even_cuts(maf, 4), null_maf) if len(maf) >= 4 else maf[:0]
    real, own = np.searchsorted(cuts, maf), np.searchsorted(cuts, null_maf)
    return weights * ((np.bincount(real, minlength=len(cuts) + 1) + 0.5) / np.bincount(own, weights))[own]


class Strata(NamedTuple):
    """Classes of depth, each divided by frequency."""

    depth_cuts: NDArray
    maf_cuts: list[NDArray]

    @classmethod
    def of(cls, observed: ArraySource, null: ArraySource) -> "Strata":
        """Rare alleles are joined where the real SNPs have few, and no class is left short of null SNPs."""
        (maf, null_maf), (depth, null_depth) = (
            (observed[name][:], null[name][:]) for name in ("sample_maf", "effective_depth")
        )
        low, high = np.log1p(np.quantile(depth, [0.05, 0.95]))
        levels = min(math.ceil((high - low) / DEPTH_STEP), len(null_depth) // NULL_PER_DEPTH)
        depth_cuts, maf_cuts = _filled(even_cuts(depth, levels), null_depth), []
        level, null_level = np.searchsorted(depth_cuts, depth), np.searchsorted(depth_cuts, null_depth)
        # The last cut below COMMON keeps the rare classes apart from the others.
        rare, common = np.split(FREQUENCY_CUTS, [FREQUENCY_CUTS.searchsorted(COMMON) - 1])
        least = len(maf) * NULL_PER_CLASS / len(null_maf)
        for index in range(len(depth_cuts) + 1):
            own = maf[level == index]
            cuts = _filled(np.append(_filled(rare, own, least), common), own, 1)
            maf_cuts.append(_filled(cuts, null_maf[null_level == index]))
        return cls(depth_cuts, maf_cuts)

    def members(self, maf: NDArray, depth: NDArray) -> list[NDArray[np.intp]]:
        """The indices of the SNPs in each class."""
        level = np.searchsorted(self.depth_cuts, depth)
        classes = []
        for index, cuts in enumerate(self.maf_cuts):
            own = np.flatnonzero(level == index)
            band = np.searchsorted(cuts, maf[own])
            classes += [own[band == number] for number in range(len(cuts) + 1)]
        return classes
