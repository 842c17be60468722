"""Which records of a VCF, BCF or VCF Zarr are SNPs, and where; and blocks of their counts."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress, islice
from operator import add
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import NO_BASE, Block, Header, Reason, Source, place_keys
from baypass_core.inputs.filters.rules import real_alleles
from baypass_core.inputs.formats import vcf_fields
from baypass_core.inputs.formats.vcf_fields import Group

BASES = frozenset("ACGT")
# Any other single character is an allele, as 1 and 2 or A and B are. These are unknown bases and indels.
NOT_ALLELES = "N.*-ID"
PILEUP_ALLELES = ("<*>", "<X>")
UNNAMED = frozenset({*PILEUP_ALLELES, "<NON_REF>", "."})
MAX_OVERLAPPING = 2**10
# A record with more is a repeat of varying length, and would widen the counts of its whole block.
MAX_ALTS = 8
# What is read of INFO. SLiM writes the second on each of several mutations at one position.
FLAGS = ("INDEL", "MULTIALLELIC")
BLOCKS_NEED_TEXT = (
    "reference blocks (LEN) are read only from a VCF as text; convert it, as with bcftools view"
)

# From some records' samples and their numbers of alleles to their fields.
Decoder = Callable[[Sequence[Any], Sequence[int]], Iterator[Group]]


class Records(NamedTuple):
    """Consecutive records, column by column. `samples` are in the reader's own form."""

    contigs: Sequence[str]
    positions: Sequence[int]
    ids: Sequence[str]
    refs: Sequence[str]
    alts: Sequence[str]
    qualities: Sequence[Any]
    failed: Sequence[bool]
    infos: Sequence[str]
    samples: Sequence[Any]

    def sliced(self, part: slice) -> "Records":
        return Records._make(column[part] for column in self)

    def joined(self, later: "Records") -> "Records":
        return Records._make([*first, *second] for first, second in zip(self, later, strict=True))


class Site(NamedTuple):
    """A record's alleles as a SNP: a letter for each, `offset` bases after POS, unless `reason` objects."""

    letters: str
    offset: int
    reason: int


@lru_cache(maxsize=2**12)
def site_of(ref: str, alt: str) -> Site:
    """The first ALT that changes one base gives the place. ALTs that do anything else become NO_BASE."""
    reference, others = ref.upper(), alt.upper().split(",")
    changes = [_changed_base(reference, other) for other in others]
    offset = next((change for change in changes if change is not None), None)
    if offset is None or len(others) > MAX_ALTS:
        reason = Reason.MONOMORPHIC if UNNAMED.issuperset(others) else Reason.NOT_A_SNP
        return Site(NO_BASE * (1 + len(others)), 0, int(reason))
    pairs = zip(others, changes, strict=True)
    letters = (other[offset] if change == offset else NO_BASE for other, change in pairs)
    return Site(reference[offset] + "".join(letters), offset, 0)


def _changed_base(ref: str, alt: str) -> int | None:
    if len(ref) != len(alt):
        return None
    changed = list(islice((i for i, (old, new) in enumerate(zip(ref, alt, strict=True)) if old != new), 2))
    if len(changed) != 1:
        return None
    pair = {ref[changed[0]], alt[changed[0]]}
    return changed[0] if pair <= BASES or (len(ref) == 1 and pair.isdisjoint(NOT_ALLELES)) else None


def set_alleles(block: Block, refs: pl.Series, alts: pl.Series) -> None:
    """Give the block of a format with two alleles a site what `site_of` makes of them."""
    block.alleles = (
        np.array([(refs.str.head(1) + alts.str.head(1)).str.join().item()]).view("U1").reshape(-1, 2)
    )
    is_odd = np.isin(block.alleles.view(np.int32), list(map(ord, NOT_ALLELES + NOT_ALLELES.lower())))
    is_long = (refs.str.len_chars() + alts.str.len_chars() > 2).to_numpy()
    for index in np.flatnonzero(is_long | is_odd[:, 0] | is_odd[:, 1]).tolist():
        letters, offset, block.reasons[index] = site_of(refs[index], alts[index])
        block.alleles[index] = list(letters[:2])
        if block.positions is not None:
            block.positions[index] += offset * (block.positions[index] > 0)


def header_of(names: list[str], meta: str, fields: frozenset[str]) -> Header:
    """What a VCF's samples, its lines of ## and its FORMAT fields say about it."""
    from_pileup = re.search(r"^##(ALT=<ID=\*|bcftoolsCommand=mpileup)", meta, re.MULTILINE)
    is_pileup = "GT" not in fields and bool(from_pileup) and "##bcftools_call" not in meta
    is_from_plink = "##source=plink" in meta.lower()
    return Header(len(names), names, is_pileup=is_pileup, is_from_plink=is_from_plink, fields=fields)


def blocks(batches: Iterator[Records], decode: Decoder, source: Source) -> Iterator[Block]:
    """The blocks of a file, which is refused if its reference calls were left out."""
    census = vcf_fields.Census()
    for records in _joined(batches):
        block = _block(records, decode, source, census)
        if census.lacks_references:
            cause = "no sample is ever 0/0, as when VCFs of single samples are merged, so missing calls hide"
            raise InputError(f"{cause} the reference allele; call the samples jointly", source.path)
        yield block


def _joined(batches: Iterator[Records]) -> Iterator[Records]:
    """Each batch, with those first records of the next batches that overlap its own."""
    held = next(batches, None)
    if held is None:
        return
    added = 0
    for batch in batches:
        taken = _overlapping(held, batch) if added < MAX_OVERLAPPING else 0
        if taken:
            held, added = held.joined(batch.sliced(slice(taken))), added + taken
        if taken < len(batch.ids):
            yield held
            held, added = batch.sliced(slice(taken, None)), 0
    yield held


def _overlapping(held: Records, batch: Records) -> int:
    """How many of the batch's first records start within the held ones, or within each other."""
    last, start = held.contigs[-1], held.positions[-1]
    end = max(compress(map(add, held.positions, map(len, held.refs)), map(last.__eq__, held.contigs)))
    for count, (position, ref) in enumerate(zip(batch.positions, batch.refs, strict=True)):
        if batch.contigs[count] != last or not 0 < start <= position < end:
            return count
        end = max(end, position + len(ref))
    return len(batch.ids)


def _block(records: Records, decode: Decoder, source: Source, census: vcf_fields.Census) -> Block:
    contigs, starts, ids, refs, alts, _, failed, infos, samples = records
    letters, offsets, reasons = zip(*map(site_of, refs, alts), strict=True)
    kinds = np.frombuffer(bytes(reasons), np.int8)
    known = kinds.copy() if source.keep_failed else np.where(failed, np.int8(Reason.FAILED_FILTER), kinds)
    snps = np.flatnonzero(known == Reason.KEPT).tolist()
    widths = list(map(len, map(letters.__getitem__, snps)))
    width = max(widths, default=2)

    block = Block.of_zeros(len(ids), source, width, np.int64)
    block.contigs = pl.Series(contigs)
    block.positions = source.placed(block.contigs, np.add(starts, offsets) * np.greater(starts, 0))
    block.alleles = np.array(letters, f"U{width}").view("U1").reshape(-1, width)
    block.alleles[block.alleles == ""] = NO_BASE
    block.ids, block.reasons = np.array(ids, object), known
    # Only a pileup has this allele and no calls.
    block.is_pileup = "GT" not in source.header.fields and any(alt.endswith(PILEUP_ALLELES) for alt in alts)
    groups = map(census.add, decode([samples[index] for index in snps], widths))
    places = np.array(snps, np.intp)
    vcf_fields.fill(block, (group._replace(indices=places[group.indices]) for group in groups), source)

    # A record that is no SNP covers all of its REF, unless it names no other allele.
    spans = np.select([kinds == 0, kinds == Reason.NOT_A_SNP], [1, np.fromiter(map(len, refs), int)])
    if pairs := overlaps(block, spans):
        block.stacked = sorted({int(snp) for snp, _ in pairs if FLAGS[1] in infos[snp].split(";")})
        block.reject(_split_sites(pairs, records, decode, source), Reason.MULTI_ALLELIC)
    return block


def overlaps(block: Block, spans: NDArray[np.int64]) -> list[tuple[int, int]]:
    """Pairs of a kept SNP and another record that covers its position. A record covers `spans` bases."""
    assert block.contigs is not None and block.positions is not None
    keys = place_keys(block.contigs.rle_id().to_numpy(), block.positions)
    snps = np.flatnonzero((block.reasons == Reason.KEPT) & (keys >= 0))
    snps = snps[np.argsort(keys[snps], kind="stable")]
    first, stop = np.searchsorted(keys[snps], [keys, keys + spans])
    others = np.flatnonzero((stop - first > (block.reasons == Reason.KEPT)) & (keys >= 0)).tolist()
    # A place has few true alleles, and a file with one made-up position must not take quadratic time.
    reach = np.minimum(stop, first + 4 * spans)
    return [(snp, other) for other in others for snp in snps[first[other] : reach[other]] if snp != other]


def _split_sites(
    pairs: list[tuple[int, int]], records: Records, decode: Decoder, source: Source
) -> NDArray[np.bool_]:
    """The SNPs at which another record has a third allele.

    `bcftools norm -m-` gives each ALT a record, and counts the carriers of the other ALTs there as REF.
    """
    indices = sorted({index for pair in pairs for index in pair})
    sites = {index: site_of(records.refs[index], records.alts[index]) for index in indices}
    each = source.sample_by_sample()
    if "GT" in source.header.fields:
        each = replace(each, has_likelihoods=np.zeros_like(each.has_likelihoods))
    counts: dict[int, NDArray[np.int64]] = {}
    is_carried: dict[int, NDArray[np.bool_]] = {}
    for group in decode([records.samples[i] for i in indices], [len(sites[i].letters) for i in indices]):
        own = Block.of_zeros(len(group.indices), each, group.alleles, np.int64)
        vcf_fields.fill(own, [group._replace(indices=np.arange(len(group.indices)))], each)
        chosen = [indices[index] for index in group.indices]
        counts |= dict(zip(chosen, own.counts, strict=True))
        is_carried |= dict(zip(chosen, real_alleles(own.counts, each.is_pool), strict=True))

    is_split = np.zeros(len(records.ids), bool)
    for snp, other in pairs:
        bases = sites[snp].letters.replace(NO_BASE, "")
        alts = zip(sites[other].letters[1:], is_carried[other][1:], strict=True)
        if any(carried and letter not in bases for letter, carried in alts):
            is_indel = sites[other].reason and records.alts[other] != NO_BASE
            # Splitting copies QUAL and the flags in INFO.
            marks = {(records.qualities[i], "INDEL" in records.infos[i].split(";")) for i in (snp, other)}
            is_apart = len(marks) > 1 or _counted_apart(counts[snp], counts[other], each.is_pool)
            is_split[snp] |= not (is_indel and is_apart)
    return is_split


def _counted_apart(at_snp: NDArray[Any], at_indel: NDArray[Any], is_pool: NDArray[np.bool_]) -> bool:
    """Whether the counts (samples, alleles) of a SNP and an indel cannot have come from one record.

    Splitting copies the reads of REF, and calls the indel's carriers REF at the SNP.
    """
    depth = at_snp.sum(axis=1)
    other_reads = (at_snp[:, 0] != at_indel[:, 0]) & (depth != at_indel.sum(axis=1))
    both_alts = (depth > 0) & (at_indel[:, 1:].sum(axis=1) > at_snp[:, 0])
    return bool(np.where(is_pool, other_reads, both_alts).any())
