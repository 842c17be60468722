"""Starting values for what all SNPs share, and the update of the Beta prior of π."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.inference.observations import Observations
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.parameters import PI_MEAN_BOUND

METROPOLIS_STEPS = 12
FACTOR_ROUNDS, MANY_POPULATIONS = 5, 60
LEAST_DRIFT = 0.003


class Moments(NamedTuple):
    """The observed frequencies' scaled covariance (J, J), the part of it that sampling adds (J), and π."""

    covariance: NDArray[np.float64]
    noise: NDArray[np.float64]
    pi: NDArray[np.float64]

    @classmethod
    def of(cls, data: Observations) -> "Moments":
        observed = Frequencies.of(data.plain_counts, data.pool_sizes)
        x, pi = observed.standardised()
        # Weighted by π(1 − π), so that rare alleles, which say little, count for little.
        weights = pi * (1 - pi) / (pi @ (1 - pi) + 1e-12)
        return cls(x.T * weights @ x, observed.noise.mean(axis=0), pi)

    def are_too_few(self) -> bool:
        """Whether a free Ω has more entries than the SNPs can fix.

        A SNP's information on an entry goes with the square of the share of its variance that is drift. With
        few populations the share itself will do, as the prior then holds weak entries at little cost.
        """
        size, share = len(self.noise), max(1 - self.noise.sum() / (np.trace(self.covariance) + 1e-12), 0)
        return size * (size + 1) / 2 > len(self.pi) * share ** (2 if size > MANY_POPULATIONS else 1)

    def omega(self) -> NDArray[np.float64]:
        values, vectors = np.linalg.eigh(self.covariance - np.diag(self.noise))
        omega = (vectors * values.clip(min=max(0.1 * values.mean(), LEAST_DRIFT))) @ vectors.T
        return omega + np.diag(self.covariance).mean() / len(omega)  # the variance that centring took out

    def pi_prior(self) -> NDArray[np.float64]:
        mean = self.pi.mean()
        total = np.clip(mean * (1 - mean) / (self.pi.var() + 1e-3) - 1, 0.3, 10)
        return total * np.array([mean, 1 - mean]).clip(min=0.02)

    def factors(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """W and σ² of Ω = WW′ + diag(σ²), with a factor for each eigenvalue that chance cannot explain.

        Without structure, the eigenvalues of a correlation matrix end at (1 + √(J / SNPs))² (Marchenko and
        Pastur). The scale is what the factors leave of each population's variance, so the two alternate.
        """
        total = np.diag(self.covariance) + LEAST_DRIFT
        own, edge = total, (1 + math.sqrt(len(total) / len(self.pi))) ** 2
        for _ in range(FACTOR_ROUNDS):
            values, vectors = np.linalg.eigh(self.covariance / np.sqrt(np.outer(own, own)))
            loadings = np.sqrt(own)[:, None] * vectors[:, values > edge] * np.sqrt(values[values > edge] - 1)
            own = np.maximum(total - np.square(loadings).sum(axis=1), self.noise + LEAST_DRIFT)
        return loadings, np.maximum(own - self.noise, 0.1 * own)


def beta_variance(a: float, b: float) -> float:
    """The variance of a Beta(a, b) distribution."""
    return a * b / (a + b) ** 2 / (a + b + 1)


def draw_pi_prior(
    shapes: NDArray[np.float64], pi: NDArray[np.float32], least_variance: float, random: np.random.Generator
) -> NDArray[np.float64]:
    """(a, b) by Metropolis steps in their logs.

    Beforehand a / (a + b) is uniform and a + b exponential, as long as π has at least `least_variance`.
    """
    logs, complement_logs = (float(np.log(values).sum(dtype=np.float64)) for values in (pi, 1 - pi))

    def log_density(a: float, b: float) -> float:
        if min(a, b) < PI_MEAN_BOUND * (a + b):
            return -math.inf
        normaliser = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
        return len(pi) * normaliser + a * logs + b * complement_logs - (a + b) + math.log(a * b / (a + b))

    a, b = shapes.tolist()
    current = log_density(a, b)
    # The sum is less well known than the ratio, so most of a step is common to both.
    steps = np.exp(
        random.standard_normal((METROPOLIS_STEPS, 2)) @ [[2.0, 2.0], [0.9, -0.9]] / math.sqrt(len(pi))
    )
    for (step_a, step_b), slack in zip(
        steps.tolist(), random.exponential(size=METROPOLIS_STEPS), strict=True
    ):
        proposed = log_density(a * step_a, b * step_b)
        floor = min(least_variance, beta_variance(a, b))  # a chain may start below it
        if proposed - current > -slack and beta_variance(a * step_a, b * step_b) >= floor:
            a, b, current = a * step_a, b * step_b, proposed
    return np.array([a, b])
