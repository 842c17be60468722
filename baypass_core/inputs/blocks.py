"""What the readers of all formats share: a file's header, its columns' populations, and a block of sites."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Cells (sites × samples) that a reader holds at once.
BLOCK_CELLS = 2**19
MAX_POSITION = 2**40 - 1
# Stands for a deletion, an unnamed allele or an unused slot.
NO_BASE = "*"


class Reason(IntEnum):
    """Why a site is dropped. A site counts under the first reason that applies."""

    KEPT = 0
    OUTSIDE_REGIONS = 1
    FAILED_FILTER = 2
    NOT_A_SNP = 3
    NO_DATA = 4
    MONOMORPHIC = 5
    SEQUENCING_ERROR = 6
    MULTI_ALLELIC = 7
    LOW_COUNT = 8
    HIGH_DEPTH = 9
    TOO_MANY_MISSING = 10
    LOW_MAF = 11


def tally_in_words(sites: Mapping[str, int]) -> str:
    """Numbers of sites, by the names of their reasons."""
    return ", ".join(
        f"{count:,} {reason.lower().replace('_', ' ')}" for reason, count in sites.items() if count
    )


@dataclass(frozen=True)
class Header:
    """What the start of a genotype file says."""

    columns: int
    names: list[str] | None = None
    # PLINK's family IDs, which serve as populations without a sample map.
    families: list[str] | None = None
    # No caller has judged the sites, so most that vary are sequencing errors.
    raw: bool = False
    fields: frozenset[str] = frozenset()
    separator: str = "\t"
    first_line: int = 1

    @property
    def labels(self) -> list[str]:
        return self.names or [str(column) for column in range(1, self.columns + 1)]


@dataclass(frozen=True)
class Source:
    """A genotype file, joined to the study's populations."""

    path: Path
    header: Header
    populations: list[str]
    # For each population, its columns in the file.
    members: list[NDArray[np.intp]]
    is_pool: NDArray[np.bool_]
    has_likelihoods: NDArray[np.bool_]
    positions: Path | None = None
    keep_failed: bool = False

    @property
    def labels(self) -> list[str]:
        """What to call each of the file's columns in a message."""
        owners = {columns[0]: name for name, columns in zip(self.populations, self.members, strict=True)}
        return self.header.names or [owners.get(i, label) for i, label in enumerate(self.header.labels)]

    def by_population(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum (sites, columns, ...) into (sites, populations, ...)."""
        columns = np.concatenate(self.members)
        if not np.array_equal(columns, np.arange(values.shape[1])):
            values = values[:, columns]
        if len(columns) == len(self.members):
            return values
        starts = np.cumsum([0, *map(len, self.members[:-1])])
        return np.add.reduceat(values, starts, axis=1, dtype=np.int64)


@dataclass
class Block:
    """Consecutive records of a file, none left out.

    counts       (sites, populations, alleles), with at least two alleles
    alleles      (sites, alleles) text
    reference    (sites,) the reference's place among the alleles, if that is not the first; −1 for none
    likelihoods  (sites, populations, copies), of the first allele against the second
    reasons      (sites,) what the reader already holds against each site
    """

    counts: NDArray[Any]
    contigs: pl.Series | None = None
    positions: NDArray[np.int64] | None = None
    alleles: NDArray[Any] | None = None
    reference: NDArray[Any] | None = None
    likelihoods: NDArray[np.float32] | None = None
    reasons: NDArray[np.int8] = field(init=False)

    def __post_init__(self) -> None:
        self.reasons = np.zeros(len(self.counts), np.int8)


def reject(reasons: NDArray[np.int8], where: NDArray[np.bool_] | np.bool_, reason: Reason) -> None:
    """Give a reason to those of the sites that have none yet."""
    reasons[where & (reasons == Reason.KEPT)] = reason
