"""What is recorded at each draw, as functions of the state. Every array starts with the chain."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, log_expit, log_ndtr
from scipy.stats import rankdata

from baypass_core.model.frequencies import equivalent_counts, worth_of_a_read
from baypass_core.model.textbook import updates
from baypass_core.model.textbook.state import Data, Model, State, log_binomial

Draw = dict[str, NDArray]

# A share of the information in known frequencies. Below it a contrast's score is noise, not to be scaled up.
LEAST_INFORMATION = 0.02


def whitened(state: State) -> NDArray:
    """The standardised frequencies Γ⁻¹α̃* (C, I, J)."""
    return state.residual() @ state.whitener


def parameters(state: State) -> Draw:
    """Ω, its inverse and the prior of π."""
    return {"omega": state.omega, "precision": state.precision, "pi_prior": state.pi_prior}


def frequencies(state: State) -> Draw:
    """Each SNP's π, XtX, and plain and whitened frequencies."""
    return {
        "pi": state.pi,
        "xtx": state.xtx(),
        "frequency": state.alpha.clip(0, 1),
        "standardised": whitened(state),
    }


def contrasts(state: State, signs: NDArray) -> Draw:
    """The score c′Λα̃* and C2 = (c′Γ⁻¹α̃*)² / (populations in c), for signs (contrasts, J)."""
    return {
        "score": state.residual() @ state.precision @ signs.T,
        "segregating": (state.alpha > 0) & (state.alpha < 1),
        "c2": np.square(whitened(state) @ signs.T) / np.count_nonzero(signs, axis=1),
    }


def score_sd(data: Data, omega: NDArray, signs: NDArray, segregating: NDArray) -> NDArray:
    """The SD that the score's posterior mean has at a neutral SNP (I, contrasts).

    Its square is the information about a shift along c that is left once π is fitted, where a population's
    sample adds 1 / (its effective size) to Ω, and counts only while the allele segregates there.
    """
    depth = equivalent_counts(data.counts, data.likelihoods).sum(axis=-1)
    sizes = depth * worth_of_a_read(depth, data.pool_sizes) * segregating
    variance = np.empty((len(sizes), len(signs)))
    for i, size in enumerate(sizes):
        weights = np.linalg.inv(omega + np.diag(1 / np.maximum(size, 1e-12)))
        variance[i] = np.diag(signs @ weights @ signs.T) - (signs @ weights.sum(axis=1)) ** 2 / weights.sum()
    return np.sqrt(np.maximum(variance, LEAST_INFORMATION * np.diag(signs @ np.linalg.inv(omega) @ signs.T)))


def correlations(state: State, z: NDArray) -> Draw:
    """BayPass's coefficients for z (K, J): Pearson's whitens the covariate, and Spearman's does not."""

    def unit(rows: NDArray) -> NDArray:
        centred = rows - rows.mean(axis=-1, keepdims=True)
        return centred / np.linalg.norm(centred, axis=-1, keepdims=True)

    x = whitened(state)
    return {
        "pearson": unit(x) @ unit(z @ state.whitener).mT,
        "spearman": unit(rankdata(x, axis=-1)) @ unit(rankdata(z, axis=-1)).T,
    }


def pool_counts(state: State, data: Data, rng: np.random.Generator) -> Draw:
    """The allele counts y (C, I, J). The sampler leaves out pools without reads, so theirs is drawn here."""
    unread = rng.binomial(data.pool_sizes * (data.c == 0), state.alpha.clip(0, 1))
    return {"pool_count": state.y + unread}


def log_likelihood(data: Data, frequency: NDArray) -> NDArray:
    """log f(observed | α) of each SNP and population, with y summed out and binomial coefficients kept."""

    def log_choose(n: NDArray, y: NDArray) -> NDArray:
        return gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)

    total = np.full(frequency.shape, -np.inf)
    for offset in range((data.y_max - data.y_min).max() + 1):
        y = np.minimum(data.y_min + offset, data.y_max)
        term = log_choose(data.n, y) + log_binomial(y, data.n, frequency) + data.log_reads_given(y)
        np.logaddexp(total, term, out=total, where=y == data.y_min + offset)
    return total + data.pooled * log_choose(data.c, data.r)


def deviance(state: State, data: Data) -> Draw:
    """The deviance and the inverse likelihoods, for the DIC and the pseudo-marginal likelihood."""
    logs = log_likelihood(data, state.alpha.clip(0, 1))
    # The cap keeps the square of 1/f finite, and lies beyond anything that a chain visits.
    return {"deviance": -2 * logs.sum(axis=-1), "inverse_likelihood": np.exp(np.minimum(-logs, 300))}


def log_ratio(state: State, z: NDArray, beta_range: tuple[float, float]) -> NDArray:
    """log of f(α* | β) / f(α* | β = 0) averaged over β's prior, in the core model or with z alone in STD."""
    products, squares = updates.regression(state, z, state.beta.sum(axis=-1))
    low, high = ((bound - products / squares) * np.sqrt(squares) for bound in beta_range)
    # Φ(high) − Φ(low) keeps its digits only in the lower tail.
    low, high = np.where(low > 0, (-high, -low), (low, high))
    log_mass = log_ndtr(high) + np.log1p(-np.exp(log_ndtr(low) - log_ndtr(high)))
    return (products**2 / squares + np.log(2 * np.pi / squares)) / 2 + log_mass - np.log(np.ptp(beta_range))


def inclusion(state: State, model: Model) -> Draw:
    """Section 7's conditional probabilities of δ. The average of δ itself has a floor and a ceiling."""
    covariates = range(len(state.z))
    prior = np.stack([updates.prior_log_odds(state, model, k) for k in covariates], axis=-1)
    gain = np.stack([updates.log_gain(state, k)(state.beta[..., k]) for k in covariates], axis=-1)
    return {
        "inclusion": state.p,
        "beta": state.beta,
        "log_in": log_expit(prior + gain),
        "log_out": log_expit(-prior - gain),
        "prior_log_odds": prior,
    }
