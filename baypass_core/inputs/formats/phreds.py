"""BayPass's file of genotype likelihoods."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.formats import individuals
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.text import read_batches, read_lines
from baypass_core.model.arrays import stacked
from baypass_core.model.parameters import MAX_POPULATIONS
from baypass_core.names import listing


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
        blocks.append(individuals.combine(np.array(phreds).T * individuals.PHRED, members, len(members)))
    if not blocks:
        raise InputError("the file has no SNPs", path)
    best, logs = zip(*blocks, strict=True)
    return np.concatenate(best), stacked(logs)


def _phreds(number: int, line: str, individuals: int, path: Path) -> NDArray[np.float64]:
    """(individuals, 3), with NaN as a haploid's third value."""
    cells = line.split()
    if len(cells) != individuals:
        cause = f"this row has {len(cells)} individuals, but the first has {individuals}"
        raise InputError(cause, path, number)
    values = np.full((individuals, 3), np.nan)
    for i, cell in enumerate(cells):
        texts = cell.split(",")
        if len(texts) not in (2, 3) or not all(text.replace(".", "", 1).isdecimal() for text in texts):
            cause = f"individual {i + 1}: expected two or three Phred values, such as 0,3,30, not {cell!r}"
            raise InputError(cause, path, number)
        values[i, : len(texts)] = texts
    return values
