"""BayPass's counts: a row per SNP, two whole numbers per population, and perhaps a header."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Block, Header, Source
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.layout import Row, read_start, split, trimmed
from baypass_core.inputs.tables.positions import with_positions
from baypass_core.inputs.tables.text import read_batches
from baypass_core.model.parameters import MAX_COUNT, MAX_POPULATIONS
from baypass_core.names import listing, repeated

# Ways to label the first and the second allele.
ALLELE_LABELS = [
    pair.split("/")
    for pair in (
        *("ref/alt", "reference/alternate", "reference/alternative", "ref/nonref", "r/a", "ro/ao", "rd/ad"),
        *("major/minor", "maj/min", "ancestral/derived", "anc/der", "a/b", "x/y", "0/1", "1/2", "a1/a2"),
        *("allele1/allele2", "all1/all2", "count/other", "reads/other"),
    )
]
TOTAL_LABELS = {"total", "tot", "sum", "n", "dp", "depth", "cov", "coverage"}

_LABEL = "|".join(sorted(TOTAL_LABELS.union(*ALLELE_LABELS), key=len, reverse=True))
_LABELLED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<name>.+?)[-_.: ]+(?P<label>{_LABEL})(?:[-_.: ]?(?:allele|counts?|reads|depth))?",
        rf"(?=[a-z]{{3}})(?P<label>{_LABEL})[-_.: ]+(?P<name>.+)",  # a shorter prefix may be a name
    )
]


class Columns(NamedTuple):
    """A population's two columns, and which of them, if any, holds the total in place of an allele."""

    first: int
    second: int
    total: int | None = None


def is_labelled(heading: str) -> bool:
    """Whether a heading is a name with an allele's label, as marsh_ref is."""
    return any(pattern.fullmatch(heading) for pattern in _LABELLED)


def read_headings(cells: list[str]) -> dict[str, Columns]:
    """Each population's columns, from two headings for each. ValueError says why they are not that."""
    if all(second in (first, f"{first}.1") for first, second in zip(cells[::2], cells[1::2], strict=True)):
        if twice := repeated(cells[::2]):
            raise ValueError(f"{twice[0]} is listed twice")
        return {name: Columns(2 * j, 2 * j + 1) for j, name in enumerate(cells[::2])}
    for pattern in _LABELLED:
        matches = [match for match in map(pattern.fullmatch, cells) if match]
        labels = {match["label"].lower() for match in matches} - TOTAL_LABELS
        alleles = next((pair for pair in ALLELE_LABELS if labels.issubset(pair)), None)
        if alleles and len(matches) == len(cells):
            labelled: dict[str, list[tuple[str, int]]] = {}
            for column, match in enumerate(matches):
                labelled.setdefault(match["name"], []).append((match["label"].lower(), column))
            return {name: _columns(name, found, alleles) for name, found in labelled.items()}
    raise ValueError(
        f"expected {len(cells)} counts, or each population's name twice, alone or with the suffixes _ref and "
        f"_alt or _ref and _total, but found {listing(cells)}"
    )


def is_header(cells: list[str], row_names: int) -> bool:
    """Whether these are headings of counts, or R's own for a table without row names."""
    with suppress(ValueError):
        return (cells[0] == "V1" and not row_names) or bool(read_headings(cells))
    return False


def _columns(name: str, found: list[tuple[str, int]], alleles: list[str]) -> Columns:
    roles = {"total" if label in TOTAL_LABELS else label: column for label, column in found}
    if not len(found) == len(roles) == 2:
        there = listing(label for label, _ in found)
        raise ValueError(f"{name} needs a column for each allele, or for one and the total, but has {there}")
    total = roles.get("total")
    first, second = (roles[allele if allele in roles else "total"] for allele in alleles)
    return Columns(first, second, total)


@dataclass(frozen=True)
class CountsHeader(Header):
    """The layout of a file of counts."""

    # Each population's columns, if the header has a heading for every one.
    places: tuple[Columns, ...] = ()
    # Columns of text, such as the SNPs' names or remarks, which are passed over.
    notes: tuple[int, ...] = ()
    has_positions: bool = False


def read_header(path: Path, known: Collection[str] = ()) -> CountsHeader:
    """The layout of a counts file. The `known` names tell a header of numbers from a row of counts."""
    separator, rows = read_start(path, _is_data)
    first = next((i for i, row in enumerate(rows) if _is_data(row.cells)), len(rows))
    if notes := _note_columns(rows[:first], rows[first:], known):
        rows[first - 1 :] = [Row(line, _without(cells, notes)) for line, cells in rows[first - 1 :]]
    columns = len(rows[-1].cells) // 2
    if first < len(rows) and _is_known(rows[first].cells, columns, known):
        first += _header_names(rows[:first], columns, known, path)[0] is None
    if first == len(rows):
        raise InputError("there are no rows of counts", path)
    line, cells = rows[first]
    if separator.isspace() and not notes:  # rows of counts mix tabs and spaces freely
        separator, cells = " ", " ".join(cells).split()
    if len(cells) % 2:
        cause = f"this row has {len(cells)} values; expected two for each population, and no row names"
        raise InputError(cause, path, line)
    columns = len(cells) // 2
    if columns > MAX_POPULATIONS:
        raise InputError(f"there are {columns:,} populations; the limit is {MAX_POPULATIONS:,}", path, line)
    names, places = _header_names(rows[:first], columns, known, path)
    return CountsHeader(columns, names, separator=separator, first_line=line, places=places, notes=notes)


def _is_data(cells: list[str]) -> bool:
    values = sum(numbers.is_value(cell) for cell in cells if cell)
    return len(cells) > 1 and 2 * values > len(cells)


def _is_heading(cell: str, known: Collection[str]) -> bool:
    return cell in known or is_labelled(cell)


def _note_columns(above: list[Row], data: list[Row], known: Collection[str]) -> tuple[int, ...]:
    """The columns of a header that name no population and have no number below them."""
    headings = above[-1].cells if above and data else []
    is_population = [_is_heading(cell, known) for cell in headings]
    if 2 * sum(is_population) <= len(headings):
        return ()
    numeric = {i for _, cells in data for i, cell in enumerate(cells) if numbers.is_number(cell)}
    is_short = any(len(cells) > len(headings) for _, cells in data)
    return () if is_short else tuple(i for i, own in enumerate(is_population) if not own and i not in numeric)


def _without(cells: list[str], columns: Collection[int]) -> list[str]:
    return [cell for i, cell in enumerate(cells) if i not in columns]


def _is_known(cells: list[str], columns: int, known: Collection[str]) -> bool:
    """Whether a row is mostly known names, each once or each twice, even if 1791 has become 1791.0."""
    row, names = list(map(numbers.comparable, cells)), set(map(numbers.comparable, known))
    once = row[::2] if row[::2] == row[1::2] else row
    return len(set(once)) == len(once) == columns and 2 * sum(name in names for name in once) > len(once)


def _header_names(
    above: list[Row], columns: int, known: Collection[str], path: Path
) -> tuple[list[str] | None, tuple[Columns, ...]]:
    """The names in the rows above the counts. A row is passed over only if it cannot be names or counts."""
    names: list[str] | None = None
    places: dict[str, Columns] = {}
    for line, row in above:
        cells = trimmed([row[0].removeprefix("#").strip()]) + row[1:] if row else []
        if cells == [f"V{i}" for i in range(1, 2 * columns + 1)]:  # R's names for unnamed columns
            continue
        if names is None and len(cells) == 2 * columns:
            try:
                places = read_headings(cells)
            except ValueError as error:
                raise InputError(str(error), path, line) from None
            names = list(places)
        elif names is None and len(cells) == columns > 1:
            names = cells
        elif len(cells) == 2 * columns or sum(_is_heading(c, known) for c in cells) > 1 or _is_numeric(cells):
            cause = f"expected {2 * columns} counts, or each population's name twice"
            raise InputError(f"{cause}, but found {listing(cells)}", path, line)
    return names, tuple(places.values())


def _is_numeric(cells: list[str]) -> bool:
    text = "".join(cells)
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def read_counts(path: Path, header: CountsHeader, labels: Sequence[str]) -> Iterator[NDArray[np.int32]]:
    """All rows, in blocks shaped (SNPs, columns, 2). `labels` name the columns in messages."""
    for line_numbers, lines in read_batches(path, header.first_line):
        if header.notes:
            cells = (split(line, header.separator) for line in lines)
            lines = [header.separator.join(_without(own, header.notes)) for own in cells]
        counts = _parse_plain(lines, header)
        if counts is None:
            rows = zip(line_numbers, lines, strict=True)
            counts = np.array([_parse_row(*row, header, labels, path) for row in rows], np.int32)
        if header.places:
            counts = _by_allele(counts, header.places, labels, line_numbers, path)
        yield counts.reshape(len(lines), header.columns, 2)


def _by_allele(
    counts: NDArray[np.int32],
    places: Sequence[Columns],
    labels: Sequence[str],
    lines: Sequence[int],
    path: Path,
) -> NDArray[np.int32]:
    """The columns as each population's first allele and then its second."""
    for label, (first, second, total) in zip(labels, places, strict=True):
        if total is not None:
            counts[:, total] -= counts[:, second if total == first else first]
            if counts[:, total].min() < 0:
                line = lines[int(np.argmax(counts[:, total] < 0))]
                raise InputError(f"population {label}: the count is above the total", path, line)
    order = [column for place in places for column in (place.first, place.second)]
    return counts if order == sorted(order) else counts.take(order, axis=1)


def _parse_plain(lines: list[str], header: Header) -> NDArray[np.int32] | None:
    """The fast way, for lines of nothing but valid counts."""
    delimiter = None if header.separator.isspace() else header.separator
    with suppress(ValueError):
        rows = len(lines)  # known in advance, they are parsed a fifth faster
        counts = np.loadtxt(lines, np.int32, None, delimiter, quotechar='"', ndmin=2, max_rows=rows)
        is_whole = counts.shape == (rows, 2 * header.columns)
        if is_whole and counts.view(np.uint32).max() <= MAX_COUNT:  # which a negative count fails too
            return counts
    return None


def _parse_row(number: int, line: str, header: Header, labels: Sequence[str], path: Path) -> list[int]:
    cells = split(line, header.separator)
    if len(cells) != 2 * header.columns:
        cause = f"this row has {len(cells)} values, but line {header.first_line} has {2 * header.columns}"
        raise InputError(cause, path, number)
    counts: list[int] = []
    try:
        for cell in cells:
            counts.append(numbers.whole(cell, MAX_COUNT))
    except ValueError as error:
        hint = "; write missing data as 0 0" if numbers.is_missing(cell) else ""
        cause = f"population {labels[len(counts) // 2]}: the count {error}{hint}"
        raise InputError(cause, path, number) from None
    return counts


def read_all(path: Path) -> NDArray[np.int32]:
    """Every row, monomorphic or not, as (SNPs, populations, 2)."""
    header = read_header(path)
    return np.concatenate(list(read_counts(path, header, header.labels)))


def of_populations(counts: NDArray[np.int32], source: Source) -> NDArray[np.int32]:
    """The populations' counts from those of the file's columns. An inbred line's 1 1 becomes missing."""
    summed = source.by_population(counts)
    return summed // np.where(source.is_pool, 1, 2).astype(np.int32)[:, None] if source.inbred else summed


def read_blocks(source: Source) -> Iterator[Block]:
    """The populations' counts in blocks of SNPs, with their positions if those are given."""
    assert isinstance(source.header, CountsHeader)
    batches = read_counts(source.path, source.header, source.labels)
    blocks = ((Block(of_populations(counts, source)), None) for counts in batches)
    return (block for block, _ in with_positions(blocks, source))
