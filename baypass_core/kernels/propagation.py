"""Expectation propagation (Minka 2001): a normal approximation of α*'s posterior, with π and β given.

Each population's likelihood is replaced by a normal factor, its site, with the precision N / s². The
posterior of d = α* − π − βz then has the covariance s²(Λ + N)⁻¹. A population's cavity is its posterior
without its own site, and the site is right when it moves the cavity as the true likelihood does.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.arithmetic import clip, dot, log, maximum, sigmoid
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.lanes import Floats, Rows, after, full, sqrt
from baypass_core.kernels.marginal_likelihood import marginal_likelihood

# A site is at most this many times as precise as its cavity, which float32 can then still recover.
SHARPEST_SITE = 1000.0


class Sites(NamedTuple):
    """The sites of all populations: J rows each, but for the first and last. Variances are in units of s²."""

    counts: Rows  # for each population and term of its likelihood: both alleles' counts, and a log weight
    terms: int
    size: Rows  # N
    location: Rows  # N times the site's mean
    variance: Rows  # the diagonal of (Λ + N)⁻¹
    cavity: Rows  # the cavity's variance
    residual: Rows  # this and `step` are room to work in, with one row to spare
    step: Rows
    factor: Rows  # Cholesky's, of Λ + N: its rows up to the diagonal, which holds the reciprocal


class Point(NamedTuple):
    """Values of π and β, with the posterior means there."""

    pi: Floats
    beta: Floats
    covariate: Rows  # z
    deviation: Rows  # d
    gradient: Rows  # Λd


@inlined
def site_rows(populations: int) -> int:
    """The rows that `Sites` takes beside the counts. The factor has room for a row that pairs its last."""
    return 6 * populations + 2 + ((populations + 1) * (populations + 2) >> 1)


@inlined
def sites_at(counts: Rows, terms: int, scratch: Rows, j: int) -> Sites:
    """The site approximations of `j` populations, laid out in `scratch`."""
    return Sites(
        counts,
        terms,
        scratch,
        after(scratch, j),
        after(scratch, 2 * j),
        after(scratch, 3 * j),
        after(scratch, 4 * j),
        after(scratch, 5 * j + 1),
        after(scratch, 6 * j + 2),
    )


@inlined
def prior_mean(point: Point, j: int) -> Floats:
    """π + βz, the prior mean of α* in population j."""
    return point.pi + point.beta * point.covariate[j]


@inlined
def site_evidence(sites: Sites, j: int, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """`marginal_likelihood` of population j, summed over the terms of its likelihood."""
    counts = after(sites.counts, 3 * sites.terms * j)
    value, slope = marginal_likelihood(mean, precision, counts[0], counts[1])
    value += counts[2]
    for at in range(3, 3 * sites.terms, 3):
        other, other_slope = marginal_likelihood(mean, precision, counts[at], counts[at + 1])
        other += counts[at + 2]
        share = sigmoid(other - value)
        value = maximum(value, other) - log(maximum(share, 1.0 - share))
        slope += share * (other_slope - slope)
    return value, slope


@inlined
def factor_row(sites: Sites, j: int) -> Rows:
    """Row j of the triangular factor, which is stored packed."""
    return after(sites.factor, j * (j + 1) >> 1)


@subroutine
def substitute(sites: Sites, upper: Rows, lower: Rows, start: int, stop: int) -> None:
    """Forward substitution with rows `start` to `stop` of the factor, for two vectors that begin at `start`.

    It takes two rows at a time, so that each value that is loaded serves twice. Memory bounds its speed.
    """
    for k in range(0, stop - start, 2):
        row = after(factor_row(sites, start + k), start)
        following = after(factor_row(sites, start + k + 1), start)
        a, b, c, d = upper[k], lower[k], upper[k + 1], lower[k + 1]
        for i in range(k):
            a, c = a - upper[i] * row[i], c - upper[i] * following[i]
            b, d = b - lower[i] * row[i], d - lower[i] * following[i]
        a, b = a * row[k], b * row[k]
        upper[k], upper[k + 1] = a, (c - a * following[k]) * following[k + 1]
        lower[k], lower[k + 1] = b, (d - b * following[k]) * following[k + 1]


@subroutine
def factorise(precision: NDArray[np.float32], sites: Sites) -> Floats:
    """Bring `factor`, `variance` and `cavity` up to date with `size`.

    Returns the part of the log evidence that depends on neither π nor β: that of the determinants.
    """
    populations = len(precision)
    for j in range(0, populations, 2):
        upper, lower, partner = factor_row(sites, j), factor_row(sites, j + 1), min(j + 1, populations - 1)
        # An odd last row is paired with one that has zeros beside its diagonal.
        is_real = np.float32(partner - j)
        for k in range(j + 1):
            upper[k], lower[k] = precision[j, k], precision[partner, k] * is_real
        substitute(sites, upper, lower, 0, j)
        upper[j] = 1.0 / sqrt(maximum(precision[j, j] + sites.size[j] - dot(upper, upper, j), 1e-6))
        lower[j] = (lower[j] - dot(lower, upper, j)) * upper[j]
        pivot = precision[partner, partner] + sites.size[partner] - dot(lower, lower, j + 1)
        lower[j + 1] = 1.0 / sqrt(maximum(pivot, 1e-6))

    # The variances are the squared lengths of the columns of the factor's inverse.
    total, upper, lower = full(sites.size[0], 0.0), sites.residual, sites.step
    for j in range(populations):
        if j % 2 == 0:
            for k in range(populations + 1 - j):
                upper[k], lower[k] = k == 0, k == 1
            substitute(sites, upper, lower, j, populations)
        column = after(lower, 1) if j % 2 else upper
        sites.variance[j] = variance = dot(column, column, populations - j)
        sites.cavity[j] = variance / maximum(1.0 - sites.size[j] * variance, 0.1 / SHARPEST_SITE)
        total += 0.5 * log(column[0] * column[0] * sites.cavity[j] / variance)
    return total


@subroutine
def solve(sites: Sites, populations: int, vector: Rows) -> None:
    """vector ← (Λ + N)⁻¹ vector."""
    for j in range(populations):
        row = factor_row(sites, j)
        vector[j] = (vector[j] - dot(row, vector, j)) * row[j]
    for j in range(populations - 1, -1, -1):
        row = factor_row(sites, j)
        vector[j] = value = vector[j] * row[j]
        for k in range(j):
            vector[k] -= row[k] * value


@subroutine
def posterior_mean(sites: Sites, populations: int, point: Point) -> None:
    """Set d and Λd to what the sites make them."""
    for j in range(populations):
        point.deviation[j] = point.gradient[j] = sites.location[j] - sites.size[j] * prior_mean(point, j)
    solve(sites, populations, point.deviation)
    for j in range(populations):
        point.gradient[j] -= sites.size[j] * point.deviation[j]


@subroutine
def refit_sites(precision: NDArray[np.float32], sites: Sites, point: Point) -> Floats:
    """Match each site to the slopes of its evidence, at the cavity's mean and one SD to either side.

    All else is then brought up to date. Returns what `factorise` does.
    """
    populations = len(precision)
    variance = point.pi * (1.0 - point.pi)
    for j in range(populations):
        cavity = sites.cavity[j]
        mean = prior_mean(point, j) + point.deviation[j] - cavity * point.gradient[j]
        sd, inverse = sqrt(variance * cavity), 1.0 / (variance * cavity)
        below = site_evidence(sites, j, mean - sd, inverse)[1]
        above = site_evidence(sites, j, mean + sd, inverse)[1]
        slope = site_evidence(sites, j, mean, inverse)[1]
        sharpening = 1.0 / clip(1.0 - 0.5 * sd * (below - above), 1.0 / SHARPEST_SITE, 1.0)
        sites.size[j] = (sharpening - 1.0) / cavity
        sites.location[j] = sites.size[j] * mean + slope * variance * sharpening
    determinants = factorise(precision, sites)
    posterior_mean(sites, populations, point)
    return determinants


@subroutine
def log_evidence(sites: Sites, populations: int, point: Point) -> tuple[Floats, Floats]:
    """The log evidence of π and β but for `factorise`'s part, from a guess of d and Λd that it improves.

    The sites keep their precisions and are moved once. The second value is what that move adds to the
    first, so it shows how far the guess was from a fixed point.
    """
    variance, deviation, gradient = point.pi * (1.0 - point.pi), point.deviation, point.gradient
    scale, total = 1.0 / variance, full(variance, 0.0)
    for j in range(populations):
        cavity, slope = sites.cavity[j], gradient[j]
        offset = deviation[j] - cavity * slope
        value, wanted = site_evidence(sites, j, prior_mean(point, j) + offset, scale / cavity)
        total += value - 0.5 * scale * slope * offset
        sites.residual[j] = sites.step[j] = (wanted * variance - slope) * (1.0 + sites.size[j] * cavity)
    solve(sites, populations, sites.step)

    gain = full(variance, 0.0)
    for j in range(populations):
        residual, step = sites.residual[j], sites.step[j]
        gain += residual * (step - residual * sites.variance[j])
        deviation[j] += step
        gradient[j] += residual - sites.size[j] * step
    return total + 0.5 * scale * gain, 0.5 * scale * gain
