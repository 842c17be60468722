"""Small formulas that several layers need. The paper's sampler keeps its own, as a second opinion."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import helmert
from scipy.special import gammaln, log_ndtr

DECIBANS = 10 / np.log(10)


def log_binomial(n: ArrayLike, k: ArrayLike) -> NDArray[np.float64]:
    """log C(n, k)."""
    n, k = np.asarray(n), np.asarray(k)
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def two_sided_score(z: NDArray) -> NDArray:
    """−log10 of the two-sided p-value of a standard normal."""
    return np.abs(np.log(2) + log_ndtr(-np.abs(z))) / np.log(10)


def contrast_values(signs: ArrayLike) -> NDArray[np.float64]:
    """Contrasts in the form of covariates: −1 and 1, with NaN for a population that takes no part."""
    return np.where(signs, signs, np.nan)


def centred_whitening(covariance: NDArray) -> NDArray[np.float64]:
    """The matrix (J − 1, J) that takes out the mean of a vector with this covariance, and whitens it."""
    centring = helmert(len(covariance))
    return np.linalg.solve(np.linalg.cholesky(centring @ covariance @ centring.T), centring)


def cline_directions(covariates: NDArray, omega: NDArray) -> NDArray[np.float64]:
    """Ωz, centred, for each row z: how gene flow spreads the response to selection along it.

    A population whose covariate is NaN takes no part, and stays NaN.
    """
    centred = np.nan_to_num(covariates - np.nanmean(covariates, axis=1, keepdims=True))
    shifts = np.where(np.isnan(covariates), np.nan, np.vecdot(centred[:, None], omega))
    return shifts - np.nanmean(shifts, axis=1, keepdims=True)


def centred_precision(covariance: NDArray, present: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The precision of the `present` populations with π unknown, so that a shift of them all says nothing."""
    precision = np.linalg.inv(covariance[np.ix_(present, present)])
    totals = precision.sum(axis=0)
    return precision - np.outer(totals, totals) / precision.sum()
