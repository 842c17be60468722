"""The filters on a site's alleles and depths. Counts are (sites, populations, alleles)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from baypass_core.config.inputs import Filters
from baypass_core.inputs.blocks import NO_BASE, Block, Reason

DEFAULT_ERROR_RATE = 0.01
# The chance that errors at the full rate pass for a given allele.
FALSE_ALLELE = 1e-4


@dataclass(frozen=True)
class AlleleRules:
    """The filters on a SNP's alleles, with the format's defaults filled in."""

    min_count: int = 1
    min_maf: float = 0
    error_rate: float = 0

    @classmethod
    def of(cls, filters: Filters, is_pileup: bool) -> "AlleleRules":
        rate = DEFAULT_ERROR_RATE * is_pileup if filters.error_rate is None else filters.error_rate
        return cls(filters.min_count, filters.min_maf, rate)


def is_error(reads: NDArray[Any], depth: NDArray[Any], rate: float) -> NDArray[np.bool_]:
    """Whether errors explain so many reads of one base.

    They do if P(Poisson(depth × rate / 3) ≥ reads) > FALSE_ALLELE.
    """
    distinct, which = np.unique(reads, return_inverse=True)
    return (reads == 0) | (depth * rate / 3 > gammaincinv(distinct, FALSE_ALLELE)[which])


def totals(counts: NDArray[Any]) -> NDArray[np.int64]:
    """(sites, alleles) over all populations."""
    alleles = np.moveaxis(counts, -1, 0)  # numpy's sum is slow along short rows
    # MAX_COUNT × MAX_POPULATIONS fits 32 bits.
    dtype = np.promote_types(counts.dtype, np.int32)
    return np.array([np.einsum("sp->s", allele, dtype=dtype) for allele in alleles], np.int64).T


def _is_real(
    counts: NDArray[Any], summed: NDArray[Any], is_pool: NDArray[np.bool_], slots: NDArray[Any], rate: float
) -> NDArray[np.bool_]:
    """Whether each site's allele `slots` is called in an individual, or read in pools beyond errors."""
    reads = summed if is_pool.all() else totals(counts[:, is_pool])
    sites = np.arange(len(counts))
    pooled = reads[sites, slots]
    return (summed[sites, slots] > pooled) | ~is_error(pooled, reads.sum(axis=1), rate)


def real_alleles(counts: NDArray[Any], is_pool: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(sites, alleles): which are real at the default rate of errors."""
    summed, slots = totals(counts), np.indices(counts.shape[::2])[1].T
    return np.array([_is_real(counts, summed, is_pool, slot, DEFAULT_ERROR_RATE) for slot in slots]).T


def allele_reasons(counts: NDArray[Any], is_pool: NDArray[np.bool_], rules: AlleleRules) -> NDArray[np.int8]:
    """Why each site of `counts` (sites, populations, 2) fails the rules; 0 where it passes."""
    summed = totals(counts)
    minor, depth = np.minimum(*summed.T), np.add(*summed.T)
    failures = {Reason.NO_DATA: depth == 0, Reason.MONOMORPHIC: minor == 0}
    if rules.error_rate:
        is_real = _is_real(counts, summed, is_pool, summed.argmin(axis=1), rules.error_rate)
        failures[Reason.SEQUENCING_ERROR] = ~is_real
    failures[Reason.LOW_COUNT] = minor < rules.min_count
    failures[Reason.LOW_MAF] = minor / np.maximum(depth, 1) < rules.min_maf
    return np.select(list(failures.values()), list(failures)).astype(np.int8)


def keeps_alleles(
    counts: NDArray[Any], pool_sizes: NDArray[Any] | None, rules: AlleleRules
) -> NDArray[np.bool_]:
    """The sites that the import would keep for their alleles; simulated SNPs are filtered alike with it."""
    is_pool = np.zeros(counts.shape[1], bool) if pool_sizes is None else np.asarray(pool_sizes) > 0
    return allele_reasons(counts, is_pool, rules) == Reason.KEPT


def reduce_to_two_alleles(
    block: Block, is_pool: NDArray[np.bool_], rules: AlleleRules, third_rate: float
) -> None:
    """Keep each site's two commonest alleles, the reference first, and reject it if a third is real."""
    if block.counts.shape[2] == 2:
        return
    assert block.alleles is not None
    sites = np.arange(len(block.counts))
    summed = totals(block.counts)
    reference = np.zeros(len(sites), int) if block.reference is None else block.reference
    is_reference = np.arange(summed.shape[1]) == reference[:, None]
    # Ties go to the reference, and then to a base.
    is_base = block.alleles != NO_BASE
    scores = 4 * summed + 2 * is_reference + is_base
    major, minor, third = np.argsort(-scores, axis=1, kind="stable")[:, :3].T
    pair = np.where((minor == reference)[:, None], np.stack([minor, major], 1), np.stack([major, minor], 1))
    alleles = np.take_along_axis(block.alleles, pair, axis=1)

    varies = _is_real(block.counts, summed, is_pool, minor, rules.error_rate)
    block.reject(varies & ~(is_base[sites, major] & is_base[sites, minor]), Reason.NOT_A_SNP)
    has_third = _is_real(block.counts, summed, is_pool, third, third_rate)
    if block.likelihoods is not None:  # which compare the record's first two alleles
        has_third |= (pair != [0, 1]).any(axis=1)
    block.reject(varies & has_third, Reason.MULTI_ALLELIC)
    block.counts = np.stack([block.counts[sites, :, slots] for slots in pair.T], axis=-1)
    block.alleles = alleles


def site_depths(counts: NDArray[Any]) -> NDArray[np.int32]:
    """(sites, populations), from counts (sites, populations, alleles)."""
    return counts[..., 0] + counts[..., 1]


def depth_reasons(
    counts: NDArray[Any], least: NDArray[Any] | None, most: NDArray[Any] | None, max_missing: float
) -> NDArray[np.int8]:
    """Why each site fails, given each population's limits; a population below `least` is missing."""
    no_site = np.zeros(len(counts), bool)
    is_deep = no_site if most is None else (site_depths(counts) > most).any(axis=1)
    enough = 1 if least is None else least
    is_sparse = no_site if max_missing == 1 else (site_depths(counts) < enough).mean(axis=1) > max_missing
    return np.select([is_deep, is_sparse], [Reason.HIGH_DEPTH, Reason.TOO_MANY_MISSING]).astype(np.int8)
