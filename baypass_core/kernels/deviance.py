"""The deviance of stored draws, with any latent count summed out. Scalar and in float64."""

import math

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.compiler import compiled, inlined

EDGE = 1e-12
NEGLIGIBLE = 20.0  # nats below the largest term


@inlined
def log_polynomial(weights: NDArray[np.float64], terms: int, log_odds: float) -> float:
    """log Σ exp(weights[y] + y × log_odds) over the first `terms`."""
    if terms == 1:
        return weights[0]
    largest, total = -np.inf, 0.0
    for y in range(terms):
        largest = max(largest, weights[y] + y * log_odds)
    for y in range(terms):
        below = largest - weights[y] - y * log_odds
        if below < NEGLIGIBLE:
            total += math.exp(-below)
    return largest + math.log(total)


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
    logs = np.empty(draws + 1)
    for i in range(len(sizes)):
        for draw in range(draws + 1):
            x = min(max(alpha[i, draw], EDGE), 1.0 - EDGE)
            first, second = math.log(x), math.log(1.0 - x)
            logs[draw] = lowest[i] * first + (sizes[i] - lowest[i]) * second
            logs[draw] += log_polynomial(weights[i], min(weights.shape[1], sizes[i] + 1), first - second)
        least, mean, harmonic = logs[0], 0.0, 0.0
        for draw in range(draws):
            least = min(least, logs[draw])
        for draw in range(draws):
            mean += logs[draw] / draws
            harmonic += math.exp(least - logs[draw]) / draws
        totals[0, i] -= 2.0 * mean
        totals[1, i] -= 2.0 * logs[draws]
        totals[2, i] += least - math.log(harmonic)
