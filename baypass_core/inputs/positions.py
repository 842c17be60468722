"""Long tables of places on the genome: a counts file's positions, a .bim, a BED file."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.blocks import MAX_POSITION, Block
from baypass_core.inputs.layout import read_start, split_lines
from baypass_core.inputs.sheets import find_heading
from baypass_core.inputs.text import read_batches
from baypass_core.model.arrays import NO_ID

HEADINGS = {
    "contig": ("contig", "chr", "chrom", "chromosome", "scaffold", "seqname"),
    "position": ("position", "pos", "bp"),
    "ref": ("ref", "refallele", "allele1", "all1", "a1"),
    "alt": ("alt", "altallele", "allele2", "all2", "a2"),
    "id": ("id", "snp", "snpid", "name", "marker", "rsid"),
}
WHOLE_NUMBERS = ("position", "start", "end")


def read_columns(
    path: Path, columns: Mapping[str, int], separator: str, first_line: int = 1
) -> Iterator[pl.DataFrame]:
    """Stream some columns of a long table, with a column `line`; those in WHOLE_NUMBERS are checked."""
    for line_numbers, lines in read_batches(path, first_line, size=2**20):
        cells = split_lines(pl.Series(lines), separator)
        frame = {"line": pl.Series(values=line_numbers, dtype=pl.Int64)}
        for name, column in columns.items():
            values = cells.list.get(column, null_on_oob=True).str.strip_chars().fill_null("")
            if name == "id":
                values = values.replace(["", "NA"], NO_ID)
            if (absent := values == "").any():
                raise InputError(
                    f"column {column + 1}, the {name}, is missing", path, line_numbers[absent.arg_true()[0]]
                )
            frame[name] = (
                whole_numbers(values, frame["line"], name, path) if name in WHOLE_NUMBERS else values
            )
        yield pl.DataFrame(frame)


def whole_numbers(cells: pl.Series, lines: Any, name: str, path: Path) -> pl.Series:
    values = cells.cast(pl.Int64, strict=False)
    unusual = (~values.is_between(0, MAX_POSITION)).fill_null(True).arg_true()
    parsed = []
    for i in unusual:
        try:
            parsed.append(numbers.whole(cells[i], MAX_POSITION))
        except ValueError as error:
            raise InputError(f"the {name} {error}", path, lines[i]) from None
    return values.scatter(unusual, parsed) if parsed else values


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
    elif any(map(numbers.is_number, cells[2:4])):
        cause = "several columns could be the position; add a header that names contig and position"
        raise InputError(cause, path, line)
    return columns, separator, line


class Positions:
    """Hands out a positions file's rows in step with its counts."""

    def __init__(self, path: Path, counts: Path) -> None:
        self._path, self._counts, self._taken = path, counts, 0
        self._frames = map(self._split_places, read_columns(path, *_find_columns(path)))
        self._waiting = next(self._frames)
        self.has_alleles = "ref" in self._waiting.columns

    def _split_places(self, frame: pl.DataFrame) -> pl.DataFrame:
        if "place" not in frame.columns:
            return frame
        contigs, positions = frame["place"].str.extract_groups("^(.+):([^:]*)$").struct.unnest()
        if len(wrong := frame.filter(contigs.is_null())):
            cause = f"expected contig:position, not {wrong['place'][0]!r}"
            raise InputError(cause, self._path, wrong["line"][0])
        positions = whole_numbers(positions, frame["line"], "position", self._path)
        return frame.with_columns(contig=contigs, position=positions)

    def fill(self, block: Block) -> None:
        """Give a block the next rows' contigs and positions, and their alleles and names if there are any."""
        count = len(block.counts)
        while len(self._waiting) < count:
            more = next(self._frames, None)
            if more is None:
                rows = self._taken + len(self._waiting)
                raise InputError(f"has {rows:,} positions, but {self._counts} has more rows", self._path)
            self._waiting = pl.concat([self._waiting, more])
        frame, self._waiting = self._waiting[:count], self._waiting[count:]
        self._taken += count
        block.contigs, block.positions = frame["contig"], frame["position"].to_numpy()
        block.alleles = frame.select("ref", "alt").to_numpy() if self.has_alleles else None
        block.ids = frame["id"].to_numpy() if "id" in frame.columns else None

    def check_used_up(self) -> None:
        rest = self._waiting if len(self._waiting) else next(self._frames, None)
        if rest is not None:
            cause = f"there are more positions than the {self._taken:,} rows of {self._counts}"
            raise InputError(cause, self._path, rest["line"][0])
