"""The null distribution of a statistic given a SNP's frequency and depth, by one hazard regression.

The statistic is standardised by its mean and spread given frequency and depth, and cut into steps. In each
step its hazard is constant, with a logarithm that is a polynomial in ln frequency and ln depth. Then −ln p is
the cumulative hazard, which can only rise, and beyond the last step the tail is exponential.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.ndimage import map_coordinates

# The steps are even in √(−ln p), which makes them about a fifth of an SD wide.
STEPS = 30
# The null SNPs in the last step are worth this many of equal weight, so that its hazard can be estimated.
LAST_SNPS = 20
# A higher hazard, per mean deviation, comes from tied values. A normal tail reaches it only at 12 SDs.
STEEPEST = 10
# Each coefficient changes from step k to the next with a prior SD of this over k. So the far steps, in which
# hazards are nearly constant and SNPs are few, share their data.
STEP_SD = 1.5
# Frequencies and depths are each rounded to this many values for the fit, and interpolated between them.
NODES = 12


def _basis(frequency: NDArray, depth: NDArray) -> NDArray[np.float64]:
    """(SNPs, 7): a cubic in frequency, a square in depth, and their product, from places on the grid."""
    u, v = (2 * each / (NODES - 1) - 1 for each in (frequency, depth))
    return np.column_stack([legvander(u, 3), legvander(v, 2)[:, 1:], u * v])


class Grid(NamedTuple):
    """The least and greatest ln frequency and ln depth of the null SNPs, each (2,)."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def over(cls, maf: NDArray, depth: NDArray) -> "Grid":
        logs = np.log([maf, 1 + depth], dtype=np.float64)
        # A narrow range is widened to a factor of e, or mere noise in it would get a slope.
        return cls(np.minimum(logs.min(axis=1), logs.max(axis=1) - 1), logs.max(axis=1))

    def places(self, maf: NDArray, depth: NDArray) -> NDArray[np.float64]:
        """(2, SNPs), from 0 to NODES − 1."""
        logs = np.log(np.column_stack([maf + 1e-30, 1 + depth]), dtype=np.float64)
        return (NODES - 1) * ((logs - self.low) / (self.high - self.low)).clip(0, 1).T


class Tail(NamedTuple):
    """One test's null distribution."""

    moments: NDArray[np.float64]  # (2, 7): the coefficients of the statistic's mean and mean deviation
    edges: NDArray[np.float64]  # of the steps
    cumulative: NDArray[np.float64]  # (edges, NODES, NODES): the cumulative hazard

    @classmethod
    def fit(cls, values: NDArray, places: NDArray, weights: NDArray) -> "Tail":
        """From the null SNPs' statistics, their `Grid.places` and their importance weights."""
        basis, weights = _basis(*places), weights / weights.sum()
        regression = np.linalg.pinv(basis.T * weights @ basis, rtol=1e-6) @ basis.T * weights
        moments = np.array([mean := regression @ values, regression @ np.abs(values - basis @ mean)])
        values = _standardised(values, basis, moments)
        order = np.argsort(-values)
        beyond, squares = np.cumsum(weights[order]), np.cumsum(np.square(weights[order]))
        furthest = np.sqrt(-np.log(beyond[np.square(beyond) <= LAST_SNPS * squares].max().clip(max=0.5)))
        ranks = np.searchsorted(beyond, np.exp(-np.square(np.linspace(0, furthest, STEPS))))
        starts = np.unique(values[order][ranks.clip(max=len(values) - 1)])

        # The weight that ends in each step at each node, and the weighted length spent there.
        step = (np.searchsorted(starts, values, side="right") - 1).clip(min=0)
        bins = step * NODES**2 + np.rint(places).astype(int).T @ [NODES, 1]
        events, squares, exposure = (
            np.bincount(bins, each, len(starts) * NODES**2).reshape(len(starts), -1)
            for each in (weights, np.square(weights), weights * (values - starts[step]).clip(min=0))
        )
        exposure[:-1] += np.diff(starts)[:, None] * np.cumsum(events[:0:-1], axis=0)[::-1]
        # Each step counts as the effective number of SNPs that end in it.
        worth = events.sum(axis=1, keepdims=True) / (squares.sum(axis=1, keepdims=True) + 1e-300)
        hazards = _hazards(worth * events, worth * exposure).clip(max=STEEPEST)
        hazards[-1] *= 1 - LAST_SNPS**-0.5  # one standard error low, since this one is extrapolated

        edges = np.append(starts, starts[-1] + 1e9)
        cumulative = np.cumsum(np.diff(edges)[:, None] * hazards, axis=0).reshape(-1, NODES, NODES)
        return cls(moments, edges, np.pad(cumulative, [(1, 0), (0, 0), (0, 0)]))

    def log_p(self, values: NDArray, places: NDArray) -> NDArray[np.float64]:
        values = _standardised(values, _basis(*places), self.moments)
        steps = np.interp(values, self.edges, np.arange(len(self.edges)))
        return -map_coordinates(self.cumulative, [steps, *places], order=1, mode="nearest")


def _standardised(values: NDArray, basis: NDArray, moments: NDArray) -> NDArray[np.float64]:
    mean, deviation = np.vecdot(basis, moments[:, None])
    # A polynomial may pass 0 in a corner of the grid that holds no SNP.
    return (values - mean) / deviation.clip(min=abs(moments[1, 0]) / 10 + 1e-9)


def _hazards(events: NDArray, exposure: NDArray) -> NDArray[np.float64]:
    """Those of each step and node, by a penalised Poisson regression with Newton's method."""
    basis, steps = _basis(*np.indices((NODES, NODES)).reshape(2, -1)), len(events)
    differences, size = (
        np.diff(np.eye(steps), axis=0) * np.arange(1, steps)[:, None] / STEP_SD,
        basis.shape[1],
    )
    # The slopes are also standard normal beforehand, which settles those that the SNPs leave open.
    penalty = np.kron(differences.T @ differences, np.eye(size))
    penalty += np.diag(np.tile(np.arange(size) > 0, steps))
    theta = np.zeros((steps, size))
    theta[:, 0] = np.log(events.sum(axis=1).clip(min=1) / (exposure.sum(axis=1) + 1e-9))
    for _ in range(100):
        expected = exposure * np.exp(theta @ basis.T)
        curvature = penalty + block_diag(*(basis.T * expected[:, None] @ basis))
        change = np.linalg.solve(curvature, ((events - expected) @ basis).ravel() - penalty @ theta.ravel())
        theta += change.reshape(theta.shape) / max(np.abs(change).max(), 1)
        if np.abs(change).max() < 1e-6:
            break
    return np.exp(theta @ basis.T)
