"""What each SNP contributes to the score of Ω, with control variates that take out most of its noise.

The score is the posterior mean of Λxx′ − I, where x = d / s. By Stein's identity, a move of the latent
variables along a smooth field gives a control S with E[S x′] = −E[δx′], where δx is how x changes along it.
There is one field for each population's α*, with the weight w of `damped_score`. In a few more π moves, and
each α* makes the share w of the move that would hold its x.

A single individual says so little about its population's drift that the noise left would drown it. There the
control is exact instead: it replaces α* by its conditional moments.
"""

import math

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.ancestral import within_bounds
from baypass_core.kernels.arithmetic import clip, exp, magnitude, mills_ratio
from baypass_core.kernels.compiler import inlined
from baypass_core.kernels.controls import damped_score, pi_score
from baypass_core.kernels.lanes import Flags, Floats, Rows, after, full, rows, sqrt, where
from baypass_core.kernels.state import Chains, Model, Work
from baypass_core.model.parameters import PI_BOUND

PI_FIELDS = 3
# In SDs beyond a bound. Further out, single precision loses the moments of the normal tail.
FURTHEST = 6.0


def score_rows(populations: int) -> int:
    """The rows of terms that one sweep writes for each SNP."""
    return 4 * populations + 2 * PI_FIELDS


@inlined
def normal_tail(z: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """For a standard normal r: its density at z, P(r > z), and the means of (r − z)₊ and (r − z)₊²."""
    density = exp(-0.5 * z * z) * (1.0 / math.sqrt(2.0 * math.pi))
    beyond = density * mills_ratio(magnitude(z))
    tail = where(z > 0.0, beyond, 1.0 - beyond)
    excess = density - z * tail
    return density, tail, excess, tail - z * excess


@inlined
def exact_control(
    x: Floats, gradient: Floats, first: Floats, second: Floats, sd: Floats
) -> tuple[Flags, Floats, Floats]:
    """Whether α* can be integrated out, and if so what replaces the results of `damped_score`.

    The likelihood of at most two chromosomes is a quadratic in α. Its mean L under the conditional prior, and
    L's derivatives in that prior's mean, give the posterior moments of r, which is α* in the prior's SDs.
    """
    r = gradient * sd
    flipped = x - r * sd > 0.5
    mean, near = where(flipped, 1.0 - x + r * sd, x - r * sd), where(flipped, second, first)
    density0, tail0, excess0, square0 = normal_tail(-mean / sd)
    density1, tail1, excess1, square1 = normal_tail((1.0 - mean) / sd)

    size = first + second
    linear = sd * where(near == 0.0, -size, 2.0 - near)
    quadratic = sd * where(size == 2.0, where(near == 1.0, -1.0, 1.0), 0.0)
    value = where(near == 0.0, 1.0, 0.0) + linear * (excess0 - excess1)
    inverse = 1.0 / (value + quadratic * (sd * (square0 - square1) - 2.0 * excess1))
    slope = linear * (tail0 - tail1) + 2.0 * quadratic * (sd * (excess0 - excess1) - tail1)
    curvature = linear * (density0 - density1) + 2.0 * quadratic * (sd * (tail0 - tail1) - density1)
    expected = where(flipped, -slope, slope) * inverse
    is_exact = (size <= 2.0) & (mean > -FURTHEST * sd)
    return is_exact, 1.0 + curvature * inverse - expected * r, (expected - r) / sd


@inlined
def fill_score_terms(model: Model, chain: Chains, work: Work, is_small: NDArray, terms: Rows) -> None:
    """Rows: J of x; J + PI_FIELDS controls; J of w; J of m, then each π field's κ, for δx = κm.

    `is_small` marks the populations that often have two chromosomes or fewer.
    """
    populations, pi = len(model.totals), chain.pi[0]
    controls = after(terms, populations)
    weights = after(controls, populations + PI_FIELDS)
    moves = after(weights, populations)
    variance = pi * (1.0 - pi)
    scale, s = 1.0 / variance, sqrt(variance)
    lean = (0.5 - pi) * scale  # ∂log s / ∂π
    xtx = total = full(pi, 0.0)
    for j in range(populations):
        gradient, sd = work.gradient[j] * scale, s * (np.float32(1.0) / math.sqrt(model.precision[j, j]))
        x = chain.frequency[j]
        weight, score = damped_score(x, gradient, chain.first[j], chain.second[j], sd)
        holding = 1.0 + work.deviation[j] * lean
        terms[j], controls[j] = work.deviation[j] * scale * s, score * s
        weights[j], moves[j] = weight, (weight - 1.0) * holding
        if is_small[j]:
            is_exact, own_weight, own_score = exact_control(x, gradient, chain.first[j], chain.second[j], sd)
            controls[j], weights[j] = (
                where(is_exact, own_score, score) * s,
                where(is_exact, own_weight, weight),
            )
        xtx += work.deviation[j] * gradient
        total += gradient + score * holding + weight * lean

    # A field moves π by `room`, which vanishes at its bounds, over a power of s. The regression on
    # all of them then gives rare and common alleles each their own weight.
    room = (pi - PI_BOUND) * (1.0 - PI_BOUND - pi)
    control = room * pi_score(model, pi, total, xtx) + 1.0 - 2.0 * pi
    factor = step = 1.0 / sqrt(s)
    for k in range(PI_FIELDS):
        controls[populations + k] = (control - np.float32(0.5 * (k + 1)) * room * lean) * factor
        moves[populations + k] = room * factor / s
        factor *= step


@inlined
def follow_omega(chain: Chains, terms: NDArray, shifts: NDArray, block: int) -> None:
    """Move a block's π and α* along the fields of its last `terms`, by `shifts` (controls, blocks, LANES).

    Left behind by a step of Ω, they would seem to have drifted too far, and bias the next step.
    """
    populations, pi = len(shifts) - PI_FIELDS, chain.pi[0]
    s, shift = sqrt(pi * (1.0 - pi)), full(pi, 0.0)
    for k in range(1, PI_FIELDS + 1):
        shift += s * rows(shifts, (len(shifts) - k,))[block] * rows(terms, (len(terms) - k,))[block]
    shift = where(within_bounds(pi + 2.0 * shift), shift, 0.0)
    chain.pi[0] = pi + shift
    lean = (0.5 - pi) / s
    for j in range(populations):
        weight = clip(rows(terms, (2 * populations + PI_FIELDS + j,))[block], 0.0, 1.0)
        own = s * rows(shifts, (j,))[block] + (1.0 + rows(terms, (j,))[block] * lean) * shift
        new = chain.frequency[j] + weight * own
        is_possible = ((new > 0.0) | (chain.first[j] == 0.0)) & ((new < 1.0) | (chain.second[j] == 0.0))
        chain.frequency[j] = where(is_possible, new, chain.frequency[j])
