"""Figures about the SNPs that stand out: XtX against Bayes factors, and the best hits' frequencies."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from baypass_core.model.parameters import covariate_sd
from baypass_core.outputs.figures.drawing import (
    ACCENT,
    BLUE,
    DARK,
    LIGHT,
    WIDTH,
    label,
    marker,
    panels,
    point_size,
    scatter,
)
from baypass_core.store import Store
from baypass_core.summary.outcomes import Outcome


def xtx_against_bf_figure(scan: Store, outcomes: Sequence[Outcome], fdr: float) -> Figure:
    """One panel for each of the given covariates."""
    figure, all_axes = panels(len(outcomes), 2 if len(outcomes) < 3 else 3, 2.9 if len(outcomes) < 3 else 2.2)
    xtx, is_differentiated, size = scan["xtx"][:], scan["xtx_q"][:] <= fdr, point_size(scan.snps)
    legend = {}
    for axes, outcome in zip(all_axes, outcomes, strict=True):
        bf, is_associated = outcome.statistic.values(scan), outcome.statistic.q(scan) <= fdr
        scatter(axes, xtx, bf, LIGHT, size)
        for colour, text, shown in (
            (BLUE, "Passes for XtX alone", is_differentiated & ~is_associated),
            (ACCENT, "Passes for the covariate", is_associated),
        ):
            scatter(axes, xtx[shown], bf[shown], colour, size + 0.8)
            if shown.any():
                legend[text] = marker(colour, text)
        axes.axhline(20, color=DARK, linestyle=":")
        axes.set(title=label(outcome.statistic.subject(scan), 28), xlabel="XtX", ylabel="Bayes factor (dB)")
    if legend:
        figure.legend(handles=legend.values(), loc="outside lower center", ncols=2, handletextpad=0)
    return figure


class Variable(NamedTuple):
    """What a test's frequencies are drawn against: a value per population, and names for some values."""

    name: str
    values: NDArray[np.float64]
    ticks: dict[float, str] | None = None


def best_hits_figure(rows: Sequence[tuple[Variable, pl.DataFrame]], counts: Store, fdr: float) -> Figure:
    """A row of panels per test, and in each a SNP's observed frequencies. Areas show depth."""
    across = max(len(hits) for _, hits in rows)
    figure = Figure(figsize=(WIDTH * max(across / 4, 0.4), 1.85 * len(rows) + 0.1))
    grid = figure.subplots(len(rows), across, sharey=True, squeeze=False)
    for row_of_axes, (variable, hits) in zip(grid, rows, strict=True):
        for axes, hit in zip(row_of_axes, hits.iter_rows(named=True), strict=False):
            _draw_hit(axes, variable, hit, counts["call_AD"][hit["snp"]], ACCENT if hit["q"] <= fdr else DARK)
        for axes in row_of_axes[len(hits) :]:
            axes.set_visible(False)
        row_of_axes[0].set(ylabel="First allele's frequency", ylim=(-0.06, 1.06), yticks=[0, 0.5, 1])
    return figure


def _draw_hit(axes: Axes, variable: Variable, hit: dict[str, Any], counts: NDArray, colour: str) -> None:
    depth = counts.sum(axis=1)
    shown = (depth > 0) & np.isfinite(variable.values)
    x, frequency = variable.values[shown], counts[shown, 0] / depth[shown]
    if hit.get("beta") is not None and shown.any():
        along = np.linspace(x.min(), x.max())
        slope = hit["beta"] / covariate_sd(variable.values)
        axes.plot(along, np.clip(frequency.mean() + slope * (along - x.mean()), 0, 1), color=BLUE)
    if variable.ticks is not None:
        axes.set_xticks(list(variable.ticks), [label(text, 10) for text in variable.ticks.values()])
        if len(variable.ticks) > 3:
            axes.tick_params("x", labelrotation=90, labelsize=min(6, 95 / len(variable.ticks)))
        axes.set_xlim(np.nanmin(variable.values) - 0.6, np.nanmax(variable.values) + 0.6)
        for level in np.unique(x):
            members = np.flatnonzero(x == level)
            # Steps of the golden ratio spread points evenly, without suggesting a trend.
            x[members] += 0.4 * ((0.5 + 0.618 * np.arange(len(members))) % 1 - 0.5)
    else:
        axes.locator_params("x", nbins=4)
        axes.set_xmargin(0.08)
    axes.scatter(x, frequency, 4 + 16 * depth[shown] / depth.max(), colour, alpha=0.75, linewidths=0)
    place = (
        f"Row {hit['row']:,}" if hit["contig"] is None else f"{label(hit['contig'], 14)}:{hit['position']}"
    )
    gene = f"{'near ' * bool(hit['gene_distance'])}{label(hit['gene'], 20)}\n" if hit["gene"] else ""
    axes.set_title(f"{gene}{place}\nq = {hit['q']:.2g}", fontsize=7)
    axes.set_xlabel(label(variable.name))
