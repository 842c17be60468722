"""Random-walk Metropolis-Hastings on the pruning likelihood: the baseline and a second opinion.

Every scalar has a step of its own. One pass over the alignment judges a move at every site at once,
and a branch's move reuses the likelihoods on both sides of it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from baypass_core.kernels.compiler import compiled, inlined, subroutine
from baypass_core.kernels.lanes import store, total
from baypass_core.phylo.kernels.pruning import log_likelihoods, propagate, prune, site_process
from baypass_core.phylo.kernels.state import (
    MEAN_LENGTH,
    PAIRS,
    SHAPE,
    STATES,
    Data,
    Floats,
    Integers,
    State,
    Vector,
    accepts,
    gamma_prior,
    load,
    log_hyperprior,
    update_scales,
)

TARGET_ACCEPTANCE = 0.44  # the optimum in one dimension
# Rates and lengths are cheap, so a sweep updates them this often, between shares of the costly moves.
ROUNDS = 4
STEP, TRIED, ACCEPTED = 0, 1, 2  # columns of each table in `Moves`


class Moves(NamedTuple):
    """A row for each scalar's random walk, which is on the log or logit scale."""

    lengths: Floats
    rates: Floats
    profiles: Floats  # profile-major
    exchange: Floats
    hyper: Floats
    tuning: bool


def untuned_moves(state: State) -> Moves:
    """A proposal for each parameter, before any tuning."""
    sizes = len(state.lengths), len(state.rates), state.profiles.size, PAIRS, len(state.hyper)
    lengths, rates, profiles, exchange, hyper = (np.tile([1.0, 0.0, 0.0], (size, 1)) for size in sizes)
    return Moves(lengths, rates, profiles, exchange, hyper, tuning=True)


@subroutine
def _decide(rng: Generator, log_ratio: float, table: Floats, move: int, tuning: bool) -> bool:
    """Accept or reject. While tuning, the step follows Robbins and Monro towards the target."""
    accepted = accepts(rng, log_ratio)
    table[move, TRIED] += 1
    table[move, ACCEPTED] += accepted
    if tuning:
        chance = 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0.0))
        table[move, STEP] *= math.exp(2 * (chance - TARGET_ACCEPTANCE) / table[move, TRIED] ** 0.6)
    return accepted


@compiled
def _update_rates(rng: Generator, data: Data, state: State, moves: Moves, current: Floats) -> None:
    shape = state.hyper[SHAPE]
    below, messages = np.empty((len(data.parents) + 1, STATES)), np.empty((len(data.parents), STATES))
    for site in range(len(state.rates)):
        old, shift = state.rates[site], moves.rates[site, STEP] * rng.standard_normal()
        state.rates[site] = old * math.exp(shift)
        proposed = prune(data, state, site, below, messages)
        log_ratio = proposed - current[site] + shape * (shift - state.rates[site] + old)
        if state.rates[site] > 0 and _decide(rng, log_ratio, moves.rates, site, moves.tuning):
            current[site] = proposed
        else:
            state.rates[site] = old


@inlined
def _gather(vector: Vector, messages: Floats, site: int, children: Integers, but: int) -> Vector:
    """`vector` times the messages of all children but one, up to a factor."""
    for child in children:
        if child != but:
            vector = vector * load(messages, (site, child))
            vector = vector * (1 / total(vector))
    return vector


@compiled
def _update_lengths(rng: Generator, data: Data, state: State, moves: Moves) -> None:
    """Visit the branches from the root down. `above[i, j]` is the likelihood of the leaves not under j."""
    sites, nodes = data.symbols.shape
    root = nodes - 1
    work = np.empty((3, sites, nodes, STATES))  # in one piece, which the allocator keeps between calls
    below, messages, above, trial = work[0], work[1], work[2], np.empty((sites, STATES))
    for site in range(sites):
        prune(data, state, site, below[site], messages[site])
        above[site, root] = 1.0

    for branch in range(root - 1, -1, -1):
        finished = branch + 1
        while finished != data.parents[branch]:
            _refresh_message(data, state, finished, messages)
            finished = data.parents[finished]

        family = _children(data, data.parents[branch])
        old, shift = state.lengths[branch], moves.lengths[branch, STEP] * rng.standard_normal()
        new = old * math.exp(shift)
        log_ratio = shift - (new - old) / state.hyper[MEAN_LENGTH]
        for site in range(sites):
            process = site_process(state, site)
            outside = _gather(load(above, (site, data.parents[branch])), messages, site, family, branch)
            message = propagate(state.exchange, process, new, load(below, (site, branch)))
            weights = process.profile * outside
            log_ratio += math.log(total(weights * message) / total(weights * load(messages, (site, branch))))
            store(above, (site, branch), outside)
            store(trial, site, message)

        if _decide(rng, log_ratio, moves.lengths, branch, moves.tuning):
            state.lengths[branch] = new
            for site in range(sites):
                store(messages, (site, branch), load(trial, site))
        if len(_children(data, branch)):
            for site in range(sites):
                process, outside = site_process(state, site), load(above, (site, branch))
                store(
                    above, (site, branch), propagate(state.exchange, process, state.lengths[branch], outside)
                )


@compiled
def _children(data: Data, node: int) -> Integers:
    children, count = np.empty(node, np.int64), 0
    for child in range(node):
        if data.parents[child] == node:
            children[count] = child
            count += 1
    return children[:count]


@compiled
def _refresh_message(data: Data, state: State, node: int, messages: Floats) -> None:
    """Bring an inner node's message up to date, after the branches under it have moved."""
    children = _children(data, node)
    for site in range(len(state.rates) if len(children) else 0):
        below = _gather(load(messages, (site, children[0])), messages, site, children, children[0])
        message = propagate(state.exchange, site_process(state, site), state.lengths[node], below)
        store(messages, (site, node), message)


@subroutine
def _update_hyper(rng: Generator, state: State, moves: Moves, which: int, values: Floats) -> None:
    size, summed, summed_logs = len(values), 0.0, 0.0
    for value in values:
        summed += value
        summed_logs += math.log(value)
    old = state.hyper[which]
    new = old * math.exp(moves.hyper[which, STEP] * rng.standard_normal())
    log_ratio = 0.0
    for sign, value in ((1, new), (-1, old)):
        shape, rate = gamma_prior(which, value)
        log_prior = size * (shape * math.log(rate) - math.lgamma(shape)) + shape * summed_logs - rate * summed
        log_ratio += sign * (log_prior + log_hyperprior(value))
    if _decide(rng, log_ratio, moves.hyper, which, moves.tuning):
        state.hyper[which] = new


@compiled
def _update_profiles(
    rng: Generator, data: Data, state: State, moves: Moves, current: Floats, residue: int
) -> None:
    """Move one residue's logit in every profile; the others keep their proportions. The Jacobian is Π π_b."""
    rows, sites = len(state.profiles), len(state.rates)
    old, log_ratios = state.profiles.copy(), np.empty(rows)
    for row in range(rows):
        shift = moves.profiles[row * STATES + residue, STEP] * rng.standard_normal()
        state.profiles[row, residue] *= math.exp(shift)
        size = total(load(state.profiles, row))
        store(state.profiles, row, load(state.profiles, row) / size)
        log_ratios[row] = shift - STATES * math.log(size)
    proposed = log_likelihoods(data, state)
    for row in range(rows):
        sharing = range(row, row + sites // rows)
        for site in sharing:
            log_ratios[row] += proposed[site] - current[site]
        if _decide(rng, log_ratios[row], moves.profiles, row * STATES + residue, moves.tuning):
            for site in sharing:
                current[site] = proposed[site]
        else:
            store(state.profiles, row, load(old, row))


@compiled
def _update_exchange(
    rng: Generator, data: Data, state: State, moves: Moves, current: Floats, a: int, b: int
) -> None:
    pair = a * (a - 1) // 2 + b
    old, shift = state.exchange[a, b], moves.exchange[pair, STEP] * rng.standard_normal()
    state.exchange[a, b] = state.exchange[b, a] = old * math.exp(shift)
    proposed = log_likelihoods(data, state)
    log_ratio = proposed.sum() - current.sum() + shift - (state.exchange[a, b] - old)
    if _decide(rng, log_ratio, moves.exchange, pair, moves.tuning):
        for site in range(len(current)):
            current[site] = proposed[site]
    else:
        state.exchange[a, b] = state.exchange[b, a] = old


@compiled
def sweep(rng: Generator, data: Data, state: State, moves: Moves) -> float:
    """Propose a move of every parameter, in place. Returns the log-likelihood."""
    for turn in range(ROUNDS):
        _update_lengths(rng, data, state, moves)
        _update_hyper(rng, state, moves, MEAN_LENGTH, state.lengths)
        current = log_likelihoods(data, state)
        _update_rates(rng, data, state, moves, current)
        _update_hyper(rng, state, moves, SHAPE, state.rates)
        for residue in range(turn, STATES, ROUNDS):
            _update_profiles(rng, data, state, moves, current, residue)
            for other in range(residue if state.free_exchange else 0):
                _update_exchange(rng, data, state, moves, current, residue, other)
        update_scales(rng, state)
    return current.sum()
