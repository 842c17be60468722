"""Whether several chains agree, and how many independent draws they are worth."""

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray


def rhat_and_ess(draws: NDArray[np.floating]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Rank-normalised split R-hat and bulk ESS of each quantity in `draws` (chains, draws, quantities)."""
    return (
        array_stats.rhat(draws, chain_axis=0, draw_axis=1),
        array_stats.ess(draws, chain_axis=0, draw_axis=1),
    )
