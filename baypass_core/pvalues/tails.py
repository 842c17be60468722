"""The weighted share of null SNPs that reach each value of a statistic, smoothed across the classes of SNPs.

A class has few null SNPs in any one decade of p. But its quantiles change slowly with p, frequency and depth,
so those of all classes are smoothed together, by Gaussian process regression.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from baypass_core.pvalues.discoveries import SMALLEST_P

# A tail is trusted where the null SNPs in it are worth this many of equal weight: an error of a third.
LEAST_EFFECTIVE = 9
# −ln p of the quantiles that are smoothed. A decade apart, their errors are nearly independent.
LEVELS = np.log(10) * np.arange(1.5, 13)
# The process's range in the logarithms of frequency, depth and −ln p, and the SD of what is a class's own.
RANGE, NUGGET = 4.0, 0.02
# No tail moves by more standard errors than this, so one that is unlike its neighbours keeps its shape.
MOST_ERRORS = 2
CHI_SQUARE_SLOPE = 0.5


class Tail(NamedTuple):
    """One class's trusted values in rising order, with −ln p and the effective number of SNPs at each."""

    values: NDArray[np.float64]
    logs: NDArray[np.float64]
    effective: NDArray[np.float64]
    mean: float

    @classmethod
    def of(cls, evidence: NDArray, weights: NDArray) -> "Tail":
        values, which = np.unique(evidence, return_inverse=True)
        tails, squares = (np.cumsum(np.bincount(which, weights**power)[::-1])[::-1] for power in (1, 2))
        effective = np.square(tails) / (squares + 1e-300)
        trusted = (effective > LEAST_EFFECTIVE) | (values == values[0])
        logs = -np.log(tails[trusted] / tails[0])
        return cls(values[trusted], logs, effective[trusted], np.average(evidence, weights=weights))

    def log_scales(self) -> NDArray[np.float64]:
        """(levels, 3): −ln p, the log scale of the exponential law with that quantile, and its variance.

        The last level is the end of the tail, so that no part is smoothed by extrapolation.
        """
        levels = np.unique(LEVELS.clip(max=self.logs[-1]))
        quantiles, halfway = np.interp([levels, levels / 2], self.logs, self.values)
        usable = (levels >= LEVELS[0]) & (quantiles > self.mean)
        levels, excess, rise = levels[usable], quantiles[usable] - self.mean, (quantiles - halfway)[usable]
        variances = np.square(rise / (levels / 2) / excess) / np.interp(levels, self.logs, self.effective)
        return np.column_stack([levels, np.log(excess / (levels - 1)), variances])

    def moved_to(self, levels: NDArray, log_scales: NDArray) -> "Tail":
        quantiles = np.maximum.accumulate(self.mean + (levels - 1) * np.exp(log_scales))
        room = (self.logs > levels[0]) * MOST_ERRORS / np.sqrt(self.effective)
        logs = np.interp(self.values, quantiles, levels).clip(self.logs - room, self.logs + room)
        return self._replace(logs=np.maximum.accumulate(logs))


def smoothed(tails: list[Tail], centres: NDArray) -> list[Tail]:
    """`centres` (classes, 2) holds the logarithms of each class's usual frequency and depth."""
    scales = [tail.log_scales() for tail in tails]
    points = np.vstack([_points(centre, own[:, 0]) for centre, own in zip(centres, scales, strict=True)])
    if not len(points):
        return tails
    _, observed, variances = np.vstack(scales).T
    covariance = _matern(points, points) + np.diag(variances + NUGGET**2)
    levels = np.geomspace(LEVELS[0], 1.5 * LEVELS[-1])
    with threadpool_limits(1):  # the digits must not depend on the cores
        loadings = np.linalg.solve(covariance, observed - observed.mean())
        fitted = [observed.mean() + _matern(_points(each, levels), points) @ loadings for each in centres]
    return [tail.moved_to(levels, own) for tail, own in zip(tails, fitted, strict=True)]


def _points(centre: NDArray, levels: NDArray) -> NDArray[np.float64]:
    return np.column_stack([np.tile(centre, (len(levels), 1)), np.log(levels)])


def _matern(some: NDArray, others: NDArray) -> NDArray[np.float64]:
    """The covariance of a process with two derivatives and a variance of 1."""
    distances = np.sqrt(5) * cdist(some, others) / RANGE
    return (1 + distances + distances**2 / 3) * np.exp(-distances)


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
