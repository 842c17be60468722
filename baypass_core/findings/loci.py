"""Loci: the stretches of SNPs that resemble a lead SNP, their q-values, and their credible sets.

Only leads count as discoveries, while all testable SNPs count as tests (Brzyski et al. 2017).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.first_pass.linkage import Linkage
from baypass_core.model.parameters import spread
from baypass_core.pvalues.discoveries import QValues
from baypass_core.stores.genome import Genome

LEAST_LOCI = 100
CREDIBLE = 0.95
# A locus reaches as far as its SNPs resemble the lead by this many SDs on average. Results hardly change
# from half to twice this value, or the next.
LEAST_RESEMBLANCE = 0.5
# It does not reach across a gap of this many independent SNPs that do not resemble it at all.
GAP = 10


class Loci(NamedTuple):
    """The loci, best first, and each SNP's part in them."""

    # `lead` is the index of the best SNP, and `start` and `end` are null without positions.
    table: pl.DataFrame
    number: NDArray[np.int32]  # (SNPs,): its locus, counted from 1, or 0
    probability: NDArray[np.float32]  # (SNPs,): that it is the selected site of its locus


def find_loci(
    p: NDArray, ranking: NDArray, seeds: NDArray[np.bool_], genome: Genome, linkage: Linkage, tests: int
) -> Loci:
    """Group the SNPs around leads, taken in the order of `ranking`.

    Every SNP among the `seeds` gets into a locus, and the best others follow until there are LEAST_LOCI.
    `genome` and `linkage` hold the SNPs that have neighbours; any other is a locus of its own.
    """
    place = np.full(len(p), -1)
    place[genome.order] = np.arange(len(genome.order))
    number, leads = np.zeros(len(p), np.int32), list[int]()
    for snp in _leads(ranking, seeds, number, leads):
        members = np.array([snp])
        if place[snp] >= 0:
            members = _members(place[snp], genome, linkage, number)
        # A stretch that runs into a better locus is a shoulder of that one.
        touched = number[members][number[members] > 0]
        if not len(touched):
            leads.append(snp)
        number[members[number[members] == 0]] = touched.min() if len(touched) else len(leads)

    # A seed that was taken late may have better SNPs beside it, so the leads are chosen again.
    snps = ranking[number[ranking] > 0]
    firsts = np.sort(np.unique(number[snps], return_index=True)[1])
    number = np.append(0, np.argsort(number[snps[firsts]]) + 1).astype(np.int32)[number]
    position = np.full(len(p), -1)
    position[genome.order] = genome.position if genome.names else -1
    return _described(p, snps, number, pl.Series(position[snps]).replace(-1, None), tests)


def _leads(ranking: NDArray, seeds: NDArray[np.bool_], number: NDArray, leads: list[int]) -> Iterator[int]:
    """The SNPs that are in no locus when their turn comes. `number` and `leads` grow meanwhile."""
    for snp in ranking:
        if len(leads) >= LEAST_LOCI:
            break
        if not number[snp]:
            yield snp
    yield from (snp for snp in ranking[seeds[ranking]] if not number[snp])


def _members(lead: int, genome: Genome, linkage: Linkage, number: NDArray) -> NDArray[np.intp]:
    """The SNPs around a place in the genome's order, up to and with the first that has a locus already."""
    own, units = linkage.units[lead], linkage.units
    sd = linkage.products(own, units[spread(len(units), 1_000)]).std() + 1e-12
    first, stop = np.searchsorted(genome.contig, genome.contig[lead] + np.arange(2, dtype=np.int32))

    def reach(side: range) -> NDArray[np.intp]:
        """The stretch with the highest sum of resemblances, looking no further than the first long gap."""
        for length in 4 ** np.arange(4, 17):
            near = np.array(side[:length], np.intp)
            steps = (linkage.products(own, units[near]) / sd - LEAST_RESEMBLANCE) * linkage.weights[near]
            total = np.append(0, np.cumsum(steps))
            is_beyond = np.maximum.accumulate(total) - total > GAP * LEAST_RESEMBLANCE
            if is_beyond.any() or len(near) == len(side):
                break
        snps = genome.order[near[: total[np.cumsum(is_beyond) == 0].argmax()]]
        return snps[: np.append(number[snps] > 0, True).argmax() + 1]

    sides = reach(range(lead - 1, first - 1, -1)), reach(range(lead + 1, stop))
    return np.concatenate([genome.order[[lead]], *sides])


def _described(p: NDArray, snps: NDArray, number: NDArray, positions: pl.Series, tests: int) -> Loci:
    """`snps` are those in loci, best first. With one selected site, a SNP's Bayes factor goes with 1 / p."""
    odds = pl.col("p").first().over("locus") / pl.col("p")
    members = pl.DataFrame({"snp": snps, "locus": number[snps], "p": p[snps], "position": positions})
    members = members.with_columns(probability=odds).with_columns(
        pl.col("probability") / pl.sum("probability").over("locus")
    )
    is_credible = pl.col("probability").cum_sum() - pl.col("probability") < CREDIBLE
    credible = pl.col("position").filter(is_credible)
    table = members.group_by("locus", maintain_order=True).agg(
        lead=pl.first("snp"),
        start=pl.min("position"),
        end=pl.max("position"),
        credible_snps=is_credible.sum(),
        credible_start=credible.min(),
        credible_end=credible.max(),
    )
    best, probability = p[table["lead"]], np.zeros(len(p), np.float32)
    probability[snps] = members["probability"]
    return Loci(table.with_columns(locus_q=QValues.fit(best, tests).of(best)), number, probability)
