"""The data behind the report's plots and tables, as templates/data.js reads them.

A table is a list for each column. A SNP is referred to by its place in the table `points`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from baypass_core.findings import structure
from baypass_core.findings.findings import Findings
from baypass_core.report.coastlines import coastlines
from baypass_core.report.excerpt import Excerpt
from baypass_core.report.tracks import Track
from baypass_core.report.variables import Variable, patterns_as_variables, variable_of

# The report's limits on genes or regions, on SNPs times populations, and on sites times scenarios.
MAX_FEATURES, MAX_COUNTS, MAX_SITES = 40_000, 400_000, 30_000


def report_data(findings: Findings, excerpt: Excerpt) -> dict[str, Any]:
    """All that the page's scripts need, ready to be written as JSON."""
    table, axis, coordinates = excerpt.table, excerpt.axis, findings.study.coordinates

    def places(snps: ArrayLike) -> NDArray[np.intp]:
        return np.searchsorted(table["snp"].to_numpy(), snps)

    def columns(frame: pl.DataFrame) -> dict[str, list]:
        return _columns(frame.with_columns(snp=places(frame["snp"])))

    def heights(track: Track, snps: NDArray) -> list[int]:
        """−log10 p in hundredths."""
        p = table[track.heading("p")].to_numpy()[places(snps)]
        return np.rint(-100 * np.log10(p)).astype(int).tolist()

    used, contig = np.unique(axis.contig_of(table["x"].to_numpy()), return_inverse=True)
    variables = [variable_of(findings, track) for track in excerpt.tracks[1:]]
    variables += patterns_as_variables(findings)[1:]
    snps = excerpt.snps.select(
        "snp", "locus", "ref", "alt", "overall_p", "overall_q", "gene", "gene_distance",
        passes=pl.col("overall_q") <= findings.fdr,
    )  # fmt: skip
    regions = findings.regions["test", "method", "contig", "start", "end", "q"]
    return {
        "fdr": findings.fdr,
        "total": findings.scan.snps,
        "contigs": _columns(axis.contigs[used]),
        "points": _columns(table.select("x", "row", "id", contig=contig)),
        "nearby": places(excerpt.nearby).tolist(),
        "tracks": [
            {
                "key": track.key,
                "title": track.title,
                "passing": track.passing,
                "threshold": track.p[track.passing - 1] if track.passing else None,
                "unthinned": excerpt.unthinned[track.key],
                "statistics": list(track.statistics),
                "drawn_passing": len(np.intersect1d(excerpt.drawn[track.key], track.snps[: track.passing])),
                "drawn": places(excerpt.drawn[track.key]).tolist(),
                "heights": heights(track, excerpt.drawn[track.key]),
                "nearby_heights": heights(track, excerpt.nearby),
            }
            for track in excerpt.tracks
        ],
        "loci": columns(excerpt.loci),
        "snps": columns(snps) | {"counts": _counts(findings, excerpt)},
        "hits": columns(excerpt.hits.with_columns(passes=pl.col("q") <= findings.fdr)),
        "regions": _columns(_nearest_features(regions, excerpt)),
        "genes": _columns(_nearest_features(findings.genes, excerpt).sort("contig", "start", "end")),
        "populations": findings.study.populations,
        "replicates": len(findings.study.replicate_names),
        # The first are those of the single tests, in their order.
        "variables": [
            {"name": one.name, "levels": one.levels, "sd": one.sd, "replicates": one.replicates}
            | {"values": _rounded(one.values), "x": _rounded(one.x)}
            for one in variables
        ],
        "maps": _maps(findings, variables[1:]),
        "coast": [] if coordinates is None else list(map(_rounded, coastlines(*coordinates).T)),
    }


def _rounded(values: Iterable[float | None]) -> list[float | None]:
    return [None if value is None or not np.isfinite(value) else float(f"{value:.6g}") for value in values]


def _columns(table: pl.DataFrame) -> dict[str, list]:
    return {
        column.name: _rounded(column) if column.dtype.is_float() else column.to_list() for column in table
    }


def _counts(findings: Findings, excerpt: Excerpt) -> list[list | None]:
    """Each listed SNP's counts (2, populations), or None beyond MAX_COUNTS. The loci's leads go first."""
    snps, counts = excerpt.snps["snp"].to_list(), findings.counts["call_AD"]
    wanted = list(dict.fromkeys([*excerpt.loci["snp"], *snps]))
    kept = sorted(wanted[: MAX_COUNTS // counts.shape[1]])
    by_snp = dict(zip(kept, counts[np.array(kept)].transpose(0, 2, 1).tolist(), strict=True))
    return [by_snp.get(snp) for snp in snps]


def _nearest_features(features: pl.DataFrame, excerpt: Excerpt) -> pl.DataFrame:
    """The MAX_FEATURES genes or regions that are nearest to a listed SNP, nearest first."""
    places = excerpt.snps["contig", "position"].drop_nulls().sort("position")
    joined = features.sort("start").join_asof(
        places, left_on="start", right_on="position", by="contig", strategy="nearest", check_sortedness=False
    )
    distance = pl.max_horizontal(pl.col("start") - pl.col("position"), pl.col("position") - pl.col("end"))
    return (
        joined.sort(distance, nulls_last=True, maintain_order=True)
        .select(features.columns)
        .head(MAX_FEATURES)
    )


def _maps(findings: Findings, variables: list[Variable]) -> list[dict[str, Any]]:
    """What can be mapped: a name, any levels, and sites with their values. The first has the populations."""
    study, offsets = findings.study, findings.offsets
    if study.coordinates is None:
        return []
    latitude, longitude = study.coordinates
    sites = pl.DataFrame({"population": study.populations, "latitude": latitude, "longitude": longitude})
    axis = Variable("PC1 of Ω", structure.principal_components(findings.scan["omega"][:]).coordinates[:, 0])
    layers = [(one.name, one.levels, sites.with_columns(value=one.values)) for one in (*variables, axis)]
    if offsets is not None:
        step = -(-len(offsets) // MAX_SITES)
        thinned = offsets.filter(pl.col("sampled") | (pl.int_range(pl.len()) % step == 0))
        for (scenario,), own in thinned.group_by("scenario", maintain_order=True):
            name = f"Genetic offset: {scenario}" + f" (one unsampled site in {step})" * (step > 1)
            layers.append((name, None, own.select(*sites.columns, "sampled", value="offset")))
    return [{"name": name, "levels": levels, "sites": _columns(table)} for name, levels, table in layers]
