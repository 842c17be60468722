"""Upper-tail p-values and q-values of one statistic, from its values at null SNPs.

Tail probabilities are handled as surprise, −ln p, which does not underflow, and as normal scores.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri, ndtri_exp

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

# The first two are low enough that a few per cent of true signals hardly move them. The third is used only
# where it is lower than they predict, which signals cannot bring about.
BULK_QUANTILES = np.array([0.5, 0.85, 0.95])
BULK_SPAN = float(ndtri(BULK_QUANTILES[1]))
# Standard errors, times √n, in a standard normal sample: of the first, of its distance to the second, and
# of the third.
SHIFT_ERROR, SPAN_ERROR, UPPER_ERROR = 1.25, 1.52, 2.11
MIN_BULK = 30

SMALLEST_P = np.finfo(np.float64).tiny


def normal_score(surprise: NDArray) -> NDArray[np.float64]:
    """The standard normal deviate with this upper tail. A p-value of 1 counts as 0.999."""
    return -ndtri_exp(-np.maximum(surprise, 1e-3))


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


def fit_curves(nulls: list[NDArray], frequencies: NDArray) -> list[NullCurve]:
    """One curve per class; `frequencies` holds each class's typical allele frequency.

    Each class has its own tail scale, from its top 8%. Further out a tail bends: for rare alleles it
    steepens, and for others it may flatten. No class has the SNPs to measure that, but several alike do.
    """
    nulls = [np.sort(null).astype(np.float64) for null in nulls]
    excesses = [max(int(TAIL_SHARE * len(null)), BEND_SNPS) for null in nulls]
    near = np.array([_mean_excess(null, count) for null, count in zip(nulls, excesses, strict=True)])
    bends = np.array([_mean_excess(null, BEND_SNPS) for null in nulls]) / near
    place = np.argsort(np.argsort(frequencies, kind="stable"))
    alike = np.argsort(np.abs(place[:, None] - place), kind="stable")[:, :BEND_CLASSES]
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


class Rescaling(NamedTuple):
    """Where the normal scores of the genome's bulk lie, when the null's have mean 0 and SD 1."""

    shift: float = 0.0
    spread: float = 1.0

    @classmethod
    def between(cls, observed: NDArray, expected: NDArray, error: float) -> "Rescaling":
        """From normal scores at BULK_QUANTILES; `error` is 1/√n, or its like for two samples.

        A bulk narrower than expected moves the null but does not narrow it: in coalescent data the far tail
        does not follow.
        """
        median, high, _ = observed - expected
        shift = _beyond_noise(median, SHIFT_ERROR * error)
        spread = 1 + max(_beyond_noise(high - median, SPAN_ERROR * error), 0) / BULK_SPAN
        overshoot = _beyond_noise(shift + spread * expected[2] - observed[2], UPPER_ERROR * error)
        return cls(shift - max(overshoot, 0), spread)

    def surprise(self, score: NDArray) -> NDArray[np.float64]:
        return -log_ndtr((self.shift - score) / self.spread)


def _beyond_noise(difference: float, error: float) -> float:
    """Nothing of a difference within its standard error, and nearly all of one far beyond it."""
    return float(difference - error**2 / difference) if abs(difference) > error else 0.0


class Calibrated(NamedTuple):
    """A null curve and a rescaling for each class."""

    curves: list[NullCurve]
    rescalings: list[Rescaling]

    @classmethod
    def fit(
        cls, observed: list[NDArray], nulls: list[NDArray], frequencies: NDArray, rescale: bool
    ) -> "Calibrated":
        """From the statistic at the real and at the null SNPs of each class."""
        curves = fit_curves(nulls, frequencies)
        return cls(
            curves,
            [
                _to_bulk(curve, real, null) if rescale and len(real) >= MIN_BULK else Rescaling()
                for curve, real, null in zip(curves, observed, nulls, strict=True)
            ],
        )

    def p(self, statistic: NDArray, members: list[NDArray]) -> NDArray[np.float64]:
        """`members` holds the indices of each class's SNPs."""
        surprise = np.empty(len(statistic))
        for curve, rescaling, own in zip(self.curves, self.rescalings, members, strict=True):
            raw = curve.surprise(statistic[own])
            surprise[own] = raw if rescaling == Rescaling() else rescaling.surprise(normal_score(raw))
        return np.maximum(np.exp(-surprise), SMALLEST_P)


def _to_bulk(curve: NullCurve, real: NDArray, null: NDArray) -> Rescaling:
    observed, expected = (normal_score(curve.surprise(np.quantile(x, BULK_QUANTILES))) for x in (real, null))
    return Rescaling.between(observed, expected, np.sqrt(1 / len(real) + 1 / len(null)))


class QValues(NamedTuple):
    """Benjamini and Hochberg's q-values as a step function of p, which takes little room."""

    limits: NDArray[np.float64]
    steps: NDArray[np.float64]

    @classmethod
    def fit(cls, p: NDArray, tests: int | None = None) -> "QValues":
        """Give `tests` if `p` holds only the smallest of their p-values."""
        ordered = np.sort(p)
        q = np.minimum(ordered * (tests or len(p)) / np.arange(1, len(p) + 1), 1)
        q = np.minimum.accumulate(q[::-1])[::-1]
        last_of_step = np.diff(q, append=np.inf) > 0
        return cls(ordered[last_of_step], q[last_of_step])

    def of(self, p: NDArray) -> NDArray[np.float64]:
        return self.steps[np.searchsorted(self.limits[:-1], p)]
