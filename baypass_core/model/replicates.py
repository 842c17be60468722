"""Replicates: independent repeats of a design, such as ecotype pairs in several rivers or experimental lines.

A response that is parallel in the replicates makes their slopes on a covariate covary over the genome, and a
free Ω takes that for shared history. But R replicates also give R − 1 contrasts in which it cancels.
So the mean slope is given the variance that those contrasts show.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert

# The labels of a population that is in no replicate, and of a founder that is in all.
NONE, SHARED = -1, -2
# At least this share of a slope's variance counts as drift, which keeps Ω positive definite.
LEAST_DRIFT = 0.05


class Replicates(NamedTuple):
    """`labels` (J,) holds each population's replicate, counted from 0, or NONE or SHARED."""

    labels: NDArray[np.intp]

    @property
    def members(self) -> NDArray[np.bool_]:
        """(replicates, J), without the founders."""
        return self.labels == np.arange(self.labels.max() + 1)[:, None]

    def slope_weights(self, z: NDArray) -> NDArray[np.float64]:
        """(replicates, J): what gives each one's least-squares slope on z; zeros if z is constant in it."""
        own = self.members & ~np.isnan(z)
        used = own | ((self.labels == SHARED) & ~np.isnan(z) & own.any(axis=1, keepdims=True))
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

    def within(self, z: NDArray, omega: NDArray) -> NDArray[np.float64]:
        """z without its differences between replicates, and NaN for the populations that take no part.

        Each replicate's level is fitted by generalised least squares, so lines that were sampled at different
        times are measured from their common start. A founder that all of them share is that start already.
        """
        present = self.takes_part(z)
        within = np.where(present, z, np.nan)
        if not (self.labels[present] == SHARED).any():
            members = self.members[:, present] * 1.0
            weights = members @ np.linalg.inv(omega[np.ix_(present, present)])
            within[present] -= members.T @ np.linalg.pinv(weights @ members.T) @ weights @ z[present]
        return within

    def cancelling(self, z: NDArray) -> NDArray[np.float64]:
        """(R − 1, J): differences between the replicates' slopes, in which a parallel response cancels."""
        weights = self.slope_weights(z)
        weights = weights[weights.any(axis=1)]
        return helmert(len(weights)) @ weights

    def _mean_slope(self, omega: NDArray, z: NDArray) -> tuple[NDArray[np.float64], float, float]:
        """The mean slope's weights (J,), its variance by drift alone, and the slopes' correlation."""
        weights = self.slope_weights(z)
        weights = weights[weights.any(axis=1)]
        slopes = weights @ omega @ weights.T
        variances = np.diag(slopes)
        # In both means, the replicates with less drift count for more.
        parallel = np.average(slopes, weights=(1 - np.eye(len(slopes))) / np.outer(variances, variances))
        precisions = 1 / np.maximum(variances - parallel, LEAST_DRIFT * variances)
        return precisions @ weights / precisions.sum(), 1 / precisions.sum(), parallel / variances.mean()

    def independent(self, omega: NDArray, tested: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Ω without a parallel response to the `tested` variables (variables, J), and each one's correlation.

        The mean slope gets the variance of independent replicates, and the distribution of the frequencies
        given that slope is kept. The most parallel variable goes first, since it may explain the others.
        """
        correlations = np.array([self._mean_slope(omega, z)[2] for z in tested])
        for z in tested[np.argsort(-correlations)]:
            weights, drift, _ = self._mean_slope(omega, z)
            variance = weights @ omega @ weights
            regression = omega @ weights / variance
            omega = omega + (drift - variance) * np.outer(regression, regression)
        return omega, correlations
