"""The update of one population's latent frequency α*, and the likelihood that every update shares."""

from baypass_core.kernels.arithmetic import (
    IMPOSSIBLE,
    TINY,
    clip,
    exp,
    log_ratio,
    magnitude,
    maximum,
    minimum,
)
from baypass_core.kernels.compiler import inlined
from baypass_core.kernels.lanes import Floats, Rows, Scalar, sqrt, where
from baypass_core.kernels.random import uniform

# The scale of the logistic distribution that is closest to a standard normal one.
LOGISTIC_SCALE = 0.58


@inlined
def informative_size(first: Floats, second: Floats) -> Floats:
    """The sample size, for sizing steps. With one allele α* is mostly where the likelihood is flat."""
    return where(minimum(first, second) > 0.0, 1.0, 0.2) * (first + second)


@inlined
def log_share_change(new: Floats, old: Floats) -> Floats:
    """What one observed copy of an allele adds to the log likelihood when its frequency moves."""
    return log_ratio(clip(new, TINY, 1.0), clip(old, TINY, 1.0)) - IMPOSSIBLE * minimum(new, 0.0)


@inlined
def log_likelihood_change(new: Floats, old: Floats, first: Floats, second: Floats) -> Floats:
    """The change in log αᶠⁱʳˢᵗ (1 − α)ˢᵉᶜᵒⁿᵈ, where α is α* clipped to [0, 1]."""
    return first * log_share_change(new, old) + second * log_share_change(1.0 - new, 1.0 - old)


@inlined
def conditional_mode(
    mean: Floats, precision: Floats, near: Floats, far: Floats, power: Floats
) -> tuple[Floats, Floats, Floats]:
    """The mode of N(x; mean, 1 / precision) xᵖᵒʷᵉʳ (1 − x)ᶠᵃʳ, where `power` is about `near`.

    The mass must lie nearer 0 than 1. Then (1 − x)ᶠᵃʳ is close to a normal factor and the mode solves a
    quadratic. Also returns the slope at zero and the curvature of the log of both normal factors.
    """
    prior_copies = 0.25 * precision
    total = near + far + prior_copies
    steepness = total / clip(far + prior_copies * (1.0 - mean), 0.5 * total, total)
    curvature = precision + far * steepness * steepness
    slope = mean * precision + far * steepness * (steepness - 2.0)
    spread = sqrt(slope * slope + 4.0 * curvature * power) + magnitude(slope)
    rising = slope >= 0.0
    return where(rising, 0.5 * spread, 2.0 * power) / where(rising, curvature, spread), slope, curvature


@inlined
def fit_conditional(
    mean: Floats, precision: Floats, root: Floats, near: Floats, far: Floats
) -> tuple[Floats, Floats, Floats]:
    """Mode and both rates of a two-piece logistic close to N(x; mean, 1 / precision) xⁿᵉᵃʳ (1 − x)ᶠᵃʳ.

    With `near` = 0 the likelihood is flat below zero, so the density has a kink there.
    `root` is √precision. Only the acceptance rate depends on the constants here.
    """
    seen = near > 0.0
    barrier = where(seen, near + 0.3, 0.0)
    mode, slope, curvature = conditional_mode(mean, precision, near, far, barrier)
    rate = sqrt(curvature + barrier / maximum(mode * mode, 1e-18)) * (1.0 / LOGISTIC_SCALE)
    skew = where(near < 2.5, 0.15, 0.06) * rate

    # Without the allele, each side is the prior's own, or steeper where the kink is within reach.
    prior_rate = root * (1.0 / LOGISTIC_SCALE)
    below, above = prior_rate + 0.8 * precision * maximum(mean, 0.0), rate + 0.8 * maximum(-slope, 0.0)
    depth = maximum(-mean, 0.0)
    kinked = maximum(
        prior_rate, where(mean < 0.0, above, below) / (1.0 + 0.4 * (depth * above + mode * below))
    )
    left = where(seen, rate + skew, where(mean < 0.0, prior_rate, kinked))
    right = where(seen, rate - skew, where(mean < 0.0, kinked, above))
    return where(seen, mode, mode - depth), left, right


@inlined
def update_frequency(
    current: Floats,
    mean: Floats,
    precision: Floats,
    root: Floats,
    first: Floats,
    second: Floats,
    scatter: Scalar,
    stream: Rows,
) -> Floats:
    """One Metropolis-Hastings step for α*, whose prior given the other populations is N(mean, 1 / precision).

    The proposal is over-relaxed: it mirrors the current quantile of the fitted logistic and adds noise of
    half-width `scatter`. At 1 that is an independent draw.
    """
    flipped = first - second + 0.5 * precision * (mean - 0.5) > 0.0
    x, mean = where(flipped, 1.0 - current, current), where(flipped, 1.0 - mean, mean)
    near, far = where(flipped, second, first), where(flipped, first, second)
    mode, left, right = fit_conditional(mean, precision, root, near, far)
    left_mass = right / (left + right)

    # A point's tail is the logistic's own, ½ at the mode; its density is tail × (1 − tail).
    was_left = x < mode
    distance = (x - mode) * where(was_left, -left, right)
    odds = exp(-distance)
    rest = 1.0 / (1.0 + odds)
    quantile = where(was_left, 2.0 * left_mass * odds * rest, 1.0 - 2.0 * (1.0 - left_mass) * odds * rest)

    quantile = magnitude(1.0 - quantile + scatter * (2.0 * uniform(stream) - 1.0))
    quantile = clip(minimum(quantile, 2.0 - quantile), 2.0**-24, 1.0 - 2.0**-24)
    is_left = quantile < left_mass
    tail = 0.5 * where(is_left, quantile, 1.0 - quantile) / where(is_left, left_mass, 1.0 - left_mass)
    new = mode + log_ratio(1.0 - tail, tail) / where(is_left, -left, right)

    gain = log_likelihood_change(new, x, near, far) + 0.5 * precision * (x - new) * (x + new - 2.0 * mean)
    accepted = log_ratio(uniform(stream) * tail * (1.0 - tail), rest * rest) < gain - distance
    return where(accepted, where(flipped, 1.0 - new, new), current)
