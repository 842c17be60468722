"""The writer that all tab-separated results share."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Literal

import polars as pl
from xopen import xopen

from baypass_core.files import published


def write_tsv(
    table: pl.DataFrame | Iterable[pl.DataFrame], path: Path, header: Sequence[str] | None = None
) -> None:
    """Publish a table, given whole or in blocks. It is gzipped if the name ends in .gz."""
    packing: Literal["gz"] | None = "gz" if path.suffix == ".gz" else None
    with published(path) as draft, xopen(draft, "wb", format=packing, threads=0) as file:
        for number, block in enumerate([table] if isinstance(table, pl.DataFrame) else table):
            if number == 0:
                file.write(_encoded(pl.DataFrame([list(header or block.columns)], orient="row")))
            file.write(_encoded(block))


def _encoded(block: pl.DataFrame) -> memoryview:
    # A spreadsheet runs text that starts with = + - or @ as a formula, unless an apostrophe comes first.
    text = pl.col(pl.String)
    formula = text.str.contains(r"^\s*[=+\-@].") & text.cast(pl.Float64, strict=False).is_null()
    block = block.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep())
    # In memory first, because polars would hide a full disk behind an error of its own.
    block.write_csv(buffer := BytesIO(), separator="\t", null_value="NA", include_header=False)
    return buffer.getbuffer()
