"""Linkage between SNPs, as the factor by which it raises the variance of a region's score.

Two SNPs' test statistics are correlated by about the squared cosine between their whitened frequencies,
which is the inner product of the matrices uu′ of their directions. So the squared norm of a weighted sum
of those matrices, each less its genome-wide mean, is in proportion to the variance of that sum of statistics.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.parameters import slices, spread

FEW_DIMENSIONS, MAX_DIMENSIONS = 8, 24
SNPS_AT_ONCE = 2**16


def directions(standardised: NDArray) -> NDArray[np.float16]:
    """Each SNP's whitened frequencies as a unit vector (SNPs, dimensions), compact enough for a genome.

    Whitened coordinates are alike and independent, so adding them up in groups keeps angles on average.
    """
    populations = standardised.shape[1]
    if populations > MAX_DIMENSIONS:
        starts = np.arange(MAX_DIMENSIONS) * populations // MAX_DIMENSIONS
        standardised = np.add.reduceat(standardised, starts, axis=1)
    squares = np.square(standardised).sum(axis=1, keepdims=True)
    # In few dimensions an angle says too little, so there a vector keeps most of its relative length.
    softening = 4 * populations if populations < FEW_DIMENSIONS else 1e-24
    return (standardised / np.sqrt(squares + softening)).astype(np.float16)


class Linkage(NamedTuple):
    """The SNPs' directions u (SNPs, dimensions), and the genome's mean of uu′."""

    units: NDArray[np.float16]
    mean: NDArray[np.float32]
    variances: NDArray[np.float32]  # each SNP's ‖uu′ − mean‖²

    @classmethod
    def of(cls, units: NDArray[np.float16]) -> "Linkage":
        """From the directions of all SNPs, in genome order."""
        sample = units[spread(len(units), SNPS_AT_ONCE)].astype(np.float32)
        mean = sample.T @ sample / len(sample)
        blocks = (units[part].astype(np.float32) for part in slices(len(units), SNPS_AT_ONCE))
        variances = np.square(mean).sum() + np.concatenate(
            [np.square(block).sum(axis=1) ** 2 - 2 * ((block @ mean) * block).sum(axis=1) for block in blocks]
        )
        return cls(units, mean, np.maximum(variances, 1e-3 * np.square(mean).sum() + 1e-20))

    def redundancy(self, first: NDArray, stop: NDArray, weights: NDArray) -> NDArray[np.float64]:
        """By how much linkage multiplies the variance of each region's weighted sum of statistics.

        It is about 1 for independent SNPs, and k for k copies of one SNP.
        """
        factors = np.ones(len(first))
        for index, region in enumerate(map(slice, first.tolist(), stop.tolist())):
            units, weight = self.units[region].astype(np.float32), weights[region]
            together = (units.T * weight) @ units - weight.sum() * self.mean
            factors[index] = np.vdot(together, together) / (np.square(weight) @ self.variances[region])
        return np.maximum(factors, 1)
