"""The deviance of stored draws, with any latent count summed out."""

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.arithmetic import IMPOSSIBLE, exp, log, maximum, minimum
from baypass_core.kernels.compiler import compiled, inlined
from baypass_core.kernels.lanes import Floats, Rows, after, full, rows

EDGE = 1e-12


@inlined
def log_likelihood(terms: Rows, count: int, alpha: Floats) -> Floats:
    """log Σ exp(weights[y]) αᵃ⁺ʸ (1 − α)ᵇ⁻ʸ, where `terms` holds a, b and then `count` weights."""
    first, second = log(maximum(alpha, EDGE)), log(maximum(1.0 - alpha, EDGE))
    base, log_odds, weights = terms[0] * first + terms[1] * second, first - second, after(terms, 2)
    if count == 1:
        return base + weights[0]
    largest, total = full(alpha, IMPOSSIBLE), full(alpha, 0.0)
    for y in range(count):
        largest = maximum(largest, weights[y] + y * log_odds)
    for y in range(count):
        total += exp(weights[y] + y * log_odds - largest)
    return base + largest + log(total)


@compiled
def mixture_deviance(
    terms: NDArray[np.float32], alphas: NDArray[np.float32], totals: NDArray[np.float32]
) -> None:
    """Add one population's mean deviance, deviance at the mean, and log CPO to the rows of `totals`.

    The last row of `alphas` is the posterior mean, and the others are draws. Each is replaced by its log
    likelihood. The conditional predictive ordinate (CPO) is the harmonic mean of the draws' likelihoods.
    """
    draws = alphas.shape[1] - 1
    for block in range(len(alphas)):
        values, sums = rows(alphas, (block,)), rows(totals, (block,))
        for draw in range(draws + 1):
            values[draw] = log_likelihood(rows(terms, (block,)), terms.shape[1] - 2, values[draw])
        least = values[0]
        for draw in range(draws):
            least = minimum(least, values[draw])
        excess = inverses = full(least, 0.0)
        for draw in range(draws):
            excess += values[draw] - least
            inverses += exp(least - values[draw])
        sums[0] -= 2.0 * (least + excess / draws)
        sums[1] -= 2.0 * values[draws]
        sums[2] += least - log(inverses / draws)
