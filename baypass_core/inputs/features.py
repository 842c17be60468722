"""Intervals on the genome from a BED, GFF3 or GTF file, for masks and for genes."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.layout import LAYOUT_LINES, find_separator, split_lines, total
from baypass_core.inputs.positions import take_columns
from baypass_core.inputs.text import read_batches, read_lines

BED_COLUMNS = {"contig": 0, "start": 1, "end": 2, "name": 3}
GFF_COLUMNS = {"contig": 0, "type": 2, "start": 3, "end": 4, "attributes": 8}
NOT_A_FEATURE = r'^[\s"]*(?:#|(?:track|browser)(?: +[a-zA-Z]|[\s,;]*$))'
SEQUENCES = r"^\s*(?:##FASTA|>)"


def _is_bed(cells: list[str]) -> bool:
    return len(cells) >= 3 and all(map(numbers.is_number, cells[1:3]))


def _is_gff(cells: list[str]) -> bool:
    return len(cells) >= 8 and cells[6] in ("+", "-", ".", "?") and any(map(numbers.is_number, cells[3:5]))


def _find_layout(path: Path) -> tuple[dict[str, int], str, int]:
    """The columns, the separator and the first line of features. The content tells the format."""
    lines = takewhile(lambda line: not re.match(SEQUENCES, line[1]), read_lines(path))
    start = list(islice((line for line in lines if not re.match(NOT_A_FEATURE, line[1])), LAYOUT_LINES))
    separator, rows = find_separator(start, total(lambda cells: _is_bed(cells) or _is_gff(cells)))
    for line, cells in rows:
        if _is_gff(cells) and separator == " ":
            raise InputError("the columns of GFF3 and GTF must be separated by tabs", path, line)
        if _is_gff(cells) or _is_bed(cells):
            columns = GFF_COLUMNS if _is_gff(cells) else BED_COLUMNS
            # A title or a header is passed over, but not a faulty feature.
            for earlier, found in rows:
                ends = found[columns["start"] : columns["end"] + 1]
                if len(found) == len(cells) and any(map(numbers.is_number, ends)):
                    return columns, separator, earlier
    cause = "expected a contig, a start and an end on each line (BED), or the 9 columns of GFF3 or GTF"
    raise InputError(cause, path, rows[0].line if rows else None)


def read_features(path: Path) -> Iterator[pl.DataFrame]:
    """Batches with contig, start and end, counted from 1 with both ends inside.

    A BED file adds name; GFF3 and GTF add type and attributes.
    """
    columns, separator, first_line = _find_layout(path)
    any_bases = False
    for line_numbers, lines in read_batches(path, first_line):
        batch = pl.DataFrame({"line": line_numbers, "text": lines}, {"line": pl.Int64, "text": pl.String})
        is_past = batch["text"].str.contains(SEQUENCES).cum_max()
        batch = batch.filter(~is_past & ~pl.col("text").str.contains(NOT_A_FEATURE))
        features = _parse(batch, columns, separator, path)
        any_bases |= len(features) > 0
        yield features
        if is_past.any():
            break
    if not any_bases:
        raise InputError("no interval holds a base; BED writes position 100 as 99 100", path, first_line)


def _parse(batch: pl.DataFrame, columns: dict[str, int], separator: str, path: Path) -> pl.DataFrame:
    cells, is_bed = split_lines(batch["text"], separator), columns is BED_COLUMNS
    if is_bed and separator == "\t" and (is_short := cells.list.len() < 3).any():  # BED may mix in spaces
        cells = split_lines(batch["text"], " ").zip_with(is_short, cells)
    features = take_columns(cells, columns, batch["line"], path)
    if len(wrong := features.filter(pl.col("end") < pl.col("start"))):
        raise InputError("the end is below the start", path, wrong["line"][0])
    if is_bed:  # an interval of no length is an insertion between two bases
        return features.filter(pl.col("end") > pl.col("start")).with_columns(pl.col("start") + 1).drop("line")
    return features.with_columns(contig=unescaped(features["contig"])).drop("line")


def unescaped(texts: pl.Series) -> pl.Series:
    """The texts with GFF3's escapes, such as %3B, as their characters."""
    escaped = texts.filter(texts.str.contains("%", literal=True)).unique()
    return texts.replace({text: unquote(text) for text in escaped})
