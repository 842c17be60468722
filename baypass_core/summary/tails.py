"""The null distribution of a statistic in one class of SNPs, from weighted null SNPs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.summary.discoveries import SMALLEST_P

# A tail is trusted where the null SNPs in it are worth this many of equal weight: an error of 40%.
LEAST_EFFECTIVE = 6
CHI_SQUARE_SLOPE = 0.5


class NullCurve(NamedTuple):
    """ln p as a function of the evidence: the weighted share of null SNPs that reach it."""

    values: NDArray[np.float64]
    log_tails: NDArray[np.float64]
    # Of −ln p, beyond the last value.
    slope: float

    @classmethod
    def of(cls, evidence: NDArray, weights: NDArray, steepest: float = np.inf) -> "NullCurve":
        values, which = np.unique(evidence, return_inverse=True)
        tails, squares = (np.cumsum(np.bincount(which, weights**power)[::-1])[::-1] for power in (1, 2))
        raw, trusted = np.log(tails / tails[0] + 1e-300), np.square(tails) > LEAST_EFFECTIVE * squares
        trusted[0] = True
        # The slope of the trusted part's second half is taken to hold for as far again.
        half, last = -raw[trusted][-1] / 2, values[trusted][-1]
        length = last - np.interp(half, -raw[trusted], values[trusted])
        slope = half / length if length else CHI_SQUARE_SLOPE
        far_slope, knots = min(slope, steepest), np.union1d(values, last + length)
        smooth = cls(np.append(values[trusted], last + length), np.append(raw[trusted], -3 * half), far_slope)
        # A tail that rests on few null SNPs is usually too thin, so where they make it thicker they count.
        thick = cls(values, np.maximum.accumulate(np.where(values > last, raw + slope * values, -1e300)), 0)
        return cls(knots, np.maximum(smooth.log_p(knots), thick.log_p(knots) - slope * knots), far_slope)

    def log_p(self, evidence: NDArray) -> NDArray[np.float64]:
        beyond = np.maximum(evidence - self.values[-1], 0)
        return np.interp(evidence, self.values, self.log_tails) - self.slope * beyond

    def p(self, evidence: NDArray) -> NDArray[np.float64]:
        return np.maximum(np.exp(self.log_p(evidence)), SMALLEST_P)


def fit_curves(classes: list[tuple[NDArray, NDArray]], is_chi_square: bool) -> list[NullCurve]:
    """From each class's evidence and weights. The last class has the deepest and commonest SNPs.

    Rare alleles give a statistic few values and a steep tail, so a pattern of counts that the null happens
    to lack would seem impossible. So far out, no curve is steeper than that of χ² or of the last class.
    """
    steepest = CHI_SQUARE_SLOPE if is_chi_square else NullCurve.of(*classes[-1]).slope
    return [NullCurve.of(*own, steepest) for own in classes]
