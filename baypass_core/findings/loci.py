"""Loci: neighbouring candidates and regions of all tests, merged, and then the best of the other SNPs."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.stores.genome import Genome

LEAST_LOCI = 100
# Hits nearer to each other than this many windows count as linked.
LINKED_WINDOWS = 3
SCHEMA = pl.Schema(
    {"lead": pl.Int64, "start": pl.Int64, "end": pl.Int64, "candidates": pl.Int64, "regions": pl.String}
)


def find_loci(
    p: NDArray,
    is_candidate: NDArray[np.bool_],
    genome: Genome | None,
    regions: pl.DataFrame,
    window_size: int,
) -> pl.DataFrame:
    """A row for each locus, best first. `lead` is the index of its SNP with the smallest `p`.

    A SNP without a position is a locus of its own. `regions` names the tests that have one there.
    """
    is_unplaced = np.ones(len(p), dtype=bool)
    rows: list[tuple] = []
    if genome:
        is_unplaced[genome.order] = False
        rows = _placed_loci(
            genome, p[genome.order], is_candidate[genome.order], regions, LINKED_WINDOWS * window_size
        )
    best = np.flatnonzero(is_unplaced)
    best = best[np.argsort(p[best], kind="stable")[: max(is_candidate[best].sum(), LEAST_LOCI)]]
    rows += [(snp, None, None, int(is_candidate[snp]), None) for snp in best.tolist()]
    loci = pl.DataFrame(rows, SCHEMA, orient="row")
    loci = loci[np.lexsort((loci["lead"], p[loci["lead"]]))]
    is_found = (pl.col("candidates") > 0) | pl.col("regions").is_not_null()
    return loci.filter(is_found | (pl.int_range(pl.len()) < LEAST_LOCI))


def _placed_loci(
    genome: Genome, p: NDArray, is_candidate: NDArray, regions: pl.DataFrame, gap: int
) -> list[tuple]:
    """The loci of the SNPs that have positions. `p` and `is_candidate` are in the genome's order."""
    contig, position = genome.contig, genome.position
    limits = np.searchsorted(contig, np.arange(len(genome.names) + 1))

    def between(own: int, start: int, end: int) -> slice:
        on_contig = position[limits[own] : limits[own + 1]]
        return slice(*(limits[own] + np.searchsorted(on_contig, [start, end + 1])))

    is_free, rows = np.ones(len(p), dtype=bool), []

    def add(own: int, start: int, end: int, tests: str | None) -> None:
        snps = between(own, start, end)
        lead = genome.order[snps.start + p[snps].argmin()]
        rows.append((int(lead), start, end, int(is_candidate[snps].sum()), tests or None))
        is_free[between(own, start - gap, end + gap)] = False

    at = position[is_candidate]
    hits = pl.DataFrame({"contig": contig[is_candidate], "start": at, "end": at})
    numbers = {name: number for number, name in enumerate(genome.names)}
    spans = regions.select(
        pl.col("contig").replace_strict(numbers, return_dtype=pl.Int32), "start", "end", "test"
    )
    reach = pl.col("end").cum_max().shift().over("contig")
    merged = (
        pl.concat([hits, spans], how="diagonal_relaxed")
        .sort("contig", "start")
        .with_columns(locus=(pl.col("start") > reach + gap).fill_null(True).cum_sum())
        .group_by("locus", "contig", maintain_order=True)
        .agg(pl.min("start"), pl.max("end"), pl.col("test").drop_nulls().unique().sort().str.join(","))
    )
    for row in merged.drop("locus").rows():
        add(*row)
    for _ in range(LEAST_LOCI):
        if is_free.any():
            snp = np.where(is_free, p, np.inf).argmin()
            add(contig[snp], int(position[snp]), int(position[snp]), None)
    return rows
