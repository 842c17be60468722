"""From individuals' genotype likelihoods to a population's likelihood of each allele count.

If individual i has ploidy pᵢ and likelihood gᵢ(k) for k copies of the first allele, then the reads of all
individuals, given that y of their n = Σ pᵢ chromosomes carry it, have the likelihood

    L(y) = [xʸ] Π_i Σ_k C(pᵢ, k) gᵢ(k) xᵏ / C(n, y)

and a frequency α has the likelihood Σ_y L(y) Binomial(y; n, α), as under Hardy-Weinberg proportions.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.model.formulas import DECIBANS, log_binomial

# C(n, y) must fit a float64.
MAX_CHROMOSOMES = 1_000
# Stands for log 0, so that all values are finite.
LOG_FLOOR = -1e4
PHRED = -1 / DECIBANS


@lru_cache(maxsize=16)
def _log_binomials(width: int) -> NDArray[np.float64]:
    """log C(n, y) as (y, n), both below `width`; NaN where y > n."""
    y = np.arange(width)[:, None]
    return np.where(y <= y.T, log_binomial(y.T, np.minimum(y, y.T)), np.nan)


def population_likelihood(values: NDArray[np.floating]) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Counts (SNPs, 2) at the most likely y, and log L(y) (SNPs, copies) with maximum 0 and NaN beyond n.

    `values` is (genotypes, individuals, SNPs): log likelihoods of 0, 1, … copies of the second allele,
    NaN beyond the ploidy. An individual whose values are all equal, or all NaN, is left out of n.
    """
    best, worst = np.fmax.reduce(values), np.fmin.reduce(values)
    ploidy = np.where(best > worst, (~np.isnan(values)).sum(axis=0, dtype=np.int16) - 1, 0)
    n = ploidy.sum(axis=0)
    if n.max() > MAX_CHROMOSOMES:
        cause = f"in one population, {n.max():,} chromosomes have likelihoods"
        raise InputError(f"{cause}; the limit is {MAX_CHROMOSOMES:,}")
    factors = np.fmax(
        np.exp(values - best + _log_binomials(len(values)).take(ploidy, axis=1)), 0
    )  # 0 for NaN
    factors[0][ploidy == 0] = 1

    degrees = ploidy.max(axis=1)
    product = np.ones((1, len(n)))
    for individual, degree in enumerate(degrees):
        longer = np.zeros((len(product) + degree, len(n)))
        for k in range(degree + 1):
            longer[k : k + len(product)] += product * factors[k, individual]
        product = longer

    # So far the powers count the second allele.
    width = int(n.max()) + 1
    product = np.take_along_axis(product, np.maximum(n - np.arange(width)[:, None], 0), axis=0)
    logs = np.log(product, where=product > 0, out=np.full_like(product, LOG_FLOOR))
    logs = (logs - _log_binomials(width).take(n, axis=1)).T
    first = np.nanargmax(logs, axis=1)
    logs -= logs[np.arange(len(n)), first, None]
    return np.stack([first, n - first], axis=1).astype(np.int32), logs.astype(np.float32)


def combine(
    individuals: NDArray[np.floating], members: Mapping[int, NDArray[np.intp]], populations: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Counts and likelihoods for all populations; those without `members` get zeros and NaN."""
    results = {j: population_likelihood(individuals[:, columns]) for j, columns in members.items()}
    width = max(logs.shape[1] for _, logs in results.values())
    counts = np.zeros((individuals.shape[2], populations, 2), np.int32)
    likelihoods = np.full((len(counts), populations, width), np.nan, np.float32)
    for j, (best, logs) in results.items():
        counts[:, j] = best
        likelihoods[:, j, : logs.shape[1]] = logs
    return counts, likelihoods
