"""From individuals' genotypes or genotype likelihoods, in any format, to their populations' counts.

If individual i has ploidy pᵢ and likelihood gᵢ(k) for k copies of the first allele, then the reads of all
individuals, given that y of their n = Σ pᵢ chromosomes carry it, have the likelihood

    L(y) = [xʸ] Π_i Σ_k C(pᵢ, k) gᵢ(k) xᵏ / C(n, y)

and a frequency α has the likelihood Σ_y L(y) Binomial(y; n, α), as under Hardy-Weinberg proportions.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Block, Source
from baypass_core.model.formulas import DECIBANS, log_binomial

# C(n, y) must fit a float64.
MAX_CHROMOSOMES = 1_000
# Stands for log 0, so that all values are finite.
LOG_FLOOR = -1e4
PHRED = -1 / DECIBANS


def count(
    block: Block, sites: Any, copies: Sequence[NDArray[Any]], source: Source, wanted: NDArray[np.bool_]
) -> None:
    """Fill the block's `sites` for the `wanted` populations, from each allele's copies (sites, samples)."""
    copies = [np.asfortranarray(allele) for allele in copies]  # sums over samples then add long rows
    if (expected := _expected_copies(block, sites, source)) is not None:
        called = sum(copies[1:], copies[0])
        # A haploid is often called as a homozygote, and its heterozygous call is an error.
        copies = [np.where(expected > 1, one, expected * ((one == called) & (called > 0))) for one in copies]
    ploidy = _note_genotypes(block, sites, copies, source, wanted)
    if source.inbred:  # a heterozygous line could have either allele
        copies = [((allele == ploidy) & (ploidy > 0)).view(np.int8) for allele in copies]
    block.put(sites, wanted, np.array([source.by_population(allele).T for allele in copies]).T)


def count_doses(block: Block, doses: NDArray[np.int8], source: Source) -> None:
    """Fill a block from diploids' copies of the second allele (sites, samples), −1 where missing."""
    is_called = (doses >= 0).view(np.int8)
    count(block, slice(None), [(2 - doses) * is_called, doses * is_called], source, ~source.is_pool)


def count_likelihoods(block: Block, logs: NDArray[np.float64], source: Source) -> None:
    """Fill a block from log likelihoods (copies of the second allele, samples, sites), NaN where unused."""
    wanted = source.has_likelihoods
    if (expected := _expected_copies(block, slice(None), source)) is not None:
        expected, haploid = expected.T, np.full_like(logs, np.nan)
        last = np.maximum((~np.isnan(logs)).sum(axis=0) - 1, 0)
        haploid[:2] = np.stack([logs[0], np.take_along_axis(logs, last[None], axis=0)[0]])[: len(logs)]
        logs = np.select([expected > 1, expected == 1], [logs, haploid], np.nan)
    best, ploidy = np.fmax.reduce(logs), (~np.isnan(logs)).sum(axis=0, dtype=np.int8) - 1
    is_best = logs == best
    # With no prior, few reads make a heterozygote look homozygous, and never the reverse.
    is_clear = is_best.sum(axis=0, dtype=np.int8) == 1
    second = sum(np.int8(copies) * is_best[copies] for copies in range(len(logs))) * is_clear
    _note_genotypes(block, slice(None), [(ploidy * is_clear - second).T, second.T], source, wanted)
    if source.inbred:
        logs = np.stack([logs[0], np.take_along_axis(logs, np.maximum(ploidy, 0)[None], axis=0)[0]])
    members = {j: source.members[j] for j in np.flatnonzero(wanted).tolist()}
    counts, block.likelihoods = combine(logs, members, len(wanted))
    block.put(slice(None), wanted, counts)


def _expected_copies(block: Block, sites: Any, source: Source) -> NDArray[np.int8] | None:
    """(sites, samples): 0 or 1 where an individual's sex says so, otherwise 2. None on autosomes."""
    inside = [(places.keeps(block.contigs, block.positions), copies) for places, copies in source.ploidies]
    if not any(where.any() for where, _ in inside):
        return None
    expected = np.full((len(block.counts), source.header.columns), 2, np.int8, order="F")
    for where, copies in inside:
        np.minimum(expected, copies, out=expected, where=where[:, None])
    return expected[sites]


def _note_genotypes(
    block: Block, sites: Any, copies: Sequence[NDArray[Any]], source: Source, wanted: NDArray[np.bool_]
) -> NDArray[Any]:
    """Record who is called, and the diploids' genotypes. Returns each individual's called chromosomes."""
    if block.is_called is None or block.diploids is None:
        block.is_called = np.zeros((len(block.counts), source.header.columns), bool, order="F")
        dtype = np.min_scalar_type(-1 - max(map(len, source.members)))
        block.diploids = np.zeros((3, len(wanted), len(block.counts)), dtype).swapaxes(1, 2)
    ploidy = sum(copies[1:], copies[0])
    if wanted.all():
        block.is_called[sites] = ploidy > 0
    else:
        block.is_called[sites] |= (ploidy > 0) & source.columns_of(wanted)
    # A site is kept only if two alleles are called, so any one of the two tells the genotypes apart.
    dose = copies[-1]
    if len(copies) > 2:
        for allele in copies[:-1]:
            dose = np.where(allele.any(axis=1, keepdims=True), allele, dose)
    is_diploid = ploidy == 2
    for copy_number, diploids in enumerate(block.diploids):
        found = source.by_population((is_diploid & (dose == copy_number)).view(np.int8))
        diploids[sites] += found if wanted.all() else found * wanted
    return ploidy


@lru_cache(maxsize=16)
def _log_binomials(width: int) -> NDArray[np.float64]:
    """log C(n, y) as (y, n), both below `width`; NaN where y > n."""
    y = np.arange(width)[:, None]
    return np.where(y <= y.T, log_binomial(y.T, np.minimum(y, y.T)), np.nan)


def population_likelihood(values: NDArray[np.floating]) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Counts (SNPs, 2) at the most likely y, and log L(y) (SNPs, copies) with maximum 0 and NaN beyond n.

    `values` is (genotypes, individuals, SNPs): log likelihoods of 0, 1, … copies of the second allele,
    NaN beyond the ploidy. An individual whose values are all equal, or all NaN, is left out of n.
    """
    best, worst = np.fmax.reduce(values), np.fmin.reduce(values)
    ploidy = np.where(best > worst, (~np.isnan(values)).sum(axis=0, dtype=np.int16) - 1, 0)
    n = ploidy.sum(axis=0)
    if n.max() > MAX_CHROMOSOMES:
        cause = f"in one population, {n.max():,} chromosomes have likelihoods"
        raise InputError(f"{cause}; the limit is {MAX_CHROMOSOMES:,}")
    factors = np.fmax(
        np.exp(values - best + _log_binomials(len(values)).take(ploidy, axis=1)), 0
    )  # 0 for NaN
    factors[0][ploidy == 0] = 1

    degrees = ploidy.max(axis=1)
    product = np.ones((1, len(n)))
    for individual, degree in enumerate(degrees):
        longer = np.zeros((len(product) + degree, len(n)))
        for k in range(degree + 1):
            longer[k : k + len(product)] += product * factors[k, individual]
        product = longer

    # So far the powers count the second allele.
    width = int(n.max()) + 1
    product = np.take_along_axis(product, np.maximum(n - np.arange(width)[:, None], 0), axis=0)
    logs = np.log(product, where=product > 0, out=np.full_like(product, LOG_FLOOR))
    logs = (logs - _log_binomials(width).take(n, axis=1)).T
    first = np.nanargmax(logs, axis=1)
    logs -= logs[np.arange(len(n)), first, None]
    return np.stack([first, n - first], axis=1).astype(np.int32), logs.astype(np.float32)


def combine(
    individuals: NDArray[np.floating], members: Mapping[int, NDArray[np.intp]], populations: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Counts and likelihoods for all populations; those without `members` get zeros and NaN."""
    results = {j: population_likelihood(individuals[:, columns]) for j, columns in members.items()}
    width = max(logs.shape[1] for _, logs in results.values())
    counts = np.zeros((individuals.shape[2], populations, 2), np.int32)
    likelihoods = np.full((len(counts), populations, width), np.nan, np.float32)
    for j, (best, logs) in results.items():
        counts[:, j] = best
        likelihoods[:, j, : logs.shape[1]] = logs
    return counts, likelihoods
