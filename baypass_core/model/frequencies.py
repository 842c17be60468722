"""Observed allele frequencies: what reads and likelihoods are worth in counts, and how to standardise."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.special import betaln, xlog1py, xlogy

# The log weight of a term that is absent.
NO_WEIGHT = -1e4


class Frequencies(NamedTuple):
    """Observed frequencies. Each array is (SNPs, populations), and 0 where a count is missing."""

    values: NDArray[np.float64]  # of the first allele
    depths: NDArray  # chromosomes, or reads of a pool
    sizes: NDArray[np.float64]  # the independent chromosomes that those are worth

    @classmethod
    def of(
        cls, counts: NDArray, pool_sizes: NDArray | None = None, likelihoods: NDArray | None = None
    ) -> "Frequencies":
        """From counts (SNPs, populations, 2). `pool_sizes` is (populations,) or (SNPs, populations)."""
        counts = equivalent_counts(counts, likelihoods)
        depths = counts[..., 0] + counts[..., 1]
        return cls(counts[..., 0] / depths.clip(min=1), depths, depths * worth_of_a_read(depths, pool_sizes))

    def take(self, snps: Any) -> "Frequencies":
        return Frequencies(*(array[snps] for array in self))

    def standardised(self) -> "Standardised":
        return Standardised.of(self.values, self.depths > 0)

    @property
    def noise(self) -> NDArray[np.float64]:
        """The variance that sampling adds to each standardised frequency."""
        return (self.depths > 0) / self.sizes.clip(min=1)

    def described(self) -> dict[str, NDArray[np.float32]]:
        """The arrays by which a SNP is matched to null SNPs, which depend on its counts alone."""
        first, total = np.vecdot(self.sizes, self.values), self.sizes.sum(axis=1)
        copies = np.minimum(first, total - first).clip(min=0)
        return {
            "minor_copies": copies.astype(np.float32),
            "sample_maf": (copies / total.clip(min=1)).astype(np.float32),
            # A geometric mean, so that one deep population does not make up for a missing one.
            "effective_depth": np.expm1(np.log1p(self.sizes).mean(axis=1)).astype(np.float32),
        }


class Standardised(NamedTuple):
    """Standardised frequencies x = (f − π) / √(π(1 − π)), where π is the mean of f over the populations.

    At neutral SNPs the covariance of x is Ω, centred, plus the sampling variance.
    """

    x: NDArray[np.float64]  # (SNPs, populations); 0 where f is missing or the SNP is monomorphic
    pi: NDArray[np.float64]  # (SNPs,)

    @classmethod
    def of(cls, frequencies: NDArray, seen: NDArray[np.bool_] | bool = True) -> "Standardised":
        """From frequencies (SNPs, populations), of which only those that are `seen` count."""
        seen = np.broadcast_to(seen, frequencies.shape)
        pi = (frequencies * seen).sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(min=1)
        return cls(seen * (frequencies - pi) / np.sqrt((pi * (1 - pi)).clip(min=1e-12)), pi[:, 0])

    @property
    def maf(self) -> NDArray[np.float64]:
        return np.minimum(self.pi, 1 - self.pi)


def whitening(x: NDArray, weights: NDArray) -> NDArray[np.float64]:
    """The matrix (J, J − 1) that takes standardised frequencies x to their principal components, each of
    variance 1 under the SNPs' `weights`. The last has the most variance. π takes the other dimension.
    """
    centring, total = helmert(x.shape[1]), max(weights.sum(), 1)
    variances, axes = np.linalg.eigh(centring @ (x.T * weights @ x) @ centring.T / total)
    # One more SNP's worth in each direction serves studies with fewer SNPs than populations.
    return centring.T @ axes / np.sqrt(variances + (variances.sum() + 1e-9) / total)


def worth_of_a_read(depth: NDArray, pool_sizes: NDArray | None) -> NDArray[np.float64]:
    """c reads of a pool of n are as informative as cn / (c + n − 1) chromosomes. Outside pools it is 1."""
    sizes = np.zeros(1) if pool_sizes is None else np.asarray(pool_sizes)
    return np.where(sizes > 0, sizes / np.maximum(depth + sizes - 1, 1), 1)


def sampling_variance(depths: NDArray, pool_sizes: NDArray | None) -> NDArray[np.float64]:
    """What sampling adds to the variance of a frequency, over π(1 − π). A depth below 1 counts as 1."""
    depths = depths.clip(min=1)
    return 1 / (depths * worth_of_a_read(depths, pool_sizes))


def _matching_beta(y: NDArray, weights: NDArray, n: NDArray | int) -> tuple[NDArray, NDArray]:
    """The mean of a frequency's posterior under a flat prior, and the chromosomes that its variance implies.

    `weights` (SNPs, counts) are the likelihoods of y copies among n. The posterior is then a mixture of
    Beta(y + 1, n − y + 1), which is matched by a single Beta.
    """
    weights = weights / weights.sum(axis=1, keepdims=True)
    mean = (weights * (y + 1)).sum(axis=1) / (n + 2)
    variance = (weights * (y + 1) * (y + 2)).sum(axis=1) / ((n + 2) * (n + 3)) - mean**2
    return mean, mean * (1 - mean) / variance - 3


def counts_like_reads(reads: NDArray, n: int) -> NDArray[np.float64]:
    """Fractional counts whose likelihood is close to that of `reads` (SNPs, 2) from a pool of n."""
    distinct, inverse = np.unique(reads.min(axis=1) + 1j * reads.max(axis=1), return_inverse=True)
    minor, major = distinct.real[:, None], distinct.imag[:, None]
    # The minor allele's counts in the pool, close enough to sum over them and far enough for their tails.
    share = (minor + 1) / (minor + major + 2)
    stride = np.ceil(n * np.sqrt(share * (1 - share) / (minor + major + 2)) / 4)
    y = np.rint(n * share - 20 * stride).clip(min=0) + stride * np.arange(48)
    logs = np.where(y <= n, xlogy(minor, y / n) + xlog1py(major, -y.clip(max=n) / n), -np.inf)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True)) * np.where(y > 0, stride, (stride + 1) / 2)
    mean, total = _matching_beta(y, weights, n)
    counts = np.column_stack([mean, 1 - mean]) * (total[:, None] + 2) - 1
    # An allele without a read gets no copy, and the other's count keeps the mean.
    alone = np.column_stack([np.zeros_like(mean), 1 / mean - 2]) * (major > 0)
    counts = np.where(minor > 0, counts, alone)[inverse]
    return np.where(reads[:, :1] > reads[:, 1:], counts[:, ::-1], counts)


def binomial_terms(likelihoods: NDArray, n: NDArray) -> NDArray[np.float64]:
    """Genotype likelihoods (SNPs, copies) of n (SNPs,) chromosomes, as a sum of three binomial likelihoods.

    Returns (SNPs, 3 terms, 3): both alleles' counts, and the log of the term's peak. The terms for samples
    that lack one allele are exact, so the sum does not vanish at a frequency of 0 or 1. The first term
    matches all other samples in their mass, mean and variance.
    """
    y, logs = np.arange(likelihoods.shape[1]), np.nan_to_num(likelihoods, nan=NO_WEIGHT).astype(np.float64)
    logs = (logs - logs.max(axis=1, keepdims=True)).clip(min=NO_WEIGHT)
    mixed = np.where((y > 0) & (y < n[:, None]), logs, NO_WEIGHT)
    top = mixed.max(axis=1)
    weights = np.exp(mixed - top[:, None]) * (y <= n[:, None])
    mean, total = _matching_beta(y, weights, n)
    first, second = (np.array([mean, 1 - mean]) * (total + 2) - 1).clip(min=0.5)
    peak = xlogy(first, first) + xlogy(second, second) - xlogy(first + second, first + second)
    peak += top + np.log(weights.sum(axis=1) / (n + 1)) - betaln(first + 1, second + 1)
    terms = [first, second, peak], [0 * n, n, logs[:, 0]], [n, 0 * n, logs[np.arange(len(n)), n]]
    return np.transpose(terms, (2, 0, 1))


def equivalent_counts(counts: NDArray, likelihoods: NDArray | None) -> NDArray:
    """`counts` (SNPs, populations, 2), with any genotype likelihoods as the counts that they are worth."""
    if likelihoods is None:
        return counts
    counts = counts.copy()
    y = np.arange(likelihoods.shape[2])
    for population in np.flatnonzero(~np.isnan(likelihoods[:, :, 0]).all(axis=0)):
        n = counts[:, population].sum(axis=1)
        weights = np.nan_to_num(np.exp(likelihoods[:, population], dtype=np.float64))
        weights[n == 0, 0] = 1
        mean, total = _matching_beta(y, weights, n)
        total = np.rint(total).clip(0, n)
        first = np.rint(mean * (total + 2) - 1).clip(0, total)
        counts[:, population] = np.stack([first, total - first], axis=1)
    return counts
