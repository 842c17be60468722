"""Fitting a null to the bulk of the genome, on the scale of normal scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, ndtri_exp

# The first two are low enough that a few per cent of true signals hardly move them. The third is used only
# where it is lower than they predict, which signals cannot bring about.
BULK_QUANTILES = np.array([0.5, 0.85, 0.95])
BULK_SPAN = float(ndtri(BULK_QUANTILES[1]))
# Standard errors, times √n, in a standard normal sample: of the first, of its distance to the second, and
# of the third.
SHIFT_ERROR, SPAN_ERROR, UPPER_ERROR = 1.25, 1.52, 2.11
# Fewer SNPs are no bulk to speak of.
MIN_BULK = 30
# Misfit goes mostly with frequency, so classes of like frequency are pooled, up to this many real SNPs or
# this share of them. A class then departs from its pool only on this many standard errors.
AMPLE_BULK, POOLED_SHARE, OWN_DOUBT = 500, 0.1, 2.5
SMALLEST_P = np.finfo(np.float64).tiny


def normal_score(surprise: NDArray) -> NDArray[np.float64]:
    """The standard normal deviate with this upper tail. A p-value of 1 counts as 0.999."""
    return -ndtri_exp(-np.maximum(surprise, 1e-3))


class Rescaling(NamedTuple):
    """Where the normal scores of the genome's bulk lie, when the null's have mean 0 and SD 1."""

    shift: float = 0.0
    spread: float = 1.0

    @classmethod
    def between(cls, observed: NDArray, expected: NDArray, error: float) -> "Rescaling":
        """From normal scores at BULK_QUANTILES; `error` is 1/√n, or its like for two samples.

        A narrower bulk does not narrow the null: in coalescent data the far tail does not follow.
        """
        median, high, _ = observed - expected
        # Tame SNPs, such as sequencing errors, lower the median. That is a sign of a wide bulk only as far
        # as the second quantile is high too.
        median = max(median, -2 * max(high, 0))
        shift = _beyond_noise(median, SHIFT_ERROR * error)
        spread = 1 + max(_beyond_noise(high - median, SPAN_ERROR * error), 0) / BULK_SPAN
        overshoot = _beyond_noise(shift + spread * expected[2] - observed[2], UPPER_ERROR * error)
        return cls(shift - max(overshoot, 0), spread)

    def p(self, score: NDArray) -> NDArray[np.float64]:
        """The upper tail of the rescaled score, but never below that of the score itself.

        A bulk can be tame because it is made of sequencing errors or of paralogues, and beside those every
        true SNP would stand out.
        """
        return np.maximum(ndtr(-np.minimum(score, (score - self.shift) / self.spread)), SMALLEST_P)


def rescale_classes(real: list[NDArray], null: list[NDArray], alike: NDArray) -> list[Rescaling]:
    """From the surprises of each class's SNPs: first with the classes most like it, then on its own."""
    sizes, rescalings = np.array([len(own) for own in real]), []
    ample = max(AMPLE_BULK, POOLED_SHARE * sizes.sum())
    for own, classes in enumerate(alike):
        pooled = classes[: np.searchsorted(np.cumsum(sizes[classes]), ample) + 1]
        pooled_real, pooled_null = (np.concatenate([side[k] for k in pooled]) for side in (real, null))
        shared = _refitted(Rescaling(), pooled_real, pooled_null)
        rescalings.append(_refitted(shared, real[own], null[own], doubt=OWN_DOUBT))
    return rescalings


def _refitted(first: Rescaling, real: NDArray, null: NDArray, doubt: float = 1) -> Rescaling:
    """`first`, corrected for what it leaves beyond `doubt` standard errors."""
    if len(real) < MIN_BULK:
        return first
    observed, expected = (normal_score(np.quantile(sample, BULK_QUANTILES)) for sample in (real, null))
    error = doubt * np.sqrt(1 / len(real) + 1 / len(null))
    rest = Rescaling.between((observed - first.shift) / first.spread, expected, error)
    return Rescaling(first.shift + first.spread * rest.shift, first.spread * rest.spread)


def _beyond_noise(difference: float, error: float) -> float:
    """Nothing of a difference within its standard error, and nearly all of one far beyond it."""
    return float(difference - error**2 / difference) if abs(difference) > error else 0.0
