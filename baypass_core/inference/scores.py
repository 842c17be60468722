"""Score tests for a shift of the frequencies along given directions: contrasts, clines and patterns.

The score along c is the posterior mean of c′Λ(α* − π) / s. At a neutral SNP its variance is the information
about that shift with π unknown, c′Vc − (c′V1)² / 1′V1. Here V = (Ω + N⁻¹)⁻¹, and N holds the sample sizes,
each counted while its frequency is within (0, 1).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from baypass_core.inference.observations import Observations
from baypass_core.inference.packing import row_products
from baypass_core.inference.posterior import Posterior
from baypass_core.model.formulas import cline_directions
from baypass_core.model.parameters import slices


def _information(
    sizes: NDArray[np.float64], omega: NDArray[np.float64], directions: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(SNPs, K, K) for sample `sizes` (SNPs, J), and `directions` (K, J) or (SNPs, K, J).

    With V⁻¹ = LL′, the Cholesky factor of [[V⁻¹, C′], [C, ∞]] holds C L′⁻¹ below L, so no solve is needed.
    """
    populations, size = len(omega), len(omega) + 1 + directions.shape[-2]
    noise = 1 / sizes.clip(min=1e-30)
    directions = np.broadcast_to(directions, (len(sizes), *directions.shape[-2:]))
    information = np.empty((*directions.shape[:2], directions.shape[1]))
    shared, own = block_diag(omega, 1e100 * np.eye(size - populations)), np.arange(populations)
    shared[populations, :populations] = 1
    for part in slices(len(sizes), max(2**17 // shared.size, 1)):
        bordered = np.tile(shared, (len(noise[part]), 1, 1))  # only the lower triangle is read
        bordered[:, own, own] += noise[part]
        bordered[:, populations + 1 :, :populations] = directions[part]
        whitened = np.linalg.cholesky(bordered)[:, populations:, :populations]
        products = whitened @ whitened.mT
        with_pi = products[:, 1:, :1] * products[:, :1, 1:] / (products[:, :1, :1] + 1e-12)
        information[part] = products[:, 1:, 1:] - with_pi
    return information


def _sds(sizes: NDArray[np.float64], omega: NDArray[np.float64], directions: NDArray) -> NDArray[np.float64]:
    """(SNPs, K): the SD of the score along each of the `directions` (K, J)."""
    # The information also holds all covariances, so many directions are taken a few at a time.
    parts = (_information(sizes, omega, directions[part]) for part in slices(len(directions), 32))
    variance = np.hstack([np.diagonal(part, axis1=1, axis2=2) for part in parts])
    # With next to no information, the score is Monte Carlo noise that must not be blown up.
    floor = 0.02 * np.einsum("cj,jc->c", directions, np.linalg.solve(omega, directions.T))
    return np.sqrt(np.maximum(variance, floor))


def contrast_scores(
    data: Observations, omega: NDArray[np.float64], contrasts: NDArray[np.float64], posterior: Posterior
) -> NDArray[np.float64]:
    """(SNPs, contrasts): each score over its SD."""
    sds = _sds(data.effective_sizes * posterior.means["inside"], omega, contrasts)
    return row_products(posterior.means["score"], contrasts) / sds


def cline_scores(
    data: Observations, omega: NDArray[np.float64], covariates: NDArray[np.float64], posterior: Posterior
) -> NDArray[np.float64]:
    """(SNPs, covariates): the score along Ωz, over its SD.

    That score is the posterior mean of z′(α* − π) / s. It is taken of the frequencies α on the angular scale,
    2 arcsin √α, whose slope is 1 / s. This leaves out how far α* lies beyond 0 and 1, which no count tells.
    """
    angles = 2 * np.arcsin(np.sqrt(posterior.means["frequency"].clip(0, 1)))
    scores = row_products(angles, covariates - covariates.mean(axis=1, keepdims=True))
    return scores / _sds(data.effective_sizes, omega, cline_directions(covariates, omega))


def pattern_scores(
    data: Observations, omega: NDArray[np.float64], patterns: NDArray[np.float64], posterior: Posterior
) -> NDArray[np.float64]:
    """S′(I + 1)⁻¹S, for each SNP's scores S and information I along its own `patterns` (SNPs, K, J).

    That is the χ² of the scores, except that a pattern counts for less the weaker it is. Up to a constant
    it is twice the log Bayes factor for standard normal effects.
    """
    scores = patterns @ posterior.means["score"][..., None]
    information = _information(data.effective_sizes * posterior.means["inside"], omega, patterns)
    return (scores.mT @ np.linalg.solve(information + np.eye(patterns.shape[1]), scores))[:, 0, 0]
