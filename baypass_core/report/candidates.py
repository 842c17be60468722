"""Tables of what stands out: candidates.tsv, loci.tsv and genes.tsv."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.findings.findings import Findings
from baypass_core.findings.genes import nearest, overlapping
from baypass_core.model.parameters import slices
from baypass_core.pvalues.statistics import KINDS, statistics_in
from baypass_core.report.tables import scan_table
from baypass_core.stores.genome import places_table
from baypass_core.stores.store import chunk_snps


def _test_columns(findings: Findings) -> dict[str, pl.Expr]:
    """`tests`, a SNP's best test and any other that it passes, and the `direction` of their effects."""
    scan, tests = findings.scan, statistics_in(findings.scan)
    smallest_p = pl.min_horizontal(test.heading(scan, f"{test.kind}_p") for test in tests)
    keys, directions = [], []
    for test in tests:
        p, q = (pl.col(test.heading(scan, f"{test.kind}_{name}")) for name in "pq")
        if_listed, key = pl.when((q <= findings.fdr) | (p == smallest_p)), pl.lit(test.key(scan))
        keys.append(if_listed.then(key))
        if effect := KINDS[test.kind].effect:
            levels = findings.study.levels.get(test.subject(scan))
            up, down = (">".join(levels[::-1]), ">".join(levels)) if levels else ("+", "-")
            words = pl.when(pl.col(test.heading(scan, effect)) > 0).then(pl.lit(up)).otherwise(pl.lit(down))
            directions.append(if_listed.then(key + ":" + words))
    return {
        name: pl.concat_str(parts or [pl.lit("")], separator=",", ignore_nulls=True).replace("", None)
        for name, parts in (("tests", keys), ("direction", directions))
    }


def _annotated(findings: Findings, snps: NDArray) -> Iterator[pl.DataFrame]:
    """The scan's rows at sorted indices with their tests, gene and `loo_p`, in at least one block."""
    scan, tests, test_columns = findings.scan, findings.outcomes, _test_columns(findings)
    for part in slices(max(len(snps), 1), chunk_snps((len(snps), 8 * len(tests)))):
        table = scan_table(scan, snps[part]).with_columns(**test_columns)
        left_out = findings.left_out[np.searchsorted(findings.left_out["snp"], snps[part])]
        yield table.hstack(nearest(findings.genes, table)).hstack(left_out.drop("snp"))


def candidate_tables(findings: Findings) -> Iterator[pl.DataFrame]:
    """candidates.tsv in blocks."""
    leading = ("row", "contig", "position", "ref", "alt", "tests", "gene", "gene_distance")
    snps, loci = np.flatnonzero(findings.is_candidate), findings.loci
    of_loci = pl.DataFrame({"locus": loci.number[snps], "causal_probability": loci.probability[snps]})
    start = 0
    for table in _annotated(findings, snps):
        yield table.select(*leading, pl.exclude(*leading, "direction")).hstack(
            of_loci.slice(start, len(table))
        )
        start += len(table)


def loci_table(findings: Findings) -> pl.DataFrame:
    """loci.tsv: each locus with its lead SNP and its driver."""
    loci, of_lead = findings.loci.table, ("row", "id", "position", "ref", "alt", "overall_p", "overall_q")
    snps = np.sort(loci["lead"])
    last = ("gene", "gene_distance", "loo_p", "loo_population")
    wanted = ("contig", *of_lead, "tests", "direction", *last)
    leads = pl.concat(table.select(wanted) for table in _annotated(findings, snps))
    table = loci.hstack(leads[np.searchsorted(snps, loci["lead"])])
    table = table.join(findings.drivers, left_on="lead", right_on="snp", how="left", maintain_order="left")
    candidates = np.bincount(findings.loci.number[findings.is_candidate], minlength=len(table) + 1)[1:]
    regions = findings.regions.sort("test").select("contig", "start", "end", gene="test")
    return table.select(
        *("locus", "contig", "start", "end", "passes"),
        pl.Series("candidates", candidates),
        *(*of_lead, "tests", "direction"),
        overlapping(regions, table).alias("regions"),
        overlapping(findings.genes, table),
        *(*last, "locus_q", "credible_snps", "credible_start", "credible_end"),
        *("driver", "driver_probability", "effect", "driver_loo_p", "driver_loo_population"),
        *(["replicates_agreeing"] if findings.study.replicates else []),
    )


def genes_table(findings: Findings) -> pl.DataFrame:
    """genes.tsv: each gene that has testable SNPs, with its lead SNP."""
    genes, scan = findings.gene_tests, findings.scan
    snps, which = np.unique(genes["lead"], return_inverse=True)
    leads = places_table(scan, snps).drop("contig").with_columns(overall_p=scan["overall_p"][snps])[which]
    passing = findings.loci.table.filter("passes")["locus"]
    locus = pl.Series("locus", findings.loci.number[genes["lead"]])
    return genes.select(
        *("gene", "contig", "start", "end", "snps"),
        *leads["row", "id", "position", "overall_p"],
        pl.when(locus.is_in(passing.implode())).then(locus).alias("locus"),
        *("redundancy", "p", "q"),
    )
