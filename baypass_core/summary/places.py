"""The columns by which tables say which SNP a row is about."""

from typing import Any

import polars as pl
from numpy.typing import NDArray

from baypass_core.model.arrays import NO_ID, UNPLACED
from baypass_core.store import Store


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
