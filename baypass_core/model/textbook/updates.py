"""Sections 1 to 8 of the paper's File S1, one function each.

Where the paper says "one locus at a time", the loci are independent given the rest, so all move at once.
A Metropolis update takes its proposals' half-widths, the paper's δ⁽·⁾, and returns which were accepted.
Departures from the printed text are noted where they occur.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import betaln, expit, gammaln, logit
from scipy.stats import wishart

from baypass_core.model.parameters import PI_BOUND, PI_MEAN_BOUND
from baypass_core.model.textbook.state import Data, Model, State, drift_scale, log_binomial

LogDensity = Callable[[NDArray], NDArray]


def metropolis(
    current: NDArray, candidate: NDArray, log_f: LogDensity, rng: Generator, log_q_ratio: NDArray | float = 0
) -> NDArray:
    """Overwrite `current` with `candidate`, each element or vector with probability min(1, ψ)."""
    log_psi = log_f(candidate) - log_f(current) + log_q_ratio
    accepted = -rng.standard_exponential(log_psi.shape) < log_psi
    current[accepted] = candidate[accepted]
    return accepted


def window_step(
    current: NDArray, step: NDArray, bounds: tuple[float, float], log_f: LogDensity, rng: Generator
) -> NDArray:
    """A uniform proposal on current ± step, cut at the bounds, which makes it asymmetric."""

    def window(centre: NDArray) -> tuple[NDArray, NDArray]:
        low = np.maximum(bounds[0], centre - step)
        return low, np.minimum(bounds[1], centre + step) - low

    low, width = window(current)
    candidate = low + width * rng.random(current.shape)
    return metropolis(current, candidate, log_f, rng, np.log(width / window(candidate)[1]))


def update_y(state: State, data: Data, model: Model, step: NDArray, rng: Generator) -> NDArray:
    """Section 1: the allele counts behind reads. Genotype likelihoods only change f(reads | y).

    The paper mirrors a candidate in the bound itself. On integers that is not symmetric, and would halve
    the probability of y_min and y_max, so the mirror stands half a step beyond the bound.
    """
    frequency = state.alpha.clip(0, 1)

    def log_f(y: NDArray) -> NDArray:
        log_orders = -gammaln(y + 1) - gammaln(data.n - y + 1)
        return log_orders + log_binomial(y, data.n, frequency) + data.log_reads_given(y)

    reach = np.ceil(step).astype(np.int64)
    values = data.y_max - data.y_min + 1
    folded = (state.y - data.y_min + rng.integers(-reach, reach, endpoint=True)) % (2 * values)
    return metropolis(state.y, data.y_min + np.minimum(folded, 2 * values - 1 - folded), log_f, rng)


def update_alpha_in_turn(state: State, data: Data, model: Model, step: NDArray, rng: Generator) -> NDArray:
    """Section 2.1, algorithm 1: α*, one population after another.

    The regression of α̃*ⱼ on the others is read from Λ: its variance is 1/Λⱼⱼ and its error (Λα̃*)ⱼ/Λⱼⱼ.
    """
    scale, residual = drift_scale(state.pi), state.residual()

    def move(j: int) -> NDArray:
        alpha, before = state.alpha[..., j], state.alpha[..., j].copy()
        variance = scale**2 / state.precision[:, j, j, None]
        mean = alpha - variance / scale * (residual @ state.precision[:, :, j, None])[..., 0]

        def log_f(alpha: NDArray) -> NDArray:
            log_likelihood = log_binomial(state.y[..., j], data.n[:, j], alpha.clip(0, 1))
            return log_likelihood - (alpha - mean) ** 2 / (2 * variance)

        accepted = metropolis(alpha, alpha + step[..., j] * rng.uniform(-1, 1, alpha.shape), log_f, rng)
        residual[..., j] += (alpha - before) / scale
        return accepted

    return np.stack([move(j) for j in range(state.alpha.shape[-1])], axis=-1)


def update_alpha_jointly(state: State, data: Data, model: Model, step: NDArray, rng: Generator) -> NDArray:
    """Section 2.2, algorithm 2 (Coop et al. 2010): a SNP's whole vector α*, by a step shaped like Ω."""

    def log_f(alpha: NDArray) -> NDArray:
        return log_binomial(state.y, data.n, alpha.clip(0, 1)).sum(axis=-1) - state.xtx(alpha=alpha) / 2

    jump = rng.standard_normal(state.alpha.shape) @ state.gamma.mT
    return metropolis(state.alpha, state.alpha + (step * drift_scale(state.pi))[..., None] * jump, log_f, rng)


def update_pi(state: State, data: Data, model: Model, step: NDArray, rng: Generator) -> NDArray:
    """Section 3: π. Its bound is the program's 10⁻⁴, not the paper's 10⁻⁸."""
    a, b = state.pi_prior.T[..., None] - 1 - state.alpha.shape[-1] / 2

    def log_f(pi: NDArray) -> NDArray:
        return a * np.log(pi) + b * np.log1p(-pi) - state.xtx(pi=pi) / 2

    return window_step(state.pi, step, (PI_BOUND, 1 - PI_BOUND), log_f, rng)


def update_lambda(state: State, model: Model, rng: Generator) -> None:
    """Section 4: Λ ~ Wishart((ρ·1 + Σ α̃* α̃*′)⁻¹, ρ + I), the sum running over SNPs."""
    residual = state.residual()
    chains, snps, populations = residual.shape
    identity = np.eye(populations)
    root = np.linalg.cholesky(model.rho * identity + residual.mT @ residual)
    standard = wishart.rvs(model.rho + snps, identity, size=chains, random_state=rng).reshape(root.shape)
    state.set_omega(root @ np.linalg.solve(standard, root.mT))


def update_diagonal(state: State, data: Data, model: Model, step: NDArray, rng: Generator) -> NDArray:
    """In place of section 4, the prior of Nicholson et al. (2002): Ω = diag(c), each c uniform on (0, 1)."""
    snps, squares = len(data.n), np.square(state.residual()).sum(axis=1)
    c = np.diagonal(state.omega, axis1=1, axis2=2).copy()
    accepted = window_step(c, step, (0, 1), lambda c: -snps / 2 * np.log(c) - squares / (2 * c), rng)
    state.set_omega(c[..., None] * np.eye(c.shape[-1]))
    return accepted


def log_prior_of_pis(pi: NDArray, mu: NDArray, nu: NDArray) -> NDArray:
    """log Π Beta(π; μν, (1 − μ)ν). As in the program, the bounds on π do not enter its constant."""
    a, b = mu * nu, (1 - mu) * nu
    return (a - 1) * np.log(pi).sum(-1) + (b - 1) * np.log1p(-pi).sum(-1) - pi.shape[-1] * betaln(a, b)


def update_mu(state: State, data: Data, model: Model, step: NDArray, rng: Generator) -> NDArray:
    """Section 5.1: μ = a/(a + b), whose prior is uniform."""
    bounds = (PI_MEAN_BOUND, 1 - PI_MEAN_BOUND)
    return window_step(state.mu, step, bounds, lambda mu: log_prior_of_pis(state.pi, mu, state.nu), rng)


def update_nu(state: State, data: Data, model: Model, step: NDArray, rng: Generator) -> NDArray:
    """Section 5.2: ν = a + b, whose prior is Exponential(1), by a log-normal step."""

    def log_f(nu: NDArray) -> NDArray:
        return log_prior_of_pis(state.pi, state.mu, nu) - nu

    candidate = state.nu * np.exp(step * rng.standard_normal(state.nu.shape))
    return metropolis(state.nu, candidate, log_f, rng, np.log(candidate / state.nu))


def regression(state: State, z: NDArray, effect: NDArray | float = 0.0) -> tuple[NDArray, NDArray]:
    """Section 6.1: Σ φα̈ and Σ φ² (C, I) for the covariate z (J,), whose current δβ is `effect`.

    Against β = 0, the log density of α* is β Σφα̈ − β² Σφ² / 2. Other covariates' effects are taken off α̈.
    """
    scale = drift_scale(state.pi)
    weights = state.precision @ z
    squares = (weights @ z)[:, None] / scale**2
    return (state.residual() @ weights[..., None])[..., 0] / scale + effect * squares, squares


def log_gain(state: State, k: int) -> LogDensity:
    """log f(α* | β) − log f(α* | β = 0), as a function of covariate k's β."""
    products, squares = regression(state, state.z[k], state.delta[..., k] * state.beta[..., k])
    return lambda beta: beta * (products - beta * squares / 2)


def update_beta(state: State, data: Data, model: Model, step: NDArray, rng: Generator) -> NDArray:
    """Section 6: β, by a window step where δ = 1 (6.1) and from its prior where δ = 0 (6.2)."""
    accepted = [
        window_step(state.beta[..., k], step[..., k], model.beta_range, log_gain(state, k), rng)
        for k in range(len(state.z))
    ]
    excluded = state.delta == 0
    state.beta[excluded] = rng.uniform(*model.beta_range, excluded.sum())
    return np.stack(accepted, axis=-1)


def prior_log_odds(state: State, model: Model, k: int) -> NDArray:
    """Section 7: log odds of δ = 1 given P and the two neighbours, each pair that agrees weighing e^b."""
    votes = 2 * state.delta[..., k] - 1
    log_odds = np.broadcast_to(logit(state.p[:, k, None]), votes.shape).copy()
    log_odds[:, 1:] += model.ising * votes[:, :-1]
    log_odds[:, :-1] += model.ising * votes[:, 1:]
    return log_odds


def update_delta(state: State, model: Model, rng: Generator) -> None:
    """Section 7: δ, by Gibbs. Neighbours must not move together, so even SNPs go first, then odd ones."""
    for k in range(len(state.z)):
        gain = log_gain(state, k)(state.beta[..., k])
        for half in (np.s_[:, 0::2], np.s_[:, 1::2]):
            chance = expit((prior_log_odds(state, model, k) + gain)[half])
            state.delta[..., k][half] = rng.random(chance.shape) < chance


def update_p(state: State, model: Model, rng: Generator) -> None:
    """Section 8: P ~ Beta(a + Σδ, b + I − Σδ)."""
    a, b = model.inclusion_prior
    drawn = rng.beta(a + state.delta.sum(axis=1), b + (1 - state.delta).sum(axis=1))
    # With shapes far below 1, a draw can round to 0 or 1.
    state.p = drawn.clip(np.finfo(float).tiny, 1 - np.finfo(float).eps)
