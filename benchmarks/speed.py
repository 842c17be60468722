"""Speed per core beside BayPass 2.2, in CPU time, on the public data sets.

python -m benchmarks.speed PATH/TO/g_baypass [--data FOLDER] [--only SECTION ...]
"""

import argparse
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core import fit, scan
from baypass_core.first_pass.fit import rhat_and_ess
from baypass_core.inference.aux import fit_joint_inclusion, inclusion
from tests.inference.reference import RUNS, Reference, rms

# Rows for BayPass, about 20 CPU seconds' worth. Its time is linear in them.
PEER_ROWS = {"sunflower": 200, "hgdp": 64, "cichlid": 800, "littorina": 128}
OUR_ROWS = 8192
SHORT_CHAIN = ["-npilot", 10, "-pilotlength", 100, "-burnin", 1000, "-nval", 250, "-thin", 20]


def spread_rows(counts: NDArray[Any], wanted: int) -> NDArray[Any]:
    """Distinct polymorphic rows, in an order that spreads any leading part of them over the genome."""
    distinct = np.unique(counts[counts.sum(axis=1).all(axis=1)], axis=0)
    return np.random.default_rng(1).permutation(distinct)[:wanted]


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


class Peer:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary.resolve(), folder

    def run(
        self, data: Reference, counts: NDArray[Any], *flags: Any, covariates: Any = None, fixed: bool = True
    ) -> float:
        """CPU seconds of one run, whose files are then in the folder."""
        np.savetxt(self.folder / "counts", counts.reshape(len(counts), -1), fmt="%d")
        command = [self.binary, "-gfile", "counts", "-outprefix", "run", *flags]
        if fixed:
            command += ["-omegafile", "omega", "-setpibetapar", "-betapiprior", *data.fixed["pi_prior"]]
            np.savetxt(self.folder / "omega", data.fixed["omega"])
        if data.pool_sizes is not None:
            np.savetxt(self.folder / "pools", [data.pool_sizes], fmt="%d")
            command += ["-poolsizefile", "pools", "-d0yij", 20]
        if covariates is not None:
            np.savetxt(self.folder / "covariates", covariates)
            command += ["-efile", "covariates", "-scalecov"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        said = subprocess.run(
            list(map(str, command)), cwd=self.folder, capture_output=True, text=True, check=True
        )
        if "*igets*" in said.stdout or not (self.folder / "run_summary_pi_xtx.out").exists():
            raise SystemExit(f"BayPass misread its options:\n{said.stdout[-2000:]}")
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

    def xtx(self) -> NDArray[np.float64]:
        return np.loadtxt(self.folder / "run_summary_pi_xtx.out", skiprows=1, usecols=3)


def xtx(peer: Peer, folder: Path) -> None:
    print("XtX with Ω fixed. Errors are RMS distances from a run with 100 times our effort and another seed.")
    print("data       chain  BayPass ms  error   ours ms  error   time ratio  at equal error")
    for name in RUNS:
        data, rows = Reference(folder / name), PEER_ROWS[name]
        counts = spread_rows(data.counts, OUR_ROWS)
        truth = scan(counts[: max(rows, 256)], **data.fixed, effort=100, seed=2, threads=1).xtx.values
        seconds, result = timed(lambda: scan(counts, **data.fixed, threads=1))  # noqa: B023
        ours, our_error = seconds / len(counts), rms(result.xtx[: len(truth)] - truth)
        for chain, flags in [("2.2", []), ("3.1", SHORT_CHAIN)]:
            theirs = peer.run(data, counts[:rows], *flags) / rows
            error = rms(peer.xtx() - truth[:rows])
            print(
                f"{name:10} {chain:5} {theirs * 1e3:11.1f} {error:6.3f} {ours * 1e3:9.3f} {our_error:6.3f} "
                f"{theirs / ours:12,.0f} {theirs * error**2 / (ours * our_error**2):15,.0f}"
            )


def covariates(peer: Peer, folder: Path) -> None:
    data = Reference(folder / "sunflower")
    counts, rows = spread_rows(data.counts, OUR_ROWS), 96
    two = data.covariates.to_numpy().T
    twenty = np.vstack([two, np.random.default_rng(1).normal(size=(18, two.shape[1]))])
    settings = data.fixed | {"threads": 1}

    def aux(jointly: bool) -> None:
        rates = fit_joint_inclusion(counts, covariates=two, **settings) if jointly else None
        result = scan(counts, covariates=two, joint_inclusion=rates, **settings)
        for column in result["joint_bf_db" if jointly else "bf_db"].values.T:
            inclusion(column)

    inclusion(np.zeros(2))
    print("Covariates on sunflower. Our STD and AUX runs also give the core model and every Bayes factor.")
    print("model                    BayPass ms  ours ms  time ratio  against 3.1's chain")
    for label, z, flags, run in [
        ("Bayes factors, 2", two, [], lambda: scan(counts, covariates=two, **settings)),
        ("Bayes factors, 20", twenty, [], lambda: scan(counts, covariates=twenty, **settings)),
        ("STD, 2", two, ["-covmcmc"], lambda: scan(counts, covariates=two, std=True, **settings)),
        ("AUX one at a time, 2", two, ["-auxmodel"], lambda: aux(jointly=False)),
        ("AUX jointly, 2", two, ["-auxmodel"], lambda: aux(jointly=True)),
    ]:
        ours = timed(run)[0] / len(counts)
        theirs, short = (
            peer.run(data, counts[:rows], *flags, *chain, covariates=z) / rows for chain in ([], SHORT_CHAIN)
        )
        print(
            f"{label:24} {theirs * 1e3:10.1f} {ours * 1e3:8.3f} {theirs / ours:11,.0f} {short / ours:20,.0f}"
        )


def first_pass(peer: Peer, folder: Path) -> None:
    print("The first pass on all SNPs: median ESS of Ω's diagonal and log determinant.")
    print("data       BayPass s    ESS  ours s    ESS  ratio of ESS per second")
    for name in ("sunflower", "hgdp"):
        data = Reference(folder / name)
        counts = data.counts
        ours, fitted = timed(lambda: fit(counts, threads=1))  # noqa: B023
        theirs = peer.run(data, counts, "-print_omega_samples", fixed=False)
        draws = np.loadtxt(peer.folder / "run_omegasamples.out").reshape(-1, *fitted.omega.shape)
        trace = np.column_stack([np.linalg.slogdet(draws)[1], np.diagonal(draws, axis1=1, axis2=2)])
        their_ess, our_ess = np.median(rhat_and_ess(trace[None])[1]), np.median(fitted.ess[2:])
        ratio = our_ess / ours / (their_ess / theirs)
        print(f"{name:10} {theirs:9.0f} {their_ess:6.1f} {ours:7.1f} {our_ess:6.0f} {ratio:24,.0f}")


def threads(_: Peer, folder: Path) -> None:
    data = Reference(folder / "sunflower")
    counts = np.tile(data.counts, (4, 1, 1))
    print("Two threads over one, in wall time, best of three. This needs an idle machine.")
    for label, z in [("XtX", None), ("Bayes factors", data.covariates.to_numpy().T)]:
        walls: dict[int, list[float]] = {1: [], 2: []}
        for count in (1, 2) * 3:
            start = time.perf_counter()
            scan(counts if z is None else counts[:16384], **data.fixed, covariates=z, threads=count)
            walls[count].append(time.perf_counter() - start)
        print(f"{label:14} {min(walls[1]) / min(walls[2]):.2f}")


def sweeps(_: Peer, folder: Path) -> None:
    targets = {"this CPU": {}}
    if platform.machine() == "x86_64":
        targets["AVX2 only"] = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    for label, environment in targets.items():
        print(f"One sweep of the core model, compiled for {label}:", flush=True)
        subprocess.run(
            [sys.executable, "-m", "benchmarks.sweep", folder], env=os.environ | environment, check=True
        )


SECTIONS = {section.__name__: section for section in (xtx, covariates, first_pass, threads, sweeps)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baypass", type=Path, help="the g_baypass binary of version 2.2")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    arguments = parser.parse_args()
    tiny = np.random.default_rng(1).integers(1, 30, (200, 3, 2))
    scan(tiny, omega=fit(tiny).omega, pi_prior=(1, 1), covariates=[1, 2, 4])  # compiles or loads the kernels
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            SECTIONS[name](Peer(arguments.baypass, Path(scratch)), arguments.data)
        print(flush=True)


if __name__ == "__main__":
    main()
