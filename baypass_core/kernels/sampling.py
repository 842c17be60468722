"""Whole chains with Ω fixed: warm up, then draw and keep what the caller asked for."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.arithmetic import clip
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.controls import (
    BATCHES,
    CONTROL_ROWS,
    CONTROLS,
    add_controls,
    controlled_mean,
    evaluate_controls,
)
from baypass_core.kernels.effects import regression
from baypass_core.kernels.lanes import Floats, Rows, Scalar, after, rows, sqrt, where
from baypass_core.kernels.state import Chains, Model, Work, chains_at, work_at, work_rows
from baypass_core.kernels.sweep import prepare, sweep


class Plan(NamedTuple):
    """The length of a chain, and how far its over-relaxed proposals scatter."""

    warm_up: int
    draws: int  # a multiple of BATCHES
    scatter: np.float32


class Record(NamedTuple):
    """Zeroed arrays (blocks, rows, LANES) for the kernel to fill. One with no rows is not wanted.

    Moments take two rows: the mean, then the sum of squared deviations from it.
    """

    beta: Rows  # K moments
    summary: Rows  # moments of π and of XtX, then XtX's controlled mean and its squared standard error
    by_population: (
        Rows  # with `summary`, for each population: moments of α, the means of Λd / s and of 0 < α < 1
    )
    copies: Rows  # J moments of the number of first alleles in the sample
    slopes: Rows  # for each draw, the slope and curvature of the first effect's log density
    frequencies: Rows  # for each draw, J of α
    deviations: Rows  # for each draw, J of d / s


def scratch_rows(populations: int, effects: int) -> int:
    """The rows of scratch space that one chain needs."""
    return work_rows(populations, effects) + populations + 2 + BATCHES + CONTROL_ROWS


@inlined
def add_moments(moments: Rows, row: int, value: Floats, share: Scalar) -> None:
    """Welford's update, where `share` is one over the number of draws so far."""
    residual = value - moments[row]
    moments[row] += share * residual
    moments[row + 1] += residual * (value - moments[row])


@subroutine
def summarise(
    model: Model, chain: Chains, work: Work, summary: Rows, by_population: Rows, batch: int, share: Scalar
) -> None:
    """Add the current draw to `Record.summary`, `Record.by_population` and the sums of the controls."""
    populations = len(model.totals)
    typical, terms = work.rest, after(work.rest, populations + 2)
    evaluate_controls(model, chain, work, typical, terms)
    add_moments(summary, 0, chain.pi[0], share)
    add_moments(summary, 2, terms[CONTROLS], share)
    terms[CONTROLS] -= typical[populations + 1]  # so that float32 sums of squares keep their digits
    add_controls(after(terms, BATCHES), terms, batch)
    for j in range(populations):
        x = chain.frequency[j]
        add_moments(by_population, 4 * j, clip(x, 0.0, 1.0), share)
        by_population[4 * j + 2] += share * (work.trial[j] - by_population[4 * j + 2])
        by_population[4 * j + 3] += share * (
            where((x > 0.0) & (x < 1.0), 1.0, 0.0) - by_population[4 * j + 3]
        )


@inlined
def count_copies(model: Model, chain: Chains, copies: Rows, share: Scalar) -> None:
    """Beyond the k₁ + k₀ chromosomes that were read, each carries the first allele with probability α."""
    for j in range(len(model.hidden)):
        if model.hidden[j]:
            x, unseen = (
                clip(chain.frequency[j], 0.0, 1.0),
                chain.limits[3 * j + 2] - chain.first[j] - chain.second[j],
            )
            add_moments(copies, 2 * j, chain.first[j] + unseen * x, share)
            copies[2 * j + 1] += unseen * x * (1.0 - x)
        else:
            copies[2 * j] = chain.first[j]


@inlined
def add_warm_up_means(model: Model, chain: Chains, work: Work, share: Scalar) -> None:
    """Running means of Λd, π and XtX, about which the control variates are built."""
    populations, typical, pi = len(model.totals), work.rest, chain.pi[0]
    xtx = work.deviation[0] * work.gradient[0]
    for j in range(populations):
        typical[j] += share * (work.gradient[j] - typical[j])
        if j:
            xtx += work.deviation[j] * work.gradient[j]
    typical[populations] += share * (pi - typical[populations])
    typical[populations + 1] += share * (xtx / (pi * (1.0 - pi)) - typical[populations + 1])


@inlined
def keep_draw(
    model: Model, plan: Plan, chain: Chains, work: Work, record: Record, place: tuple[int, ...], draw: int
) -> None:
    """Add the chain's state to those fields of `record` that were asked for."""
    populations, share = len(model.totals), np.float32(1.0) / np.float32(draw + 1)
    for k in range(len(model.axes)):
        add_moments(rows(record.beta, place), 2 * k, chain.beta[k], share)
    if record.summary.shape[1]:
        batch = draw * BATCHES // plan.draws
        summarise(
            model, chain, work, rows(record.summary, place), rows(record.by_population, place), batch, share
        )
    if record.copies.shape[1]:
        count_copies(model, chain, rows(record.copies, place), share)
    if record.slopes.shape[1]:
        slopes = rows(record.slopes, place)
        slopes[2 * draw], slopes[2 * draw + 1] = regression(model, chain, work, 0)
    if record.frequencies.shape[1]:
        for j in range(populations):
            rows(record.frequencies, place)[draw * populations + j] = clip(chain.frequency[j], 0.0, 1.0)
    if record.deviations.shape[1]:
        root = sqrt(1.0 / (chain.pi[0] * (1.0 - chain.pi[0])))
        for j in range(populations):
            rows(record.deviations, place)[draw * populations + j] = work.deviation[j] * root


@inlined
def sample_at(
    model: Model,
    plan: Plan,
    chains: Chains,
    record: Record,
    scratch: NDArray[np.float32],
    place: tuple[int, ...],
    scratch_place: tuple[int, ...],
) -> None:
    """Run the chains of one block on a CPU, or of one lane on a GPU."""
    chain, work = chains_at(chains, place), work_at(model, scratch, scratch_place)
    populations, summarised = len(model.totals), record.summary.shape[1] > 0
    for row in range(populations + 2 + BATCHES + CONTROL_ROWS):
        work.rest[row] = 0.0
    prepare(model, chain, work)
    for number in range(plan.warm_up + plan.draws):
        warming = number < plan.warm_up
        sweep(model, chain, work, number, plan.scatter, np.float32(3.0 / (number + 8) if warming else 0.0))
        if not warming:
            keep_draw(model, plan, chain, work, record, place, number - plan.warm_up)
        elif summarised:
            add_warm_up_means(model, chain, work, np.float32(2.0 / (number + 2)))
    if summarised:
        summary, residuals = rows(record.summary, place), after(work.rest, populations + 2)
        mean, summary[5] = controlled_mean(after(residuals, BATCHES), plan.draws, residuals)
        summary[4] = mean + work.rest[populations + 1]
