"""PLINK 1's .bed, with its .bim and .fam. The first allele is the .bim's last column, PLINK's REF."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.inputs import Places
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import BLOCK_CELLS, Block, Header, Ploidy, Reason, Source
from baypass_core.inputs.filters.regions import PlaceFilter
from baypass_core.inputs.formats import individuals, ploidy
from baypass_core.inputs.formats.vcf_sites import overlaps, set_alleles
from baypass_core.inputs.tables.positions import read_plink_sites
from baypass_core.inputs.tables.text import read_batches, read_lines, unpacked
from baypass_core.model.parameters import spread

MAGIC = bytes.fromhex("6c1b01")
# So many SNPs of a chromosome are looked at before it is read.
SAMPLED_SNPS = 500


def files(path: Path) -> list[Path]:
    """The .bed, the .bim and the .fam. Those beside a gzipped .bed may be gzipped too."""
    bed = path if path.suffix.lower() == ".bed" else path.with_suffix("")
    pairs = ((bed.with_suffix(suffix), bed.with_suffix(f"{suffix}.gz")) for suffix in (".bim", ".fam"))
    return [path, *(packed if packed.exists() and not plain.exists() else plain for plain, packed in pairs)]


def read_header(path: Path, known: Collection[str] = ()) -> Header:
    """The samples and their sexes, from the .fam."""
    _, bim, fam = files(path)
    with unpacked(path) as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError("this is not a PLINK .bed file with one record per SNP", path)
    rows = []
    for number, line in read_lines(fam):
        rows.append(line.split()[:5])
        if len(rows[-1]) < 5:
            raise InputError("expected family, sample, father, mother, sex and phenotype", fam, number)
    if not rows or next(read_plink_sites(bim, size=2**14), None) is None:
        raise InputError("its .fam or its .bim is empty", path)
    families, names, _, _, sexes = map(list, zip(*rows, strict=True))
    codes = [ploidy.SEXES.get(sex.lower(), ploidy.UNKNOWN) for sex in sexes]
    return Header(len(rows), names, families=families, sexes=codes)


class _Bed:
    """The genotypes of a .bed that has been checked against its `snps` and `samples`."""

    def __init__(self, file: BinaryIO, path: Path, snps: int, samples: int) -> None:
        self._file, self._samples, self._width = file, samples, (samples + 3) // 4
        _, bim, fam = files(path)
        if file.seek(0, os.SEEK_END) != len(MAGIC) + snps * self._width:
            cause = f"its size does not fit the {snps:,} SNPs of {bim} and the {samples:,} samples of {fam}"
            raise InputError(f"{cause}; it is truncated, or belongs to other files", path)
        # A SNP's last byte is filled up with constant bits, unless the .fam has lost a line.
        if np.ptp(self._unpack(self._bytes(0, min(snps, SAMPLED_SNPS)))[:, samples:], axis=0).any():
            raise InputError(f"it has genotypes of more samples than the {samples:,} of {fam}", path)

    def _bytes(self, start: int, count: int) -> bytes:
        self._file.seek(len(MAGIC) + start * self._width)
        return self._file.read(count * self._width)

    def _unpack(self, data: bytes) -> NDArray[np.int8]:
        """A byte holds four samples from its low bits up: 00 is two ALTs, 10 one, 11 none and 01 missing."""
        packed = np.frombuffer(data, np.uint8).reshape(-1, self._width).T.copy()
        bits = packed[:, None] >> np.array([[0], [2], [4], [6]], np.uint8)
        codes = (bits & 3).view(np.int8).reshape(4 * self._width, packed.shape[1])
        return (2 - (codes >> 1) - (codes & 1) - 2 * (codes == 1).view(np.int8)).T

    def doses(self, start: int, count: int) -> NDArray[np.int8]:
        """Copies of the ALT (SNPs, samples) at consecutive SNPs, −1 where missing."""
        return self._unpack(self._bytes(start, count))[:, : self._samples]

    def sample(self, is_chosen: NDArray[np.bool_]) -> NDArray[np.int8]:
        """The doses at an even sample of the chosen SNPs."""
        snps = np.flatnonzero(is_chosen)
        data = b"".join(self._bytes(snp, 1) for snp in snps[spread(len(snps), SAMPLED_SNPS)].tolist())
        return self._unpack(data)[:, : self._samples]


def read_blocks(source: Source) -> Iterator[Block]:
    """The populations' allele counts in blocks of SNPs, with the ploidy of each chromosome."""
    bim, samples = files(source.path)[1], source.header.columns
    contigs, numbers, is_x = _chromosomes(bim)
    sexes = np.array(source.header.sexes)
    with unpacked(source.path) as file:
        bed = _Bed(file, source.path, len(numbers), samples)
        copies, note = ploidy.of_numbered_chromosomes(numbers, bed.sample, sexes)
        named, more = ploidy.of_named_chromosomes(contigs, bed.sample(is_x), sexes)
        copies, note = copies | named, f"{note} {more}".strip()
        own = [
            Ploidy(
                PlaceFilter(Places.model_validate({"contigs": name})), np.array(copies[key], np.int8)[sexes]
            )
            for name in contigs
            if (key := ploidy.bare(name)) in copies
        ]
        source, start = replace(source, ploidies=(*own, *source.ploidies)), 0
        for batch in read_plink_sites(bim):
            for sites in batch.iter_slices(max(4 * BLOCK_CELLS // samples, 1)):
                block = _block(sites, bed.doses(start, len(sites)), source)
                block.note, start = note, start + len(sites)
                yield block


def _chromosomes(bim: Path) -> tuple[set[str], NDArray[np.uint8], NDArray[np.bool_]]:
    """The contigs' names, each SNP's chromosome as a number (0 if it has none), and which SNPs are on X."""
    names: set[str] = set()
    numbers, is_x = [], []
    for _, lines in read_batches(bim):
        lengths, contigs = pl.Series(lines).str.extract(r'[^\s"]+', 0).rle().struct.unnest()
        names.update(contigs.drop_nulls())
        codes = contigs.str.strip_prefix("chr").cast(pl.UInt8, strict=False).fill_null(0)
        numbers.append(np.repeat(codes.to_numpy(), lengths.to_numpy()))
        is_x.append(np.repeat(contigs.str.contains("(?i)^(chr)?x$").fill_null(False), lengths.to_numpy()))
    return names, np.concatenate(numbers), np.concatenate(is_x)


def _block(sites: pl.DataFrame, doses: NDArray[np.int8], source: Source) -> Block:
    block = Block.of_zeros(len(sites), source)
    block.contigs, block.ids = sites["contig"], sites["id"].to_numpy()
    block.positions = source.placed(sites["contig"], sites["position"])
    set_alleles(block, sites["ref"], sites["alt"])
    assert block.alleles is not None
    block.reasons[sites["excluded"].to_numpy()] = Reason.FAILED_FILTER
    individuals.count_doses(block, doses, source)
    if not np.diff(block.positions).all():
        used = doses[:, source.columns_of(~source.is_pool)]
        for snp, other in overlaps(block, np.ones(len(sites), np.int64)):
            # Splitting a record calls the carriers of its other ALTs REF. An indel may be a site of its own.
            if block.reasons[other] == Reason.NOT_A_SNP:
                is_split = (used[snp] + used[other]).max() <= 2
            else:
                is_split = len({*block.alleles[snp], *block.alleles[other]}) == 3
            if is_split and used[other].max() > 0:
                block.reasons[snp] = Reason.MULTI_ALLELIC
    return block
