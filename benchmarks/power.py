"""True and false discoveries at a 5% false discovery rate and default settings, as Markdown tables.

python -m benchmarks.power landscapes DATA   four simulated landscapes, with and without their selected SNPs
python -m benchmarks.power simulated         few populations and many selected SNPs, beside the true Ω
python -m benchmarks.power neutral           neutral msprime histories, with and without `neutral_omega`
python -m benchmarks.power littorina DATA    a panel in which a third of the common SNPs follow a contrast

pcadapt is run beside it if `Rscript`, or the program that RSCRIPT names, has that package.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from baypass_core.model.simulate import simulate
from benchmarks import calibration
from benchmarks.calibration import FDR, print_table
from benchmarks.first_pass import landscape_counts
from benchmarks.trials import Trial, run_trial
from tests.sampler.reference import Reference

LANDSCAPES = ("distance", "island", "one_refuge", "two_refuges")
TESTS = ("overall", "bf", "pattern", "xtx")
SIMULATED_SNPS, EFFECT_SD = 5_000, 0.2
PCADAPT = """
arguments <- commandArgs(TRUE)
if (requireNamespace("pcadapt", quietly = TRUE)) {
    frequencies <- pcadapt::read.pcadapt(as.matrix(read.table(arguments[1])), type = "pool")
    cat(pcadapt::pcadapt(frequencies, K = as.integer(arguments[2]))$pvalues)
}
"""


def tally(passes: NDArray[np.bool_], selected: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.array([(passes & selected).sum(), (passes & ~selected).sum()])


def found(trial: Trial, selected: NDArray[np.bool_], tests: tuple[str, ...] = TESTS) -> NDArray[np.int64]:
    """(tests, 2): true and false discoveries. A pattern test that did not run has none."""
    scan, nothing = trial.calibrated(), np.ones(len(trial.kept))
    passes = (scan.get(f"{test}_q", nothing).reshape(len(nothing), -1)[:, 0] <= FDR for test in tests)
    return np.array([tally(each, selected[trial.kept]) for each in passes])


def by_pcadapt(counts: NDArray, selected: NDArray[np.bool_], components: int) -> NDArray[np.int64]:
    """True and false discoveries, or −1 where it is not installed."""
    program = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    with NamedTemporaryFile() as table:
        np.savetxt(table.name, (counts[..., 0] / counts.sum(axis=2)).T, fmt="%.4f")
        command = [program or "true", "-e", PCADAPT, table.name, str(components)]
        words = subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()
    if not words:
        return np.array([-1, -1])
    p = np.array([1.0 if word == "NA" else float(word) for word in words])
    return tally(false_discovery_control(p) <= FDR, selected)


def cells(tallies: NDArray) -> list[str]:
    return [f"{true} / {false}" if true >= 0 else "not run" for true, false in tallies]


def landscapes(data: str, *chosen: str) -> Iterator[list[str]]:
    yield ["Landscape", "Selected", "Patterns", *TESTS, "pcadapt, K = 3", "Discoveries without them"]
    totals = np.zeros((len(TESTS) + 1, 2), dtype=int)
    for name in chosen or LANDSCAPES:
        folder = Path(data, "landscapes", name)
        counts = landscape_counts(folder)
        environment = np.loadtxt(folder / "populations.tsv", skiprows=1, usecols=1)
        selected = np.isin(
            1 + np.arange(len(counts)), np.loadtxt(folder / "truth.tsv", skiprows=1, usecols=0)
        )
        trial = run_trial(counts, environment)
        tallies = np.vstack([found(trial, selected), by_pcadapt(counts, selected, 3)])
        without = found(run_trial(counts[~selected], environment), selected[~selected])[:, 1]
        patterns, totals = len(trial.fitted.get("patterns", ())), totals + tallies
        yield [name, str(selected.sum()), str(patterns), *cells(tallies), " / ".join(map(str, without))]
    yield ["All", "", "", *cells(totals), ""]


def simulated() -> Iterator[list[str]]:
    """Populations on a plane, with 50 chromosomes each. Only the first direction is given as a covariate."""
    yield ["Populations", "Selected", "Directions", "Patterns", "Candidates", "With the true Ω", "pcadapt"]
    for number, (size, share, directions) in enumerate(product((3, 6, 20), (0.01, 0.05, 0.1), (1, 3))):
        rng = np.random.default_rng(number)
        sites, factors = rng.random((size, 2)), rng.standard_normal((directions, size))
        omega = 0.01 * np.exp(-np.linalg.norm(sites[:, None] - sites, axis=2) / 0.4) + 0.005 * np.eye(size)
        selected = rng.random(SIMULATED_SNPS) < share
        beta = np.eye(directions)[rng.integers(directions, size=SIMULATED_SNPS)]
        beta *= (selected * rng.normal(0, EFFECT_SD, SIMULATED_SNPS))[:, None]
        counts = simulate(SIMULATED_SNPS, omega=omega, covariates=factors, beta=beta, seed=rng).counts
        ours, oracle = (run_trial(counts, factors[0], nulls=8_000, omega=given) for given in (None, omega))
        tallies = [found(trial, selected, ("overall",))[0] for trial in (ours, oracle)]
        tallies.append(by_pcadapt(counts, selected, min(size - 1, 3)))
        patterns = len(ours.fitted.get("patterns", ()))
        yield [str(size), f"{share:.0%}", str(directions), str(patterns), *cells(np.array(tallies))]


def neutral() -> Iterator[list[str]]:
    yield ["History", "Data", "Patterns", "Candidates", "With `neutral_omega: false`"]
    for history, kind in calibration.NEUTRAL_CASES:
        genome = calibration.neutral_genome(history, kind)
        trials = [calibration.coalescent_trial(genome, kind, neutral_omega=each) for each in (True, False)]
        candidates = (str((trial.calibrated()["overall_q"] <= FDR).sum()) for trial in trials)
        yield [history, kind, str(len(trials[0].fitted.get("patterns", ()))), *candidates]


def littorina(data: str) -> Iterator[list[str]]:
    """The last 270 rows follow the ecotype."""
    yield ["Ω", "`rescale_null`", "Patterns", "The contrast's discoveries"]
    study, selected = Reference(Path(data, "littorina")), np.arange(2_500) >= 2_230
    options = {"contrasts": np.sign(study.covariates.to_numpy()[:, 0] - 0.5), "pool_sizes": study.pool_sizes}
    omega = run_trial(study.counts[:2_200], **options).fitted["omega"].values
    for given, rescale in ((None, True), (omega, True), (omega, False)):
        trial = run_trial(study.counts, **options, omega=given, rescale_null=rescale)
        yield [
            *("estimated" if given is None else "from the first 2,200 rows", str(rescale).lower()),
            *(str(len(trial.fitted.get("patterns", ()))), *cells(found(trial, selected, ("contrast",)))),
        ]


if __name__ == "__main__":
    tables = {table.__name__: table for table in (landscapes, simulated, neutral, littorina)}
    print_table(tables[sys.argv[1]](*sys.argv[2:]))
