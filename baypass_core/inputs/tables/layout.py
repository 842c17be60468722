"""Lines and sheets as rows of cells. Every table's layout is worked out here."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from python_calamine import CalamineWorkbook

from baypass_core.errors import InputError
from baypass_core.inputs.tables.text import SEPARATORS, read_lines, reading
from baypass_core.names import composed

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
LAYOUT_LINES = 50
MAX_ROWS = 200_000
# Enough for Ω of 1,000 populations at full precision.
MAX_CHARACTERS = 30 * 10**6


class Row(NamedTuple):
    """A table's row, with its line number for messages."""

    line: int
    cells: list[str]


# How well one row's cells fit what is expected.
Fits = Callable[[list[str]], int]
# How well the first rows fit together; any values that can be ordered.
Score = Callable[[list[Row]], Any]


def split(line: str, separator: str) -> list[str]:
    """One line's cells, unquoted and unpadded, without the empty ones at its end."""
    return trimmed(_cells(line, separator))


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(_parse([line], separator)).cells
    except csv.Error:  # under the wrong separator, a long line is one cell that passes csv's limit
        return [line]


def split_lines(lines: pl.Series, separator: str) -> pl.Series:
    """The cells of many lines, as lists. They may still be padded."""
    if lines.str.contains('"', literal=True).any() and lines.str.contains(rf'(?:^|{separator})\s*"').any():
        return pl.Series([split(line, separator) for line in lines], dtype=pl.List(pl.String))
    if separator == " " and lines.str.contains(r"[^\S\t]|\t\t|^\t|\t$").any():
        return lines.str.extract_all(r"\S+")
    return lines.str.split(separator.replace(" ", "\t"))  # single tabs are faster to split at


def trimmed(cells: list[str]) -> list[str]:
    """The cells without the empty ones at their end."""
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


def find_separator(lines: Sequence[tuple[int, str]], score: Score) -> tuple[str, list[Row]]:
    """The separator under which numbered lines score best, and those lines as rows.

    Counting characters would not do: decimal commas, titles and names with ";" in them all mislead it.
    """
    layouts = ((sep, [Row(number, _cells(line, sep)) for number, line in lines]) for sep in SEPARATORS)
    separator, rows = max(layouts, key=lambda layout: score(layout[1]))
    return separator, [Row(number, trimmed(cells)) for number, cells in rows]


def total(fits: Fits) -> Score:
    """The score that adds up how well each row fits."""
    return lambda rows: sum(fits(trimmed(row.cells)) for row in rows)


def read_start(path: Path, fits: Fits) -> tuple[str, list[Row]]:
    """The separator of a long table, and its first rows."""
    start = list(islice(read_lines(path), LAYOUT_LINES))
    if not start:
        raise InputError("the file is empty", path)
    return find_separator(start, total(fits))


def read_rows(path: Path, score: Score) -> list[Row]:
    """All rows of a small table or of a workbook's best sheet, without empty rows and comments."""
    if path.suffix.lower() in SPREADSHEETS:
        rows = max(filter(None, map(_tidied, _sheets(path))), key=score, default=[])
    else:
        rows = _tidied(_text_rows(path, score))
    if not rows:
        raise InputError("the file is empty", path)
    return rows


def _tidied(rows: list[Row]) -> list[Row]:
    rows = [row for row in rows if any(row.cells) and not _is_comment(trimmed(row.cells))]
    margin = min((next(i for i, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [Row(line, composed(cells[margin:])) for line, cells in rows]


def _is_comment(cells: list[str]) -> bool:
    return len(cells) == 1 and cells[0].startswith("# ")


def _all_lines(path: Path) -> Iterator[tuple[int, str]]:
    size = 0
    for count, (number, line) in enumerate(read_lines(path), 1):
        size += len(line)
        if count > MAX_ROWS or size > MAX_CHARACTERS:
            cause = f"a table may have {MAX_ROWS:,} rows and {MAX_CHARACTERS // 10**6} MB, and this has more"
            raise InputError(cause, path)
        yield number, line


def _text_rows(path: Path, score: Score) -> list[Row]:
    if not (numbered := list(_all_lines(path))):
        return []
    separator = find_separator(numbered[:LAYOUT_LINES], score)[0]
    numbers, lines = zip(*numbered, strict=True)
    with reading(path):
        *rows, last = _parse([*(f"{line}\n" for line in lines), ""], separator)
    # The empty line comes back as a row of its own, unless an open quote has swallowed it.
    if last.cells:
        raise InputError("a quotation mark is never closed", path, numbers[last.line])
    # R's write.table quotes its row names and gives them no heading, which write.csv gives as "".
    widths = [len(cells) for _, cells in rows]
    is_short = separator != "," and {width - widths[0] for width in widths[1:]} == {1}
    if is_short and rows[1].cells[-1] and all(line.startswith('"') for line in lines):
        rows[0].cells.insert(0, "")
    return [Row(numbers[start], cells) for start, cells in rows]


def _sheets(path: Path) -> Iterator[list[Row]]:
    with reading(path), CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            yield [Row(line, [_cell_text(cell) for cell in cells]) for line, cells in enumerate(sheet, 1)]


def _cell_text(cell: object) -> str:
    # A workbook holds the population 1791 as 1791.0.
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
