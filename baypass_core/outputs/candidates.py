"""Tables of the SNPs that stand out: candidates.tsv and loci.tsv."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.model.parameters import slices
from baypass_core.outputs.tables import scan_table
from baypass_core.store import chunk_snps
from baypass_core.summary.findings import Findings
from baypass_core.summary.genes import nearest, overlapping
from baypass_core.summary.statistics import KINDS, statistics_in


def _annotated(findings: Findings, snps: NDArray) -> Iterator[pl.DataFrame]:
    """The scan's rows at sorted indices, in at least one block, with the nearest gene and the tests.

    `tests` holds a SNP's best test and any other that it passes, and `direction` the signs of their effects.
    """
    scan, tests = findings.scan, statistics_in(findings.scan)
    best = pl.min_horizontal(test.heading(scan, f"{test.kind}_p") for test in tests)
    keys, signs = [], []
    for test in tests:
        p, q = (pl.col(test.heading(scan, f"{test.kind}_{name}")) for name in "pq")
        speaks, key = pl.when((q <= findings.fdr) | (p == best)), pl.lit(test.key(scan))
        keys.append(speaks.then(key))
        if effect := KINDS[test.kind].effect:
            is_rising = pl.col(test.heading(scan, effect)) > 0
            signs.append(speaks.then(key + pl.when(is_rising).then(pl.lit(":+")).otherwise(pl.lit(":-"))))
    tests_and_signs = {
        name: pl.concat_str(parts or [pl.lit("")], separator=",", ignore_nulls=True).replace("", None)
        for name, parts in (("tests", keys), ("direction", signs))
    }
    for part in slices(max(len(snps), 1), chunk_snps((len(snps), 8 * len(tests)))):
        table = scan_table(scan, snps[part]).with_columns(**tests_and_signs)
        left_out = findings.left_out[np.searchsorted(findings.left_out["snp"], snps[part])]
        yield table.hstack(nearest(findings.genes, table)).hstack(left_out.drop("snp"))


def candidate_tables(findings: Findings) -> Iterator[pl.DataFrame]:
    """candidates.tsv in blocks."""
    leading = ("row", "contig", "position", "ref", "alt", "tests", "gene", "gene_distance")
    for table in _annotated(findings, np.flatnonzero(findings.is_candidate)):
        yield table.select(*leading, pl.exclude(*leading, "direction"))


def loci_table(findings: Findings) -> pl.DataFrame:
    """loci.tsv: each locus with its lead SNP."""
    loci, of_lead = findings.loci, ("row", "id", "position", "ref", "alt", "overall_p", "overall_q")
    snps = np.sort(loci["lead"])
    last = ("gene", "gene_distance", "loo_p", "loo_population")
    wanted = ("contig", *of_lead, "tests", "direction", *last)
    leads = pl.concat(table.select(wanted) for table in _annotated(findings, snps))
    table = loci.hstack(leads[np.searchsorted(snps, loci["lead"])]).with_row_index("locus", offset=1)
    return table.select(
        *("locus", "contig", "start", "end"),
        (pl.col("candidates") > 0).alias("passes"),
        *("candidates", *of_lead, "tests", "direction", "regions"),
        overlapping(findings.genes, table),
        *last,
    )
