"""Figures about the SNPs that stand out: XtX against Bayes factors, and the best hits' frequencies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from baypass_core.report.figures.drawing import (
    ACCENT,
    BLUE,
    DARK,
    LIGHT,
    WIDTH,
    label,
    labels,
    marker,
    panels,
    point_size,
    scatter,
    with_margins,
)
from baypass_core.report.tracks import Track
from baypass_core.report.variables import Variable
from baypass_core.stores.store import Store, StoredArray


def xtx_against_bf_figure(scan: Store, xtx_track: Track, tracks: list[Track]) -> Figure:
    """A panel for each covariate's track, with the SNPs of that track and of XtX's."""
    figure, all_axes = panels(len(tracks), 2 if len(tracks) < 3 else 3, 2.9 if len(tracks) < 3 else 2.2)
    snps = np.unique(np.concatenate([track.snps for track in (xtx_track, *tracks)]))
    xtx, bayes_factors, size = scan["xtx"][snps], scan["bf_db"][snps], point_size(scan.snps)
    legend = {}
    for axes, track in zip(all_axes, tracks, strict=True):
        associated, own = track.snps[: track.passing], bayes_factors[:, track.first.column]
        differentiated = np.setdiff1d(xtx_track.snps[: xtx_track.passing], associated)
        for colour, text, chosen in (
            (LIGHT, None, np.append(xtx_track.snps, track.snps)),
            (BLUE, "Passes for XtX alone", differentiated),
            (ACCENT, "Passes for the covariate", associated),
        ):
            shown = np.searchsorted(snps, np.sort(chosen))
            scatter(axes, xtx[shown], own[shown], colour, size + 0.8 * bool(text))
            if text and len(shown):
                legend[text] = marker(colour, text)
        axes.axhline(20, color=DARK, linestyle=":")
        axes.set_title(label(track.subject, 28), y=1)
        axes.set(xlabel="XtX", ylabel="Bayes factor (dB)")
    if legend:
        figure.legend(handles=legend.values(), loc="outside lower center", ncols=2, handletextpad=0)
    return figure


def best_hits_figure(
    rows: Sequence[tuple[Variable, pl.DataFrame]], counts: StoredArray, fdr: float
) -> Figure:
    """A row of panels per test, and in each a SNP's observed frequencies."""
    across = max(len(hits) for _, hits in rows)
    figure = with_margins((WIDTH * max(across / 4, 0.4), 2.15 * len(rows)), 0.5, 0.7, 0.1, 0.45)
    spaces = {"wspace": 0.1, "hspace": 1.1}
    grid = figure.subplots(len(rows), across, sharey=True, squeeze=False, gridspec_kw=spaces)
    for row_of_axes, (variable, hits) in zip(grid, rows, strict=True):
        for axes, hit in zip(row_of_axes, hits.iter_rows(named=True), strict=False):
            colour = ACCENT if hit["q"] <= fdr else DARK
            draw_frequencies(axes, variable, counts[hit["snp"]], hit, colour)
            gene = f"{gene_in_words(hit)}\n" if hit["gene"] else ""
            axes.set_title(f"{gene}{place_in_words(hit)}\nq = {hit['q']:.2g}", fontsize=7, y=1)
        for axes in row_of_axes[len(hits) :]:
            axes.set_visible(False)
        row_of_axes[0].set_ylabel("First allele's frequency")
    return figure


def place_in_words(snp: dict[str, Any]) -> str:
    """A SNP's contig and position, or its row if it has none."""
    return (
        f"Row {snp['row']:,}" if snp["position"] is None else f"{label(snp['contig'], 18)}:{snp['position']}"
    )


def gene_in_words(snp: dict[str, Any]) -> str:
    """The name of the gene that a SNP lies in or near."""
    return f"{'near ' * bool(snp['gene_distance'])}{label(snp['gene'], 20)}"


def draw_frequencies(axes: Axes, variable: Variable, counts: NDArray, hit: dict, colour: str) -> None:
    """One SNP's observed frequencies, from counts (populations, 2). Areas show depth, a line the effect."""
    depth = counts.sum(axis=1)
    shown = (depth > 0) & np.isfinite(variable.values)
    values, frequency = variable.values[shown], counts[shown, 0] / depth[shown]
    for members in variable.replicates:
        own = np.isin(np.flatnonzero(shown), members)
        order = np.argsort(variable.x[shown][own])
        axes.plot(variable.x[shown][own][order], frequency[own][order], color=BLUE, alpha=0.6, linewidth=0.8)
    if (slope := hit["effect"] or hit.get("beta")) and shown.any() and not variable.replicates:
        along = np.linspace(values.min(), values.max())
        line = frequency.mean() + slope / variable.sd * (along - values.mean())
        axes.plot(along, np.clip(line, 0, 1), color=BLUE)
    if (levels := variable.levels) is not None:
        axes.set_xticks(range(len(levels)), labels(levels, 10))
        if len(levels) > 3:
            axes.tick_params("x", labelrotation=90, labelsize=min(6, 95 / len(levels)), length=0)
        axes.set_xlim(np.nanmin(variable.values) - 0.6, np.nanmax(variable.values) + 0.6)
    else:
        axes.locator_params("x", nbins=4)
        axes.set_xmargin(0.08)
    areas = 4 + 16 * depth[shown] / depth.max()
    axes.scatter(variable.x[shown], frequency, areas, colour, alpha=0.75, linewidths=0)
    axes.set(xlabel=label(variable.name, 28), ylim=(-0.06, 1.06), yticks=[0, 0.5, 1])
