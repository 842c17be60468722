"""Tables of the SNPs that stand out: candidates.tsv, and the best hits for the report."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from baypass_core.model.parameters import slices
from baypass_core.outputs.tables import scan_table
from baypass_core.store import chunk_snps
from baypass_core.summary.findings import Findings
from baypass_core.summary.genes import nearest
from baypass_core.summary.outcomes import Outcome
from baypass_core.summary.statistics import statistics_in


def _with_genes(table: pl.DataFrame, genes: pl.DataFrame | None) -> pl.DataFrame:
    if genes is None:
        return table.with_columns(gene=pl.lit(None, pl.String), gene_distance=pl.lit(None, pl.Int64))
    return table.hstack(nearest(genes, table))


def candidate_tables(findings: Findings) -> Iterator[pl.DataFrame]:
    """candidates.tsv in blocks, at least one: the scan's rows, with the tests passed and the nearest gene."""
    scan, snps = findings.scan, np.flatnonzero(findings.is_candidate)
    passed = [
        pl.when(pl.col(test.heading(scan, f"{test.kind}_q")) <= findings.fdr).then(pl.lit(test.key(scan)))
        for test in statistics_in(scan)
    ]
    size = chunk_snps((len(snps), 8 * len(passed)))
    for part in slices(max(len(snps), 1), size):
        table = scan_table(scan, snps[part])
        table = _with_genes(table, findings.genes).with_columns(
            tests=pl.concat_str(passed, separator=",", ignore_nulls=True)
        )
        leading = ("row", "contig", "position", "ref", "alt", "tests", "gene", "gene_distance")
        yield table.select(*leading, pl.exclude(leading))


def best_hits(findings: Findings) -> pl.DataFrame:
    """Each test's best SNPs, a row for every pair of test and SNP, smallest p first."""
    scan, outcomes = findings.scan, findings.outcomes
    snps = np.unique(np.concatenate([outcome.best for outcome in outcomes]))
    table = _with_genes(scan_table(scan, snps), findings.genes).with_columns(snp=snps)

    def hits(outcome: Outcome) -> pl.DataFrame:
        test = outcome.statistic
        own = {"value": test.value_array, "p": f"{test.kind}_p", "q": f"{test.kind}_q"}
        effects = {name: name for name in ("beta", "beta_sd")}
        rows = table[np.searchsorted(snps, outcome.best)]
        shared = "snp", "row", "id", "contig", "position", "ref", "alt", "gene", "gene_distance"
        return rows.select(shared).with_columns(
            test=pl.lit(outcome.key),
            **{
                name: rows[test.heading(scan, array)]
                for name, array in (own | effects if test.kind == "bf" else own).items()
            },
        )

    return pl.concat(map(hits, outcomes), how="diagonal").sort("p", maintain_order=True)
