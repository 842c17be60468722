"""The null distribution of a statistic given a SNP's frequency and depth, by one hazard regression.

The statistic, less its regression on frequency and depth, is cut into steps. In each step its hazard is
constant, with a logarithm that is a polynomial in ln frequency and ln depth. Then −ln p is the cumulative
hazard, which can only rise, and beyond the last step the tail is exponential.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.ndimage import map_coordinates

# The steps are even in √(−ln p), which makes them about a fifth of an SD wide.
STEPS = 30
# The last step starts at this many null SNPs from the top, so that its hazard can be estimated.
LAST_SNPS = 20
# The prior SD of the change in each coefficient from one step to the next, which lets steps share their data.
STEP_SD = 0.1
# Frequencies and depths are each rounded to this many values for the fit, and interpolated between them.
NODES = 12


def _basis(frequency: NDArray, depth: NDArray) -> NDArray[np.float64]:
    """(SNPs, 6): a cubic in frequency, depth, and their product, from places on the grid of NODES."""
    u, v = (2 * each / (NODES - 1) - 1 for each in (frequency, depth))
    return np.column_stack([legvander(u, 3), v, u * v])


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

    location: NDArray[np.float64]  # the coefficients of the statistic's mean
    edges: NDArray[np.float64]  # of the steps
    cumulative: NDArray[np.float64]  # (edges, NODES, NODES): the cumulative hazard

    @classmethod
    def fit(cls, values: NDArray, places: NDArray, weights: NDArray) -> "Tail":
        """From the null SNPs' statistics, their `Grid.places` and their importance weights."""
        basis, weights = _basis(*places), weights / weights.sum()
        location = np.linalg.lstsq(basis.T * weights @ basis, basis.T * weights @ values, rcond=1e-6)[0]
        values = values - basis @ location
        order = np.argsort(-values)
        beyond = np.cumsum(weights[order])
        furthest = np.sqrt(-np.log(beyond[:LAST_SNPS][-1].clip(max=0.5)))
        ranks = np.searchsorted(beyond, np.exp(-np.square(np.linspace(0, furthest, STEPS))))
        starts = np.unique(values[order][ranks.clip(max=len(values) - 1)])

        # The weight that ends in each step at each node, and the weighted length spent there.
        step = (np.searchsorted(starts, values, side="right") - 1).clip(min=0)
        cells = step * NODES**2 + np.rint(places).astype(int).T @ [NODES, 1]
        events, squares, exposure = (
            np.bincount(cells, each, len(starts) * NODES**2).reshape(len(starts), -1)
            for each in (weights, np.square(weights), weights * (values - starts[step]).clip(min=0))
        )
        exposure[:-1] += np.diff(starts)[:, None] * np.cumsum(events[:0:-1], axis=0)[::-1]
        # Each step counts as the effective number of SNPs that end in it.
        worth = events.sum(axis=1, keepdims=True) / (squares.sum(axis=1, keepdims=True) + 1e-300)
        hazards = _hazards(worth * events, worth * exposure)

        edges = np.append(starts, starts[-1] + 1e9)
        cumulative = np.cumsum(np.diff(edges)[:, None] * hazards, axis=0).reshape(-1, NODES, NODES)
        return cls(location, edges, np.pad(cumulative, [(1, 0), (0, 0), (0, 0)]))

    def log_p(self, values: NDArray, places: NDArray) -> NDArray[np.float64]:
        steps = np.interp(values - _basis(*places) @ self.location, self.edges, np.arange(len(self.edges)))
        return -map_coordinates(self.cumulative, [steps, *places], order=1, mode="nearest")


def _hazards(events: NDArray, exposure: NDArray) -> NDArray[np.float64]:
    """Those of each step and node, by a penalised Poisson regression with Newton's method."""
    basis, steps = _basis(*np.indices((NODES, NODES)).reshape(2, -1)), len(events)
    differences, size = np.diff(np.eye(steps), axis=0) / STEP_SD, basis.shape[1]
    # A further prior SD of 1 on the slopes, over all steps, settles those that the SNPs leave open.
    penalty = np.kron(differences.T @ differences, np.eye(size))
    penalty += np.diag(np.tile(np.arange(size) > 0, steps) / steps)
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
