"""The drift of null SNPs: the model's clipped normal, with two departures that real genomes show.

A rare allele can rise much further than it can fall, so the law is blended with Balding and Nichols's Beta
of the same mean and variance. Both are taken at the same quantile, so Ω still ties the populations together.
And Ω is a compromise: young rare alleles differ more than it says and common ones less, while sequencing
errors shrink it for both. So it is scaled to the common alleles, but for rare ones it is never scaled down.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from scipy.special import betaincinv, expit, logit, ndtr

from baypass_core.model.parameters import PI_BOUND

# Minor allele frequencies.
RARE, COMMON = 0.02, 0.1
# The table of Beta quantiles: logit Fst, logit of the rarer allele's π, and the normal score.
AXES = np.linspace(-7, 2, 19), np.linspace(logit(PI_BOUND), 0, 47), np.linspace(-8, 8, 65)


@cache
def _beta_quantiles() -> NDArray[np.float64]:
    fst, pi, score = np.ix_(*AXES)
    size = np.exp(-fst)  # (1 − F) / F
    return betaincinv(size * expit(pi), size * expit(-pi), ndtr(score))


class Drift(NamedTuple):
    """The defaults give the model's own law."""

    skew: float = 0.0  # the Beta's share of the blend
    scale: float = 1.0  # of Ω

    def frequencies(self, pi: NDArray, x: NDArray, omega: NDArray) -> NDArray[np.float64]:
        """(SNPs, J), from π (SNPs,) and x ~ N(0, Ω)."""
        pi, sd = pi[:, None], np.sqrt(np.diag(omega))
        root = np.sqrt(np.interp(np.minimum(pi, 1 - pi), [RARE, COMMON], [max(self.scale, 1), self.scale]))
        normal = np.clip(pi + np.sqrt(pi * (1 - pi)) * root * x, 0, 1)
        if not self.skew:
            return normal
        flipped = pi > 0.5
        point = np.broadcast_arrays(logit(_fst(root * sd)), -np.abs(logit(pi)), np.where(flipped, -x, x) / sd)
        indices = [(values - axis[0]) / (axis[1] - axis[0]) for values, axis in zip(point, AXES, strict=True)]
        rarer = map_coordinates(_beta_quantiles(), indices, order=1, mode="nearest")
        return np.clip(normal + self.skew * (np.where(flipped, 1 - rarer, rarer) - normal), 0, 1)


def _fst(sd: NDArray) -> NDArray[np.float64]:
    """The scaled variance that clipping leaves of a normal law at π = ½."""
    beyond = 2 * ndtr(-1 / sd)
    return sd**2 * (1 - beyond) - sd * np.sqrt(2 / np.pi) * np.exp(-0.5 / sd**2) + beyond
