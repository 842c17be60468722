"""VCF and BCF, of individuals, of pools or of both."""

import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
import polars as pl

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import BLOCK_CELLS, NO_BASE, Block, Header, Reason, Source
from baypass_core.inputs.text import reading
from baypass_core.inputs.vcf_fields import Calls, Depths, Field, Likelihoods, RecordError

BASES = frozenset("ACGT")
UNNAMED = frozenset({"<*>", "<NON_REF>", "<X>"})
MAX_BLOCK_RECORDS = 2**12
CUT_SHORT = "this record has no samples; the file may be truncated"


# A letter for each allele; and a Reason if there is no need to read the samples.
Site = tuple[str, int]
FAILED = NO_BASE * 2, int(Reason.FAILED_FILTER)


@lru_cache(maxsize=2**12)
def _site(*spelled: str) -> Site:
    reference, *others = (allele.upper() for allele in spelled)
    if UNNAMED.issuperset(others):
        return NO_BASE * 2, int(Reason.MONOMORPHIC)
    if reference not in BASES or not BASES & set(others) or set(others) - BASES - UNNAMED - {"*"}:
        return NO_BASE * 2, int(Reason.NOT_A_SNP)
    return "".join(allele if allele in BASES else NO_BASE for allele in (reference, *others)), 0


@contextmanager
def _htslib(path: Path) -> Iterator[None]:
    """htslib gives its reasons only on standard error, and reads a number beyond 32 bits as missing."""
    sys.stderr.flush()
    terminal = os.dup(2)
    failure = None
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        except Exception as error:
            if type(error) not in (Exception, OSError):  # all that cyvcf2 raises
                raise
            failure = error
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
        log.seek(0)
        said = log.read().decode(errors="replace")
    if extreme := re.search(r"Extreme FORMAT/(AD|RD|RO|AO) value .* at (.*)", said):
        raise InputError(f"{extreme[2]}: the count in {extreme[1]} is too large", path)
    if failure:
        unexplained = "a line is blank or cut short" if "bcf_read" in str(failure) else str(failure)
        causes = re.findall(r"^\[E::\w+\] (.*)", said, re.MULTILINE) or [unexplained]
        damage = "the file is truncated or damaged" if "bgzf" in said else "this is not a valid VCF"
        raise InputError(f"{damage}: {causes[0]}", path) from failure


def _open(path: Path) -> closing[Any]:
    # An absolute path is never taken for an address.
    with reading(path), _htslib(path):
        return closing(cyvcf2.VCF(str(path.absolute())))


def read_header(path: Path, known: Collection[str] = ()) -> Header:
    with _open(path) as vcf, reading(path), _htslib(path):
        first = next(vcf, None)
        # Read after the first record, the header also has the fields that the file fails to declare.
        fields = frozenset(line["ID"] for line in vcf.header_iter() if line.type == "FORMAT")
        names = list(vcf.samples)
        is_raw = first is not None and "GT" not in fields and "<*>" in first.ALT
    if not names:
        raise InputError("the VCF has no samples", path)
    return Header(len(names), names, raw=is_raw, fields=fields)


def read_blocks(source: Source) -> Iterator[Block]:
    size = min(max(BLOCK_CELLS // source.header.columns, 1), MAX_BLOCK_RECORDS)
    with _open(source.path) as vcf:
        # The first blank line comes as a record with no contig.
        records = filter(attrgetter("CHROM"), vcf)
        with _htslib(source.path):
            record = next(records, None)
        while record is not None:
            with _htslib(source.path):
                block, record = _read_block(record, records, size, source)
            yield block


def _read_block(first: Any, records: Iterator[Any], size: int, source: Source) -> tuple[Block, Any]:
    """A block that starts with `first` and does not end amid a position's records; and the next record."""
    is_called = ~(source.is_pool | source.has_likelihoods)
    kinds = (Depths, source.is_pool), (Calls, is_called), (Likelihoods, source.has_likelihoods)
    fields: list[Field] = [kind(source, populations) for kind, populations in kinds if populations.any()]
    contigs: list[str] = []
    positions: list[int] = []
    letters: list[str] = []
    reasons = bytearray()
    drops_failed, previous = not source.keep_failed, None
    try:
        for index, record in enumerate(chain([first], records)):
            contig, position = record.CHROM, record.POS
            if index >= size and (contig, position or None) != (contigs[-1], positions[-1]):
                break
            # cyvcf2 lets a broken line through if it is the first of an undeclared contig.
            if contig != previous and not record.FORMAT:
                raise InputError(f"{contig}:{position}: {CUT_SHORT}", source.path)
            previous = contig
            spelled, reason = FAILED if drops_failed and record.FILTER else _site(record.REF, *record.ALT)
            contigs.append(contig)
            positions.append(position)
            letters.append(spelled)
            reasons.append(reason)
            if not reason:
                for field in fields:
                    field.collect(record, index, len(spelled))
        else:
            if not record.FORMAT:
                raise RecordError(index, CUT_SHORT)
            record = None

        alleles = np.array(letters).view("U1").reshape(len(letters), -1)
        alleles[alleles == ""] = NO_BASE
        counts = np.zeros((len(letters), len(source.populations), alleles.shape[1]), np.int64)
        block = Block(counts, pl.Series(contigs), np.fromiter(positions, np.int64), alleles)
        block.reasons[:] = reasons
        for field in fields:
            field.fill(block)
    except RecordError as error:
        raise InputError(f"{contigs[error.index]}:{positions[error.index]}: {error}", source.path) from None
    _reject_split_sites(block, letters)
    return block, record


def _reject_split_sites(block: Block, letters: list[str]) -> None:
    """`bcftools norm -m-` gives each ALT a record, and counts the other ALTs there as REF."""
    if block.positions is not None and np.diff(block.positions).all():
        return
    sites = pl.DataFrame({"contig": block.contigs, "position": block.positions, "alleles": letters})
    sites = sites.with_row_index().filter(pl.Series(block.reasons == Reason.KEPT), pl.col("position") > 0)
    split = sites.filter(pl.col("alleles").n_unique().over(pl.struct("contig", "position").rle_id()) > 1)
    block.reasons[split["index"].to_numpy()] = Reason.MULTI_ALLELIC
