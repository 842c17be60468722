"""The groups of contigs that the config names: their pool sizes, and each individual's ploidy on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.config.inputs import InputSettings
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Header, Ploidy
from baypass_core.inputs.filters.regions import PlaceFilter
from baypass_core.inputs.formats.ploidy import COPIES, SEXES, UNKNOWN, bare
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.joining import Join
from baypass_core.inputs.tables.populations import POOL_SIZE, Table, sizes_under
from baypass_core.inputs.tables.sheets import find_heading, plain
from baypass_core.names import folded

SEX_CHROMOSOMES = ("x", "y", "z", "w")


class NamedGroup(NamedTuple):
    """One entry of `contig_groups`, applied to the study's populations."""

    name: str
    pool_sizes: NDArray[np.int32]
    # For each genotype file, if the group is a sex chromosome and the samples have a sex.
    ploidies: list[Ploidy]
    # What is taken for its chromosomes, in a sentence; empty if they are as in the rest of the genome.
    note: str


def read_groups(
    settings: InputSettings, join: Join, names: Sequence[str], sizes: NDArray[np.int32], headers: list[Header]
) -> list[NamedGroup]:
    """The config's groups, for a study with these populations and pool sizes."""
    table, groups = join.table, []
    for name, places in (settings.contig_groups or {}).items():
        # A group of one contig also goes by that contig's name.
        spellings = [name, *places.contigs] if len(places.contigs) == 1 else [name]
        column = find_heading(table.headings, [plain(POOL_SIZE + one) for one in spellings])
        kind = next((key for one in spellings if (key := bare(plain(one))) in SEX_CHROMOSOMES), None)
        own, ploidies, notes = sizes, [], []
        if column is not None:
            own = _pool_sizes(table, table.headings[column], names, sizes)
            notes.append(f"On {name}, the pools' sizes are those of {table.headings[column]}.")
        elif kind and sizes.any():
            notes.append(f"On {name}, pools keep their size. To change it, add {POOL_SIZE}_{name}.")
        if kind and not sizes.all() and (sexes := _sexes(join, headers)):
            ploidies = [Ploidy(PlaceFilter(places), np.array(COPIES[kind], np.int8)[each]) for each in sexes]
            males, females, _ = (("no copy", "one copy", "two")[copies] for copies in COPIES[kind])
            notes.append(f"Of {name}, males have {males} and females have {females}, by the column sex.")
        groups.append(NamedGroup(name, own, ploidies, " ".join(notes)))
    return groups


def _pool_sizes(
    table: Table, heading: str, names: Sequence[str], usual: NDArray[np.int32]
) -> NDArray[np.int32]:
    """A group's column of pool sizes. A pool with an empty cell keeps its usual size."""
    sizes = sizes_under(table, heading, names)
    if (is_wrong := (sizes > 0) & (usual == 0)).any():
        raise table.error(names[is_wrong.argmax()], heading, f"this is not a pool, as it has no {POOL_SIZE}")
    return np.where(sizes, sizes, usual)


def _sexes(join: Join, headers: list[Header]) -> list[NDArray[np.intp]]:
    """The sex of each file's columns, from the sample map or else from a .fam; nothing without either."""
    sheet = join.sheet
    if not sheet or (column := find_heading(sheet.headings, ("sex", "gender"))) is None:
        return [np.array(header.sexes) for header in headers if header.sexes]
    cells = [folded(cell).removesuffix(".0") for cell in sheet.columns[column]]
    for row, cell in zip(sheet.rows, cells, strict=True):
        if cell not in SEXES and not numbers.is_missing(cell):
            cause = f"sex is {row.cells[column]!r}, but expected M, F, male, female or NA"
            raise InputError(cause, sheet.path, row.line)
    if "0" in cells and "2" not in cells and "1" in cells:
        raise InputError("sex holds 0 and 1, and either could be male; write M and F", sheet.path)
    sexes = np.array([*(SEXES.get(cell, UNKNOWN) for cell in cells), UNKNOWN])
    return [sexes[rows] for rows in join.rows]
