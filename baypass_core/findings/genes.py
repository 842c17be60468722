"""The genes at or nearest to a place, and a p-value for each gene."""

from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import gammaincc

from baypass_core.first_pass.linkage import Linkage
from baypass_core.pvalues.discoveries import SMALLEST_P, QValues
from baypass_core.stores.genome import Genome

NO_GENES = pl.DataFrame(schema={"contig": pl.String, "start": pl.Int64, "end": pl.Int64, "gene": pl.String})


def nearest(genes: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    """For each contig and position, the columns gene and gene_distance, which is 0 inside a gene.

    Of genes that overlap at a place, the one that reaches furthest is named. A tie goes to the gene before.
    """
    # A gene within a longer one is never nearer than that one.
    outer = genes.filter(pl.col("end") == pl.col("end").cum_max().over("contig")).sort("start", "end")
    ordered = places.select("contig", "position").with_row_index().sort("position")
    join = partial(
        ordered.join_asof, outer, left_on="position", right_on="start", by="contig", check_sortedness=False
    )
    distance = pl.max_horizontal(pl.col("start") - pl.col("position"), pl.col("position") - pl.col("end"))
    both = pl.concat([join(strategy="backward"), join(strategy="forward")])
    both = both.select("index", "gene", gene_distance=distance.clip(lower_bound=0))
    ranked = both.sort("index", "gene_distance", nulls_last=True, maintain_order=True)
    return ranked.unique("index", keep="first", maintain_order=True).drop("index")


def overlapping(genes: pl.DataFrame, regions: pl.DataFrame) -> pl.Series:
    """For each contig, start and end, the genes that it touches, separated by commas; null for none.

    The locus of an unplaced SNP may have a contig, but it has no start or end.
    """
    nearby = genes.join(regions, on="contig", how="semi", maintain_order="left")
    by_contig = {
        contig: [own[name].to_numpy() for name in ("start", "end", "gene")]
        for (contig,), own in nearby.group_by("contig")
    }

    def touched(contig: str, start: int | None, end: int | None) -> str | None:
        if start is None or contig not in by_contig:
            return None
        starts, ends, names = by_contig[contig]
        return ",".join(dict.fromkeys(names[(starts <= end) & (ends >= start)])) or None

    return pl.Series("genes", [touched(*row) for row in regions["contig", "start", "end"].rows()], pl.String)


def gene_tests(
    genes: pl.DataFrame, p: NDArray, genome: Genome, linkage: Linkage, rescale: bool
) -> pl.DataFrame:
    """The genes that hold SNPs of `genome`, with `snps`, the index of the `lead`, `redundancy`, `p` and `q`.

    Fisher's sum of −ln p has a gamma distribution, whose variance linkage multiplies (Brown 1975).
    rescale: first move the quantiles of p from 0.05 up to their places, since Simes's rule is cautious there.
    """
    first, stop = genome.between(genes)
    genes, first, stop = genes.filter(stop > first), first[stop > first], stop[stop > first]
    p, snps, levels = p[genome.order], stop - first, np.linspace(0, 1, 21)
    leads = np.array([a + p[a:b].argmin() for a, b in zip(first, stop, strict=True)], np.intp)
    if rescale and len(p):
        p = np.interp(p, np.append(0, np.quantile(p, levels[1:])), levels).clip(min=SMALLEST_P)
    sums = np.append(0, np.cumsum(-np.log(p)))
    redundancy = linkage.redundancy(first, stop, np.ones(len(p), np.float32))
    p = gammaincc(snps / redundancy, (sums[stop] - sums[first]) / redundancy).clip(min=SMALLEST_P)
    q = QValues.fit(p).of(p)
    return genes.with_columns(snps=snps, lead=genome.order[leads], redundancy=redundancy, p=p, q=q)
