"""LEA's .lfmm: a row per individual and a column per SNP, with 0, 1 or 2 copies of the second allele."""

import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import BLOCK_CELLS, Block, Header, Source
from baypass_core.inputs.formats import individuals
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.positions import with_positions
from baypass_core.inputs.tables.text import SEPARATORS, read_lines
from baypass_core.model.parameters import slices

MAX_LINE = 10**8
MISSING = 9
AS_SPACES = str.maketrans(dict.fromkeys(SEPARATORS + '"', " "))


def read_header(path: Path, known: Collection[str] = ()) -> Header:
    rows = sum(1 for _ in read_lines(path, MAX_LINE))
    if not rows:
        raise InputError("the file is empty", path)
    return Header(rows)


def _doses(number: int, line: str, path: Path) -> NDArray[np.int8]:
    """One individual's doses, negative where missing."""
    text = line.translate(AS_SPACES)
    letters = np.frombuffer(text.replace("-9", "9").replace("NA", "9").encode(), np.int8)
    is_value = letters != ord(" ")
    doses = letters[is_value] - ord("0")
    if (is_value[1:] & is_value[:-1]).any() or not np.isin(doses, (0, 1, 2, MISSING)).all():
        cells = text.split()
        values = {cell: _dose(cell) for cell in dict.fromkeys(cells)}
        if wrong := next((cell for cell, value in values.items() if value is None), None):
            cause = f"column {cells.index(wrong) + 1:,} holds {wrong[:30]!r}, but expected 0, 1, 2, or 9"
            raise InputError(f"{cause} for missing; an .lfmm file has no header and no names", path, number)
        doses = np.array([values[cell] for cell in cells], np.int8)
    return np.where(doses == MISSING, np.int8(-1), doses)


def _dose(cell: str) -> int | None:
    if numbers.is_missing(cell):
        return MISSING
    value = numbers.as_float(cell) if numbers.is_number(cell) else None
    return abs(int(value)) if value in (0, 1, 2, MISSING, -MISSING) else None


def read_blocks(source: Source) -> Iterator[Block]:
    """Blocks of SNPs. The values are first copied to disk as bytes, since a block needs some of every row."""
    path, samples, snps, largest = source.path, source.header.columns, 0, 0
    with tempfile.TemporaryFile() as scratch:
        for number, line in read_lines(path, MAX_LINE):
            doses = _doses(number, line, path)
            snps, largest = snps or len(doses), max(largest, int(doses.max(initial=0)))
            if len(doses) != snps or not snps:
                cause = f"this row has {len(doses):,} values, but the first has {snps:,}"
                raise InputError(cause, path, number)
            scratch.write(doses.tobytes())
        scratch.flush()
        if largest == 1 and not source.inbred:
            raise InputError("no value is 2; if each individual is one chromosome, set inbred: true", path)

        rows = np.memmap(scratch, np.int8, "r", shape=(samples, snps))
        parts = list(slices(snps, max(BLOCK_CELLS // samples, 1)))
        blocks = with_positions((Block.of_zeros(len(range(snps)[part]), source) for part in parts), source)
        for block, part in zip(blocks, parts, strict=True):
            doses = np.array(rows[:, part]).T
            individuals.count_doses(block, np.where(doses == 1, 2, doses) if largest == 1 else doses, source)
            yield block
