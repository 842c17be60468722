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

    Each is a PNG. `all_figures` adds more of them, with a PDF beside each, and the loci as PDFs alone.
    """
    folder.mkdir(exist_ok=True)
    is_all, (xtx, *others) = findings.config.all_figures, excerpt.tracks[1:]
    hits = excerpt.hits.filter("is_listed").join(
        excerpt.snps["snp", "locus", "row", "contig", "position", "gene", "gene_distance"],
        on="snp",
        maintain_order="left",
    )
    with drawing.house_style():
        saved = {name: drawing.save(figure, folder, name, is_all) for name, figure in _overviews(findings)}
        for track in (xtx, *_leading(others, MAX_MANHATTAN_PLOTS - 1)):
            peaks = hits.filter(pl.col("q") <= findings.fdr, test=track.key)
            figure = manhattan_figure(track, excerpt.axis, peaks, findings)
            # It is numbered, as two covariates may differ only in signs that a file's name cannot hold.
            suffix = f"{track.first.column + 1} {track.subject}" if track.subject else ""
            name = f"manhattan_{track.first.kind}_{drawing.file_name(suffix)}".rstrip("_")
            saved[track.key] = drawing.save(figure, folder, name, is_all)
        for name, figure in _of_hits(findings, excerpt, hits) if is_all else ():
            saved[name] = (drawing.save_pdf if name.startswith("locus") else drawing.save)(
                figure, folder, name
            )
    return saved


def _of_hits(findings: Findings, excerpt: Excerpt, hits: pl.DataFrame) -> Iterator[tuple[str, Figure]]:
    """The figures about the SNPs and loci that stand out."""
    counts, (xtx, *others) = findings.counts["call_AD"], excerpt.tracks[1:]
    variables = {track.key: variable_of(findings, track) for track in (xtx, *others)}
    if covariates := _leading([track for track in others if track.first.kind == "bf"], MAX_BF_PANELS):
        yield "xtx_against_bf", xtx_against_bf_figure(findings.scan, xtx, covariates)
    keys = [track.key for track in (*_leading(others, MAX_HIT_ROWS - 1), xtx)]
    rows = [(variables[key], _of_separate_loci(hits.filter(test=key))) for key in keys]
    yield "best_hits", best_hits_figure(rows, counts, findings.fdr)
    leading = excerpt.loci.head(MAX_LOCI).filter(pl.col("passes") | (pl.col("locus") == 1))
    for locus in leading.iter_rows(named=True):
        figure = locus_figure(locus, excerpt, findings.genes, variables, counts[locus["snp"]])
        yield f"locus_{locus['locus']}", figure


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
