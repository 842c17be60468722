"""CPU seconds of `fit` on one thread: python -m benchmarks.first_pass DATA [CASE ...]

Run it from a checkout of another version, with this file's folder on the path, to compare the two.
A case is a public data set, a landscape, or POPULATIONSxSNPSxCHROMOSOMES for a simulation.
"""

import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core import fit, simulate
from tests.inference.reference import RUNS, Reference, rms

CASES = (*RUNS, "20x30000x50", "island", "two_refuges", "200x5000x40")


def isolation_by_distance(populations: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Sites on a unit square, and an Ω that decays with the distance between them."""
    sites = rng.random((populations, 2))
    distances = np.linalg.norm(sites[:, None] - sites, axis=2)
    return sites, 0.05 * np.exp(-distances / 0.4) + 0.02 * np.eye(populations)


def landscape_counts(folder: Path) -> NDArray:
    table = np.loadtxt(folder / "counts.txt.gz", dtype=int)
    return table.reshape(len(table), -1, 2)


def data_of(case: str, folder: Path) -> dict[str, NDArray | None]:
    if case in RUNS:
        return {"counts": Reference(folder / case).counts, "pool_sizes": Reference(folder / case).pool_sizes}
    if (landscape := folder / "landscapes" / case).exists():
        return {"counts": landscape_counts(landscape)}
    (populations, snps, depth), rng = map(int, case.split("x")), np.random.default_rng(1)
    return {"counts": simulate(snps, omega=isolation_by_distance(populations, rng)[1], depths=depth).counts}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    fit(simulate(500, omega=np.eye(3) / 10).counts)  # compiles
    for case in sys.argv[2:] or CASES:
        data, start = data_of(case, folder), time.process_time()
        fitted = fit(**data, threads=1)
        line = f"{case}: {time.process_time() - start:.1f} CPU s, {fitted.sweeps:,} sweeps"
        if case in RUNS:
            errors = Reference(folder / case).xtx_errors(omega=fitted.omega, pi_prior=fitted.pi_prior)[0]
            line += f", XtX off by {rms(errors):.3f}"
        print(line, flush=True)
