"""The model's priors, the product's limits, and the checks on given parameters."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.errors import InputError

# π is confined to [PI_BOUND, 1 − PI_BOUND], and the mean of its Beta prior likewise, as in BayPass.
PI_BOUND = 1e-4
PI_MEAN_BOUND = 1e-3
BETA_RANGE = (-0.3, 0.3)
INCLUSION_PRIOR = (0.02, 1.98)

MAX_POPULATIONS = 1_000
MAX_COVARIATES = 1_000
MAX_POOL_SIZE = 10_000
# Beyond this, float32 no longer resolves the likelihood of a cell.
MAX_COUNT = 1_000_000
# Nor a population whose variance is this many times what is left of it given the others.
MAX_INFLATION = 1e5

FIT_SNPS = 30_000


def spread(available: int, wanted: int = FIT_SNPS) -> NDArray[np.int64]:
    """Indices of at most `wanted` SNPs, evenly spread over `available`."""
    taken = min(available, wanted)
    return (2 * np.arange(taken) + 1) * available // max(2 * taken, 1)


def check_omega(matrix: ArrayLike) -> NDArray[np.float64]:
    """Return Ω as a symmetric matrix, or say why it is not a covariance."""
    omega = np.asarray(matrix, dtype=np.float64)
    if omega.ndim != 2 or omega.shape[0] != omega.shape[1]:
        raise InputError(f"Ω must be a square matrix, but its shape is {omega.shape}")
    if not np.isfinite(omega).all():
        raise InputError("Ω holds a value that is not a finite number")
    # BayPass prints six decimals, so mirrored entries may differ by one in the last.
    uneven = np.argwhere(np.abs(omega - omega.T) > 1.5e-6)
    if uneven.size:
        i, j = uneven[0]
        raise InputError(
            f"Ω is not symmetric: row {i + 1}, column {j + 1} holds {omega[i, j]:g} "
            f"and row {j + 1}, column {i + 1} holds {omega[j, i]:g}"
        )
    omega = (omega + omega.T) / 2
    eigenvalues = np.linalg.eigvalsh(omega)
    if eigenvalues[0] <= 1e-10 * abs(eigenvalues[-1]):
        raise InputError(f"Ω is not positive definite: its smallest eigenvalue is {eigenvalues[0]:.3g}")
    inflation = np.diag(omega) * np.diag(np.linalg.inv(omega))
    if inflation.max() > MAX_INFLATION:
        raise InputError(f"Ω is all but singular: population {inflation.argmax() + 1} duplicates others")
    return omega


def standardise(covariates: ArrayLike) -> NDArray[np.float64]:
    """Centre each row and divide it by its SD (divisor J − 1), over the populations that have a value."""
    values = np.asarray(covariates, dtype=np.float64)
    return (values - np.nanmean(values, axis=-1, keepdims=True)) / np.nanstd(
        values, axis=-1, ddof=1, keepdims=True
    )
