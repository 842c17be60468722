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
