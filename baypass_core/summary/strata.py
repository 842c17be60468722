"""Classes of allele frequency and depth, within which SNPs are compared with null SNPs.

Both measures are functions of a SNP's counts alone, so they mean the same for real and simulated SNPs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.sample_sizes import equivalent_counts, worth_of_a_read

MIN_NULL_PER_CLASS = 800
MAX_DEPTH_CLASSES = 5
MAX_FREQUENCY_CLASSES = 10


def describe(
    counts: NDArray, pool_sizes: NDArray | None = None, likelihoods: NDArray | None = None
) -> dict[str, NDArray[np.float32]]:
    """The arrays `sample_maf` and `effective_depth` for counts (SNPs, populations, 2)."""
    counts = equivalent_counts(counts, likelihoods)
    depth = counts[..., 0] + counts[..., 1]
    worth = worth_of_a_read(depth, pool_sizes)
    first, second = ((worth * counts[..., allele]).sum(axis=1) for allele in (0, 1))
    return {
        "sample_maf": (np.minimum(first, second) / np.maximum(first + second, 1)).astype(np.float32),
        # A geometric mean, so that one deep population does not make up for a missing one.
        "effective_depth": np.expm1(np.log1p(worth * depth).mean(axis=1)).astype(np.float32),
    }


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


def nearest_first(frequencies: NDArray) -> NDArray[np.intp]:
    """For each class, given their typical frequencies, all classes from itself to the least like it."""
    place = np.argsort(np.argsort(frequencies, kind="stable"))
    return np.argsort(np.abs(place[:, None] - place), kind="stable")


class Strata(NamedTuple):
    """Classes of depth, each divided by frequency."""

    depth_cuts: NDArray
    maf_cuts: list[NDArray]

    @classmethod
    def of_null(cls, maf: NDArray, depth: NDArray) -> "Strata":
        """As many classes as the null SNPs can fill, with at least five of frequency before any of depth."""
        depth_cuts = even_cuts(depth, min(len(depth) // (5 * MIN_NULL_PER_CLASS), MAX_DEPTH_CLASSES))
        level = np.searchsorted(depth_cuts, depth)
        groups = (maf[level == index] for index in range(len(depth_cuts) + 1))
        return cls(
            depth_cuts,
            [even_cuts(own, min(len(own) // MIN_NULL_PER_CLASS, MAX_FREQUENCY_CLASSES)) for own in groups],
        )

    def members(self, maf: NDArray, depth: NDArray) -> list[NDArray[np.intp]]:
        """The indices of the SNPs in each class."""
        level = np.searchsorted(self.depth_cuts, depth)
        classes = []
        for index, cuts in enumerate(self.maf_cuts):
            own = np.flatnonzero(level == index)
            band = np.searchsorted(cuts, maf[own])
            classes += [own[band == number] for number in range(len(cuts) + 1)]
        return classes
