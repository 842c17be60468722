"""Data under the model, one function for each level of its hierarchy.

π ~ Beta(a, b), confined as in the samplers
α* ~ N(π + Σ β z, π(1 − π) Ω)
y ~ Binomial(n, α* clipped to [0, 1])
reads of a pool ~ Binomial(depth, y / n)
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, betaincinv

from baypass_core.errors import InputError
from baypass_core.model.checks import check_omega, checked_covariates, checked_pi_prior, whole_numbers
from baypass_core.model.parameters import BETA_RANGE, MAX_COUNT, MAX_POOL_SIZE, PI_BOUND


class Simulation(NamedTuple):
    """Counts, and the truth behind them. All refer to the first allele."""

    counts: NDArray[np.int32]  # (SNPs, populations, 2)
    pi: NDArray[np.float64]  # (SNPs,)
    frequency: NDArray[np.float64]  # (SNPs, populations), clipped to [0, 1]
    beta: NDArray[np.float64]  # (SNPs, covariates), 0 where there is no effect


def draw_pi(snps: int, pi_prior: Sequence[float] | NDArray, rng: np.random.Generator) -> NDArray[np.float64]:
    """Draw π from Beta(a, b) restricted to [PI_BOUND, 1 − PI_BOUND]."""
    a, b = checked_pi_prior(pi_prior)
    low, high = betainc(a, b, [PI_BOUND, 1 - PI_BOUND])
    return np.clip(betaincinv(a, b, rng.uniform(low, high, snps)), PI_BOUND, 1 - PI_BOUND)


def draw_frequencies(
    pi: NDArray, omega: NDArray, rng: np.random.Generator, shift: ArrayLike = 0.0
) -> NDArray[np.float64]:
    """Draw the populations' frequencies (SNPs, populations) around π + shift, where shift is Σ β z."""
    drift = rng.standard_normal((len(pi), len(omega))) @ np.linalg.cholesky(omega).T
    return np.clip(pi[:, None] + shift + np.sqrt(pi * (1 - pi))[:, None] * drift, 0, 1)


def draw_counts(
    frequency: NDArray, depths: ArrayLike, rng: np.random.Generator, pool_sizes: ArrayLike | None = None
) -> NDArray[np.int32]:
    """Draw counts (SNPs, populations, 2) that sum to `depths`, which broadcasts against `frequency`.

    A population whose pool size is above 0 gives reads of that many chromosomes. A depth of 0 is missing.
    """
    depths = np.asarray(depths, dtype=np.int64)
    if pool_sizes is not None:
        sizes = np.asarray(pool_sizes, dtype=np.int64)
        frequency = np.where(sizes > 0, rng.binomial(sizes, frequency) / np.maximum(sizes, 1), frequency)
    first = rng.binomial(depths, frequency)
    return np.stack([first, depths - first], axis=-1).astype(np.int32)


def draw_effects(
    snps: int,
    covariates: int,
    share: float,
    rng: np.random.Generator,
    beta_range: tuple[float, float] = BETA_RANGE,
) -> NDArray[np.float64]:
    """Draw β (SNPs, covariates) from the AUX prior: uniform with probability `share`, and otherwise 0."""
    if not 0 <= share <= 1:
        raise InputError(f"the share of associated SNPs must lie between 0 and 1, not {share:g}")
    shape = (snps, covariates)
    return np.where(rng.random(shape) < share, rng.uniform(*beta_range, shape), 0.0)


def simulate(
    snps: int,
    *,
    omega: ArrayLike,
    pi_prior: Sequence[float] | NDArray = (1.0, 1.0),
    depths: ArrayLike = 50,
    pool_sizes: ArrayLike | None = None,
    covariates: ArrayLike | None = None,
    beta: ArrayLike | None = None,
    seed: int | np.random.Generator = 1,
) -> Simulation:
    """Simulate independent SNPs. Monomorphic ones are kept, as the model has them.

    depths: chromosomes sampled, or reads of a pool; a number, (populations,) or (SNPs, populations).
    pool_sizes: (populations,) chromosomes in each pool, 0 where a population is not a pool.
    covariates: (covariates, populations), standardised here; a population with NaN gets no effect.
    beta: effects per SD of each covariate; a number, (covariates,) or (SNPs, covariates).

    From a fit: `simulate(n, omega=fitted.omega, pi_prior=fitted.pi_prior)`.
    """
    omega = check_omega(omega)
    populations = len(omega)
    if snps < 1:
        raise InputError(f"the number of SNPs must be at least 1, not {snps}")
    if (covariates is None) != (beta is None):
        raise InputError("effects need both covariates and beta")
    depths = whole_numbers("depths", _broadcast("depths", depths, (snps, populations)), MAX_COUNT)
    if pool_sizes is not None:
        pool_sizes = whole_numbers(
            "pool_sizes", _broadcast("pool_sizes", pool_sizes, (populations,)), MAX_POOL_SIZE
        )
    scaled = np.nan_to_num(checked_covariates(covariates, populations, scale=True))
    effects = _broadcast("beta", 0.0 if beta is None else beta, (snps, len(scaled))).copy()

    rng = np.random.default_rng(seed)
    pi = draw_pi(snps, pi_prior, rng)
    frequency = draw_frequencies(pi, omega, rng, effects @ scaled)
    return Simulation(draw_counts(frequency, depths, rng, pool_sizes), pi, frequency, effects)


def _broadcast(name: str, given: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
    values = np.asarray(given, dtype=np.float64)
    if not np.isfinite(values).all():
        raise InputError(f"{name} holds a value that is not a finite number")
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise InputError(f"{name} has shape {values.shape}, which does not fit {shape}") from None
