"""The genome in segments, so that what is learned from some SNPs can be tried on others far from them."""

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.arrays import UNPLACED

SEGMENTS = 20
GOLDEN_RATIO = (5**0.5 - 1) / 2


def places_of(contig: NDArray, position: NDArray) -> NDArray[np.float64]:
    """One number per SNP that grows along the genome; NaN for an unplaced SNP."""
    return np.where(position == UNPLACED, np.nan, contig + position / (position + 2.0**30))


def segment_starts(places: NDArray[np.float64], weights: NDArray) -> NDArray[np.float64]:
    """Where each segment but the first starts, if all are to hold an equal linkage weight of these SNPs."""
    levels, placed = np.arange(1, SEGMENTS) / SEGMENTS, ~np.isnan(places)
    if not placed.any():
        return np.zeros(len(levels))
    return np.quantile(places[placed], levels, weights=weights[placed], method="inverted_cdf")


def segments_of(rows: NDArray, places: NDArray | None = None, starts: NDArray | None = None) -> NDArray:
    """Each SNP's segment. SNPs without a place count as unlinked, and are dealt out evenly by their rows."""
    dealt = (rows * GOLDEN_RATIO % 1 * SEGMENTS).astype(np.intp)
    if places is None or starts is None:
        return dealt
    return np.where(np.isnan(places), dealt, np.searchsorted(starts, places, side="left"))
