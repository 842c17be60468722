"""Long tables of places on the genome: a file of positions, PLINK's .bim or .map, a BED file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import MAX_POSITION, UNKNOWN_CHROMOSOME, Block, Reason, Source
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.layout import read_start, split_lines
from baypass_core.inputs.tables.sheets import find_heading
from baypass_core.inputs.tables.text import ending, read_batches, read_lines
from baypass_core.model.arrays import NO_ID

HEADINGS = {
    "contig": ("contig", "chr", "chrom", "chromosome", "scaffold", "seqname"),
    "position": ("position", "pos", "bp"),
    "ref": ("ref", "refallele", "allele1", "all1", "a1"),
    "alt": ("alt", "altallele", "allele2", "all2", "a2"),
    "id": ("id", "snp", "snpid", "name", "marker", "rsid"),
}
WHOLE_NUMBERS = ("position", "start", "end")
OPTIONAL = ("id", "name", "type", "attributes", "surplus")


def read_columns(
    path: Path, columns: Mapping[str, int], separator: str, first_line: int = 1, size: int = 2**20
) -> Iterator[pl.DataFrame]:
    """Stream some columns of a long table, from about `size` characters at a time."""
    for line_numbers, lines in read_batches(path, first_line, size):
        cells = split_lines(pl.Series(lines), separator)
        yield take_columns(cells, columns, pl.Series(values=line_numbers, dtype=pl.Int64), path)


def take_columns(cells: pl.Series, columns: Mapping[str, int], lines: pl.Series, path: Path) -> pl.DataFrame:
    """Named columns from each line's cells, and a column `line`. Those in WHOLE_NUMBERS are checked."""
    frame = {"line": lines}
    for name, column in columns.items():
        values = cells.list.get(column, null_on_oob=True).str.strip_chars().fill_null("")
        if name not in OPTIONAL and (is_absent := values == "").any():
            raise InputError(f"column {column + 1}, the {name}, is missing", path, lines.filter(is_absent)[0])
        frame[name] = whole_numbers(values, lines, name, path) if name in WHOLE_NUMBERS else values
    return pl.DataFrame(frame)


def whole_numbers(cells: pl.Series, lines: Any, name: str, path: Path) -> pl.Series:
    """Cells as positions. `lines` are their numbers, and `name` is what a message calls one."""
    values = cells.cast(pl.Int64, strict=False)
    unusual = (~values.is_between(0, MAX_POSITION)).fill_null(True).arg_true()
    parsed = []
    for i in unusual:
        try:
            parsed.append(numbers.whole(cells[i], MAX_POSITION))
        except ValueError as error:
            raise InputError(f"the {name} {error}", path, lines[i]) from None
    return values.scatter(unusual, parsed) if parsed else values


def read_plink_sites(path: Path, size: int = 2**20) -> Iterator[pl.DataFrame]:
    """A .bim, or a .map, which has no alleles. PLINK excludes the SNPs at negative positions."""
    names = ["contig", "id", "cM", "bp", *(["alt", "ref"] if ending(path) == ".bim" else [])]
    if len(next(read_lines(path), (0, ""))[1].split()) == len(names) - 1:
        names = [*names[:2], *names[3:], "surplus"]
    columns = {name: column for column, name in enumerate(names) if name != "cM"}
    for sites in read_columns(path, columns, " ", size=size):
        for line in sites.filter(pl.col("surplus") != "")["line"] if "surplus" in sites else ():
            raise InputError("this line has more columns than the first, which lacks one", path, line)
        position = whole_numbers(sites["bp"].str.strip_prefix("-"), sites["line"], "position", path)
        excluded = sites["bp"].str.starts_with("-")
        position *= ~(excluded | sites["contig"].is_in(UNKNOWN_CHROMOSOME))
        yield sites.with_columns(position=position, excluded=excluded)


def _is_place(cells: list[str]) -> bool:
    return any(map(numbers.is_number, cells[1:])) or _is_joined(cells)


def _is_joined(cells: list[str]) -> bool:
    """Whether a row starts with contig and position in one cell, as in chr1:100."""
    return bool(cells) and ":" in cells[0] and numbers.is_number(cells[0].rpartition(":")[2])


def _are_alleles(cells: list[str]) -> bool:
    return len(cells) == 2 and all(re.fullmatch(r"[ACGTN*.-]+|[0-4]", cell.upper()) for cell in cells)


def _find_columns(path: Path) -> tuple[dict[str, int], str, int]:
    """The columns by name, the separator, and the first line of data."""
    separator, rows = read_start(path, _is_place)
    for i, (_, headings) in enumerate(rows[:-1]):
        found = {name: find_heading(headings, spellings) for name, spellings in HEADINGS.items()}
        if found["contig"] is not None and found["position"] is not None:
            row_names = all(len(row.cells) == len(headings) + 1 for row in rows[i + 1 :])
            if None in (found["ref"], found["alt"]):
                found["ref"] = found["alt"] = None
            columns = {name: column + row_names for name, column in found.items() if column is not None}
            return columns, separator, rows[i + 1].line

    data = [row for row in rows if _is_place(row.cells)]
    if not data:
        raise InputError("expected a contig and a position on each line", path, rows[0].line)
    line, cells = data[0]
    columns = {"contig": 0, "position": 1}
    if len(cells) == 1 or not numbers.is_number(cells[1]):
        joined = [row for row in data if _is_joined(row.cells)]
        if joined and joined[0].line == line:
            return {"place": 0} | ({"ref": 1, "alt": 2} if _are_alleles(cells[1:3]) else {}), separator, line
    if len(cells) >= 9 and _are_alleles(cells[3:5]):  # a VCF's first columns, as in LEA's .vcfsnp
        columns |= {"id": 2, "ref": 3, "alt": 4}
    elif _are_alleles(cells[2:4]):
        columns |= {"ref": 2, "alt": 3}
    elif ending(path) == ".bed" and any(map(numbers.is_number, cells[2:3])):
        columns |= {"start": 1, "position": 2} | ({"id": 3} if len(cells) > 3 else {})
    elif any(map(numbers.is_number, cells[2:4])):
        cause = "several columns could be the position; add a header that names contig and position"
        raise InputError(cause, path, line)
    return columns, separator, line


def read_positions(path: Path) -> Iterator[pl.DataFrame]:
    """A positions file in batches, with contig, position and line, and perhaps ref, alt and id."""
    top = next(read_lines(path), (0, ""))[1].split()
    if ending(path) in (".map", ".bim") and any(map(numbers.is_number, top[2:3])):
        yield from read_plink_sites(path)
        return
    for frame in read_columns(path, *_find_columns(path)):
        if "start" in frame and len(wrong := frame.filter(pl.col("position") != pl.col("start") + 1)):
            raise InputError(
                "a SNP's interval must be one base: BED writes 100 as 99 100", path, wrong["line"][0]
            )
        places = (
            split_places(frame["place"], frame["line"], "^(.+):([^:]*)$", path) if "place" in frame else {}
        )
        yield frame.with_columns(**places)


def split_places(places: pl.Series, lines: pl.Series, pattern: str, path: Path) -> dict[str, pl.Series]:
    """The contigs and positions in cells such as chr1:100, which are the pattern's two groups."""
    contigs, positions = places.str.extract_groups(pattern).struct.unnest()
    for row in contigs.is_null().arg_true():
        raise InputError(f"expected contig:position, not {places[row]!r}", path, lines[row])
    return {"contig": contigs, "position": whole_numbers(positions, lines, "position", path)}


def with_positions(blocks: Iterable[tuple[Block, Any]], source: Source) -> Iterator[tuple[Block, Any]]:
    """Blocks, each beside its reader's values, with what the source's positions file says of them."""
    if source.positions is None:
        yield from blocks
        return
    frames, rows = read_positions(source.positions), 0
    waiting = next(frames)
    for block, values in blocks:
        while len(waiting) < len(block.counts):
            if (more := next(frames, None)) is None:
                cause = f"has {rows + len(waiting):,} positions, but {source.path} has more rows"
                raise InputError(cause, source.positions)
            waiting = pl.concat([waiting, more])
        own, waiting = waiting[: len(block.counts)], waiting[len(block.counts) :]
        rows += len(own)
        block.contigs, block.positions = own["contig"], own["position"].to_numpy()
        block.alleles = own["ref", "alt"].to_numpy() if "ref" in own else block.alleles
        if "excluded" in own:
            block.reject(own["excluded"].to_numpy(), Reason.FAILED_FILTER)
        if "id" in own:
            theirs, block.ids = block.ids, own["id"].replace(["", "NA"], NO_ID).to_numpy()
            if theirs is not None and not set(theirs).isdisjoint(block.ids[block.ids != theirs]):
                raise InputError(f"its SNPs are in another order than in {source.path}", source.positions)
        yield block, values
    if (rest := next(filter(len, chain([waiting], frames)), None)) is not None:
        cause = f"there are more positions than the {rows:,} rows of {source.path}"
        raise InputError(cause, source.positions, rest["line"][0])
