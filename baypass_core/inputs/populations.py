"""What the table says about each population: its pool size, its place, and a column as numbers."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.sheets import plain
from baypass_core.inputs.tables import POOL_SIZE, Table
from baypass_core.model.parameters import MAX_POOL_SIZE
from baypass_core.names import folded, listing

# Without letter case and punctuation, so "Latitude (°N)" is "latituden".
DEGREE_HEADINGS = (
    re.compile(r"(decimal)?lat(itude)?(dd|deg(rees)?)?n?"),
    re.compile(r"(decimal)?(lon|long|lng|longitude)(dd|deg(rees)?)?e?"),
)
# Longitudes may also run from 0 to 360.
MAX_DEGREES = [[90], [360]]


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
