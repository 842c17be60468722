"""False positives of the calibrated tests, as Markdown tables.

python -m benchmarks.calibration model      null data from the model itself
python -m benchmarks.calibration neutral    neutral msprime data
python -m benchmarks.calibration outlying   neutral Balding-Nichols data, with one extreme population
python -m benchmarks.calibration varying    neutral data whose drift varies between loci
python -m benchmarks.calibration strong     neutral data with many rare alleles, from weak to strong drift
python -m benchmarks.calibration seeds DATA how much the best p-values of public data sets depend on the seed
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core import fit
from baypass_core.model.parameters import standardise
from baypass_core.model.simulate import draw_counts, simulate
from baypass_core.pvalues.statistics import statistics_in
from baypass_core.run.api import Results
from baypass_core.stores.arguments import arrays_of
from benchmarks import coalescent
from benchmarks.coalescent import CHROMOSOMES, DEMES, HISTORIES, Genome
from benchmarks.studies import results_of, scan_of, subsets
from tests.inference.reference import Reference

FDR = 0.05
LEVELS = (0.01, 0.001, 0.0001)
MODEL_SNPS = 120_000
CONTIGS = 30
# Half gradient and half noise, so that it is partly confounded with the chain and with the tree.
COVARIATE = standardise(
    standardise(np.arange(DEMES)) + standardise(np.random.default_rng(0).normal(size=DEMES))
)
CONTRAST = np.where(np.median(COVARIATE) < COVARIATE, 1, -1)
KINDS = ("individuals", "pools")
POOL_SIZES = {"individuals": None} | dict.fromkeys(("pools", "noisy pools"), np.full(DEMES, CHROMOSOMES))
SAMPLERS = {
    "individuals": coalescent.count_individuals,
    "pools": coalescent.sequence_pools,
    "noisy pools": partial(coalescent.sequence_pools, reads=150, error_rate=0.003),
}
NEUTRAL_CASES = [*zip(HISTORIES, KINDS * 3, strict=True), ("island", "noisy pools")]
NEUTRAL_SEED = 6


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
    )


def coalescent_trial(genome: Genome, kind: str, **options: Any) -> Results:
    counts, places = SAMPLERS[kind](genome, np.random.default_rng(1)), (genome.contig, genome.position)
    return results_of(counts, COVARIATE, CONTRAST, pool_sizes=POOL_SIZES[kind], places=places, **options)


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
    yield ["Seed", "XtX / Bayes factors / clines / one against the rest", "Smallest p", "Candidates"]
    for seed in range(1, 6):
        counts, covariates = balding_nichols(20_000, seed)
        one = np.where(np.arange(DEMES) == 1, 1, -1)
        scan = scan_of(counts, covariates, one, seed=seed)
        smallest = min(test.p(scan).min() for test in statistics_in(scan))
        yield [str(seed), discoveries(scan), f"{smallest:.0e}", str((scan["overall_q"] <= FDR).sum())]


def varying_drift(fst: NDArray, rng: np.random.Generator) -> NDArray:
    """Neutral counts, from each SNP's own Fst."""
    pi, sizes = rng.beta(0.7, 0.7, (len(fst), 1)).clip(1e-6, 1 - 1e-6), 1 / fst[:, None] - 1
    return draw_counts(rng.beta(sizes * pi, sizes * (1 - pi), (len(fst), DEMES)), CHROMOSOMES, rng)


def varying() -> Iterator[list[str]]:
    """12,000 SNPs in scaffolds of 40."""
    yield ["Drift", "False loci at five seeds"]
    snps = np.arange(12_000)
    cases = {
        "An SD of ln Fst of 0.4": lambda rng: rng.lognormal(0, 0.4, len(snps)),
        "2.5 times as much on 50 scaffolds": lambda rng: np.where(snps >= 10_000, 2.5, 1),
    }
    for name, factors in cases.items():
        studies = (varying_drift(0.05 * factors(rng), rng) for rng in map(np.random.default_rng, range(5)))
        runs = (results_of(counts, COVARIATE, places=(snps // 40, 1 + snps % 40 * 500)) for counts in studies)
        yield [name, ", ".join(str(run.loci["passes"].sum()) for run in runs)]


def rare_alleles(fst: float, rng: np.random.Generator, snps: int = 6_000, populations: int = 8) -> NDArray:
    """Neutral counts, with ancestral frequencies that are log-uniform from 0.002 to 0.5."""
    pi, size = np.exp(rng.uniform(np.log(0.002), np.log(0.5), (snps, 1))), 1 / fst - 1
    return draw_counts(rng.beta(size * pi, size * (1 - pi), (snps, populations)), CHROMOSOMES, rng)


def strong() -> Iterator[list[str]]:
    yield ["Fst", "Sweeps", "False loci"]
    for fst in (0.001, 0.05, 0.2, 0.4, 0.6, 0.8):
        counts = rare_alleles(fst, np.random.default_rng(1))
        sweeps = fit(counts[counts.any(axis=1).all(axis=1)], threads=1).sweeps
        yield [str(fst), str(sweeps), str(results_of(counts, COVARIATE[:8]).loci["passes"].sum())]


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
    yield ["History", "Data", "Tested SNPs", "Below 0.01", "Below 0.001", "Patterns", "Loci", "Regions"]
    for history, kind in NEUTRAL_CASES:
        results = coalescent_trial(neutral_genome(history, kind), kind)
        scan = arrays_of(results.arrays)
        snps = subsets(scan)["all"]
        yield [
            *(history, kind, f"{len(snps):,}", *(by_test(rates(scan, snps, level)) for level in LEVELS[:2])),
            *map(str, (len(scan.get("patterns", ())), results.loci["passes"].sum(), len(results.windows))),
        ]


def print_table(rows: Iterator[list[str]]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|" + ("\n|" + "---|" * len(row)) * (number == 0), flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (model, neutral, outlying, varying, strong, seeds)}
    print_table(tables[sys.argv[1]](*sys.argv[2:]))
