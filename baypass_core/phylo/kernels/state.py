"""The data, parameters, priors and amino-acid vectors that both samplers use."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from baypass_core.kernels.compiler import compiled, inlined, subroutine
from baypass_core.kernels.lanes import full, load_lanes

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
# One float64 per amino acid, in vector lanes. numba does not vectorise loops this short, so a 20 × 20 product
# takes several times as long on plain arrays.
Vector: TypeAlias = Any

STATES = 20
PAIRS = STATES * (STATES - 1) // 2
SHAPE, MEAN_LENGTH = 0, 1  # places in `State.hyper`


class Data(NamedTuple):
    """The tree and alignment. Nodes are in postorder, and a branch has the number of the node below it."""

    parents: Integers  # (branches,)
    symbols: NDArray[np.uint8]  # (sites, nodes): rows of `meanings`; an inner node's allows everything
    meanings: Floats  # (symbols, 20): 1 for each amino acid that the symbol can stand for


class State(NamedTuple):
    """The parameters of one chain.

    Site i on branch j goes from a to b at rate `rates[i] * lengths[j] * exchange[a, b] * profile[b]`.

    The diagonal of `exchange` is 0, except under Poisson, where a residue may be replaced by itself.
    That leaves the likelihood alone and makes the rate of events the same in every state.
    """

    lengths: Floats  # (branches,) exponential with mean μ
    rates: Floats  # (sites,) Gamma(α, α)
    profiles: Floats  # (1 or sites, 20) flat Dirichlet
    exchange: Floats  # (20, 20) symmetric; Exp(1) where free
    hyper: Floats  # α and μ, both Exp(1)
    poisson: bool
    free_exchange: bool


@inlined
def load(array: Floats, index: Any) -> Vector:
    """The vector `array[index]`, of an array whose last axis runs over amino acids."""
    return load_lanes(array, index, STATES)


@inlined
def product(symmetric: Floats, vector: Vector) -> Vector:
    """A symmetric (20, 20) matrix times a vector."""
    result = full(vector, 0.0)
    for residue in range(STATES):
        result += load(symmetric, residue) * vector[residue]
    return result


@inlined
def log_hyperprior(value: float) -> float:
    """The Exp(1) prior, as a density of log(value)."""
    return math.log(value) - value


@inlined
def gamma_prior(which: int, value: float) -> tuple[float, float]:
    """Shape and rate of the prior of site rates given α, or of branch lengths given μ."""
    return (value, value) if which == SHAPE else (1.0, 1.0 / value)


@inlined
def accepts(rng: Generator, log_ratio: float) -> bool:
    """The Metropolis-Hastings decision for a log acceptance ratio."""
    return -rng.standard_exponential() < log_ratio


@inlined
def scale(values: Floats, factor: float) -> None:
    """Multiply an array in place."""
    for index in range(values.size):
        values.flat[index] *= factor


@subroutine
def _rescale_against_lengths(rng: Generator, state: State, values: Floats, shape: float, rate: float) -> None:
    """Multiply `values` by c and divide the lengths and μ by c, which leaves the likelihood as it is.

    The prior of `values` makes c Gamma(shape, rate). That is the proposal, so only μ's prior remains.
    """
    factor = rng.standard_gamma(shape) / rate
    mean = state.hyper[MEAN_LENGTH]
    if accepts(rng, log_hyperprior(mean / factor) - log_hyperprior(mean)):
        scale(values, factor)
        scale(state.lengths, 1 / factor)
        state.hyper[MEAN_LENGTH] = mean / factor


@compiled
def update_scales(rng: Generator, state: State) -> None:
    """Move along the ridges on which the data cannot tell rates or exchangeabilities from lengths."""
    shape = state.hyper[SHAPE]
    _rescale_against_lengths(rng, state, state.rates, shape * len(state.rates), shape * state.rates.sum())
    if state.free_exchange:
        _rescale_against_lengths(
            rng, state, state.exchange.reshape(-1), float(PAIRS), state.exchange.sum() / 2
        )
