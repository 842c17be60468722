"""What all figures share: their look, their files, and the handling of many points and of users' names."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

# Inches: two columns of a journal.
WIDTH = 7.2
# Okabe and Ito's colours, which stay apart in colour blindness.
ACCENT, BLUE, GREEN = "#D55E00", "#0072B2", "#009E73"
DARK, LIGHT = "#4A5663", "#A9B4C0"
MINUS_LOG_P = "−log₁₀ p"
# Where a name may stand: points to the right and up, and its alignment.
SIDES = (
    *(
        (4, 0, "left", "center"),
        (-4, 0, "right", "center"),
        (0, 3, "center", "bottom"),
        (0, -4, "center", "top"),
    ),
    *((2, 2, "left", "bottom"), (-2, 2, "right", "bottom"), (2, -3, "left", "top"), (-2, -3, "right", "top")),
)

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
    "figure.constrained_layout.use": True,
    # Journals want embedded TrueType, whose text can be edited.
    "pdf.fonttype": 42,
    # A name with two dollar signs in it is not a formula.
    "text.parse_math": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save figures inside this. The user's matplotlibrc has no say."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def save(figure: Figure, folder: Path, name: str) -> Path:
    """Write a PDF, in which only clouds of points are pixels, and a PNG, whose path is returned."""
    figure.savefig(folder / f"{name}.png", dpi=200)
    figure.set_layout_engine("none")
    figure.savefig(folder / f"{name}.pdf", dpi=450, metadata={"CreationDate": None})
    return folder / f"{name}.png"


def file_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:40]


def label(text: str, most: int = 24) -> str:
    """A name on one line, cut in the middle if it is long, since names often differ at their ends."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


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
    owners = np.full(cells, -1)
    owners[column, row] = np.arange(len(x))
    shown = owners[owners >= 0]
    axes.plot(x[shown], y[shown], "o", color=colour, markersize=size, rasterized=len(shown) > 500)


def name_points(axes: Axes, x: NDArray, y: NDArray, names: Sequence[str], **style: Any) -> None:
    """Put each name on the first side of its point where it is clear of the others, or leave it out.

    The figure's layout must be final.
    """
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    marks = axes.transData.transform(np.column_stack([x, y]))
    frame = axes.bbox.padded(6)
    taken: list[Bbox] = []
    for point, name in zip(zip(x, y, strict=True), names, strict=True):
        text = axes.annotate(label(name), point, (0, 0), textcoords="offset points", in_layout=False, **style)
        for right, up, horizontal, vertical in SIDES:
            text.set(position=(right, up), horizontalalignment=horizontal, verticalalignment=vertical)
            box = text.get_window_extent()
            inside = frame.count_contains(box.corners()) == 4
            if inside and not box.count_overlaps(taken) and not box.padded(1).count_contains(marks):
                taken.append(box)
                break
        else:
            text.remove()


def panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """A grid of equal panels, `columns` of which fill the page's width."""
    across = min(count, columns)
    down = -(-count // across)
    figure = Figure(figsize=(WIDTH * max(across / columns, 0.45), height * down))
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]
