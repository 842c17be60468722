"""The ratio of two models' evidence from draws under both (Meng and Wong 1996).

The models differ only in the range of β's uniform prior. Given α* and π, β integrates out in closed form, so
each draw has a log ratio ℓ of the two models' densities. With equally many draws, the estimate c solves

    mean over the narrow model of sigmoid(ℓ − c) = mean over the wide model of sigmoid(c − ℓ).

Both sides are bounded, so no single draw can dominate, and their common value measures the overlap.
"""

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.arithmetic import clip, exp, log_mean_ratio, log_ratio, maximum, minimum
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.controls import BATCHES, mean_and_error
from baypass_core.kernels.lanes import Floats, Rows, after, full, rows

NEWTON_STEPS = 5


@subroutine
def to_log_ratios(slopes: Rows, draws: int, ranges: Rows, sign: float) -> Floats:
    """Overwrite each draw's slope with sign × ℓ, and return the log of the mean of its exponential."""
    largest = full(slopes[0], -1e30)
    for draw in range(draws):
        slope, curvature = slopes[2 * draw], slopes[2 * draw + 1]
        ratio = log_mean_ratio(slope, curvature, ranges[2], ranges[3])
        ratio -= log_mean_ratio(slope, curvature, ranges[0], ranges[1])
        slopes[2 * draw] = sign * ratio
        largest = maximum(largest, sign * ratio)
    total = full(largest, 0.0)
    for draw in range(draws):
        total += exp(0.5 * (slopes[2 * draw] - largest))
    return 0.5 * largest + log_ratio(total, full(total, draws))


@subroutine
def overlap(ratios: Rows, draws: int, offset: Floats, batches: Rows) -> tuple[Floats, Floats, Floats]:
    """Mean of sigmoid(ratio − offset), its squared relative error, and the slope of its log in the offset."""
    length = draws // BATCHES
    slope = full(offset, 0.0)
    for batch in range(BATCHES):
        total = full(offset, 0.0)
        for draw in range(batch * length, (batch + 1) * length):
            odds = exp(offset - ratios[2 * draw])
            share = 1.0 / (1.0 + odds)
            total += share
            slope += share * (odds * share)
        batches[batch] = total * (1.0 / length)
    mean, error = mean_and_error(batches)
    return mean, minimum(error / mean / mean, 1.0), slope / (mean * draws)


@inlined
def bridge_at(
    slopes: NDArray[np.float32],
    ranges: NDArray[np.float32],
    result: NDArray[np.float32],
    scratch: NDArray[np.float32],
    place: tuple[int, ...],
    scratch_place: tuple[int, ...],
) -> None:
    """Solve the bridge equation for one block of pairs of chains.

    `slopes` is `Record.slopes` of the narrow models' blocks and then the wide ones', and is overwritten.
    `ranges` holds the ends of both priors. `result` gets the log ratio, its squared standard error, and the
    overlap, which is at most ½. `scratch` has BATCHES rows.
    """
    draws, out, batches = slopes.shape[1] // 2, rows(result, place), rows(scratch, scratch_place)
    up = rows(slopes, place)
    down = after(up, len(result) * slopes.shape[1])
    # The geometric bridge gives a start from which Newton's method needs few steps.
    estimate = to_log_ratios(up, draws, rows(ranges, place), 1.0)
    estimate -= to_log_ratios(down, draws, rows(ranges, place), -1.0)
    error = shared = estimate
    for _ in range(NEWTON_STEPS):
        up_mean, up_error, up_slope = overlap(up, draws, estimate, batches)
        down_mean, down_error, down_slope = overlap(down, draws, -estimate, batches)
        estimate += clip(log_ratio(up_mean, down_mean) / maximum(up_slope + down_slope, 0.2), -10.0, 10.0)
        error, shared = up_error + down_error, minimum(up_mean, down_mean)
    out[0], out[1], out[2] = estimate, error, shared
