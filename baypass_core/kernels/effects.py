"""The two updates of a covariate's effect β, and of whether it is in the model at all."""

from baypass_core.kernels.ancestral import adapt
from baypass_core.kernels.arithmetic import (
    clip,
    dot,
    log,
    log_mean_ratio,
    log_ratio,
    magnitude,
    minimum,
    sigmoid,
    weighted_sum,
)
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.frequency import LOGISTIC_SCALE, log_likelihood_change
from baypass_core.kernels.lanes import Floats, Scalar, after, full, sqrt, where
from baypass_core.kernels.random import stride, uniform
from baypass_core.kernels.state import Chains, Model, Work, multiply

GAUSS_SEIDEL_ROUNDS = 8
# A population with one allele is mostly beyond the boundary, where its sample says nothing.
MONOMORPHIC_SHARE = 0.2


@subroutine
def prepare_effect(model: Model, chain: Chains, work: Work, k: int) -> None:
    """Find how far α* follows β in the posterior: v = (Λ + N)⁻¹ Λz, with N the sample sizes.

    Were the likelihood Gaussian, moves along v would sample β with α* integrated out. Any v is exact.
    """
    populations = len(model.totals)
    z, tilt = after(chain.covariates, k * populations), after(work.tilt, k * populations)
    direction, sizes = after(work.direction, k * populations), work.trial
    multiply(model.precision, z, tilt)
    for j in range(populations):
        share = where(minimum(chain.first[j], chain.second[j]) > 0.0, 1.0, MONOMORPHIC_SHARE)
        sizes[j] = share * (chain.first[j] + chain.second[j])
        direction[j] = z[j]
    for _ in range(GAUSS_SEIDEL_ROUNDS):
        for j in range(populations):
            residual = (
                tilt[j] - weighted_sum(model.precision[j], direction, populations) - sizes[j] * direction[j]
            )
            direction[j] += residual / (model.precision[j, j] + sizes[j])
    for j in range(populations):
        work.trial[j] = direction[j] - z[j]
    multiply(model.precision, work.trial, after(work.bend, k * populations))


@inlined
def regression(model: Model, chain: Chains, work: Work, k: int) -> tuple[Floats, Floats]:
    """Slope and curvature of β's log density given everything else: β × slope − β² × curvature / 2."""
    populations = len(model.totals)
    z, scale = after(chain.covariates, k * populations), 1.0 / (chain.pi[0] * (1.0 - chain.pi[0]))
    curvature = scale * dot(z, after(work.tilt, k * populations), populations)
    return scale * dot(z, work.pull, populations) + chain.beta[k] * curvature, curvature


@subroutine
def update_effect_holding_frequencies(model: Model, chain: Chains, work: Work, k: int) -> None:
    """Draw β, and its inclusion, afresh: a truncated logistic proposal for a truncated normal target."""
    beta, low, high = chain.beta[k], chain.low[k], chain.high[k]
    slope, curvature = regression(model, chain, work, k)
    peak = clip(slope / curvature, low, high)
    rate = sqrt(curvature) * (1.0 / LOGISTIC_SCALE) + 0.8 * magnitude(slope - peak * curvature)
    start = sigmoid((low - peak) * rate)
    mass = sigmoid((high - peak) * rate) - start
    quantile = clip(start + mass * uniform(chain.random), 2.0**-24, 1.0 - 2.0**-24)
    new = clip(peak + log_ratio(quantile, 1.0 - quantile) / rate, low, high)

    # Importance weights, target over proposal, of the new value and the current one.
    distance = magnitude(beta - peak) * rate
    new_weight = new * (slope - 0.5 * new * curvature) - log(quantile * (1.0 - quantile))
    weight = beta * (slope - 0.5 * beta * curvature) + distance - 2.0 * log(sigmoid(distance))
    if k >= model.certain:
        evidence = log_mean_ratio(slope, curvature, low, high)
        left_out = evidence + log_ratio(rate * (high - low), mass)
        included = uniform(chain.random) < sigmoid(chain.log_odds[k] + evidence)
        new, new_weight = where(included, new, 0.0), where(included, new_weight, left_out)
        weight = where(beta == 0.0, left_out, weight)

    new = where(log(uniform(chain.random)) < new_weight - weight, new, beta)
    chain.beta[k] = new
    populations = len(model.totals)
    for j in range(populations):
        work.deviation[j] -= (new - beta) * chain.covariates[k * populations + j]
        work.pull[j] -= (new - beta) * work.tilt[k * populations + j]


@subroutine
def update_effect_with_frequencies(
    model: Model, chain: Chains, work: Work, k: int, jump: bool, rate: Scalar
) -> None:
    """Step β and carry α* along v. A `jump` takes the effect out of the model, or draws it from its prior."""
    beta, low, high = chain.beta[k], chain.low[k], chain.high[k]
    left_out = (beta == 0.0) & (full(beta, k) >= model.certain)
    if jump:
        new = where(left_out, low + (high - low) * uniform(chain.random), 0.0)
        gain = where(left_out, chain.log_odds[k], -chain.log_odds[k])
    else:
        new = beta + chain.beta_steps[k] * stride(chain.random)
        gain = where(left_out | (new <= low) | (new >= high), -1e30, 0.0)

    populations, shift = len(model.totals), new - beta
    z, direction = after(chain.covariates, k * populations), after(work.direction, k * populations)
    bend, quadratic = after(work.bend, k * populations), full(beta, 0.0)
    for j in range(populations):
        work.trial[j] = chain.frequency[j] + shift * direction[j]
        gain += log_likelihood_change(work.trial[j], chain.frequency[j], chain.first[j], chain.second[j])
        quadratic += (direction[j] - z[j]) * (work.pull[j] + 0.5 * shift * bend[j])

    accepted = log(uniform(chain.random)) < gain - shift * quadratic / (chain.pi[0] * (1.0 - chain.pi[0]))
    chain.beta[k], shift = where(accepted, new, beta), where(accepted, shift, 0.0)
    if not jump:
        chain.beta_steps[k] = where(left_out, chain.beta_steps[k], adapt(chain.beta_steps[k], accepted, rate))
    for j in range(populations):
        chain.frequency[j] = where(accepted, work.trial[j], chain.frequency[j])
        work.deviation[j] += shift * (direction[j] - z[j])
        work.pull[j] += shift * bend[j]


@subroutine
def first_step(model: Model, chain: Chains, work: Work, k: int) -> Floats:
    """A step of about two posterior SDs of β: its precision along v is z′Λ(z − v) / s²."""
    populations, pi = len(model.totals), chain.pi[0]
    precision = -dot(after(chain.covariates, k * populations), after(work.bend, k * populations), populations)
    width = chain.high[k] - chain.low[k]
    return 2.0 * width / sqrt(12.0 + width * width * magnitude(precision) / (pi * (1.0 - pi)))
