"""The deviance of stored draws, with any latent count summed out. Scalar and in float64."""

import math

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.compiler import compiled, inlined

EDGE = 1e-12
RESCALE = 1e100


@inlined
def log_polynomial(ratios: NDArray[np.float64], start: int, stop: int, odds: float) -> float:
    """log(1 + r₁t(1 + r₂t(1 + …))) by Horner's rule, rescaled on the way so that it cannot overflow."""
    total, unit, shift = 1.0, 1.0, 0.0
    for y in range(stop, start, -1):
        total = unit + total * ratios[y] * odds
        if total > RESCALE:
            total, unit, shift = total / RESCALE, unit / RESCALE, shift + math.log(RESCALE)
    return shift + math.log(total) if stop > start else 0.0


@compiled
def mixture_deviance(
    lowest: NDArray[np.int64],
    sizes: NDArray[np.int64],
    weights: NDArray[np.float64],
    alpha: NDArray[np.float64],
    totals: NDArray[np.float64],
) -> None:
    """Add one population's mean deviance, deviance at the mean, and log CPO to the rows of `totals`.

    SNP i has the likelihood Σ exp(weights[i, y − lowest[i]]) αʸ (1 − α)^(sizes[i] − y). The last column of
    `alpha` is the posterior mean, and the others are draws. The CPO is their likelihoods' harmonic mean.
    """
    draws = alpha.shape[1] - 1
    ratios, logs = np.empty(weights.shape[1]), np.empty(draws + 1)
    for i in range(len(sizes)):
        start, stop = 0, min(weights.shape[1] - 1, sizes[i])
        while weights[i, start] == -np.inf:
            start += 1
        while weights[i, stop] == -np.inf:
            stop -= 1
        for y in range(start + 1, stop + 1):
            ratios[y] = math.exp(min(max(weights[i, y] - weights[i, y - 1], -400.0), 400.0))
        y = lowest[i] + start
        for draw in range(draws + 1):
            x = min(max(alpha[i, draw], EDGE), 1.0 - EDGE)
            logs[draw] = weights[i, start] + y * math.log(x) + (sizes[i] - y) * math.log(1.0 - x)
            logs[draw] += log_polynomial(ratios, start, stop, x / (1.0 - x))
        least, mean, harmonic = logs[draws], 0.0, 0.0
        for draw in range(draws):
            least = min(least, logs[draw])
        for draw in range(draws):
            mean += logs[draw] / draws
            harmonic += math.exp(least - logs[draw]) / draws
        totals[0, i] -= 2.0 * mean
        totals[1, i] -= 2.0 * logs[draws]
        totals[2, i] += least - math.log(harmonic)
