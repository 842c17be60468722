"""Null SNPs, simulated from the fitted model by importance sampling, so that many lie in the far tail.

Given π and the depths, a null SNP is a function of standard normal numbers, one for each population's drift
and one for its sampling. Their sum, centred and whitened, is a standard normal vector u, and every test is
close to a quadratic form in u. So u is drawn from a mixture of laws that are wider along those forms, and the
SNP is weighted by the model's density of u over the mixture's.

Rough counts cost far less than a scan. So many SNPs are drawn, and `subsampling` chooses which to scan.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, helmert
from scipy.optimize import brentq

from baypass_core.model.drift import PI, Drift, pi_rows
from baypass_core.model.formulas import centred_precision
from baypass_core.model.frequencies import sampling_variance, worth_of_a_read
from baypass_core.pvalues.null_counts import both_counts, first_counts
from baypass_core.pvalues.strata import FREQUENCY_CUTS

# Kullback-Leibler divergences of each test's laws from the model's, which is about −ln p where they land.
DIVERGENCES = (0.0, 3.0, 9.0, 20.0)
# Along one axis. Wider SNPs would lie where the tail is known anyway, and their Bayes factors cost the most.
MOST_VARIANCE = 12
# The share of the SNPs that is wide in one population alone.
PRIVATE = 0.25
# Vectors u for each SNP that is scanned. More gain little, as the forms only approximate the tests.
DRAWN_PER_SCANNED = 6
# Each u serves this many SNPs with different π. They mostly fall in different classes, so little is lost.
COPIES = 5
# Fewer SNPs are spent on tails beyond this.
FURTHEST_P = 1e-9
# The share that is chosen by weight alone, and so gives the bulk of the null.
PLAIN = 0.3
# Statistics are ranked by counting them in bins, which are narrow enough for p to be about constant in each.
BINS = 1024


class Form(NamedTuple):
    """A test as the sum of weight × (axis · u)² over orthonormal axes (axes, dimensions)."""

    axes: NDArray[np.float64]
    weights: NDArray[np.float64]

    def variances(self, divergence: float) -> NDArray[np.float64]:
        """Along the axes, of the standard normal law times exp(θ × the form), at a given KL `divergence`."""

        def at(theta: float) -> NDArray:
            return 1 / (1 - theta * self.weights / self.weights.max())

        theta = brentq(lambda t: (at(t) - 1 - np.log(at(t))).sum() / 2 - divergence, 0, 1 - 1e-9)
        return at(theta).clip(max=MOST_VARIANCE)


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
    def _whitening(self) -> NDArray[np.float64]:
        """(J − 1, J): from the observed deviations to u."""
        centring = helmert(len(self.omega))
        root = np.linalg.cholesky(centring @ (self.omega + np.diag(self._noise)) @ centring.T)
        return np.linalg.solve(root, centring)

    @cached_property
    def _forms(self) -> list[Form]:
        total = self.omega + np.diag(self._noise)
        # XtX weighs each direction by the share of its variance that is drift.
        weights, axes = np.linalg.eigh(self._whitening @ self.omega @ self._whitening.T)
        forms = [Form(axes.T, weights)]
        for direction in self.directions:
            present = ~np.isnan(direction[0])
            precision = centred_precision(total, present)
            axes = np.linalg.qr(self._whitening @ total[:, present] @ precision @ direction[:, present].T)[0]
            forms.append(Form(axes.T, np.ones(axes.shape[1])))
        return forms

    @cached_property
    def _axes(self) -> NDArray[np.float64]:
        """The axes of each test in turn, and then one for each population."""
        alone = self._whitening / np.linalg.norm(self._whitening, axis=0)
        return np.vstack([*(form.axes for form in self._forms), alone.T])

    @cached_property
    def _variances(self) -> NDArray[np.float64]:
        """(laws, axes). In the last J laws one population stands out, as with a private allele."""
        excess = (np.array([form.variances(each) for each in DIVERGENCES]) - 1 for form in self._forms)
        return 1 + block_diag(*excess, (MOST_VARIANCE - 1) * np.eye(len(self.omega)))

    @cached_property
    def _shares(self) -> NDArray[np.float64]:
        """Of the SNPs, for each test. XtX has the most ways to be large, and gets as many as all others."""
        shares = np.append(max(len(self.directions), 1), np.ones(len(self.directions)))
        return shares / shares.sum()

    @cached_property
    def _quantiles(self) -> NDArray[np.float32]:
        return self.drift.quantiles(np.diag(self.omega))

    def _normals(self, snps: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        """The normal numbers (3, SNPs, J) of `first_counts` from the mixture of laws, and their weights."""
        root = np.linalg.cholesky(self.omega)
        to_u = self._whitening @ np.hstack([root, np.diag(np.sqrt(self._noise))])  # its rows are orthonormal
        shares = np.append(
            (1 - PRIVATE) * self._shares.repeat(len(DIVERGENCES)) / len(DIVERGENCES),
            np.full(len(root), PRIVATE / len(root)),
        )
        stretches = np.sqrt(self._variances) - 1
        normals = rng.standard_normal((snps, to_u.shape[1]))
        u = normals @ to_u.T
        step = (u @ self._axes.T * stretches[rng.choice(len(shares), snps, p=shares)]) @ self._axes
        squares = np.square((u + step) @ self._axes.T)
        log_ratios = (squares @ (1 - 1 / self._variances.T) - np.log(self._variances).sum(axis=1)) / 2
        weights = 1 / (np.exp(log_ratios.clip(max=300)) @ shares)

        drifting, sampling = np.hsplit(normals + step @ to_u, 2)
        pooling = sampling
        if self.pool_sizes.any():
            # A pool is sampled twice. Its one number is split between the two by their variances.
            share = (self.pool_sizes > 0) / (self.pool_sizes * self._noise).clip(min=1)
            own, other, spare = np.sqrt(share), np.sqrt(1 - share), rng.standard_normal(sampling.shape)
            pooling, sampling = own * sampling + other * spare, other * sampling - own * spare
        return np.array([drifting @ root.T / np.sqrt(np.diag(self.omega)), pooling, sampling]), weights

    def draw(self, snps: int, rng: np.random.Generator) -> tuple[NDArray, NDArray, NDArray]:
        """The `pi_rows` and `normals` of `first_counts`, and weights (SNPs, COPIES) up to a factor."""
        normals, weights = self._normals(snps, rng)
        # Common alleles have the longest tails and are seldom the majority, so they are favoured.
        rows = pi_rows(self.pi_prior + 0.5, (np.arange(COPIES) + rng.random((snps, COPIES))) / COPIES)
        return rows, normals, weights[:, None] / np.sqrt(PI * (1 - PI))[rows]

    def approximate_statistics(self, firsts: NDArray, depths: NDArray) -> tuple[NDArray, NDArray]:
        """The minor allele frequencies of `firsts` (SNPs, copies, J), and the forms (tests, SNPs)."""
        single, size = partial(np.asarray, dtype=np.float32), len(self.omega)
        sizes = single(depths * worth_of_a_read(depths, self.pool_sizes))[:, None]
        frequencies = single(firsts) / single(depths.clip(min=1))[:, None]
        pi = (np.vecdot(sizes, frequencies) / sizes.sum(axis=2).clip(min=1)).clip(1e-6, 1 - 1e-6)[..., None]
        # The share of a population's own deviation that is drift, at its usual depth and in each cell.
        usual = 1 - np.square(self._whitening).sum(axis=0) * self._noise
        shares = sizes / (sizes + single((1 / usual - 1) / self._noise))
        # The model's scale is the plain one, and the likelihood's the angular one.
        x = frequencies - pi + _angle(frequencies) - _angle(pi)
        x *= shares / single(usual)
        axes = single(self._axes[:-size] @ self._whitening)
        squares = np.square(axes @ x.reshape(-1, size).T)
        # Where an allele is fixed, the counts say little. So a directional test has less information, and
        # XtX keeps more of the prior variance.
        shares = (shares * ((frequencies > 0) & (frequencies < 1))).reshape(-1, size)
        loadings = np.square(axes[size - 1 :])
        squares[size - 1 :] /= 0.5 + loadings / np.outer(loadings.sum(axis=1), single(usual)) @ shares.T
        forms = single(block_diag(*(form.weights for form in self._forms))) @ squares
        forms[0] += size - shares @ np.ones(size, np.float32)
        return np.minimum(pi, 1 - pi).ravel(), forms

    def sample(
        self, depths: NDArray, keeps: Callable[[NDArray], NDArray[np.bool_]], rng: np.random.Generator
    ) -> tuple[NDArray, NDArray]:
        """As many weighted SNPs (SNPs, J, 2) as `depths` has rows, of those that the filters would keep."""
        draws = [self.draw(len(depths), rng) for _ in range(DRAWN_PER_SCANNED)]
        rows, normals, weights = zip(*draws, strict=True)
        rough = (
            first_counts(self._quantiles, *drawn[:2], depths, self.pool_sizes, exact=False) for drawn in draws
        )
        described = (self.approximate_statistics(firsts, depths) for firsts in rough)
        maf, statistics = map(np.hstack, zip(*described, strict=True))
        all_rows, all_normals = np.reshape(rows, (-1, 1)), np.hstack(normals)
        shares = np.ravel(weights) / np.sum(weights)

        def counts(snps: NDArray) -> NDArray:
            drawn = all_rows[snps], all_normals[:, snps // COPIES]
            own = depths[snps // COPIES % len(depths)]
            return both_counts(first_counts(self._quantiles, *drawn, own, self.pool_sizes)[:, 0], own)

        chances = scanning_chances(shares, maf, statistics, self._shares)
        chosen, factors = subsample(len(depths), chances, lambda snps: keeps(counts(snps)), rng)
        return counts(chosen), len(depths) * shares[chosen] * factors


def _angle(frequency: NDArray) -> NDArray:
    """Close to arcsin √frequency − π / 4, at a tenth of the cost."""
    return (np.sqrt(frequency) - np.sqrt(1 - frequency)) * 0.75


def scanning_chances(
    weights: NDArray, maf: NDArray, statistics: NDArray, shares: NDArray
) -> NDArray[np.float64]:
    """For each SNP, its weight over the p-values of its `statistics` (tests, SNPs) among alleles as common.

    These need only be rough: an error costs precision and nothing else. The weights and the tests' `shares`
    sum to 1, and so do the chances.
    """
    bands, chances = np.searchsorted(FREQUENCY_CUTS, maf), PLAIN * weights
    band_shares = np.sqrt(np.bincount(bands, weights))[:, None]
    for roots, share in zip(np.sqrt(statistics.clip(min=0)), shares, strict=True):
        bins = bands * BINS + (roots * ((BINS - 1) / (roots.max() + 1e-9))).astype(np.intp)
        masses = np.bincount(bins, weights, len(band_shares) * BINS).reshape(-1, BINS)
        tails = masses[:, ::-1].cumsum(axis=1)[:, ::-1]
        importance = band_shares / (tails + FURTHEST_P * tails[:, :1] + 1e-300)
        chances += weights * ((1 - PLAIN) * share / np.vdot(masses, importance) * importance).take(bins)
    return chances


def subsample(
    size: int, chances: NDArray, is_eligible: Callable[[NDArray], NDArray[np.bool_]], rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The indices of `size` SNPs, and the factors that keep every sum over the eligible ones unbiased.

    This is Duffield, Lund and Thorup's priority sampling. If too few are eligible, others make up the number.
    """
    priorities = chances / (1 - rng.random(len(chances)))
    ranked, eligible = np.argsort(-priorities), np.zeros(len(chances), bool)
    for start in range(0, len(ranked), 2 * size):
        eligible[start : start + 2 * size] = is_eligible(ranked[start : start + 2 * size])
        if eligible.sum() > size:
            break
    threshold = priorities[ranked[eligible][size:]].max(initial=0)
    chosen = np.sort(np.append(ranked[eligible], ranked[~eligible])[:size])
    return chosen, np.maximum(threshold / chances[chosen], 1)
