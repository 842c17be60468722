"""The null distribution of a statistic in each class, with a fitted tail.

Tail probabilities are handled as surprise, −ln p, which does not underflow.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

KNOTS = 100
# The empirical distribution is trusted up to this many null SNPs from the top.
ANCHOR_RANK = 3
TAIL_SHARE = 0.08
BEND_SNPS, BEND_CLASSES = 7, 10
# Rare alleles give a statistic few distinct values, so a pattern of counts that the null happens to lack
# would seem impossible. Below this p, no class's tail has a scale under this share of the largest.
FAR_P, MIN_FAR_SCALE = 5e-4, 0.5
# The tail's scale is never taken as better known than from this many values, since its shape is a guess.
MAX_TAIL_EVIDENCE = 100


class NullCurve(NamedTuple):
    """Surprise as a function of the statistic, in one class: empirical at first, then a fitted tail."""

    values: NDArray[np.float64]
    surprises: NDArray[np.float64]
    scale: float
    far_scale: float
    evidence: float

    def surprise(self, statistic: NDArray) -> NDArray[np.float64]:
        """Beyond the last knot, an exponential tail averaged over the uncertainty of its scale."""
        excess = np.maximum(statistic - self.values[-1], 0)
        near = np.minimum(excess, self.scale * max(-np.log(FAR_P) - self.surprises[-1], 0))
        beyond = near / self.scale + (excess - near) / self.far_scale
        tail = self.evidence * np.log1p(beyond / self.evidence)
        return np.interp(statistic, self.values, self.surprises) + tail


def fit_curves(nulls: list[NDArray], alike: NDArray) -> list[NullCurve]:
    """One curve per class; row k of `alike` lists the classes by their likeness to class k.

    Each class has its own tail scale, from its top 8%. Further out a tail bends: for rare alleles it
    steepens, and for others it may flatten. No class has the SNPs to measure that, but several alike do.
    """
    nulls = [np.sort(null).astype(np.float64) for null in nulls]
    excesses = [max(int(TAIL_SHARE * len(null)), BEND_SNPS) for null in nulls]
    near = np.array([_mean_excess(null, count) for null, count in zip(nulls, excesses, strict=True)])
    bends = np.array([_mean_excess(null, BEND_SNPS) for null in nulls]) / near
    alike = alike[:, :BEND_CLASSES]
    scales = near * bends[alike].mean(axis=1)
    curves = []
    for null, count, scale in zip(nulls, excesses, scales, strict=True):
        size = len(null)
        ranks = np.concatenate([space(ANCHOR_RANK, size, KNOTS) for space in (np.geomspace, np.linspace)])
        values = np.unique(null[size - np.rint(ranks).astype(int)])
        surprises = -np.log((size - np.searchsorted(null, values)) / (size + 1))
        evidence = min(1 / (1 / count + 1 / (BEND_SNPS * alike.shape[1])), MAX_TAIL_EVIDENCE)
        curves.append(NullCurve(values, surprises, scale, max(scale, MIN_FAR_SCALE * scales.max()), evidence))
    return curves


def _mean_excess(ordered: NDArray, count: int) -> float:
    return max(float(ordered[-count:].mean() - ordered[-count - 1]), 1e-6)
