"""Tables of populations, joined by name, with each one's pool size, coordinates and numeric columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.config.sections import is_pattern
from baypass_core.errors import UNREADABLE, InputError
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.layout import Row, trimmed
from baypass_core.inputs.tables.sheets import (
    POPULATION_HEADINGS,
    SAMPLE_HEADINGS,
    Sheet,
    find_heading,
    plain,
    read_sheet,
)
from baypass_core.model.parameters import MAX_POOL_SIZE
from baypass_core.names import folded, listing, match_names

POOL_SIZE, ROW_NUMBER = "pool_size", "row number"
# Without letter case and punctuation, so "Latitude (°N)" is "latituden".
DEGREE_HEADINGS = (
    re.compile(r"(decimal)?lat(itude)?(dd|deg(rees)?)?n?"),
    re.compile(r"(decimal)?(lon|long|lng|longitude)(dd|deg(rees)?)?e?"),
)
# Longitudes may also run from 0 to 360.
MAX_DEGREES = [[90], [360]]


class Part(NamedTuple):
    """One file of a table: its column of names, and each population's rows."""

    sheet: Sheet
    key: int
    rows: dict[str, list[Row]]


class Cell(NamedTuple):
    """A cell's text, with its place for messages."""

    text: str
    sheet: Sheet
    line: int


@dataclass
class Table:
    """Cells as text, by the name of the population; a name that looks like a number stays text.

    A population may have a value in several rows or files. They must agree only once the column is used.
    """

    parts: list[Part]
    # A column is asked for several times in a row.
    _last: tuple[object, list[Cell]] = field(default_factory=lambda: (None, []), init=False)

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts for name in part.rows))

    @cached_property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(one for part in self.parts for one in part.sheet.headings if one))

    @property
    def label(self) -> str:
        return listing(part.sheet.path for part in self.parts)

    def matching(self, pattern: str) -> list[str]:
        """The headings that fit a pattern with * and ?, but not those of the names and the pool sizes."""
        if not is_pattern(pattern) or pattern in self.headings:
            return [pattern]
        reserved = {plain(POOL_SIZE), *(plain(part.sheet.heading(part.key)) for part in self.parts)}
        literal = folded(pattern).replace("[", "[[]")
        found = [h for h in self.headings if fnmatchcase(folded(h), literal) and plain(h) not in reserved]
        if not found:
            cause = f"no column fits {pattern}; the columns are {listing(self.headings, most=30)}"
            raise InputError(cause, self.label)
        return found

    def cells(self, heading: str, names: Sequence[str]) -> list[str]:
        return [cell.text for cell in self._cells(heading, names)]

    def numbers(self, heading: str, names: Sequence[str]) -> NDArray[np.float64]:
        """A column's values for the named populations, NaN where missing."""
        cells = self._cells(heading, names)
        marks = numbers.decimal_marks(cell.text for cell in cells)
        values = np.full(len(names), np.nan)
        for i, (text, sheet, _) in enumerate(cells):
            try:
                if not numbers.is_missing(text):
                    values[i] = numbers.real(text, marks or sheet.decimal_marks)
            except ValueError as error:
                raise self.error(names[i], heading, str(error)) from None
        for i in numbers.no_data_codes(values):
            raise self.error(names[i], heading, f"{cells[i].text} {numbers.NO_DATA_ADVICE}")
        return values

    def error(self, name: str, heading: str, cause: str) -> InputError:
        _, sheet, line = self._cells(heading, [name])[0]
        return InputError(f"{heading} of population {name}: {cause}", sheet.path, line)

    def _columns(self, heading: str) -> list[tuple[Part, int]]:
        """The columns with this heading or, failing that, with the nearest kind of spelling."""
        for spelling in (str, folded, *([plain] if heading == POOL_SIZE else [])):
            spelled = spelling(heading)
            found = [
                (part, [i for i, other in enumerate(part.sheet.headings) if spelling(other) == spelled])
                for part in self.parts
            ]
            for part, columns in found:
                if len(columns) > 1:
                    raise InputError(f"{len(columns)} columns are headed {heading}", part.sheet.path)
            if any(columns for _, columns in found):
                return [(part, columns[0]) for part, columns in found if columns]
        there = listing(self.headings, most=30)
        hint = f". Write several in brackets: [{heading}]" if "," in heading else ""
        raise InputError(f"there is no column {heading}; the columns are {there}{hint}", self.label)

    def _cells(self, heading: str, names: Sequence[str]) -> list[Cell]:
        if (heading, names := tuple(names)) != self._last[0]:
            self._last = (heading, names), self._gather(heading, names)
        return self._last[1]

    def _gather(self, heading: str, names: Sequence[str]) -> list[Cell]:
        columns = self._columns(heading)

        found = [
            [Cell(row.cells[i], p.sheet, row.line) for p, i in columns for row in p.rows.get(name, ())]
            for name in names
        ]
        if absent := [name for name, cells in zip(names, found, strict=True) if not cells]:
            part = columns[0][0]
            cause = f"there is no row for {listing(absent)}, to give {heading}; the rows are"
            raise InputError(f"{cause} {listing(part.rows)}", part.sheet.path)
        pairs = zip(names, found, strict=True)
        return [_agreed(cells, f"{heading} of population {name}") for name, cells in pairs]


def _agreed(cells: list[Cell], what: str) -> Cell:
    """The one value among a population's cells, some of which may be missing."""
    first, *others = [cell for cell in cells if not numbers.is_missing(cell.text)] or cells[:1]
    if UNREADABLE in first.text:
        raise InputError(f"{what}: {first.text!r} cannot be read", first.sheet.path, first.line)
    for other in others:
        if numbers.comparable(other.text) != numbers.comparable(first.text):
            file = "" if other.sheet is first.sheet else f" of {first.sheet.path}"
            cause = f"{what} is {other.text} here, but {first.text} on line {first.line}{file}"
            raise InputError(f"{cause}; a population has one value", other.sheet.path, other.line)
    return first


def name_column(sheet: Sheet, known: Collection[str], used: Collection[str] = ()) -> int | None:
    """The column of the `known` populations. With none known, a heading or the only names must tell."""
    usual = find_heading(sheet.headings, POPULATION_HEADINGS)
    data = data_columns(sheet, used) - {usual}
    if sheet.headings and not sheet.headings[0]:  # R's row names, which are often just the rows' numbers
        if usual is not None and not sheet.is_text(0):
            data.add(0)
        elif usual is None and sheet.is_text(0):
            usual = 0
    if known or usual is not None:
        return sheet.find_names([set(map(folded, known))], usual, "population", skip=data)
    distinct = [i for i in range(len(sheet.columns)) if sheet.is_distinct(i) and i not in data]
    numbered = [i for i in distinct if plain(sheet.heading(i)) in ("", plain(ROW_NUMBER), *SAMPLE_HEADINGS)]
    # Inland and "inland." are two spellings of a group sooner than two populations.
    words = sorted(filter(sheet.is_text, distinct), key=lambda i: -len(set(map(plain, sheet.names(i)))))
    return next(iter(words or numbered), None)


def data_columns(sheet: Sheet, used: Collection[str]) -> set[int]:
    """The columns of numbers that the config uses, which cannot be names."""
    headings = set(map(plain, [POOL_SIZE, *used]))
    return {i for i, found in enumerate(sheet.headings) if plain(found) in headings and not sheet.is_text(i)}


def lists_samples(sheet: Sheet, samples: Collection[str]) -> bool:
    """Whether this is a table of individuals, in which a population has many rows."""
    names = set(map(folded, samples))
    return any(2 * len(sheet.names(column) & names) > len(names) > 0 for column in range(len(sheet.columns)))


def join_sheets(
    sheets: Sequence[Sheet], known: Collection[str], used: Collection[str], samples: Collection[str] = ()
) -> Table:
    """The table that several files make up. A name is spelled as in the first file that has it."""
    parts: list[Part] = []
    for sheet in sheets:
        earlier = Table(parts).names
        key = name_column(sheet, known or earlier, used)
        if key is None:
            first = listing(map(repr, sheet.headings or trimmed(sheet.rows[0].cells)))
            held = f"the names {listing(known or earlier)}" if known or earlier else "distinct words"
            cause = f"no column is headed population or holds {held}; the table starts with {first}"
            raise InputError(cause, sheet.path)
        may_repeat = not sheet.is_distinct(key) and lists_samples(sheet, samples)
        rows = _rows_by_name(sheet, key, may_repeat)
        parts.append(_respelled(Part(sheet, key, rows), earlier))
    return Table(parts)


def read_table(
    path: Path, known: Collection[str] = (), used: Collection[str] = (), samples: Collection[str] = ()
) -> Table:
    """One file's table, with the `known` populations under their known spellings."""
    table = join_sheets([read_sheet(path, known, [POOL_SIZE, *used])], known, used, samples)
    return Table([_respelled(table.parts[0], known)])


def _respelled(part: Part, known: Collection[str]) -> Part:
    spellings = match_names(part.rows, known)
    return part._replace(rows={spellings.get(name, name): rows for name, rows in part.rows.items()})


def _rows_by_name(sheet: Sheet, key: int, may_repeat: bool) -> dict[str, list[Row]]:
    # With a row for each individual, Marsh and marsh are one place. Otherwise they are two.
    spellings: dict[str, str] = {}
    by_name: dict[str, list[Row]] = {}
    for row in sheet.rows:
        _check_shape(row, sheet)
        if not (name := row.cells[key]):
            raise InputError("this row has no population name", sheet.path, row.line)
        if may_repeat:
            name = spellings.setdefault(folded(name), name)
        elif name in by_name:
            cause = f"population {name} is listed twice, here and on line {by_name[name][0].line}"
            raise InputError(cause, sheet.path, row.line)
        by_name.setdefault(name, []).append(row)
    return by_name


def _check_shape(row: Row, sheet: Sheet) -> None:
    cells, headings = trimmed(row.cells), sheet.headings
    if not headings and len(cells) > 1:
        raise InputError("the table needs a header above this row, to name its columns", sheet.path, row.line)
    if headings and not len(cells) <= len(headings) <= len(row.cells):
        cause = f"this row has {len(cells)} cells, but the header has {len(headings)}"
        raise InputError(cause, sheet.path, row.line)
    for column in range(1, len(headings)):
        if row.cells[column] and not headings[column]:
            cause = f"column {column + 1} holds {row.cells[column]!r} but has no heading"
            raise InputError(cause, sheet.path, row.line)


def pool_sizes(table: Table, names: Sequence[str]) -> NDArray[np.int32]:
    """Chromosomes in each pool; 0 where the cell or the whole column is missing."""
    alike = [heading for heading in table.headings if "pool" in plain(heading) and "size" in plain(heading)]
    if not alike:
        return np.zeros(len(names), np.int32)
    if plain(POOL_SIZE) not in map(plain, alike):
        # Passed over, such a column would have reads taken for chromosomes.
        cause = f"head one column pool_size, with the chromosomes in each pool; found {listing(alike)}"
        raise InputError(cause, table.label)
    return sizes_under(table, POOL_SIZE, names)


def sizes_under(table: Table, heading: str, names: Sequence[str]) -> NDArray[np.int32]:
    """A column of pool sizes, 0 where missing."""
    sizes = np.zeros(len(names), np.int32)
    for i, cell in enumerate(table.cells(heading, names)):
        try:
            if not numbers.is_missing(cell):
                sizes[i] = numbers.whole(cell, MAX_POOL_SIZE, least=1)
        except ValueError as error:
            raise table.error(names[i], heading, str(error)) from None
    return sizes


def coordinates(table: Table, names: Sequence[str]) -> NDArray[np.float64] | None:
    """(2, populations) of latitudes and longitudes, NaN where missing.

    None unless the table has both in decimal degrees. Nobody asked for these columns, so they stop no run.
    """
    found = ([name for name in table.headings if form.fullmatch(plain(name))] for form in DEGREE_HEADINGS)
    headings = [own[0] for own in found if own]
    try:
        degrees = np.array([table.numbers(heading, names) for heading in headings])
    except InputError:
        return None
    is_usable = len(headings) == 2 and np.isfinite(degrees).all(axis=0).any()
    return degrees if is_usable and not (np.abs(degrees) > MAX_DEGREES).any() else None


def levels(table: Table, heading: str, names: Sequence[str]) -> list[str]:
    """A text column's two values in alphabetical order; nothing for a column of numbers."""
    cells = [cell for cell in dict.fromkeys(table.cells(heading, names)) if not numbers.is_missing(cell)]
    if len(cells) < 2 or any(map(numbers.is_number, cells)):
        return []
    # Wave and wave are one word, in its first spelling.
    found = {folded(cell): cell for cell in reversed(cells)}
    if len(found) != 2:
        there = listing(map(repr, sorted(cells, key=lambda cell: (cell.casefold(), cell))))
        cause = f"{heading} must hold numbers or two different words, but holds {there}"
        raise InputError(cause, table.label)
    return [found[word] for word in sorted(found)]


def coded(table: Table, heading: str, names: Sequence[str], words: Sequence[str]) -> NDArray[np.float64]:
    """A column of two words as 0 and 1, NaN where missing."""
    codes, cells = {folded(word): code for code, word in enumerate(words)}, table.cells(heading, names)
    for name, cell in zip(names, cells, strict=True):
        if folded(cell) not in codes and not numbers.is_missing(cell):
            raise table.error(name, heading, f"{cell!r} is neither {' nor '.join(words)}")
    return np.array([codes.get(folded(cell), np.nan) for cell in cells], np.float64)


def covariate(table: Table, heading: str, names: Sequence[str]) -> NDArray[np.float64]:
    """A column's values, NaN where missing. Two words become 0 and 1."""
    if words := levels(table, heading, names):
        return coded(table, heading, names, words)
    given = {cell for cell in table.cells(heading, names) if not numbers.is_missing(cell)}
    if not given:
        raise InputError(f"{heading} has no value for any population with genotypes", table.label)
    if len(given) == 1 or np.nanmin(values := table.numbers(heading, names)) == np.nanmax(values):
        cause = f"{heading} is constant: it is {min(given)} in every population that has a value"
        raise InputError(cause, table.label)
    return values
