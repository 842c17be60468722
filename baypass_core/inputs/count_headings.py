"""What the header of a counts file says: whose each column is, and which allele it counts."""

import re
from typing import NamedTuple

from baypass_core.names import listing, repeated

# Ways to label the first and the second allele.
ALLELE_LABELS = [
    pair.split("/")
    for pair in (
        *("ref/alt", "reference/alternate", "reference/alternative", "ref/nonref", "r/a", "ro/ao", "rd/ad"),
        *("major/minor", "maj/min", "ancestral/derived", "anc/der", "a/b", "x/y", "0/1", "1/2", "a1/a2"),
        *("allele1/allele2", "all1/all2", "count/other", "reads/other"),
    )
]
TOTAL_LABELS = {"total", "tot", "sum", "n", "dp", "depth", "cov", "coverage"}

_LABEL = "|".join(sorted(TOTAL_LABELS.union(*ALLELE_LABELS), key=len, reverse=True))
_LABELLED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<name>.+?)[-_.: ]+(?P<label>{_LABEL})(?:[-_.: ]?(?:allele|counts?|reads|depth))?",
        rf"(?=[a-z]{{3}})(?P<label>{_LABEL})[-_.: ]+(?P<name>.+)",  # a shorter prefix may be a name
    )
]


class Columns(NamedTuple):
    """A population's two columns, and which of them, if any, holds the total in place of an allele."""

    first: int
    second: int
    total: int | None = None


def is_labelled(heading: str) -> bool:
    """Whether a heading is a name with an allele's label, as marsh_ref is."""
    return any(pattern.fullmatch(heading) for pattern in _LABELLED)


def read_headings(cells: list[str]) -> dict[str, Columns]:
    """Each population's columns, from two headings for each. ValueError says why they are not that."""
    if all(second in (first, f"{first}.1") for first, second in zip(cells[::2], cells[1::2], strict=True)):
        if twice := repeated(cells[::2]):
            raise ValueError(f"{twice[0]} is listed twice")
        return {name: Columns(2 * j, 2 * j + 1) for j, name in enumerate(cells[::2])}
    for pattern in _LABELLED:
        matches = [match for match in map(pattern.fullmatch, cells) if match]
        labels = {match["label"].lower() for match in matches} - TOTAL_LABELS
        alleles = next((pair for pair in ALLELE_LABELS if labels.issubset(pair)), None)
        if alleles and len(matches) == len(cells):
            labelled: dict[str, list[tuple[str, int]]] = {}
            for column, match in enumerate(matches):
                labelled.setdefault(match["name"], []).append((match["label"].lower(), column))
            return {name: _columns(name, found, alleles) for name, found in labelled.items()}
    raise ValueError(
        f"expected {len(cells)} counts, or each population's name twice, alone or with the suffixes _ref and "
        f"_alt or _ref and _total, but found {listing(cells)}"
    )


def _columns(name: str, found: list[tuple[str, int]], alleles: list[str]) -> Columns:
    roles = {"total" if label in TOTAL_LABELS else label: column for label, column in found}
    if not len(found) == len(roles) == 2:
        there = listing(label for label, _ in found)
        raise ValueError(f"{name} needs a column for each allele, or for one and the total, but has {there}")
    total = roles.get("total")
    first, second = (roles[allele if allele in roles else "total"] for allele in alleles)
    return Columns(first, second, total)
