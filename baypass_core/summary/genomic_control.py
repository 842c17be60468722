"""What is left between a test's null and the genome: an inflated bulk, and too many or too few small p."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri, ndtri_exp

from baypass_core.summary.discoveries import QValues

ROUNDS, FDR = 10, 0.05
LEVELS = (0.001, 0.01, 0.1, 0.5)
# Beforehand, the null is trusted as much as a quantile with this many SNPs beyond it.
PRIOR_SNPS = 10
# The standard error of ln λ from the median, times √n.
ERROR = 2.33


def inflation(p: NDArray, null_snps: int) -> float:
    """λ of genomic control, from the median of the SNPs that are no discovery under it.

    It is 1 unless it exceeds that by two standard errors.
    """
    if not len(p):
        return 1.0
    log_p, factor = np.log(np.sort(p)), 1.0
    for _ in range(ROUNDS):
        adjusted = controlled(log_p, factor)
        rest = log_p[QValues.fit(adjusted).of(adjusted) > FDR]
        before, factor = (
            factor,
            max(float(ndtri_exp(np.median(rest if len(rest) else log_p) - np.log(2)) / ndtri(0.25)) ** 2, 1),
        )
        if factor < 1.005 * before:
            break
    return factor if np.log(factor) > 2 * ERROR * np.sqrt(1 / len(p) + 2 / max(null_snps, 1)) else 1.0


def controlled(log_p: NDArray, factor: float) -> NDArray[np.float64]:
    """The p-values after their χ² on one degree of freedom is divided by `factor`."""
    if factor == 1:
        return np.exp(log_p)
    return 2 * np.exp(log_ndtr(ndtri_exp(log_p - np.log(2)) / np.sqrt(factor)))


def matched_quantiles(p: NDArray, members: list[NDArray]) -> NDArray[np.float64]:
    """(classes, LEVELS): the ln p that those shares of each class's SNPs reach, leaving out the discoveries.

    A class has too few SNPs for the lowest level, so all share it. That one can only make p smaller, since
    an excess there may be weak signals.
    """
    is_rest, (lowest, second) = QValues.fit(p).of(p) > FDR, np.log(LEVELS[:2])
    cut = p.max(where=~is_rest, initial=0)
    classes = [np.log(p[own[is_rest[own]]]) for own in members]
    quantiles = np.array([[_quantile(own, level, cut) for level in LEVELS[1:]] for own in classes])
    shifts = quantiles[:, 0] - second
    pooled = np.concatenate([own - shift for own, shift in zip(classes, shifts, strict=True)])
    lowests = shifts + np.clip(_quantile(pooled, LEVELS[0], cut), lowest, second)
    return np.maximum.accumulate(np.column_stack([lowests, quantiles]), axis=1)


def _quantile(log_p: NDArray, level: float, cut: float) -> float:
    """Of a sample that lacks the p-values up to `cut`, shrunk towards the null's own if few lie beyond it."""
    rank = max(level - cut, 0) / (1 - cut + 1e-12)
    share = rank * len(log_p) / (rank * len(log_p) + PRIOR_SNPS)
    return (1 - share) * np.log(level) + (share and share * np.quantile(log_p, rank))


def matched(p: NDArray, quantiles: NDArray) -> NDArray[np.float64]:
    """The p-values with these quantiles moved to LEVELS. Below them all, p changes by a constant factor."""
    return p * np.exp(np.interp(np.log(p), [*quantiles, 0], [*(np.log(LEVELS) - quantiles), 0]))
