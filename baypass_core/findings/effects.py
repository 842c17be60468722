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
from scipy.linalg import orth
from scipy.special import expit

from baypass_core.first_pass.mixture import Mixture, Sample
from baypass_core.inputs.tables.covariates import ROUNDING
from baypass_core.model.frequencies import Standardised, whitening

# Drift at rarer alleles is too skewed for either part of the mixture, so they count as neutral.
LEAST_MAF = 0.05
RELEVANCE_ROUNDS = 100
TINY = np.finfo(np.float64).tiny


class Effects(NamedTuple):
    """The posterior of each SNP's effects."""

    beta: NDArray[np.float64]  # (SNPs, covariates): the posterior mean if the SNP is selected
    selected: NDArray[np.float64]  # (SNPs,): the posterior probability that it is


class Deviations(NamedTuple):
    """The SNPs' standardised frequencies, whitened, in coordinates that span the covariates."""

    sample: Sample  # in which rare alleles have no weight
    scales: NDArray[np.float64]  # (SNPs,): √(π(1 − π))
    covariates: NDArray[np.float64]  # (covariates, rank)

    @classmethod
    def of(cls, frequencies: NDArray, covariates: NDArray) -> "Deviations":
        """From frequencies (SNPs, populations) and standardised covariates (covariates, populations)."""
        x, pi = standardised = Standardised.of(frequencies)
        is_common = standardised.maf >= LEAST_MAF
        axes = whitening(x, is_common)
        sample, z = Sample.of(x @ axes, is_common), covariates @ axes
        span = orth(z.T, rcond=ROUNDING).astype(np.float32)
        return cls(sample._replace(y=sample.y @ span), np.sqrt(pi * (1 - pi)), z @ span)

    def effects(self, weights: NDArray) -> Effects:
        """`weights` (SNPs,) says how many SNPs each one stands for; 0 leaves it out."""
        sample = self.sample._replace(weights=self.sample.weights * weights.astype(np.float32))
        if not sample.weights.any():
            return Effects(np.zeros((len(weights), len(self.covariates))), np.zeros(len(weights)))
        # At first, one SNP in twenty has three times the variance along the covariates.
        rank = sample.y.shape[1]
        mixture = Mixture(0.05, np.eye(rank, dtype=np.float32), np.outer([1, 3], np.ones(rank))).fitted(
            sample
        )
        axes, (neutral, total) = mixture.axes, mixture.along
        excess, selected = (total - neutral).clip(min=ROUNDING), expit(mixture.log_odds(sample))
        # How far chance alone takes an eigenvalue of G, in units of Σ, by Marchenko and Pastur.
        members = sample.weights * selected
        noise = 2 * np.sqrt(rank * (members @ weights + 1)) / (members.sum() + 1)
        shifts = sample.y @ axes * excess / (neutral + excess)
        beta = self.scales[:, None] * shifts @ _regression(self.covariates @ axes, excess, noise * neutral)
        return Effects(beta, self.sample.weights * selected)


def _regression(z: NDArray, excess: NDArray, errors: NDArray) -> NDArray[np.float64]:
    """The matrix (rank, covariates) that turns a shift along the axes of G into effects."""
    variances = excess.sum() / len(z) / np.vecdot(z, z).clip(min=ROUNDING)
    for _ in range(RELEVANCE_ROUNDS):
        scores = z @ np.linalg.inv(np.diag(errors) + z.T * variances @ z)
        variances *= np.vecdot(scores * excess, scores) / np.vecdot(scores, z).clip(min=TINY)
    return np.linalg.solve(np.diag(errors) + z.T * variances @ z, z.T * variances)
