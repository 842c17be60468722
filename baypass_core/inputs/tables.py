"""Tables with one row per population."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.layout import LAYOUT_LINES, Row, read_rows, trimmed
from baypass_core.names import listing

POPULATION_HEADINGS = ("population", "populations", "populationid", "populationname", "pop", "popid")


def plain(heading: str) -> str:
    """A heading without letter case, spaces and punctuation: "Pool Size" is "poolsize"."""
    return re.sub(r"[\W_]", "", heading.casefold())


def find_heading(headings: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The column headed by the first of the `wanted` spellings that is there."""
    found = [plain(heading) for heading in headings]
    return next((found.index(spelling) for spelling in wanted if spelling in found), None)


@dataclass(frozen=True)
class Table:
    """Cells as text, by the name of the population; a name that looks like a number stays text."""

    path: Path
    headings: list[str]
    rows: dict[str, Row]

    @property
    def names(self) -> list[str]:
        return list(self.rows)

    def column(self, heading: str) -> int:
        """The column with this heading or, failing that, with the same in another letter case."""
        matches = [i for i, found in enumerate(self.headings) if found == heading] or [
            i for i, found in enumerate(self.headings) if found.casefold() == heading.casefold()
        ]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are headed {heading}", self.path)
        if not matches:
            there = listing(filter(None, self.headings), most=30)
            hint = f". Write several in brackets: [{heading}]" if "," in heading else ""
            raise InputError(f"there is no column {heading}; the columns are {there}{hint}", self.path)
        return matches[0]

    def cells(self, heading: str, names: Sequence[str]) -> list[str]:
        column = self.column(heading)
        return [self.rows[name].cells[column] for name in names]

    def numbers(self, heading: str, names: Sequence[str]) -> NDArray[np.float64]:
        """A column's values for the named populations, NaN where missing."""
        cells = self.cells(heading, names)
        marks = numbers.decimal_marks(cells) or self._decimal_marks
        values = np.full(len(names), np.nan)
        for i, (name, cell) in enumerate(zip(names, cells, strict=True)):
            try:
                if not numbers.is_missing(cell):
                    values[i] = numbers.real(cell, marks)
            except ValueError as error:
                raise self.error(name, heading, str(error)) from None
        return values

    def error(self, name: str, heading: str, cause: str) -> InputError:
        return InputError(f"{heading} of population {name}: {cause}", self.path, self.rows[name].line)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return numbers.decimal_marks(cell for row in self.rows.values() for cell in row.cells)


def read_table(path: Path) -> Table:
    """Read a table whose populations are named in a column `population`, or as R's row names."""
    rows = read_rows(path, lambda cells: (len(cells) > 1) * (1 + _is_header(cells)), score=max)
    start = _find_header(rows, path)
    headings, body = trimmed(rows[start].cells), rows[start + 1 :]
    if not body:
        raise InputError("the table has a header but no populations", path, rows[start].line)
    if has_unheaded_row_names(headings, body):
        headings = ["", *headings]
    key = _name_column(headings) or 0

    by_name: dict[str, Row] = {}
    for row in body:
        _check_shape(row, headings, path)
        name = row.cells[key]
        if not name:
            raise InputError("this row has no population name", path, row.line)
        if name in by_name:
            cause = f"population {name} is listed twice, here and on line {by_name[name].line}"
            raise InputError(cause, path, row.line)
        by_name[name] = row
    return Table(path, headings, by_name)


def _name_column(cells: list[str]) -> int | None:
    return find_heading(cells, POPULATION_HEADINGS)


def _find_header(rows: list[Row], path: Path) -> int:
    """A title may mention populations too, so the header is the likeliest of the rows that could be it."""
    width = max(len(trimmed(row.cells)) for row in rows[-3:])

    def doubts(i: int) -> tuple[bool, bool, int]:
        cells = trimmed(rows[i].cells)
        key = _name_column(cells)
        rank = 0 if key is None else POPULATION_HEADINGS.index(plain(cells[key]))
        return key is None, len(cells) < max(width - 1, min(width, 2)), rank

    candidates = [i for i, row in enumerate(rows[:LAYOUT_LINES]) if _is_header(row.cells)]
    if not candidates:
        first = listing(map(repr, trimmed(rows[0].cells)))
        raise InputError(f"no column is headed population; the table starts with {first}", path, rows[0].line)
    return min(candidates, key=doubts)


def _is_header(cells: list[str]) -> bool:
    cells = trimmed(cells)
    return _name_column(cells) is not None or (len(cells) > 1 and not cells[0] and all(cells[1:]))


def has_unheaded_row_names(headings: list[str], body: list[Row]) -> bool:
    """Without quotes, R's row names show only as one cell too many: the row's number, or its name again."""
    if any(len(trimmed(row.cells)) != len(headings) + 1 for row in body):
        return False
    key = (_name_column(headings) or 0) + 1
    numbered = all(row.cells[0] == str(number) for number, row in enumerate(body, 1))
    # Populations called 1, 2, 3 whose last value is split at a decimal comma look the same.
    is_named = not all(row.cells[key].isdigit() and row.cells[-1].isdigit() for row in body)
    return is_named and (numbered or all(row.cells[0] == row.cells[key] for row in body))


def _check_shape(row: Row, headings: list[str], path: Path) -> None:
    if not len(trimmed(row.cells)) <= len(headings) <= len(row.cells):
        cause = f"this row has {len(trimmed(row.cells))} cells, but the header has {len(headings)}"
        raise InputError(cause, path, row.line)
    for column in range(1, len(headings)):
        if row.cells[column] and not headings[column]:
            cause = f"column {column + 1} holds {row.cells[column]!r} but has no heading"
            raise InputError(cause, path, row.line)
