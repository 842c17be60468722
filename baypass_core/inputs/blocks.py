"""What the readers of all formats share: a file's header, its columns' populations, and a block of sites."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Cells (sites × samples) that a reader holds at once.
BLOCK_CELLS = 2**19
MAX_POSITION = 2**40 - 1
# Stands for a deletion, an unnamed allele or an unused slot.
NO_BASE = "*"
# In what PLINK wrote. Elsewhere these may be real contigs.
UNKNOWN_CHROMOSOME = ["0", "chr0"]
# A filter may not suit the data if it drops more sites than this share of the kept ones.
MAX_SHARE_DROPPED = 0.1
# Any other reason calls for a look if it takes this share of the records.
LARGE_SHARE = 0.25
MANY_DROPPED = {
    "malformed": "being malformed.",
    "repeated": "repeating an earlier one's position: check that the positions are real.",
    "paralogue": "having too many heterozygotes. Paralogues are seldom so many. In clones, hybrids, families "
    "or polyploids these are true SNPs, so set filters.keep_paralogues: true for those.",
}


class Reason(IntEnum):
    """Why a site is dropped. A site counts under the first reason that applies."""

    KEPT = 0
    OUTSIDE_REGIONS = 1
    FAILED_FILTER = 2
    NOT_A_SNP = 3
    MALFORMED = 4
    NO_DATA = 5
    MONOMORPHIC = 6
    SEQUENCING_ERROR = 7
    MULTI_ALLELIC = 8
    LOW_COUNT = 9
    PARALOGUE = 10
    REPEATED = 11
    HIGH_DEPTH = 12
    TOO_MANY_MISSING = 13
    LOW_MAF = 14


def tally_in_words(sites: Mapping[str, int]) -> str:
    """Numbers of sites, by their reasons' names in lower case."""
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in sites.items() if count)


def dropping_cautions(dropped: Mapping[str, int], kept: int) -> list[str]:
    """Advice on each reason that has taken implausibly many sites."""
    # A file in which errors were looked for is a pileup, most of whose sites are meant not to vary.
    usual = {"monomorphic", "sequencing_error"} if dropped.get("sequencing_error") else set()
    others = {reason: count for reason, count in dropped.items() if reason not in usual}
    records, cautions = kept + sum(others.values()), []
    for reason, count in others.items():
        if reason in MANY_DROPPED and count > MAX_SHARE_DROPPED * kept:
            cautions.append(f"Against {kept:,} kept SNPs, {count:,} were dropped for {MANY_DROPPED[reason]}")
        elif count > LARGE_SHARE * records:
            cautions.append(f"Many records were dropped ({tally_in_words({reason: count})}): is that meant?")
    return cautions


@dataclass(frozen=True)
class Header:
    """What the start of a genotype file says."""

    columns: int
    names: list[str] | None = None
    # PLINK's family IDs, which serve as populations without a sample map.
    families: list[str] | None = None
    # From PLINK's .fam, as the codes of `ploidy.SEXES`.
    sexes: list[int] | None = None
    # No caller has judged the sites, so most that vary are sequencing errors.
    is_pileup: bool = False
    is_from_plink: bool = False
    # Otherwise they come from a file beside it, if there is one.
    has_positions: bool = True
    fields: frozenset[str] = frozenset()
    separator: str = "\t"
    first_line: int = 1

    @property
    def labels(self) -> list[str]:
        return self.names or [str(column) for column in range(1, self.columns + 1)]

    @property
    def has_reads(self) -> bool:
        """Whether a VCF has read counts, as pools need."""
        return not self.fields.isdisjoint({"AD", "LAD", "ADf", "ADF"}) or {"RO", "AO"} <= self.fields


class Ploidy(NamedTuple):
    """How many copies each of a file's columns has of a sex chromosome, and a PlaceFilter for its sites."""

    places: Any
    copies: NDArray[np.int8]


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
    # For each column of allele frequencies that have no depths, how many were sampled.
    chromosomes: NDArray[np.int32] | None = None
    keep_failed: bool = False
    inbred: bool = False
    ploidies: tuple[Ploidy, ...] = ()
    # The file's positions are not places on a genome.
    is_unplaced: bool = False

    @cached_property
    def labels(self) -> list[str]:
        """What to call each of the file's columns in a message."""
        owners = {columns[0]: name for name, columns in zip(self.populations, self.members, strict=True)}
        return self.header.names or [owners.get(i, label) for i, label in enumerate(self.header.labels)]

    @cached_property
    def _owners(self) -> NDArray[np.intp]:
        owners = np.full(self.header.columns, -1)
        for population, columns in enumerate(self.members):
            owners[columns] = population
        return owners

    def placed(self, contigs: pl.Series, positions: Any) -> NDArray[np.int64]:
        """The positions, with 0 for those that are not places on a genome."""
        is_unknown = self.header.is_from_plink and contigs.is_in(UNKNOWN_CHROMOSOME).to_numpy()
        return np.where(is_unknown | self.is_unplaced, 0, positions)

    def columns_of(self, populations: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which of the file's columns belong to these populations."""
        return populations[self._owners] & (self._owners >= 0)

    def sample_by_sample(self) -> "Source":
        """The same file, with each sample that is used as a population, and its calls as they stand."""
        columns = np.flatnonzero(self._owners >= 0)
        owners = self._owners[columns]
        return replace(
            self,
            populations=[self.labels[column] for column in columns],
            members=list(columns[:, None]),
            is_pool=self.is_pool[owners],
            has_likelihoods=self.has_likelihoods[owners],
            inbred=False,
            ploidies=(),
        )

    def by_population(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum (sites, columns, ...) into (sites, populations, ...)."""
        columns = np.concatenate(self.members)
        if len(columns) == len(self.members):
            return values if np.array_equal(columns, np.arange(values.shape[1])) else values[:, columns]
        # With columns first, numpy adds long rows.
        rows = np.ascontiguousarray(values.swapaxes(0, 1))
        largest = int(rows.max(initial=0)) * max(map(len, self.members))
        dtype = np.promote_types(rows.dtype, np.min_scalar_type(-largest - 1))
        return np.array([rows[own].sum(axis=0, dtype=dtype) for own in self.members]).swapaxes(0, 1)


@dataclass
class Block:
    """Consecutive records of a file, none left out.

    counts       (sites, populations, alleles), with at least two alleles
    alleles      (sites, alleles) text
    reference    (sites,) the reference's place among the alleles, if that is not the first; −1 for none
    likelihoods  (sites, populations, copies), of the first allele against the second
    is_called    (sites, columns), for individuals
    diploids     (3, sites, populations): how many have 0, 1 and 2 copies of one of the alleles
    reasons      (sites,) what the reader already holds against each site
    stacked      the records that are mutations of their own, though they may repeat a position
    is_pileup    whether these records show what `Header.is_pileup` says
    fault        the first malformed record, and what is wrong with it
    note         what the reader has concluded about the whole file, in sentences
    """

    counts: NDArray[Any]
    contigs: pl.Series | None = None
    positions: NDArray[np.int64] | None = None
    alleles: NDArray[Any] | None = None
    reference: NDArray[Any] | None = None
    likelihoods: NDArray[np.float32] | None = None
    ids: NDArray[Any] | None = None
    is_called: NDArray[np.bool_] | None = None
    diploids: NDArray[Any] | None = None
    reasons: NDArray[np.int8] = field(init=False)
    stacked: list[int] = field(default_factory=list)
    is_pileup: bool = False
    fault: str = ""
    note: str = ""

    def __post_init__(self) -> None:
        self.reasons = np.zeros(len(self.counts), np.int8)

    @classmethod
    def of_zeros(cls, sites: int, source: Source, alleles: int = 2, dtype: Any = np.int32) -> "Block":
        return cls(np.zeros((sites, len(source.populations), alleles), dtype))

    def put(self, sites: Any, populations: NDArray[np.bool_], counts: NDArray[Any]) -> None:
        """Set these populations' first alleles at these sites to `counts` (sites, populations, alleles)."""
        for allele, values in enumerate(np.moveaxis(counts, -1, 0)):  # numpy is slow along short rows
            place = sites, slice(None), allele
            own = values if populations.all() else np.where(populations, values, self.counts[place])
            self.counts[place] = own

    def reject(self, sites: NDArray[Any], reason: Reason) -> None:
        """Give a reason to those of the sites, listed or masked, that have none yet."""
        self.reasons[sites] = np.where(self.reasons[sites], self.reasons[sites], reason)

    def malformed(self, sites: NDArray[np.intp], cause: str) -> None:
        self.reject(sites, Reason.MALFORMED)
        if not self.fault and self.contigs is not None and self.positions is not None:
            self.fault = f"{self.contigs[int(sites[0])]}:{self.positions[sites[0]]}: {cause}"


def place_keys(contigs: NDArray[np.integer], positions: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number for each contig's index and position, in their order; −1 for an unplaced SNP."""
    return np.where(positions > 0, contigs.astype(np.int64) * (MAX_POSITION + 1) + positions, -1)
