"""The choice of sites by contig and region."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.inputs import Places
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import MAX_POSITION
from baypass_core.inputs.tables.annotation import read_features
from baypass_core.names import listing

# The types by which an annotation describes a whole contig.
CONTIG_TYPES = ("region", "chromosome", "contig", "supercontig", "scaffold", "sequence_assembly", "source")


def read_intervals(path: Path) -> pl.DataFrame:
    """Every feature's contig, start and end, but not the lines that stand for whole contigs."""
    batches = [batch.drop("name", "attributes", strict=False) for batch in read_features(path)]
    features = pl.concat(batches)
    if "type" in features and not (is_typed := features["type"].is_in(CONTIG_TYPES)).all():
        is_whole = (pl.col("start") == 1) & (pl.col("end") == pl.max("end").over("contig"))
        features = features.filter(~(is_typed & is_whole))
    return features


class Regions:
    """A file's intervals, laid along one axis so that one search serves all contigs."""

    def __init__(self, path: Path) -> None:
        intervals = read_intervals(path)
        self.path = path
        self.offsets = {
            name: i * (MAX_POSITION + 1) for i, name in enumerate(intervals["contig"].unique(), 1)
        }
        offsets = self._offsets(intervals["contig"])
        self._starts = np.sort(offsets + intervals["start"].to_numpy() - 1)
        self._ends = np.sort(offsets + intervals["end"].to_numpy())

    def _offsets(self, contigs: pl.Series) -> NDArray[np.int64]:
        present = {name: self.offsets.get(name, 0) for name in contigs.unique()}
        return contigs.replace_strict(present, return_dtype=pl.Int64).to_numpy()

    def contain(self, contigs: pl.Series, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which positions are inside: those before which more intervals have begun than have ended."""
        places = self._offsets(contigs) + positions
        return np.searchsorted(self._starts, places) > np.searchsorted(self._ends, places)


class PlaceFilter:
    """Tells which sites lie in the contigs and regions that a section of the config chooses."""

    def __init__(self, places: Places) -> None:
        self._places, self.as_json = places, places.model_dump(mode="json")
        self.files = [path for path in (places.regions, places.exclude_regions) if path]
        self._inside = Regions(places.regions) if places.regions else None
        self._outside = Regions(places.exclude_regions) if places.exclude_regions else None

    def keeps(self, contigs: pl.Series, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        kept = np.ones(len(positions), bool)
        if self._places.contigs:
            kept &= contigs.is_in(self._places.contigs).to_numpy()
        if self._places.exclude_contigs:
            kept &= ~contigs.is_in(self._places.exclude_contigs).to_numpy()
        if self._inside:
            kept &= self._inside.contain(contigs, positions)
        if self._outside:
            kept &= ~self._outside.contain(contigs, positions)
        return kept

    def check_names(self, contigs: Collection[str], section: str) -> None:
        """Refuse contig names that match nothing, such as chrX where the genotypes say X."""
        there = f"the contigs are {listing(contigs)}"
        named = [*self._places.contigs, *self._places.exclude_contigs]
        if unknown := [name for name in named if name not in contigs]:
            raise InputError(f"{section}: no site lies on {listing(unknown)}; {there}")
        for regions in filter(None, (self._inside, self._outside)):
            if not any(name in contigs for name in regions.offsets):
                raise InputError(f"no site lies on {listing(sorted(regions.offsets))}; {there}", regions.path)
