"""The effects of all covariates together, under a prior that is learned from the genome.

Over all SNPs, least-squares effects are mostly drift, and the more so the more covariates there are. So:

1. The SNPs' deviations along the covariates are fitted as a mixture (1 − P) t(Σ) + P t(Σ + G), in which Σ is
   drift and sampling, and G is the covariance that selection adds. Σ is free, because Ω may hold part of G.
2. G is regressed on the covariates with a prior variance for each, chosen by maximum likelihood (automatic
   relevance determination; MacKay 1992). Irrelevant covariates drop out, and collinear ones share an effect.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, helmert, orth
from scipy.special import expit, logit

from baypass_core.inputs.tables.covariates import ROUNDING

# Of Student's t. Neutral SNPs differ in how much they drift, which a normal law would take for selection.
FREEDOM = 15
# Drift at rarer alleles is too skewed for either part of the mixture, so they count as neutral.
LEAST_MAF = 0.05
# G stays positive definite, in units of Σ, so that a direction that has dropped out can come back.
LEAST_EXCESS = 1e-3
ROUNDS, RELEVANCE_ROUNDS = 60, 100
TINY = np.finfo(np.float64).tiny


class Effects(NamedTuple):
    """The posterior of each SNP's effects."""

    beta: NDArray[np.float64]  # (SNPs, covariates): the posterior mean if the SNP is selected
    selected: NDArray[np.float64]  # (SNPs,): the posterior probability that it is


class Deviations(NamedTuple):
    """The SNPs' frequencies, whitened, in coordinates that span the covariates."""

    along: NDArray[np.float64]  # (SNPs, rank), over √(π(1 − π))
    across: NDArray[np.float64]  # (SNPs,): the squared length in the other dimensions
    dimensions: int
    scales: NDArray[np.float64]  # (SNPs,): √(π(1 − π))
    is_common: NDArray[np.bool_]
    covariates: NDArray[np.float64]  # (covariates, rank)

    @classmethod
    def of(cls, frequencies: NDArray, covariates: NDArray) -> "Deviations":
        """From frequencies (SNPs, populations) and standardised covariates (covariates, populations)."""
        centring, pi = helmert(frequencies.shape[1]), frequencies.mean(axis=1)
        scales, is_common = np.sqrt(pi * (1 - pi)).clip(min=ROUNDING), np.minimum(pi, 1 - pi) >= LEAST_MAF
        x, size = frequencies @ centring.T / scales[:, None], len(centring)
        squares = x[is_common].T @ x[is_common]
        # One more SNP's worth of variance in each direction serves studies with fewer SNPs than populations.
        covariance = squares / max(is_common.sum(), 1)
        covariance += np.eye(size) * (np.trace(covariance) + ROUNDING) / max(is_common.sum(), 1)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        x, z = x @ whitening.T, covariates @ centring.T @ whitening.T
        span = orth(z.T, rcond=ROUNDING)
        along = x @ span
        return cls(along, np.vecdot(x, x) - np.vecdot(along, along), size, scales, is_common, z @ span)


class Prior(NamedTuple):
    """The mixture, in the coordinates of `Deviations`."""

    share: float  # P
    neutral: NDArray[np.float64]  # Σ
    excess: NDArray[np.float64]  # G
    across: float = 1.0  # both parts' variance in the other dimensions
    # How far chance alone takes an eigenvalue of G, in units of Σ: 2√(rank / SNPs), by Marchenko and Pastur.
    noise: float = 1.0

    @classmethod
    def fit(
        cls, data: Deviations, weights: NDArray, start: "Prior | None" = None, rounds: int = ROUNDS
    ) -> "Prior":
        """Fit by EM. `weights` (SNPs,) says how many SNPs each one stands for; 0 leaves it out."""
        units = data.covariates / np.linalg.norm(data.covariates, axis=1, keepdims=True).clip(min=ROUNDING)
        # At first, one SNP in twenty has ten times the variance along a covariate.
        prior = start or cls(0.05, np.eye(units.shape[1]), 10 * units.T @ units / len(units))
        for _ in range(rounds):
            prior = prior._step(data, weights * data.is_common)
        return prior

    def _posterior(self, data: Deviations) -> tuple[NDArray, NDArray]:
        """Each SNP's probability of selection, and (2, SNPs) its precision factor in either part of the t."""
        parts = np.stack([self.neutral, self.neutral + self.excess])
        distances = np.vecdot(data.along @ np.linalg.inv(parts), data.along) + data.across / self.across
        factors = (FREEDOM + data.dimensions) / (FREEDOM + distances)
        log_densities = (FREEDOM + data.dimensions) * np.log(factors) - np.linalg.slogdet(parts)[1][:, None]
        return expit(logit(self.share) + (log_densities[1] - log_densities[0]) / 2), factors

    def _step(self, data: Deviations, weights: NDArray) -> "Prior":
        """One step of EM. Each part holds one more SNP, of variance 1, so that none is empty or singular."""
        selected, factors = self._posterior(data)
        members, rank = weights * np.stack([1 - selected, selected]), len(self.neutral)
        counts = members.sum(axis=1) + 1
        neutral, wide = (data.along.T * (members * factors)[:, None]) @ data.along + np.eye(rank)
        # What the selected SNPs' deviations are expected to owe to drift.
        gain = self.neutral @ np.linalg.inv(self.neutral + self.excess)
        neutral += gain @ wide @ gain.T + counts[1] * gain @ self.excess
        neutral /= counts.sum()
        across = (members * factors).sum(axis=0) @ data.across + 1
        across /= weights.sum() * (data.dimensions - rank) + 1
        ratios, axes = eigh(wide / counts[1], neutral)
        roots = neutral @ axes * np.sqrt(np.maximum(ratios - 1, LEAST_EXCESS))
        noise = 2 * np.sqrt(rank * (members[1] @ weights + 1)) / counts[1]
        return Prior(counts[1] / counts.sum(), neutral, roots @ roots.T, across, noise)

    def effects(self, data: Deviations) -> Effects:
        shifts = data.along @ np.linalg.solve(self.neutral + self.excess, self.excess)
        beta = data.scales[:, None] * shifts @ self._regression(data.covariates)
        return Effects(beta, data.is_common * self._posterior(data)[0])

    def _regression(self, z: NDArray) -> NDArray[np.float64]:
        """The matrix (rank, covariates) that turns a shift of the frequencies into effects."""
        error = self.noise * self.neutral
        variances = np.trace(self.excess) / len(z) / np.vecdot(z, z).clip(min=ROUNDING)
        for _ in range(RELEVANCE_ROUNDS):
            scores = z @ np.linalg.inv(error + z.T * variances @ z)
            variances *= np.vecdot(scores @ self.excess, scores) / np.vecdot(scores, z).clip(min=TINY)
        return np.linalg.solve(error + z.T * variances @ z, z.T * variances)
