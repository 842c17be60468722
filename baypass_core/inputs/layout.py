"""Lines and sheets as rows of cells. Every table's layout is worked out here."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from python_calamine import CalamineWorkbook

from baypass_core.errors import InputError
from baypass_core.inputs.text import SEPARATORS, read_lines, reading
from baypass_core.names import composed

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
LAYOUT_LINES = 50


class Row(NamedTuple):
    line: int
    cells: list[str]


# How well one row's cells fit what is expected, and how the rows' marks add up.
Fits = Callable[[list[str]], int]
Score = Callable[[Iterable[int]], int]


def split(line: str, separator: str) -> list[str]:
    """One line's cells, unquoted and unpadded, without the empty ones at its end."""
    try:
        return trimmed(next(_parse([line], separator)).cells)
    except csv.Error:  # under the wrong separator, a long line is one cell that passes csv's limit
        return [line]


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _parse(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    for cells in reader:
        yield Row(start, [cell.strip() for cell in cells])
        start = reader.line_num


def read_start(path: Path, fits: Fits, score: Score = sum) -> tuple[str, list[Row]]:
    """The separator under which the first lines fit best, and those lines as rows.

    Counting characters would not do: decimal commas, titles and names with ";" in them all mislead it.
    """
    start = list(islice(read_lines(path), LAYOUT_LINES))
    if not start:
        raise InputError("the file is empty", path)
    layouts = {sep: [Row(number, split(line, sep)) for number, line in start] for sep in SEPARATORS}
    return max(layouts.items(), key=lambda layout: score(fits(row.cells) for row in layout[1]))


def read_rows(path: Path, fits: Fits, score: Score = sum) -> list[Row]:
    """All rows of a small table or of a workbook's best-fitting sheet, without empty rows and comments."""
    if path.suffix.lower() in SPREADSHEETS:
        rows = max(_sheets(path), key=lambda sheet: score([0, *(fits(row.cells) for row in sheet)]))
    else:
        rows = _text_rows(path, read_start(path, fits, score)[0])
    rows = [row for row in rows if any(row.cells) and not _is_comment(trimmed(row.cells))]
    if not rows:
        raise InputError("the file is empty", path)
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    return [Row(line, composed(cells[margin:])) for line, cells in rows]


def _is_comment(cells: list[str]) -> bool:
    return len(cells) == 1 and cells[0].startswith("# ")


def _text_rows(path: Path, separator: str) -> list[Row]:
    numbers, lines = zip(*read_lines(path), strict=True)
    with reading(path):
        *rows, last = _parse([*(f"{line}\n" for line in lines), ""], separator)
    # The empty line comes back as a row of its own, unless an open quote has swallowed it.
    if last.cells:
        raise InputError("a quotation mark is never closed", path, numbers[last.line])
    # R's write.table quotes its row names and gives them no heading, which write.csv gives as "".
    widths = [len(cells) for _, cells in rows]
    if (
        separator != ","
        and {width - widths[0] for width in widths[1:]} == {1}
        and _all_start_quoted(lines)
        and rows[1].cells[-1]
    ):
        rows[0].cells.insert(0, "")
    return [Row(numbers[start], cells) for start, cells in rows]


def _all_start_quoted(lines: Iterable[str]) -> bool:
    return all(line.startswith('"') for line in lines)


def _sheets(path: Path) -> Iterator[list[Row]]:
    with reading(path), CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            yield [Row(line, [_cell_text(cell) for cell in cells]) for line, cells in enumerate(sheet, 1)]


def _cell_text(cell: object) -> str:
    # A workbook holds the population 1791 as 1791.0.
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
