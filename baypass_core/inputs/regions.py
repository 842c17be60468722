"""BED files, and the choice of sites by contig and region."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.inputs import Places
from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.blocks import MAX_POSITION
from baypass_core.inputs.layout import read_start
from baypass_core.inputs.positions import read_columns
from baypass_core.names import listing


def _is_interval(cells: list[str]) -> bool:
    return len(cells) >= 3 and numbers.is_number(cells[1]) and numbers.is_number(cells[2])


def read_bed(path: Path) -> pl.DataFrame:
    """Columns contig, start and end, counted from 0 with the end left out; and name, if the file has it."""
    separator, rows = read_start(path, _is_interval)
    intervals = [row for row in rows if _is_interval(row.cells)]
    if not intervals:
        raise InputError("expected a contig, a start and an end on each line", path, rows[0].line)
    for line, cells in rows[: rows.index(intervals[0])]:
        if len(cells) == len(intervals[0].cells) and any(map(numbers.is_number, cells[1:3])):
            raise InputError(f"expected a contig, a start and an end, not {listing(cells)}", path, line)
    columns = {"contig": 0, "start": 1, "end": 2}
    if all(len(row.cells) > 3 and row.cells[3] for row in intervals):
        columns["name"] = 3
    bed = pl.concat(read_columns(path, columns, separator, intervals[0].line))
    if len(empty := bed.filter(pl.col("end") <= pl.col("start"))):
        cause = "the end must be above the start; BED writes position 100 as 99 100"
        raise InputError(cause, path, empty["line"][0])
    return bed.drop("line")


class Regions:
    """A BED file's intervals, laid along one axis so that one search serves all contigs."""

    def __init__(self, path: Path) -> None:
        bed = read_bed(path)
        self.path = path
        self.offsets = {name: i * (MAX_POSITION + 1) for i, name in enumerate(bed["contig"].unique(), 1)}
        offsets = self._offsets(bed["contig"])
        self._starts = np.sort(offsets + bed["start"].to_numpy())
        self._ends = np.sort(offsets + bed["end"].to_numpy())

    def _offsets(self, contigs: pl.Series) -> NDArray[np.int64]:
        present = {name: self.offsets.get(name, 0) for name in contigs.unique()}
        return contigs.replace_strict(present, return_dtype=pl.Int64).to_numpy()

    def contain(self, contigs: pl.Series, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        """A position is inside if more intervals have begun before it than have ended."""
        places = self._offsets(contigs) + positions
        return np.searchsorted(self._starts, places) > np.searchsorted(self._ends, places)


class PlaceFilter:
    def __init__(self, places: Places) -> None:
        self._places = places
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
