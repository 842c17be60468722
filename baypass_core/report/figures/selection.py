"""Which figures a run gets."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from baypass_core.findings.findings import Findings
from baypass_core.report.excerpt import Excerpt
from baypass_core.report.figures import drawing, populations
from baypass_core.report.figures.hits import best_hits_figure, xtx_against_bf_figure
from baypass_core.report.figures.locus import locus_figure
from baypass_core.report.figures.manhattan import manhattan_figure
from baypass_core.report.tracks import Track
from baypass_core.report.variables import variable_of

# These keep the report's size and its time bounded, however many covariates and loci there are.
MAX_MANHATTAN_PLOTS = 30
MAX_BF_PANELS = 12
MAX_HIT_ROWS, HITS_PER_ROW = 6, 4
MAX_LOCI = 10


def save_figures(findings: Findings, excerpt: Excerpt, folder: Path) -> dict[str, Path]:
    """Draw all figures. Returns their files by name, and those of the Manhattan plots by their test's key.

    Each is a PNG with a PDF beside it, but a locus has only a PDF.
    """
    folder.mkdir(exist_ok=True)
    counts, (xtx, *others) = findings.counts["call_AD"], excerpt.tracks[1:]
    variables = {track.key: variable_of(findings, track) for track in (xtx, *others)}
    hits = excerpt.hits.filter("is_listed").join(
        excerpt.snps["snp", "locus", "row", "contig", "position", "gene", "gene_distance"],
        on="snp",
        maintain_order="left",
    )
    with drawing.house_style():
        saved = {name: drawing.save(figure, folder, name) for name, figure in _overviews(findings)}

        if covariates := _leading([track for track in others if track.first.kind == "bf"], MAX_BF_PANELS):
            figure = xtx_against_bf_figure(findings.scan, xtx, covariates)
            saved["xtx_against_bf"] = drawing.save(figure, folder, "xtx_against_bf")

        keys = [track.key for track in (*_leading(others, MAX_HIT_ROWS - 1), xtx)]
        rows = [(variables[key], _of_separate_loci(hits.filter(test=key))) for key in keys]
        saved["best_hits"] = drawing.save(best_hits_figure(rows, counts, findings.fdr), folder, "best_hits")

        for track in (xtx, *_leading(others, MAX_MANHATTAN_PLOTS - 1)):
            peaks = hits.filter(pl.col("q") <= findings.fdr, test=track.key)
            figure = manhattan_figure(track, excerpt.axis, peaks, findings)
            # It is numbered, as two covariates may differ only in signs that a file's name cannot hold.
            suffix = f"{track.first.column + 1} {track.subject}" if track.subject else ""
            name = f"manhattan_{track.first.kind}_{drawing.file_name(suffix)}".rstrip("_")
            saved[track.key] = drawing.save(figure, folder, name)

        leading = excerpt.loci.head(MAX_LOCI).filter(pl.col("passes") | (pl.col("locus") == 1))
        for locus in leading.iter_rows(named=True):
            name = f"locus_{locus['locus']}"
            figure = locus_figure(locus, excerpt, findings.genes, variables, counts[locus["snp"]])
            saved[name] = drawing.save_pdf(figure, folder, name)
    return saved


def _leading(tracks: list[Track], most: int) -> list[Track]:
    """Those with the best hits, in their own order."""
    chosen = {track.key for track in sorted(tracks, key=lambda track: track.p[0])[:most]}
    return [track for track in tracks if track.key in chosen]


def _overviews(findings: Findings) -> Iterator[tuple[str, Figure]]:
    """The figures about populations."""
    omega, names = findings.scan["omega"][:], findings.study.populations
    yield "omega", populations.omega_figure(omega, names)
    yield "pca", populations.pca_figure(omega, names, next(iter(findings.variables.items()), None))
    if len(findings.patterns):
        best = (row[0][0] if row else None for row in findings.pattern_correlations)
        closest = [(name, findings.variables[name]) if name else None for name in best]
        yield "patterns", populations.patterns_figure(findings.patterns, names, closest)
    if findings.variables:
        yield "confounding", populations.confounding_figure(findings.confounding, list(findings.variables))
    if (offsets := findings.offsets) is not None:
        first = offsets.filter("sampled", pl.col("offset").is_not_null(), scenario=offsets["scenario"][0])
        if len(first):
            yield "genetic_offset", populations.offset_figure(first)


def _of_separate_loci(hits: pl.DataFrame) -> pl.DataFrame:
    """The best hits that are not in the locus of a better one."""
    return hits.filter(pl.col("locus").is_first_distinct() | pl.col("locus").is_null()).head(HITS_PER_ROW)
