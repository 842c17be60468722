"""Figures about populations: Ω, patterns, confounding, and genetic offset."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from baypass_core.findings import structure
from baypass_core.report.figures.drawing import (
    ACCENT,
    BLUE,
    DARK,
    WIDTH,
    label,
    name_points,
    panels,
    room_for,
)
from baypass_core.report.numbers import typeset

MAX_NAMES = 130
MAX_NAMED_POINTS, MAX_NAMED_BARS = 80, 45
MAX_NUMBERED_COLUMNS = 16


def _name_ticks(axes: Axes, names: Sequence[str], which: Literal["x", "y"], inches: float) -> None:
    """Label an axis with at most MAX_NAMES of the names, in the largest font that fits its length."""
    places = range(0, len(names), -(-len(names) // MAX_NAMES))
    style = {"fontsize": min(7.5, 62 * inches / len(places)), "rotation": 90 if which == "x" else 0}
    getattr(axes, f"set_{which}ticks")(places, [label(names[place]) for place in places], **style)
    axes.tick_params(which, length=0)


def _room_for(names: Sequence[str]) -> float:
    return room_for([label(name) for name in names])


def _heat(axes: Axes, values: NDArray, colours: str, low: float, high: float) -> AxesImage:
    axes.spines[:].set_visible(False)
    return axes.imshow(values, cmap=colours, vmin=low, vmax=high, aspect="auto", interpolation="none")


def omega_figure(omega: NDArray, names: Sequence[str]) -> Figure:
    """The tree beside a heat map of the correlations, in the order of its leaves."""
    margin = _room_for(names)
    side = float(np.clip(0.16 * len(names), 2.4, (WIDTH - 0.8 - margin) / 1.28))
    figure = Figure(figsize=(1.28 * side + 0.8 + margin, side + margin), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1, 3.6])
    branches = hierarchy.dendrogram(structure.tree(omega), no_plot=True)
    # scipy puts the leaves at 5, 15, 25 and so on.
    left.plot(np.transpose(branches["dcoord"]), np.transpose(branches["icoord"]) / 10 - 0.5, color=DARK)
    left.set(ylim=(len(names) - 0.5, -0.5), yticks=[], xlabel="1 − r")
    left.set_xlim(left.get_xlim()[1], 0)
    left.spines["left"].set_visible(False)

    order = branches["leaves"]
    shown = np.ma.masked_array(
        structure.correlation(omega)[np.ix_(order, order)], np.eye(len(names), dtype=bool)
    )
    image = _heat(right, shown, "YlGnBu", min(shown.min(), shown.max() - 0.1), shown.max())
    right.set_facecolor("#D9DDE2")
    for which in ("x", "y"):
        _name_ticks(right, [names[index] for index in order], which, side)
    figure.colorbar(image, ax=right, label="Correlation r in Ω", shrink=0.6, aspect=25, pad=0.02)
    return figure


def pca_figure(omega: NDArray, names: Sequence[str], colouring: tuple[str, NDArray] | None) -> Figure:
    """The populations on the first axes of Ω, coloured by a named covariate if there is one."""
    coordinates, shares = structure.principal_components(omega)
    pairs = [(0, 1), (2, 3)] if len(names) > 5 else [(0, 1)]
    figure, all_axes = panels(len(pairs), 2, 3.3)
    for axes, pair in zip(all_axes, pairs, strict=True):
        x, y = coordinates[:, pair].T
        axes.scatter(x, y, 22, "white" if colouring else BLUE, edgecolors=DARK, linewidths=0.4)
        if colouring:
            points = axes.scatter(x, y, 22, colouring[1], cmap="coolwarm", edgecolors=DARK, linewidths=0.4)
        xlabel, ylabel = (f"PC{axis + 1} ({shares[axis]:.0%})" for axis in pair)
        axes.set(xlabel=xlabel, ylabel=ylabel)
        axes.margins(0.18)
        axes.set_aspect("equal", "datalim")
        axes.locator_params(nbins=5)
    if colouring:
        figure.colorbar(points, ax=all_axes[-1], label=label(colouring[0], 40), shrink=0.6, aspect=25)
    for axes, pair in zip(all_axes, pairs, strict=True):
        x, y = coordinates[:, pair].T
        # Where there is no room for all names, outlying populations get theirs first.
        outlying = np.argsort(-np.hypot(x, y))
        named = [names[index] for index in outlying[:MAX_NAMED_POINTS]]
        name_points(axes, x[outlying], y[outlying], named, fontsize=6)
    return figure


def patterns_figure(
    patterns: NDArray, names: Sequence[str], closest: Sequence[tuple[str, NDArray] | None]
) -> Figure:
    """Each pattern across the populations in rising order, beside the named variable that is most like it."""
    height = 1.5 + min(_room_for(names), 0.9)
    figure = Figure(figsize=(WIDTH, height * len(patterns)), layout="constrained")
    grid = figure.subplots(len(patterns), 2, width_ratios=[3, 1], sharey="row", squeeze=False)
    for number, (values, variable, (left, right)) in enumerate(zip(patterns, closest, grid, strict=True), 1):
        order = np.argsort(values)
        left.bar(range(len(order)), values[order], 0.8, color=BLUE)
        left.set(ylabel=f"Pattern {number}", xlim=(-0.7, len(order) - 0.3))
        shown = order[:: -(-len(order) // MAX_NAMED_BARS)]
        left.set_xticks(
            np.argsort(order)[shown], [label(names[j], 14) for j in shown], rotation=90, fontsize=6
        )
        right.set_visible(variable is not None)
        if variable:
            right.scatter(variable[1], values, 10, BLUE, linewidths=0)
            right.set_xlabel(label(variable[0]))
    return figure


def confounding_figure(confounding: structure.Confounding, names: Sequence[str]) -> Figure:
    """Correlations of each covariate and contrast with the axes of Ω and with the others."""
    values = confounding.with_axes
    columns = [f"PC{axis + 1}" for axis in range(values.shape[1])]
    if len(names) > 1:
        others = np.where(np.eye(len(names)), np.nan, confounding.with_others)
        values, columns = np.hstack([values, others]), [*columns, *names]
    margin = _room_for(columns)
    width, height = (min(size, WIDTH - 1 - margin) for size in (0.45 * len(columns), 0.3 * len(names)))
    figure = Figure(figsize=(width + 1 + _room_for(names), max(height, 0.8) + margin), layout="constrained")
    axes = figure.subplots()
    image = _heat(axes, values, "RdBu_r", -1, 1)
    _name_ticks(axes, columns, "x", width)
    _name_ticks(axes, names, "y", height)
    axes.axvline(confounding.with_axes.shape[1] - 0.5, color="white", linewidth=3)
    if len(columns) <= MAX_NUMBERED_COLUMNS:
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            text, colour = typeset(value, "z.2f"), "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, text, ha="center", va="center", fontsize=6.5, color=colour)
    figure.colorbar(image, label="Correlation", aspect=12 + 3 * height, ticks=[-1, 0, 1])
    return figure


def offset_figure(offsets: pl.DataFrame) -> Figure:
    """Populations by their offset: from all SNPs, with its interval, and from any candidates."""
    ranked = offsets.sort("offset")
    columns = [("offset", "all SNPs", BLUE)]
    if ranked["offset_candidates"].is_not_null().any():
        columns.append(("offset_candidates", "candidates", ACCENT))
    height = min(0.14 * len(ranked), 8)
    figure, all_axes = panels(len(columns), 2, height + 0.9)
    for axes, (column, source, colour) in zip(all_axes, columns, strict=True):
        axes.barh(range(len(ranked)), ranked[column].to_numpy(), 0.7, color=colour)
        axes.set(xlabel=f"Genetic offset, from {source}", ylim=(-0.6, len(ranked) - 0.4))
        axes.locator_params("x", nbins=4)
        _name_ticks(axes, ranked["population"].to_list(), "y", height)
    all_axes[0].hlines(range(len(ranked)), *ranked["offset_low", "offset_high"].to_numpy().T, color="black")
    return figure
