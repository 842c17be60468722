"""The part of a scan that the report and the figures show. Its size does not grow with the genome's."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.findings.findings import Findings
from baypass_core.findings.genes import nearest
from baypass_core.report.tables import scan_table
from baypass_core.report.tracks import GenomeAxis, Track, fair_shares, read_tracks

# Budgets, which the tests share fairly. Together they keep the report under 15 MB.
LISTED_SNPS, BEST_DRAWN, OTHERS_DRAWN, NEARBY_P_VALUES = 10_000, 100_000, 60_000, 700_000
# What each track gets even if none of its SNPs passes, and what a browser draws of one without delay.
LEAST_LISTED, LEAST_DRAWN, MOST_DRAWN = 20, 1_000, 15_000
LEADING_LOCI, TESTS_PER_SNP = 1_000, 4
# A locus is shown with this many base pairs on either side, or so many windows where SNPs are sparse.
LEAST_FLANK, FLANK_WINDOWS, MOST_NEARBY = 20_000, 3, 600


@dataclass(frozen=True)
class Excerpt:
    """The SNPs and loci that are shown, chosen within the budgets above."""

    axis: GenomeAxis
    tracks: list[Track]
    # By the key of a track: how many of its best SNPs the plot draws without a gap, and all that it draws.
    unthinned: dict[str, int]
    drawn: dict[str, NDArray[np.intp]]
    # The SNPs around the leading loci, which are shown with all their p-values.
    nearby: NDArray[np.intp]
    # The rows of scan.tsv.gz for every SNP that is shown anywhere, with its index (snp) and x.
    table: pl.DataFrame
    # Rows of loci.tsv with their lead's index (snp), the positions between which to show them (view_start,
    # view_end), and whether all SNPs there are nearby (is_whole).
    loci: pl.DataFrame
    # The listed SNPs and the leads, best first: `table` with locus, gene and gene_distance.
    snps: pl.DataFrame
    # Their results in single tests, smallest p first.
    hits: pl.DataFrame

    @classmethod
    def of(cls, findings: Findings, loci: pl.DataFrame) -> "Excerpt":
        """Choose what to show. `loci` is loci.tsv."""
        axis, tracks = GenomeAxis.of(findings.scan, findings.genome), read_tracks(findings)
        listed = _quotas(tracks, LEAST_LISTED, LISTED_SNPS, LISTED_SNPS)
        least = MOST_DRAWN if findings.scan.snps <= MOST_DRAWN else LEAST_DRAWN
        unthinned = _quotas(tracks, least, MOST_DRAWN, BEST_DRAWN)
        others = min(OTHERS_DRAWN // len(tracks), MOST_DRAWN)
        drawn = {track.key: track.thinned(unthinned[track.key], others, axis.x) for track in tracks}
        best = {track.key: track.snps[: listed[track.key]] for track in tracks}

        loci = loci.with_columns(snp=findings.loci.table["lead"])
        members = pl.DataFrame({"snp": np.unique(np.concatenate(list(best.values())))})
        members = members.with_columns(locus=pl.Series(findings.loci.number[members["snp"]]).replace(0, None))
        loci = loci.filter(
            (pl.col("locus") <= LEADING_LOCI) | pl.col("locus").is_in(members["locus"].implode())
        )
        loci, nearby = _with_views(loci, findings, axis, NEARBY_P_VALUES // len(tracks))
        members = pl.concat([loci["snp", "locus"], members]).unique("snp", keep="first")

        shown = np.unique(np.concatenate([members["snp"], nearby, *drawn.values()]))
        table = scan_table(findings.scan, shown).with_columns(snp=shown, x=axis.x[shown])
        snps = table.join(members, on="snp").sort("overall_p", -pl.col("xtx"))
        snps = snps.hstack(nearest(findings.genes, snps))
        return cls(axis, tracks, unthinned, drawn, nearby, table, loci, snps, _hits(tracks, snps, loci, best))


def _quotas(tracks: list[Track], least: int, most: int, total: int) -> dict[str, int]:
    """How many SNPs each track gets: as many as pass, within `least` and `most`, and `total` in all."""
    wanted = [min(max(track.passing, least), most, len(track.snps)) for track in tracks]
    return {track.key: max(share, 1) for track, share in zip(tracks, fair_shares(wanted, total), strict=True)}


def _with_views(
    loci: pl.DataFrame, findings: Findings, axis: GenomeAxis, budget: int
) -> tuple[pl.DataFrame, NDArray[np.intp]]:
    """The loci with view_start, view_end and is_whole, and at most `budget` SNPs from around their leads."""
    finder = findings.region_finder
    flank = max(LEAST_FLANK, FLANK_WINDOWS * finder.window_size if finder else 0)
    placed = findings.genome.order if findings.genome else np.empty(0, np.intp)
    x = axis.x[placed]
    views: list[tuple] = []
    nearby: set[int] = set()
    for lead, start, end in loci["snp", "start", "end"].rows():
        if start is None:
            views.append((None, None, False))
            continue
        _, left, right, offset = axis.contigs.row(int(axis.contig_of(axis.x[lead])))
        first, stop = np.searchsorted(
            x, [max(offset + start - flank, left), min(offset + end + flank, right) + 1]
        )
        middle = int(np.searchsorted(x, axis.x[lead]))
        around = placed[max(first, middle - MOST_NEARBY // 2) : min(stop, middle + MOST_NEARBY // 2)]
        fits = len(nearby) + len(around) <= budget
        nearby.update(around.tolist() if fits else ())
        views.append((max(start - flank, 0), end + flank, bool(fits and len(around) == stop - first)))
    schema = {"view_start": pl.Int64, "view_end": pl.Int64, "is_whole": pl.Boolean}
    return loci.hstack(pl.DataFrame(views, schema, orient="row")), np.array(sorted(nearby), np.intp)


def _hits(tracks: list[Track], snps: pl.DataFrame, loci: pl.DataFrame, best: dict) -> pl.DataFrame:
    """Rows of snp, test, p, q, the statistics, is_listed and, for a lead in its driver's test, the effect.

    A SNP keeps the tests that list it, its best ones, its driver's, and the strongest of each statistic.
    """
    tables = []
    for track in tracks[1:]:
        arrays = [one.value_array for one in track.statistics.values()]
        arrays += ["beta", "beta_sd"] * (track.first.kind == "bf")
        columns = {name: snps[f"{name}.{track.subject}" if track.subject else name] for name in arrays}
        columns |= {name: snps[track.heading(name)] for name in "pq"} | {"size": columns[arrays[0]].abs()}
        is_listed = np.isin(snps["snp"], best[track.key])
        tables.append(snps.select("snp", test=pl.lit(track.key), is_listed=is_listed, **columns))
    # A name that is both a covariate and a contrast drives as the covariate, which comes first.
    driven = pl.col("driver").replace({track.subject: track.key for track in reversed(tracks)})
    hits = pl.concat(tables, how="diagonal").join(
        loci.select("snp", "effect", test=driven), ["snp", "test"], "left"
    )
    sizes = pl.col("^bf_db$"), pl.col("^(xtx|cline|contrast|contrast_cline|pattern)$").abs()
    is_strongest = (size.rank("ordinal", descending=True).over("snp") == 1 for size in sizes)
    is_best = pl.int_range(pl.len()).over("snp") < TESTS_PER_SNP
    is_kept = pl.any_horizontal("is_listed", pl.col("effect").is_not_null(), is_best, *is_strongest)
    return hits.sort("p", -pl.col("size"), "snp", "test").filter(is_kept).drop("size")
