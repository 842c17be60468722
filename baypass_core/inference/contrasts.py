"""The contrast score."""

import numpy as np
from numpy.typing import NDArray

from baypass_core.inference.observations import Observations
from baypass_core.inference.packing import row_products
from baypass_core.inference.posterior import Posterior
from baypass_core.model.parameters import slices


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
    for part in slices(len(scores), max(2**20 // omega.size, 1)):
        roots = root_sizes[part, :, None]
        weighted = roots * directions
        products = weighted.mT @ np.linalg.solve(np.eye(len(omega)) + roots * omega * roots.mT, weighted)
        own = np.diagonal(products, axis1=1, axis2=2)
        variance[part] = own[:, 1:] - products[:, 0, 1:] ** 2 / (own[:, :1] + 1e-12)
    # With next to no information, the score is Monte Carlo noise that must not be blown up.
    floor = 0.02 * np.einsum("cj,jc->c", contrasts, np.linalg.solve(omega, contrasts.T))
    return scores / np.sqrt(np.maximum(variance, floor))
