"""Ω from a file: BayPass's bare matrix, or one with the populations' names."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.layout import Row
from baypass_core.inputs.matrices import as_matrix, read_numeric_rows
from baypass_core.model.checks import check_omega
from baypass_core.model.parameters import MAX_POPULATIONS
from baypass_core.names import listing, match_names


def _omega_names(rows: list[Row]) -> list[str] | None:
    (_, header), *body = rows
    # A bare matrix also repeats its first row in its first column, but has a number in the corner.
    if len(body) < 2 or (len(header) == len(rows) and numbers.is_number(header[0])):
        return None
    names = header[-len(body) :]
    return names if sorted(set(names)) == sorted(row.cells[0] for row in body) else None


def read_omega_file(path: Path) -> tuple[list[str] | None, NDArray[np.float64]]:
    """Ω and its populations, which are None for BayPass's bare matrix."""
    rows = read_numeric_rows(path)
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
