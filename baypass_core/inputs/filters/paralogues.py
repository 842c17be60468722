"""Sites with more heterozygotes than Hardy-Weinberg proportions allow, as collapsed paralogues have.

Given a population's allele counts, its number of heterozygotes has Levene's distribution, whatever the
frequency. Three exact one-sided tests use it, for three kinds of study:

    each population alone         a duplicate or a sex-linked site in one population
    their heterozygotes summed    a smaller excess that many populations share
    all individuals as one        populations too small to show anything; structure only lowers this count
"""

from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

# Of each test, so that together they take at most 0.06% of the sites in Hardy-Weinberg proportions.
LEVEL = 2e-4
# The exact test is skipped below so many standard deviations, where a normal tail is 7 times the level.
SCREEN = 3


def has_excess(diploids: NDArray[Any]) -> NDArray[np.bool_]:
    """Which sites fail a test. `diploids` (3, sites, populations) have 0, 1 and 2 copies of an allele."""
    failed = np.zeros(diploids.shape[1], bool)
    everyone = diploids.sum(axis=2, keepdims=True, dtype=np.int32)
    # One individual's genotype follows from its allele counts.
    if not (is_informative := diploids.sum(axis=0, dtype=np.int32).max(axis=0) > 1).all():
        diploids = diploids[:, :, is_informative]
    excess, variance = _moments(diploids)

    is_odd = _stands_out(excess, variance)
    for site in np.flatnonzero(is_odd.any(axis=1)).tolist():
        least = min(_tail(diploids[:, site, [population]]) for population in np.flatnonzero(is_odd[site]))
        failed[site] = least * np.count_nonzero(variance[site] > 0) < LEVEL
    for site in np.flatnonzero(_stands_out(*_moments(everyone))[:, 0] & ~failed).tolist():
        failed[site] = _tail(everyone[:, site]) < LEVEL
    for site in np.flatnonzero(_stands_out(excess.sum(axis=1), variance.sum(axis=1)) & ~failed).tolist():
        failed[site] = _tail(diploids[:, site, diploids[:, site].sum(axis=0) > 1]) < LEVEL
    return failed


def _moments(diploids: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Heterozygotes less their mean, and their variance, given a and b copies of the alleles."""
    first, heterozygotes, second = diploids.astype(np.float32)
    a, b = 2 * first + heterozygotes, 2 * second + heterozygotes
    n = a + b
    mean = a * b / (n - 1)
    # From E H(H − 1) = a(a − 1) b(b − 1) / ((n − 1)(n − 3)).
    return heterozygotes - mean, 2 * mean * (mean - 1) / (n - 3)


def _stands_out(excess: NDArray[Any], variance: NDArray[Any]) -> NDArray[np.bool_]:
    return (excess > 0) & (np.square(excess) > SCREEN**2 * variance)


def _tail(diploids: NDArray[Any]) -> float:
    """The chance of so many heterozygotes or more, in all these populations (3, populations) together."""
    laws = [_levene(2 * min(a, b) + h, a + h + b) for a, h, b in diploids.T.tolist()]
    return float(reduce(np.convolve, laws)[(diploids[1] // 2).sum() :].sum())


@lru_cache(maxsize=2**12)
def _levene(minor: int, individuals: int) -> NDArray[np.float64]:
    """The law of half the heterozygotes, rounded down: their number is odd exactly if `minor` is."""
    heterozygotes = np.arange(minor % 2, minor + 1, 2)
    rare = (minor - heterozygotes) // 2
    genotypes = np.array([rare, heterozygotes, individuals - heterozygotes - rare])
    logs = heterozygotes * np.log(2) - gammaln(genotypes + 1).sum(axis=0)
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()
