"""VCF and BCF files, as records. htslib decodes the samples' values."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from itertools import chain, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Block, Header, Source
from baypass_core.inputs.formats import vcf_fields, vcf_sites
from baypass_core.inputs.formats.vcf_fields import Fields, Group
from baypass_core.inputs.formats.vcf_sites import Records
from baypass_core.inputs.tables.numbers import MISSING
from baypass_core.inputs.tables.positions import whole_numbers
from baypass_core.inputs.tables.text import BATCH_CHARACTERS, read_batches, read_lines, unpacked
from baypass_core.stores.store import power_of_two_below

MAX_LINE = 10**8
# So many records are searched for fields that the header fails to declare.
FIRST_RECORDS = 200
CELLS_AT_ONCE = 2**13
COLUMNS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"
INVALID = "this is not a valid VCF"
# NA and the like, as a whole value or allele.
_WORDS = "|".join(word for word in sorted(MISSING) if "n" in word)
NOT_AVAILABLE = re.compile(rf"(?<![^\t:,/|])(?:{_WORDS})(?![^\t:,/|])", re.IGNORECASE)

# What htslib cannot read is reported in the product's own words.
cyvcf2.cyvcf2.set_htslib_log_level(0)


@contextmanager
def _bcf_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"the file is truncated or damaged: {str(error).splitlines()[0]}", path) from error


def _declared_types(meta: list[str]) -> dict[str, str]:
    found = (re.match(r"##FORMAT=<(?=.*?\bID=([^,>]+))(?=.*?\bType=(\w+))", line[:1000]) for line in meta)
    return {match[1]: match[2] for match in found if match}


def _is_cut(line: str) -> bool:
    """Whether a record's last sample stops short of the others' values."""
    cells = line.rstrip().split("\t")[9:] or ["."]
    *others, last = (len(re.findall(r"[^:,/|]+", cell)) for cell in cells)
    return cells[-1] not in (".", "./.") and (last < max(others, default=0) or cells[-1][-1] in ":,/|")


def _with_blocks_filled(lines: list[str], blocks: dict[int, tuple[str, int, dict[str, str]]]) -> list[str]:
    """The records, with a sample's call and depth wherever one of VCF 4.5's reference blocks implies them.

    `blocks` holds the contig, the end and those values for each column's latest block, and is updated.
    """
    rows = [line.split("\t") for line in lines]
    for row in (row for row in rows if row[1].isdecimal()):
        contig, position, keys = row[0], int(row[1]), list(dict.fromkeys([*row[8].split(":"), "DP"]))
        for column, cell in enumerate(row[9:], 9):
            own = dict(zip(keys, cell.split(":"), strict=False))
            where, end, implied = blocks.get(column, ("", 0, {}))
            if own.get("LEN", "").isdecimal():
                implied = {key: own[key] for key in ("GT", "DP", "FT") if key in own}
                blocks[column] = contig, position + int(own["LEN"]), implied
            elif where == contig and position < end and not own.get("GT", "").strip("./|"):
                row[8], row[column] = ":".join(keys), ":".join(implied.get(key, ".") for key in keys)
    return ["\t".join(row) for row in rows]


class _Text:
    """A VCF. A record's `samples` are its FORMAT, its line's number, and the text after FORMAT."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.meta: list[str] = []
        for number, line in read_lines(path, MAX_LINE):
            if line.startswith("#CHROM"):
                self.names = [name.strip() for name in line.rstrip().split("\t")[9:]]
                self._first_line = number + 1
                break
            if not line.startswith("#"):
                raise InputError(f"{INVALID}: expected the line #CHROM before this one", path, number)
            if not line.startswith("##contig"):
                self.meta.append(line.rstrip())
        else:
            raise InputError(f"{INVALID}: there is no line #CHROM", path)
        if not self.names:
            raise InputError("the VCF has no samples, or its columns are not separated by tabs", path, number)
        # Whatever the header says, the fields that are used hold numbers. All others are left as text.
        declared = _declared_types(self.meta)
        self.types = {
            key: "Float" if key.endswith("GL") or declared.get(key) == "Float" else "Integer"
            for key in vcf_fields.NUMBERS
        }
        self._parser, self._has_blocks = cache(self._new_parser), "LEN" in declared

    def _new_parser(self, samples: int) -> Any:
        header = ["##fileformat=VCFv4.2", "##contig=<ID=line>"]
        for key, kind in (self.types | {"GT": "String"}).items():
            header.append(f'##FORMAT=<ID={key},Number=.,Type={kind},Description="">')
        header.append("\t".join([COLUMNS, *map(str, range(samples))]))
        return cyvcf2.Writer.from_string(os.devnull, "\n".join(header) + "\n")

    def batches(self, size: int) -> Iterator[Records]:
        """Records, from about `size` characters at a time."""
        expected = 9 + len(self.names)
        blocks: dict[int, Any] = {}
        for numbers, lines in read_batches(
            self._path, self._first_line, size, longest=MAX_LINE, is_cut=_is_cut
        ):
            lines = list(map(str.rstrip, lines))
            columns = np.fromiter(map(str.count, lines, repeat("\t")), int) + 1
            for index in np.flatnonzero(columns != expected).tolist():
                cause = f"this line has {columns[index]:,} columns, but #CHROM has {expected:,}"
                raise InputError(f"{cause}; the file may be truncated", self._path, numbers[index])
            lines = _with_blocks_filled(lines, blocks) if self._has_blocks else lines
            cells = list(chain.from_iterable(map(str.split, lines, repeat("\t"), repeat(9))))
            by_column = (cells[column::10] for column in range(10))
            contigs, places, ids, refs, alts, qualities, statuses, infos, keys, values = by_column
            positions = whole_numbers(pl.Series(places), numbers, "position", self._path).to_list()
            failed = [status not in ("PASS", ".") for status in statuses]
            samples = list(zip(keys, numbers, values, strict=True))
            yield Records(contigs, positions, ids, refs, alts, qualities, failed, infos, samples)

    def decode(self, samples: list[Any], alleles: int, source: Source) -> Iterator[Group]:
        """The fields of lines with one FORMAT. Most cells recur, so htslib gets each spelling only once."""
        formats, numbers, texts = zip(*samples, strict=True)
        cells = pl.Series(texts).str.split("\t").explode()
        firsts = cells.to_frame("cell").with_row_index().select(pl.first("index").over("cell"))["index"]
        is_first = firsts.to_numpy() == np.arange(len(cells))
        distinct, which = np.flatnonzero(is_first), (is_first.cumsum() - 1)[firsts].reshape(len(samples), -1)
        cells = cells.gather(distinct)
        # htslib takes neither VCF 4.4's phase mark before the first allele, nor an empty cell.
        if (cells.str.starts_with("|") | cells.str.starts_with("/") | (cells.str.len_bytes() == 0)).any():
            cells = cells.str.strip_chars_start("|/").replace("", ".")
        if source.is_pool.any():
            self._check_reads(formats[0], cells, np.take(numbers, distinct // len(self.names)))
        pieces = list(self._parse(formats[0], cells))

        is_read = np.repeat([record is not None for _, record in pieces], [size for size, _ in pieces])
        records = [record for _, record in pieces if record is not None]
        places = np.arange(len(samples))
        if not is_read.all():
            is_sound = is_read[which].all(axis=1)
            yield Group(places[~is_sound], alleles, None)
            places, which = places[is_sound], (is_read.cumsum() - 1)[which[is_sound]]
        if len(places):
            yield Group(places, alleles, _fields(records, formats[0], self.types, source, 1), which)

    def _check_reads(self, keys: str, cells: pl.Series, lines: NDArray[Any]) -> None:
        """Refuse a count of ten digits, which htslib may read as missing."""
        for place, key in enumerate(keys.split(":")):
            if key in vcf_fields.READS:
                is_large = cells.str.contains(rf"^(?:[^:]*:){{{place}}}(?:[^:]*,)?[1-9][0-9]{{9}}")
                if is_large.any():
                    line = lines[is_large.arg_true()[0]]
                    raise InputError(f"a count in {key} is too large", self._path, line)

    def _parse(self, keys: str, cells: pl.Series) -> Iterator[tuple[int, Any]]:
        """htslib's records with the cells as their samples, and how many each holds; None if unreadable.

        The sizes are powers of two, since each needs a header of its own.
        """
        start, most = 0, CELLS_AT_ONCE
        while start < len(cells):
            size = power_of_two_below(min(len(cells) - start, most))
            values = cells.slice(start, size).str.join("\t").item()
            if "N" in values or "n" in values:
                values = NOT_AVAILABLE.sub(".", values)
            text = f"line\t1\t.\tA\t.\t.\t.\t.\t{keys}\t{values}"
            if not text.isascii():  # cyvcf2 takes a line's characters for its bytes
                text = text.encode("ascii", "replace").decode()
            record = None
            with suppress(Exception):  # all that cyvcf2 raises
                record = self._parser(size).variant_from_string(text)
            if record is None and size > 1:  # close in on the cell at fault
                most = size // 2
                continue
            yield size, record
            start, most = start + size, most if record is None else min(2 * most, CELLS_AT_ONCE)

    def close(self) -> None:
        self._parser.cache_clear()


class _Binary:
    """A BCF. A record's `samples` are its FORMAT and htslib's record."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _bcf_errors(path):  # an absolute path is never taken for an address
            self._file = cyvcf2.VCF(str(path.absolute()))
        self.names, self.meta = list(self._file.samples), self._file.raw_header.splitlines()
        self.types = _declared_types(self.meta)
        if not self.names:
            raise InputError("the BCF has no samples", path)
        if "LEN" in self.types:
            raise InputError(vcf_sites.BLOCKS_NEED_TEXT, path)

    def batches(self, size: int) -> Iterator[Records]:
        """Records, as many at a time as `size` characters of a VCF would roughly hold."""
        with _bcf_errors(self._path):
            while batch := list(islice(self._file, 1 + size // (400 + 8 * len(self.names)))):
                yield Records(*zip(*map(self._columns, batch), strict=True))

    @staticmethod
    def _columns(record: Any) -> tuple[Any, ...]:
        # POS has only 32 bits.
        site = record.CHROM, record.start + 1, record.ID or ".", record.REF, ",".join(record.ALT) or "."
        info = ";".join(filter(record.INFO.get, vcf_sites.FLAGS))
        return *site, record.QUAL, bool(record.FILTER), info, (":".join(record.FORMAT), record)

    def decode(self, samples: list[Any], alleles: int, source: Source) -> Iterator[Group]:
        """The fields of records with one FORMAT."""
        formats, records = zip(*samples, strict=True)
        fields = _fields(records, formats[0], self.types, source, len(self.names))
        yield Group(np.arange(len(samples)), alleles, fields)

    def close(self) -> None:
        self._file.close()


def _open(path: Path) -> closing[_Text | _Binary]:
    with unpacked(path) as file:
        is_binary = file.read(3) == b"BCF"
    return closing(_Binary(path) if is_binary else _Text(path))


def read_header(path: Path, known: Collection[str] = ()) -> Header:
    """The samples, and the FORMAT fields that the header declares or the first records use."""
    with _open(path) as file:
        samples = chain.from_iterable(batch.samples for batch in file.batches(2**16))
        used = [keys.split(":") for keys, *_ in islice(samples, FIRST_RECORDS)]
    meta, fields = "\n".join(file.meta), frozenset(chain(_declared_types(file.meta), *used))
    return vcf_sites.header_of(file.names, meta, fields)


def read_blocks(source: Source) -> Iterator[Block]:
    """The populations' counts or likelihoods, in blocks of records."""
    with _open(source.path) as file:
        batches = file.batches(BATCH_CHARACTERS)
        yield from vcf_sites.blocks(batches, partial(_groups, file, source), source)


def _groups(
    file: _Text | _Binary, source: Source, samples: Sequence[Any], alleles: Sequence[int]
) -> Iterator[Group]:
    """The records' fields. Those that share their FORMAT and their number of alleles are decoded together."""
    kinds: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for index, kind in enumerate(zip(map(itemgetter(0), samples), alleles, strict=True)):
        kinds[kind].append(index)
    for (_, count), indices in kinds.items():
        for group in file.decode([samples[index] for index in indices], count, source):
            yield group._replace(indices=np.take(indices, group.indices))


def _fields(records: Sequence[Any], keys: str, types: dict[str, str], source: Source, columns: int) -> Fields:
    """The fields that are needed of htslib's records, each (rows, columns, values), padded to the widest."""
    fields = {}
    for key in vcf_fields.needed(keys.split(":"), source):
        kind = "Integer" if key == "GT" else types.get(key, "String")
        arrays = [record.format(key, kind) for record in records]
        if kind != "String" and len(widths := {array.shape[1] for array in arrays}) > 1:
            arrays = [vcf_fields.padded(array, max(widths)) for array in arrays]
        values = np.concatenate(arrays)
        if key == "GT":  # stored as twice the allele plus 2, and plus 1 if phased
            values = (values >> 1).clip(-1, 2**14).astype(np.int16) - 1
        fields[key] = values.reshape(len(values) // columns, columns, -1)
    return fields
