"""Posteriors by plain quadrature, for two populations: an oracle that involves no Markov chain."""

import numpy as np
from scipy import stats

from baypass_core.model.parameters import BETA_RANGE

OMEGA = np.array([[0.15, 0.05], [0.05, 0.25]])
PI_PRIOR = np.array([3.0, 2.5])
Z = np.array([0.8, -1.1])


def midpoints(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


ALPHA = midpoints(-1, 2, 120)


def likelihood(cell, pool_size=0, table=None):
    """f(one population's data | α*) on the grid."""
    frequency, first, depth = ALPHA.clip(0, 1), cell[0], sum(cell)
    if table is not None:
        y = np.arange(depth + 1)
        return np.exp(table[y]) @ stats.binom.pmf(y[:, None], depth, frequency)
    if pool_size:
        y = np.arange(pool_size + 1)
        return stats.binom.pmf(first, depth, y / pool_size) @ stats.binom.pmf(
            y[:, None], pool_size, frequency
        )
    return stats.binom.pmf(first, depth, frequency)


def integrals(likelihoods, beta=0.0):
    """The evidence up to a constant, and its products with the means of π and XtX, for a given β."""
    pi = midpoints(0, 1, 50)[:, None, None]
    u = (ALPHA[:, None] - pi - beta * Z[0]) / np.sqrt(pi * (1 - pi))
    v = (ALPHA[None, :] - pi - beta * Z[1]) / np.sqrt(pi * (1 - pi))
    (a, b), (_, c) = np.linalg.inv(OMEGA)
    xtx = a * u**2 + 2 * b * u * v + c * v**2
    mass = stats.beta.pdf(pi, *PI_PRIOR) / (pi * (1 - pi)) * np.exp(-xtx / 2) * np.outer(*likelihoods)
    return np.array([mass.sum(), (mass * pi).sum(), (mass * xtx).sum()])


def posterior(likelihoods):
    """π and XtX under the core model; the Bayes factor, β and XtX with the covariate Z."""
    null = integrals(likelihoods)
    betas = midpoints(*BETA_RANGE, 24)
    free = np.array([integrals(likelihoods, beta) for beta in betas])
    return {
        "pi": null[1] / null[0],
        "xtx": null[2] / null[0],
        "bf_db": 10 * np.log10(free[:, 0].mean() / null[0]),
        "beta": betas @ free[:, 0] / free[:, 0].sum(),
        "std_xtx": free[:, 2].sum() / free[:, 0].sum(),
    }
