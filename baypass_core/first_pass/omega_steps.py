"""Langevin steps for Ω, in a free and in a structured form.

A Gibbs draw given the latent frequencies moves Ω by a sliver, since they fix it far better than the counts
do. These steps follow the controlled score g instead. With H its variance, θ + h g / H + √(h (2 − h) / H) ξ
leaves a normal density of precision H unchanged; at h = 1 and without controls, that is the Gibbs draw.

Each form's `step` returns the E for which the new Ω is (I + E) Ω (I + E)′, so that the SNPs can follow.
Its `pace` grows to 1 during the warm-up.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space

from baypass_core.first_pass.omega_score import Matrix, ScoreTerms, shrunk

# A normal approximation holds for only small relative changes, so no step has a larger SD than this.
STEP_SD = 0.1
# The number of a row's recent scores from which its H is corrected.
MEMORY = 300
# In SDs. A score further out comes from a stray SNP or from latent variables that lag behind Ω.
LARGEST_SCORE = 4
# The h of a free Ω, whose H is corrected as it runs. This leaves room for H to be a third too small.
RELAXATION = 1.25


def langevin_step(score: Matrix, information: Any, pace: Any, random: np.random.Generator) -> Matrix:
    """The step for h = `pace`. It is stable while `information` is right to within a factor of 2 / h."""
    noise = np.sqrt(pace * (2 - pace) / information) * random.standard_normal(score.shape)
    return pace * score / information + noise


def relative_step(score: Matrix, information: Matrix, pace: float, random: np.random.Generator) -> Matrix:
    """A step of relative changes in SDs, slowed where it would be too long for a normal approximation."""
    paces = np.minimum(pace, STEP_SD**2 * information)
    limit = np.maximum(STEP_SD * information / paces, LARGEST_SCORE * np.sqrt(information))
    return langevin_step(score.clip(-limit, limit), information, paces, random)


class FreeOmega:
    """Ω = RR′ under BayPass's prior, Λ ~ Wishart(I / ρ, ρ). A step multiplies R by a triangular matrix."""

    def __init__(self, omega: Matrix, rho: float) -> None:
        self.rho, self.excess = rho, np.ones(len(omega))
        self._move_to(np.linalg.cholesky(omega))

    def _move_to(self, root: Matrix) -> None:
        self.root, self.whitening = root, np.linalg.inv(root)
        self.omega, self.precision = root @ root.T, self.whitening.T @ self.whitening

    def adapt(self, terms: ScoreTerms, coefficients: Matrix) -> None:
        """Turn R so that the entries of the score are about uncorrelated, and measure their variances."""
        # In single precision, an axis of which the SNPs say almost nothing can get a negative variance.
        t = terms.residuals(self.precision, coefficients).astype(np.float64)
        self.products, self.snps = t @ t.T, terms.snps
        # The best known axes come first, which puts the less noisy half of the score below its diagonal.
        # The direction in which π moves x is the least well known by far, and gets the last axis to itself.
        with_pi = self.whitening.sum(axis=1, keepdims=True)
        others = self.root @ null_space(with_pi.T)
        axes = others @ np.linalg.eigh(others.T @ self.products @ others)[1][:, ::-1]
        self._move_to(np.hstack([axes, self.root @ with_pi / np.linalg.norm(with_pi)]))
        t, x = self.root.T @ t, self.whitening @ terms.x
        variance = np.square(t) @ np.square(x).T
        np.fill_diagonal(variance, terms.snps * (t * x).var(axis=1))
        self.relative_variance = variance / self._row_scales()
        prior = self.rho * np.square(self.whitening).sum(axis=1)
        self.prior_curvature = prior + np.diag(prior)

    def _row_scales(self) -> Matrix:
        """(J, 1): what the variance of each row of the score follows, as R moves."""
        return (self.root * (self.products @ self.root)).sum(axis=0)[:, None]

    def step(self, score: Matrix, pace: float, random: np.random.Generator) -> Matrix:
        size, identity = len(self.root), np.eye(len(self.root))
        score = self.root.T @ score @ self.whitening.T
        # The prior's density is taken over the measure that such steps leave unchanged.
        score += self.rho * (self.whitening @ self.whitening.T - identity)
        score += np.diag(size - 1 - 2.0 * np.arange(size))
        # Outlying SNPs add to the score's variance, but cannot make it steeper than known frequencies would.
        variance = np.minimum(self.relative_variance * self._row_scales(), self.snps * (1 + identity))
        information = self.excess[:, None] * (variance + self.prior_curvature)
        if pace == 1:
            # With the right H, g² / H averages 1. More means that the steps overshoot, and shortens them.
            entries = np.arange(1, size + 1)
            surplus = np.tril(np.square(score) / information).clip(max=LARGEST_SCORE**2).sum(axis=1) - entries
            self.excess = np.maximum(self.excess * (1 + surplus / (entries + MEMORY)), 1)
        step = np.tril(relative_step(score, information, RELAXATION * pace, random))
        np.fill_diagonal(step, np.exp(np.diag(step)))
        root = self.root @ step
        change = root @ self.whitening - identity
        self._move_to(root)
        return change


class FactorOmega:
    """Ω = WW′ + diag(σ²), with each column of W summing to zero and standard normal beforehand.

    Each σ² has the prior that BayPass gives a single population. Without `rho` it is uniform on (0, 1),
    and with no factors that is Nicholson's model.
    """

    def __init__(self, loadings: Matrix, variances: NDArray[np.float64], rho: float | None) -> None:
        self.rho = rho
        self._move_to(loadings - loadings.mean(axis=0), variances)

    def _move_to(self, loadings: Matrix, variances: NDArray[np.float64]) -> None:
        self.loadings, self.variances = loadings, variances
        self.omega = loadings @ loadings.T + np.diag(variances)
        scaled = loadings / variances[:, None]
        inner = np.eye(loadings.shape[1]) + loadings.T @ scaled
        self.precision = np.diag(1 / variances) - scaled @ np.linalg.solve(inner, scaled.T)

    def adapt(self, terms: ScoreTerms, coefficients: Matrix) -> None:
        t = terms.residuals(self.precision, coefficients)
        variance = self.variances**2 * terms.diagonal_variance(self.precision, coefficients, t)
        self.information = variance.clip(max=2 * terms.snps) + 2 * (self.rho or 0) / self.variances
        # The score of W has about the variance Σtt′ ⊗ W′ΛW, and twice that within the span of W.
        spanned = self.precision @ self.loadings
        spanned = terms.snps * spanned @ np.linalg.solve(self.loadings.T @ spanned, spanned.T)
        covariance = np.linalg.inv(shrunk(t @ t.T, terms.snps) + spanned + np.eye(len(t)))
        # This keeps the columns centred.
        covariance -= np.outer(*[covariance.sum(axis=1)] * 2) / covariance.sum()
        self.across_populations = _root(covariance)
        # With few SNPs for each entry, full steps are too long for the SNPs to follow, and Ω runs away.
        self.relaxation = terms.snps / (terms.snps + self.loadings.size + len(self.variances))

    def step(self, score: Matrix, pace: float, random: np.random.Generator) -> Matrix:
        score, pace = score @ self.precision, self.relaxation * pace
        left = self.across_populations
        right = _root(np.linalg.inv(self.loadings.T @ self.precision @ self.loadings))
        slope = left.T @ (score @ self.loadings - self.loadings) @ right
        step = langevin_step(slope.clip(-LARGEST_SCORE, LARGEST_SCORE), 1.0, pace, random)

        prior = 2 if self.rho is None else self.rho * (1 / self.variances - 1)
        logs = relative_step(self.variances * np.diag(score) + prior, self.information, pace, random)
        logs = np.log(self.variances) + 2 * logs
        variances = np.exp(-np.abs(logs) if self.rho is None else logs)  # reflected at the prior's bound
        step, own = left @ step @ right.T, np.sqrt(variances * self.variances) - self.variances
        change = (step @ self.loadings.T + np.diag(own)) @ self.precision
        self._move_to(self.loadings + step, variances)
        return change


def _root(covariance: Matrix) -> Matrix:
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values.clip(min=0))
