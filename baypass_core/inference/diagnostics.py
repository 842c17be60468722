"""Whether several chains agree, and how many independent draws they are worth."""

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray


def rhat_and_ess(draws: NDArray[np.floating]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Rank-normalised split R-hat and bulk ESS of each quantity in `draws` (chains, draws, quantities).

    A quantity that never varies has no Monte Carlo error, and counts as converged.
    """
    varies = np.ptp(draws, axis=(0, 1)) > 1e-9 * np.abs(draws).max(axis=(0, 1))
    rhat, ess = np.ones(len(varies)), np.full(len(varies), float(draws[..., 0].size))
    rhat[varies] = array_stats.rhat(draws[..., varies], chain_axis=0, draw_axis=1)
    ess[varies] = array_stats.ess(draws[..., varies], chain_axis=0, draw_axis=1)
    return rhat, ess
