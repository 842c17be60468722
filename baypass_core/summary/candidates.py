"""The SNPs that pass a false discovery rate, and what each test came to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.outputs.tables import scan_table
from baypass_core.store import Store, chunk_snps
from baypass_core.summary.genes import nearest
from baypass_core.summary.statistics import Statistic, statistics_in

# How many of its best SNPs a test keeps for the report, and all tests together.
BEST_PER_TEST, BEST_IN_ALL = 500, 15_000


class Outcome(NamedTuple):
    """One test in brief."""

    statistic: Statistic
    key: str
    title: str
    candidates: int
    # The largest p that passes; 0 if none does.
    threshold: float
    # Indices of the SNPs with the smallest p, best first, and those p.
    best: NDArray[np.intp]
    best_p: NDArray[np.float64]
    share_below_half: float
    share_below_percent: float

    @classmethod
    def of(cls, scan: Store, statistic: Statistic, p: NDArray, passes: NDArray[np.bool_]) -> "Outcome":
        kept = min(BEST_PER_TEST, BEST_IN_ALL // len(statistics_in(scan)), len(p))
        best = np.sort(np.argpartition(p, kept - 1)[:kept])
        best = best[np.argsort(p[best], kind="stable")]
        return cls(
            statistic,
            statistic.key(scan),
            statistic.title(scan),
            int(passes.sum()),
            float(p.max(where=passes, initial=0)),
            best,
            p[best],
            float(np.mean(p < 0.5)),
            float(np.mean(p < 0.01)),
        )


def with_genes(table: pl.DataFrame, genes: pl.DataFrame | None) -> pl.DataFrame:
    if genes is None:
        return table.with_columns(gene=pl.lit(None, pl.String), gene_distance=pl.lit(None, pl.Int64))
    return table.hstack(nearest(genes, table))


def candidate_tables(
    scan: Store, snps: NDArray[np.intp], fdr: float, genes: pl.DataFrame | None
) -> Iterator[pl.DataFrame]:
    """candidates.tsv in blocks, at least one: the scan's rows, with the tests passed and the nearest gene."""
    passed = [
        pl.when(pl.col(test.heading(scan, f"{test.kind}_q")) <= fdr).then(pl.lit(test.key(scan)))
        for test in statistics_in(scan)
    ]
    size = chunk_snps((len(snps), 8 * len(passed)))
    for start in range(0, max(len(snps), 1), size):
        table = scan_table(scan, snps[start : start + size])
        table = with_genes(table, genes).with_columns(
            tests=pl.concat_str(passed, separator=",", ignore_nulls=True)
        )
        leading = ("row", "contig", "position", "ref", "alt", "tests", "gene", "gene_distance")
        yield table.select(*leading, pl.exclude(leading))


def best_hits(scan: Store, outcomes: list[Outcome], genes: pl.DataFrame | None) -> pl.DataFrame:
    """Each test's best SNPs, a row for every pair of test and SNP, smallest p first."""
    snps = np.unique(np.concatenate([outcome.best for outcome in outcomes]))
    table = with_genes(scan_table(scan, snps), genes).with_columns(snp=snps)

    def hits(outcome: Outcome) -> pl.DataFrame:
        test = outcome.statistic
        own = {"value": test.value_array, "p": f"{test.kind}_p", "q": f"{test.kind}_q"}
        effects = {name: name for name in ("beta", "beta_sd")}
        rows = table[np.searchsorted(snps, outcome.best)]
        return rows["snp", "row", "contig", "position", "ref", "alt", "gene", "gene_distance"].with_columns(
            test=pl.lit(outcome.key),
            **{
                name: rows[test.heading(scan, array)]
                for name, array in (own | effects if test.kind == "bf" else own).items()
            },
        )

    return pl.concat(map(hits, outcomes), how="diagonal").sort("p", maintain_order=True)
