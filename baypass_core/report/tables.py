"""scan.tsv.gz, omega.tsv, fst.tsv and patterns.tsv."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.model.parameters import slices
from baypass_core.pvalues.statistics import KINDS
from baypass_core.report.tsv import write_tsv
from baypass_core.stores.genome import places_table, text_series
from baypass_core.stores.store import Store, chunk_snps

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
# After `id` come the other tests with one value a SNP, as NA where the run had none, then all together.
LATER_COLUMNS = tuple(
    column
    for name, kind in KINDS.items()
    if not kind.labels and kind.array not in SNP_COLUMNS
    for column in (kind.array, f"{name}_p", f"{name}_q")
)
LAST_COLUMNS = ("covariates_p", "covariates_q", "overall_p", "overall_q", "fst", "minor_copies")
# The columns of covariates and contrasts have this many significant digits, as their stored arrays do.
# Their p-values, SDs and standard errors have one fewer.
DIGITS = 4
# The clines end the table.
CLINE_COLUMNS = {
    "covariate_id": ("cline", "cline_p", "cline_q", "association_p", "association_q"),
    "contrast_id": ("contrast_cline", "contrast_cline_p", "contrast_cline_q"),
}


def scan_table(scan: Store, snps: Any = slice(None)) -> pl.DataFrame:
    """The rows of scan.tsv.gz at a slice or at sorted indices."""
    places = places_table(scan, snps)
    columns: dict[str, Any] = dict.fromkeys(("ref", "alt"), pl.lit(None, pl.String))
    if "variant_allele" in scan:
        columns["ref"], columns["alt"] = map(text_series, scan["variant_allele"][snps].T)
    columns |= scan.read(SNP_COLUMNS, snps)
    columns |= _named_columns(scan, NAMED_COLUMNS, snps)
    columns |= {"id": places["id"]} | dict.fromkeys(LATER_COLUMNS, pl.lit(None, pl.Float64))
    for name, values in scan.read((*LATER_COLUMNS, *LAST_COLUMNS), snps).items():
        columns[name] = pl.Series(values, nan_to_null=True)
    return places.drop("id").with_columns(**columns, **_named_columns(scan, CLINE_COLUMNS, snps))


def _named_columns(scan: Store, wanted: Mapping[str, Sequence[str]], snps: Any) -> dict[str, pl.Series]:
    columns: dict[str, pl.Series] = {}
    for label, statistics in wanted.items():
        arrays = scan.read(statistics, snps)
        for index, name in enumerate(scan[label][:] if arrays else ()):
            for statistic, values in arrays.items():
                digits = DIGITS - statistic.endswith(("_p", "_sd", "_mcse"))
                columns[f"{statistic}.{name}"] = pl.Series(values[:, index]).round_sig_figs(digits)
    return columns


def write_scan_table(
    scan: Store, path: Path, follow: Callable[[Iterable[slice]], Iterable[slice]] = iter
) -> None:
    """Write scan.tsv.gz in blocks. `follow` wraps the iteration over them, to show progress."""
    size = min(chunk_snps(scan[name].shape) for name in ("xtx", "bf_db", "contrast") if name in scan)
    write_tsv((scan_table(scan, part) for part in follow(slices(scan.snps, size))), path)


def write_matrix(matrix: NDArray[np.float64], populations: Sequence[str], path: Path) -> None:
    """Ω or Fst, with the populations' names as header and first column."""
    table = pl.DataFrame(matrix, orient="row").fill_nan(None).insert_column(0, pl.Series("name", populations))
    write_tsv(table, path, header=["population", *populations])


def write_patterns(scan: Store, path: Path) -> None:
    """Write patterns.tsv: a row for each population, and a column for each pattern, if there are any."""
    patterns = scan["patterns"][:] if "patterns" in scan else ()
    columns = {f"pattern_{number}": values for number, values in enumerate(patterns, start=1)}
    write_tsv(pl.DataFrame({"population": text_series(scan["sample_id"][:])} | columns), path)
