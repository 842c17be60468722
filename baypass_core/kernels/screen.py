"""Approximate Bayes factors, by quadrature over π and β of the evidence in propagation.py.

Given π the log evidence is concave in β, or with genotype likelihoods nearly so. It is followed outwards from
zero in a few steps, each of which gives its value and slope. A cubic joins the steps, and a parabola
continues the last.

The sites are fitted at β = 0 and the middle of the grid of π. Fitting them again costs J³, but moving them
while they keep their precisions only J², and the evidence is stationary in those precisions. So the caller
says how often they are fitted again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import roots_sh_legendre

from baypass_core.kernels.arithmetic import clip, dot, exp, magnitude, maximum, minimum
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.lanes import Floats, Rows, after, full, look_up, rows, sqrt, where
from baypass_core.kernels.propagation import (
    Point,
    Sites,
    log_evidence,
    posterior_mean,
    refit_sites,
    site_rows,
    sites_at,
    solve,
)

FIRST_FITS = 2
STEP_SDS = 2.0
TAIL_DROP = 5.0  # nats: where the parabola ends
# Gauss and Legendre's rule on [0, 1]. It fails on a segment that is more than about this many SDs long.
NODES, WEIGHTS = (tuple(each.astype(np.float32)) for each in roots_sh_legendre(6))
LONGEST_SDS = 10.0
# The log of a unit, and in that unit the integrals over β's prior of the evidence times 1, β and β², and
# times three signs of error: its distance from the parabola at β = 0, how unsettled the sites or how long
# the step was, and lying beyond the last step.
INTEGRALS = 7


class Screen(NamedTuple):
    """What all SNPs share in one launch of the screen."""

    precision: NDArray[np.float32]  # Λ
    drift: NDArray[np.float32]  # the diagonal of Ω
    covariates: NDArray[np.float32]  # KJ of z
    low: np.float32  # the ends of β's prior, on either side of zero
    high: np.float32
    rising_steps: int  # of β, on the side to which the evidence rises
    falling_steps: int
    pi_refits: int  # of the sites, at each π
    beta_refits: int  # the same at each step of β


class Knot(NamedTuple):
    """The log evidence over that at β = 0, at some distance from zero on one side."""

    distance: Floats
    value: Floats
    slope: Floats
    unsettled: Floats  # how far the sites were from a fixed point


def screen_rows(populations: int, beta_refits: int) -> int:
    """The rows of scratch space that the screen of one SNP needs."""
    return 11 * populations + site_rows(populations) * (2 if beta_refits else 1)


@inlined
def add_segment(
    start: Knot, stop: Knot, sign: Floats, score: Floats, information: Floats, is_tail: bool, integrals: Rows
) -> None:
    """Add to the `INTEGRALS` between two knots, along the cubic that joins them, below its tangents."""
    length, rise = stop.distance - start.distance, stop.value - start.value
    unit = maximum(integrals[0], stop.value)
    shrinkage = exp(integrals[0] - unit)
    integrals[0] = unit
    for row in range(1, INTEGRALS):
        integrals[row] *= shrinkage
    too_long = minimum((start.slope - stop.slope) * length * (1.0 / LONGEST_SDS**2), 1.5)
    too_long *= too_long
    for node in range(len(NODES)):
        x = full(length, NODES[node])
        y, beta = 1.0 - x, sign * (start.distance + x * length)
        cubic = rise * x * (3.0 - 2.0 * x) + length * y * (start.slope * y - stop.slope * x)
        value = start.value + x * minimum(cubic, maximum(start.slope * length, rise))
        value = minimum(value, stop.value - stop.slope * length * y)
        mass = exp(value - unit) * length * WEIGHTS[node]
        integrals[1] += mass
        integrals[2] += mass * beta
        integrals[3] += mass * beta * beta
        integrals[4] += mass * magnitude(value - beta * (score - 0.5 * beta * information))
        integrals[5] += mass * (y * start.unsettled + x * stop.unsettled + too_long * too_long)
        if is_tail:
            integrals[6] += mass


@subroutine
def integrate_effect(
    screen: Screen, sites: Sites, null: Point, origin: Floats, determinants: Floats, work: Rows, out: Rows
) -> None:
    """Fill `out` with the `INTEGRALS` at the π and for the covariate of `null`.

    `origin` and `determinants` are the two parts of the log evidence there.
    """
    populations, pi, z = len(screen.precision), null.pi, null.covariate
    pair, scale, width = 2 * populations, 1.0 / (pi * (1.0 - pi)), screen.high - screen.low
    # Each holds d and then Λd: their derivatives at β = 0 and over the last step, and their last two values.
    response, trend, last, trial = work, after(work, pair), after(work, 2 * pair), after(work, 3 * pair)
    moved = (
        sites_at(sites.counts, sites.terms, after(work, 4 * pair), populations)
        if screen.beta_refits
        else sites
    )
    for j in range(populations):
        response[j] = -sites.size[j] * z[j]
    solve(sites, populations, response)
    for j in range(populations):
        response[populations + j] = -sites.size[j] * (z[j] + response[j])
    score = scale * dot(z, null.gradient, populations)
    information = maximum(-scale * dot(z, after(response, populations), populations), 1e-3 / (width * width))

    for side in range(2):
        sign, zero = where(score > 0.0, 1.0, -1.0) * (1 - 2 * side), full(pi, 0.0)
        for j in range(pair):
            last[j], trend[j] = null.deviation[j], sign * response[j]
        for j in range(populations):
            moved.cavity[j] = sites.cavity[j]
        end, curvature = where(sign > 0.0, screen.high, -screen.low), information
        knot, steps = (
            Knot(zero, zero, sign * score, zero),
            screen.falling_steps if side else screen.rising_steps,
        )
        for step in range(steps + 1):
            room = maximum(end - knot.distance, 1e-5 * width)
            if step < steps:
                # A distant peak is approached by halves, and a near end of the prior by equal steps.
                length = maximum(STEP_SDS / sqrt(curvature), 0.5 * knot.slope / curvature)
                length = minimum(length, room / (steps - step))
                for j in range(pair):
                    trial[j] = last[j] + length * trend[j]
                point = Point(pi, sign * (knot.distance + length), z, trial, after(trial, populations))
                change = zero
                for _ in range(screen.beta_refits):
                    change = refit_sites(screen.precision, moved, point) - determinants
                value, gain = log_evidence(moved, populations, point)
                for j in range(pair):
                    trend[j], last[j] = (trial[j] - last[j]) / length, trial[j]
                # What concavity rules out is an error of the approximation.
                value, tangent = value - origin + change, knot.value + knot.slope * length
                unsettled = minimum(magnitude(gain) + maximum(value - tangent, 0.0), 10.0)
                if sites.terms == 1:
                    value = minimum(value, tangent)
                slope = sign * scale * dot(z, point.gradient, populations)
                slope = minimum(slope, (value - knot.value) / length)
            else:
                length = (
                    knot.slope + sqrt(knot.slope * knot.slope + 2.0 * TAIL_DROP * curvature)
                ) / curvature
                length = clip(length, 1e-5 * width, room)
                slope, unsettled = knot.slope - curvature * length, knot.unsettled
                value = knot.value + 0.5 * length * (knot.slope + slope)
            new = Knot(knot.distance + length, value, slope, unsettled)
            add_segment(knot, new, sign, score, information, step == steps, out)
            # A step is at most three times as long as the one before.
            knot, curvature = new, maximum((knot.slope - slope) / length, curvature * (1.0 / 9.0))


@inlined
def screen_at(
    screen: Screen,
    counts: NDArray[np.float32],
    grid: NDArray[np.float32],
    tested: NDArray[np.uint32],
    result: NDArray[np.float32],
    scratch: NDArray[np.float32],
    place: tuple[int, ...],
    scratch_place: tuple[int, ...],
) -> None:
    """Integrate the evidence over β for one block of SNPs, at each π of their `grid`.

    `counts` holds those of `Sites`, and `tested` where each z starts. `result` is zeroed. For each
    π it gets the log evidence at β = 0, the sites' distance from a fixed point there, and every tested
    covariate's `INTEGRALS`.
    """
    populations, z = len(screen.precision), rows(scratch, scratch_place)
    deviation, gradient = after(z, populations), after(z, 2 * populations)
    terms = counts.shape[1] // (3 * populations)
    sites = sites_at(rows(counts, place), terms, after(z, 3 * populations), populations)
    work = after(sites.size, site_rows(populations))
    middle = rows(grid, place)[grid.shape[1] >> 1]
    determinants = zero = full(middle, 0.0)
    # Before there are sites, a population's cavity is its prior.
    for j in range(populations):
        sites.cavity[j], z[j], deviation[j], gradient[j] = screen.drift[j], zero, zero, zero
    for _ in range(FIRST_FITS):
        determinants = refit_sites(screen.precision, sites, Point(middle, zero, z, deviation, gradient))

    for node in range(grid.shape[1]):
        pi, out = rows(grid, place)[node], after(rows(result, place), node * result.shape[1] // grid.shape[1])
        null = Point(pi, zero, z, deviation, gradient)
        posterior_mean(sites, populations, null)
        log_evidence(sites, populations, null)  # for its move of the sites
        for _ in range(screen.pi_refits):
            determinants = refit_sites(screen.precision, sites, null)
        origin, gain = log_evidence(sites, populations, null)
        out[0], out[1] = origin + determinants, magnitude(gain)
        for k in range(tested.shape[1]):
            for j in range(populations):
                z[j] = look_up(screen.covariates, rows(tested, place)[k] + j)
            integrate_effect(screen, sites, null, origin, determinants, work, after(out, 2 + INTEGRALS * k))
