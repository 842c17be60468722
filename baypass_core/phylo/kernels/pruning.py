"""Felsenstein's pruning, with transition probabilities by uniformisation.

With m at least the rate of leaving any state, exp(Qt) = Σ_k Poisson(k; mt) R^k, where R = I + Q / m.
No matrix is diagonalised, so a profile per site costs no more than one for all.
"""

import math
from typing import NamedTuple

import numpy as np

from baypass_core.kernels.compiler import compiled, inlined, subroutine
from baypass_core.kernels.lanes import full, store, total
from baypass_core.phylo.kernels.state import STATES, Data, Floats, State, Vector, load, product

# The series ends at a term this small beside the chance of any jump at all.
TOLERANCE = 1e-8


class Process(NamedTuple):
    """One site's substitution process."""

    profile: Vector
    leaving: Vector  # the rate of events in each state, at a site rate of 1
    max_leaving: float  # m: the largest of those
    rate: float
    poisson: bool


@inlined
def site_process(state: State, site: int) -> Process:
    """The substitution process at one site, from its profile and its rate."""
    profile = load(state.profiles, min(site, len(state.profiles) - 1))
    if state.poisson:
        return Process(profile, full(profile, 1.0), 1.0, state.rates[site], True)
    leaving = product(state.exchange, profile)
    max_leaving = 0.0
    for residue in range(STATES):
        max_leaving = max(max_leaving, leaving[residue])
    return Process(profile, leaving, max_leaving, state.rates[site], False)


@inlined
def jump(exchange: Floats, process: Process, vector: Vector) -> Vector:
    """R × vector."""
    if process.poisson:
        return full(vector, total(process.profile * vector))
    change = product(exchange, process.profile * vector) - process.leaving * vector
    return vector + change * (1 / process.max_leaving)


@inlined
def series_goes_on(jumps: int, weight: float, mean: float) -> bool:
    """Whether terms remain after that of `jumps`, whose Poisson probability is `weight`.

    A mean past 700 underflows the weights; the series then stops at once, with a likelihood of zero.
    """
    return weight > (0.0 if jumps < mean else TOLERANCE * min(mean, 1.0))


@inlined
def propagate(exchange: Floats, process: Process, length: float, vector: Vector) -> Vector:
    """exp(Q × rate × length) × vector: from likelihoods at one end of a branch to those at the other."""
    mean = process.max_leaving * process.rate * length
    if process.poisson:
        return vector + (vector - jump(exchange, process, vector)) * math.expm1(-mean)
    jumps, weight = 0, math.exp(-mean)
    result = vector * weight
    while series_goes_on(jumps, weight, mean):
        jumps += 1
        weight *= mean / jumps
        vector = jump(exchange, process, vector)
        result = result + vector * weight
    return result


@subroutine
def prune(data: Data, state: State, site: int, below: Floats, messages: Floats) -> float:
    """One site's log-likelihood. Fills two (nodes, 20) arrays, each row up to a factor:

    `below[j]` is the likelihood of the leaves under node j given its state, `messages[j]` given its parent's.
    """
    process = site_process(state, site)
    root = len(data.parents)
    for node in range(root + 1):
        store(below, node, load(data.meanings, np.int64(data.symbols[site, node])))
    log_scale = 0.0
    for node in range(root):
        message = propagate(state.exchange, process, state.lengths[node], load(below, node))
        store(messages, node, message)
        joint = load(below, data.parents[node]) * message
        size = total(joint)
        if size < 1e-100:
            joint = joint / size
            log_scale += math.log(size)
        store(below, data.parents[node], joint)
    return log_scale + math.log(total(process.profile * load(below, root)))


@compiled
def log_likelihoods(data: Data, state: State) -> Floats:
    """The log-likelihood of each site."""
    sites, nodes = data.symbols.shape
    below, messages = np.empty((nodes, STATES)), np.empty((nodes, STATES))
    result = np.empty(sites)
    for site in range(sites):
        result[site] = prune(data, state, site, below, messages)
    return result
