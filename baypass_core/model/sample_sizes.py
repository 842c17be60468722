"""What reads of a pool, and genotype likelihoods, are worth in plain counts."""

import numpy as np
from numpy.typing import NDArray


def worth_of_a_read(depth: NDArray, pool_sizes: NDArray | None) -> NDArray[np.float64]:
    """c reads of a pool of n are as informative as cn / (c + n − 1) chromosomes. Outside pools it is 1."""
    sizes = np.zeros(1) if pool_sizes is None else np.asarray(pool_sizes)
    return np.where(sizes > 0, sizes / np.maximum(depth + sizes - 1, 1), 1)


def sampling_variance(depths: NDArray, pool_sizes: NDArray | None) -> NDArray[np.float64]:
    """What sampling adds to the variance of a frequency, over π(1 − π). A depth below 1 counts as 1."""
    depths = depths.clip(min=1)
    return 1 / (depths * worth_of_a_read(depths, pool_sizes))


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
