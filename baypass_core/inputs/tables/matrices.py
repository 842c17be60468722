"""Small files of numbers with a column per population: Ω, and BayPass's covariates and pool sizes."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.layout import Row, read_rows, total, trimmed
from baypass_core.model.checks import check_omega
from baypass_core.model.parameters import MAX_COVARIATES, MAX_POOL_SIZE, MAX_POPULATIONS
from baypass_core.names import listing, match_names


def _is_numeric(cells: list[str]) -> bool:
    """Numbers, perhaps beside a name and a note."""
    values = sum(map(numbers.is_value, cells))
    return values >= max(len(cells) - 2, 2) or (len(cells) == 2 and numbers.is_value(cells[1]))


def read_numeric_rows(path: Path) -> list[Row]:
    """Rows without the title above them."""
    found = read_rows(path, total(_is_numeric))
    rows = [Row(line, trimmed(cells)) for line, cells in found]
    width = len(rows[-1].cells)
    for start, (_, cells) in enumerate(rows):
        if len(cells) >= max(width - 1, 2) or 2 * sum(map(numbers.is_value, cells)) > len(cells):
            return rows[start:]
    return rows


def as_matrix(
    rows: list[Row], width: int, path: Path, parse: Callable[[str, set[str]], float]
) -> NDArray[Any]:
    """Rows of `width` cells as numbers. `parse` takes a cell and the decimal marks of the file."""
    marks = numbers.decimal_marks(cell for row in rows for cell in row.cells)
    values = []
    for line, cells in rows:
        if len(cells) != width:
            cause = f"this row has {len(cells)} values, but there are {width} populations"
            raise InputError(cause, path, line)
        try:
            values.append([parse(cell, marks) for cell in cells])
        except ValueError as error:
            raise InputError(str(error), path, line) from None
    return np.array(values)


def _read_by_population(path: Path, populations: int) -> tuple[list[Row], NDArray[np.float64]]:
    rows = read_numeric_rows(path)
    if len(rows) > MAX_COVARIATES:
        raise InputError(f"there are {len(rows):,} rows; the limit is {MAX_COVARIATES:,}", path)
    if len(rows) == populations != len(rows[0].cells):
        raise InputError("the populations must be the columns of this file, but they are its rows", path)

    def parse(cell: str, marks: set[str]) -> float:
        return np.nan if numbers.is_missing(cell) else numbers.real(cell, marks)

    return rows, as_matrix(rows, populations, path, parse)


def read_covariates(path: Path, populations: int) -> NDArray[np.float64]:
    """(covariates, populations), NaN where the file says NA."""
    rows, values = _read_by_population(path, populations)
    for row, covariate in zip(rows, values, strict=True):
        if len(set(covariate[~np.isnan(covariate)])) < 2:
            raise InputError("this covariate is constant", path, row.line)
        for j in numbers.no_data_codes(covariate):
            raise InputError(f"population {j + 1}: {row.cells[j]} {numbers.NO_DATA_ADVICE}", path, row.line)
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
    rows = read_numeric_rows(path)
    found = sum(len(row.cells) for row in rows)
    if found != populations and not all(map(numbers.is_value, rows[0].cells)):
        raise InputError("expected only the pool sizes, in one row or one column", path, rows[0].line)
    if found != populations:
        raise InputError(f"there are {found} pool sizes, but {populations} pools", path)
    width = populations if len(rows) == 1 else 1
    sizes = as_matrix(rows, width, path, lambda cell, _: numbers.whole(cell, MAX_POOL_SIZE, least=1))
    return sizes.ravel().astype(np.int32)


def _by_name(rows: list[Row], path: Path) -> dict[str, Row] | None:
    """Each population's row of values, if one column and the header hold the same names."""
    (_, header), *body = rows
    # A bare matrix also repeats its first row in its first column, but has a number in the corner.
    if len(body) < 2 or (len(header) == len(rows) and numbers.is_number(header[0])):
        return None
    header = [""] * (len(body[0].cells) == len(header) + 1) + header
    for key, names in enumerate(zip(*(row.cells for row in body), strict=False)):
        spellings = match_names(header[:key] + header[key + 1 :], names)
        places = {spellings[cell]: i for i, cell in enumerate(header) if cell in spellings and i != key}
        others = [i for i in range(len(header)) if i != key and i not in places.values()]
        # A further column of numbers would be a population that has no row.
        is_whole = not any(numbers.is_number(cell) for i in others for cell in body[0].cells[i : i + 1])
        if len(places) == len(body) and is_whole:
            by_name = dict(zip(names, body, strict=True))
            for line, cells in body:
                if not max(places.values()) < len(cells) <= len(header):
                    raise InputError(f"this row has {len(cells)} cells, not {len(header)}", path, line)
            ordered = ((name, *by_name[name]) for name in places)
            return {name: Row(line, [cells[i] for i in places.values()]) for name, line, cells in ordered}
    return None


def read_omega_file(path: Path) -> tuple[list[str] | None, NDArray[np.float64]]:
    """Ω and its populations, which are None for BayPass's bare matrix."""
    rows = read_numeric_rows(path)
    if len(rows) > MAX_POPULATIONS + 1:
        raise InputError(f"Ω has {len(rows):,} rows; the limit is {MAX_POPULATIONS:,} populations", path)
    names = None
    if by_name := _by_name(rows, path):
        rows = list(by_name.values())
        # The apostrophe keeps a spreadsheet from running a name in omega.tsv as a formula.
        names = [re.sub(r"^'(?=\s*[=+\-@])", "", name) for name in by_name]
    if names is None and not all(map(numbers.is_number, rows[0].cells)):
        cause = "expected only numbers, or the same population names in the header and in the first column"
        raise InputError(cause, path, rows[0].line)
    if len(rows[0].cells) != len(rows):
        cause = f"Ω must be square, but it has {len(rows)} rows and this one has {len(rows[0].cells)} values"
        raise InputError(cause, path, rows[0].line)
    matrix = as_matrix(rows, len(rows), path, numbers.real)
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
    place = {found: names.index(name) for name, found in match_names(names, wanted).items()}
    if absent := [name for name in wanted if name not in place]:
        raise InputError(f"Ω lacks {listing(absent)}; its populations are {listing(names)}", path)
    order = [place[name] for name in wanted]
    return omega[np.ix_(order, order)]
