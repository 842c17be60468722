"""A VCF's per-sample fields as counts: called genotypes, each caller's read depths, and likelihoods.

Arrays are only gathered record by record; those of one layout are then worked on together.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import likelihoods
from baypass_core.inputs.blocks import NO_BASE, Block, Reason, Source, reject

# htslib's integers for "." and for the padding after a sample's last value.
MISSING = np.iinfo(np.int32).min
PADDING = MISSING + 1
# Its floats use two NaNs, of which this is the padding.
FLOAT_PADDING = 0x7F800002
# Not htslib's: marks reads of an ALT that the sample's GT does not name.
UNPLACED = MISSING + 2

# One wrong base of the best quality is about Phred 40.
THIRD_ALLELE_EVIDENCE = -50 * likelihoods.PHRED


class RecordError(Exception):
    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


class Field(ABC):
    """Reads one block's records for those `populations` that use this field."""

    def __init__(self, source: Source, populations: NDArray[np.bool_]) -> None:
        self.source, self.is_wanted = source, populations
        self.members = {j: columns for j, columns in enumerate(source.members) if populations[j]}
        self.declared = source.header.fields
        self.is_used = np.zeros(source.header.columns, bool)
        self.is_used[np.concatenate(list(self.members.values()))] = True
        self._gathered: defaultdict[Any, tuple[list[int], bytearray]] = defaultdict(lambda: ([], bytearray()))

    @abstractmethod
    def collect(self, record: Any, index: int, alleles: int) -> None: ...

    @abstractmethod
    def fill(self, block: Block) -> None: ...

    def keep(self, key: str, index: int, alleles: int, values: NDArray[Any]) -> None:
        if values.ndim == 1:
            values = _from_text(values, key, index)
        indices, data = self._gathered[key, alleles, values.size, values.dtype]
        indices.append(index)
        data += values.tobytes()

    def groups(self) -> Iterator[tuple[str, int, NDArray[np.intp], NDArray[Any]]]:
        """Key, number of alleles, places in the block, and values (records, samples, width)."""
        for (key, alleles, _, dtype), (indices, data) in self._gathered.items():
            values = np.frombuffer(data, dtype).reshape(len(indices), len(self.is_used), -1)
            yield key, alleles, np.array(indices), values

    def refuse(self, wrong: Any, indices: NDArray[np.intp], cause: str) -> None:
        """Raise at the first of the (records, samples, ...) cells that is `wrong`."""
        if wrong.any():
            wrong = wrong.reshape(*wrong.shape[:2], -1).any(axis=2) & self.is_used
            for record, sample in np.argwhere(wrong):
                raise RecordError(indices[record], f"sample {self.source.labels[sample]} {cause}")

    def put(self, block: Block, indices: NDArray[np.intp], first: int, totals: NDArray[Any]) -> None:
        """Set the wanted populations' counts to `totals` (records, populations, alleles from `first` on)."""
        place = indices, slice(None), slice(first, first + totals.shape[2])
        others = None if self.is_wanted.all() else block.counts[place]
        block.counts[place] = totals if others is None else np.where(self.is_wanted[:, None], totals, others)


def _from_text(cells: NDArray[np.str_], key: str, index: int) -> NDArray[Any]:
    """Parse a field that the header calls a String, or does not declare, as htslib would have."""
    rows = [cell.split(",") for cell in cells.tolist()]
    values: NDArray[Any] = np.full((len(rows), max(map(len, rows))), PADDING, np.int32)
    missing: float = MISSING
    if key == "GL":
        values, missing = np.full_like(values, FLOAT_PADDING).view(np.float32), np.nan
    try:
        for sample, row in enumerate(rows):
            for slot, text in enumerate(row):
                values[sample, slot] = missing if text in ("", ".") else text
    except (ValueError, OverflowError):
        raise RecordError(index, f"{key} holds {text!r}, which is not a valid number") from None
    return values


def _as_reals(values: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The values with NaN for "." and for padding, and which are padding."""
    if values.dtype.kind == "f":
        is_padding = values.view(np.int32) == FLOAT_PADDING
        return np.where(np.isnan(values), np.nan, values).astype(float), is_padding
    return np.where(values > PADDING, values, np.nan), values == PADDING


class Calls(Field):
    """GT, at any ploidy. The called half of ./1 counts."""

    def collect(self, record: Any, index: int, alleles: int) -> None:
        if "GT" in record.FORMAT:
            self.keep("GT", index, alleles, record.genotype.array())

    def fill(self, block: Block) -> None:
        for _, alleles, indices, values in self.groups():
            calls = np.ascontiguousarray(np.moveaxis(values[..., :-1], -1, 0))  # the last column is the phase
            self.refuse((calls >= alleles).any(axis=0), indices, "has a GT beyond the record's alleles")
            copies = ((calls == allele).sum(axis=0, dtype=np.int32) for allele in range(alleles))
            self.put(block, indices, 0, np.stack([self.source.by_population(c) for c in copies], axis=-1))


class Depths(Field):
    """Reads per allele. DP is never used, as it includes reads that support no allele.

    GATK, bcftools    AD holds REF and each ALT
    FreeBayes         RO holds REF, and AO each ALT
    VarScan, PoolSNP  RD holds REF, and AD only those ALTs that the sample's GT names
    """

    def collect(self, record: Any, index: int, alleles: int) -> None:
        declared = self.declared
        depths = record.format("AD") if "AD" in declared else None
        if depths is None:
            if "RO" in declared and "AO" in declared:
                for key in ("RO", "AO"):
                    if (values := record.format(key)) is not None:
                        self.keep(key, index, alleles, values)
        elif "RD" in declared and (reference := record.format("RD")) is not None:
            if depths.ndim == 1:
                depths = _from_text(depths, "AD", index)
            if depths.shape[1] == alleles:
                self.keep("AD", index, alleles, depths)
            else:
                self.keep("RD", index, alleles, reference)
                self.keep("AO", index, alleles, depths if alleles == 2 else _by_call(record, depths, alleles))
        else:
            self.keep("AD", index, alleles, depths)

    def fill(self, block: Block) -> None:
        for key, alleles, indices, values in self.groups():
            first, expected = {"AD": (0, alleles), "AO": (1, alleles - 1)}.get(key, (0, 1))
            if values.dtype.kind == "f":
                reals, is_padding = _as_reals(values)
                self.refuse(reals % 1 > 0, indices, "has a read count that is not a whole number")
                bounded = np.nan_to_num(reals).clip(-1, -PADDING)
                values = np.where(is_padding, PADDING, bounded).astype(np.int32)
            if values.shape[2] != expected or values.min() < 0:
                self._check(block, indices, values, expected, alleles)
            self.put(block, indices, first, self.source.by_population(np.maximum(values[..., :expected], 0)))

    def _check(
        self, block: Block, indices: NDArray[np.intp], values: NDArray[Any], expected: int, alleles: int
    ) -> None:
        reject(block.reasons, _marked(block, indices, values == UNPLACED), Reason.MULTI_ALLELIC)
        self.refuse((values < 0) & (values > UNPLACED), indices, "has a negative read count")
        is_short = values[..., expected - 1, None] == PADDING if values.shape[2] >= expected else True
        is_unfit = (values > 0) & (is_short | (np.arange(values.shape[2]) >= expected))
        self.refuse(is_unfit, indices, f"has read counts that do not fit the record's {alleles} alleles")


def _by_call(record: Any, depths: NDArray[Any], alleles: int) -> NDArray[np.int32]:
    """Move each count to the ALT that GT names for it: with ALT T,G, "0/2" and "8" are eight G."""
    placed = np.zeros((len(depths), alleles - 1), np.int32)
    for sample, (call, counts) in enumerate(zip(record.genotypes, depths.tolist(), strict=True)):
        named = list(dict.fromkeys(allele for allele in call[:-1] if 0 < allele < alleles))
        counts = [count for count in counts if count > PADDING]
        if len(counts) == len(named):
            placed[sample, [allele - 1 for allele in named]] = counts
        elif len(counts) == alleles - 1:
            placed[sample] = counts
        elif any(counts):
            placed[sample] = UNPLACED
    return placed


def _marked(block: Block, indices: NDArray[np.intp], cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Those of the block's sites that have one of the (records, ...) `cells` set."""
    marked = np.zeros(len(block.reasons), bool)
    marked[indices] = cells.reshape(len(indices), -1).any(axis=1)
    return marked


class Likelihoods(Field):
    """PL or else GL, at any ploidy, of REF against the first ALT."""

    def collect(self, record: Any, index: int, alleles: int) -> None:
        for key in ("PL", "GL"):
            if key in self.declared and (values := record.format(key)) is not None:
                self.keep(key, index, alleles, values)
                return

    def fill(self, block: Block) -> None:
        groups = []
        for key, alleles, indices, values in self.groups():
            # With genotypes first, numpy works along long rows.
            reals, is_padding = _as_reals(np.ascontiguousarray(values.T))
            logs = np.maximum(
                reals * (likelihoods.PHRED if key == "PL" else np.log(10)), likelihoods.LOG_FLOOR
            )
            logs[:, ~self.is_used] = np.nan
            pair = self._first_pair(logs, (~is_padding).sum(axis=0, dtype=np.int32), alleles, indices)
            if alleles > 2:
                has_third = np.fmax.reduce(logs) - np.fmax.reduce(pair) >= THIRD_ALLELE_EVIDENCE
                reject(block.reasons, _marked(block, indices, has_third.T), Reason.MULTI_ALLELIC)
            groups.append((indices, pair))

        width = max((len(pair) for _, pair in groups), default=1)
        individuals = np.full((width, len(self.is_used), len(block.counts)), np.nan)
        for indices, pair in groups:
            individuals[: len(pair), :, indices] = pair
        try:
            counts, block.likelihoods = likelihoods.combine(individuals, self.members, block.counts.shape[1])
        except InputError as error:
            raise InputError(f"in one population, {error}", self.source.path) from None
        block.counts[..., :2] += counts
        assert block.alleles is not None
        reject(block.reasons, block.alleles[:, 1] == NO_BASE, Reason.MULTI_ALLELIC)

    def _first_pair(
        self, logs: NDArray[np.float64], lengths: NDArray[np.int32], alleles: int, indices: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Ploidy p gives C(alleles + p − 1, p) genotypes; the first p + 1 hold only the first two alleles."""
        by_length = np.full(len(logs) + 1, -1, np.int16)
        width = 0
        while (genotypes := math.comb(alleles + width - 1, width)) <= len(logs):
            by_length[genotypes] = width
            width += 1
        ploidies = by_length[lengths]
        is_unfit = (ploidies < 1) & (logs < 0)
        self.refuse(is_unfit.T, indices, f"has likelihoods that do not fit the record's {alleles} alleles")
        is_pair = np.arange(width)[:, None, None] <= ploidies
        has_gap = (is_pair & np.isnan(logs[:width])).any(axis=0)
        return np.where(is_pair & ~has_gap, logs[:width], np.nan)
