"""Fitting a null to the bulk of the genome, on the scale of normal scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri, ndtri_exp

# The first two are low enough that a few per cent of true signals hardly move them. The third is used only
# where it is lower than they predict, which signals cannot bring about.
BULK_QUANTILES = np.array([0.5, 0.85, 0.95])
BULK_SPAN = float(ndtri(BULK_QUANTILES[1]))
# Standard errors, times √n, in a standard normal sample: of the first, of its distance to the second, and
# of the third.
SHIFT_ERROR, SPAN_ERROR, UPPER_ERROR = 1.25, 1.52, 2.11
# With fewer SNPs there is no bulk to speak of. With the second number a spread is known to about 6%.
MIN_BULK, AMPLE_BULK = 30, 500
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


def rescale_classes(real: list[NDArray], null: list[NDArray], alike: NDArray) -> list[Rescaling]:
    """From the surprises of each class's SNPs. A class with few real ones borrows from those most like it."""
    sizes, rescalings = np.array([len(own) for own in real]), []
    for classes in alike:
        pooled = classes[: np.searchsorted(np.cumsum(sizes[classes]), AMPLE_BULK) + 1]
        samples = [np.concatenate([side[k] for k in pooled]) for side in (real, null)]
        if len(samples[0]) < MIN_BULK:
            rescalings.append(Rescaling())
            continue
        observed, expected = (normal_score(np.quantile(sample, BULK_QUANTILES)) for sample in samples)
        error = np.sqrt(sum(1 / len(sample) for sample in samples))
        rescalings.append(Rescaling.between(observed, expected, error))
    return rescalings


def _beyond_noise(difference: float, error: float) -> float:
    """Nothing of a difference within its standard error, and nearly all of one far beyond it."""
    return float(difference - error**2 / difference) if abs(difference) > error else 0.0
