"""The null distribution of a statistic in each class of SNPs, as far out as any SNP can lie."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from baypass_core.summary.discoveries import SMALLEST_P
from baypass_core.summary.tails import Tail, smoothed

CHI_SQUARE_SLOPE = 0.5


class NullCurve(NamedTuple):
    """ln p as a function of the evidence."""

    values: NDArray[np.float64]
    log_tails: NDArray[np.float64]
    # Of −ln p, beyond the last value.
    slope: float

    @classmethod
    def of(cls, tail: Tail, steepest: float = np.inf) -> "NullCurve":
        """A class's tail, continued beyond its last trusted value."""
        values, logs, effective, _ = tail
        if not logs[-1]:
            return cls(values[:1], logs[:1], min(CHI_SQUARE_SLOPE, steepest))
        # The evidence is about linear in −ln p. That line leaves out the bulk, and holds half as far again.
        grid = np.linspace(0.2, 1) * logs[-1]
        quantiles, sizes = (np.interp(grid, logs, each) for each in (values, effective))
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


def fit_curves(tails: list[Tail], centres: NDArray, is_chi_square: bool) -> list[NullCurve]:
    """The last class has the deepest and commonest SNPs. `centres` are as for `smoothed`.

    Rare alleles give a statistic few values and a steep tail, so a pattern of counts that the null happens
    to lack would seem impossible. So far out, no curve is steeper than that of χ² or of the last class.
    """
    tails = smoothed(tails, centres)
    steepest = CHI_SQUARE_SLOPE if is_chi_square else NullCurve.of(tails[-1]).slope
    return [NullCurve.of(tail, steepest) for tail in tails]
