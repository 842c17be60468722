"""Contrasts from a table's columns: two groups of populations, in the user's words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import numbers, populations
from baypass_core.inputs.tables import Table
from baypass_core.model.parameters import MAX_COVARIATES
from baypass_core.names import listing, repeated

Groups = tuple[list[str], list[str]]


class Contrast(NamedTuple):
    name: str
    # −1, 0 or 1 for each population.
    signs: NDArray[np.int8]
    # What the groups −1 and 1 are called.
    levels: list[str]


def read_contrasts(
    table: Table, entries: Sequence[str | dict[str, Groups]], names: Sequence[str]
) -> list[Contrast]:
    contrasts: list[Contrast] = []
    for entry in entries:
        if isinstance(entry, str):
            contrasts += (whole_column(table, heading, names) for heading in table.matching(entry))
        else:
            contrasts += (_chosen(table, heading, groups, names) for heading, groups in entry.items())
    if twice := repeated(contrast.name for contrast in contrasts):
        raise InputError(f"contrasts: {twice[0]} is listed twice")
    if len(contrasts) > MAX_COVARIATES:
        raise InputError(f"contrasts: there are {len(contrasts):,}; the limit is {MAX_COVARIATES:,}")
    return contrasts


def whole_column(table: Table, heading: str, names: Sequence[str]) -> Contrast:
    """−1 and 1 for the lower and the higher of two values; 0 where missing, or 0 beside −1 and 1."""
    cells = _given(table.cells(heading, names))
    if len(distinct := set(map(numbers.comparable, cells))) > 2 and distinct != {-1, 0, 1}:
        cause = f"the contrast {heading} needs two values, or -1, 0 and 1, not {listing(cells)}"
        raise InputError(f"{cause}; choose two, as in {{{heading}: [{cells[0]}, {cells[1]}]}}", table.label)
    values = populations.covariate(table, heading, names)
    low, high = np.nanmin(values), np.nanmax(values)
    levels = populations.levels(table, heading, names) or [f"{low:g}", f"{high:g}"]
    return Contrast(heading, (values == high).astype(np.int8) - (values == low), levels)


def _chosen(table: Table, heading: str, groups: Groups, names: Sequence[str]) -> Contrast:
    cells = table.cells(heading, names)
    there = set(map(numbers.comparable, _given(cells)))
    if absent := [word for group in groups for word in group if numbers.comparable(word) not in there]:
        cause = f"no scanned population has the {heading} {listing(absent)}"
        raise InputError(f"{cause}; there are {listing(_given(cells))}", table.label)
    first, second = (set(map(numbers.comparable, group)) for group in groups)
    if both := [word for word in groups[0] if numbers.comparable(word) in second]:
        raise InputError(f"contrasts: {heading} has {listing(both)} in both groups")
    signs = [(value in first) - (value in second) for value in map(numbers.comparable, cells)]
    high, low = map("+".join, groups)
    return Contrast(f"{heading}_{high}_vs_{low}", np.array(signs, np.int8), [low, high])


def _given(cells: list[str]) -> list[str]:
    return [cell for cell in dict.fromkeys(cells) if not numbers.is_missing(cell)]
