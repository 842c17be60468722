"""Control variates that take most of the Monte Carlo error out of XtX.

For any smooth φ that vanishes where the posterior p ends, φ ∂log p + ∂φ has mean zero (Stein's identity).
Since XtX is quadratic and p nearly Gaussian, a few such terms track it closely, and the regression of XtX on
them leaves a residual with a tenth of the variance. The coefficients for each quarter of the chain come from
the other three, so that fitting them neither biases the mean nor flatters its standard error.
"""

import math

import numpy as np

from baypass_core.kernels.arithmetic import magnitude, maximum
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.lanes import Floats, Rows, after, full, sqrt, where
from baypass_core.kernels.state import Chains, Model, Work
from baypass_core.model.parameters import PI_BOUND

CONTROLS = 7
TERMS = CONTROLS + 1  # XtX is the last
BATCHES = 16
FOLDS = 4
# The sums of each batch, the products of each fold, and room to solve for the coefficients.
CONTROL_ROWS = BATCHES * TERMS + (FOLDS + 1) * TERMS * TERMS + TERMS
RIDGE = 1e-3


@inlined
def damped_score(
    x: Floats, gradient: Floats, first: Floats, second: Floats, sd: Floats
) -> tuple[Floats, Floats]:
    """A weight w(x), and w ∂log p + ∂w, for an α* whose conditional prior has SD `sd` and slope −`gradient`.

    w is the prior's share of its precision. It vanishes at a boundary where the likelihood does,
    which keeps w ∂log p bounded, and grows back quickly beyond one where the likelihood is flat.
    """
    firmness = (first + second) * sd
    to_zero, to_one = where(x > 0.0, 1.0, -1.0 - 2.0 * firmness), where(x < 1.0, 1.0, -1.0 - 2.0 * firmness)
    below = to_zero * x + where(first > 0.0, 0.0, sd)
    above = to_one * (1.0 - x) + where(second > 0.0, 0.0, sd)
    damping = firmness * sd
    inverse = 1.0 / (below * above + damping)
    weight = below * above * inverse
    likelihood = where((x > 0.0) & (x < 1.0), first * above - second * below, 0.0)
    return weight, inverse * (
        likelihood + damping * inverse * (to_zero * above - to_one * below)
    ) - weight * gradient


@inlined
def pi_score(model: Model, pi: Floats, total_gradient: Floats, xtx: Floats) -> Floats:
    """∂log p / ∂π with α* held, from 1′Λd / s² and XtX."""
    power = 1.0 + 0.5 * len(model.totals)
    prior = (model.a - power) / pi - (model.b - power) / (1.0 - pi)
    return prior + total_gradient + xtx * (0.5 - pi) / (pi * (1.0 - pi))


@subroutine
def evaluate_controls(model: Model, chain: Chains, work: Work, typical: Rows, terms: Rows) -> None:
    """Fill `terms`, and put into `work.trial` a less noisy stand-in for Λd / s with the same mean.

    `typical` holds Λd and then π, as they were during the warm-up.
    """
    populations, pi = len(model.totals), chain.pi[0]
    variance = pi * (1.0 - pi)
    scale, s = 1.0 / variance, sqrt(variance)
    xtx = total_gradient = total = weights = along = against = towards = full(pi, 0.0)
    for j in range(populations):
        own = np.float32(1.0) / model.precision[j, j]
        gradient = work.gradient[j] * scale
        weight, score = damped_score(
            chain.frequency[j], gradient, chain.first[j], chain.second[j], s * math.sqrt(own)
        )
        xtx += work.deviation[j] * gradient
        total_gradient += gradient
        total += score
        weights += weight
        along += score * work.deviation[j]
        against += score * work.gradient[j] * own
        towards += score * typical[j] * own
        work.trial[j] = (gradient + score) * s

    room, offset = (pi - PI_BOUND) * (1.0 - PI_BOUND - pi), pi - typical[populations]
    terms[0], terms[1], terms[2] = along + weights, against + weights, towards
    terms[3], terms[4] = total, total * offset
    terms[5] = pi_score(model, pi, total_gradient, xtx) * room + 1.0 - 2.0 * pi
    terms[6] = terms[5] * offset + room
    terms[7] = xtx


@inlined
def add_controls(sums: Rows, terms: Rows, batch: int) -> None:
    """Add one draw's terms to the sums of its batch, and their products to those of its fold."""
    products = after(sums, BATCHES * TERMS + batch * FOLDS // BATCHES * TERMS * TERMS)
    for i in range(TERMS):
        sums[batch * TERMS + i] += terms[i]
        for k in range(i + 1):
            products[i * TERMS + k] += terms[i] * terms[k]


@inlined
def regress_without(sums: Rows, fold: int, draws: int) -> Rows:
    """XtX's coefficients on the controls over the other folds, by a Cholesky solve with a slight ridge."""
    products = after(sums, BATCHES * TERMS)
    factor = after(products, FOLDS * TERMS * TERMS)
    solution = after(factor, TERMS * TERMS)
    for i in range(TERMS):
        solution[i] = 0.0
        for batch in range(BATCHES):
            if batch * FOLDS // BATCHES != fold:
                solution[i] += sums[batch * TERMS + i]
    for i in range(TERMS):
        for k in range(i + 1):
            entry = solution[i] * solution[k] * (-FOLDS / ((FOLDS - 1) * draws))
            for other in range(FOLDS):
                if other != fold:
                    entry += products[(other * TERMS + i) * TERMS + k]
            ridge = RIDGE * magnitude(entry) + 1e-20
            for m in range(k):
                entry -= factor[i * TERMS + m] * factor[k * TERMS + m]
            factor[i * TERMS + k] = (
                sqrt(maximum(entry, 0.0) + ridge) if i == k else entry / factor[k * TERMS + k]
            )
    for i in range(CONTROLS - 1, -1, -1):
        entry = factor[CONTROLS * TERMS + i]
        for m in range(i + 1, CONTROLS):
            entry -= factor[m * TERMS + i] * solution[m]
        solution[i] = entry / factor[i * TERMS + i]
    return solution


@subroutine
def controlled_mean(sums: Rows, draws: int, residuals: Rows) -> tuple[Floats, Floats]:
    """The mean of the last term, and its squared standard error from the means of the batches."""
    for fold in range(FOLDS):
        coefficients = regress_without(sums, fold, draws)
        for batch in range(fold * BATCHES // FOLDS, (fold + 1) * BATCHES // FOLDS):
            residual = sums[batch * TERMS + CONTROLS]
            for i in range(CONTROLS):
                residual -= coefficients[i] * sums[batch * TERMS + i]
            residuals[batch] = residual * (BATCHES / draws)
    return mean_and_error(residuals)


@inlined
def mean_and_error(batches: Rows) -> tuple[Floats, Floats]:
    """The mean of the batches' means, and its squared standard error.

    Where a chain mixes slowly neighbouring batches resemble each other, which adds to the error.
    """
    mean = spread = resemblance = full(batches[0], 0.0)
    for batch in range(BATCHES):
        mean += batches[batch] * (1.0 / BATCHES)
    for batch in range(BATCHES):
        spread += (batches[batch] - mean) * (batches[batch] - mean)
        if batch:
            resemblance += (batches[batch] - mean) * (batches[batch - 1] - mean)
    return mean, (spread + 2.0 * maximum(resemblance, 0.0)) * (1.0 / (BATCHES * (BATCHES - 1)))
