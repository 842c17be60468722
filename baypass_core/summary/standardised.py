"""XtXst and C2: the statistics that BayPass scales over the whole genome."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.model.parameters import slices
from baypass_core.store import chunk_snps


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


def scaled(standardised: ArrayLike, scale: Scale, contrasts: ArrayLike | None) -> dict[str, NDArray]:
    """`xtx_st`, and `c2_st` if there are contrasts."""
    arrays = {"xtx_st": xtx_st(standardised, scale)}
    return arrays if contrasts is None else arrays | {"c2_st": c2_st(standardised, scale, contrasts)}


def scaled_statistics(standardised: Any, contrasts: ArrayLike | None = None) -> dict[str, NDArray]:
    """The same for a whole genome, as an array or a stored one, which is read in blocks."""
    parts = list(slices(len(standardised), chunk_snps(standardised.shape)))
    scale = genome_scale(standardised[part] for part in parts)
    blocks = [scaled(standardised[part], scale, contrasts) for part in parts]
    return {name: np.concatenate([block[name] for block in blocks], dtype=np.float32) for name in blocks[0]}
