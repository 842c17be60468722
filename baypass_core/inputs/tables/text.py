"""Text files, compressed or not, as numbered lines."""

import csv
import io
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress, repeat
from pathlib import Path
from typing import BinaryIO, TextIO

from python_calamine import CalamineError
from xopen import isal_zlib, xopen, zlib_ng

from baypass_core.errors import InputError

# In order of preference; the space stands for any run of white space.
SEPARATORS = "\t;, "
BATCH_CHARACTERS = 3 * 2**20
MAX_LINE = 10**6
NOT_UTF8 = "the file is not UTF-8 text; save it as UTF-8"

# xopen takes the fastest of these libraries that the platform has.
GZIP_ERRORS = [library.error for library in (zlib, isal_zlib, zlib_ng) if library]
BGZF_START = bytes.fromhex("1f8b0804"), b"BC"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def ending(path: Path) -> str:
    """The ending that tells a file's format, whether or not it is compressed."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".bgz").replace(".vcz.zip", ".vcz")).suffix


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that a file is there and whole, and put any failure to read it in the user's terms."""
    try:
        with path.open("rb") as file:
            start = file.read(16)
            if not start:
                raise InputError("the file is empty", path)
            # A bgzip file that was cut between two blocks is still valid gzip.
            if (start[:4], start[12:14]) == BGZF_START:
                file.seek(max(path.stat().st_size - len(BGZF_END), 0))
                if file.read() != BGZF_END:
                    raise InputError("the file is truncated: bgzip's end marker is missing", path)
        yield
    except UnicodeDecodeError as error:
        raise InputError(NOT_UTF8, path) from error
    except EOFError as error:
        raise InputError("the file is truncated: its compressed data stop short", path) from error
    except (OSError, *GZIP_ERRORS, CalamineError, csv.Error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", path) from error


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes. It is opened by number, so that its content tells its compression, not its name."""
    with (
        reading(path),
        os.fdopen(os.open(path, os.O_RDONLY), "rb") as raw,
        xopen(raw, "rb", threads=0) as file,
    ):
        yield file


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """The file as UTF-8 text, with U+FFFD in place of any byte that is not."""
    with unpacked(path) as data, io.TextIOWrapper(data, encoding="utf-8-sig", errors="replace") as file:
        yield file


def read_lines(path: Path, longest: int = MAX_LINE) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    for numbers, lines in read_batches(path, size=2**14, longest=longest):
        yield from zip(numbers, lines, strict=True)


def read_batches(
    path: Path,
    first_line: int = 1,
    size: int = BATCH_CHARACTERS,
    *,
    longest: int = MAX_LINE,
    is_cut: Callable[[str], bool] = lambda line: False,
) -> Iterator[tuple[Sequence[int], list[str]]]:
    """Line numbers and lines, about `size` characters at a time, without blank or empty rows.

    `is_cut` judges a last line that has no line end.
    """
    start, held = 1, 0
    lines: list[str] = []
    with opened(path) as file:
        # Only the last line of such a piece can be too long, and of that only the start is read.
        while piece := file.read(min(size, longest, 2**15)) + file.readline(longest + 1):
            if "\0" in piece:
                raise InputError(NOT_UTF8, path)
            lines += piece.removesuffix("\n").split("\n")
            if len(lines[-1]) > longest:
                # A reader may stop before it, as at the sequences that end a GFF3 file.
                yield from _filled(lines[:-1], start, first_line)
                cause = f"this line is too long: the limit is {longest:,} characters"
                raise InputError(cause, path, start + len(lines) - 1)
            if not piece.endswith("\n") and is_cut(lines[-1]):
                cause = "the file seems to be truncated within this line; if it is whole, add a line end"
                raise InputError(cause, path, start + len(lines) - 1)
            if (held := held + len(piece)) >= size:
                yield from _filled(lines, start, first_line)
                start, held, lines = start + len(lines), 0, []
    yield from _filled(lines, start, first_line)


def _filled(batch: list[str], start: int, first_line: int) -> Iterator[tuple[Sequence[int], list[str]]]:
    """Of lines numbered from `start`, those from `first_line` on that hold a cell, if there are any."""
    lines, numbers = batch[max(first_line - start, 0) :], range(max(first_line, start), start + len(batch))
    contents = list(map(str.lstrip, lines, repeat(SEPARATORS)))
    if lines and all(contents):
        yield numbers, lines
    elif any(contents):
        yield list(compress(numbers, contents)), list(compress(lines, contents))
