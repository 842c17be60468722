"""The drift of null SNPs: the model's clipped normal distribution, with three departures that genomes show.

They are fitted by the method of simulated moments. All simulations share their random numbers, so the
estimate is a function of the data alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space
from scipy.optimize import lsq_linear
from scipy.special import betaincinv, ndtr

from baypass_core.kernels.binomial import binomial_quantiles
from baypass_core.model.frequencies import Frequencies, sampling_variance
from baypass_core.model.parameters import COMMON
from baypass_core.model.simulate import draw_pi

# SNPs times populations in one simulation, which keeps the fit to a few seconds.
SIMULATED_COUNTS = 300_000
# The spread is fitted at this quantile of differentiation. Further out, selected SNPs would decide it.
UPPER = 0.9


class Drift(NamedTuple):
    """The defaults give the model's own distribution."""

    # A rare allele can rise much further than it can fall. This is the share, from 0 to 1, of Balding and
    # Nichols's Beta in a blend with the clipped normal, both taken at the same quantile.
    skew: float = 0.0
    # Young alleles inflate Ω and sequencing errors shrink it, so it is multiplied by this.
    scale: float = 1.0
    # Drift varies between loci. This is the SD of its logarithm.
    spread: float = 0.0

    def counts(
        self, pi: NDArray, variances: NDArray, normals: NDArray, depths: NDArray, pool_sizes: NDArray
    ) -> NDArray[np.int32]:
        """Counts (SNPs, J, 2) that sum to `depths`, for Ω's diagonal `variances` and each SNP's π.

        normals (4, SNPs, J) are standard normal numbers: for the locus's amount of drift, which are equal
        within a SNP; for the frequencies, correlated as Ω says; for a pool's chromosomes; and for the sample.
        """
        pi, sd = pi[:, None], np.sqrt(variances * self.scale * np.exp(self.spread * normals[0]))
        levels = ndtr(normals[1:]).clip(1e-15, 1 - 1e-15)
        frequency = np.clip(pi + np.sqrt(pi * (1 - pi)) * sd * normals[1], 0, 1)
        if self.skew:
            size = 1 / _fst(sd) - 1
            frequency += self.skew * (betaincinv(size * pi, size * (1 - pi), levels[0]) - frequency)
        chromosomes = np.full(depths.shape, pool_sizes, np.int64)
        copies = binomial_quantiles(levels[1], chromosomes, frequency := frequency.clip(0, 1))
        np.divide(copies, chromosomes, out=frequency, where=chromosomes > 0)
        first = binomial_quantiles(levels[2], depths.astype(np.int64), frequency)
        return np.stack([first, depths - first], axis=2).astype(np.int32)


def _fst(sd: NDArray) -> NDArray[np.float64]:
    """The scaled variance that clipping leaves of a normal distribution at π = ½."""
    beyond = 2 * ndtr(-1 / sd)
    return sd**2 * (1 - beyond) - sd * np.sqrt(2 / np.pi) * np.exp(-0.5 / sd**2) + beyond


def _moments(observed: Frequencies, weights: NDArray, form: NDArray) -> tuple[NDArray, NDArray]:
    """The moments that tell the skew, the scale and the spread, and their standard errors.

    The first is the slope through 0 of the standardised frequencies' skewness on that of a binomial. The
    others are the median and UPPER quantile of x′ form x at common alleles, less what sampling adds to it.
    """
    x, pi = standardised = observed.standardised()
    is_common = standardised.maf >= COMMON
    skewness = (x**3).sum(axis=1) / (np.square(x).sum(axis=1) ** 1.5 + 1e-30)
    # Rarer alleles are skewed by sampling alone.
    along, weights = (1 - 2 * pi) * (standardised.maf >= COMMON / 2), weights + 1e-12
    information = weights @ np.square(along) + 1e-12
    slope, slope_error = weights @ (along * skewness) / information, skewness.std() / np.sqrt(information)

    distances = np.vecdot(x @ form, x) - observed.noise @ np.diag(form)
    levels, weights = np.array([0.5, UPPER]), weights * (is_common + 1e-12)
    around = levels + np.outer([-1, 0, 1], np.sqrt(levels * (1 - levels) / weights.sum()))
    low, quantiles, high = np.quantile(distances, around.clip(0, 1), weights=weights, method="inverted_cdf")
    return np.append(slope, quantiles), np.append(slope_error, (high - low) / 2)


def fitted_drift(
    observed: Frequencies,
    weights: NDArray,
    pool_sizes: NDArray,
    omega: NDArray,
    pi_prior: NDArray,
    patterns: NDArray,
) -> Drift:
    """The drift that gives simulated SNPs the `_moments` of the real ones, which count by their `weights`.

    Differentiation along the `patterns` is left out. A departure within its standard error is not followed.
    """
    shape, variances = (SIMULATED_COUNTS // len(omega), len(omega)), np.diag(omega)
    depths, rng = observed.depths[np.arange(shape[0]) % len(weights)], np.random.default_rng(0)
    pi, normals = draw_pi(shape[0], pi_prior, rng), rng.standard_normal((4, *shape))
    normals[0], normals[1] = normals[0, :, :1], normals[1] @ np.linalg.cholesky(omega).T / np.sqrt(variances)
    # As in XtX, a direction counts by the share of its variance that is drift.
    across = null_space(np.vstack([np.ones(len(omega)), patterns]))
    total = across.T @ (omega + np.diag(sampling_variance(depths.mean(axis=0), pool_sizes))) @ across
    precision = across @ np.linalg.inv(total) @ across.T
    form = precision @ omega @ precision

    def drift_at(point: NDArray) -> Drift:
        """The moments are nearly linear in the skew, the scale's excess over 1, and the scale × spread²."""
        return Drift(float(point[0]), float(1 + point[1]), float(np.sqrt(point[2] / (1 + point[1]))))

    def simulated(point: NDArray) -> NDArray:
        counts = drift_at(point).counts(pi, variances, normals, depths, pool_sizes)
        return _moments(Frequencies.of(counts, pool_sizes), np.ones(len(pi)), form)[0]

    real, errors = _moments(observed, weights, form)
    return drift_at(_least_squares(lambda point: (simulated(point) - real) / (errors + 1e-12)))


def _least_squares(residuals: Callable[[NDArray], NDArray]) -> NDArray[np.float64]:
    """The point with the least standardised `residuals`, shrunk towards 0 by its standard errors.

    Each evaluation is a simulation, so the Gauss-Newton steps share one Jacobian. They are halved whenever
    one fails to improve the fit.
    """
    point, length = np.zeros(3), 1.0
    current = residuals(point)
    jacobian = np.column_stack([residuals(step) - current for step in np.eye(3) / 2]) * 2
    margins = np.linalg.norm(np.linalg.pinv(jacobian), axis=1)
    for _ in range(6):
        bounds = [0, -0.99, 0], [1, np.inf, 1 + point[1]]
        wanted = lsq_linear(jacobian, jacobian @ point - current, bounds, method="bvls").x
        step = wanted - wanted.clip(-margins, margins) - point
        if (np.abs(step) <= margins / 2).all():
            return point + step
        trial = residuals(point + length * step)
        if trial @ trial < current @ current:
            point, current = point + length * step, trial
        else:
            length /= 2
    return point
