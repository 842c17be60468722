"""Check the CUDA back end against the converged tables, then time it. Exits non-zero if a limit is missed.

python -m benchmarks.gpu [--data FOLDER] [--snps 1000000] [--device cuda]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from baypass_core import scan
from baypass_core.errors import UserError
from tests.sampler.reference import XTX_LIMITS, Reference, rms


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--snps", type=int, default=1_000_000)
    parser.add_argument("--device", default="cuda", help="cpu gives the figures to compare with")
    arguments = parser.parse_args()

    passed = True
    print("data       RMS error of XtX  of BF ≥ 5 dB  of BF < 5 dB  largest of BF")
    for name, limit in XTX_LIMITS.items():
        data = Reference(arguments.data / name)
        xtx_error = rms(data.xtx_errors(device=arguments.device)[0])
        truth, found = data.bayes_factors(device=arguments.device)
        error, strong = found["bf_db"] - truth["bf_db"], truth["bf_db"] >= 5
        errors = xtx_error, rms(error[:, strong]), rms(error[:, ~strong]), np.abs(error).max()
        passed &= all(np.less(errors, (limit, 0.5, 1, 3)))
        print("{:10} {:16.3f} {:13.2f} {:13.2f} {:14.2f}".format(name, *errors))

    data = Reference(arguments.data / "sunflower")
    counts = np.resize(data.counts, (arguments.snps, *data.counts.shape[1:]))
    for label, covariates in [("XtX", None), ("two covariates", data.covariates.to_numpy().T)]:
        start = time.perf_counter()
        scan(counts, **data.fixed, covariates=covariates, device=arguments.device)
        print(f"{arguments.snps:,} SNPs × 20 populations, {label}: {time.perf_counter() - start:.1f} s")
    return passed


if __name__ == "__main__":
    try:
        raise SystemExit(0 if main() else "an error is beyond its limit")
    except UserError as error:
        raise SystemExit(str(error)) from None
