"""Manhattan and QQ plots."""

from os.path import commonprefix
from string import digits
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import betaincinv

from baypass_core.outputs.figures.drawing import (
    ACCENT,
    BLUE,
    DARK,
    LIGHT,
    MINUS_LOG_P,
    WIDTH,
    label,
    marker,
    name_points,
    point_size,
    scatter,
)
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
    def along(cls, genome: Genome, total: int) -> "Layout":
        if len(genome.order) < total:
            genome = _with_unplaced(genome, total)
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


def _with_unplaced(genome: Genome, total: int) -> Genome:
    """The genome with a last contig, on which the unplaced SNPs lie evenly at the density of the others."""
    unplaced = np.setdiff1d(np.arange(total), genome.order)
    gaps = np.diff(genome.position)[np.diff(genome.contig) == 0]
    spacing = max(gaps.sum() // len(genome.order), 1)
    return Genome(
        [*genome.names, "No position"],
        np.append(genome.order, unplaced),
        np.append(genome.contig, np.full(len(unplaced), len(genome.names), np.int32)),
        np.append(genome.position, spacing * np.arange(len(unplaced))),
    )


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


def manhattan_figure(
    p: NDArray, outcome: Outcome, layout: Layout, regions: pl.DataFrame, hits: pl.DataFrame, fdr: float
) -> Figure:
    """A Manhattan plot, with marks over the regions that pass and genes at the peaks, and a QQ plot."""
    figure = Figure(figsize=(WIDTH, 2.3))
    axes, qq_axes = figure.subplots(1, 2, width_ratios=[3.7, 1], sharey=True)
    y, passes, size = -np.log10(p).astype(np.float32), p <= outcome.threshold, point_size(len(p))
    for colour, shown in ((LIGHT, ~layout.is_dark), (DARK, layout.is_dark)):
        scatter(axes, layout.x[shown], y[shown], colour, size, MANHATTAN_CELLS)
    scatter(axes, layout.x[passes], y[passes], ACCENT, size + 0.8, MANHATTAN_CELLS)
    legend = [marker(ACCENT, f"q ≤ {fdr:g}")] if outcome.candidates else []
    if len(regions):
        offsets = regions["contig"].replace_strict(layout.offsets, return_dtype=pl.Float64)
        places = np.unique(offsets + regions["peak_position"] / 1e6)
        marks = np.full(len(places), 0.98)
        axes.plot(places, marks, "v", color=BLUE, markersize=3.5, transform=axes.get_xaxis_transform())
        legend.append(marker(BLUE, "Region", "v"))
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
