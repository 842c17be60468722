"""Null SNPs, simulated from the fitted model by importance sampling, so that many lie in the far tail.

Given π and the depths, a null SNP is a function of standard normal numbers, one for each population's drift
and one for its sampling. Their sum, centred and whitened, is a standard normal vector u, and every test is
close to a quadratic form in u. Half of the SNPs draw u as the model says. The others draw it wider along one
test's form, and so land in its tail. Each SNP is weighted by the model's density of u over that of the mix.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.optimize import brentq
from scipy.special import logsumexp, ndtr
from scipy.stats import binom

from baypass_core.model.drift import Drift
from baypass_core.model.formulas import centred_precision
from baypass_core.model.sample_sizes import sampling_variance
from baypass_core.model.simulate import draw_pi

# Kullback-Leibler distances of each test's wide laws from the model's, which is about −ln p where they land.
REACHES = (3.0, 9.0, 20.0)
# Along one axis. Wider SNPs would lie where the tail is known anyway, and their Bayes factors cost the most.
MOST_VARIANCE = 12
MOST_ROUNDS = 200


class WideLaw(NamedTuple):
    """A normal law of u with these variances along orthonormal axes (axes, dimensions), and 1 across them."""

    axes: NDArray[np.float64]
    variances: NDArray[np.float64]

    @classmethod
    def tilted(cls, axes: NDArray, weights: NDArray, reach: float) -> "WideLaw":
        """The standard normal law, tilted by exp(θ Σ weight × u²) until it is `reach` away."""

        def variances(tilt: float) -> NDArray:
            return 1 / (1 - tilt * weights / weights.max())

        tilt = brentq(lambda t: (variances(t) - 1 - np.log(variances(t))).sum() / 2 - reach, 0, 1 - 1e-9)
        return cls(axes, variances(tilt).clip(max=MOST_VARIANCE))

    def widened(self, u: NDArray) -> NDArray[np.float64]:
        return u + (u @ self.axes.T * (np.sqrt(self.variances) - 1)) @ self.axes

    def log_ratio(self, u: NDArray) -> NDArray[np.float64]:
        """Of this law's density to the standard normal one."""
        return (np.square(u @ self.axes.T) @ (1 - 1 / self.variances) - np.log(self.variances).sum()) / 2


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
    def laws(self) -> list[WideLaw]:
        total = self.omega + np.diag(self._noise)
        # XtX weighs each direction by the share of its variance that is drift.
        weights, axes = np.linalg.eigh(self._whitening @ self.omega @ self._whitening.T)
        forms = [(axes.T, weights)]
        for direction in self.directions:
            present = ~np.isnan(direction[0])
            precision = centred_precision(total, present)
            axes = np.linalg.qr(self._whitening @ total[:, present] @ precision @ direction[:, present].T)[0]
            forms.append((axes.T, np.ones(axes.shape[1])))
        return [WideLaw.tilted(*form, reach) for reach in REACHES for form in forms]

    def draw(self, depths: NDArray, first: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        """Counts (SNPs, J, 2) with these depths, and their weights. The laws take turns from SNP `first`."""
        root = np.linalg.cholesky(self.omega)
        to_u = self._whitening @ np.hstack([root, np.diag(np.sqrt(self._noise))])  # its rows are orthonormal
        normals = rng.standard_normal((len(depths), to_u.shape[1]))
        u = normals @ to_u.T
        wide, turns = u.copy(), (first + np.arange(len(u))) % (2 * len(self.laws))
        for number, law in enumerate(self.laws):
            wide[turns == 2 * number] = law.widened(u[turns == 2 * number])
        mixed = logsumexp([law.log_ratio(wide) for law in self.laws], axis=0) - np.log(len(self.laws))
        drifting, sampling = np.hsplit(normals + (wide - u) @ to_u, 2)

        frequencies = self.drift.frequencies(
            draw_pi(len(u), self.pi_prior, rng), drifting @ root.T, self.omega
        )
        if self.pool_sizes.any():
            # A pool is sampled twice. Its one number is split between the two by their variances.
            share = np.where(self.pool_sizes > 0, 1 / (self.pool_sizes.clip(min=1) * self._noise), 0).clip(
                max=1
            )
            spare = rng.standard_normal(sampling.shape)
            pooled = _binomial(
                np.sqrt(share) * sampling + np.sqrt(1 - share) * spare, self.pool_sizes, frequencies
            )
            sampling = np.sqrt(1 - share) * sampling - np.sqrt(share) * spare
            frequencies = np.where(self.pool_sizes > 0, pooled / self.pool_sizes.clip(min=1), frequencies)
        firsts = _binomial(sampling, depths, frequencies)
        return np.stack([firsts, depths - firsts], axis=2).astype(np.int32), 2 * np.exp(
            -np.logaddexp(0, mixed)
        )

    def draw_kept(
        self, depths: NDArray, keeps: Callable[[NDArray], NDArray[np.bool_]], rng: np.random.Generator
    ) -> tuple[NDArray, NDArray]:
        """As many SNPs as `depths` has rows, of those that the filters would keep.

        If the filters keep next to none, others make up the number.
        """
        counts, weights, drawn = [], [], int(rng.integers(2 * len(self.laws)))
        lacking = len(depths)
        for _ in range(MOST_ROUNDS):
            some = rng.permutation(depths)[: max(2 * lacking, 50)]
            new, weight = self.draw(some, drawn, rng)
            kept = keeps(new)
            counts.append(new[kept])
            weights.append(weight[kept])
            drawn, lacking = drawn + len(some), lacking - kept.sum()
            if lacking <= 0:
                break
        counts.append(np.resize(new, (max(lacking, 0), *new.shape[1:])))
        weights.append(np.resize(weight, max(lacking, 0)))
        return np.concatenate(counts)[: len(depths)], np.concatenate(weights)[: len(depths)]


def _binomial(normal: NDArray, trials: NDArray, chance: NDArray) -> NDArray[np.float64]:
    """The binomial count at the quantile of a normal number."""
    return binom.ppf(ndtr(normal.clip(-8, 8)), trials, chance)
