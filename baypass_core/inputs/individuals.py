"""From individuals' genotypes, in any format, to their populations' counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.inputs import likelihoods
from baypass_core.inputs.blocks import Block, Source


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
    counts, block.likelihoods = likelihoods.combine(logs, members, len(wanted))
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
