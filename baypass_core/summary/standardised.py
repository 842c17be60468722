"""XtXst and C2: the statistics that BayPass scales over the whole genome."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Scale(NamedTuple):
    """The one mean and SD of the standardised frequencies of every SNP and population."""

    mean: float
    sd: float


def genome_scale(blocks: Iterable[ArrayLike]) -> Scale:
    """The scale of `standardised`, given in blocks (SNPs, populations)."""
    cells, total, squares = 0, 0.0, 0.0
    for block in blocks:
        values = np.asarray(block, dtype=np.float64)
        cells += values.size
        total += values.sum()
        squares += np.square(values).sum()
    # The values are centred near 0 by construction, so the raw moments do not cancel.
    return Scale(total / cells, np.sqrt((squares - total**2 / cells) / (cells - 1)))


def _rescaled(standardised: ArrayLike, scale: Scale) -> NDArray[np.float64]:
    return (np.asarray(standardised, dtype=np.float64) - scale.mean) / scale.sd


def xtx_st(standardised: ArrayLike, scale: Scale) -> NDArray[np.float64]:
    """XtXst (SNPs,) = Σ w², with w the rescaled posterior means (SNPs, populations)."""
    return np.square(_rescaled(standardised, scale)).sum(axis=1)


def c2_st(standardised: ArrayLike, scale: Scale, contrasts: ArrayLike) -> NDArray[np.float64]:
    """C2 (SNPs, contrasts) = (c′w)² / (populations in c), for contrasts (contrasts, populations)."""
    signs = np.asarray(contrasts, dtype=np.float64)
    return np.square(_rescaled(standardised, scale) @ signs.T) / np.count_nonzero(signs, axis=1)
