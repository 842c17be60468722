"""Data that the model did not make: linked SNPs from msprime."""

from typing import NamedTuple

import msprime
import numpy as np
from numpy.typing import NDArray

DEMES = 12
DEME_SIZE = 1_000
CHROMOSOMES = 40
CONTIG_LENGTH = 400_000
MUTATION_RATE = 1e-8
# Contigs take these in turn, so that linkage reaches much further in some than in others.
RECOMBINATION_RATES = (2e-8, 1e-8, 5e-9, 1e-9)


class Genome(NamedTuple):
    haplotypes: NDArray[np.int8]  # (SNPs, populations, chromosomes)
    contig: NDArray[np.int32]
    position: NDArray[np.int64]


def island() -> msprime.Demography:
    return msprime.Demography.island_model([DEME_SIZE] * DEMES, 10 / (4 * DEME_SIZE * (DEMES - 1)))


def chain() -> msprime.Demography:
    return msprime.Demography.stepping_stone_model([DEME_SIZE] * DEMES, 10 / (4 * DEME_SIZE), boundaries=True)


def admixed_tree() -> msprime.Demography:
    """Three clades of unequal populations. The last population is a mixture of two clades."""
    demography = msprime.Demography()
    for deme in range(DEMES):
        demography.add_population(name=f"p{deme}", initial_size=DEME_SIZE * (1, 2, 4)[deme % 3])
    for name in ("a", "b", "c", "ab", "root"):
        demography.add_population(name=name, initial_size=DEME_SIZE * (10 if name == "root" else 5))
    demography.add_admixture(50, derived="p11", ancestral=["p0", "p8"], proportions=[0.6, 0.4])
    for time, clade, demes in ((100, "a", range(4)), (150, "b", range(4, 8)), (200, "c", range(8, 11))):
        demography.add_population_split(time, derived=[f"p{deme}" for deme in demes], ancestral=clade)
    demography.add_population_split(600, derived=["a", "b"], ancestral="ab")
    demography.add_population_split(1_200, derived=["ab", "c"], ancestral="root")
    return demography


def expansion() -> msprime.Demography:
    """A chain that was settled from one end, each deme by 20 founders from the one before."""
    demography = chain()
    for deme in range(DEMES - 1, 0, -1):
        founded = 30 * (DEMES - deme)
        demography.add_population_parameters_change(founded - 2, initial_size=20, population=deme)
        demography.add_mass_migration(founded, source=deme, dest=deme - 1, proportion=1)
        demography.add_symmetric_migration_rate_change(founded, [deme, deme - 1], 0)
    demography.add_population_parameters_change(30 * DEMES, initial_size=DEMES * DEME_SIZE, population=0)
    return demography


def bottleneck() -> msprime.Demography:
    """Islands, of which the last was cut to 25 individuals for 20 generations."""
    demography = island()
    demography.add_population_parameters_change(5, initial_size=25, population=DEMES - 1)
    demography.add_population_parameters_change(25, initial_size=DEME_SIZE, population=DEMES - 1)
    return demography


HISTORIES = {
    "island": island,
    "chain": chain,
    "tree": admixed_tree,
    "expansion": expansion,
    "bottleneck": bottleneck,
    "blocks": island,
}


def neutral_genome(history: str, contigs: int, seed: int) -> Genome:
    demography = HISTORIES[history]()
    parts = []
    for contig in range(contigs):
        # In the history "blocks" every tenth contig is three times as long and never recombines.
        is_block = history == "blocks" and contig % 10 == 0
        trees = msprime.sim_ancestry(
            dict.fromkeys(range(DEMES), CHROMOSOMES // 2),
            demography=demography,
            sequence_length=CONTIG_LENGTH * (3 if is_block else 1),
            recombination_rate=0 if is_block else RECOMBINATION_RATES[contig % len(RECOMBINATION_RATES)],
            random_seed=1_000 * seed + contig,
        )
        trees = msprime.sim_mutations(
            trees, MUTATION_RATE, model=msprime.BinaryMutationModel(), random_seed=1_000 * seed + contig
        )
        haplotypes = (trees.genotype_matrix() > 0).astype(np.int8).reshape(-1, DEMES, CHROMOSOMES)
        positions = trees.sites_position.astype(np.int64) + 1
        parts.append((haplotypes, np.full(len(positions), contig, dtype=np.int32), positions))
    return Genome(*map(np.concatenate, zip(*parts, strict=True)))


def count_individuals(genome: Genome, rng: np.random.Generator) -> NDArray[np.int32]:
    """Allele counts, with up to a third of a SNP's calls missing."""
    called = rng.random(genome.haplotypes.shape) > rng.uniform(0, 1 / 3, (len(genome.position), 1, 1))
    derived = (genome.haplotypes * called).sum(axis=2)
    return np.stack([called.sum(axis=2) - derived, derived], axis=-1).astype(np.int32)


def with_invariant_sites(genome: Genome) -> Genome:
    """Beside each SNP, a site that only sequencing errors can make vary."""
    haplotypes, contig, position = (values.repeat(2, axis=0) for values in genome)
    haplotypes[1::2] = 0
    return Genome(haplotypes, contig, 2 * position + np.arange(len(position)) % 2)


def sequence_pools(
    genome: Genome, rng: np.random.Generator, reads: float = 50, error_rate: float = 0
) -> NDArray[np.int32]:
    """Read counts, at a depth that varies between SNPs."""
    depth = rng.poisson(rng.gamma(10, reads / 10, (len(genome.position), 1)), genome.haplotypes.shape[:2])
    derived = rng.binomial(depth, error_rate + (1 - 2 * error_rate) * genome.haplotypes.mean(axis=2))
    return np.stack([depth - derived, derived], axis=-1).astype(np.int32)
