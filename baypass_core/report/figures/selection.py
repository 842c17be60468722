"""Which figures a run gets."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from baypass_core.findings.findings import Findings, Outcome
from baypass_core.report.excerpt import Excerpt
from baypass_core.report.figures import drawing, populations
from baypass_core.report.figures.hits import best_hits_figure, xtx_against_bf_figure
from baypass_core.report.figures.locus import locus_figure
from baypass_core.report.figures.manhattan import manhattan_figure
from baypass_core.report.variables import variables_by_test
from baypass_core.stores.store import Store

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
    counts = findings.counts["call_AD"]
    tracks, variables = {track.key: track for track in excerpt.tracks}, variables_by_test(findings)
    hits = excerpt.hits.filter("is_listed").join(
        excerpt.snps["snp", "locus", "row", "contig", "position", "gene", "gene_distance"],
        on="snp",
        maintain_order="left",
    )
    with drawing.house_style():
        saved = {name: drawing.save(figure, folder, name) for name, figure in _overviews(findings)}

        tests = [outcome for outcome in findings.leading(MAX_BF_PANELS + 1) if outcome.statistic.kind == "bf"]
        if tests:
            by_column = {outcome.statistic.column: tracks[outcome.key] for outcome in tests}
            figure = xtx_against_bf_figure(findings.scan, tracks["xtx"], by_column)
            saved["xtx_against_bf"] = drawing.save(figure, folder, "xtx_against_bf")

        xtx, *others = (
            (variables[outcome.key], _of_separate_loci(hits.filter(test=outcome.key)))
            for outcome in findings.leading(MAX_HIT_ROWS)
        )
        figure = best_hits_figure([*others, xtx], counts, findings.fdr)
        saved["best_hits"] = drawing.save(figure, folder, "best_hits")

        for outcome in findings.leading(MAX_MANHATTAN_PLOTS):
            regions = findings.regions.filter(test=outcome.key)
            peaks = hits.filter(pl.col("q") <= findings.fdr, test=outcome.key)
            figure = manhattan_figure(tracks[outcome.key], excerpt.axis, regions, peaks, findings.fdr)
            saved[outcome.key] = drawing.save(figure, folder, _manhattan_name(outcome, findings.scan))

        leading = excerpt.loci.head(MAX_LOCI).filter(pl.col("passes") | (pl.col("locus") == 1))
        for locus in leading.iter_rows(named=True):
            name = f"locus_{locus['locus']}"
            figure = locus_figure(locus, excerpt, findings.genes, variables, counts[locus["snp"]])
            saved[name] = drawing.save_pdf(figure, folder, name)
    return saved


def _manhattan_name(outcome: Outcome, scan: Store) -> str:
    """The file's name. It is numbered, as two covariates may differ only in signs that it cannot hold."""
    kind, column = outcome.statistic
    suffix = drawing.file_name(f"{column + 1} {outcome.statistic.subject(scan)}") * outcome.statistic.is_named
    return f"manhattan_{kind}_{suffix}".rstrip("_")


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
