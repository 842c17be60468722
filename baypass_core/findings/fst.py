"""Fst from the observed frequencies, allowing for the sampling of chromosomes and of a pool's reads."""

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.frequencies import Frequencies


def snp_fst(observed: Frequencies) -> NDArray[np.float64]:
    """(SNPs,): the analysis of variance of Hivert et al. (2018), which outside pools is Weir and Cockerham's.

    It is NaN unless two populations have data and one of them has two chromosomes.
    """
    y, depths, sizes = observed
    # The factor by which reading a chromosome more than once raises the variance of a count.
    inflation = np.divide(depths, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    total = depths.sum(axis=1).clip(min=1)
    shares = depths / total[:, None]
    freedom_within, freedom_between = total - inflation.sum(axis=1), np.vecdot(1 - shares, inflation)
    defined = ((sizes > 0).sum(axis=1) > 1) & (sizes > 1).any(axis=1)
    within = _ratio(np.vecdot(depths, y * (1 - y)), freedom_within, defined)
    between = _ratio(
        np.vecdot(depths, np.square(y - np.vecdot(shares, y)[:, None])), freedom_between, defined
    )
    size = _ratio(np.vecdot(1 - shares, depths), freedom_between, defined)
    return _ratio(between - within, between + (size - 1) * within, (within > 0) | (between > 0))


def pairwise_fst(differences: NDArray) -> NDArray[np.float64]:
    """(J, J): Hudson's estimator, as a ratio of sums (Bhatia et al. 2013), from `pairwise_differences`.

    A pair counts the SNPs at which both have two chromosomes or more, and is NaN if there are none.
    """
    within, between = differences + differences.mT
    fst = 1 - _ratio(within, between, between > 0)
    np.fill_diagonal(fst, 0)
    return fst


def pairwise_differences(observed: Frequencies) -> NDArray[np.float64]:
    """(2, J, J): the chance to draw the first allele and then the second, from i twice and from i and j.

    It is summed over the SNPs, so the results of several blocks add up.
    """
    y, _, sizes = observed
    used = sizes > 1
    twice = np.divide(y * (1 - y) * sizes, sizes - 1, out=np.zeros_like(y), where=used)
    return np.stack([twice.T @ used, (used * y).T @ (used * (1 - y))])


def _ratio(above: NDArray, below: NDArray, defined: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.divide(above, below, out=np.full(below.shape, np.nan), where=defined)
