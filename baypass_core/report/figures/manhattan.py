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

from baypass_core.findings.findings import Findings
from baypass_core.report.figures.drawing import (
    ACCENT,
    BLUE,
    DARK,
    LIGHT,
    MINUS_LOG_P,
    WIDTH,
    label,
    labels,
    marker,
    name_points,
    point_size,
    room_for,
    scatter,
    with_margins,
)
from baypass_core.report.tracks import GenomeAxis, Track

MANHATTAN_CELLS = (550, 170)
NAMED_PEAKS = 8
QQ_POINTS = 600
# The width of a tick label's character, and the height of its line, as shares of the axis.
CHARACTER, LINE = 0.0125, 0.022
# A contig that is shorter than this share of the axis cannot be made out.
SHORTEST_NAMED = 0.002


class Ticks(NamedTuple):
    """Names of contigs by their x, and the axis's title."""

    names: dict[float, str]
    title: str
    is_upright: bool = False


def contig_ticks(contigs: pl.DataFrame) -> Ticks:
    """Name the longest contigs: level if they fit, perhaps without their common start, and else upright."""
    length = np.ptp(contigs["left", "right"].to_numpy()) or 1
    middles = contigs.select((pl.col("left") + pl.col("right")) / 2).to_series().to_numpy()
    named: list[int] = []
    widths = contigs["right"] - contigs["left"]
    for index in widths.arg_sort(descending=True).head(int((widths >= SHORTEST_NAMED * length).sum())):
        if (np.abs(middles[named] - middles[index]) >= LINE * length).all():
            named.append(index)
    named.sort()
    names = contigs["contig"].fill_null("No position").gather(named).to_list()
    count = "" if len(named) == len(contigs) else f", {contigs['contig'].count():,} in all"

    prefix = commonprefix([name[:-1] for name in names]).rstrip(digits)  # noqa: RUF071 (no paths)
    for start in (0, len(prefix)):
        short = [name[start:] for name in names]
        halves = np.array([len(name) + 1 for name in short]) * CHARACTER * length / 2
        if (
            max(map(len, short), default=0) <= 16
            and (np.diff(middles[named]) >= halves[1:] + halves[:-1]).all()
        ):
            title = f"Contig ({label(prefix)}…)" if start else "Contig"
            return Ticks(dict(zip(middles[named], short, strict=True)), title + count)
    return Ticks(dict(zip(middles[named], labels(names, 16), strict=True)), f"Contig{count}", True)


def manhattan_figure(track: Track, axis: GenomeAxis, peaks: pl.DataFrame, findings: Findings) -> Figure:
    """A Manhattan plot, with marks over the regions that pass and genes at the `peaks`, and a QQ plot."""
    ticks = contig_ticks(axis.contigs) if len(axis.contigs) > 1 else None
    bottom = 0.42 + (room_for(list(ticks.names.values())) - 0.15 if ticks and ticks.is_upright else 0)
    figure = with_margins((WIDTH, 1.88 + bottom), 0.5, bottom, 0.1, 0.25)
    axes, qq_axes = figure.subplots(1, 2, width_ratios=[3.7, 1], sharey=True, gridspec_kw={"wspace": 0.06})
    x, y, size = axis.x[track.snps], -np.log10(track.p), point_size(len(axis.x))
    is_dark = axis.contig_of(x) % 2 == 0
    for colour, shown in ((LIGHT, ~is_dark), (DARK, is_dark)):
        scatter(axes, x[shown], y[shown], colour, size, MANHATTAN_CELLS)
    scatter(axes, x[: track.passing], y[: track.passing], ACCENT, size + 0.8, MANHATTAN_CELLS)
    legend = [marker(ACCENT, f"q ≤ {findings.fdr:g}")] if track.passing else []
    if len(regions := track.among(findings.regions)):
        placed = regions.join(axis.contigs, on="contig")
        places = np.unique(placed["offset"] + placed["peak_position"])
        marks = np.full(len(places), 0.98)
        axes.plot(places, marks, "v", color=BLUE, markersize=3.5, transform=axes.get_xaxis_transform())
        legend.append(marker(BLUE, "Region", "v"))
    if legend:
        axes.legend(
            handles=legend, loc="lower right", bbox_to_anchor=(1, 1), ncols=2,
            handletextpad=0, columnspacing=0.6, borderpad=0, borderaxespad=0.3,
        )  # fmt: skip
    axes.set_title(label(track.title, 42) + " (Bayes factor and cline)" * (len(track.statistics) > 1), y=1)
    axes.set(ylabel=MINUS_LOG_P, ylim=(0, 1.14 * max(y[0], np.log10(len(axis.x)) + 1)), xmargin=0.01)
    axes.locator_params("y", nbins=6, integer=True, steps=[1, 2, 5, 10])
    if ticks:
        axes.set_xticks(list(ticks.names), list(ticks.names.values()), rotation=90 * ticks.is_upright)
        axes.tick_params("x", length=0)
        axes.set_xlabel(ticks.title)
    elif contig := axis.contigs["contig"].item():
        in_megabases(axes, contig)
    else:
        axes.set_xlabel("Row of the input")
    _draw_qq(qq_axes, track, max(findings.tested, 1))

    named = peaks.drop_nulls("gene").unique("gene", keep="first", maintain_order=True).head(NAMED_PEAKS)
    if len(named):
        snps, p = pl.concat([named, peaks])["snp", "p"]
        name_points(axes, axis.x[snps], -np.log10(p), named["gene"].to_list(), fontsize=6, fontstyle="italic")
    return figure


def in_megabases(axes: Axes, contig: str) -> None:
    """Label the x axis as megabases along `contig`."""
    axes.xaxis.set_major_formatter(lambda position, _: f"{position / 1e6:.10g}")
    axes.set_xlabel(f"Position on {label(contig, 40)} (Mb)")


def _draw_qq(axes: Axes, track: Track, snps: int) -> None:
    """A QQ plot of the tested SNPs, with its 95% band: the k-th of n null p-values is Beta(k, n + 1 − k)."""
    shown: NDArray = np.unique(np.searchsorted(track.rank[:-1], np.geomspace(1, snps, QQ_POINTS)))
    ranks = np.minimum(track.rank[shown], snps)
    expected, observed = -np.log10(ranks / (snps + 1)), -np.log10(track.p[shown])
    band = (-np.log10(betaincinv(ranks, snps + 1 - ranks, level)) for level in (0.025, 0.975))
    axes.fill_between(expected, *band, color="#DDE2E8", linewidth=0)
    axes.plot(expected[[0, -1]], expected[[0, -1]], color=LIGHT)
    for colour, own in ((DARK, shown >= track.passing), (ACCENT, shown < track.passing)):
        axes.plot(expected[own], observed[own], "o", color=colour, markersize=2.2)
    axes.set(xlabel=f"Expected {MINUS_LOG_P}", xlim=(0, None))
    axes.locator_params("x", nbins=4, integer=True)
