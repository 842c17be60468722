"""PoPoolation2's sync: contig, position, reference base, then A:T:C:G:N:deletion for each pool."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import NO_BASE, Block, Header, Source
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.layout import read_start, split
from baypass_core.inputs.tables.positions import HEADINGS, whole_numbers
from baypass_core.inputs.tables.sheets import find_heading
from baypass_core.inputs.tables.text import read_batches
from baypass_core.model.parameters import MAX_COUNT

ALLELES = np.array([*"ATCG", NO_BASE])
REFERENCES = {spelling: slot for slot, base in enumerate("ATCG") for spelling in (base, base.lower())}
FIELDS, N_FIELD = 6, 4
ABSENT = ("-", ".:.:.:.:.:.")
NO_READS = "0:0:0:0:0:0"

# Starting with a literal keeps these searches fast.
_ABSENT_POOLS = {
    b"-": re.compile(rb"-(?<![^\t\n]-)(?![^\t\n])"),
    b".": re.compile(rb"\.(?<![^\t\n]\.):\.:\.:\.:\.:\.(?![^\t\n])"),
}


def _is_site(cells: list[str]) -> bool:
    return len(cells) > 3 and any(cell.count(":") == FIELDS - 1 or cell in ABSENT for cell in cells[3:])


def read_header(path: Path, known: Collection[str] = ()) -> Header:
    """The number of pools, and their names if a header gives them."""
    separator, rows = read_start(path, _is_site)
    first = next((i for i, row in enumerate(rows) if _is_site(row.cells)), None)
    if first is None:
        raise InputError("expected contig, position, base and A:T:C:G:N:deletion", path, rows[0].line)
    columns, names = len(rows[first].cells) - 3, None
    for line, cells in rows[:first]:
        if len(cells) > 3 and find_heading(cells[1:2], HEADINGS["position"]) is not None:
            names = cells[3:]
            if len(names) != columns:
                raise InputError(f"the header names {len(names)} pools, but rows have {columns}", path, line)
        elif len(cells) > 3 and numbers.is_number(cells[1]) and ":" in cells[3]:
            raise InputError(f"expected A:T:C:G:N:deletion, not {cells[3]!r}", path, line)
        elif sum(cell in known for cell in cells) > 1:
            raise InputError("a header must start with three columns: #chr, pos and ref", path, line)
    return Header(columns, names, is_pileup=True, separator=separator, first_line=rows[first].line)


def read_blocks(source: Source) -> Iterator[Block]:
    """The pools' reads of two alleles, in blocks of sites."""
    header = source.header
    for line_numbers, lines in read_batches(source.path, header.first_line):
        sites = _split_sites(lines, header.separator)
        counts = _parse_plain(sites["pools"], header.columns)
        if counts is None:
            lines = [_respelled(*row, source) for row in zip(line_numbers, lines, strict=True)]
            sites = _split_sites(lines, "\t")
            counts = _parse_plain(sites["pools"], header.columns)
            assert counts is not None
        block = Block(source.by_population(counts), sites["contig"])
        block.positions = whole_numbers(sites["position"], line_numbers, "position", source.path).to_numpy()
        block.alleles = np.broadcast_to(ALLELES, (len(lines), len(ALLELES)))
        block.reference = sites["base"].replace_strict(REFERENCES, default=-1).to_numpy()
        yield block


def _split_sites(lines: list[str], separator: str) -> pl.DataFrame:
    texts = pl.Series(lines).str.strip_chars()
    if separator == " ":
        texts = texts.str.replace_all(r"\s+", "\t")
    parts = texts.str.splitn("\t", 4).struct.rename_fields(["contig", "position", "base", "pools"])
    return parts.struct.unnest().with_columns(pl.col("contig", "base").str.strip_chars())


def _parse_plain(pools: pl.Series, columns: int) -> NDArray[np.int32] | None:
    """(sites, pools, A T C G deletion) the fast way, or None unless all is plain and valid."""
    text = pools.str.join("\n").cast(pl.Binary).item()
    for mark, absent in _ABSENT_POOLS.items():
        if mark in text:
            text = absent.sub(NO_READS.encode(), text)
    punctuation = b"\t".join([b":" * (FIELDS - 1)] * columns)
    if text.translate(None, b"0123456789") != b"\n".join([punctuation] * len(pools)):
        return None
    fields = range(columns * FIELDS)
    with suppress(pl.exceptions.ComputeError):
        counts = pl.read_csv(
            text.replace(b"\t", b":"),
            has_header=False,
            separator=":",
            quote_char=None,
            schema={str(i): pl.Int32 for i in fields},
            columns=[i for i in fields if i % FIELDS != N_FIELD],
        ).to_numpy(order="fortran")
        if counts.max() <= MAX_COUNT:  # an empty field has become NaN, and fails this too
            return counts.T.reshape(columns, len(ALLELES), -1).transpose(2, 0, 1)
    return None


def _respelled(number: int, line: str, source: Source) -> str:
    """The line in plain form, or what is wrong with it."""
    cells, labels = split(line, source.header.separator), source.labels
    if not all(cells):
        raise InputError(f"column {cells.index('') + 1} is empty", source.path, number)
    if len(cells) != len(labels) + 3:
        first = source.header.first_line
        cause = f"this row has {len(cells)} columns, but line {first} has {len(labels) + 3}"
        raise InputError(cause, source.path, number)
    if "\t" in "".join(cells[:3]):
        raise InputError("the contig, the position or the base has a tab in it", source.path, number)
    pools = []
    for label, cell in zip(labels, cells[3:], strict=True):
        fields = (NO_READS if cell in ABSENT else cell).split(":")
        if len(fields) != FIELDS:
            raise InputError(f"pool {label}: expected A:T:C:G:N:deletion, not {cell!r}", source.path, number)
        try:
            pools.append(":".join(str(numbers.whole(field, MAX_COUNT)) for field in fields))
        except ValueError as error:
            raise InputError(f"pool {label}: the count {error}", source.path, number) from None
    return "\t".join(cells[:3] + pools)
