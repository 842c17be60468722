"""Regions of a large bgzipped VCF, each as a VCF of its own, so that they can be imported side by side.

A bgzipped file is a chain of small gzip blocks, and can be entered at any of them. So the regions are equal
shares of its bytes, and no index is read that could be out of date.
"""

import gzip
import mmap
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Source
from baypass_core.inputs.tables.text import reading, unpacked

BLOCK = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\x00BC\x02\x00", re.DOTALL)
# A region takes a minute or two, and holds thousands of records however many samples they have.
REGION_BYTES, BYTES_PER_SAMPLE, MOST_REGIONS = 2**27, 10_000, 400
# A cut is looked for in this share of a region.
SEAM = 1 / 64


def count_regions(source: Source) -> int:
    """1 for any other file, and for one whose reference blocks carry calls from record to record."""
    with source.path.open("rb") as file, unpacked(source.path) as content:
        is_divisible = BLOCK.match(file.read(16)) and content.read(3) != b"BCF"
    size = max(REGION_BYTES, BYTES_PER_SAMPLE * source.header.columns)
    count = min(source.path.stat().st_size // size, MOST_REGIONS)
    return max(count, 1) if is_divisible and "LEN" not in source.header.fields else 1


class _Seam(NamedTuple):
    """The blocks from the byte `start` up to `stop`, as the text before a cut and the text after it."""

    start: int
    stop: int
    before: bytes = b""
    after: bytes = b""

    @classmethod
    def of(cls, data: mmap.mmap, region: int, regions: int) -> "_Seam":
        """The one at the start of a region. It is cut where no record overlaps another, if there is room."""
        if region in (0, regions):
            return cls(len(data), len(data)) if region else cls(0, 0)
        found = (BLOCK.search(data, int(len(data) * (region + share) / regions)) for share in (0, SEAM))
        start, stop = (block.start() if block else len(data) for block in found)
        text = gzip.decompress(data[start:stop])
        middle = len(text) // 2
        cut = next((cut for cut in _gaps(text) if cut > middle), None) or text.rindex(b"\n") + 1
        return cls(start, stop, text[:cut], text[cut:])


def _gaps(text: bytes) -> Iterator[int]:
    """The starts of the records that lie beyond all earlier ones of their contig."""
    contig, end = b"", 0
    for record in re.finditer(rb"\n([^\t\n]*)\t(\d+)\t[^\t\n]*\t([^\t\n]*)\t", text):
        end = end if record[1] == contig else 0
        if int(record[2]) >= end:
            yield record.start() + 1
        contig, end = record[1], max(end, int(record[2]) + len(record[3]))


def write_region(path: Path, region: int, regions: int, target: Path, keeps_line_numbers: bool) -> None:
    """Write the header and the records of one of the file's `regions`, counted from 0.

    keeps_line_numbers: put a blank line for each earlier record, for which all of those must be read.
    """
    with reading(path), path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        first, last = _Seam.of(data, region, regions), _Seam.of(data, region + 1, regions)
        if first.stop > last.start:
            raise InputError("only part of it is bgzipped; compress it again with bgzip", path)
        header = _header(path) if region else b""
        if region and keeps_line_numbers:
            header += b"\n" * (_lines(data, first.start) + first.before.count(b"\n") - header.count(b"\n"))
        blocks = gzip.compress(header + first.after, 1), data[first.stop : last.start]
    target.write_bytes(b"".join([*blocks, gzip.compress(last.before, 1)]))


def _header(path: Path) -> bytes:
    lines = []
    with unpacked(path) as file:
        for line in file:
            lines.append(line)
            if line.startswith(b"#CHROM"):
                break
    return b"".join(lines)


def _lines(data: mmap.mmap, stop: int) -> int:
    """The line ends in the blocks before the byte `stop`."""
    starts = (block.start() for block in BLOCK.finditer(data, 0, stop + 16))
    return sum(gzip.decompress(data[a:b]).count(b"\n") for a, b in pairwise(starts))
