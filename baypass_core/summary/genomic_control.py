"""What is left between a test's null and the genome: an inflated bulk, and too many or too few small p."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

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
    p, factor = np.sort(p), 1.0
    for _ in range(ROUNDS):
        adjusted, before = controlled(p, factor), factor
        rest = p[QValues.fit(adjusted).of(adjusted) > FDR]
        factor = max(float(ndtri(np.median(rest if len(rest) else p) / 2) / ndtri(0.25)) ** 2, 1)
        if factor < 1.005 * before:
            break
    return factor if np.log(factor) > 2 * ERROR * np.sqrt(1 / len(p) + 2 / max(null_snps, 1)) else 1.0


def controlled(p: NDArray, factor: float) -> NDArray[np.float64]:
    """The p-values after their χ² on one degree of freedom is divided by `factor`."""
    return p if factor == 1 else 2 * ndtr(ndtri(p / 2) / np.sqrt(factor))


def matched_quantiles(
    p: NDArray, members: list[NDArray], is_rare: NDArray[np.bool_], is_directional: bool
) -> NDArray[np.float64]:
    """(classes, LEVELS): the ln p that those shares of each class's SNPs reach, leaving out the discoveries.

    A class that the null fits badly has discoveries that vanish once it is matched, so the two alternate.
    """
    classes = [np.sort(np.log(p[own])) for own in members]
    quantiles, before = np.tile(np.log(LEVELS), (len(classes), 1)), None
    for _ in range(ROUNDS):
        # No discovery lies beyond a class's quantile at 0.1.
        heads = [own[: np.searchsorted(own, knots[2])] for own, knots in zip(classes, quantiles, strict=True)]
        heads = [np.exp(head + _shifts(head, knots)) for head, knots in zip(heads, quantiles, strict=True)]
        steps = QValues.fit(np.concatenate(heads), len(p))
        found = [np.count_nonzero(steps.of(head) <= FDR) for head in heads]
        if found == before:
            break
        rest = [own[count:] for own, count in zip(classes, found, strict=True)]
        quantiles, before = _quantiles(rest, FDR * sum(found) / len(p), is_rare, is_directional), found
    return quantiles


def _quantiles(
    classes: list[NDArray], cut: float, is_rare: NDArray[np.bool_], is_directional: bool
) -> NDArray[np.float64]:
    """The same, from each class's ln p without the discoveries, which reach `cut`.

    An excess of small p-values may be weak signals, so the lowest level, which all classes share, can only
    make p smaller. For the same reason a directional test loses at 0.01 only what its excess at 0.1 implies;
    in XtX, drift that varies between loci looks the same. Among rare alleles any excess is more likely
    errors, or the few values that they can take, and is removed.
    """
    lowest, second = np.log(LEVELS[:2])
    quantiles = np.array([[_quantile(own, level, cut) for level in LEVELS[1:]] for own in classes])
    if is_directional:
        # In a null that is too narrow, −ln p is too large by one factor at all levels.
        implied = np.minimum(2 * quantiles[:, 1], second)
        quantiles[~is_rare, 0] = np.maximum(quantiles[:, 0], implied)[~is_rare]
    shifts = quantiles[:, 0] - second
    shifted = [own - shift for own, shift in zip(classes, shifts, strict=True)]
    excess = is_rare * np.minimum([_quantile(own, LEVELS[0], cut) - lowest for own in shifted], 0)
    pooled = np.concatenate([own - each for own, each in zip(shifted, excess, strict=True)])
    lowests = shifts + excess + np.clip(_quantile(pooled, LEVELS[0], cut), lowest, second)
    return np.maximum.accumulate(np.column_stack([lowests, quantiles]), axis=1)


def _quantile(log_p: NDArray, level: float, cut: float) -> float:
    """Of a sample that lacks the p-values up to `cut`, shrunk towards the null's own if few lie beyond it.

    However close together its values lie, shrinking lets at most PRIOR_SNPS more of them pass.
    """
    rank = max(level - cut, 0) / (1 - cut + 1e-12)
    share = rank * len(log_p) / (rank * len(log_p) + PRIOR_SNPS)
    if not share:
        return np.log(level)
    own, highest = np.quantile(log_p, [rank, min(rank / share, 1)])
    return min((1 - share) * np.log(level) + share * own, highest)


def matched(p: NDArray, quantiles: NDArray, members: list[NDArray]) -> NDArray[np.float64]:
    """The p-values with each class's quantiles moved to LEVELS. Below them all, p changes by one factor."""
    shifts = np.empty(len(p))
    for own, knots in zip(members, quantiles, strict=True):
        shifts[own] = _shifts(np.log(p[own]), knots)
    return p * np.exp(shifts)


def _shifts(log_p: NDArray, quantiles: NDArray) -> NDArray[np.float64]:
    return np.interp(log_p, [*quantiles, 0], [*(np.log(LEVELS) - quantiles), 0])
