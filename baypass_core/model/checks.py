"""Checks on the arrays that `fit`, `scan` and `simulate` are given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.errors import InputError
from baypass_core.model.parameters import MAX_COVARIATES, MAX_INFLATION, standardise
from baypass_core.model.segments import SEGMENTS, segments_of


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


def whole_numbers(name: str, values: NDArray[Any], largest: int) -> NDArray[np.integer]:
    """The values as int32, or an `InputError` that names the first one outside 0, 1, …, `largest`."""
    wrong = ~((values >= 0) & (values <= largest))
    if values.dtype.kind == "f":
        wrong |= values != np.floor(values)
    if wrong.any():
        place = np.argwhere(wrong)[0].tolist()
        raise InputError(f"{name}{place} is {values[*place]:.12g}, not a whole number from 0 to {largest:,}")
    return values.astype(np.int32, copy=False)


def checked_omega(omega: ArrayLike, populations: int) -> NDArray[np.float64]:
    """Ω (J, J) as a covariance matrix of this many populations."""
    matrix = check_omega(omega)
    if len(matrix) != populations:
        raise InputError(f"there are {populations} populations but Ω has {len(matrix)} rows")
    return matrix


def checked_pi_prior(pi_prior: ArrayLike) -> NDArray[np.float64]:
    """The two positive shapes of π's Beta prior."""
    shapes = np.asarray(pi_prior, dtype=np.float64)
    if shapes.shape != (2,) or not ((shapes > 0) & np.isfinite(shapes)).all():
        raise InputError(f"pi_prior must be two positive numbers, not {shapes.tolist()}")
    return shapes


def _by_population(name: str, values: ArrayLike | None, populations: int) -> NDArray[np.float64]:
    table = np.empty((0, populations)) if values is None else np.array(values, dtype=np.float64, ndmin=2)
    if table.ndim != 2 or table.shape[1] != populations or len(table) > MAX_COVARIATES:
        raise InputError(
            f"{name} must be shaped (at most {MAX_COVARIATES:,}, {populations}), not {table.shape}"
        )
    return table


def checked_covariates(covariates: ArrayLike | None, populations: int, scale: bool) -> NDArray[np.float64]:
    """(covariates, J), standardised if `scale`, with NaN for a missing value; no rows for None."""
    table = _by_population("covariates", covariates, populations)
    for number, row in enumerate(table, start=1):
        if np.isinf(row).any() or len(np.unique(row[~np.isnan(row)])) < 2:
            raise InputError(f"covariate {number} must be finite and take at least two values")
    return standardise(table) if scale else table


def checked_contrasts(contrasts: ArrayLike | None, populations: int) -> NDArray[np.float64]:
    """(contrasts, J) of −1, 0 and 1; no rows for None."""
    table = _by_population("contrasts", contrasts, populations)
    for number, row in enumerate(table, start=1):
        if not {-1, 1} <= set(row) <= {-1, 0, 1}:
            raise InputError(f"contrast {number} must hold only −1, 0 and 1, and both −1 and 1")
    return table


def checked_segments(segments: ArrayLike | None, rows: NDArray[np.int64]) -> NDArray[np.intp]:
    """Each SNP's segment of the genome, (SNPs,). By default it follows from the `rows`."""
    if segments is None:
        return segments_of(rows)
    if np.shape(segments) != rows.shape:
        raise InputError(f"there are {len(rows)} SNPs but {np.size(segments)} segments")
    return whole_numbers("segments", np.asarray(segments), SEGMENTS - 1).astype(np.intp)


def checked_weights(weights: ArrayLike, snps: int) -> NDArray[np.float64]:
    """The linkage weights (SNPs,), each above 0 and at most 1."""
    values = np.asarray(weights, dtype=np.float64)
    if values.shape != (snps,) or not ((values > 0) & (values <= 1)).all():
        raise InputError(f"weights must be {snps} numbers above 0 and at most 1")
    return values


def checked_patterns(patterns: ArrayLike | None, populations: int) -> NDArray[np.float64]:
    """(segments, patterns, J), with no patterns for None."""
    values = (
        np.empty((SEGMENTS, 0, populations)) if patterns is None else np.asarray(patterns, dtype=np.float64)
    )
    if values.ndim != 3 or values.shape[::2] != (SEGMENTS, populations) or not np.isfinite(values).all():
        raise InputError(
            f"patterns must be numbers shaped ({SEGMENTS}, patterns, {populations}), as fit gives"
        )
    return values
