"""How many times over neighbouring SNPs say the same thing.

Two SNPs' test statistics are correlated by about the squared cosine between their whitened frequencies,
which is the inner product of the matrices uu′ of their unit vectors. So the squared norm of a weighted sum
of those matrices, each less its genome-wide mean, is in proportion to the variance of that sum of statistics.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.parameters import spread
from baypass_core.store import slices

MAX_DIMENSIONS = 24
SNPS_AT_ONCE = 2**16


def unit_vectors(standardised: NDArray) -> NDArray[np.float16]:
    """The direction of each SNP's whitened frequencies, in a form that is small enough to keep for a genome.

    Whitened coordinates are alike and independent, so adding them up in groups keeps angles on average.
    """
    populations = standardised.shape[1]
    if populations > MAX_DIMENSIONS:
        starts = np.arange(MAX_DIMENSIONS) * populations // MAX_DIMENSIONS
        standardised = np.add.reduceat(standardised, starts, axis=1)
    lengths = np.linalg.norm(standardised, axis=1, keepdims=True)
    return (standardised / np.maximum(lengths, 1e-12)).astype(np.float16)


class Linkage(NamedTuple):
    units: NDArray[np.float16]
    mean: NDArray[np.float32]
    alone: NDArray[np.float32]  # each SNP's ‖uu′ − mean‖²

    @classmethod
    def of(cls, units: NDArray[np.float16]) -> "Linkage":
        """From the unit vectors of all SNPs, in genome order."""
        sample = units[spread(len(units), SNPS_AT_ONCE)].astype(np.float32)
        mean = sample.T @ sample / len(sample)
        blocks = (units[part].astype(np.float32) for part in slices(len(units), SNPS_AT_ONCE))
        overlap = np.concatenate([((block @ mean) * block).sum(axis=1) for block in blocks])
        return cls(units, mean, np.maximum(1 - 2 * overlap + np.square(mean).sum(), 1e-3))

    def redundancy(self, first: NDArray, stop: NDArray, weights: NDArray) -> NDArray[np.float64]:
        """By how much linkage multiplies the variance of each region's weighted sum of statistics.

        It is about 1 for independent SNPs, and k for k copies of one SNP.
        """
        factors = np.ones(len(first))
        for index, region in enumerate(map(slice, first.tolist(), stop.tolist())):
            units, weight = self.units[region].astype(np.float32), weights[region]
            together = (units.T * weight) @ units - weight.sum() * self.mean
            factors[index] = np.vdot(together, together) / (np.square(weight) @ self.alone[region])
        return np.maximum(factors, 1)
