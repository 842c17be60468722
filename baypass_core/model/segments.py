"""The genome in segments, so that what is learned from some SNPs can be tried on others far from them."""

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.arrays import UNPLACED

SEGMENTS = 20
# Chance gives this many of them once in 800 times.
LINKED_STRETCHES = 17
GOLDEN_RATIO = (5**0.5 - 1) / 2


def places_of(contig: NDArray, position: NDArray) -> NDArray[np.float64]:
    """One number per SNP that grows along the genome; NaN for an unplaced SNP."""
    return np.where(position == UNPLACED, np.nan, contig + position / (position + 2.0**30))


def segment_starts(places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where each segment but the first starts, if all are to hold equally many of these SNPs."""
    placed = places[~np.isnan(places)]
    return np.quantile(placed if len(placed) else [0.0], np.arange(1, SEGMENTS) / SEGMENTS)


def segments_of(rows: NDArray, places: NDArray | None = None, starts: NDArray | None = None) -> NDArray:
    """Each SNP's segment. SNPs without a place count as unlinked, and are dealt out evenly by their rows."""
    dealt = (rows * GOLDEN_RATIO % 1 * SEGMENTS).astype(np.intp)
    if places is None or starts is None:
        return dealt
    return np.where(np.isnan(places), dealt, np.searchsorted(starts, places, side="right"))


def neighbours_are_linked(counts: NDArray) -> bool:
    """Whether rows without positions are in the genome's order: all along, neighbours resemble each other.

    In each stretch of rows, a SNP's frequencies are correlated with the next one's and with a distant one's.
    """
    depths = counts.sum(axis=2)
    pi = counts[..., 0].sum(axis=1, keepdims=True) / depths.sum(axis=1, keepdims=True).clip(min=1)
    deviations = (depths > 0) * (counts[..., 0] / depths.clip(min=1) - pi)
    units = deviations / (np.linalg.norm(deviations, axis=1, keepdims=True) + 1e-12)

    def likeness(own: NDArray, lag: int) -> float:
        return np.square((own * np.roll(own, lag, axis=0)).sum(axis=1)).sum()

    closer = [likeness(own, 1) > likeness(own, len(own) // 2) for own in np.array_split(units, SEGMENTS)]
    return sum(closer) >= LINKED_STRETCHES
