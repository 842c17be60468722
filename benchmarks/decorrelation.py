"""Decorrelation time from independent chains, as in Lartillot (2006)."""

import numpy as np

from baypass_core.phylo.kernels.state import Floats


def decorrelation_sweeps(draws: Floats) -> float:
    """K / K_eff for `draws` (chains, K, quantities) of independent chains at equilibrium.

    K_eff is the variance across chains of one point, over that of the chains' means. At equilibrium any
    point serves as well as the last, so all are used. Several quantities give the mean of their times.
    The result cannot exceed K, and is only a lower bound unless it is well below K.
    """
    of_points = draws.var(axis=0, ddof=1).mean(axis=0)
    of_means = draws.mean(axis=1).var(axis=0, ddof=1)
    return float(draws.shape[1] * np.mean(of_means / of_points))
