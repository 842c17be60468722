"""Linkage, measured from how much neighbouring SNPs resemble each other across the populations.

A SNP's whitened frequencies have a direction u, and A = uu′ less the genome's mean of that. The product
⟨A, A′⟩ of two SNPs is about the correlation between their test statistics, and averages 0 without linkage.
So the *redundancy* of SNPs with weights w, ‖Σ w A‖² / Σ w² ‖A‖², is the factor by which linkage raises the
variance of a sum over them: 1 for independent SNPs, and k for k copies of one.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from baypass_core.model.arrays import Arrays
from baypass_core.model.frequencies import whitening
from baypass_core.model.parameters import slices, spread
from baypass_core.stores.genome import genome_order
from baypass_core.stores.store import Store
from baypass_core.stores.views import frequency_blocks, read_frequencies

# More dimensions are summed in groups, which keeps angles on average, so that a genome fits in memory.
MOST_DIMENSIONS = 24
# Windows double in size from the first number of SNPs to the second.
SMALLEST_WINDOW, LARGEST_WINDOW = 2**3, 2**16
# A window of unlinked SNPs loses weight with this probability.
CHANCE = 0.001
# In d dimensions a vector is divided by √(its length² + this / d). With two or three populations an angle
# alone says too little, so there a direction keeps most of its relative length.
SOFTENING = 16
# The whitening and the weights depend on each other, and settle within so many rounds.
ROUNDS = 3
# What holds for most of the genome is judged from so many stretches of it.
STRETCHES = 20


class Linkage(NamedTuple):
    """The directions u (SNPs, dimensions) of SNPs in the genome's order, their weights, and the mean uu′."""

    units: NDArray[np.float16]
    weights: NDArray[np.float32]
    mean: NDArray[np.float32]

    @classmethod
    def of(cls, units: NDArray[np.float16], weights: NDArray[np.float32]) -> "Linkage":
        """The mean is taken of an even sample, whose SNPs count by their weights."""
        some = spread(len(units))
        sample, shares = units[some].astype(np.float32), weights[some] / weights[some].sum()
        return cls(units, weights, sample.T * shares @ sample)

    def products(self, first: NDArray, second: NDArray) -> NDArray[np.float32]:
        """⟨A, A′⟩ for directions that broadcast against each other."""
        first, second = first.astype(np.float32), second.astype(np.float32)
        with_mean = np.vecdot(first @ self.mean, first) + np.vecdot(second @ self.mean, second)
        return np.square(np.vecdot(first, second)) - with_mean + np.vdot(self.mean, self.mean)

    def redundancy(self, first: NDArray, stop: NDArray, weights: NDArray) -> NDArray[np.float64]:
        """That of each region, the SNPs `first:stop`, under the SNPs' `weights`; at least 1."""
        factors = np.ones(len(first))
        for index, region in enumerate(map(slice, first.tolist(), stop.tolist())):
            units, weight = self.units[region].astype(np.float32), weights[region]
            together = (units.T * weight) @ units - weight.sum() * self.mean
            factors[index] = np.vdot(together, together) / (weight**2 @ self.products(units, units) + 1e-20)
        return np.maximum(factors, 1)

    def runs_throughout(self) -> bool:
        """Whether neighbours resemble each other in 17 of 20 stretches, as by chance once in 800 times."""
        stretches = np.array_split(self.products(self.units[:-1], self.units[1:]), STRETCHES)
        return sum(stretch.sum() > 0 for stretch in stretches) >= 0.85 * STRETCHES

    def measured_weights(self) -> NDArray[np.float32]:
        """Each SNP's weight, such that a stretch of linked SNPs adds up to a few independent ones.

        From small windows to large ones, each is divided by its redundancy, unless chance explains that. All
        SNPs of a window are treated alike, so that a SNP's own frequencies hardly bear on its weight.
        """
        some = self.units[:: len(self.units) // LARGEST_WINDOW + 1]
        # Without linkage the redundancy is χ² over its degrees of freedom, which distant pairs give.
        own, distant = (self.products(some, np.roll(some, lag, axis=0)) for lag in (0, len(some) // 2))
        freedom = max(own.mean() ** 2 / (np.square(distant).mean() + 1e-20), 1)
        limit = chdtri(freedom, CHANCE) / freedom
        parts = slices(len(self.units), LARGEST_WINDOW)
        return np.concatenate(
            [self._window_weights(self.units[part].astype(np.float32), limit) for part in parts]
        )

    def _window_weights(self, units: NDArray[np.float32], limit: float) -> NDArray[np.float32]:
        weights, own, size = np.ones(len(units), np.float32), self.products(units, units), SMALLEST_WINDOW
        windows = _grouped(units, size)
        sums = windows.mT @ windows - _grouped(weights, size).sum(axis=1)[:, None, None] * self.mean
        while size <= len(units):
            factors = np.square(sums).sum(axis=(1, 2)) / (_grouped(weights * own, size).sum(axis=1) + 1e-20)
            factors[factors < limit] = 1
            weights /= factors.repeat(size)[: len(units)]
            sums, size = _grouped(sums / factors[:, None, None], 2).sum(axis=1), 2 * size
        return weights


def _grouped(values: NDArray, size: int) -> NDArray:
    """(groups, size, …): consecutive rows in groups, of which the last is filled with zeros."""
    padded = np.pad(values, [(0, -len(values) % size), *[(0, 0)] * (values.ndim - 1)])
    return padded.reshape(-1, size, *values.shape[1:])


def directions(blocks: Iterable[NDArray], axes: NDArray) -> NDArray[np.float16]:
    """u (SNPs, dimensions), from blocks of standardised frequencies and the `linkage_axes`."""
    whitened, softening = (x @ axes for x in blocks), SOFTENING / axes.shape[1]
    units = (y / np.sqrt(softening + np.vecdot(y, y))[:, None] for y in whitened)
    return np.concatenate([block.astype(np.float16) for block in units])


def read_directions(counts: Store, axes: NDArray) -> NDArray[np.float16]:
    """u (SNPs, dimensions) of all SNPs in a store, for the `linkage_axes` (J, dimensions)."""
    return directions((observed.standardised().x for observed in frequency_blocks(counts, counts)), axes)


def measure_linkage(x: NDArray) -> tuple[NDArray[np.float64], Linkage]:
    """The `linkage_axes` and the linkage of standardised frequencies x in the genome's order.

    The whitening is weighted, since a large block would otherwise make its own direction seem ordinary.
    """
    weights, dimensions = np.ones(len(x), np.float32), min(x.shape[1] - 1, MOST_DIMENSIONS)
    groups = np.arange(dimensions) * (x.shape[1] - 1) // dimensions
    parts = min(STRETCHES, len(x))
    for _ in range(ROUNDS):
        axes = np.add.reduceat(whitening(x, weights), groups, axis=1)
        units = directions([x], axes)
        # The stretches' median, since from a mean that a block has moved, the rest would seem to depart.
        stretches = zip(np.array_split(units, parts), np.array_split(weights, parts), strict=True)
        mean = np.median([Linkage.of(*stretch).mean for stretch in stretches], axis=0)
        weights = Linkage(units, weights, mean).measured_weights()
    return axes, Linkage.of(units, weights)


def linkage_arrays(counts: Store) -> Arrays:
    """The arrays of fit.zarr on linkage. The axes and the mean come from an even sample of the SNPs.

    Rows without positions count as unlinked, unless neighbours resemble each other all along. Otherwise a
    list that is sorted by anything else, such as one that ends in its candidates, would pass for a locus.
    """
    order = np.arange(counts.snps)[genome_order(counts)[0]]
    sample = order[spread(counts.snps)]
    x = read_frequencies(counts, counts, np.sort(sample)).standardised().x
    axes, of_sample = measure_linkage(x[sample.argsort().argsort()])
    weights = np.empty(counts.snps, np.float32)
    weights[order] = of_sample._replace(units=read_directions(counts, axes)[order]).measured_weights()
    is_ordered = "variant_position" in counts or of_sample.runs_throughout()
    return {"linkage_axes": axes, "linkage_weight": weights if is_ordered else np.ones_like(weights)}
