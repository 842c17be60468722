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
from scipy.interpolate import RegularGridInterpolator
from scipy.special import betainc, betaincinv, expit, logit, ndtr

from baypass_core.model.parameters import PI_BOUND

# Minor allele frequencies.
RARE, COMMON = 0.02, 0.1
# The law is tabled at these normal scores, and at values of π that are about 6% apart.
SCORES = np.linspace(-8, 8, 65)
PI_EDGES = expit(np.linspace(1, -1, 321) * logit(PI_BOUND))
PI = (PI_EDGES[:-1] + PI_EDGES[1:]) / 2
# The Beta's quantiles are slow to find, so they are interpolated in logit Fst and the rarer allele's logit π.
AXES = np.linspace(-7, 2, 19), np.linspace(logit(PI_BOUND), 0, 47)


class Drift(NamedTuple):
    """The defaults give the model's own law."""

    skew: float = 0.0  # the Beta's share of the blend
    scale: float = 1.0  # of Ω

    def quantiles(self, variances: NDArray) -> NDArray[np.float32]:
        """The frequencies (J, PI, SCORES) of populations with these diagonal entries of Ω."""
        pi = PI[PI < 0.5]
        sd = np.sqrt(np.outer(variances, np.interp(pi, [RARE, COMMON], [max(self.scale, 1), self.scale])))
        rarer = np.clip(pi[:, None] + (np.sqrt(pi * (1 - pi)) * sd)[..., None] * SCORES, 0, 1)
        if self.skew:
            points = np.broadcast_arrays(logit(_fst(sd)).clip(*AXES[0][[0, -1]]), logit(pi))
            rarer += self.skew * (_beta_quantiles()(tuple(points)) - rarer)
        return np.concatenate([rarer, 1 - rarer[:, ::-1, ::-1]], axis=1, dtype=np.float32).clip(0, 1)


def pi_rows(pi_prior: NDArray, levels: NDArray) -> NDArray[np.intp]:
    """The indices of `PI` at these quantiles of a Beta law."""
    below = betainc(*pi_prior, PI_EDGES)
    return np.searchsorted(below[1:-1], below[0] + levels * (below[-1] - below[0]))


@cache
def _beta_quantiles() -> RegularGridInterpolator:
    fst, pi, score = np.ix_(*AXES, SCORES)
    size = np.exp(-fst)  # (1 − F) / F
    return RegularGridInterpolator(AXES, betaincinv(size * expit(pi), size * expit(-pi), ndtr(score)))


def _fst(sd: NDArray) -> NDArray[np.float64]:
    """The scaled variance that clipping leaves of a normal law at π = ½."""
    beyond = 2 * ndtr(-1 / sd)
    return sd**2 * (1 - beyond) - sd * np.sqrt(2 / np.pi) * np.exp(-0.5 / sd**2) + beyond
