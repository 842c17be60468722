"""Time and memory of writing `baypass/` for a whole genome: python -m benchmarks.baypass_files [SNPS]"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

from baypass_core.model.arrays import ARRAYS
from baypass_core.run.steps.baypass_files import write_baypass_files
from baypass_core.stores import store

BLOCK = 100_000
SIZES = {"variants": BLOCK, "samples": 20, "samples_2": 20, "covariates": 2, "contrasts": 1, "shapes": 2}
MEANS = ("pi", "xtx", "c2", "beta", "pearson", "spearman")
PER_SNP = (*MEANS, *(f"{name}_sd" for name in MEANS), "xtx_st", "c2_st", "bf_db", "standardised")
FITTED = ("omega", "omega_sd", "precision", "precision_sd", "pi_prior", "pi_prior_sd")


def filler(name: str) -> np.ndarray:
    shape = [SIZES[dimension] for dimension in ARRAYS[name].dimensions]
    return np.random.default_rng(list(name.encode())).chisquare(20, shape)


def main(snps: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        scan, out = Path(scratch, "scan.zarr"), Path(scratch, "baypass")
        block = {name: filler(name) for name in PER_SNP}
        with store.create(scan) as writer:
            for start in range(0, snps, BLOCK):
                writer.append(block | {"row": np.arange(BLOCK) + start + 1})
        fitted = xr.Dataset({name: (ARRAYS[name].dimensions, filler(name)) for name in FITTED})
        started = time.process_time()
        write_baypass_files(scan, fitted, out, covariates=filler("omega")[:2])
        seconds = time.process_time() - started
        written = sum(path.stat().st_size for path in out.iterdir())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"{store.Store(scan).snps:,} SNPs: {written / 1e9:.1f} GB written in {seconds:.0f} CPU s")
        print(f"peak memory {peak / 1e6:.2f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
