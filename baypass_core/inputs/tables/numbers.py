"""Cells as numbers, with either decimal mark and without guessing between them."""

import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from baypass_core.names import folded

MISSING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "nan", "null"})

_NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+−]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
# Runs of nines, the limits of 16 and 32 bits, and the huge numbers that rasters of floats use.
_NO_DATA = re.compile(r"-9{2,}(\.9+)?|9{4,}(\.9+)?|-?3276[78]|65535|-?214748364[78]|4294967295|.*e\+\d+")
NO_DATA_ADVICE = "looks like a code for missing data; write NA in its place"


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number."""
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Whether a cell holds one of the marks for a missing value."""
    return cell.casefold() in MISSING


def is_value(cell: str) -> bool:
    """Whether a cell can stand in a numeric column."""
    return is_number(cell) or is_missing(cell)


def as_float(cell: str) -> float:
    """The value of a cell that `is_number`, if its mark is decimal."""
    return float(cell.replace(",", ".").replace("−", "-"))


def comparable(cell: str) -> str | float:
    """What two spellings of one value have in common: 1.50 and 1,5, or Marsh and marsh."""
    return as_float(cell) if is_number(cell) else folded(cell)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that are seen to be decimal in these cells, as in 0,5 but not in 1,500."""
    plain = (cell for cell in cells if is_number(cell) and not _MAYBE_THOUSANDS.fullmatch(cell))
    return {mark for cell in plain for mark in ".," if mark in cell}


def real(cell: str, marks: set[str]) -> float:
    """A cell's value, given the decimal marks of its file. ValueError says why it has none."""
    value = as_float(cell) if is_number(cell) else math.nan
    if not math.isfinite(value):
        raise ValueError(f"{cell!r} is not a number")
    if _MAYBE_THOUSANDS.fullmatch(cell) and {cell[-4]} != (marks or {"."}):
        raise _ambiguous(cell)
    return value


def whole(cell: str, most: int, least: int = 0) -> int:
    """A whole number, also when written 12.0 or 1e+05. ValueError says why the cell is not one."""
    if _MAYBE_THOUSANDS.fullmatch(cell):
        raise _ambiguous(cell)
    value = real(cell, set())
    if not value.is_integer():
        raise ValueError(f"{cell} is not a whole number")
    if value < least:
        raise ValueError(f"{cell} is negative" if value < 0 else f"{cell} is below {least}")
    if value > most:
        raise ValueError(f"{cell} is too large: the limit is {most:,}")
    return int(value)


def no_data_codes(values: NDArray[np.float64]) -> list[int]:
    """Where a variable has a code such as −9999, further from the rest than they span or alone below 0."""
    is_code = np.array([bool(_NO_DATA.fullmatch(str(value).removesuffix(".0"))) for value in values], bool)
    rest = values[~is_code & ~np.isnan(values)]
    if not len(rest):
        return []
    low, high = rest.min(), rest.max()
    is_apart = (np.abs(values - values.clip(low, high)) > high - low) | ((values < 0) & (low >= 0))
    return np.flatnonzero(is_code & is_apart).tolist()


def _ambiguous(cell: str) -> ValueError:
    return ValueError(
        f"{cell} is ambiguous, as {cell[-4]!r} may mark decimals or thousands; "
        "write numbers without thousands marks, and decimals with a point"
    )
