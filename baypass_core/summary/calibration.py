"""Upper-tail p-values of one statistic, from its values at null SNPs.

Probabilities are handled as surprise, −ln p, which is exponential with mean 1 under the null.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

KNOTS = 100
TAIL_SHARE = 0.08
ANCHOR_RANK = 8
MIN_SCALE_PER_SD = 0.35
MAX_SURPRISE = 700.0


class NullCurve(NamedTuple):
    """Surprise as a function of the statistic, in one class: empirical at first, then a fitted tail."""

    values: NDArray[np.float64]
    surprises: NDArray[np.float64]
    scale: float
    excesses: int

    @classmethod
    def fit(cls, null: NDArray) -> "NullCurve":
        ordered = np.sort(null).astype(np.float64)
        size = len(ordered)
        ranks = np.concatenate(
            [np.geomspace(ANCHOR_RANK, size, KNOTS), np.linspace(ANCHOR_RANK, size, KNOTS)]
        )
        values = np.unique(ordered[size - np.rint(ranks).astype(int)])
        at_least = size - np.searchsorted(ordered, values)
        excesses = int(TAIL_SHARE * size)
        mean_excess = (ordered[-excesses:] - ordered[-excesses - 1]).mean()
        scale = max(mean_excess, MIN_SCALE_PER_SD * ordered.std(), 1e-6)
        return cls(values, -np.log(at_least / (size + 1)), float(scale), excesses)

    def surprise(self, statistic: NDArray) -> NDArray[np.float64]:
        beyond = np.maximum(statistic - self.values[-1], 0) / self.scale
        tail = self.excesses * np.log1p(beyond / self.excesses)
        return np.interp(statistic, self.values, self.surprises) + tail


class QValues(NamedTuple):
    """Benjamini and Hochberg's q-values as a step function of p, which takes little room."""

    limits: NDArray[np.float64]
    steps: NDArray[np.float64]

    @classmethod
    def fit(cls, p: NDArray) -> "QValues":
        ordered = np.sort(p)
        q = np.minimum.accumulate((ordered * len(p) / np.arange(1, len(p) + 1))[::-1])[::-1]
        last_of_step = np.append(q[1:] != q[:-1], True)
        return cls(ordered[last_of_step], q[last_of_step])

    def of(self, p: NDArray) -> NDArray[np.float64]:
        return self.steps[np.searchsorted(self.limits[:-1], p)]


class Calibrated(NamedTuple):
    curves: list[NullCurve]

    @classmethod
    def fit(
        cls, statistic: NDArray, classes: NDArray, null: NDArray, null_classes: NDArray, rescale: bool
    ) -> "Calibrated":
        return cls([NullCurve.fit(null[null_classes == index]) for index in range(null_classes.max() + 1)])

    def surprise(self, statistic: NDArray, classes: NDArray) -> NDArray[np.float64]:
        surprise = np.empty(len(statistic))
        for index, curve in enumerate(self.curves):
            members = np.flatnonzero(classes == index)
            surprise[members] = curve.surprise(statistic[members])
        return surprise

    def p(self, statistic: NDArray, classes: NDArray) -> NDArray[np.float64]:
        return np.exp(-np.minimum(self.surprise(statistic, classes), MAX_SURPRISE))
