"""Posteriors of one SNP by quadrature and by a particle filter, written from the model's equations.

They share no code and no method with the sampler. The model: π ~ Beta(a, b) on [1e-4, 1 − 1e-4],
α* ~ N(π + βz, π(1 − π)Ω), and the data depend on α = clip(α*, 0, 1).
"""

import numpy as np
from scipy import stats
from scipy.interpolate import CubicSpline
from scipy.special import expit, log_ndtr, logit, logsumexp

BOUND = 1e-4
DECIBANS = 10 / np.log(10)


def log_likelihood(alpha, first, second, pool_size=0, likelihoods=None):
    """Of one cell. A pool's count, or that behind genotype likelihoods, is summed out."""
    if likelihoods is not None:
        size, weights = first + second, likelihoods[: first + second + 1]
    elif pool_size:
        size = pool_size
        weights = stats.binom.logpmf(first, first + second, np.arange(size + 1) / size)
    else:
        return stats.binom.logpmf(first, first + second, alpha)
    return logsumexp(weights + stats.binom.logpmf(np.arange(size + 1), size, alpha[:, None]), axis=1)


def cell_curves(counts, pool_sizes=None, likelihoods=None, points=900):
    """A grid on [0, 1], dense near both ends, and each population's log likelihood on it."""
    grid = np.sin(np.linspace(0, np.pi / 2, points)) ** 2
    sizes = np.zeros(len(counts), int) if pool_sizes is None else pool_sizes
    tables = [
        None if likelihoods is None or np.isnan(likelihoods[j, 0]) else likelihoods[j]
        for j in range(len(counts))
    ]
    return grid, [
        log_likelihood(grid, *cell, n, table) for cell, n, table in zip(counts, sizes, tables, strict=True)
    ]


def particle_filter(curves, omega, pi_prior, effects, random, particles=100_000):
    """Log evidence and posterior moments. `effects`: β (particles, K) from its prior, and z (K, J)."""
    grid, logs = curves
    beta, z = effects
    distribution = stats.beta(*pi_prior)
    steps = expit(np.linspace(logit(BOUND), -logit(BOUND), 4000))
    cumulative = distribution.cdf(steps)
    pi = np.interp(random.uniform(cumulative[0], cumulative[-1], particles), cumulative, steps)
    root = np.linalg.cholesky(omega)
    state = np.column_stack([pi, beta, np.zeros((particles, len(omega)))])
    count, evidence = beta.shape[1], 0.0

    def frequency(j):
        pi, white = state[:, 0], state[:, 1 + count :]
        return np.clip(
            pi + state[:, 1 : 1 + count] @ z[:, j] + np.sqrt(pi * (1 - pi)) * (white @ root[j]), 0, 1
        )

    for j, curve in enumerate(logs):
        state[:, 1 + count + j] = random.standard_normal(particles)
        weights = np.interp(frequency(j), grid, np.exp(curve - curve.max()))
        evidence += np.log(weights.mean()) + curve.max()
        ladder = (np.arange(particles) + random.random()) / particles
        state = state[np.searchsorted(np.cumsum(weights) / weights.sum(), ladder).clip(max=particles - 1)]
    white = state[:, 1 + count :]
    return {
        "log_evidence": evidence,
        "pi": state[:, 0].mean(),
        "xtx": (white**2).sum(axis=1).mean(),
        "frequency": np.array([frequency(j).mean() for j in range(len(omega))]),
        "standardised": white.mean(axis=0),
        "beta": state[:, 1 : 1 + count].mean(axis=0),
        "beta_sd": state[:, 1 : 1 + count].std(axis=0),
    }


def quadrature(curves, variances, pi_prior, z, beta_range=(-0.3, 0.3)):
    """Bayes factor and β's moments when Ω is diagonal, so that each population is an integral of its own.

    It works in logs throughout, so it holds for signals of any strength.
    """
    grid, logs = curves
    middle, width = (grid[1:] + grid[:-1]) / 2, np.diff(grid)
    steps = np.linspace(-1, 1, 140) * np.arcsinh(-logit(BOUND))
    pi, widths = expit(np.sinh(steps)), np.cosh(steps) * np.r_[0.5, np.ones(len(steps) - 2), 0.5]
    prior = stats.beta.logpdf(pi, *pi_prior) + np.log(pi * (1 - pi) * widths)
    edges = np.linspace(*beta_range, 6001)
    betas = (edges[1:] + edges[:-1]) / 2
    evidence = np.tile(prior[:, None], (1, len(betas) + 1))
    for j, curve in enumerate(logs):
        # Dense near zero, where the evidence of a rare allele changes fastest.
        means = np.linspace(-1, 1, 121)
        means = np.sinh(4 * means) / np.sinh(4) * (np.abs(z[j] * np.array(beta_range)).max() + 1e-9)
        inside = np.logaddexp(curve[1:], curve[:-1]) + np.log(width / 2)
        useful = slice(None) if curve.min() > -1e4 else inside > inside.max() - 5000
        for i, p in enumerate(pi):
            sd, centre = np.sqrt(p * (1 - p) * variances[j]), p + means
            body = inside[useful] - 0.5 * ((middle[useful] - centre[:, None]) / sd) ** 2
            top = body.max(axis=1)
            body = top + np.log(np.exp(body - top[:, None]).sum(axis=1) / (sd * np.sqrt(2 * np.pi)))
            tails = np.logaddexp(curve[0] + log_ndtr(-centre / sd), curve[-1] + log_ndtr((centre - 1) / sd))
            evidence[i] += CubicSpline(means, np.logaddexp(body, tails))(np.r_[0, betas] * z[j])
    null, *rest = logsumexp(evidence, axis=0)
    rest = np.array(rest) - np.log(len(betas))
    posterior = np.exp(rest - logsumexp(rest))
    mean = posterior @ betas
    return {
        "bf_db": DECIBANS * (logsumexp(rest) - null),
        "beta": mean,
        "beta_sd": np.sqrt(posterior @ (betas - mean) ** 2),
    }
