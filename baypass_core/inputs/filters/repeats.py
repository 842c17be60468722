"""SNPs that share a position, however far apart their records are."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.inputs.blocks import Block, Reason, place_keys
from baypass_core.inputs.parts import Parts

OTHER_STRAND = str.maketrans("ACGT", "TGCA")
# Fewer SNPs than this may all share their positions by chance.
FEW_SNPS = 10
WITHIN_TAGS = (
    "Most SNPs share a position with others, as if counted within tags, so all are taken as unplaced."
)


def are_within_tags(block: Block) -> bool:
    """Whether most SNPs share their position with one that has another name or REF, and other counts."""
    if block.ids is None or block.alleles is None or block.positions is None:
        return False
    is_snp = np.isin(block.reasons, (Reason.KEPT, Reason.MULTI_ALLELIC)) & (block.positions > 0)
    sites = pl.DataFrame({"contig": block.contigs, "position": block.positions}).filter(is_snp)
    if sites.is_duplicated().sum() <= (most := max(len(sites) / 2, FEW_SNPS)):
        return False
    names = pl.Series((block.ids + block.alleles[:, 0])[is_snp].tolist())
    sites = sites.with_columns(name=names, counts=pl.Series([row.tobytes() for row in block.counts[is_snp]]))
    differs = pl.all_horizontal(pl.col("name", "counts").n_unique().over("contig", "position") > 1)
    return bool(sites.select(differs.sum()).item() > most)


def shared_positions(parts: Parts, by_counts: bool) -> tuple[NDArray[np.intp], NDArray[np.int8]]:
    """The sorted indices of the SNPs to drop, and why.

    Of records with the same two alleles, on either strand, the first is kept. With other alleles they make
    one multi-allelic site. Positions that come beside a counts file may be only those of a locus, so
    `by_counts` takes a row for a repeat only if its counts are the same too.
    """
    if not parts.contigs or _is_ascending(parts):
        return np.zeros(0, np.intp), np.zeros(0, np.int8)
    keys = pl.Series(np.concatenate(list(_keys(parts))))
    is_shared = (keys.is_duplicated() & (keys >= 0)).to_numpy()
    if parts.stacked:
        is_shared = is_shared & ~np.isin(
            np.concatenate([b["row"] for b in parts.blocks(["row"])]), parts.stacked
        )
    start, content = 0, np.ndarray.tobytes if by_counts else _pair
    contents: list[bytes] = []
    for block in parts.blocks(["call_AD" if by_counts else "variant_allele"]):
        (values,) = block.values()
        contents += map(content, values[is_shared[start : start + len(values)]])
        start += len(values)

    indices = np.flatnonzero(is_shared)
    sites = pl.DataFrame({"key": keys.gather(indices), "content": pl.Series(contents, dtype=pl.Binary)})
    is_split = (pl.col("content").n_unique().over("key") > 1) & (not by_counts)
    is_repeat = ~pl.struct("key", "content").is_first_distinct()
    reason = pl.when(is_split).then(int(Reason.MULTI_ALLELIC)).otherwise(is_repeat * int(Reason.REPEATED))
    reasons = sites.select(reason).to_series().to_numpy().astype(np.int8)
    return indices[reasons > 0], reasons[reasons > 0]


def _keys(parts: Parts) -> Iterator[NDArray[np.int64]]:
    return (place_keys(*block.values()) for block in parts.blocks(["variant_contig", "variant_position"]))


def _is_ascending(parts: Parts) -> bool:
    last = np.array([-1])
    for keys in _keys(parts):
        run = np.append(last, keys[keys >= 0])
        if (np.diff(run) <= 0).any():
            return False
        last = run[-1:]
    return True


def _pair(alleles: NDArray[np.str_]) -> bytes:
    spelled = "".join(alleles).upper()
    return min("".join(sorted(strand)) for strand in (spelled, spelled.translate(OTHER_STRAND))).encode()
