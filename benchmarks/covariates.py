"""CPU time of the Bayes factors on one core, beside that of another checkout.

python -m benchmarks.covariates [--beside CHECKOUT] [--data FOLDER] [--share 0.25]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from baypass_core import scan
from tests.inference.reference import Reference

CASES = [("sunflower", 20), ("sunflower", 2), ("littorina", 20), ("hgdp", 20), ("cichlid", 1)]
MOST_SNPS = 8192


def milliseconds(folder: Path, covariates: int, share: float) -> float:
    """Per SNP, with the data set's own covariates and then random ones."""
    data, random = Reference(folder), np.random.default_rng(1)
    counts = random.permutation(data.counts)[:MOST_SNPS]
    z = np.vstack([data.covariates.to_numpy().T, random.normal(size=(covariates, counts.shape[1]))])
    settings = data.fixed | {"covariates": z[:covariates], "threads": 1}
    scan(counts[:64], **settings)  # compiles or loads the kernels
    start = time.process_time()
    snps = len(scan(counts[: round(share * len(counts))], **settings).pi)
    return 1e3 * (time.process_time() - start) / snps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="a checkout of another version")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--share", type=float, default=1, help="of the SNPs, for the other version")
    parser.add_argument("--bare", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    ours = [milliseconds(given.data / name, count, given.share if given.bare else 1) for name, count in CASES]
    if given.bare:
        print(json.dumps(ours))
        return
    theirs = [np.nan] * len(CASES)
    if given.beside:
        command = [sys.executable, __file__, "--bare", f"--data={given.data}", f"--share={given.share}"]
        theirs = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": given.beside}))
    print("data       covariates  ms per SNP  the other  ratio")
    for (name, count), own, other in zip(CASES, ours, theirs, strict=True):
        print(f"{name:10} {count:10} {own:11.3f} {other:10.3f} {other / own:6.1f}")


if __name__ == "__main__":
    main()
