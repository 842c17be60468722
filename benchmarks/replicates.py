"""Replicated designs with linkage, beside the Cochran-Mantel-Haenszel test: python -m benchmarks.replicates

Founders come from msprime, and then evolve forward in time. With selection, one site on each contig is
favoured: in all lines of an experiment, or in one ecotype of each pair and disfavoured in the other.
"""

from collections.abc import Iterator
from typing import NamedTuple

import msprime
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import chi2

from baypass_core import find_candidates
from baypass_core.model.simulate import draw_counts
from benchmarks.calibration import print_table
from benchmarks.linked.scoring import group_into_loci, match

CONTIGS, LENGTH, MORGANS, SNPS_PER_CONTIG = 10, 4_000_000, 1.0, 500
FOUNDERS, POOL, READS, GENERATIONS = 600, 200, 80, 30
ADVANTAGE = 0.05  # of one copy


class Design(NamedTuple):
    replicates: int
    times: int  # sampled in each line, or 0 for pairs of ecotypes
    sizes: tuple[int, ...] = (600,)  # chromosomes, which the replicates take in turn

    def __str__(self) -> str:
        kind = f"lines at {self.times} times" if self.times else "pairs"
        return f"{self.replicates} {kind}" + ", of unequal size" * (len(self.sizes) > 1)


DESIGNS = Design(3, 2), Design(5, 4), Design(10, 6), Design(5, 3, (200, 1_000)), Design(3, 0), Design(10, 0)


def founders(rng: np.random.Generator) -> tuple[NDArray[np.bool_], pd.DataFrame]:
    """Haplotypes (chromosomes, SNPs) and the SNPs' places. Every site has a frequency of at least 2%."""
    haplotypes, places = [], []
    for contig, seed in enumerate(rng.integers(1, 2**31, CONTIGS).tolist()):
        model = {"population_size": 500, "recombination_rate": MORGANS / LENGTH, "random_seed": seed}
        trees = msprime.sim_ancestry(FOUNDERS // 2, sequence_length=LENGTH, **model)
        trees = msprime.sim_mutations(trees, 2e-8, model=msprime.BinaryMutationModel(), random_seed=seed)
        alleles = trees.genotype_matrix() > 0
        common = np.flatnonzero(np.abs(alleles.mean(axis=1) - 0.5) < 0.48)
        kept = np.sort(rng.permutation(common)[:SNPS_PER_CONTIG])
        haplotypes.append(alleles[kept].T)
        places.append(pd.DataFrame({"contig": f"chr{contig}", "position": trees.sites_position[kept] + 1}))
    return np.hstack(haplotypes), pd.concat(places, ignore_index=True).astype({"position": int})


def evolved(
    haplotypes: NDArray, places: pd.DataFrame, effects: NDArray, generations: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Wright-Fisher generations, with each chromosome a recombinant of two that are drawn by fitness."""
    # A contig's distance from the one before is long enough for free assortment.
    morgans = (5 * pd.factorize(places.contig)[0] + places.position.to_numpy() / LENGTH) * MORGANS
    size, sites = len(haplotypes), np.flatnonzero(effects)
    switches = (1 - np.exp(-2 * np.diff(morgans, prepend=-5))) / 2
    # Every generation draws its crossovers from one large stock, which is quicker than making new ones.
    masks = np.logical_xor.accumulate(rng.random((4 * size, len(morgans))) < switches, axis=1)
    for _ in range(generations):
        fitness = np.exp(haplotypes[:, sites] @ effects[sites])
        first, second = haplotypes[rng.choice(size, (2, size), p=fitness / fitness.sum())]
        haplotypes = first ^ (masks[rng.integers(len(masks), size=size)] & (first ^ second))
    return haplotypes


def simulated(design: Design, selected: bool, seed: int) -> tuple[NDArray, dict, pd.DataFrame, pd.DataFrame]:
    """Reads of pools, the table of populations, the SNPs' places, and those of the selected sites."""
    rng = np.random.default_rng(seed)
    start, places = founders(rng)
    is_middling = np.abs(start.mean(axis=0) - 0.3) < 0.15
    sites = places[is_middling].groupby("contig").sample(random_state=seed).index[: CONTIGS * selected]
    effects, frequencies = ADVANTAGE * places.index.isin(sites), []
    for size in np.resize(design.sizes, design.replicates):
        line = start[rng.integers(FOUNDERS, size=size)]
        if design.times:
            frequencies.append(start.mean(axis=0))
            for _ in range(design.times - 1):
                line = evolved(line, places, effects, GENERATIONS // (design.times - 1), rng)
                frequencies.append(line.mean(axis=0))
        else:
            river = evolved(line, places, 0 * effects, 2 * GENERATIONS, rng)
            frequencies += [
                evolved(river, places, s * effects, GENERATIONS, rng).mean(0) for s in (-0.5, 0.5)
            ]
    replicate, stage = np.divmod(np.arange(len(frequencies)), design.times or 2)
    table = {"population": [f"R{r}.{t}" for r, t in zip(replicate, stage, strict=True)], "stage": stage}
    table |= {"replicate": replicate, "pool_size": np.full(len(stage), POOL)}
    counts = draw_counts(
        np.transpose(frequencies), rng.poisson(READS, (len(places), 1)), rng, table["pool_size"]
    )
    return counts, table, places, places.loc[sites].reset_index(drop=True)


def cmh_p(counts: NDArray, replicates: int) -> NDArray[np.float64]:
    """Between each replicate's first and last sample."""
    tables = counts.reshape(len(counts), replicates, -1, 2)[:, :, [0, -1]].astype(float)
    samples, alleles, total = tables.sum(axis=3), tables.sum(axis=2), tables.sum(axis=(2, 3))
    excess = (tables[..., 0, 0] - samples[..., 0] * alleles[..., 0] / total).sum(axis=1)
    variance = (samples.prod(axis=2) * alleles.prod(axis=2) / total**2 / (total - 1)).sum(axis=1)
    return chi2.sf(excess**2 / (variance + 1e-12), 1)


def best_leads(places: pd.DataFrame, p: NDArray) -> pd.DataFrame:
    """The leads among the thousand best SNPs, whether or not they pass."""
    return group_into_loci(places, np.where(p <= np.sort(p)[1_000], 1e-9 * p, 1))


def scores(design: Design, selected: bool, seed: int) -> list[tuple[int, int, int]]:
    """For us and for CMH: the true and extra loci that pass, and the true ones ranked above all extra."""
    counts, table, places, truth = simulated(design, selected, seed)
    options = {"positions": places, "covariates": "stage", "replicates": "replicate", "threads": 1}
    results, theirs = find_candidates(counts, table, **options), cmh_p(counts, design.replicates)
    ours = np.ones(len(places))
    ours[results.snps["row"] - 1] = results.snps["association_p.stage"]
    lists = places.iloc[results.loci.filter("passes")["row"] - 1], group_into_loci(places, theirs)
    found = []
    for leads, p in zip(lists, (ours, theirs), strict=True):
        true, ranked = (match(each, truth).true for each in (leads, best_leads(places, p)))
        found.append((true.sum(), (~true).sum(), ranked.cummin().sum()))
    return found


def rows(seeds: int = 5) -> Iterator[list[str]]:
    yield [
        "Design",
        "Sites",
        "True / extra loci",
        "CMH's",
        "Ranked by us",
        "By CMH",
        "Without selection",
        "CMH's",
    ]
    for number, design in enumerate(DESIGNS):
        totals = np.zeros((2, 2, 3), int)
        for seed, selected in np.ndindex(seeds, 2):
            totals[selected] += scores(design, bool(selected), 2_000 + 100 * number + 2 * seed + selected)
        neutral, found = totals
        passing = (f"{true} / {extra}" for true, extra, _ in found)
        yield [str(design), str(seeds * CONTIGS), *passing, *map(str, [*found[:, 2], *neutral[:, 1]])]


if __name__ == "__main__":
    print_table(rows())
