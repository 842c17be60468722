"""The data, the model and the unknowns, in the paper's notation.

Shapes count C independent chains, I SNPs, J populations and K covariates.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlog1py, xlogy

from baypass_core.model.parameters import BETA_RANGE, INCLUSION_PRIOR


def log_binomial(successes: NDArray, trials: NDArray, chance: NDArray) -> NDArray:
    """log of p^y (1 − p)^(n − y), with 0⁰ = 1."""
    return xlogy(successes, chance) + xlog1py(trials - successes, -chance)


@dataclass(frozen=True)
class Data:
    """The observed counts. A sample's y, the first alleles among its n chromosomes, is known or latent."""

    counts: NDArray  # (I, J, 2)
    pool_sizes: NDArray  # (J,), 0 where the population is not a pool
    likelihoods: NDArray | None = None  # (I, J, copies): log f(reads | y), NaN where y is not latent

    def of(self, populations: NDArray) -> "Data":
        likelihoods = None if self.likelihoods is None else self.likelihoods[:, populations]
        return Data(self.counts[:, populations], self.pool_sizes[populations], likelihoods)

    @cached_property
    def r(self) -> NDArray:
        """Reads or copies of the first allele (I, J)."""
        return self.counts[..., 0]

    @cached_property
    def c(self) -> NDArray:
        """Reads or copies of both alleles (I, J)."""
        return self.counts.sum(axis=-1)

    @cached_property
    def pooled(self) -> NDArray:
        """Which samples hold reads. A pool without reads says nothing, like any other missing sample."""
        return (self.pool_sizes > 0) & (self.c > 0)

    @cached_property
    def tabulated(self) -> NDArray:
        """Which samples hold genotype likelihoods."""
        if self.likelihoods is None:
            return np.zeros_like(self.pooled)
        return ~np.isnan(self.likelihoods[..., 0])

    @cached_property
    def n(self) -> NDArray:
        """Chromosomes in each sample (I, J)."""
        return np.where(self.pooled, self.pool_sizes, self.c)

    @cached_property
    def y_min(self) -> NDArray:
        return np.select([self.pooled, self.tabulated], [self.r > 0, 0], self.r)

    @cached_property
    def y_max(self) -> NDArray:
        return np.select([self.pooled, self.tabulated], [self.n - (self.r < self.c), self.n], self.r)

    @cached_property
    def has_latent_counts(self) -> bool:
        return bool((self.pooled | self.tabulated).any())

    def log_reads_given(self, y: NDArray) -> NDArray:
        """log f(reads | y) up to a constant, for y (..., I, J) within its bounds; 0 where y is known."""
        log_f = np.where(self.pooled, log_binomial(self.r, self.c, y / np.maximum(self.n, 1)), 0.0)
        if self.likelihoods is None:
            return log_f
        snp, population = np.ogrid[: len(self.n), : len(self.pool_sizes)]
        return np.where(self.tabulated, self.likelihoods[snp, population, y * self.tabulated], log_f)


@dataclass(frozen=True)
class Model:
    """Priors and fixed parameters: the core model, or with covariates STD, or AUX if `auxiliary`."""

    omega: NDArray | None = None  # what is given is not sampled
    pi_prior: NDArray | None = None
    rho: int = 1
    diagonal: bool = False
    covariates: NDArray | None = None  # Z (K, J)
    beta_range: tuple[float, float] = BETA_RANGE
    auxiliary: bool = False
    inclusion_prior: tuple[float, float] = INCLUSION_PRIOR
    ising: NDArray | float = 0.0  # b for each pair of successive SNPs (I − 1,); 0 across contigs


@dataclass
class State:
    """The current value of every unknown."""

    y: NDArray  # (C, I, J)
    alpha: NDArray  # α* (C, I, J), not clipped
    pi: NDArray  # (C, I)
    omega: NDArray  # (C, J, J)
    mu: NDArray  # a / (a + b), (C,)
    nu: NDArray  # a + b, (C,)
    z: NDArray  # the covariates (K, J), with K = 0 in the core model
    beta: NDArray  # (C, I, K)
    delta: NDArray  # (C, I, K) of 0 and 1
    p: NDArray  # (C, K)
    precision: NDArray = field(init=False)  # Λ = Ω⁻¹
    gamma: NDArray = field(init=False)  # lower triangular, with Ω = ΓΓ′
    whitener: NDArray = field(init=False)  # v @ whitener is Γ⁻¹v

    def __post_init__(self) -> None:
        self.set_omega(self.omega)

    def set_omega(self, omega: NDArray) -> None:
        self.omega, self.gamma = omega, np.linalg.cholesky(omega)
        self.whitener = np.linalg.inv(self.gamma).mT
        self.precision = self.whitener @ self.whitener.mT

    @property
    def pi_prior(self) -> NDArray:
        """a and b (C, 2)."""
        return np.stack([self.mu * self.nu, (1 - self.mu) * self.nu], axis=-1)

    def residual(self, alpha: NDArray | None = None, pi: NDArray | None = None) -> NDArray:
        """The paper's α̃* = (α* − π − Σ δβZ) / √(π(1 − π)), which is N(0, Ω); at a candidate if given."""
        alpha, pi = self.alpha if alpha is None else alpha, self.pi if pi is None else pi
        deviation = alpha - pi[..., None]
        if len(self.z):
            deviation -= (self.delta * self.beta) @ self.z
        return deviation / drift_scale(pi)[..., None]

    def xtx(self, alpha: NDArray | None = None, pi: NDArray | None = None) -> NDArray:
        """α̃*′ Λ α̃* (C, I)."""
        whitened = self.residual(alpha, pi) @ self.whitener
        return np.einsum("cij,cij->ci", whitened, whitened)


def drift_scale(pi: NDArray) -> NDArray:
    """√(π(1 − π)), by which the SD of drift is multiplied."""
    return np.sqrt(pi * (1 - pi))


def start(data: Data, model: Model, chains: int) -> State:
    """The starting state of all chains, with every unknown at a moment estimate."""
    y = np.clip(np.rint(data.n * data.r / np.maximum(data.c, 1)).astype(np.int64), data.y_min, data.y_max)
    pi = np.clip((y.sum(axis=1) + 1) / (data.n.sum(axis=1) + 2), 1e-3, 1 - 1e-3)
    alpha = (y + 2 * pi[:, None]) / (data.n + 2)
    drift = np.mean(((alpha - pi[:, None]) / drift_scale(pi)[:, None]) ** 2, axis=0)
    omega = np.diag(np.clip(drift, 0.01, 0.99)) if model.omega is None else model.omega
    if model.pi_prior is None:
        mu = np.clip(pi.mean(), 0.01, 0.99)
        nu = max(mu * (1 - mu) / max(pi.var(), 0.01) - 1, 0.1)
    else:
        mu, nu = model.pi_prior[0] / model.pi_prior.sum(), model.pi_prior.sum()
    z = np.empty((0, len(omega))) if model.covariates is None else model.covariates
    beta = np.full((len(pi), len(z)), np.clip(0.0, *model.beta_range))
    p = np.full(len(z), model.inclusion_prior[0] / sum(model.inclusion_prior))

    def each(value: NDArray | float) -> NDArray:
        return np.stack([np.asarray(value)] * chains)

    delta = np.ones_like(beta)
    return State(
        each(y), each(alpha), each(pi), each(omega), each(mu), each(nu), z, *map(each, (beta, delta, p))
    )
