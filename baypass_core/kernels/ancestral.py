"""The two updates of π. One mixes when the counts say much, the other when they say little."""

from baypass_core.kernels.arithmetic import clip, exp, log, log_ratio, maximum, minimum
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.frequency import log_likelihood_change
from baypass_core.kernels.lanes import Flags, Floats, Rows, Scalar, full, sqrt, where
from baypass_core.kernels.random import stride, uniform
from baypass_core.kernels.state import Chains, Model, Work, multiply
from baypass_core.model.parameters import PI_BOUND


@inlined
def adapt(step: Floats, accepted: Flags, rate: Scalar) -> Floats:
    """Move a step size towards an acceptance rate of a third. After the warm-up `rate` is zero."""
    return step * where(accepted, 1.0 + rate, 1.0 / (1.0 + 0.5 * rate))


@inlined
def within_bounds(pi: Floats) -> Flags:
    """Whether π lies in the support of its prior."""
    return (pi > PI_BOUND) & (pi < 1.0 - PI_BOUND)


@inlined
def propose(pi: Floats, step: Floats, stream: Rows) -> tuple[Floats, Flags]:
    """A symmetric step in logit π, and whether it stays within bounds; if not, π itself."""
    odds = pi * exp(step * stride(stream))
    new = odds / (1.0 - pi + odds)
    inside = within_bounds(new)
    return where(inside, new, pi), inside


@inlined
def log_prior_change(model: Model, new: Floats, old: Floats, power: Floats) -> Floats:
    """The change in the Beta prior, as a density of logit π, times s^(2 × power)."""
    return (model.a + power) * log_ratio(new, old) + (model.b + power) * log_ratio(1.0 - new, 1.0 - old)


@subroutine
def update_pi_holding_likelihood(
    model: Model, chain: Chains, work: Work, with_effects: bool, rate: Scalar
) -> None:
    """Move π while every frequency inside [0, 1] stays, and the overshoot of the others scales with s.

    The likelihood cannot change, and d′Λd is a quadratic in the shift and the stretch, so a second
    step costs next to nothing. Without the stretch, a rare allele's π would be pinned by the
    populations that have lost it. `with_effects` scales each β as well, since for such an allele β's
    spread follows s.
    """
    populations, start, overshoot, scaled = len(model.totals), chain.pi[0], work.overshoot, work.trial
    effects = len(model.axes) if with_effects else 0
    for j in range(populations):
        x = chain.frequency[j]
        effect = x - work.deviation[j] - start
        if with_effects:
            overshoot[j] = x - clip(x, 0.0, 1.0)
            scaled[j] = overshoot[j] - effect
        else:
            scaled[j] = overshoot[j] = x - clip(x, minimum(effect, 0.0), 1.0 + maximum(effect, 0.0))
    multiply(model.precision, scaled, work.trial_gradient)

    # Products through Λ of the deviation d, the ones u and the part o of d that is scaled.
    dd = du = do = uu = uo = oo = held = full(start, 0.0)
    for j in range(populations):
        dd += work.deviation[j] * work.gradient[j]
        du += work.gradient[j]
        do += scaled[j] * work.gradient[j]
        uu += model.totals[j]
        uo += scaled[j] * model.totals[j]
        oo += scaled[j] * work.trial_gradient[j]
        held += where(overshoot[j] == 0.0, 1.0, 0.0)
    for k in range(effects):
        held -= where(chain.beta[k] == 0.0, 0.0, 1.0)

    scale = 1.0 / (start * (1.0 - start))
    pi, xtx, kept_stretch = start, dd * scale, full(start, 0.0)
    for _ in range(2):
        new, inside = propose(pi, chain.pi_steps[0], chain.random)
        variance, shift = new * (1.0 - new), new - start
        stretch = sqrt(variance * scale) - 1.0
        for k in range(effects):
            beta = chain.beta[k] * (1.0 + stretch)
            inside &= (beta == 0.0) | ((beta >= chain.low[k]) & (beta <= chain.high[k]))
        quadratic = dd + shift * (shift * uu - 2.0 * du) + stretch * (stretch * oo + 2.0 * (do - shift * uo))
        new_xtx = quadratic / variance
        gain = log_prior_change(model, new, pi, -0.5 * held) + 0.5 * (xtx - new_xtx)
        accepted = inside & (log(uniform(chain.random)) < gain)
        pi, xtx = where(accepted, new, pi), where(accepted, new_xtx, xtx)
        kept_stretch = where(accepted, stretch, kept_stretch)
        chain.pi_steps[0] = adapt(chain.pi_steps[0], accepted, rate)

    chain.pi[0] = pi
    for k in range(effects):
        chain.beta[k] *= 1.0 + kept_stretch
    for j in range(populations):
        chain.frequency[j] += kept_stretch * overshoot[j]
        work.deviation[j] += kept_stretch * scaled[j] - (pi - start)
        work.gradient[j] += kept_stretch * work.trial_gradient[j] - (pi - start) * model.totals[j]


@subroutine
def update_pi_holding_prior(model: Model, chain: Chains, work: Work, rate: Scalar) -> None:
    """Move π with d / s held, so that only the likelihood and the Beta prior change."""
    populations, pi = len(model.totals), chain.pi[0]
    new, inside = propose(pi, chain.pi_steps[1], chain.random)
    stretch = sqrt(new * (1.0 - new) / (pi * (1.0 - pi))) - 1.0
    gain = log_prior_change(model, new, pi, 0.0)
    for j in range(populations):
        work.trial[j] = chain.frequency[j] + (new - pi + stretch * work.deviation[j])
        gain += log_likelihood_change(work.trial[j], chain.frequency[j], chain.first[j], chain.second[j])

    accepted = inside & (log(uniform(chain.random)) < gain)
    chain.pi[0] = where(accepted, new, pi)
    chain.pi_steps[1] = adapt(chain.pi_steps[1], accepted, rate)
    factor = where(accepted, 1.0 + stretch, 1.0)
    for j in range(populations):
        chain.frequency[j] = where(accepted, work.trial[j], chain.frequency[j])
        work.deviation[j] *= factor
        work.gradient[j] *= factor
