"""A small table as headings and rows, and the one rule that finds a column of names in it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

from baypass_core.errors import InputError
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.layout import LAYOUT_LINES, Row, read_rows, trimmed
from baypass_core.names import folded

# In order of preference.
POPULATION_HEADINGS = (*("population" + end for end in ("", "s", "id", "name")), "pop", "popid", "strata")
SAMPLE_HEADINGS = (
    *("sample", "samples", "sampleid", "samplename"),
    *("individual", "individuals", "ind", "indv", "id", "iid"),
)


def plain(heading: str) -> str:
    """A heading without letter case, spaces and punctuation: "Pool Size" is "poolsize"."""
    return re.sub(r"[\W_]", "", heading.casefold())


def find_heading(headings: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The column headed by the first of the `wanted` spellings that is there."""
    found = [plain(heading) for heading in headings]
    return next((found.index(spelling) for spelling in wanted if spelling in found), None)


@dataclass(frozen=True)
class Sheet:
    """Cells as text. `headings` is empty if the table has no header."""

    path: Path
    headings: list[str]
    rows: list[Row]

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        columns = zip_longest(self.headings, *(row.cells for row in self.rows), fillvalue="")
        return [column[1:] for column in columns]

    @cached_property
    def decimal_marks(self) -> set[str]:
        return numbers.decimal_marks(cell for row in self.rows for cell in row.cells)

    def heading(self, column: int) -> str:
        return self.headings[column] if column < len(self.headings) else ""

    def label(self, column: int) -> str:
        """What a message calls a column."""
        return f"column {self.heading(column) or column + 1}"

    def is_text(self, column: int) -> bool:
        return not all(map(numbers.is_value, self.columns[column]))

    def is_distinct(self, column: int) -> bool:
        return len(set(self.columns[column])) == len(self.rows)

    def names(self, column: int) -> set[str]:
        return set(map(folded, set(self.columns[column]))) - {""}

    def find_names(
        self, known: Sequence[set[str]], usual: int | None, what: str, skip: Collection[int] = ()
    ) -> int | None:
        """The column whose values are one of the `known` sets of folded names, or else the `usual` one.

        The usual column, which its heading or place suggests, wins if it fits in full. Otherwise all
        columns that fit must agree. Numbers meet by chance, so they give way to words.
        """
        held: dict[int, set[str]] = {}
        for column in set(range(len(self.columns))) - set(skip):
            values = self.names(column)
            for names in known:
                shared, possible = values & names, min(len(values), len(names))
                if column == usual and len(shared) == possible > 0:
                    return column
                fits = shared if column == usual else 2 * len(shared) > possible and len(shared) > 1
                if fits and len(shared) > len(held.get(column, ())):
                    held[column] = shared
        fitting = sorted([column for column in held if self.is_text(column)] or held)
        best = max(fitting, key=lambda column: (len(held[column]), column == usual), default=usual)
        for other in fitting:
            if best is not None and not self._agree(best, other, held):
                both = " and ".join(map(self.label, sorted([best, other])))
                cause = f"{both} both hold names of {what}s, but disagree; head the right one {what}"
                raise InputError(f"{cause}, or remove the other", self.path)
        return best

    def _agree(self, first: int, second: int, held: dict[int, set[str]]) -> bool:
        """Whether two columns group the rows alike, and no name means other rows in one than in the other."""
        rows = zip(map(folded, self.columns[first]), map(folded, self.columns[second]), strict=True)
        pairs = {(a, b) for a, b in rows if a in held[first] or b in held[second]}
        if any(a != b and (a in held[second] or b in held[first]) for a, b in pairs):
            return False
        return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def read_sheet(path: Path, known: Iterable[str] = (), wanted: Iterable[str] = ()) -> Sheet:
    """Read a table in the layout that shows most of the `wanted` headings and the `known` names."""
    names, headings = set(map(folded, known)) - {""}, set(map(plain, wanted)) - {""}

    def score(rows: list[Row]) -> tuple[int, int]:
        header, body = _header_and_body(rows, names, headings)
        width = len(header or trimmed(body[0].cells))
        is_headed = _count(header, {*POPULATION_HEADINGS, *SAMPLE_HEADINGS}) > 0
        # R's row names add a cell.
        regular = sum(len(trimmed(row.cells)) - 1 <= width <= len(row.cells) for row in body)
        is_regular = 2 * regular >= len(body)
        shape = is_regular * ((width > 1) + 2 * is_headed) + (is_headed and width > 1)
        return _count(header, headings), _known_column(body, names)[1] + shape

    header, body = _header_and_body(read_rows(path, score), names, headings)
    body = [row for row in body if not re.match(r"#( |$)", row.cells[0])]
    if body and _is_total(body[-1].cells, names):
        body.pop()
    if not body:
        raise InputError("the table has a header but no rows", path)
    return Sheet(path, [""] * _has_unheaded_row_names(header, body) + header, body)


def _is_total(cells: list[str], names: set[str]) -> bool:
    """Whether a row is a spreadsheet's total, and not a population of that name."""
    label = next(filter(None, cells), "")
    return plain(label) in ("total", "totals", "grandtotal") and names.isdisjoint(map(folded, cells))


def _count(cells: list[str], headings: set[str]) -> int:
    return len(headings.intersection(map(plain, cells)))


def _known_column(rows: list[Row], names: set[str]) -> tuple[int, int]:
    """The column with most of the names, and their number."""
    cells = {(column, cell) for row in rows for column, cell in enumerate(row.cells)} if names else ()
    found = Counter(sorted(column for column, cell in cells if folded(cell) in names))
    return found.most_common(1)[0] if found else (0, 0)


def _header_and_body(rows: list[Row], names: set[str], wanted: set[str]) -> tuple[list[str], list[Row]]:
    """The header, if any, and the rows below it. Titles stand above it, and it above every known name."""
    width = max(len(trimmed(row.cells)) for row in rows[-3:])
    column = _known_column(rows, names)[0]
    above = []
    for row in rows[:LAYOUT_LINES]:
        cells = trimmed(row.cells)
        if len(cells) > max(column, width > 1) and folded(cells[column]) in names:
            break
        above.append(cells)
    headings = {*POPULATION_HEADINGS, *SAMPLE_HEADINGS, *wanted}

    def merit(i: int) -> tuple[int, ...]:
        cells = above[i]
        is_wide, found = len(cells) >= max(width - 1, min(width, 2)), _count(cells, headings)
        words = sum(not numbers.is_value(cell) for cell in cells)
        # A title may mention populations too.
        return found > 0 and (is_wide or not names), is_wide, found, i if found else -abs(words - width), -i

    if not above:
        return [], rows
    start = max(range(len(above)), key=merit)
    header, body = above[start], rows[start + 1 :]
    if len(header) < min(width, 2) and not merit(start)[0]:
        return [], rows[len(above) :] or rows
    # In a sample map without a header, the first rows may be of samples that have no genotypes.
    recurs = any(a and a == b for row in body for a, b in zip(header, row.cells, strict=False))
    return ([], rows[start:]) if (recurs or not body) and not _count(header, headings) else (header, body)


def _has_unheaded_row_names(headings: list[str], body: list[Row]) -> bool:
    """Without quotes, R's row names show only as one cell too many: the row's number, or its name again."""
    if not headings or any(len(trimmed(row.cells)) != len(headings) + 1 for row in body):
        return False
    key = (find_heading(headings, POPULATION_HEADINGS) or 0) + 1
    numbered = all(row.cells[0] == str(number) for number, row in enumerate(body, 1))
    # Populations called 1, 2, 3 whose last value is split at a decimal comma look the same.
    is_named = not all(row.cells[key].isdigit() and row.cells[-1].isdigit() for row in body)
    return is_named and (numbered or all(row.cells[0] == row.cells[key] for row in body))
