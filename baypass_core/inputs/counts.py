"""BayPass's counts: a row per SNP, two whole numbers per population, and perhaps a header."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from os.path import commonprefix
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.blocks import Block, Header, Source
from baypass_core.inputs.positions import Positions
from baypass_core.inputs.text import Row, listing, read_batches, read_start, split
from baypass_core.model.parameters import MAX_COUNT, MAX_POPULATIONS

START_LINES = 20


def read_header(path: Path, known: Collection[str] = ()) -> Header:
    """`known` names tell a header of numeric names from a row of counts."""
    separator, rows = read_start(path, _is_data, START_LINES)
    first = next(
        (i for i, row in enumerate(rows) if _is_data(row.cells) and not _names_known(row.cells, known)), None
    )
    if first is None:
        cause = "expected rows of counts; a VCF, sync or PLINK file must end in .vcf, .bcf, .sync or .bed"
        raise InputError(cause, path, rows[0].line)
    line, cells = rows[first]
    if len(cells) % 2:
        raise InputError(f"this row has {len(cells)} values, but each population takes two", path, line)
    columns = len(cells) // 2
    if columns > MAX_POPULATIONS:
        raise InputError(f"there are {columns:,} populations; the limit is {MAX_POPULATIONS:,}", path, line)
    names = _header_names(rows[:first], columns, known, path)
    return Header(columns, names, separator=separator, first_line=line)


def _is_data(cells: list[str]) -> bool:
    values = sum(numbers.is_number(cell) or numbers.is_missing(cell) for cell in cells if cell)
    return len(cells) > 1 and 2 * values > len(cells)


def _names_known(cells: list[str], known: Collection[str]) -> bool:
    names = cells[::2] if cells[::2] == cells[1::2] else cells
    return len(set(names)) == len(names) and 2 * sum(name in known for name in names) > len(names)


def _header_names(above: list[Row], columns: int, known: Collection[str], path: Path) -> list[str] | None:
    """The names in the rows above the counts. Rows that are only a title are passed over."""
    for line, cells in above:
        cells = " ".join(cells[:1]).removeprefix("#").split(None, 0) + cells[1:]
        if cells == [f"V{i}" for i in range(1, 2 * columns + 1)]:  # R's names for unnamed columns
            continue
        if len(cells) == columns and _names_known(cells, known):
            return cells
        if len(cells) == 2 * columns:
            names = [_pair_name(*pair, known) for pair in zip(cells[::2], cells[1::2], strict=True)]
            if all(names) and len(set(names)) == columns:
                return names
        is_title = len(cells) < 2 * columns and sum(cell in known for cell in cells) < min(2, columns)
        if not is_title and not _is_prose(cells, known):
            cause = (
                f"expected {2 * columns} counts, or each population's name twice, but found {listing(cells)}"
            )
            raise InputError(cause, path, line)
    return None


def _is_prose(cells: list[str], known: Collection[str]) -> bool:
    """Words that do not come in pairs, hold few numbers and name no population."""
    pairs = sum(bool(_pair_name(*pair, known)) for pair in zip(cells, cells[1:], strict=False))
    return pairs < 2 and not any(cell in known for cell in cells) and sum(map(numbers.is_number, cells)) < 2


def _pair_name(first: str, second: str, known: Collection[str]) -> str:
    """The population behind "A A", "A A.1" or "A_ref A_alt"; nothing if there is none."""
    if first == second or (first in known and second.startswith(first)) or second == f"{first}.1":
        return first
    stem = re.match(r"(.+)[-_.: ]", commonprefix([first, second]))
    return stem[1] if stem else ""


def read_counts(path: Path, header: Header, labels: Sequence[str]) -> Iterator[NDArray[np.int32]]:
    """All rows, in blocks shaped (SNPs, columns, 2). `labels` name the columns in messages."""
    for line_numbers, lines in read_batches(path, header.first_line):
        counts = _parse_plain(lines, header)
        if counts is None:
            rows = zip(line_numbers, lines, strict=True)
            counts = np.array([_parse_row(*row, header, labels, path) for row in rows], np.int32)
        yield counts.reshape(len(lines), header.columns, 2)


def _parse_plain(lines: list[str], header: Header) -> NDArray[np.int32] | None:
    """The fast way, for lines of nothing but valid counts."""
    delimiter = None if header.separator.isspace() else header.separator
    with suppress(ValueError):
        counts = np.loadtxt(lines, np.int32, comments=None, delimiter=delimiter, quotechar='"', ndmin=2)
        if (
            counts.shape == (len(lines), 2 * header.columns)
            and 0 <= counts.min() <= counts.max() <= MAX_COUNT
        ):
            return counts
    return None


def _parse_row(number: int, line: str, header: Header, labels: Sequence[str], path: Path) -> list[int]:
    cells = split(line, " " if header.separator.isspace() else header.separator)
    if len(cells) != 2 * header.columns:
        cause = f"this row has {len(cells)} values, but line {header.first_line} has {2 * header.columns}"
        raise InputError(cause, path, number)
    counts: list[int] = []
    try:
        for cell in cells:
            counts.append(numbers.whole(cell, MAX_COUNT))
    except ValueError as error:
        hint = "; write missing data as 0 0" if numbers.is_missing(cell) else ""
        raise InputError(
            f"population {labels[len(counts) // 2]}: the count {error}{hint}", path, number
        ) from None
    return counts


def read_blocks(source: Source) -> Iterator[Block]:
    positions = Positions(source.positions, source.path) if source.positions else None
    for counts in read_counts(source.path, source.header, source.labels):
        block = Block(source.by_population(counts))
        if positions:
            block.contigs, block.positions, block.alleles = positions.take(len(counts))
        yield block
    if positions:
        positions.check_used_up()
