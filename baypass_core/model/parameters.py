"""The model's priors and units, the product's limits, and ways to pick or divide SNPs."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

# π is confined to [PI_BOUND, 1 − PI_BOUND], and the mean of its Beta prior likewise, as in BayPass.
PI_BOUND = 1e-4
PI_MEAN_BOUND = 1e-3
# Beyond this on Ω's diagonal, a population is fixed at nearly every SNP whatever the value.
TOTAL_DRIFT = 25.0
# The minor allele frequency from which an allele counts as common, and its drift as close to normal.
COMMON = 0.1

BETA_RANGE = (-0.3, 0.3)
INCLUSION_PRIOR = (0.02, 1.98)

MAX_POPULATIONS = 1_000
MAX_COVARIATES = 1_000
MAX_POOL_SIZE = 10_000
# Beyond this, float32 no longer resolves the likelihood of one count.
MAX_COUNT = 1_000_000
# Nor a population whose variance is this many times what is left of it given the others.
MAX_INFLATION = 1e5

MAX_ISING = 20
MAX_EFFORT = 1_000

# The first pass: its SNPs, its cap on each chain, and what counts as converged.
FIT_SNPS = 30_000
MAX_SWEEPS = 200_000
MAX_RHAT, MIN_ESS = 1.05, 100


def spread(available: int, wanted: int = FIT_SNPS) -> NDArray[np.int64]:
    """Indices of at most `wanted` SNPs, evenly spread over `available`."""
    taken = min(available, wanted)
    return even_picks(np.arange(taken), taken, available)


def even_picks(picks: NDArray[np.int64], total: int, available: int) -> NDArray[np.int64]:
    """Where the numbered `picks`, of `total`, fall among `available` SNPs. More picks than SNPs repeat."""
    return (2 * picks + 1) * available // max(2 * total, 1)


def standardise(covariates: ArrayLike) -> NDArray[np.float64]:
    """Centre each row and divide it by its SD (divisor J − 1), over the populations that have a value."""
    values = np.asarray(covariates, dtype=np.float64)
    return (values - np.nanmean(values, axis=-1, keepdims=True)) / covariate_sd(values)


def covariate_sd(covariates: NDArray) -> NDArray[np.float64]:
    """The unit of each row's β, shaped to divide the rows."""
    return np.nanstd(covariates, axis=-1, ddof=1, keepdims=True)


def slices(snps: int, size: int) -> Iterator[slice]:
    """Consecutive slices of `size` that cover so many SNPs. The last may reach beyond them."""
    return (slice(start, start + size) for start in range(0, snps, size))
