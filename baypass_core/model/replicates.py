"""Replicates: independent repeats of a design, such as ecotype pairs in several rivers or experimental lines.

A response that is parallel in the replicates makes their slopes on a covariate covary over the genome, and a
free Ω takes that for shared history. But R replicates also give R − 1 contrasts in which it cancels.
So Ω is given the structure of replicates that diverged independently, with the drift that those show.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert

# The labels of a population that is in no replicate, and of a founder that is in all.
NONE, SHARED = -1, -2
# At least this share of a slope's variance counts as drift, which keeps Ω positive definite.
LEAST_DRIFT = 0.05
# Replicates start from the same haplotypes, so neutral SNPs hitchhike alike in them. A correlation between
# their slopes over the genome counts as that background up to this value, and beyond it as selection.
MAX_PARALLEL = 0.1


class Replicates(NamedTuple):
    """`labels` (J,) holds each population's replicate, counted from 0, or NONE or SHARED."""

    labels: NDArray[np.intp]

    @property
    def members(self) -> NDArray[np.bool_]:
        """(replicates, J), without the founders."""
        return self.labels == np.arange(self.labels.max() + 1)[:, None]

    @property
    def inflations(self) -> tuple[float, float]:
        """The factors by which correlations of 0 and of MAX_PARALLEL raise the variance of the mean slope."""
        return 1, 1 + (len(self.members) - 1) * MAX_PARALLEL

    def _deviations(self, present: NDArray[np.bool_]) -> NDArray[np.float64]:
        """(replicates, J, J): takes a replicate's values less the founders' mean or, without any, its own."""
        members, founders = self.members & present, (self.labels == SHARED) & present
        anchors = np.broadcast_to(founders, members.shape) if founders.any() else members
        means = anchors / anchors.sum(axis=1, keepdims=True).clip(min=1)
        return members[:, :, None] * (np.eye(len(present)) - means[:, None])

    def slope_weights(self, z: NDArray) -> NDArray[np.float64]:
        """(replicates, J): what gives each one's least-squares slope on z; zeros if z is constant in it."""
        used = (self.members | (self.labels == SHARED)) & ~np.isnan(z)
        values = np.where(used, z, 0)
        centred = used * (
            values - values.sum(axis=1, keepdims=True) / used.sum(axis=1, keepdims=True).clip(min=1)
        )
        squares = np.square(centred).sum(axis=1, keepdims=True)
        return np.divide(centred, squares, out=np.zeros_like(centred), where=squares > 1e-12 * np.nanvar(z))

    def takes_part(self, z: NDArray) -> NDArray[np.bool_]:
        """The founders and the members of the replicates in which z varies, if they have a value."""
        varies = self.slope_weights(z).any(axis=1)
        return (self.members[varies].any(axis=0) | (self.labels == SHARED)) & ~np.isnan(z)

    def within(self, z: NDArray) -> NDArray[np.float64]:
        """z without its differences between replicates, and NaN for the populations that take no part."""
        present = self.takes_part(z)
        return np.where(present, self._deviations(present).sum(axis=0) @ np.nan_to_num(z), np.nan)

    def cancelling(self, z: NDArray) -> NDArray[np.float64]:
        """(R − 1, J): differences between the replicates' slopes, in which a parallel response cancels."""
        weights = self.slope_weights(z)
        weights = weights[weights.any(axis=1)]
        return helmert(len(weights)) @ weights

    def independent(self, omega: NDArray, tested: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Ω with no covariance between the deviations within different replicates, and without the parallel
        variance along each `tested` variable (variables, J). Also each one's correlation between replicates.
        """
        deviations = self._deviations(np.ones(len(omega), bool))
        between = np.eye(len(omega)) - deviations.sum(axis=0)
        own, correlations = deviations @ omega @ deviations.mT, []
        for z in tested:
            weights = self.slope_weights(z)
            varies = weights.any(axis=1)
            weights = weights[varies]
            slopes = weights @ omega @ weights.T
            # The mean over pairs of replicates, in which those with less drift count for more.
            pairs = (1 - np.eye(len(slopes))) / np.outer(np.diag(slopes), np.diag(slopes))
            parallel = max(np.average(slopes, weights=pairs), 0)
            correlations.append(parallel / np.diag(slopes).mean())
            # What an earlier, similar variable has removed already is not removed again.
            along = np.vecdot(own[varies], weights[:, None])
            variances = np.vecdot(along, weights)
            drift = np.maximum(np.diag(slopes) - parallel, LEAST_DRIFT * np.diag(slopes))
            shares = (1 - drift / variances).clip(min=0)
            own[varies] -= (shares / variances)[:, None, None] * along[:, :, None] * along[:, None]
        return between @ omega @ between.T + own.sum(axis=0), np.array(correlations)
