"""Tab-separated results: scan.tsv.gz, omega.tsv, and the writer that all tables share."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.store import Store, chunk_snps, published

# The arrays that become columns, if the scan has them. Those of a covariate or contrast end in .NAME.
SNP_COLUMNS = ("pi", "xtx", "xtx_mcse", "xtx_p", "xtx_q", "xtx_st", "std_xtx", "std_xtx_mcse")
NAMED_COLUMNS = {
    "covariate_id": (
        *("bf_db", "bf_mcse", "beta", "beta_sd", "bf_p", "bf_q"),
        *("std_beta", "std_beta_sd", "std_ebp"),
        *("joint_bf_db", "joint_bf_mcse", "joint_beta", "joint_beta_sd", "pip", "pip_odds_db"),
    ),
    "contrast_id": ("contrast", "contrast_p", "contrast_q", "c2_st"),
}


def scan_table(scan: Store, snps: Any = slice(None)) -> pl.DataFrame:
    """The rows of scan.tsv.gz at a slice or at sorted indices."""
    columns = _identities(scan, snps) | scan.read(SNP_COLUMNS, snps)
    for label, statistics in NAMED_COLUMNS.items():
        arrays = scan.read(statistics, snps)
        for index, name in enumerate(scan[label][:] if arrays else ()):
            columns |= {f"{statistic}.{name}": values[:, index] for statistic, values in arrays.items()}
    return pl.DataFrame(columns)


def _identities(scan: Store, snps: Any) -> dict[str, Any]:
    rows = scan["row"][snps]
    unknown = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
    columns = {"row": rows, "contig": unknown, "position": unknown.cast(int), "ref": unknown, "alt": unknown}
    if "variant_position" in scan:
        columns["contig"] = _text(scan["contig_id"][:][scan["variant_contig"][snps]])
        columns["position"] = scan["variant_position"][snps]
    if "variant_allele" in scan:
        columns["ref"], columns["alt"] = map(_text, scan["variant_allele"][snps].T)
    return columns


def _text(values: NDArray[Any]) -> pl.Series:
    return pl.Series(values.tolist(), dtype=pl.String)


def write_scan_table(scan: Store, path: Path) -> None:
    write_tsv(_in_blocks(scan), path)


def _in_blocks(scan: Store) -> Iterator[pl.DataFrame]:
    size = min(chunk_snps(scan[name].shape) for name in ("xtx", "bf_db", "contrast") if name in scan)
    for start in range(0, scan.snps, size):
        yield scan_table(scan, slice(start, start + size))


def write_omega(omega: NDArray[np.float64], populations: Sequence[str], path: Path) -> None:
    table = pl.DataFrame(omega, orient="row").insert_column(0, pl.Series("name", populations))
    write_tsv(table, path, header=["population", *populations])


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
