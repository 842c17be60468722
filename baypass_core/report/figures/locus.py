"""A figure of one locus: its region with the genes, and its lead SNP's frequencies."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from baypass_core.report.excerpt import Excerpt
from baypass_core.report.figures.drawing import (
    ACCENT,
    BLUE,
    DARK,
    GREEN,
    MINUS_LOG_P,
    WIDTH,
    label,
    marker,
    scatter,
    with_margins,
)
from baypass_core.report.figures.hits import draw_frequencies, gene_in_words, place_in_words
from baypass_core.report.figures.manhattan import in_megabases
from baypass_core.report.variables import Variable

# For the lead SNP's best tests.
COLOURS = (ACCENT, BLUE, GREEN)
GENE_ROWS, NAMED_GENES = 3, 9


def locus_figure(
    locus: dict[str, Any],
    excerpt: Excerpt,
    genes: pl.DataFrame,
    variables: dict[str, Variable],
    counts: NDArray,
) -> Figure:
    """The figure of a row of `excerpt.loci`, whose lead SNP has the counts (populations, 2)."""
    hits = excerpt.hits.filter(snp=locus["snp"])
    best, is_placed = hits.row(hits["effect"].arg_max() or 0, named=True), locus["start"] is not None
    figure = with_margins((WIDTH if is_placed else WIDTH * 0.6, 3), 0.55, 0.7, 0.1, 0.5)
    if is_placed:
        shares = {"width_ratios": [2.3, 1], "height_ratios": [3, 1], "wspace": 0.22, "hspace": 0.04}
        grid = figure.add_gridspec(2, 2, **shares)
        axes = figure.add_subplot(grid[0, 0] if len(genes) else grid[:, 0])
        _draw_region(axes, locus, excerpt, hits)
        if len(genes):
            axes.tick_params(labelbottom=False, bottom=False)
            axes = figure.add_subplot(grid[1, 0], sharex=axes)
            _draw_genes(axes, locus, genes)
        in_megabases(axes, locus["contig"])
    axes = figure.add_subplot(grid[:, 1]) if is_placed else figure.add_subplot()
    draw_frequencies(axes, variables[best["test"]], counts, best, ACCENT)
    axes.set_ylabel(f"Frequency of {label(locus['ref'] or 'the first allele')}")

    words = [
        label(locus["id"]) if locus["id"] else place_in_words(locus),
        locus["gene"] and gene_in_words(locus),
        f"q = {locus['locus_q']:.2g}",
        locus["driver"] and f"driven by {label(locus['driver'], 20)}",
        None if locus["passes"] else "not significant",
    ]
    title = f"Locus {locus['locus']}: {', '.join(filter(None, words))}"
    figure.text(figure.subplotpars.left, 0.975, title, va="top", fontsize=8.5)
    return figure


def _draw_region(axes: Axes, locus: dict[str, Any], excerpt: Excerpt, hits: pl.DataFrame) -> None:
    view = locus["view_start"], locus["view_end"]
    region = excerpt.table.filter(pl.col("position").is_between(*view), contig=locus["contig"])
    tracks = {track.key: track for track in excerpt.tracks}
    colours = dict(zip(hits["test"], COLOURS, strict=False))
    for test, colour in reversed(colours.items()):
        position, p = (column.to_numpy() for column in region["position", tracks[test].heading("p")])
        scatter(axes, position, -np.log10(p), colour, 3)
    legend = [marker(colour, label(tracks[test].title, 30)) for test, colour in colours.items()]
    top = -np.log10(hits["p"][0])
    axes.plot(
        locus["position"], top, "D", color=ACCENT, markersize=5, markeredgecolor="black", markeredgewidth=0.6
    )
    axes.axvspan(locus["start"], locus["end"], color="#EEF1F4", linewidth=0, zorder=0)
    axes.legend(
        handles=legend, loc="lower left", bbox_to_anchor=(0, 1), ncols=len(legend), fontsize=6,
        handletextpad=0, columnspacing=0.5, borderpad=0, borderaxespad=0.3,
    )  # fmt: skip
    axes.set(ylabel=MINUS_LOG_P, xlim=view, ylim=(0, None))
    axes.locator_params(nbins=5)


def _draw_genes(axes: Axes, locus: dict[str, Any], genes: pl.DataFrame) -> None:
    """The genes in view, in turn on each of a few rows. Those nearest to the lead are named."""
    left, right, lead = locus["view_start"], locus["view_end"], locus["position"]
    shown = genes.filter(pl.col("start") <= right, pl.col("end") >= left, contig=locus["contig"])
    shown = shown.with_columns(pl.col("start", "end").clip(left, right), y=pl.int_range(pl.len()) % GENE_ROWS)
    axes.hlines(*shown["y", "start", "end"].to_numpy().T, color=DARK, linewidth=2.5)
    distance = pl.max_horizontal(pl.col("start") - lead, lead - pl.col("end"))
    # On a crowded row the names would run into each other.
    most = NAMED_GENES if len(shown) <= 2 * NAMED_GENES else GENE_ROWS
    for name, start, end, y in shown.sort(distance).head(most)["gene", "start", "end", "y"].rows():
        axes.text((start + end) / 2, y + 0.16, label(name, 16), ha="center", fontsize=5.5, fontstyle="italic")
    axes.set(ylim=(-0.4, GENE_ROWS - 0.1), yticks=[], ylabel="Genes")
