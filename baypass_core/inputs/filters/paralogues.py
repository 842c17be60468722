"""Sites with more heterozygotes than Hardy-Weinberg proportions allow, as collapsed paralogues have.

Given a population's allele counts, its number of heterozygotes has Levene's distribution, whatever the
frequency. Three exact one-sided tests use it, for three kinds of study:

    each population alone         a duplicate or a sex-linked site in one population
    their heterozygotes summed    a smaller excess that many populations share
    all individuals as one        populations too small to show anything; structure only lowers this count

F1 hybrids have an excess too, where their parents differ. So a population is left out of a site's tests if
a cross of two others explains its heterozygotes.
"""

from collections.abc import Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, gammaln

from baypass_core.names import listing

# Of each test, so that together they take at most 0.06% of the sites in Hardy-Weinberg proportions.
LEVEL = 2e-4
# The exact test is skipped below so many standard deviations, where a normal tail is 7 times the level.
SCREEN = 3
# The chance that some contig is named, if paralogues are spread at random.
CLUSTER_LEVEL = 0.01


def has_excess(diploids: NDArray[Any]) -> NDArray[np.bool_]:
    """Which sites fail a test. `diploids` (3, sites, populations) have 0, 1 and 2 copies of an allele."""
    failed = np.zeros(diploids.shape[1], bool)
    everyone = diploids.sum(axis=2, keepdims=True, dtype=np.int32)
    # One individual's genotype follows from its allele counts.
    if not (is_informative := diploids.sum(axis=0, dtype=np.int32).max(axis=0) > 1).all():
        diploids = diploids[:, :, is_informative]
    excess, variance = _moments(diploids)

    is_odd = _stands_out(excess, variance)
    if len(
        sites := np.flatnonzero(is_odd.any(axis=1) | _stands_out(excess.sum(axis=1), variance.sum(axis=1)))
    ):
        # A small population may hold most of an excess without standing out by itself.
        is_hybrid, is_largest = (
            np.zeros_like(is_odd),
            excess[sites].argmax(axis=1)[:, None] == range(len(excess.T)),
        )
        is_hybrid[sites] = (is_odd[sites] | is_largest) & _fits_a_cross(diploids[:, sites])
        everyone[:, sites] -= (diploids[:, sites] * is_hybrid[sites]).sum(
            axis=2, keepdims=True, dtype=np.int32
        )
        diploids, is_odd = diploids * ~is_hybrid, is_odd & ~is_hybrid
        excess[is_hybrid] = variance[is_hybrid] = 0
    for site in np.flatnonzero(is_odd.any(axis=1)).tolist():
        least = min(_tail(diploids[:, site, [population]]) for population in np.flatnonzero(is_odd[site]))
        failed[site] = least * np.count_nonzero(variance[site] > 0) < LEVEL
    for site in np.flatnonzero(_stands_out(*_moments(everyone))[:, 0] & ~failed).tolist():
        failed[site] = _tail(everyone[:, site]) < LEVEL
    for site in np.flatnonzero(_stands_out(excess.sum(axis=1), variance.sum(axis=1)) & ~failed).tolist():
        failed[site] = _tail(diploids[:, site, diploids[:, site].sum(axis=0) > 1]) < LEVEL
    return failed


def _fits_a_cross(diploids: NDArray[Any]) -> NDArray[np.bool_]:
    """(sites, populations): which have no more heterozygotes than F1s of the two most different would.

    Each allele must clearly prevail in one parent. A collapsed duplicate cannot mimic that, since its
    fixed copy keeps one of the homozygotes from being called.
    """
    first, heterozygotes, second = diploids.astype(np.float32)
    n = first + heterozygotes + second
    frequency = (second + heterozygotes / 2) / np.maximum(n, 1)
    p = frequency.min(axis=1, keepdims=True, where=_stands_out(first - second, n / 2), initial=0.5)
    q = frequency.max(axis=1, keepdims=True, where=_stands_out(second - first, n / 2), initial=0.5)
    share = p * (1 - q) + q * (1 - p)
    return (p < 0.5) & (q > 0.5) & ~_stands_out(heterozygotes - n * share, n * share * (1 - share))


def clusters(dropped: Mapping[str, int], kept: Mapping[str, int]) -> str:
    """A sentence that names the contigs with more paralogues than the others' rate allows, if any have."""
    found = np.array([dropped.get(name, 0) for name in kept])
    tested = found + np.array(list(kept.values()))
    # Given the total, a contig's share of the drops should be its share of the sites.
    chances = bdtrc(found - 1, found.sum(), tested / tested.sum())
    order = [i for i in np.argsort(chances) if chances[i] * len(kept) < CLUSTER_LEVEL]
    names = list(kept)
    where = listing(f"{names[i]} ({found[i]:,} of {tested[i]:,} SNPs)" for i in order)
    return where and f"Paralogues cluster on {where}, as at a duplication or where the sexes differ."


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
    distributions = [_levene(2 * min(a, b) + h, a + h + b) for a, h, b in diploids.T.tolist()]
    return float(reduce(np.convolve, distributions)[(diploids[1] // 2).sum() :].sum())


@lru_cache(maxsize=2**12)
def _levene(minor: int, individuals: int) -> NDArray[np.float64]:
    """The distribution of half the heterozygotes, rounded down: they are odd exactly if `minor` is."""
    heterozygotes = np.arange(minor % 2, minor + 1, 2)
    rare = (minor - heterozygotes) // 2
    genotypes = np.array([rare, heterozygotes, individuals - heterozygotes - rare])
    logs = heterozygotes * np.log(2) - gammaln(genotypes + 1).sum(axis=0)
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()
