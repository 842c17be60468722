"""How far the genome's drift departs from the model's, by matching simulated counts to the real ones.

No chain is run, so the simulations can be large. As is usual in the method of simulated moments, all of them
use the same random numbers, so the estimate is a function of the data alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space

from baypass_core.model.drift import COMMON, RARE, Drift, pi_rows
from baypass_core.model.frequencies import Frequencies, sampling_variance
from baypass_core.pvalues.null_counts import both_counts, first_counts

SIMULATED_CELLS, LEAST_SIMULATED, ROUNDS = 1_000_000, 10_000, 6
# Skewness is compared within bands of minor allele frequency.
BANDS = np.geomspace(RARE, 0.3, 7)
MEDIAN_ERROR = 1.25  # its standard error in a standard normal sample, times √n


class Measures(NamedTuple):
    """Of the observed standardised deviations x, turned towards the rarer allele."""

    spread: NDArray[np.float64]  # for each common SNP, x′Ax less what sampling adds to it
    snps: NDArray  # in each band
    skewness: NDArray[np.float64]  # its mean in each band
    skewness_variance: float

    @classmethod
    def of(cls, counts: NDArray, pool_sizes: NDArray | None, form: NDArray) -> "Measures":
        observed = Frequencies.of(counts, pool_sizes)
        (x, pi), maf = observed.standardised(), observed.described()["sample_maf"]
        x *= np.where(pi < 0.5, 1, -1)[:, None]
        spread = ((x @ form) * x).sum(axis=1) - observed.noise @ np.diag(form)
        skewness = (x * x * x).sum(axis=1) / ((x * x).sum(axis=1) ** 1.5 + 1e-30)
        bands = np.searchsorted(BANDS, maf)
        snps, sums = (np.bincount(bands, skewness**power, len(BANDS) + 1)[1:-1] for power in range(2))
        return cls(spread[maf >= COMMON], snps, sums / snps.clip(min=1), skewness.var() + 1e-12)


def fitted_drift(
    counts: NDArray,
    pool_sizes: NDArray | None,
    omega: NDArray,
    pi_prior: NDArray,
    patterns: NDArray,
) -> Drift:
    """The law that makes simulated SNPs as skewed and, across the `patterns`, as differentiated as the real.

    A departure within the data's own standard error is not followed.
    """
    shape = max(SIMULATED_CELLS // len(omega), LEAST_SIMULATED), len(omega)
    depths, variances = np.resize(counts.sum(axis=2), shape), np.diag(omega)
    sizes = np.zeros(len(omega), int) if pool_sizes is None else pool_sizes
    rng = np.random.default_rng(0)
    rows, normals = pi_rows(pi_prior, rng.random((len(depths), 1))), rng.standard_normal((3, *shape))
    normals[0] = normals[0] @ np.linalg.cholesky(omega).T / np.sqrt(variances)
    # As in XtX, a direction counts by the share of its variance that is drift.
    across = null_space(np.vstack([np.ones(len(omega)), patterns]))
    total = across.T @ (omega + np.diag(sampling_variance(depths.mean(axis=0), pool_sizes))) @ across
    precision = across @ np.linalg.inv(total) @ across.T
    form = precision @ omega @ precision

    def simulated(drift: Drift) -> Measures:
        firsts = first_counts(drift.quantiles(variances), rows, normals, depths, sizes)[:, 0]
        return Measures.of(both_counts(firsts, depths), pool_sizes, form)

    real, drift = Measures.of(counts, pool_sizes, form), Drift()
    current = simulated(drift)
    with_skew = simulated(Drift(skew=1)).skewness - current.skewness
    for _ in range(ROUNDS):
        weights = np.minimum(real.snps, current.snps) / current.skewness_variance * with_skew
        information = max(float(weights @ with_skew), 1e-12)
        step = _beyond(float(weights @ (real.skewness - current.skewness)) / information, information**-0.5)
        factor = 1.0
        if across.size and len(real.spread) and len(current.spread):
            error = MEDIAN_ERROR * current.spread.std() / np.sqrt(len(real.spread))
            excess = _beyond(np.median(real.spread) - np.median(current.spread), error)
            factor = np.clip(1 + excess / (drift.scale * np.sum(form * omega)), 0.5, 4)
        stepped = Drift(float(np.clip(drift.skew + step, 0, 1)), float(drift.scale * factor))
        if np.allclose(stepped, drift, atol=0.005):
            break
        drift, current = stepped, simulated(stepped)
    return drift


def _beyond(difference: float, error: float) -> float:
    return np.sign(difference) * max(abs(difference) - error, 0)
