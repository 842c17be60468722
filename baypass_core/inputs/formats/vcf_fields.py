"""A VCF's per-sample fields as counts: called genotypes, each caller's read depths, and likelihoods."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.inputs.blocks import NO_BASE, Block, Reason, Source
from baypass_core.inputs.formats import individuals
from baypass_core.model.arrays import widened

# htslib's integers for "." and for the padding after a sample's last value.
MISSING = np.iinfo(np.int32).min
PADDING = MISSING + 1
# Its floats use two NaNs, of which this is the padding.
FLOAT_PADDING = 0x7F800002

# Reads by strand, as CRISP names them and as the specification does.
STRANDS = ("ADf", "ADr", "ADb", "ADF", "ADR")
READS = ("AD", "RD", "RO", "AO", "LAD", *STRANDS)
LIKELIHOODS = ("PL", "GL", "LPL", "LGL")
DEPTHS = ("DP", "NR")
NUMBERS = (*READS, *LIKELIHOODS, *DEPTHS, "LAA")
# One wrong base of the best quality is about Phred 40.
THIRD_ALLELE_EVIDENCE = -50 * individuals.PHRED
# So many records with both carriers and missing calls, and no reference call in any, are no accident.
MANY_RECORDS = 20

Fields = dict[str, NDArray[Any]]


class Group(NamedTuple):
    """Records with the same number of alleles and the same fields, each (records, samples, values).

    Values are spelled as htslib does, and in GT −1 is missing and −2 is padding. No fields: unreadable.
    With `cells` (records, samples), each field is (distinct cells, 1, values), and `cells` indexes those.
    """

    indices: NDArray[np.intp]
    alleles: int
    fields: Fields | None
    cells: NDArray[np.intp] | None = None

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From the layout of the fields to (records, samples, ...)."""
        return values if self.cells is None else values[:, 0].take(self.cells, axis=0)


@dataclass
class Census:
    """Whether the records so far have samples that are missing or carry an ALT, but none with only REF."""

    gapped_records: int = 0
    has_reference: bool = False

    def add(self, group: Group) -> Group:
        if not self.has_reference and group.fields and "GT" in group.fields:
            highest = group.spread(_highest(group.fields["GT"]))
            self.has_reference = bool((highest == 0).any())
            self.gapped_records += int(((highest < 0).any(axis=1) & (highest > 0).any(axis=1)).sum())
        return group

    @property
    def lacks_references(self) -> bool:
        return not self.has_reference and self.gapped_records >= MANY_RECORDS


def _highest(values: NDArray[Any]) -> NDArray[Any]:
    """Each sample's largest value. Of GT, that is 0 for a reference call and below 0 for a missing one."""
    return reduce(np.fmax, np.moveaxis(values, -1, 0))  # numpy's max is slow along short rows


def wanted(source: Source) -> set[str]:
    """The fields that the source's populations may be read from."""
    of_individuals = () if source.is_pool.all() else (*DEPTHS, *LIKELIHOODS)
    return {"GT", "DP", "LAA", *READS, *of_individuals, *(() if source.keep_failed else ["FT"])}


def needed(keys: Collection[str], source: Source) -> list[str]:
    """Those of a record's fields that are wanted, and that no other of them replaces."""
    spare = {*(("RO", "AO", *STRANDS) if "AD" in keys else ()), *(["GL"] if "PL" in keys else ())}
    return [key for key in keys if key in wanted(source) - spare]


def fill(block: Block, groups: Iterable[Group], source: Source) -> None:
    """Give the block its counts and likelihoods, and reject the records whose fields make no sense."""
    is_called = ~(source.is_pool | source.has_likelihoods)
    pairs = []
    for group in groups:
        if group.fields is None:
            block.malformed(group.indices, "a genotype or a number cannot be read")
            continue
        records = _Records(block, group, source)
        if source.is_pool.any():
            block.put(group.indices, source.is_pool, source.by_population(records.reads()))
        if is_called.any() and "GT" in group.fields:
            individuals.count(block, group.indices, records.copies(is_called), source, is_called)
        if source.has_likelihoods.any():
            pairs.append((group.indices, records.likelihoods()))
    if source.has_likelihoods.any():
        _combine(block, pairs, source)


class _Records:
    """Reads one group's fields. A sample that failed its FT, or an individual with no reads, is missing."""

    def __init__(self, block: Block, group: Group, source: Source) -> None:
        assert group.fields is not None
        self.block, self.indices, self.alleles, self.source = block, group.indices, group.alleles, source
        self.unfit = f"that do not fit {self.alleles} alleles"
        self.shape = len(group.indices), source.header.columns
        fields = dict(group.fields)
        status = fields.pop("FT", None)
        for key, values in fields.items():
            if values.dtype.kind in "UT":
                fields[key] = _from_text(values, key.endswith("GL"))

        self.passed, self.spread, self.unspread = np.ones((1, 1), bool), group.spread, fields
        if status is not None:
            self.passed = self.spread(np.isin(status[..., 0], ("PASS", ".", "")))
        if fields and not source.is_pool.all():
            self.is_seen = self.passed & self.spread(~_has_no_reads(fields))
        unused = ["GT", *DEPTHS, *(() if source.is_pool.any() else READS)]
        unused += () if source.has_likelihoods.any() else LIKELIHOODS
        self.fields = {key: self.spread(values) for key, values in fields.items() if key not in unused}

    @cached_property
    def calls(self) -> NDArray[Any]:
        """GT (records, samples, ploidy); a missing diploid call if the records have none."""
        return self.spread(self.unspread["GT"]) if "GT" in self.unspread else np.full((*self.shape, 2), -1)

    def refuse(self, wrong: Any, populations: NDArray[np.bool_], cause: str) -> None:
        """Reject the records in which one of the populations' (records, samples) cells is `wrong`."""
        wrong = wrong & self.source.columns_of(populations)
        if wrong.any():
            sample = self.source.labels[np.argwhere(wrong)[0, 1]]
            self.block.malformed(self.indices[wrong.any(axis=1)], f"sample {sample} {cause}")

    def copies(self, populations: NDArray[np.bool_]) -> list[NDArray[np.int8]]:
        """Each allele's copies in GT (records, samples), at any ploidy. The called half of ./1 counts."""
        calls = np.ascontiguousarray(np.moveaxis(self.calls, -1, 0))
        if calls.max() >= self.alleles:
            self.refuse((calls >= self.alleles).any(axis=0), populations, "has a GT beyond the alleles")
        dtype = np.int8 if len(calls) < 128 else np.int16
        return [(calls == allele).sum(axis=0, dtype=dtype) * self.is_seen for allele in range(self.alleles)]

    def reads(self) -> NDArray[np.int32]:
        """Reads (records, samples, alleles). DP includes reads that support no allele, so it comes last.

        GATK, bcftools    AD holds REF and each ALT
        VCF 4.5           LAD holds REF and the ALTs that the sample's LAA names
        FreeBayes         RO holds REF, and AO each ALT
        VarScan, PoolSNP  RD holds REF, and AD only those ALTs that the sample's GT names
        CRISP             ADf, ADr and ADb each hold REF and each ALT, and are summed
        """
        fields, alleles = self.fields, self.alleles
        if {"RD", "AD"} <= fields.keys() and self._lacks_reference():
            alts = self._counts("AD", 1) if alleles == 2 else self._by_call()
            reads = np.concatenate([self._counts("RD", 1), alts], axis=2)
        elif "AD" in fields:
            reads = self._counts("AD", alleles)
        elif {"RO", "AO"} <= fields.keys():
            reads = np.concatenate([self._counts("RO", 1), self._counts("AO", alleles - 1)], axis=2)
        else:
            by_strand = (self._counts(key, alleles) for key in STRANDS if key in fields)
            reads = sum(by_strand, np.zeros((*self.shape, alleles), np.int32))
        if "LAD" in fields:
            reads = np.where(reads.any(axis=2, keepdims=True), reads, self._local_reads())
        if "GT" in self.unspread:
            self._add_reference_calls(reads)
        return reads if self.passed.all() else reads * self.passed[..., None]

    def _add_reference_calls(self, reads: NDArray[np.int32]) -> None:
        """Count DP as REF where a reference call has no reads by allele, as one from a gVCF's block."""
        fields = self.unspread
        is_bare = _highest(fields["GT"]) == 0
        for key in filter(fields.__contains__, READS):
            is_bare &= ~(_highest(fields[key]) >= 0)
        if is_bare.any():
            depths = np.fmax(fields["DP"][..., 0], -1) if "DP" in fields else -1
            depths = self.spread(np.where(is_bare, depths, 0)) * self.passed
            self.refuse(depths < 0, self.source.is_pool, "is called as reference, but has neither AD nor DP")
            reads[..., 0] += depths.clip(0).astype(np.int32)

    def _lacks_reference(self) -> bool:
        """Whether AD has no count of REF in most samples. One stray record must not decide for the others."""
        values = padded(self._whole("AD"), self.alleles)
        is_full = values[..., self.alleles - 1] != PADDING
        return 2 * (is_full & (values[..., 0] >= 0)).sum() <= (values[..., 0] >= 0).sum()

    def _whole(self, key: str) -> NDArray[np.int32]:
        values, is_pool = self.fields[key], self.source.is_pool
        if values.dtype.kind == "f":
            reals, is_padding = _as_reals(values)
            self.refuse((reals % 1 > 0).any(axis=2), is_pool, "has a read count that is not a whole number")
            values = np.where(is_padding, PADDING, np.nan_to_num(reals).clip(-1, -PADDING)).astype(np.int32)
        if values.min() < 0:
            is_negative = (values < 0) & (values > PADDING)
            self.refuse(is_negative.any(axis=2), is_pool, "has a read count that is negative or no number")
        return values

    def _counts(self, key: str, expected: int) -> NDArray[np.int32]:
        """A field that should hold `expected` counts, with 0 for those that are missing."""
        values = self._whole(key)
        if values.shape[2] == expected and values.min() >= 0:
            return values
        values = padded(values, expected)
        is_unfit = (values[..., expected - 1] == PADDING) | (values[..., expected:] > PADDING).any(axis=2)
        self.refuse(is_unfit & (values > 0).any(axis=2), self.source.is_pool, f"has read counts {self.unfit}")
        return np.maximum(values[..., :expected], 0)

    def _by_call(self) -> NDArray[np.int32]:
        """Move each count to the ALT that GT names for it: with ALT T,G, "0/2" and "8" are eight G."""
        depths, calls = self._whole("AD"), self.calls
        placed = np.zeros((*self.shape, self.alleles - 1), np.int32)
        for record, sample in np.argwhere((depths > 0).any(axis=2)).tolist():
            named = list(dict.fromkeys(a - 1 for a in calls[record, sample].tolist() if 0 < a < self.alleles))
            counts = [count for count in depths[record, sample].tolist() if count > PADDING]
            if len(counts) == len(named):
                placed[record, sample, named] = counts
            elif len(counts) == self.alleles - 1:
                placed[record, sample] = counts
            else:
                self.block.reject(self.indices[record : record + 1], Reason.MULTI_ALLELIC)
        return np.maximum(placed, 0)

    def _local_alleles(self, populations: NDArray[np.bool_]) -> NDArray[np.int32]:
        """Each sample's alleles (records, samples, local alleles), REF first, padded with −1."""
        named = self.fields.get("LAA", np.full((*self.shape, 1), MISSING))
        is_valid = (named > 0) & (named < self.alleles)
        is_wrong = (named > PADDING) & ~is_valid
        self.refuse(is_wrong.any(axis=2), populations, "has an LAA beyond the alleles")
        return np.pad(np.where(is_valid, named, -1), [(0, 0), (0, 0), (1, 0)])

    def _local_reads(self) -> NDArray[np.int32]:
        local, values = self._local_alleles(self.source.is_pool), self._whole("LAD")
        is_unfit = (values != PADDING).sum(axis=2) != (local >= 0).sum(axis=2)
        self.refuse(is_unfit & (values > 0).any(axis=2), self.source.is_pool, f"has read counts {self.unfit}")
        values = np.maximum(padded(values, local.shape[2])[..., : local.shape[2]], 0)
        reads = np.zeros((*self.shape, self.alleles + 1), np.int32)  # the padding lands in the last slot
        np.put_along_axis(reads, local, values, axis=2)
        return reads[..., :-1]

    def likelihoods(self) -> NDArray[np.float64]:
        """Log likelihoods (copies of the first ALT, samples, records) against REF, at any ploidy."""
        wanted = self.source.has_likelihoods
        pair = np.full((1, *self.shape[::-1]), np.nan)
        for key in filter(self.fields.__contains__, LIKELIHOODS):
            values = self.fields[key]
            # With genotypes first, numpy works along long rows.
            reals, is_padding = _as_reals(np.ascontiguousarray(values.T))
            scale = individuals.PHRED if key.endswith("PL") else np.log(10)
            logs = np.maximum(reals * scale, individuals.LOG_FLOOR)
            logs[:, ~(self.is_seen & self.source.columns_of(wanted)).T] = np.nan
            lengths = (~is_padding).sum(axis=0, dtype=np.int32)
            found = self._local_pair(logs, lengths) if key.startswith("L") else self._pair(logs, lengths)
            if self.alleles > 2:
                has_third = np.fmax.reduce(logs) - np.fmax.reduce(found) >= THIRD_ALLELE_EVIDENCE
                self.block.reject(self.indices[has_third.any(axis=0)], Reason.MULTI_ALLELIC)
            pair = _first_known(pair, found)
        is_called = self.is_seen & self.source.columns_of(wanted) & (_highest(self.calls) >= 0)
        is_bare = np.isnan(pair[0]) & is_called.T
        return _first_known(pair, self._of_calls(is_bare)) if is_bare.any() else pair

    def _of_calls(self, is_bare: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Likelihoods that make calls certain. Callers omit those of reference calls, so not at random."""
        first, second, *others = (copies.T * is_bare for copies in self.copies(self.source.has_likelihoods))
        self.block.reject(self.indices[sum(others, 0 * first).any(axis=0)], Reason.MULTI_ALLELIC)
        doses, ploidy = np.arange(self.calls.shape[2] + 1)[:, None, None], first + second
        return np.where((doses <= ploidy) & (ploidy > 0), individuals.LOG_FLOOR * (doses != second), np.nan)

    def _pair(self, logs: NDArray[np.float64], lengths: NDArray[np.int32]) -> NDArray[np.float64]:
        """Ploidy p gives C(alleles + p − 1, p) genotypes; the first p + 1 hold only the first two alleles."""
        by_length = np.full(len(logs) + 1, -1, np.int16)
        width = 0
        while (genotypes := math.comb(self.alleles + width - 1, width)) <= len(logs):
            by_length[genotypes] = width
            width += 1
        ploidies = by_length[lengths]
        if (is_unfit := ploidies < 1).any():
            self._refuse_likelihoods(is_unfit & (logs < 0).any(axis=0))
        is_pair = np.arange(width)[:, None, None] <= ploidies
        has_gap = (is_pair & np.isnan(logs[:width])).any(axis=0)
        return np.where(is_pair & ~has_gap, logs[:width], np.nan)

    def _refuse_likelihoods(self, is_unfit: NDArray[np.bool_]) -> None:
        self.refuse(is_unfit.T, self.source.has_likelihoods, f"has likelihoods {self.unfit}")

    def _local_pair(self, logs: NDArray[np.float64], lengths: NDArray[np.int32]) -> NDArray[np.float64]:
        """As `_pair`, from likelihoods of local alleles. An ALT that is not among them is ruled out."""
        local = self._local_alleles(self.source.has_likelihoods).T
        calls = self.calls
        layout = np.stack([(local >= 0).sum(axis=0), (local == 1).argmax(axis=0), (calls > -2).sum(axis=2).T])
        pair = np.full((calls.shape[2] + 1, *lengths.shape), np.nan)
        is_known = ~np.isnan(logs[0])
        for alleles, alt, ploidy in np.unique(layout[:, is_known], axis=1).T.tolist():
            alike = is_known & np.equal(layout.T, [alleles, alt, ploidy]).all(axis=2).T
            fits = lengths == math.comb(alleles + ploidy - 1, ploidy)
            self._refuse_likelihoods(alike & ~fits)
            if (alike := alike & fits).any():
                slots = _genotype_slots(alt, ploidy) if alt else [0]
                pair[: ploidy + 1, alike] = individuals.LOG_FLOOR
                pair[: len(slots), alike] = logs[:, alike][slots]
        return pair


@cache
def _genotype_slots(alt: int, ploidy: int) -> list[int]:
    """Where VCF's order puts the genotypes with 0, 1, … copies of allele `alt` and otherwise REF."""
    genotypes = combinations_with_replacement((0, alt), ploidy)
    return [sum(math.comb(k + m, m + 1) for m, k in enumerate(genotype)) for genotype in genotypes]


def _first_known(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of two fields' likelihoods, each sample's first that is not missing."""
    if len(first) == 1:
        return second
    width = max(len(first), len(second))
    first, second = (widened(logs.T, width).T for logs in (first, second))
    return np.where(np.isnan(first[0]), second, first)


def _combine(block: Block, pairs: list[tuple[NDArray[np.intp], NDArray[np.float64]]], source: Source) -> None:
    """Fill the block from each group's indices and its samples' log likelihoods."""
    width = max((len(pair) for _, pair in pairs), default=1)
    logs = np.full((width, source.header.columns, len(block.counts)), np.nan)
    for indices, pair in pairs:
        logs[: len(pair), :, indices] = pair
    individuals.count_likelihoods(block, logs, source)
    if block.alleles is not None:
        block.reject(np.flatnonzero(block.alleles[:, 1] == NO_BASE), Reason.MULTI_ALLELIC)


def _has_no_reads(fields: Fields) -> NDArray[np.bool_]:
    """Which samples have no reads, by their depth, their alleles' reads or their flat likelihoods."""
    shape = next(iter(fields.values())).shape[:2]

    def most(keys: Iterable[str]) -> NDArray[Any]:
        columns = [_highest(fields[key]) for key in keys if key in fields]
        return reduce(np.fmax, columns) if columns else np.full(shape, -1, np.int8)

    # A lone number in AD is VarScan's count of the ALT, which says nothing without RD.
    has_lone_count = "AD" in fields and fields["AD"].shape[2] == 1 and "RD" not in fields
    reads, depth = most(() if has_lone_count else READS), most(DEPTHS)
    is_flat, is_given = np.zeros((2, *shape), bool)
    for values in (fields[key] for key in LIKELIHOODS if key in fields and fields[key].shape[2] > 1):
        is_number = values[..., 1] > PADDING
        is_given |= is_number
        alike = np.divmod(np.flatnonzero(is_number & (values[..., 0] == values[..., 1])), shape[1])
        rest = values[alike]
        is_flat[alike] |= ((rest == rest[:, :1]) | ~(rest > PADDING)).all(axis=1)
    # GATK writes AD as 0,0 in some calls that depth and likelihoods both support.
    return is_flat | ((reads == 0) & ~((depth > 0) & is_given)) | ((depth == 0) & ~(reads > 0))


def padded(values: NDArray[Any], width: int) -> NDArray[Any]:
    """A field with at least so many values for each sample, padded as htslib does."""
    added = [(0, 0)] * (values.ndim - 1) + [(0, max(width - values.shape[-1], 0))]
    padding = FLOAT_PADDING if values.dtype.kind == "f" else PADDING
    return np.pad(values.view(np.int32), added, constant_values=padding).view(values.dtype)


def _from_text(cells: NDArray[Any], is_real: bool) -> NDArray[Any]:
    """Parse a field that a BCF or a VCF Zarr holds as text. A count that is no number is −1."""
    lists = pl.Series(cells.ravel().tolist(), dtype=pl.String).str.split(",")
    columns = []
    for slot in range(max(lists.list.len().to_list())):
        text = lists.list.get(slot, null_on_oob=True)
        if is_real:
            values = text.cast(pl.Float32, strict=False).to_numpy().view(np.int32)
        else:
            parsed = text.cast(pl.Int32, strict=False).fill_null(-1).to_numpy()
            values = np.where(text.fill_null("").is_in(["", "."]), MISSING, parsed)
        columns.append(np.where(text.is_null(), FLOAT_PADDING if is_real else PADDING, values))
    values = np.stack(columns, axis=-1).astype(np.int32).reshape(*cells.shape[:2], -1)
    return values.view(np.float32) if is_real else values


def _as_reals(values: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The values with NaN for "." and for padding, and which are padding."""
    if values.dtype.kind == "f":
        is_padding = values.view(np.int32) == FLOAT_PADDING
        return np.where(np.isnan(values), np.nan, values).astype(float), is_padding
    return np.where(values > PADDING, values, np.nan), values == PADDING
