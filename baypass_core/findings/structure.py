"""What Ω says about the populations, and how far covariates and contrasts follow it or each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from baypass_core.model.formulas import centred_precision

# Covariates are compared with this many principal components of Ω.
LEADING_AXES = 3


def correlation(covariance: NDArray) -> NDArray[np.float64]:
    """The correlation matrix (J, J) of a covariance matrix."""
    deviations = np.sqrt(np.diag(covariance))
    return covariance / np.outer(deviations, deviations)


def tree(omega: NDArray) -> NDArray[np.float64]:
    """The populations' tree by average linkage on 1 − correlation, as scipy's linkage matrix."""
    distances = squareform(1 - correlation(omega), checks=False)
    return hierarchy.linkage(distances, "average", optimal_ordering=True)


class Components(NamedTuple):
    """Principal components of the populations."""

    coordinates: NDArray[np.float64]  # (populations, axes)
    shares: NDArray[np.float64]  # (axes,): of the variance


def principal_components(omega: NDArray) -> Components:
    """The principal components of Ω, centred as shared drift is no structure. The last has no variance."""
    centring = np.eye(len(omega)) - 1 / len(omega)
    variances, axes = np.linalg.eigh(centring @ omega @ centring)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(omega))])
    return Components(axes * signs * np.sqrt(variances), variances / variances.sum())


def information(values: NDArray, omega: NDArray) -> float:
    """The precision of β for a covariate, relative to the average over all covariates of the same variance.

    Along the main axes of structure drift is large, so an effect must be larger to show. NaN leaves a
    population out.
    """
    known = ~np.isnan(values)
    precision = centred_precision(omega, known)
    centred = values[known] - values[known].mean()
    return float(
        centred @ precision @ centred / (centred @ centred) / (np.trace(precision) / (len(centred) - 1))
    )


def pairwise_correlation(rows: NDArray, others: NDArray) -> NDArray[np.float64]:
    """Pearson's r between each of `rows` and each of `others`, over the populations that have both."""
    has_x, has_y = (np.isfinite(values).astype(float) for values in (rows, others))
    x, y = (np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True)) for values in (rows, others))
    count, sum_x, sum_y = has_x @ has_y.T, x @ has_y.T, has_x @ y.T
    spread = (count * (x**2 @ has_y.T) - sum_x**2) * (count * (has_x @ y.T**2) - sum_y**2)
    return (count * (x @ y.T) - sum_x * sum_y) / np.sqrt(np.where(spread > 0, spread, np.nan))


class Confounding(NamedTuple):
    """For each covariate or contrast, its `information` and its correlations with Ω's axes and the others."""

    information: NDArray[np.float64]  # (variables,)
    with_axes: NDArray[np.float64]  # (variables, axes)
    with_others: NDArray[np.float64]  # (variables, variables)


def confounding(variables: NDArray, omega: NDArray) -> Confounding:
    """For variables (variables, populations), with NaN for a population that is left out."""
    leading = principal_components(omega).coordinates[:, : min(LEADING_AXES, len(omega) - 1)]
    return Confounding(
        np.array([information(values, omega) for values in variables]),
        pairwise_correlation(variables, leading.T),
        pairwise_correlation(variables, variables),
    )
