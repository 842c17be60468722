"""The null distribution of a statistic in one class of SNPs, from weighted null SNPs."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from baypass_core.summary.discoveries import SMALLEST_P

# A tail is trusted where the null SNPs in it are worth this many of equal weight: an error of a third.
LEAST_EFFECTIVE = 9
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
        effective = np.square(tails) / (squares + 1e-300)
        trusted = (effective > LEAST_EFFECTIVE) | (values == values[0])
        values, logs = values[trusted], -np.log(tails[trusted] / tails[0])
        if not logs[-1]:
            return cls(values[:1], logs[:1], min(CHI_SQUARE_SLOPE, steepest))
        # The evidence is about linear in −ln p. That line leaves out the bulk, and holds half as far again.
        grid = np.linspace(0.2, 1) * logs[-1]
        quantiles, sizes = (np.interp(grid, logs, each) for each in (values, effective[trusted]))
        line = Polynomial.fit(grid, quantiles, 1, w=np.sqrt(sizes))
        slope, far = 1 / line.deriv()(0), 1.5 * logs[-1]
        # Where the last trusted point has a heavier tail than the line, it is believed.
        end = max(line(far), values[-1] + (far - logs[-1]) / slope)
        return cls(np.append(values, end), -np.append(logs, far), min(slope, steepest))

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
