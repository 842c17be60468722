"""Classes of allele frequency and depth, within which SNPs are compared with null SNPs.

Both measures are functions of a SNP's counts alone, so they mean the same for real and simulated SNPs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MIN_NULL_PER_CLASS = 800
MAX_DEPTH_CLASSES = 5
MAX_FREQUENCY_CLASSES = 10


def equivalent_counts(counts: NDArray, likelihoods: NDArray | None) -> NDArray:
    """Replace each cell that has genotype likelihoods by the plain counts that they are worth.

    Under a flat prior the frequency's posterior is a mixture of Beta(y + 1, n − y + 1) over the possible y.
    The counts returned give a single Beta with the same mean and variance.
    """
    if likelihoods is None:
        return counts
    counts = counts.copy()
    y = np.arange(likelihoods.shape[2])
    for population in np.flatnonzero(~np.isnan(likelihoods[:, :, 0]).all(axis=0)):
        n = counts[:, population].sum(axis=1)
        weights = np.nan_to_num(np.exp(likelihoods[:, population], dtype=np.float64))
        weights[n == 0, 0] = 1
        weights /= weights.sum(axis=1, keepdims=True)
        mean = weights @ (y + 1) / (n + 2)
        variance = weights @ ((y + 1) * (y + 2)) / ((n + 2) * (n + 3)) - mean**2
        total = np.rint(mean * (1 - mean) / variance - 3).clip(0, n)
        first = np.rint(mean * (total + 2) - 1).clip(0, total)
        counts[:, population] = np.stack([first, total - first], axis=1)
    return counts


def describe(
    counts: NDArray, pool_sizes: NDArray | None = None, likelihoods: NDArray | None = None
) -> dict[str, NDArray[np.float32]]:
    """The arrays `sample_maf` and `effective_depth` for counts (SNPs, populations, 2)."""
    counts = equivalent_counts(counts, likelihoods)
    depth = counts[..., 0] + counts[..., 1]
    # c reads of a pool of n are as informative as cn / (c + n − 1) chromosomes (Kolaczkowski et al. 2011).
    sizes = np.zeros(1) if pool_sizes is None else np.asarray(pool_sizes)
    worth = np.where(sizes > 0, sizes / np.maximum(depth + sizes - 1, 1), 1)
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
        start = int(np.searchsorted(ordered, cut, side="right"))
        if len(ordered) - start < share / 2:
            break
        cuts.append(cut)
    return np.array(cuts, dtype=ordered.dtype)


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
