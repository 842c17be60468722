"""Branch-free elementary functions on lanes. The C library's would be called one lane at a time."""

import math

from baypass_core.kernels.compiler import inlined
from baypass_core.kernels.lanes import Floats, Rows, as_bits, as_float, full, sqrt, to_float, where

TINY = 1e-30
IMPOSSIBLE = -1e20  # stands for log 0, and still adds and multiplies without overflow


@inlined
def minimum(a: Floats, b: Floats) -> Floats:
    """The lesser of each lane's values."""
    return where(a < b, a, b)


@inlined
def maximum(a: Floats, b: Floats) -> Floats:
    """The greater of each lane's values."""
    return where(a > b, a, b)


@inlined
def clip(x: Floats, low: Floats, high: Floats) -> Floats:
    """x, held between two limits."""
    return minimum(maximum(x, low), high)


@inlined
def magnitude(x: Floats) -> Floats:
    """The absolute value."""
    return as_float(as_bits(x) & 0x7FFFFFFF)


@inlined
def log_ratio(a: Floats, b: Floats) -> Floats:
    """log(a / b) for positive a and b, to full relative precision however close they are.

    The difference of the bit patterns gives the power of two that brings a within a factor 1.5 of b.
    The rest is 2 artanh(s) with s = (a − b) / (a + b), by a Chebyshev fit on |s| ≤ 0.2.
    """
    octaves = (as_bits(a) - as_bits(b) + 0x00400000) & 0xFF800000
    a = as_float(as_bits(a) - octaves)
    s = (a - b) / (a + b)
    q = s * s
    rest = s * (2.0 + q * (0.666667134 + q * (0.399790177 + q * 0.299556043)))
    return to_float(octaves) * (math.log(2.0) / 2.0**23) + rest


@inlined
def log(x: Floats) -> Floats:
    """The natural logarithm."""
    return log_ratio(x, full(x, 1.0))


@inlined
def exp(x: Floats) -> Floats:
    """eˣ to 2 × 10⁻⁷, with x held within ±60 so that no result is infinite or subnormal."""
    octaves = clip(x, -60.0, 60.0) * (1.0 / math.log(2.0))
    # Adding 1.5 × 2²³ rounds to a whole number and leaves it in the low bits.
    rounded = octaves + 12582912.0
    r = octaves - (rounded - 12582912.0)
    rest = 0.693147181 + r * (0.24022349 + r * (0.0555038097 + r * (0.00966636953 + r * 0.00133813314)))
    return as_float(as_bits(1.0 + r * rest) + (as_bits(rounded) << 23))


@inlined
def sigmoid(x: Floats) -> Floats:
    """The logistic function, which is the inverse of the logit."""
    return 1.0 / (1.0 + exp(-x))


@inlined
def mills_ratio(t: Floats) -> Floats:
    """The normal upper tail over the normal density at t ≥ 0, to 2 × 10⁻⁶: a Chebyshev fit in 4 / (4 + t)."""
    r = 4.0 / (4.0 + t)
    high = 0.234606035 + r * (-0.0910045643 + r * (0.345539654 + r * (-0.18020125 + r * 0.0208163971)))
    return r * (0.250000365 + r * (0.249941118 + r * (0.235922443 + r * (0.187693585 + r * high))))


@inlined
def log_mean_ratio(slope: Floats, curvature: Floats, low: Floats, high: Floats) -> Floats:
    """log of the mean of exp(β·slope − β²·curvature / 2) over β uniform on [low, high].

    The integrand's peak on the interval is factored out, so the result is finite for any signal.
    """
    root = sqrt(curvature)
    centre = slope / curvature
    peak = clip(centre, low, high)
    to_low, to_high = magnitude(low - centre) * root, magnitude(high - centre) * root
    near, far = minimum(to_low, to_high), maximum(to_low, to_high)
    width = (high - low) * root
    inside = (low < centre) & (centre < high)
    far_tail = mills_ratio(far) * exp(-0.5 * where(inside, far * far, width * (near + far)))
    near_tail = mills_ratio(near)
    area = where(inside, math.sqrt(2.0 * math.pi) - near_tail * exp(-0.5 * near * near), near_tail) - far_tail
    # On a very short interval the two tails cancel, and the midpoint is exact to rounding.
    short = width * (1.0 + near) < 0.02
    at = where(short, 0.5 * (low + high), peak)
    return at * (slope - 0.5 * at * curvature) + where(short, 0.0, log_ratio(area, width))


@inlined
def weighted_sum(weights: Floats, values: Rows, count: int) -> Floats:
    """Σ weights[k] · values[k], in two running sums so that neither waits for the other."""
    even = odd = full(values[0], 0.0)
    for k in range(0, count - 1, 2):
        even += weights[k] * values[k]
        odd += weights[k + 1] * values[k + 1]
    if count % 2:
        even += weights[count - 1] * values[count - 1]
    return even + odd


@inlined
def dot(left: Rows, right: Rows, count: int) -> Floats:
    """The inner product over the first `count` rows."""
    total = full(left[0], 0.0)
    for k in range(count):
        total += left[k] * right[k]
    return total
