"""What a chain knows: the model that all SNPs share, each SNP's own state, and the room it works in.

In the comments J counts populations and K effects, s² = π(1 − π), Λ = Ω⁻¹, and d = α* − π − Σ βₖ zₖ.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from baypass_core.kernels.arithmetic import weighted_sum
from baypass_core.kernels.compiler import inlined, subroutine
from baypass_core.kernels.lanes import Rows, after, full, rows


class Model(NamedTuple):
    """The parameters that all SNPs share."""

    precision: NDArray[np.float32]  # Λ
    totals: NDArray[np.float32]  # Λ1
    slow: NDArray[np.float32]  # (directions, 2, J): u along which α* mixes slowly, and Λu
    a: np.float32
    b: np.float32
    hidden: NDArray[np.bool_]  # populations whose allele counts are latent
    weights: NDArray[np.float32]  # the log weights of latent counts; see latent.py
    axes: NDArray[np.float32]  # (K, K): the combinations of β that move together
    certain: int  # this many leading effects are always in the model


class Chains(NamedTuple):
    """Arrays (blocks, rows, LANES) in Python; inside a kernel, the `Rows` of one block."""

    first: Rows  # J counts of the first allele
    second: Rows
    frequency: Rows  # J of α*
    pi: Rows
    pi_steps: Rows  # of the two moves of π
    random: Rows
    tables: Rows  # 3J starts of rows in `Model.weights`
    limits: Rows  # 3J; these three are described in latent.py
    strides: Rows  # 3J
    beta: Rows  # K; zero means left out
    beta_steps: Rows
    low: Rows  # K ends of the uniform priors
    high: Rows
    log_odds: Rows  # K prior odds of inclusion
    covariates: Rows  # KJ of z


class Work(NamedTuple):
    """A chain's scratch space, with a row for each population unless a comment says otherwise."""

    deviation: Rows  # d
    gradient: Rows  # Λd, the gradient of d′Λd / 2
    trial: Rows
    trial_gradient: Rows
    overshoot: Rows
    weight: Rows  # of the current latent counts
    weighted_z: Rows  # KJ of Λz
    direction: Rows  # KJ: how α* follows a step along each axis of β
    deviation_shift: Rows  # KJ: how d changes with it
    gradient_shift: Rows  # KJ: how Λd does
    pi_shift: Rows  # K: how π does
    rest: Rows  # for the caller


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """An array of 32-bit values that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, dtype)
    offset = -buffer.ctypes.data % 64 // 4
    return buffer[offset : offset + size].reshape(shape)


def work_rows(populations: int, effects: int) -> int:
    """The rows that `Work` takes before `rest`."""
    return (6 + 4 * effects) * populations + effects


@inlined
def work_at(model: Model, scratch: NDArray[np.float32], place: tuple[int, ...]) -> Work:
    """The `Work` of the chains at `place`, laid out in `scratch`."""
    start, j = rows(scratch, place), len(model.totals)
    block = len(model.axes) * j
    weighted_z = after(start, 6 * j)
    return Work(
        start,
        after(start, j),
        after(start, 2 * j),
        after(start, 3 * j),
        after(start, 4 * j),
        after(start, 5 * j),
        weighted_z,
        after(weighted_z, block),
        after(weighted_z, 2 * block),
        after(weighted_z, 3 * block),
        after(weighted_z, 4 * block),
        after(weighted_z, 4 * block + len(model.axes)),
    )


@inlined
def chains_at(chains: Chains, place: tuple[int, ...]) -> Chains:
    """The rows of the chains at `place`."""
    return Chains(
        rows(chains.first, place),
        rows(chains.second, place),
        rows(chains.frequency, place),
        rows(chains.pi, place),
        rows(chains.pi_steps, place),
        rows(chains.random, place),
        rows(chains.tables, place),
        rows(chains.limits, place),
        rows(chains.strides, place),
        rows(chains.beta, place),
        rows(chains.beta_steps, place),
        rows(chains.low, place),
        rows(chains.high, place),
        rows(chains.log_odds, place),
        rows(chains.covariates, place),
    )


@subroutine
def multiply(matrix: NDArray[np.float32], vector: Rows, product: Rows) -> None:
    """product = matrix · vector, four rows at a time so that each load of the vector serves them all."""
    height, width = matrix.shape
    for j in range(0, height - 3, 4):
        a = b = c = d = full(vector[0], 0.0)
        for k in range(width):
            a, b = a + matrix[j, k] * vector[k], b + matrix[j + 1, k] * vector[k]
            c, d = c + matrix[j + 2, k] * vector[k], d + matrix[j + 3, k] * vector[k]
        product[j], product[j + 1], product[j + 2], product[j + 3] = a, b, c, d
    for j in range(height - height % 4, height):
        product[j] = weighted_sum(matrix[j], vector, width)
