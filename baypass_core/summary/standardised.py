"""XtXst and C2: the statistics that BayPass scales over the whole genome."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

BLOCK_CELLS = 2**21


class Scale(NamedTuple):
    """The one mean and SD of the standardised frequencies of every SNP and population."""

    mean: float
    sd: float


def genome_scale(blocks: Iterable[ArrayLike]) -> Scale:
    """The scale of `standardised`, in blocks (SNPs, populations). NaN is a population that STD left out."""
    cells, total, squares = 0, 0.0, 0.0
    for block in blocks:
        values = np.asarray(block, dtype=np.float64)
        cells += int(np.count_nonzero(~np.isnan(values)))
        total += np.nansum(values)
        squares += np.nansum(np.square(values))
    # The values are centred near 0 by construction, so the raw moments do not cancel.
    return Scale(total / cells, np.sqrt((squares - total**2 / cells) / (cells - 1)))


def _rescaled(standardised: ArrayLike, scale: Scale) -> NDArray[np.float64]:
    return (np.asarray(standardised, dtype=np.float64) - scale.mean) / scale.sd


def xtx_st(standardised: ArrayLike, scale: Scale) -> NDArray[np.float64]:
    """XtXst (SNPs,) = Σ w², with w the rescaled posterior means (SNPs, populations)."""
    return np.nansum(np.square(_rescaled(standardised, scale)), axis=1)


def c2_st(standardised: ArrayLike, scale: Scale, contrasts: ArrayLike) -> NDArray[np.float64]:
    """C2 (SNPs, contrasts) = (c′w)² / (populations in c), for contrasts (contrasts, populations)."""
    signs = np.asarray(contrasts, dtype=np.float64)
    return np.square(_rescaled(standardised, scale) @ signs.T) / np.count_nonzero(signs, axis=1)


def scaled_statistics(standardised: Any, contrasts: ArrayLike | None = None) -> dict[str, NDArray]:
    """`xtx_st`, and `c2_st` if there are contrasts, of a whole array or a stored one, read in blocks."""
    snps, populations = standardised.shape
    size = 2 ** ((BLOCK_CELLS // populations).bit_length() - 1)
    parts = [slice(start, start + size) for start in range(0, snps, size)]
    scale = genome_scale(standardised[part] for part in parts)
    arrays: dict[str, NDArray] = {"xtx_st": np.empty(snps, np.float32)}
    if contrasts is not None:
        arrays["c2_st"] = np.empty((snps, np.shape(contrasts)[0]), np.float32)
    for part in parts:
        block = standardised[part]
        arrays["xtx_st"][part] = xtx_st(block, scale)
        if contrasts is not None:
            arrays["c2_st"][part] = c2_st(block, scale, contrasts)
    return arrays
