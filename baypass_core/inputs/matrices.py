"""Small files of numbers with a column per population: BayPass's covariates, contrasts and pool sizes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.layout import Row, read_rows, total, trimmed
from baypass_core.model.parameters import MAX_COVARIATES, MAX_POOL_SIZE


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
