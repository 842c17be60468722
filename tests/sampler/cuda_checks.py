"""Run as a script, because numba reads NUMBA_ENABLE_CUDASIM once, when it is imported.

`simulate` prints a scan of a few SNPs on both devices; `ptx` prints both kernels compiled for sm_90.
"""

import json
import sys
from types import SimpleNamespace

import numpy as np

from baypass_core import scan

COUNTS = np.array([[[6, 14], [9, 11], [0, 0], [19, 13]], [[0, 20], [2, 18], [1, 9], [2, 30]]])
SETTINGS = {
    "omega": 0.05 * np.eye(4) + 0.02,
    "pi_prior": (0.8, 1.2),
    "covariates": [[0, 1, 2, 4]],
    "pool_sizes": [0, 0, 12, 40],
    "threads": 1,
}


def simulate():
    results = {device: scan(COUNTS, device=device, **SETTINGS) for device in ("cpu", "cuda")}
    print(
        json.dumps(
            {
                name: {key: value.values.tolist() for key, value in result.items()}
                for name, result in results.items()
            }
        )
    )


def ptx():
    import numba
    from numba import cuda

    from baypass_core.kernels import gpu

    # numba-cuda asks the current device for its architecture, even when it cross-compiles.
    cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))

    from baypass_core.inference.chains import start
    from baypass_core.inference.observations import observe

    sampler = start(observe(COUNTS, SETTINGS["pool_sizes"]), SETTINGS["omega"], SETTINGS["pi_prior"], 1)
    block = np.zeros((1, 1, 32), np.float32)
    plan = gpu.Plan(1, 16, np.float32(1), np.zeros((1, 4), np.float32))
    record = gpu.Record(*[block] * len(gpu.Record._fields))
    for kernel, arguments in [
        (gpu.sample_threads, (sampler.model, plan, sampler.packed(), record, block)),
        (gpu.bridge_threads, (block,) * 4),
    ]:
        print(cuda.compile_ptx(kernel.py_func, (numba.typeof(arguments),), cc=(9, 0))[0])


if __name__ == "__main__":
    {"simulate": simulate, "ptx": ptx}[sys.argv[1]]()
