"""Where the SNPs lie: their order along the contigs, and the columns that name them in tables."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.model.arrays import NO_ID, UNPLACED
from baypass_core.stores.store import Store


class Genome(NamedTuple):
    """The SNPs that have a position. `order` holds their indices, sorted by contig and position."""

    names: list[str]
    order: NDArray[np.intp]
    contig: NDArray[np.int32]
    position: NDArray[np.int64]

    @classmethod
    def of(cls, scan: Store) -> "Genome | None":
        """None if no SNP has a position."""
        if "variant_position" not in scan:
            return None
        contig, position = scan["variant_contig"][:], scan["variant_position"][:]
        order = np.lexsort((position, contig))
        order = order[position[order] != UNPLACED]
        if not len(order):
            return None
        return cls(scan["contig_id"][:].tolist(), order, contig[order], position[order])

    def among(self, chosen: NDArray[np.bool_]) -> "Genome":
        """Only the `chosen` (SNPs,), which are given in the scan's order."""
        kept = chosen[self.order]
        return Genome(self.names, self.order[kept], self.contig[kept], self.position[kept])

    def between(self, places: pl.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For each contig, start and end, the first SNP in the genome's order and the one after the last."""
        numbers = {name: number for number, name in enumerate(self.names)}
        contig = places["contig"].replace_strict(numbers, default=-1, return_dtype=pl.Int64).to_numpy()
        own, keys = self.contig + 1j * self.position, contig + 1j * places["start", "end"].to_numpy().T
        return np.searchsorted(own, keys[0]), np.searchsorted(own, keys[1], side="right")


def genome_order(counts: Store) -> tuple[Any, NDArray[np.int32] | None]:
    """The indices that sort all SNPs by contig and position, and the contigs so sorted, if there are any.

    An unplaced SNP gets a contig of its own, so that it is nobody's neighbour.
    """
    if "variant_position" not in counts:
        return slice(None), None
    contig, position = counts["variant_contig"][:], counts["variant_position"][:]
    unplaced = np.flatnonzero(position == UNPLACED)
    contig[unplaced] = len(counts["contig_id"]) + np.arange(len(unplaced))
    order = np.lexsort((position, contig))
    return order, contig[order]


def places_table(scan: Store, snps: Any = slice(None)) -> pl.DataFrame:
    """`row`, `contig`, `position` and `id` of the SNPs at a slice or at sorted indices; null if unknown."""
    unknown = pl.lit(None, pl.String)
    columns: dict[str, Any] = {"contig": unknown, "position": unknown.cast(int), "id": unknown}
    if "variant_position" in scan:
        columns["contig"] = text_series(scan["contig_id"][:][scan["variant_contig"][snps]])
        columns["position"] = pl.Series(scan["variant_position"][snps]).replace(UNPLACED, None)
    if "variant_id" in scan:
        columns["id"] = text_series(scan["variant_id"][snps]).replace(NO_ID, None)
    return pl.DataFrame({"row": scan["row"][snps]}).with_columns(**columns)


def text_series(values: NDArray[Any]) -> pl.Series:
    """A column of strings. From an empty array of them, polars would make one of objects."""
    return pl.Series(values.tolist(), dtype=pl.String)
