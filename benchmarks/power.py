"""True and false discoveries at a 5% false discovery rate and default settings, as Markdown tables.

python -m benchmarks.power landscapes DATA   four simulated landscapes, with and without their selected SNPs
python -m benchmarks.power peers DATA        pcadapt and LFMM2 alone on those landscapes, at several K
python -m benchmarks.power simulated         few populations and many selected SNPs, beside the true Ω
python -m benchmarks.power littorina DATA    a panel in which a third of the common SNPs follow a contrast

pcadapt and LFMM2 run if `Rscript`, or the program that RSCRIPT names, has the packages pcadapt and LEA.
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
from benchmarks.calibration import FDR, print_table
from benchmarks.first_pass import landscape_counts
from benchmarks.studies import scan_of
from tests.inference.reference import Reference

LANDSCAPES = ("distance", "island", "one_refuge", "two_refuges")
TESTS = ("overall", "association", "pattern", "xtx")
SIMULATED_SNPS, EFFECT_SD = 5_000, 0.2
FACTORS, USUAL_FACTORS = (1, 2, 3, 5, 8), 3
# Each peer's R package, and its p-values from frequencies Y (populations, SNPs), a covariate X and K factors.
PEERS = {
    "pcadapt": ("pcadapt", 'pcadapt(read.pcadapt(Y, type = "pool"), K = K)$pvalues'),
    "LFMM2": ("LEA", "lfmm2.test(lfmm2(Y, X, K), Y, X)$pvalues"),
}
R_SCRIPT = """
arguments <- commandArgs(TRUE)
if (require({package}, quietly = TRUE)) {{
    table <- as.matrix(read.table(arguments[1]))
    X <- table[, 1]
    Y <- table[, -1]
    for (K in as.integer(arguments[-1])) cat({p_values}, "")
}}
"""


def tally(passes: NDArray[np.bool_], selected: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.array([(passes & selected).sum(), (passes & ~selected).sum()])


def found(
    scan: dict[str, NDArray], selected: NDArray[np.bool_], tests: tuple[str, ...] = TESTS
) -> NDArray[np.int64]:
    """(tests, 2): true and false discoveries. A pattern test that did not run has none."""
    nothing = np.ones(len(scan["row"]))
    passes = (scan.get(f"{test}_q", nothing).reshape(len(nothing), -1)[:, 0] <= FDR for test in tests)
    return np.array([tally(each, selected[scan["row"] - 1]) for each in passes])


def by_peer(
    peer: str, counts: NDArray, covariate: NDArray, selected: NDArray[np.bool_], *factors: int
) -> NDArray[np.int64]:
    """(factors, 2): a peer's true and false discoveries at each K, or −1 where it is not installed."""
    program = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    package, p_values = PEERS[peer]
    script = R_SCRIPT.format(package=package, p_values=p_values)
    with NamedTemporaryFile() as table:
        np.savetxt(table.name, np.vstack([covariate, counts[..., 0] / counts.sum(axis=2)]).T, fmt="%.4f")
        command = [program or "true", "-e", script, table.name, *map(str, factors)]
        words = subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()
    if not words:
        return np.full((len(factors), 2), -1)
    p = np.array([1.0 if word in ("NA", "NaN") else float(word) for word in words]).reshape(len(factors), -1)
    return np.array([tally(q <= FDR, selected) for q in false_discovery_control(p, axis=1)])


def cells(tallies: NDArray) -> list[str]:
    return [f"{true} / {false}" if true >= 0 else "not run" for true, false in tallies]


def read_landscape(data: str, name: str) -> tuple[NDArray, NDArray, NDArray[np.bool_]]:
    """A landscape's counts, its populations' environment, and which SNPs are selected."""
    folder = Path(data, "landscapes", name)
    counts = landscape_counts(folder)
    environment = np.loadtxt(folder / "populations.tsv", skiprows=1, usecols=1)
    selected_rows = np.loadtxt(folder / "truth.tsv", skiprows=1, usecols=0)
    return counts, environment, np.isin(1 + np.arange(len(counts)), selected_rows)


def landscapes(data: str, *chosen: str) -> Iterator[list[str]]:
    others = [f"{peer}, K = {USUAL_FACTORS}" for peer in PEERS]
    yield ["Landscape", "Selected", "Patterns", *TESTS, *others, "Discoveries without them"]
    totals = np.zeros((len(TESTS) + len(PEERS), 2), dtype=int)
    for name in chosen or LANDSCAPES:
        counts, environment, selected = read_landscape(data, name)
        trial = scan_of(counts, environment)
        theirs = (by_peer(peer, counts, environment, selected, USUAL_FACTORS) for peer in PEERS)
        tallies = np.vstack([found(trial, selected), *theirs])
        without = found(scan_of(counts[~selected], environment), selected[~selected])[:, 1]
        patterns, totals = len(trial.get("patterns", ())), totals + tallies
        yield [name, str(selected.sum()), str(patterns), *cells(tallies), " / ".join(map(str, without))]
    yield ["All", "", "", *cells(totals), ""]


def peers(data: str) -> Iterator[list[str]]:
    """The best K of a landscape is that with the most true less false discoveries, which no user can know."""
    yield ["Method", "K", *LANDSCAPES, "All"]
    studies = [read_landscape(data, name) for name in LANDSCAPES]
    for peer in PEERS:
        tallies = np.array([by_peer(peer, *study, *FACTORS) for study in studies])
        best = tallies[np.arange(len(studies)), (tallies @ [1, -1]).argmax(axis=1)]
        for factors, row in zip((*FACTORS, "best for each"), (*tallies.swapaxes(0, 1), best), strict=True):
            yield [peer, str(factors), *cells(np.vstack([row, row.sum(axis=0)]))]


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
        ours, oracle = (scan_of(counts, factors[0], null_snps=8_000, omega=given) for given in (None, omega))
        tallies = [found(trial, selected, ("overall",))[0] for trial in (ours, oracle)]
        tallies.extend(by_peer("pcadapt", counts, factors[0], selected, min(size - 1, USUAL_FACTORS)))
        patterns = len(ours.get("patterns", ()))
        yield [str(size), f"{share:.0%}", str(directions), str(patterns), *cells(np.array(tallies))]


def littorina(data: str) -> Iterator[list[str]]:
    """The last 270 rows follow the ecotype."""
    yield ["Ω", "`rescale_null`", "Patterns", "The contrast's discoveries"]
    study, selected = Reference(Path(data, "littorina")), np.arange(2_500) >= 2_230
    options = {"contrasts": np.sign(study.covariates.to_numpy()[:, 0] - 0.5), "pool_sizes": study.pool_sizes}
    omega = scan_of(study.counts[:2_200], **options)["omega"]
    for given, rescale in ((None, True), (omega, True), (omega, False)):
        trial = scan_of(study.counts, **options, omega=given, rescale_null=rescale)
        yield [
            *("estimated" if given is None else "from the first 2,200 rows", str(rescale).lower()),
            *(str(len(trial.get("patterns", ()))), *cells(found(trial, selected, ("contrast",)))),
        ]


if __name__ == "__main__":
    tables = {table.__name__: table for table in (landscapes, peers, simulated, littorina)}
    print_table(tables[sys.argv[1]](*sys.argv[2:]))
