"""Replicates: independent repeats of a design, such as ecotype pairs in several rivers or experimental lines.

A response that is parallel in the replicates makes their slopes on a covariate covary over the genome, and a
free Ω takes that for shared history. But R replicates also give R − 1 contrasts in which it cancels.
So Ω is changed to make the slopes independent, with the drift that those contrasts show.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert

# The labels of a population that is in no replicate, and of a founder that is in all.
NONE, SHARED = -1, -2
# At least this share of a slope's variance counts as drift, which keeps Ω positive definite.
LEAST_DRIFT = 0.05
# Turns that each variable gets in the fit of Ω. A single variable needs only one.
ROUNDS = 20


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

    def _drift(self, omega: NDArray, z: NDArray) -> tuple[NDArray, NDArray, float]:
        """For the slopes on z: their weights, the variances that are their own, and their correlation."""
        weights = self.slope_weights(z)
        weights = weights[weights.any(axis=1)]
        slopes = weights @ omega @ weights.T
        variances = np.diag(slopes)
        # The mean over pairs of replicates, in which those with less drift count for more.
        parallel = np.average(slopes, weights=(1 - np.eye(len(slopes))) / np.outer(variances, variances))
        return weights, np.maximum(variances - parallel, LEAST_DRIFT * variances), parallel / variances.mean()

    def independent(self, omega: NDArray, tested: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Ω with independent slopes on each `tested` variable (variables, J), and their former correlations.

        The distribution of the frequencies given the slopes is kept. The variables take turns until all hold,
        which is iterative proportional fitting.
        """
        weights, drifts, correlations = zip(*(self._drift(omega, z) for z in tested), strict=True)
        for _ in range(ROUNDS):
            for own, drift in zip(weights, drifts, strict=True):
                slopes = own @ omega @ own.T
                regression = np.linalg.solve(slopes, own @ omega)
                omega = omega + regression.T @ (np.diag(drift) - slopes) @ regression
        return (omega + omega.T) / 2, np.array(correlations)
