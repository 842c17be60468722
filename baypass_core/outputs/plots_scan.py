"""Figures about SNPs: Manhattan and QQ plots, XtX against Bayes factors, and the best hits."""

from collections.abc import Sequence
from os.path import commonprefix
from string import digits
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from scipy.special import betaincinv

from baypass_core.outputs.plots import (
    ACCENT,
    BLUE,
    DARK,
    LIGHT,
    MINUS_LOG_P,
    WIDTH,
    label,
    name_points,
    panels,
    scatter,
)
from baypass_core.store import Store
from baypass_core.summary.genome import Genome
from baypass_core.summary.outcomes import Outcome
from baypass_core.summary.windows import run_starts

MANHATTAN_CELLS = (1400, 300)
NAMED_PEAKS = 8
QQ_POINTS = 600
# A character of a tick label, as a share of the Manhattan plot's width.
CHARACTER_WIDTH = 0.0125


class Layout(NamedTuple):
    """Where each SNP of the scan lies along a Manhattan plot."""

    x: NDArray[np.float64]
    is_dark: NDArray[np.bool_]
    # What to add to a position on each contig, and the contigs' names by the x of their middles.
    offsets: dict[str, float]
    ticks: dict[float, str] | None
    title: str

    @classmethod
    def by_row(cls, rows: NDArray) -> "Layout":
        return cls(rows.astype(float), np.ones(len(rows), bool), {}, None, "Row of the input")

    @classmethod
    def along(cls, genome: Genome) -> "Layout":
        starts = run_starts(genome.contig)
        snps = np.diff(starts, append=len(genome.contig))
        names = [genome.names[index] for index in genome.contig[starts]]
        first, last = genome.position[starts], genome.position[starts + snps - 1]
        back = np.empty_like(genome.order)
        back[genome.order] = np.arange(len(back))
        if len(names) == 1:
            title = f"Position on {label(names[0])} (Mb)"
            return cls(genome.position[back] / 1e6, np.ones(len(back), bool), {names[0]: 0}, None, title)
        # Contigs get a little room of their own, as some hold one SNP.
        widths = (last - first + max((last - first).sum() * 0.05 / len(names), 1)) / 1e6
        lefts = np.cumsum(widths) - widths
        offsets = lefts - first / 1e6
        x = genome.position / 1e6 + np.repeat(offsets, snps)
        is_dark = np.repeat(np.arange(len(names)) % 2 == 0, snps)
        wide = np.flatnonzero(widths > 0.01 * widths.sum())
        middles = (lefts + (last - first) / 2e6)[wide]
        ticks, title = _contig_ticks([names[index] for index in wide], middles, widths.sum())
        title = title if len(wide) > len(names) / 2 else f"{title}, {len(names):,} in all"
        return cls(x[back], is_dark[back], dict(zip(names, offsets, strict=True)), ticks, title)


def _contig_ticks(names: list[str], middles: NDArray, length: float) -> tuple[dict[float, str], str]:
    """The names that do not collide, and the axis's title, which may take over their common start."""

    def spaced(start: int) -> dict[float, str]:
        ticks, free = {}, -np.inf
        for middle, name in zip(middles, (label(name[start:], 16) for name in names), strict=True):
            half = (len(name) + 1) / 2 * CHARACTER_WIDTH * length
            if middle - half >= free:
                ticks[middle], free = name, middle + half
        return ticks

    prefix = commonprefix([name[:-1] for name in names]).rstrip(digits)  # noqa: RUF071 (no paths)
    if prefix and len(spaced(0)) < len(names):
        return spaced(len(prefix)), f"Contig ({label(prefix)}…)"
    return spaced(0), "Contig"


def _marker(colour: str, text: str, shape: str = "o") -> Line2D:
    return Line2D([], [], color=colour, marker=shape, markersize=4, linestyle="none", label=text)


def _point_size(snps: int) -> float:
    return 2.4 if snps < 20_000 else 1.7


def manhattan_figure(
    p: NDArray, outcome: Outcome, layout: Layout, regions: pl.DataFrame, hits: pl.DataFrame, fdr: float
) -> Figure:
    """A Manhattan plot, with marks over the regions that pass and genes at the peaks, and a QQ plot."""
    figure = Figure(figsize=(WIDTH, 2.3))
    axes, qq_axes = figure.subplots(1, 2, width_ratios=[3.7, 1], sharey=True)
    y, passes, size = -np.log10(p).astype(np.float32), p <= outcome.threshold, _point_size(len(p))
    for colour, shown in ((LIGHT, ~layout.is_dark), (DARK, layout.is_dark)):
        scatter(axes, layout.x[shown], y[shown], colour, size, MANHATTAN_CELLS)
    scatter(axes, layout.x[passes], y[passes], ACCENT, size + 0.8, MANHATTAN_CELLS)
    legend = [_marker(ACCENT, f"q ≤ {fdr:g}")] if outcome.candidates else []
    if len(regions):
        offsets = regions["contig"].replace_strict(layout.offsets, return_dtype=pl.Float64)
        places = np.unique(offsets + regions["peak_position"] / 1e6)
        marks = np.full(len(places), 0.98)
        axes.plot(places, marks, "v", color=BLUE, markersize=3.5, transform=axes.get_xaxis_transform())
        legend.append(_marker(BLUE, "Region", "v"))
    if legend:
        axes.legend(
            handles=legend, loc="lower right", bbox_to_anchor=(1, 1), ncols=2,
            handletextpad=0, columnspacing=0.6, borderpad=0, borderaxespad=0.3,
        )  # fmt: skip
    top = 1.14 * max(y.max(), np.log10(len(p)) + 1)
    axes.set(
        title=label(outcome.title, 52), xlabel=layout.title, ylabel=MINUS_LOG_P, ylim=(0, top), xmargin=0.01
    )
    axes.locator_params("y", nbins=6, integer=True, steps=[1, 2, 5, 10])
    if layout.ticks is not None:
        axes.set_xticks(list(layout.ticks), list(layout.ticks.values()))
        axes.tick_params("x", length=0)
    _draw_qq(qq_axes, y, outcome.candidates)

    passing = hits.filter(pl.col("q") <= fdr)
    named = passing.drop_nulls("gene").unique("gene", keep="first", maintain_order=True).head(NAMED_PEAKS)
    if len(named):
        snps = pl.concat([named, passing])["snp"].to_numpy()
        name_points(axes, layout.x[snps], y[snps], named["gene"].to_list(), fontsize=6, fontstyle="italic")
    return figure


def _draw_qq(axes: Axes, y: NDArray, candidates: int) -> None:
    """The k-th smallest of n independent null p-values follows Beta(k, n + 1 − k)."""
    snps = len(y)
    ranks = np.unique(np.rint(np.geomspace(1, snps, QQ_POINTS)).astype(int))
    expected, observed = -np.log10(ranks / (snps + 1)), np.sort(y)[snps - ranks]
    band = (-np.log10(betaincinv(ranks, snps + 1 - ranks, level)) for level in (0.025, 0.975))
    axes.fill_between(expected, *band, color="#DDE2E8", linewidth=0)
    axes.plot(expected[[0, -1]], expected[[0, -1]], color=LIGHT)
    for colour, shown in ((DARK, ranks > candidates), (ACCENT, ranks <= candidates)):
        axes.plot(expected[shown], observed[shown], "o", color=colour, markersize=2.2)
    axes.set(xlabel=f"Expected {MINUS_LOG_P}", xlim=(0, None))
    axes.locator_params("x", nbins=4, integer=True)


def xtx_against_bf_figure(scan: Store, outcomes: Sequence[Outcome], fdr: float) -> Figure:
    """One panel for each of the given covariates."""
    figure, all_axes = panels(len(outcomes), 2 if len(outcomes) < 3 else 3, 2.9 if len(outcomes) < 3 else 2.2)
    xtx, is_differentiated, size = scan["xtx"][:], scan["xtx_q"][:] <= fdr, _point_size(scan.snps)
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
                legend[text] = _marker(colour, text)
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
        slope = hit["beta"] / np.nanstd(variable.values, ddof=1)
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
