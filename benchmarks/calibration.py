"""False positives and power of the calibrated tests, as Markdown tables.

python -m benchmarks.calibration model      null data from the model itself
python -m benchmarks.calibration neutral    neutral msprime data
python -m benchmarks.calibration planted    the same with clines
python -m benchmarks.calibration outlying   neutral Balding-Nichols data, with one extreme population
python -m benchmarks.calibration varying    neutral data whose drift varies between loci
python -m benchmarks.calibration seeds DATA how much the best p-values of public data sets depend on the seed
"""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.findings.linkage import Linkage, directions
from baypass_core.findings.regions import Regions, Windows, default_window_size, local_score
from baypass_core.model.parameters import standardise
from baypass_core.model.simulate import draw_counts, simulate
from baypass_core.pvalues.statistics import Statistic, statistics_in
from benchmarks import coalescent
from benchmarks.coalescent import CHROMOSOMES, DEMES, HISTORIES, HITCHHIKING_REACH, Genome
from benchmarks.studies import scan_of, subsets
from tests.inference.reference import Reference

FDR = 0.05
LEVELS = (0.01, 0.001, 0.0001)
QUICK_FIT_SNPS = {"count": 10_000}
MODEL_SNPS = 120_000
CONTIGS, PLANTED_CONTIGS = 30, 20
# Half gradient and half noise, so that it is partly confounded with the chain and with the tree.
COVARIATE = standardise(
    standardise(np.arange(DEMES)) + standardise(np.random.default_rng(0).normal(size=DEMES))
)
CONTRAST = np.where(np.median(COVARIATE) < COVARIATE, 1, -1)
EFFECTS = (0.3, 0.2)
KINDS = ("individuals", "pools")
POOL_SIZES = {"individuals": None} | dict.fromkeys(("pools", "noisy pools"), np.full(DEMES, CHROMOSOMES))
SAMPLERS = {
    "individuals": coalescent.count_individuals,
    "pools": coalescent.sequence_pools,
    "noisy pools": partial(coalescent.sequence_pools, reads=150, error_rate=0.003),
}
NEUTRAL_CASES = [*zip(HISTORIES, KINDS * 3, strict=True), ("island", "noisy pools")]
NEUTRAL_SEED, PLANTED_SEED = 6, 3


def model_trial(kind: str, min_maf: float, seed: int = 1) -> dict[str, NDArray]:
    """Three clades, a U-shaped spectrum, depths that vary fourfold between SNPs, and 5% of cells missing."""
    snps, rng = MODEL_SNPS, np.random.default_rng(seed)
    omega = np.diag(np.linspace(0.02, 0.1, DEMES)) + 0.05 * np.kron(np.eye(3), np.ones((4, 4)))
    depths = rng.binomial(40, rng.uniform(0.25, 1, (snps, 1)), (snps, DEMES)) * (
        rng.random((snps, DEMES)) > 0.05
    )
    data = simulate(
        snps, omega=omega, pi_prior=(0.5, 0.5), depths=depths, pool_sizes=POOL_SIZES[kind], seed=rng
    )
    return scan_of(
        data.counts,
        COVARIATE,
        CONTRAST,
        pool_sizes=POOL_SIZES[kind],
        filters={"min_maf": min_maf},
        fit_snps=QUICK_FIT_SNPS,
    )


def coalescent_trial(genome: Genome, kind: str, **options: Any) -> dict[str, NDArray]:
    return scan_of(
        SAMPLERS[kind](genome, np.random.default_rng(1)),
        COVARIATE,
        CONTRAST,
        pool_sizes=POOL_SIZES[kind],
        places=(genome.contig, genome.position),
        fit_snps=QUICK_FIT_SNPS,
        **options,
    )


def regions_of(
    scan: dict[str, NDArray], contig: NDArray, position: NDArray
) -> dict[Statistic, list[Regions]]:
    """Each test's regions that pass, by local score and by WZA."""
    linkage = Linkage.of(directions(scan["standardised"]))
    windows = Windows.lay_out(
        contig, position, scan["sample_maf"], linkage, default_window_size(contig, position)
    )
    return {
        test: [
            local_score(test.p(scan), contig, linkage, 1).passing(FDR),
            windows.wza(test.p(scan)).passing(FDR),
        ]
        for test in statistics_in(scan)
    }


def rates(scan: dict[str, NDArray], snps: NDArray, level: float) -> NDArray:
    """For each test, the share of p-values below the level, over the level."""
    return np.array([np.mean(test.p(scan)[snps] < level) / level for test in statistics_in(scan)])


def by_test(values: NDArray) -> str:
    return " / ".join(f"{value:.2f}" for value in values)


def discoveries(scan: dict[str, NDArray]) -> str:
    return " / ".join(str((test.q(scan) <= FDR).sum()) for test in statistics_in(scan))


def model() -> Iterator[list[str]]:
    yield ["Data", "Frequency filter", "SNPs", *(f"Below {level:g}" for level in LEVELS)]
    for kind, min_maf in zip(KINDS, (0, 0.05), strict=True):
        scan = model_trial(kind, min_maf, seed=2)
        for name, snps in subsets(scan).items():
            means = (rates(scan, snps, level) for level in LEVELS)
            yield [kind, f"{min_maf:.0%}" if min_maf else "none", name, *map(by_test, means)]


def balding_nichols(snps: int, seed: int) -> tuple[NDArray, NDArray]:
    """Counts at Fst 0.05, and a covariate: as it is, then with one population 5, 10 and 100 SDs out."""
    rng = np.random.default_rng(seed)
    pi = rng.beta(0.5, 0.5, (snps, 1)).clip(1e-6, 1 - 1e-6)
    first = rng.binomial(CHROMOSOMES, rng.beta(19 * pi, 19 * (1 - pi), (snps, DEMES)))
    covariates = np.tile(rng.standard_normal(DEMES), (4, 1))
    covariates[1:, 0] = 5, 10, 100
    return np.stack([first, CHROMOSOMES - first], axis=2), covariates


def outlying() -> Iterator[list[str]]:
    yield ["Seed", "XtX / ordinary / 5 / 10 / 100 SDs / one against the rest", "Smallest p", "Candidates"]
    for seed in range(1, 6):
        counts, covariates = balding_nichols(20_000, seed)
        one = np.where(np.arange(DEMES) == 1, 1, -1)
        scan = scan_of(counts, covariates, one, fit_snps=QUICK_FIT_SNPS, seed=seed)
        smallest = min(test.p(scan).min() for test in statistics_in(scan))
        yield [str(seed), discoveries(scan), f"{smallest:.0e}", str((scan["overall_q"] <= FDR).sum())]


def varying() -> Iterator[list[str]]:
    yield ["SD of ln Fst", "Below 0.01", "Below 0.001", "Discoveries"]
    for sd in (0, 0.25, 0.4):
        rng, snps = np.random.default_rng(1), 40_000
        pi, fst = rng.beta(0.7, 0.7, (snps, 1)), 0.05 * rng.lognormal(0, sd, (snps, 1))
        frequencies = pi + np.sqrt(fst * pi * (1 - pi)) * rng.standard_normal((snps, DEMES))
        counts = draw_counts(frequencies.clip(0, 1), CHROMOSOMES, rng)
        scan = scan_of(counts, COVARIATE, CONTRAST, fit_snps=QUICK_FIT_SNPS)
        means = (rates(scan, np.arange(len(scan["xtx"])), level) for level in LEVELS[:2])
        yield [str(sd), *map(by_test, means), discoveries(scan)]


def seeds(data: str) -> Iterator[list[str]]:
    yield [
        "Data",
        "Tests",
        "Median log₁₀ p of the best 20",
        "Its SD between seeds: median",
        "Root mean square",
    ]
    for name in ("sunflower", "hgdp", "littorina"):
        study = Reference(Path(data, name))
        covariates, counts = study.covariates.to_numpy().T.astype(float), study.counts
        scans = [scan_of(counts, covariates, pool_sizes=study.pool_sizes, seed=seed) for seed in range(1, 6)]
        tests, rows = [test for test in statistics_in(scans[0]) if test.kind != "pattern"], []
        for test in tests:
            logs = np.log10([test.p(scan) for scan in scans])
            best = np.argsort(logs.mean(axis=0))[:20]
            variances = logs[:, best].var(axis=0, ddof=1)
            spreads = np.median(variances), variances.mean()
            rows.append([np.median(logs[:, best]), *np.sqrt(spreads)])
        yield [name, " / ".join(test.kind for test in tests), *map(by_test, np.transpose(rows))]


def neutral_genome(history: str, kind: str) -> Genome:
    genome = coalescent.neutral_genome(history, CONTIGS, NEUTRAL_SEED)
    return coalescent.with_invariant_sites(genome) if kind == "noisy pools" else genome


def neutral() -> Iterator[list[str]]:
    yield ["History", "Data", "SNPs", "Below 0.01", "Below 0.001", "Patterns", "Candidates", "Regions"]
    for history, kind in NEUTRAL_CASES:
        genome = neutral_genome(history, kind)
        scan = coalescent_trial(genome, kind)
        snps = np.arange(len(scan["row"]))
        regions = regions_of(scan, scan["variant_contig"], scan["variant_position"])
        yield [
            *(history, kind, f"{len(snps):,}", *(by_test(rates(scan, snps, level)) for level in LEVELS[:2])),
            str(len(scan.get("patterns", ()))),
            str((scan["overall_q"] <= FDR).sum()),
            " / ".join(str(sum(len(found.first) for found in both)) for both in regions.values()),
        ]


def planted() -> Iterator[list[str]]:
    yield [
        "Effect",
        "History",
        "Data",
        "As candidates",
        "By local score",
        "By WZA",
        "Candidates",
        "Far from a cline",
    ]
    for effect, kind, history in product(EFFECTS, KINDS[:1], ("island", "chain", "tree")):
        genome = coalescent.neutral_genome(history, PLANTED_CONTIGS, PLANTED_SEED)
        genome, targets = coalescent.plant_clines(
            genome, effect * COVARIATE, np.random.default_rng(PLANTED_SEED)
        )
        scan = coalescent_trial(genome, kind)
        contig, position = scan["variant_contig"], scan["variant_position"]
        site = np.full(PLANTED_CONTIGS, -np.inf)
        site[genome.contig[targets]] = genome.position[targets]
        is_near = np.abs(position - site[contig]) <= HITCHHIKING_REACH
        cells = []
        for test, both in regions_of(scan, contig, position).items():
            passes = test.q(scan) <= FDR
            hit = [passes, *(covered(found, len(contig)) for found in both)]
            found = [f"{len(np.unique(contig[mask & is_near])) / len(targets):.0%}" for mask in hit]
            cells.append([*found, str(passes.sum()), str((passes & ~is_near).sum())])
        yield [str(effect), history, kind, *map(" / ".join, zip(*cells, strict=True))]


def covered(regions: Regions, snps: int) -> NDArray[np.bool_]:
    mask = np.zeros(snps, dtype=bool)
    for first, stop in zip(regions.first, regions.stop, strict=True):
        mask[first:stop] = True
    return mask


def print_table(rows: Iterator[list[str]]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|" + ("\n|" + "---|" * len(row)) * (number == 0), flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (model, neutral, planted, outlying, varying, seeds)}
    print_table(tables[sys.argv[1]](*sys.argv[2:]))
