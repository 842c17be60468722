"""A table of numbers with a row for each SNP or for each sample, and perhaps the names of both.

Doses, allele frequencies and genotype likelihoods all come so. This module finds the layout and
reads the numbers, and `matrix_formats` says what they mean.
"""

import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import BLOCK_CELLS, Header
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.layout import LAYOUT_LINES, find_separator, split, split_lines, total
from baypass_core.inputs.tables.positions import HEADINGS, take_columns
from baypass_core.inputs.tables.sheets import POPULATION_HEADINGS, SAMPLE_HEADINGS, find_heading, plain
from baypass_core.inputs.tables.text import read_lines
from baypass_core.model.parameters import slices
from baypass_core.names import folded, listing

MAX_LINE = 10**8
# The layout is told from so many characters of each line.
PEEK = 1_000
# Headings of columns that describe a row, though they may hold numbers. The last ones are PLINK's.
DESCRIBING = {"", *HEADINGS["contig"], *HEADINGS["position"], *HEADINGS["id"], *POPULATION_HEADINGS}
DESCRIBING |= {*SAMPLE_HEADINGS, "fid", "pat", "mat", "sex", "phenotype", "cm", "counted"}

# From lines' numbers and the lines to their values, and their cells if those are needed.
Parser = Callable[[Sequence[int], Sequence[str]], tuple[NDArray[Any], pl.Series | None]]
# Values with a row for each SNP, and what the file says of those SNPs.
Batch = tuple[NDArray[Any], dict[str, pl.Series]]


@dataclass(frozen=True)
class Matrix(Header):
    """Each line has `skip` cells that describe it, then `width` values. A header gives both a heading."""

    skip: int = 0
    width: int = 0
    leading: Sequence[str] = ()
    headings: Sequence[str] = ()
    # The columns in that order, if the file has them in another.
    order: Sequence[int] = ()
    by_snp: bool = True
    # Which of the first cells hold a SNP's id, contig, position, ref and alt.
    sites: Mapping[str, int] = field(default_factory=dict)
    has_positions: bool = False


def _has_values(cells: list[str]) -> bool:
    return sum(numbers.is_value(cell) for cell in cells if cell) > 1


def find_layout(path: Path, known: Collection[str]) -> tuple[Matrix, list[list[str]]]:
    """The layout, with no names yet, and the first cells of the first rows of values."""
    lines = dict(islice((one for one in read_lines(path, MAX_LINE) if one[1][:2] != "# "), LAYOUT_LINES))
    if not lines:
        raise InputError("the file is empty", path)
    peeks = [(number, line[:PEEK]) for number, line in lines.items()]
    separator, rows = find_separator(peeks, lambda rows: total(_has_values)(rows[1:]))
    rows = [row if len(lines[row.line]) <= PEEK else row._replace(cells=row.cells[:-1]) for row in rows]
    width = max(len(split(lines[line], separator)) for line, _ in rows[-3:])
    # Titles are narrower, and R's write.table gives the rows' names no heading.
    top = next(i for i, row in enumerate(rows) if len(split(lines[row.line], separator)) >= width - 1)
    first = split(lines[rows[top].line], separator)
    is_headed = _is_header(first, known) and top + 1 < len(rows)
    headings = [""] * (len(first) == width - 1) + first if is_headed else []
    start, body = rows[top + is_headed].line, [cells for _, cells in rows[top + is_headed :]]

    def describes(column: int) -> bool:
        is_headed = headings and plain(headings[column]) in DESCRIBING
        if is_headed and (not column or (headings[column] and headings[column] not in known)):
            return True
        cells = _column(body, column)
        # A column of values with a few strange ones must be refused, not passed over.
        has_numbers = column and any(map(numbers.is_number, cells))
        return 2 * sum(map(numbers.is_value, cells)) < len(cells) and not has_numbers

    width = len(headings) or width
    described = list(filter(describes, range(min(width, max(map(len, body))))))
    skip, order = len(described), []
    if described != list(range(skip)):
        order = [*described, *(column for column in range(width) if column not in described)]
        headings, *body = ([cells[i] for i in order if i < len(cells)] for cells in (headings, *body))
    layout = Matrix(0, separator=separator, first_line=start, skip=skip, width=width - skip, order=order)
    return replace(layout, leading=headings[:skip], headings=headings[skip:]), body


def _is_header(cells: list[str], known: Collection[str]) -> bool:
    """Names that are numbers show by being distinct, and known or after a heading such as `id`."""
    is_distinct = len(set(cells)) == len(cells) and not set(cells[1:]) <= set("0129")
    are_names = is_distinct and (
        plain(cells[0]) in DESCRIBING or 2 * len(set(cells) & set(known)) > len(cells)
    )
    return are_names or not _has_values(cells)


def _column(rows: list[list[str]], column: int) -> list[str]:
    return [cells[column] for cells in rows if column < len(cells)]


def with_names(path: Path, layout: Matrix, body: list[list[str]], known: Collection[str]) -> Matrix:
    """The layout with its samples: those of the header or of a column, whichever has the `known` names."""
    names = set(map(folded, known))

    def matches(cells: Sequence[str]) -> int:
        """2 if words are known, and 1 if only numbers are, which may meet by chance."""
        return max((2 - numbers.is_value(name) for name in names.intersection(map(folded, cells))), default=0)

    # PLINK's FID stands before the IID.
    key = find_heading(layout.leading, ("iid", *SAMPLE_HEADINGS))
    if key is None:
        key = max(range(layout.skip), key=lambda column: matches(_column(body, column)), default=0)
    across, down = matches(layout.headings), matches(_column(body, key)) if layout.skip else 0
    found = {role: find_heading(layout.leading, spellings) for role, spellings in HEADINGS.items()}
    sites = {role: column for role, column in found.items() if column is not None}
    if "COUNTED" in layout.leading:  # PLINK's .traw, whose ALT is the allele that is not counted
        sites |= {"ref": layout.skip - 1, "alt": layout.leading.index("COUNTED")}
    has_positions = "contig" in sites and "position" in sites
    if has_positions or across > down or not (layout.headings or layout.skip):
        sites = {"id": 0} | sites if layout.skip and 0 not in sites.values() else sites
        layout = replace(layout, sites=sites, has_positions=has_positions)
        return replace(layout, columns=layout.width, names=list(layout.headings) or None)

    rows = (line for number, line in read_lines(path, MAX_LINE) if number >= layout.first_line)
    cells = split_lines(pl.Series([line[:PEEK] for line in rows]), layout.separator)
    described = (layout.order or range(layout.skip))[: layout.skip]
    starts = [[row[i].strip() for i in described if i < len(row)] for row in cells.to_list()]
    labels, families = _column(starts, key), _column(starts, 0) if "FID" in layout.leading[:1] else None
    is_named = down or families
    # R numbers the rows that have no names.
    if across == down and (across or (not is_named and labels != [str(i + 1) for i in range(len(labels))])):
        both = f"its rows ({listing(labels, 3)}) or its columns ({listing(layout.headings, 3)})"
        raise InputError(f"either {both} must have the names in samples, or else in populations", path)
    return replace(
        layout, columns=len(starts), names=labels if is_named else None, families=families, by_snp=False
    )


def parser(
    path: Path, layout: Matrix, is_allowed: Callable[[NDArray[np.float32]], Any], expected: str
) -> Parser:
    """Reads lines as (lines, width) with NaN where missing, and refuses a value that is not allowed."""
    end = layout.skip + layout.width

    def parse(line_numbers: Sequence[int], lines: Sequence[str]) -> tuple[NDArray[np.float32], pl.Series]:
        # Quotes that protect nothing would only force a slower split.
        texts = pl.Series(lines).str.replace_all(rf'"([^"\s{re.escape(layout.separator)}]+)"', "$1")
        cells = split_lines(texts, layout.separator)
        is_ragged = (cells.list.len() < end) | (cells.list.slice(end).list.join("").str.strip_chars() != "")
        for row in is_ragged.arg_true():
            cause = f"this row has {len(cells[row]):,} values, but the first has {end:,}"
            raise InputError(cause, path, line_numbers[row])
        cells = cells.list.gather(list(layout.order)) if layout.order else cells
        flat = cells.list.slice(layout.skip, layout.width).explode()
        parsed = flat.cast(pl.Float32, strict=False)
        values, unusual = parsed.to_numpy(writable=True), parsed.is_null().arg_true()
        odd = flat.gather(unusual).str.strip_chars()
        marks = numbers.decimal_marks(spellings := odd.unique().to_list())
        known = {cell: _value(cell, marks) for cell in spellings}
        values[unusual] = odd.replace_strict(known, return_dtype=pl.Float32)
        values = values.reshape(len(lines), layout.width)
        for row, column in np.argwhere(~(is_allowed(values) | np.isnan(values)))[:1].tolist():
            place = (layout.order or range(end))[layout.skip + column]
            cause = f"column {place + 1:,} holds {flat[row * layout.width + column][:30]!r}"
            raise InputError(f"{cause}, but expected {expected}", path, line_numbers[row])
        return values, cells

    return parse


def _value(cell: str, marks: set[str]) -> float:
    """NaN if missing, and −∞, which no format allows, if it is no number."""
    try:
        return np.nan if numbers.is_missing(cell) else numbers.real(cell, marks)
    except ValueError:
        return -np.inf


def read(path: Path, layout: Matrix, parse: Parser) -> Iterator[Batch]:
    """The file's SNPs in batches, whether they are its rows or its columns."""
    rows = (one for one in read_lines(path, MAX_LINE) if one[0] >= layout.first_line)
    batches = iter(lambda: list(zip(*islice(rows, max(BLOCK_CELLS // layout.width, 1)), strict=True)), [])
    if layout.by_snp:
        for line_numbers, lines in batches:
            values, cells = parse(line_numbers, lines)
            assert cells is not None
            yield values, take_columns(cells, layout.sites, pl.Series(line_numbers), path).to_dict()
        return
    # A block of SNPs needs some of every row, so the values are first copied to disk.
    with tempfile.TemporaryFile() as scratch:
        for batch in batches:
            scratch.write((values := parse(*batch)[0]).tobytes())
        scratch.flush()
        stored = np.memmap(scratch, values.dtype, "r", shape=(layout.columns, layout.width))
        ids = pl.Series(layout.headings, dtype=pl.String)
        for part in slices(layout.width, max(BLOCK_CELLS // layout.columns, 1)):
            yield np.asarray(stored[:, part]).T, {"id": ids[part]} if len(ids) else {}
