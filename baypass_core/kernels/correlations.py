"""BayPass's statistics of the whitened frequencies, over the stored draws of a chain."""

import math

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.arithmetic import TINY, weighted_sum
from baypass_core.kernels.compiler import compiled, inlined
from baypass_core.kernels.lanes import Floats, Rows, after, full, rows, sqrt, where
from baypass_core.kernels.sampling import add_moments
from baypass_core.kernels.state import multiply


@inlined
def centred_length(values: Rows, count: int) -> Floats:
    """The Euclidean length of the first `count` values, less their mean."""
    mean = squares = full(values[0], 0.0)
    for j in range(count):
        mean += values[j] * (1.0 / count)
    for j in range(count):
        squares += (values[j] - mean) * (values[j] - mean)
    return sqrt(squares + TINY)


@inlined
def rank(values: Rows, count: int, ranks: Rows) -> None:
    """Write into `ranks` how many values lie below each."""
    for j in range(count):
        below = full(values[j], 0.0)
        for k in range(count):
            below += where(values[k] < values[j], 1.0, 0.0)
        ranks[j] = below


@compiled
def correlate(
    deviations: NDArray[np.float32],
    whitener: NDArray[np.float32],
    covariates: NDArray[np.float32],
    covariate_ranks: NDArray[np.float32],
    contrasts: NDArray[np.float32],
    sums: NDArray[np.float32],
    scratch: NDArray[np.float32],
) -> None:
    """Fill `sums` with the moments of each whitened value, Pearson's and Spearman's coefficients, and C2.

    Covariates and their ranks are centred and of unit length, and so are contrasts but for the centring.
    """
    count, populations = whitener.shape
    rank_length = math.sqrt(count * (count * count - 1) / 12)
    for block in range(len(deviations)):
        whitened, moments = rows(scratch, (0,)), rows(sums, (block,))
        ranks, pearson = after(whitened, count), after(moments, 2 * count)
        spearman, c2 = after(pearson, 2 * len(covariates)), after(pearson, 4 * len(covariates))
        for draw in range(deviations.shape[1] // populations):
            share = 1.0 / (draw + 1)
            multiply(whitener, after(rows(deviations, (block,)), draw * populations), whitened)
            for j in range(count):
                add_moments(moments, 2 * j, whitened[j], share)
            for c in range(len(contrasts)):
                score = weighted_sum(contrasts[c], whitened, count)
                add_moments(c2, 2 * c, score * score, share)
            if len(covariates):
                length = centred_length(whitened, count)
                rank(whitened, count, ranks)
                for k in range(len(covariates)):
                    add_moments(pearson, 2 * k, weighted_sum(covariates[k], whitened, count) / length, share)
                    add_moments(
                        spearman, 2 * k, weighted_sum(covariate_ranks[k], ranks, count) / rank_length, share
                    )
