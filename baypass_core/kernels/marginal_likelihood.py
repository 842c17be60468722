"""The likelihood of one population's counts, averaged over a normally distributed latent α*."""

import math

from baypass_core.kernels.arithmetic import exp, log, log_ratio, magnitude, maximum, mills_ratio, minimum
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.frequency import conditional_mode
from baypass_core.kernels.lanes import Floats, sqrt, where

ROOT_TWO_PI = math.sqrt(2.0 * math.pi)


@subroutine
def normal_below(t: Floats) -> tuple[Floats, Floats]:
    """Φ(t) and φ(t). For t < 0 both are multiplied by exp(t² / 2), so that neither underflows."""
    ratio = mills_ratio(magnitude(t))
    density = where(t < 0.0, 1.0, exp(-0.5 * t * t)) * (1.0 / ROOT_TWO_PI)
    return where(t < 0.0, ratio * density, 1.0 - ratio * density), density


@inlined
def expansion_point(mean: Floats, precision: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """α and 1 − α near the integrand's mode within (0, 1). Half a copy keeps them off the boundary."""
    first, second = maximum(first, 0.5), maximum(second, 0.5)
    flipped = first - second + 0.5 * precision * (mean - 0.5) > 0.0
    near, far = where(flipped, second, first), where(flipped, first, second)
    mode = conditional_mode(where(flipped, 1.0 - mean, mean), precision, near, far, near)[0]
    return where(flipped, 1.0 - mode, mode), where(flipped, mode, 1.0 - mode)


@subroutine
def marginal_likelihood(
    mean: Floats, precision: Floats, first: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """log ∫ N(α*; mean, 1 / precision) αᶠⁱʳˢᵗ (1 − α)ˢᵉᶜᵒⁿᵈ dα* up to a constant, and its slope in the mean.

    With both alleles seen this is Laplace's approximation to second order. With one, the normal integrand is
    cut off at the boundary, and the prior's mass beyond it, where the likelihood is 1, is added.
    """
    flipped = first > second
    mean, minor, major = where(flipped, 1.0 - mean, mean), minimum(first, second), maximum(first, second)
    x, y = expansion_point(mean, precision, minor, major)
    over_x, over_y = 1.0 / x, 1.0 / y
    minor_curvature, major_curvature = minor * over_x * over_x, major * over_y * over_y
    variance = 1.0 / (precision + minor_curvature + major_curvature)
    gradient = (mean - x) * precision + minor * over_x - major * over_y
    step = gradient * variance
    # Half the log likelihood's third derivative, and a sixth of minus its fourth.
    third = minor_curvature * over_x - major_curvature * over_y
    fourth = minor_curvature * over_x * over_x + major_curvature * over_y * over_y
    skew = precision * variance * variance * third
    # Relative to the likelihood's peak, so that float32 keeps the digits of large counts.
    peak = minor / (minor + major + 1e-6)
    major_term = major * log_ratio(y, 1.0 - peak)
    inside = minor * log_ratio(x, maximum(peak, 1e-9)) + major_term
    inside += 0.5 * (gradient * step - precision * (x - mean) * (x - mean))

    sd, root = sqrt(variance), sqrt(precision)
    cut = (x + step) / sd
    kept, density = normal_below(cut)
    lost = normal_below(-mean * root)[0]
    at_boundary = -0.5 * precision * mean * mean
    seen = minor > 0.0
    # The terms of second order fade out as the boundary comes to cut the integrand.
    correction = variance * (third * step + variance * (third * variance * third * (5 / 6) - 0.75 * fourth))
    inside += where(seen, 1.0, 2.0 * kept - 1.0) * correction
    expanded_at_zero = major_term + x * (major * over_y - 0.5 * x * major_curvature)
    inside = where(seen | (cut >= 0.0), inside, at_boundary + expanded_at_zero)
    outside = where(seen, inside, where(mean > 0.0, at_boundary, 0.0))
    smaller = exp(-magnitude(inside - outside))
    inside_mass = where(seen, 1.0, kept) * sd * root * where(inside < outside, smaller, 1.0)
    mass = inside_mass + where(seen, 0.0, lost) * where(inside < outside, 1.0, smaller)

    likelihood_slope = -major * over_y - major_curvature * (step + sd * density / kept)
    likelihood_slope += where(cut < 0.0, 0.0, skew * kept)
    slope = where(seen, (x + step - mean) * precision + skew, likelihood_slope * inside_mass / mass)
    return maximum(inside, outside) + log(mass), where(flipped, -slope, slope)
