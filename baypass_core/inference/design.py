"""Covariates and contrasts: their checks, and the contrast score."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.errors import InputError
from baypass_core.inference.observations import Observations
from baypass_core.inference.posterior import Posterior
from baypass_core.model.parameters import MAX_COVARIATES, standardise


def _by_population(name: str, values: ArrayLike | None, populations: int) -> NDArray[np.float64]:
    table = np.empty((0, populations)) if values is None else np.array(values, dtype=np.float64, ndmin=2)
    if table.ndim != 2 or table.shape[1] != populations or len(table) > MAX_COVARIATES:
        raise InputError(
            f"{name} must be shaped (at most {MAX_COVARIATES:,}, {populations}), not {table.shape}"
        )
    return table


def checked_covariates(covariates: ArrayLike | None, populations: int, scale: bool) -> NDArray[np.float64]:
    table = _by_population("covariates", covariates, populations)
    for number, row in enumerate(table, start=1):
        if np.isinf(row).any() or len(np.unique(row[~np.isnan(row)])) < 2:
            raise InputError(f"covariate {number} must be finite and take at least two values")
    return standardise(table) if scale else table


def checked_contrasts(contrasts: ArrayLike | None, populations: int) -> NDArray[np.float64]:
    table = _by_population("contrasts", contrasts, populations)
    for number, row in enumerate(table, start=1):
        if not {-1, 1} <= set(row) <= {-1, 0, 1}:
            raise InputError(f"contrast {number} must hold only −1, 0 and 1, and both −1 and 1")
    return table


def row_products(rows: NDArray[np.float64], matrix: NDArray[np.floating]) -> NDArray[np.float64]:
    """matrix · row for each row. Unlike one large product, its digits do not depend on the number of rows."""
    return (matrix @ np.ascontiguousarray(rows)[..., None])[..., 0]


def contrast_scores(
    data: Observations, omega: NDArray[np.float64], contrasts: NDArray[np.float64], posterior: Posterior
) -> NDArray[np.float64]:
    """The posterior mean of c′Λ(α* − π) / s, over the SD that this mean has at a neutral SNP.

    That variance is the information about a shift along c, with π unknown: c′Vc − (c′V1)² / 1′V1, where
    V = (Ω + N⁻¹)⁻¹ and N holds the sample sizes, each counted while its frequency is within (0, 1).
    """
    scores = row_products(posterior.means["pull"], contrasts)
    root_sizes = np.sqrt(data.effective_sizes * posterior.means["inside"])
    directions = np.vstack([np.ones(len(omega)), contrasts]).T
    variance = np.empty_like(scores)
    step = max(2**20 // omega.size, 1)
    for at in range(0, len(scores), step):
        roots = root_sizes[at : at + step, :, None]
        weighted = roots * directions
        products = weighted.mT @ np.linalg.solve(np.eye(len(omega)) + roots * omega * roots.mT, weighted)
        own = np.diagonal(products, axis1=1, axis2=2)
        variance[at : at + step] = own[:, 1:] - products[:, 0, 1:] ** 2 / (own[:, :1] + 1e-12)
    # With next to no information, the score is Monte Carlo noise that must not be blown up.
    floor = 0.02 * np.einsum("cj,jc->c", contrasts, np.linalg.solve(omega, contrasts.T))
    return scores / np.sqrt(np.maximum(variance, floor))
