"""Updates of what all SNPs share, Ω and the Beta prior of π, given the SNPs' own parameters."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, gammaincinv, ndtr, ndtri

from baypass_core.inference.observations import Observations
from baypass_core.model.parameters import PI_MEAN_BOUND

METROPOLIS_STEPS = 12


def moment_estimates(data: Observations) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Rough values of Ω and (a, b) from the observed frequencies, for chains to start from."""
    depth, sizes = data.counts.sum(axis=2), data.effective_sizes
    observed = data.counts[..., 0] / depth.clip(min=1)
    worth = np.minimum(sizes, 10)
    pi = ((worth * observed).sum(axis=1, keepdims=True) + 0.5) / (worth.sum(axis=1, keepdims=True) + 1)
    deviations = (observed - pi) * (depth > 0)
    covariance = deviations.T @ deviations / (pi * (1 - pi)).sum()
    noise = np.where(depth > 0, 1 / sizes.clip(min=1), 0).mean(axis=0)
    values, vectors = np.linalg.eigh(covariance - np.diag(noise))
    omega = (vectors * values.clip(min=max(0.1 * values.mean(), 0.003))) @ vectors.T
    total = np.clip(pi.mean() * (1 - pi.mean()) / (pi.var() + 1e-3) - 1, 0.3, 10)
    return omega, total * np.array([pi.mean(), 1 - pi.mean()]).clip(min=0.02)


def draw_precision(
    precision: NDArray[np.float64],
    scatter: NDArray[np.float64],
    freedom: float,
    memory: float,
    random: np.random.Generator,
) -> NDArray[np.float64]:
    """A step that keeps Λ's conditional, Wishart(scatter⁻¹, freedom), in terms of Bartlett's decomposition.

    Each of its independent variates, as a normal score, keeps the correlation `memory` with its current
    value. Zero gives a Gibbs draw. Near −1 the step over-relaxes, which doubles the pace of the slow walk
    that Ω makes when the counts say little.
    """
    root, size = np.linalg.cholesky(scatter), len(scatter)
    shapes = (freedom - np.arange(size)) / 2
    scores = np.linalg.cholesky(root.T @ precision @ root)
    np.fill_diagonal(scores, ndtri(gammainc(shapes, np.diag(scores) ** 2 / 2)).clip(-7, 7))
    bartlett = np.tril(memory * scores + math.sqrt(1 - memory**2) * random.standard_normal((size, size)))
    np.fill_diagonal(bartlett, np.sqrt(2 * gammaincinv(shapes, ndtr(np.diag(bartlett).clip(-7, 7)))))
    factor = np.linalg.solve(root.T, bartlett)
    return factor @ factor.T


def draw_diagonal_precision(
    precision: NDArray[np.float64], squares: NDArray[np.float64], snps: int, random: np.random.Generator
) -> NDArray[np.float64]:
    """Λ = diag(1 / c), each c uniform on (0, 1) beforehand, by Metropolis steps in log c."""
    values = np.diag(precision)
    for _ in range(METROPOLIS_STEPS // 3):
        step = random.normal(0, 3.4 / math.sqrt(snps), len(values))
        new = values * np.exp(step)
        gain = (snps / 2 - 1) * step - (new - values) * squares / 2
        values = np.where((new > 1) & (-random.exponential(size=len(values)) < gain), new, values)
    return np.diag(values)


def draw_pi_prior(
    shapes: NDArray[np.float64], pi: NDArray[np.float32], random: np.random.Generator
) -> NDArray[np.float64]:
    """(a, b) by Metropolis steps in their logs. Beforehand a / (a + b) is uniform and a + b exponential."""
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
        if proposed - current > -slack:
            a, b, current = a * step_a, b * step_b, proposed
    return np.array([a, b])
