"""Files of numbers alone: Ω, and BayPass's covariates, contrasts, pool sizes, counts and likelihoods."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import counts, likelihoods, numbers
from baypass_core.inputs.text import Row, listing, read_batches, read_lines, read_rows, trimmed
from baypass_core.model.parameters import MAX_COVARIATES, MAX_POOL_SIZE, MAX_POPULATIONS, check_omega


def _is_value(cell: str) -> bool:
    return numbers.is_number(cell) or numbers.is_missing(cell)


def _read_numeric_rows(path: Path) -> list[Row]:
    """Rows without the title above them."""
    found = read_rows(path, lambda cells: len(cells) > 1 and all(map(_is_value, cells[1:])))
    rows = [Row(line, trimmed(cells)) for line, cells in found]
    width = len(rows[-1].cells)
    for start, (_, cells) in enumerate(rows):
        if len(cells) >= max(width - 1, 2) or 2 * sum(map(_is_value, cells)) > len(cells):
            return rows[start:]
    return rows


def _parse(rows: list[Row], width: int, path: Path, parse: Callable[[str, set[str]], float]) -> NDArray[Any]:
    marks = numbers.decimal_marks(cell for row in rows for cell in row.cells)
    values = []
    for line, cells in rows:
        if len(cells) != width:
            raise InputError(
                f"this row has {len(cells)} values, but there are {width} populations", path, line
            )
        try:
            values.append([parse(cell, marks) for cell in cells])
        except ValueError as error:
            raise InputError(str(error), path, line) from None
    return np.array(values)


def _omega_names(rows: list[Row]) -> list[str] | None:
    (_, header), *body = rows
    # A bare matrix also repeats its first row in its first column, but has a number in the corner.
    if len(body) < 2 or (len(header) == len(rows) and numbers.is_number(header[0])):
        return None
    names = header[-len(body) :]
    return names if sorted(set(names)) == sorted(row.cells[0] for row in body) else None


def read_omega_file(path: Path) -> tuple[list[str] | None, NDArray[np.float64]]:
    """Ω and its populations, which are None for BayPass's bare matrix."""
    rows = _read_numeric_rows(path)
    if len(rows) > MAX_POPULATIONS + 1:
        raise InputError(f"Ω has {len(rows):,} rows; the limit is {MAX_POPULATIONS:,} populations", path)
    if names := _omega_names(rows):
        by_name = {row.cells[0]: Row(row.line, row.cells[1:]) for row in rows[1:]}
        rows = [by_name[name] for name in names]
        # The apostrophe keeps a spreadsheet from running a name in omega.tsv as a formula.
        names = [re.sub(r"^'(?=\s*[=+\-@])", "", name) for name in names]
    if names is None and not all(map(numbers.is_number, rows[0].cells)):
        cause = "expected only numbers, or the same population names in the header and in the first column"
        raise InputError(cause, path, rows[0].line)
    if len(rows[0].cells) != len(rows):
        cause = f"Ω must be square, but it has {len(rows)} rows and this one has {len(rows[0].cells)} values"
        raise InputError(cause, path, rows[0].line)
    matrix = _parse(rows, len(rows), path, numbers.real)
    try:
        return names, check_omega(matrix)
    except InputError as error:
        raise InputError(str(error), path) from None


def read_omega(path: Path, populations: int) -> NDArray[np.float64]:
    """Ω for populations that have no names."""
    omega = read_omega_file(path)[1]
    if len(omega) != populations:
        raise InputError(f"Ω has {len(omega)} rows, but there are {populations} populations", path)
    return omega


def in_order(
    omega: NDArray[np.float64], names: Sequence[str], wanted: Sequence[str], path: Path
) -> NDArray[np.float64]:
    """The rows and columns of the `wanted` populations."""
    place = {name: i for i, name in enumerate(names)}
    if absent := [name for name in wanted if name not in place]:
        raise InputError(f"Ω lacks {listing(absent)}; its populations are {listing(names)}", path)
    order = [place[name] for name in wanted]
    return omega[np.ix_(order, order)]


def _read_by_population(path: Path, populations: int) -> tuple[list[Row], NDArray[np.float64]]:
    rows = _read_numeric_rows(path)
    if len(rows) > MAX_COVARIATES:
        raise InputError(f"there are {len(rows):,} rows; the limit is {MAX_COVARIATES:,}", path)
    if len(rows) == populations != len(rows[0].cells):
        raise InputError("the populations must be the columns of this file, but they are its rows", path)

    def parse(cell: str, marks: set[str]) -> float:
        return np.nan if numbers.is_missing(cell) else numbers.real(cell, marks)

    return rows, _parse(rows, populations, path, parse)


def read_covariates(path: Path, populations: int) -> NDArray[np.float64]:
    """(covariates, populations), NaN where the file says NA."""
    rows, values = _read_by_population(path, populations)
    for row, covariate in zip(rows, values, strict=True):
        if len(set(covariate[~np.isnan(covariate)])) < 2:
            raise InputError("this covariate is constant", path, row.line)
    return values


def read_contrasts(path: Path, populations: int) -> NDArray[np.int8]:
    """(contrasts, populations) of −1, 0 and 1."""
    rows, values = _read_by_population(path, populations)
    for row, contrast in zip(rows, values.tolist(), strict=True):
        if not {-1, 1} <= set(contrast) <= {-1, 0, 1}:
            raise InputError("a contrast holds only -1, 0 and 1, and needs both a -1 and a 1", path, row.line)
    return values.astype(np.int8)


def read_pool_sizes(path: Path, populations: int) -> NDArray[np.int32]:
    """One row of haploid sizes, or one column."""
    rows = _read_numeric_rows(path)
    found = sum(len(row.cells) for row in rows)
    if found != populations:
        raise InputError(f"there are {found} pool sizes, but {populations} pools", path)
    width = populations if len(rows) == 1 else 1
    sizes = _parse(rows, width, path, lambda cell, _: numbers.whole(cell, MAX_POOL_SIZE, least=1))
    return sizes.ravel().astype(np.int32)


def read_counts(path: Path) -> NDArray[np.int32]:
    """Every row of a counts file, monomorphic or not, as (SNPs, populations, 2)."""
    header = counts.read_header(path)
    labels = header.names or [str(column) for column in range(1, header.columns + 1)]
    return np.concatenate(list(counts.read_counts(path, header, labels)))


def read_likelihoods(path: Path) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Counts and likelihoods from a row of population numbers, then Phred values such as 0,3,30 per SNP."""
    first, text = next(read_lines(path), (1, ""))
    try:
        owners = np.array([numbers.whole(cell, MAX_POPULATIONS, least=1) - 1 for cell in text.split()], int)
    except ValueError as error:
        raise InputError(f"expected each individual's population number: {error}", path, first) from None
    members = {j: np.flatnonzero(owners == j) for j in range(owners.max(initial=0) + 1)}
    if empty := [j + 1 for j, columns in members.items() if not len(columns)]:
        raise InputError(f"no individual belongs to population {listing(empty)}", path, first)

    blocks = []
    for line_numbers, lines in read_batches(path, first + 1, size=2**20):
        phreds = [_phreds(*row, len(owners), path) for row in zip(line_numbers, lines, strict=True)]
        try:
            blocks.append(likelihoods.combine(np.array(phreds).T * likelihoods.PHRED, members, len(members)))
        except InputError as error:
            raise InputError(f"in one population, {error}", path) from None
    if not blocks:
        raise InputError("the file has no SNPs", path)
    best, logs = zip(*blocks, strict=True)
    return np.concatenate(best), likelihoods.concatenate(logs)


def _phreds(number: int, line: str, individuals: int, path: Path) -> NDArray[np.float64]:
    """(individuals, 3), with NaN as a haploid's third value."""
    cells = line.split()
    if len(cells) != individuals:
        raise InputError(
            f"this row has {len(cells)} individuals, but the first has {individuals}", path, number
        )
    values = np.full((individuals, 3), np.nan)
    for i, cell in enumerate(cells):
        texts = cell.split(",")
        if len(texts) not in (2, 3) or not all(text.replace(".", "", 1).isdecimal() for text in texts):
            cause = f"individual {i + 1}: expected two or three Phred values, such as 0,3,30, not {cell!r}"
            raise InputError(cause, path, number)
        values[i, : len(texts)] = texts
    return values
