"""Errors at default settings against the converged tables. Exits non-zero if a limit is missed.

python -m benchmarks.accuracy [--data FOLDER] [--device cuda] [--time SNPS]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from baypass_core import scan
from baypass_core.errors import UserError
from tests.inference.reference import XTX_LIMITS, Reference, rms


def fixed_omega(folder: Path, device: str) -> bool:
    passed = True
    print("RMS errors with Ω fixed. Over the reported errors: XtX's spread between seeds, the BFs' errors")
    print("data          XtX  spread  BF ≥ 5 dB  BF < 5 dB  largest   ratio")
    for name, limit in XTX_LIMITS.items():
        data = Reference(folder / name)
        (xtx, result), (again, _) = (data.xtx_errors(device=device, seed=seed) for seed in (1, 2))
        truth, found = data.bayes_factors(device=device)
        error, strong = found["bf_db"] - truth["bf_db"], truth["bf_db"] >= 5
        bf = rms(error[:, strong]), rms(error[:, ~strong]), np.abs(error).max()
        xtx_spread = rms(xtx - again) / np.sqrt(2) / rms(result.xtx_mcse)
        bf_spread = rms(error) / rms(found["bf_mcse"])
        passed &= all(np.less([rms(xtx), *bf], [limit, 0.5, 1, 3]))
        print(f"{name:10} {rms(xtx):6.3f} {xtx_spread:7.2f}", *(f"{e:9.2f}" for e in bf), f"{bf_spread:8.2f}")
    return passed


def timing(folder: Path, device: str, snps: int) -> None:
    data = Reference(folder / "sunflower")
    counts = np.resize(data.counts, (snps, *data.counts.shape[1:]))
    twenty = np.vstack([data.covariates.to_numpy().T, np.random.default_rng(1).normal(size=(18, 20))])
    scan(counts[:1000], **data.fixed, covariates=twenty, device=device)  # compiles the kernels
    for label, covariates in [("XtX", None), ("20 covariates", twenty)]:
        start = time.perf_counter()
        scan(counts, **data.fixed, covariates=covariates, device=device)
        print(f"{snps:,} SNPs × 20 populations, {label}: {time.perf_counter() - start:.1f} s")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--time", type=int, metavar="SNPS", help="also time a scan of this size")
    arguments = parser.parse_args()
    passed = fixed_omega(arguments.data, arguments.device)
    if arguments.time:
        timing(arguments.data, arguments.device, arguments.time)
    return passed


if __name__ == "__main__":
    try:
        raise SystemExit(0 if main() else "an error is beyond its limit")
    except UserError as error:
        raise SystemExit(str(error)) from None
