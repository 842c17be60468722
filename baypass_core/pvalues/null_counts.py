"""The counts of simulated SNPs, as a function of standard normal numbers for their drift and sampling."""

import math

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.compiler import compiled, inlined
from baypass_core.model.drift import SCORES

# In SDs. Further out, a normal number's quantile is lost in the rounding of a sum of probabilities.
FURTHEST = 7.0


def first_counts(
    quantiles: NDArray[np.float32],
    pi_rows: NDArray,
    normals: NDArray,
    depths: NDArray,
    pool_sizes: NDArray,
    exact: bool = True,
) -> NDArray[np.int32]:
    """The counts (SNPs, copies, J) of the first allele. A SNP's copies differ only in π.

    quantiles: of the frequencies, from `Drift.quantiles`. pi_rows (SNPs, copies): indices of `drift.PI`.
    normals (3, SNPs, J): for the frequency, for a pool's chromosomes, and for the sample of `depths`.
    Unless `exact`, a few in a hundred are a little off, and they cost far less.
    """
    columns = ((normals[0] - SCORES[0]) / (SCORES[1] - SCORES[0])).clip(0, len(SCORES) - 1.001)
    firsts = np.empty((*pi_rows.shape, len(pool_sizes)), np.int32)
    # One type for each argument, so that the kernel is compiled once.
    pi_rows, depths, pool_sizes = (
        np.array(each, np.int64, order="C") for each in (pi_rows, depths, pool_sizes)
    )
    pooling, sampling = np.ascontiguousarray(normals[1:].clip(-FURTHEST, FURTHEST))
    _fill(quantiles, pi_rows, columns, pooling, sampling, depths, pool_sizes, exact, firsts)
    return firsts


def both_counts(firsts: NDArray, depths: NDArray) -> NDArray[np.int32]:
    """The counts (SNPs, J, 2) of the two alleles."""
    return np.stack([firsts, depths - firsts], axis=2, dtype=np.int32)


@compiled
def _fill(
    quantiles: NDArray,
    pi_rows: NDArray,
    columns: NDArray,
    pooling: NDArray,
    sampling: NDArray,
    depths: NDArray,
    pool_sizes: NDArray,
    exact: bool,
    firsts: NDArray,
) -> None:
    for j, pool in enumerate(pool_sizes):
        for snp in range(len(pi_rows)):
            column = int(columns[snp, j])
            beyond = columns[snp, j] - column
            for copy in range(pi_rows.shape[1]):
                row = pi_rows[snp, copy]
                frequency = (1 - beyond) * quantiles[j, row, column] + beyond * quantiles[j, row, column + 1]
                if pool:
                    frequency = _count(pooling[snp, j], pool, frequency, exact) / pool
                firsts[snp, copy, j] = _count(sampling[snp, j], depths[snp, j], frequency, exact)


@inlined
def _count(normal: float, n: int, chance: float, exact: bool) -> int:
    """The binomial quantile at a normal number, or else Cornish and Fisher's approximation of it."""
    if exact:
        return binomial_quantile(math.erfc(-normal / math.sqrt(2)) / 2, n, chance)
    sd = math.sqrt(abs(n * chance * (1 - chance)))
    # The expansion's skewness does not vanish with the variance, as the true one must.
    skew = min(sd, 1) * (1 - 2 * chance) * (normal * normal - 1) / 6
    return min(max(int(n * chance + sd * normal + skew + 0.5), 0), n)


@inlined
def binomial_quantile(level: float, n: int, chance: float) -> int:
    """As `scipy.stats.binom.ppf`, but fast enough for a hundred million."""
    # Count the rarer outcome, from far enough below its mean to miss nothing.
    p, left = min(chance, 1 - chance), 1 - level if chance > 0.5 else level
    k = max(int(n * p - (FURTHEST + 2) * math.sqrt(n * p * (1 - p))), 0) if n * p > FURTHEST**2 else 0
    if k:
        ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        term = math.exp(ways + k * math.log(p) + (n - k) * math.log(1 - p))
    else:
        term = (1 - p) ** n
    odds = p / (1 - p)
    while left > term and k < n and (term > 1e-30 or k < n * p):
        left -= term
        term *= odds * (n - k) / (k + 1)
        k += 1
    return n - k if chance > 0.5 else k
