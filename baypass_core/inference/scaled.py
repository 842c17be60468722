"""XtXst and C2: the statistics that BayPass scales over the whole genome."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.model.parameters import slices
from baypass_core.stores.store import chunk_snps


class Scale(NamedTuple):
    """The one mean and SD of the standardised frequencies of every SNP and population."""

    mean: float
    sd: float


def genome_scale(blocks: Iterable[ArrayLike]) -> Scale:
    """The scale of `standardised`, in blocks (SNPs, populations). NaN is a population that STD left out."""
    count, total, squares = 0, 0.0, 0.0
    for block in blocks:
        values = np.asarray(block, dtype=np.float64)
        count += int(np.count_nonzero(~np.isnan(values)))
        total += np.nansum(values)
        squares += np.nansum(np.square(values))
    # The values are centred near 0 by construction, so the raw moments do not cancel.
    return Scale(total / count, np.sqrt((squares - total**2 / count) / (count - 1)))


def scaled(standardised: ArrayLike, scale: Scale, contrasts: ArrayLike | None) -> dict[str, NDArray]:
    """`xtx_st` (SNPs,), and `c2_st` (SNPs, contrasts) if there are contrasts (contrasts, populations).

    With w a SNP's rescaled posterior means, XtXst = Σ w² and C2 = (c′w)² / (populations in c).
    """
    w = (np.asarray(standardised, dtype=np.float64) - scale.mean) / scale.sd
    arrays = {"xtx_st": np.nansum(np.square(w), axis=1)}
    if contrasts is not None:
        signs = np.asarray(contrasts, dtype=np.float64)
        arrays["c2_st"] = np.square(w @ signs.T) / np.count_nonzero(signs, axis=1)
    return arrays


def scaled_statistics(standardised: Any, contrasts: ArrayLike | None = None) -> dict[str, NDArray]:
    """`scaled` for a whole genome, on its own scale. `standardised` may be a stored array."""
    parts = list(slices(len(standardised), chunk_snps(standardised.shape)))
    scale = genome_scale(standardised[part] for part in parts)
    blocks = [scaled(standardised[part], scale, contrasts) for part in parts]
    return {name: np.concatenate([block[name] for block in blocks], dtype=np.float32) for name in blocks[0]}
