"""The writer that all tab-separated results share."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path

import polars as pl

from baypass_core.files import published


def write_tsv(
    table: pl.DataFrame | Iterable[pl.DataFrame], path: Path, header: Sequence[str] | None = None
) -> None:
    """Publish a table, given whole or in blocks. It is gzipped if the name ends in .gz."""
    with published(path) as draft, draft.open("wb") as file:
        for number, block in enumerate([table] if isinstance(table, pl.DataFrame) else table):
            if number == 0:
                file.write(_encoded(pl.DataFrame([list(header or block.columns)], orient="row"), path))
            file.write(_encoded(block, path))


def _encoded(block: pl.DataFrame, path: Path) -> bytes:
    # A spreadsheet runs text that starts with = + - or @ as a formula, unless an apostrophe comes first.
    text = pl.col(pl.String)
    formula = text.str.contains(r"^\s*[=+\-@].") & text.cast(pl.Float64, strict=False).is_null()
    buffer = BytesIO()
    block.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep()).write_csv(
        buffer,
        separator="\t",
        null_value="NA",
        include_header=False,
        compression="gzip" if path.suffix == ".gz" else "uncompressed",
        compression_level=2,
    )
    return buffer.getvalue()
