"""Genomes with known selected sites: ancestors from msprime, demes from SLiM, and markers from msprime.

The ancestors come first, and not by recapitation, so that a selected allele is standing variation with as
much linkage disequilibrium as any marker. Scattered over the founders, it would be too easy to fine-map.
"""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zlib import crc32

import msprime
import numpy as np
import pandas as pd
import pyslim
import tskit
from numpy.random import Generator
from numpy.typing import NDArray

CONTIGS, LENGTH = 10, 4_000_000
COLD_LENGTH, COLD_FACTOR = LENGTH // 5, 0.05  # a fifth of each contig hardly recombines
RECOMBINATION = 2e-7  # 65 cM a contig: small demes stand for large ones, with all rates scaled up
INVERSION = (400_000, 1_600_000)
DELETERIOUS = 0.04 / COLD_LENGTH  # mutations per base pair and gamete, in the cold stretches alone
ANCESTORS, ANCESTRAL_SIZE = 500, 1_000
SIDE, CORRIDOR = 8, 4  # demes along the grid's edge, and across the expansion's front
SAMPLED = 20  # individuals taken from a deme
DECOY_CORRELATION, CAUSE_CORRELATION = 0.7, 0.2
PANEL = 6  # markers are discovered in so many chromosomes, unless the genome is sequenced whole


class Design(NamedTuple):
    history: str  # grid, expansion or tree
    demes: int  # how many are sampled
    migration: float = 0.1  # the share of migrants in a deme with four neighbours
    effects: tuple[float, float] | None = None  # the range of selection per allele and SD of its cause
    patch: float = 2.0  # how far the environment stays alike, in steps of the grid
    sites: int = 12
    causes: int = 1
    snps: int = 16_000
    typed: bool = True  # whether the selected sites are among the markers
    whole_spectrum: bool = False
    pool_depth: int = 0
    background_selection: bool = False
    inversion: bool = False


WEAK, MODERATE, STRONG = (0.006, 0.025), (0.012, 0.05), (0.03, 0.1)
DESIGNS = {
    "grid_weak": Design("grid", 60, 0.2, WEAK, sites=16),
    "grid_patchy": Design("grid", 30, 0.1, MODERATE, patch=0.7),
    "grid_two_causes": Design("grid", 32, 0.2, MODERATE, sites=16, causes=2),
    "grid_few": Design("grid", 8, 0.2, STRONG, sites=10),
    "grid_isolated": Design("grid", 24, 0.03, MODERATE, patch=1.5),
    "grid_whole": Design("grid", 40, 0.2, MODERATE, patch=4, snps=25_000, whole_spectrum=True),
    "grid_pools": Design("grid", 16, 0.2, MODERATE, pool_depth=50, background_selection=True),
    "grid_inversion": Design("grid", 24, 0.15, MODERATE, patch=1.5, inversion=True),
    "grid_sparse": Design("grid", 30, 0.2, STRONG, sites=10, snps=6_000, typed=False),
    "expansion_strong": Design("expansion", 20, 0.1, STRONG, sites=10),
    "expansion_moderate": Design("expansion", 40, 0.2, MODERATE),
    "expansion_two_causes": Design("expansion", 30, 0.15, MODERATE, patch=1.5, sites=16, causes=2),
    "tree_clades": Design("tree", 12, 0, STRONG, patch=4),
    "tree_two_causes": Design("tree", 30, 0, MODERATE, patch=1, sites=16, causes=2),
    "tree_pools": Design("tree", 20, 0, STRONG, pool_depth=50),
    "neutral_grid": Design("grid", 30, 0.2),
    "neutral_grid_few": Design("grid", 10, 0.05, pool_depth=50),
    "neutral_grid_background": Design("grid", 20, 0.1, background_selection=True),
    "neutral_expansion": Design("expansion", 24, 0.1),
    "neutral_expansion_few": Design("expansion", 12, 0.2),
    "neutral_expansion_isolated": Design("expansion", 30, 0.03),
    "neutral_tree": Design("tree", 20, 0),
    "neutral_tree_few": Design("tree", 8, 0, patch=4),
}


class History(NamedTuple):
    founded: NDArray[np.int64]  # (demes,) generations
    parent: NDArray[np.int64]  # (demes,) counted from 1, with 0 for the ancestors
    distance: NDArray[np.float64]  # (demes, demes); neighbours, at 1, exchange migrants
    size: int
    founders: int
    selected_for: int  # generations, from the founding of the last deme


def draw_history(design: Design, rng: Generator) -> History:
    """The expansion settles one column of demes after another. The tree splits a random deme at a time.

    The expansion's grid is a corridor. On a square, the main axis of structure often lies across the front.
    """
    deme, rows = np.arange(SIDE**2), CORRIDOR if design.history == "expansion" else SIDE
    column, row = np.divmod(deme, rows)
    distance = np.hypot(column[:, None] - column, row[:, None] - row)
    if design.history == "grid":
        return History(np.full(len(deme), 2), np.zeros_like(deme), distance, 50, 50, 250)
    if design.history == "expansion":
        return History(2 + 8 * column, np.maximum(deme + 1 - rows, 0), distance, 50, 5, 120)
    founded = 2 + np.r_[0, np.sort(rng.choice(np.arange(2, 64), design.demes - 1, replace=False))]
    parent = np.r_[0, 1 + rng.integers(np.arange(1, design.demes))]
    distance = np.zeros((design.demes, design.demes))
    for child in range(1, design.demes):
        distance[child, :child] = distance[parent[child] - 1, :child]
        distance[child, parent[child] - 1] = SIDE * (1 - founded[child] / 70)
        distance[:child, child] = distance[child, :child]
    return History(founded, parent, distance, 250, 250, 25)


def draw_covariates(design: Design, history: History, sampled: NDArray, rng: Generator) -> pd.DataFrame:
    """Two causes and two decoys in every deme. Their correlations are exact in the sampled demes."""
    likeness = np.exp(-((history.distance / design.patch) ** 2) / 2)
    fields = rng.multivariate_normal(np.zeros(len(likeness)), likeness, 4, method="eigh")
    if design.history == "expansion":
        fields[0] = 0.3 * fields[0] / fields[0].std() + history.founded / history.founded.std()
    fields = (fields - fields.mean(axis=1, keepdims=True)) / fields.std(axis=1, keepdims=True)

    def blend(cause: NDArray, field: NDArray, correlation: float) -> NDArray:
        rest = field - np.polyval(np.polyfit(cause[sampled], field[sampled], 1), cause)
        spread = np.sqrt(1 - correlation**2) * cause[sampled].std()
        return correlation * cause + spread * rest / rest[sampled].std()

    table = {"e0": fields[0], "e1": blend(fields[0], fields[1], CAUSE_CORRELATION)}
    table["decoy00"] = blend(table["e0"], fields[2], DECOY_CORRELATION)
    last, cause = ("decoy10", "e1") if design.causes == 2 else ("decoy01", "e0")
    return pd.DataFrame(table | {last: blend(table[cause], fields[3], DECOY_CORRELATION)})


def draw_map(rng: Generator) -> pd.DataFrame:
    """The stretches of all contigs, laid end to end: last base pair, recombination rate, and whether cold."""
    rows = []
    for start in range(0, CONTIGS * LENGTH, LENGTH):
        cold = start + rng.integers(INVERSION[1] + 1 if start == 0 else 2, LENGTH - COLD_LENGTH - 1)
        rows += [(start, 0.5, 0), (cold, RECOMBINATION, 0)]
        rows += [(cold + COLD_LENGTH, RECOMBINATION * COLD_FACTOR, 1), (start + LENGTH - 1, RECOMBINATION, 0)]
    return pd.DataFrame(rows[1:], columns=["end", "rate", "cold"])


def draw_ancestors(design: Design, stretches: pd.DataFrame, rng: Generator) -> tskit.TreeSequence:
    """Independent contigs, joined. An inversion starts as one tree, so each arrangement is an old lineage."""
    contigs = []
    for start in range(0, CONTIGS * LENGTH, LENGTH):
        own = stretches[stretches.end.between(start + 1, start + LENGTH - 1)]
        position, rate = [0, *(own.end + 1 - start)], list(own.rate)
        if design.inversion and start == 0:
            position[1:1], rate[1:1] = INVERSION, (0, RECOMBINATION)
        rates, seed = msprime.RateMap(position=position, rate=rate), rng.integers(1, 2**31)
        contigs.append(
            msprime.sim_ancestry(
                ANCESTORS, population_size=ANCESTRAL_SIZE, recombination_rate=rates, random_seed=seed
            )
        )
    return contigs[0].concatenate(*contigs[1:], add_populations=False)


def draw_sites(design: Design, ancestors: tskit.TreeSequence, rng: Generator) -> pd.DataFrame:
    """At most one site in each half of a contig. Its carriers are a common clade of the tree there."""
    rows = []
    if design.effects:
        halves = rng.permutation(np.arange(design.inversion, 2 * CONTIGS))[: design.sites]
        places = halves * (LENGTH // 2) + rng.integers(300_000, LENGTH // 2 - 300_000, design.sites)
        effects = np.geomspace(*design.effects[::-1], design.sites) * rng.choice([-1, 1], design.sites)
        if design.inversion:
            places[0] = sum(INVERSION) // 2
        for number, (place, effect) in enumerate(zip(places, effects, strict=True)):
            tree, copies = ancestors.at(place), 2 * ANCESTORS * rng.uniform(0.3, 0.7)
            clade = min(tree.nodes(), key=lambda node: abs(tree.num_samples(node) - copies))
            rows.append((place, number % design.causes, effect, " ".join(map(str, tree.samples(clade)))))
    return pd.DataFrame(rows, columns=["place", "cause", "effect", "carriers"]).sort_values("place")


def evolve(
    design: Design, history: History, covariates: pd.DataFrame, rng: Generator
) -> tuple[tskit.TreeSequence, pd.DataFrame]:
    """The genealogy of all demes, and the selected sites. SLiM is `slim`, or the program that SLIM names."""
    stretches = draw_map(rng)
    ancestors = draw_ancestors(design, stretches, rng)
    sites = draw_sites(design, ancestors, rng)
    onset = history.founded.max() + 1
    constants = {
        "SIZE": history.size,
        "FOUNDERS": history.founders,
        "ONSET": onset,
        "END": onset + history.selected_for,
        "DELETERIOUS": DELETERIOUS * design.background_selection,
        "INVERSION": f"c{INVERSION if design.inversion else (0, 0)}",
    }
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        pyslim.annotate(ancestors, model_type="WF", tick=1, stage="late").dump(work / "ancestors.trees")
        stretches.to_csv(work / "map.csv", index=False)
        covariates.assign(founded=history.founded, parent=history.parent).to_csv(
            work / "demes.csv", index=False
        )
        (work / "sites.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in sites.values))
        pairs = 1 + np.argwhere(history.distance == 1)
        (work / "migration.txt").write_text("".join(f"{a} {b} {design.migration / 4}\n" for a, b in pairs))
        command = [os.environ.get("SLIM", "slim"), "-seed", str(rng.integers(2**31))]
        command += [word for name, value in constants.items() for word in ("-d", f"{name}={value}")]
        script = Path(__file__).with_name("forward.slim")
        subprocess.run([*command, script], cwd=work, check=True, stdout=subprocess.DEVNULL)
        return tskit.load(work / "demes.trees"), sites


def count_alleles(genealogy: tskit.TreeSequence) -> pd.DataFrame:
    """The derived alleles in each sampled deme, with a row for each site's place."""
    rows = [
        (site.genotypes > 0).reshape(-1, 2 * SAMPLED).sum(axis=1) for site in genealogy.variants(copy=False)
    ]
    return pd.DataFrame(rows, index=genealogy.sites_position.astype(int))


def draw_markers(
    design: Design, genealogy: tskit.TreeSequence, places: pd.Series, rng: Generator
) -> pd.DataFrame:
    """Derived alleles at neutral markers, and at the selected places that are typed and still segregate."""
    selected = count_alleles(
        genealogy.delete_sites(np.flatnonzero(~np.isin(genealogy.sites_position, places)))
    )
    branches = genealogy.segregating_sites(mode="branch", span_normalise=False)
    mutated = msprime.sim_mutations(
        genealogy,
        rate=design.snps * (1 if design.whole_spectrum else 8) / branches,
        model=msprime.BinaryMutationModel(),
        keep=False,
        random_seed=rng.integers(1, 2**31),
    )
    counts = count_alleles(mutated).drop(places, errors="ignore")
    if not design.whole_spectrum:
        in_panel = rng.binomial(PANEL, counts.mean(axis=1) / (2 * SAMPLED))
        counts = counts[(in_panel > 0) & (in_panel < PANEL)]
        counts = counts.sample(min(design.snps, len(counts)), random_state=rng)
    if design.typed and len(selected):
        counts = pd.concat([counts, selected.drop([sum(INVERSION) // 2] * design.inversion)])
    return counts[counts.sum(axis=1).between(1, genealogy.num_samples - 1)].sort_index()


def on_contigs(places: NDArray) -> pd.DataFrame:
    contig, offset = np.divmod(places.astype(int), LENGTH)
    return pd.DataFrame({"contig": [f"chr{number + 1}" for number in contig], "position": offset + 1})


def make_genome(name: str, seed: int, cache: Path, **changes: int) -> Path:
    """Simulate one of `DESIGNS`, with any changes, into the folder `cache/NAME-SEED`, unless it is there."""
    design, folder = DESIGNS[name]._replace(**changes), cache / f"{name}-{seed}"
    if (folder / "design.json").exists():
        return folder
    rng = np.random.default_rng([seed, crc32(name.encode())])
    history = draw_history(design, rng)
    sampled = np.sort(rng.choice(len(history.founded), design.demes, replace=False))
    covariates = draw_covariates(design, history, sampled, rng)
    genealogy, sites = evolve(design, history, covariates, rng)
    living = (genealogy.samples(population=deme + 1, time=0).reshape(-1, 2) for deme in sampled)
    genealogy = genealogy.simplify(np.ravel([rng.choice(pairs, SAMPLED, replace=False) for pairs in living]))
    markers = draw_markers(design, genealogy, sites.place, rng)

    populations = covariates.iloc[sampled].drop(columns=["e1"] * (design.causes == 1)).round(4)
    populations.insert(0, "population", [f"d{deme}" for deme in sampled])
    derived, total = markers.to_numpy(), np.full(markers.shape, 2 * SAMPLED)
    if design.pool_depth:
        populations["pool_size"] = 2 * SAMPLED
        total = rng.poisson(design.pool_depth * rng.gamma(10, 1 / 10, (len(markers), 1)), markers.shape)
        derived = rng.binomial(total, derived / (2 * SAMPLED))
    truth = on_contigs(sites.place.to_numpy())
    truth["cause"], truth["effect"] = [f"e{cause}" for cause in sites.cause], sites.effect.round(4).to_numpy()
    if design.inversion:
        truth["start"], truth["end"] = truth.position, truth.position
        truth.loc[0, ["start", "end"]] = np.add(INVERSION, 1)

    folder.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "counts.txt.gz", np.dstack([derived, total - derived]).reshape(len(total), -1), "%d")
    tables = {"positions": on_contigs(markers.index.to_numpy()), "populations": populations, "truth": truth}
    for title, table in tables.items():
        table.to_csv(folder / f"{title}.tsv", sep="\t", index=False)
    (folder / "design.json").write_text(json.dumps(design._asdict()))  # last, as the mark of a whole genome
    return folder
