"""What all figures share: their look, their files, and the handling of many points and of users' names."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

# Inches: two columns of a journal.
WIDTH = 7.2
# Okabe and Ito's colours, which stay apart in colour blindness.
ACCENT, BLUE, GREEN = "#D55E00", "#0072B2", "#009E73"
DARK, LIGHT = "#4A5663", "#A9B4C0"
MINUS_LOG_P = "−log₁₀ p"
# Where a name may stand: at these distances from its point, in points, and in these directions.
DISTANCES = (4, 11, 19, 28)
DIRECTIONS = np.radians([0, 180, 90, 270, 45, 135, 315, 225])

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 0.8,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "legend.fontsize": 7,
    # Journals want embedded TrueType, whose text can be edited.
    "pdf.fonttype": 42,
    # A name with two dollar signs in it is not a formula.
    "text.parse_math": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    """A context in which figures are drawn and saved in STYLE, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def save(figure: Figure, folder: Path, name: str, with_pdf: bool = True) -> Path:
    """Write a PNG, whose path is returned, and if asked a PDF."""
    fix_layout(figure)
    if with_pdf:
        save_pdf(figure, folder, name)
    figure.savefig(folder / f"{name}.png", dpi=200)
    return folder / f"{name}.png"


def save_pdf(figure: Figure, folder: Path, name: str) -> Path:
    """Write a PDF, in which only clouds of points are pixels."""
    # In memory first, because matplotlib would hide a full disk behind an error of its own.
    figure.savefig(pdf := BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None})
    (folder / f"{name}.pdf").write_bytes(pdf.getvalue())
    return folder / f"{name}.pdf"


def fix_layout(figure: Figure) -> None:
    """Work out the figure's layout, once and for all. Otherwise every saving would do so again."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def with_margins(size: tuple[float, float], left: float, bottom: float, right: float, top: float) -> Figure:
    """A figure whose margins are given, in inches, which is far quicker than having them found."""
    (width, height), figure = size, Figure(figsize=size)
    figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)
    return figure


def room_for(names: Sequence[str]) -> float:
    """Inches that the longest of these takes up as a tick label."""
    return 0.1 + 0.65 * STYLE["xtick.labelsize"] / 72 * max(map(len, names), default=0)


def file_name(text: str) -> str:
    """A user's name for something, cut down to what is safe in a file's name."""
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:40]


def label(text: str, most: int = 24) -> str:
    """A name on one line, cut in the middle if it is long, since names often differ at their ends."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def labels(names: Sequence[str], most: int = 24) -> list[str]:
    """The names shortened by `label`, but no further than keeps them distinct."""
    longest = max(map(len, names), default=0)
    attempts = ([label(name, length) for name in names] for length in range(most, max(most, longest) + 1))
    return next((short for short in attempts if len(set(short)) == len(set(names))), list(names))


def scatter(
    axes: Axes, x: NDArray, y: NDArray, colour: str, size: float, cells: tuple[int, int] = (400, 400)
) -> None:
    """Draw points, of which only one is kept where several would hide each other."""
    if not len(x):
        return
    column, row = (
        ((values - values.min()) * ((count - 1) / (np.ptp(values) or 1))).astype(np.int32)
        for values, count in zip((x, y), cells, strict=True)
    )
    last_in_cell = np.full(cells, -1)
    last_in_cell[column, row] = np.arange(len(x))
    shown = last_in_cell[last_in_cell >= 0]
    axes.plot(x[shown], y[shown], "o", color=colour, markersize=size, rasterized=len(shown) > 500)


def name_points(axes: Axes, x: NDArray, y: NDArray, names: Sequence[str], **style: Any) -> None:
    """Name the first points, each in the nearest place that is clear of all points and names, or not at all.

    Nothing that moves the axes may be added to the figure afterwards.
    """
    figure = axes.get_figure(root=True)
    assert figure is not None
    fix_layout(figure)
    axes.apply_aspect()
    pixels, to_data = figure.dpi / 72, axes.transData.inverted().transform
    marks = axes.transData.transform(np.column_stack([x, y]))
    taken: list[Bbox] = []
    for mark, name in zip(marks, names, strict=False):
        text = axes.text(0, 0, label(name), ha="center", va="center", in_layout=False, **style)
        half = np.divide(text.get_window_extent().size, 2)
        for distance, angle in product(DISTANCES, DIRECTIONS):
            direction = np.array([np.cos(angle), np.sin(angle)])
            edge = mark + distance * pixels * direction
            centre = edge + half * np.rint(direction)
            box = Bbox([centre - half, centre + half])
            leader = Bbox(np.sort([mark + DISTANCES[0] * pixels * direction, edge], axis=0))
            is_inside = axes.bbox.count_contains(box.corners()) == 4
            is_clear = not (box.count_overlaps(taken) or leader.count_overlaps(taken))
            if is_inside and is_clear and not box.padded(2.5 * pixels).count_contains(marks):
                text.set_position(tuple(to_data(centre)))
                taken.append(box.padded(pixels / 2))
                if distance > DISTANCES[0]:
                    taken.append(leader.padded(pixels / 4))
                    axes.add_artist(Line2D(*to_data([mark, edge]).T, color=LIGHT, linewidth=0.5, zorder=0))
                break
        else:
            text.remove()


def panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """A grid of equal panels, `columns` of which fill the page's width."""
    across = min(count, columns)
    down = -(-count // across)
    figure = Figure(figsize=(WIDTH * max(across / columns, 0.45), height * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]


def marker(colour: str, text: str, shape: str = "o") -> Line2D:
    """A legend's entry for points of one colour and shape."""
    return Line2D([], [], color=colour, marker=shape, markersize=4, linestyle="none", label=text)


def point_size(snps: int) -> float:
    """The size of the markers in a plot of so many SNPs."""
    return 2.4 if snps < 20_000 else 1.7
