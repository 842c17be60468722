"""Null SNPs, simulated from the fitted model by importance sampling, so that many lie in the far tail.

Given π and the depths, a null SNP is a function of standard normal numbers for its drift and its sampling.
Their sum, centred and whitened, is a standard normal vector u, and every test is close to a quadratic form in
u. So u is drawn from a mixture of normal distributions with more variance along those forms, and the SNP is
weighted by the model's density of u over the mixture's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from baypass_core.model.formulas import centred_precision, centred_whitening
from baypass_core.model.frequencies import sampling_variance
from baypass_core.model.simulate import draw_pi
from baypass_core.pvalues.drift import Drift

# What the mixture adds to the variance along a form of length 1. These reach p of about 1, 10⁻², 10⁻⁵, 10⁻⁹.
EXCESSES = (0, 3, 6, 10)
# Filters are given up on after so many draws for each SNP that is wanted.
MOST_DRAWS = 20


@dataclass(frozen=True)
class NullModel:
    """`directions` has one array (K, J) for each test but XtX, with NaN for a population that is left out."""

    omega: NDArray[np.float64]
    pi_prior: NDArray[np.float64]
    drift: Drift
    pool_sizes: NDArray[np.int64]
    usual_depths: NDArray[np.float64]
    directions: list[NDArray[np.float64]]

    @cached_property
    def _noise(self) -> NDArray[np.float64]:
        return sampling_variance(self.usual_depths, self.pool_sizes)

    @cached_property
    def _mixture(self) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """The map from the normal numbers to u, the axes, the variances (parts, axes), and the parts' shares.

        XtX, the directional tests and single populations, as with a private allele, get equal shares.
        """
        omega = self.drift.scale * self.omega
        total = omega + np.diag(self._noise)
        whitening = centred_whitening(total)
        # XtX weighs each direction by the share of its variance that is drift.
        weights, axes = np.linalg.eigh(whitening @ omega @ whitening.T)
        forms = [(axes.T, weights)]
        for direction in self.directions:
            present = ~np.isnan(direction[0])
            scores = total[:, present] @ centred_precision(total, present) @ direction[:, present].T
            axes = np.linalg.qr(whitening @ scores)[0]
            forms.append((axes.T, np.ones(axes.shape[1])))
        forms += [(own[None] / np.linalg.norm(own), np.ones(1)) for own in whitening.T]
        variances = 1 + block_diag(*(np.outer(EXCESSES, own / np.linalg.norm(own)) for _, own in forms))
        sizes = np.array([1, len(self.directions), len(omega)])
        shares = 1 / sizes.repeat(sizes * len(EXCESSES))
        to_u = whitening @ np.hstack([np.linalg.cholesky(omega), np.diag(np.sqrt(self._noise))])
        return to_u, np.vstack([own for own, _ in forms]), variances, shares / shares.sum()

    def _normals(self, snps: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        """The normal numbers (4, SNPs, J) of `Drift.counts` from the mixture, and their weights."""
        to_u, axes, variances, shares = self._mixture  # the rows of to_u are orthonormal
        normals = rng.standard_normal((snps, to_u.shape[1]))
        u = normals @ to_u.T
        step = (u @ axes.T * (np.sqrt(variances) - 1)[rng.choice(len(shares), snps, p=shares)]) @ axes
        log_ratios = np.square((u + step) @ axes.T) @ (1 - 1 / variances.T) - np.log(variances).sum(axis=1)
        weights = 1 / (np.exp(log_ratios.clip(max=600) / 2) @ shares)
        drifting, sampling = np.hsplit(normals + step @ to_u, 2)
        drifting = drifting @ np.linalg.cholesky(self.omega).T / np.sqrt(np.diag(self.omega))
        # A pool is sampled twice. Its one number is split between the two by their variances.
        share = (self.pool_sizes > 0) / (self.pool_sizes * self._noise).clip(min=1)
        own, other, spare = np.sqrt(share), np.sqrt(1 - share), rng.standard_normal(sampling.shape)
        pooling, sampling = own * sampling + other * spare, other * sampling - own * spare
        # Loci with much drift fill the tail, so they are favoured too.
        locus = rng.normal(shift := 2 * self.drift.spread, size=(snps, 1))
        weights *= np.exp(shift * (shift / 2 - locus[:, 0]))
        return np.array(np.broadcast_arrays(locus, drifting, pooling, sampling)), weights

    def draw(self, depths: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        """A SNP for each row of `depths`: counts (SNPs, J, 2), and weights up to a factor."""
        normals, weights = self._normals(len(depths), rng)
        # Common alleles have the longest tails and are seldom the majority, so they are favoured.
        pi = draw_pi(len(depths), self.pi_prior + 0.5, rng)
        counts = self.drift.counts(pi, np.diag(self.omega), normals, depths, self.pool_sizes)
        return counts, weights / np.sqrt(pi * (1 - pi))

    def sample(
        self, depths: NDArray, keeps: Callable[[NDArray], NDArray[np.bool_]], rng: np.random.Generator
    ) -> tuple[NDArray, NDArray]:
        """As `draw`, but drawn again where `keeps` refuses the counts. Any that it never takes weigh 0."""
        counts, weights = np.empty((*depths.shape, 2), np.int32), np.empty(len(depths))
        refused = np.arange(len(depths))
        for _ in range(MOST_DRAWS):
            if len(refused):
                counts[refused], weights[refused] = self.draw(depths[refused], rng)
                refused = refused[~keeps(counts[refused])]
        weights[refused] = 0
        return counts, weights
