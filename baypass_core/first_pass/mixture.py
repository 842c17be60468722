"""A mixture of neutral SNPs and SNPs with further variance along a few directions, fitted by EM.

It is (1 − P) t(Σ) + P t(Σ + UU′). Both parts are Student's t, since neutral SNPs differ in how much they
drift in all directions at once, and a normal model would take that for selection. The rows y are whitened
first, so Σ needs only one variance across the span of U and one along each of its axes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, gammaln

# Heavier tails than the first would hide selection in every direction, as few populations can have.
FREEDOMS = np.geomspace(10, 300, 7)
MOST_ROUNDS, STEPS_PER_ROUND = 20, 4
# In log likelihood per SNP and round.
TOLERANCE = 1e-4


class Sample(NamedTuple):
    """Whitened SNPs, each of which stands for as many as its weight."""

    y: NDArray[np.float32]  # (SNPs, coordinates), in the subspace in which the axes may lie
    lengths: NDArray[np.float32]  # squared, in all dimensions
    weights: NDArray[np.float32]
    dimensions: int

    @classmethod
    def of(cls, y: NDArray, weights: ArrayLike = 1.0) -> "Sample":
        lengths = np.square(y).sum(axis=1, dtype=np.float32)
        return cls(y.astype(np.float32), lengths, np.full(len(y), weights, np.float32), y.shape[1])

    def take(self, snps: NDArray) -> "Sample":
        return Sample(self.y[snps], self.lengths[snps], self.weights[snps], self.dimensions)


class Mixture(NamedTuple):
    """The parameters of the two-part mixture of multivariate t distributions."""

    share: float  # P
    axes: NDArray[np.float32]  # (coordinates, patterns), orthonormal
    along: NDArray[np.float64]  # (2, patterns): the neutral and the other part's variance along each axis
    across: float = 1.0
    freedom: float = 30.0

    @classmethod
    def without_patterns(cls, sample: Sample) -> "Mixture":
        return cls(0.5, sample.y[:0].T, np.empty((2, 0))).fitted(sample)

    def with_another_pattern(self, sample: Sample) -> "Mixture":
        """The better of two fits, whose new axis starts among the farthest rows or along the last coordinate.

        The first start finds a rare pattern. The second is the main axis of variation, for a common one.
        """
        rest = sample.y - sample.y @ self.axes @ self.axes.T
        farthest = rest[np.argsort(np.square(rest).sum(axis=1))[-len(rest) // 50 :]]
        starts = np.linalg.eigh(farthest.T @ farthest)[1][:, -1], np.eye(len(self.axes))[-1]
        fits = [
            Mixture(
                self.share if self.axes.size else share,
                np.linalg.qr(np.column_stack([self.axes, start]))[0].astype(np.float32),
                np.column_stack([self.along, np.array([1, 20]) / (1 + 19 * share)]),
            ).fitted(sample)
            for start, share in zip(starts, (0.02, 0.2), strict=True)
        ]
        return max(fits, key=lambda fit: fit.log_likelihoods(sample).sum())

    def _distances(self, sample: Sample) -> tuple[NDArray, NDArray]:
        """The rows along the axes, and their squared distances (2, SNPs) under both parts."""
        z = sample.y @ self.axes
        rest = (sample.lengths - np.square(z).sum(axis=1)).clip(min=0)
        return z, (1 / self.along).astype(np.float32) @ np.square(z).T + rest / np.float32(self.across)

    def _log_densities(self, distances: NDArray, size: int, freedom: float) -> NDArray:
        """(2, SNPs): each part's density in `size` dimensions, times its share."""
        patterns = self.axes.shape[1]
        volumes = np.log(self.along).sum(axis=1) + (size - patterns) * np.log(self.across)
        scale = gammaln((freedom + size) / 2) - gammaln(freedom / 2) - size / 2 * np.log(freedom)
        constants = np.log([1 - self.share, self.share]) - volumes / 2 + scale
        return constants[:, None] - (freedom + size) / 2 * np.log1p(distances / np.float32(freedom))

    def log_likelihoods(self, sample: Sample) -> NDArray[np.float64]:
        """Each SNP's, times its weight."""
        parts = self._log_densities(self._distances(sample)[1], sample.dimensions, self.freedom)
        return sample.weights * np.logaddexp(*parts)

    def log_odds(self, sample: Sample) -> NDArray[np.float64]:
        """Each SNP's posterior log odds that it is not neutral."""
        neutral, selected = self._log_densities(self._distances(sample)[1], sample.dimensions, self.freedom)
        return selected - neutral

    def _step(self, sample: Sample) -> "Mixture":
        """One EM step. The axes take one step of the power method towards the selected SNPs' main ones."""
        size, patterns, total = sample.dimensions, self.axes.shape[1], sample.weights.sum()
        z, distances = self._distances(sample)
        neutral, selected = self._log_densities(distances, size, self.freedom)
        member = expit(selected - neutral).clip(1e-9, 1 - 1e-9)
        parts = sample.weights * np.stack([1 - member, member])
        weights = parts * (self.freedom + size) / (self.freedom + distances)
        axes = np.linalg.qr(sample.y.T @ (weights[1, :, None] * z).astype(np.float32))[0]
        z = sample.y @ axes
        turn = np.linalg.eigh(z.T @ (weights[1, :, None] * z))[1][:, ::-1].astype(np.float32)
        squares = weights @ np.square(z @ turn)
        rest = weights.sum(axis=0) @ sample.lengths - squares.sum()
        # Dividing by the mean weight leads to the same maximum in fewer steps (Kent, Tyler and Vardi 1994).
        along = squares / parts.sum(axis=1, keepdims=True) * total / weights.sum()
        # Selection only adds variance, so along an axis where it seems not to, the two parts share theirs.
        along = np.where(along[1] > along[0], along, squares.sum(axis=0) / weights.sum())
        across = rest / (size - patterns) / weights.sum() if size > patterns else 1.0
        return Mixture(parts[1].sum() / total, axes @ turn, along.clip(min=1e-6), across, self.freedom)

    def fitted(self, sample: Sample) -> "Mixture":
        """The maximum of the likelihood that is nearest to this mixture."""
        mixture, before = self, -np.inf
        for _ in range(MOST_ROUNDS):
            for _ in range(STEPS_PER_ROUND):
                mixture = mixture._step(sample)
            at = np.abs(FREEDOMS - mixture.freedom).argmin()
            best, freedom = max(
                (mixture._replace(freedom=each).log_likelihoods(sample).sum() / sample.weights.sum(), each)
                for each in FREEDOMS[max(at - 1, 0) : at + 2].tolist()
            )
            mixture = mixture._replace(freedom=freedom)
            if best - before < TOLERANCE:
                break
            before = best
        return mixture
