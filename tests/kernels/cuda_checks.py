"""Run as a script, because numba reads NUMBA_ENABLE_CUDASIM once, when it is imported.

`simulate` prints a scan of a few SNPs on both devices; `ptx` prints every kernel compiled for sm_90;
`cache` compiles the smallest cached kernel as a launch would, and prints whether the cache had it.
"""

import json
import sys
from threading import Thread
from types import SimpleNamespace
from unittest.mock import patch

import numba
import numpy as np
from numba import cuda

from baypass_core import scan
from baypass_core.kernels import cpu, gpu

# The last SNP's Bayes factor is too high for the screen, as pools are among the populations.
COUNTS = np.array(
    [
        [[6, 14], [9, 11], [0, 0], [19, 13]],
        [[0, 20], [2, 18], [1, 9], [2, 30]],
        [[9, 91], [30, 70], [20, 20], [90, 10]],
    ]
)
SETTINGS = {
    "omega": 0.02 * np.eye(4) + 0.02,
    "pi_prior": (0.8, 1.2),
    "covariates": [[0, 1, 2, 4], [1, np.nan, 3, 2]],
    "pool_sizes": [0, 0, 12, 40],
    "std": True,
    "threads": 1,
}


def simulate():
    """The simulator's arrays are copies of the host's, so a transfer that is missing changes the result."""
    from numba.cuda.simulator.kernel import BlockThread

    # No kernel waits for another thread, so they can take turns and spare the simulator its busy waiting.
    BlockThread.start = lambda thread: Thread.start(thread) or thread.join()
    launch, download, empty = gpu.launch, gpu.download, gpu._empty
    launched, private, downloaded = set(), [], []

    def in_device_memory(value):
        """What numba does with a real kernel's arguments, which the simulator leaves undone in a tuple."""
        assert not isinstance(value, np.ndarray), "an array of the host reached a kernel"
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(in_device_memory, value))
        return getattr(value, "_ary", value)

    def checked_launch(kernel, blocks, scratch_rows, *arguments):
        launched.add(kernel.__name__)
        if kernel is gpu.sample_at:
            private.extend([*arguments[2], arguments[3].slopes])
        launch(kernel, blocks, scratch_rows, *arguments)

    def dirty(shape, dtype):
        """Fresh memory of a device holds anything."""
        array = empty(shape, dtype)
        array._ary.view(np.uint32)[...] = 0xFFFFFFFF
        return array

    simulator = type(gpu.KERNELS[gpu.fill_at])
    call = simulator.__call__
    simulator.__call__ = lambda kernel, *arguments: call(kernel, *in_device_memory(arguments))
    gpu.launch, gpu._empty = checked_launch, dirty
    gpu.download = lambda array: downloaded.append(array) or download(array)
    results = {}
    for device in ("cpu", "cuda"):
        found = scan(COUNTS, device=device, **SETTINGS)
        results[device] = {name: values.values.tolist() for name, values in found.items()}
    results["launched"] = sorted(launched)
    results["state or draws downloaded"] = bool(set(map(id, private)) & set(map(id, downloaded)))
    print(json.dumps(results))


def ptx():
    # numba-cuda asks the current device for its architecture, even when it cross-compiles.
    cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
    launches = {}
    for dtype in (np.float32, np.uint32):
        block = np.zeros((1, 1, 32), dtype)
        launches[gpu.fill_at, dtype] = (block,)
        launches[gpu.gather_at, dtype] = block, np.zeros((1, 32), np.int64), block

    def noted(kernel, blocks, scratch_rows, *arguments, launch=cpu.launch):
        launches[kernel, None] = arguments
        launch(kernel, blocks, scratch_rows, *arguments)

    with patch.object(cpu, "launch", noted):
        scan(COUNTS, **SETTINGS)
    for (kernel, _), arguments in launches.items():
        signature = numba.int64, numba.typeof((*arguments, np.zeros((1, 1, 32), np.float32)))
        print(cuda.compile_ptx(gpu.KERNELS[kernel].py_func, signature, cc=(9, 0))[0])


def cache():
    """All but loading the code onto a device, which this machine lacks."""
    from numba.cuda import codegen, dispatcher

    device = SimpleNamespace(compute_capability=(9, 0))
    dispatcher.get_current_device = lambda: device
    codegen.devices = SimpleNamespace(get_context=lambda: SimpleNamespace(device=device))
    dispatcher._Kernel.bind = lambda kernel: kernel._codelibrary.get_cubin()
    kernel = gpu.KERNELS[gpu.bridge_at]
    kernel.compile((numba.int64, numba.typeof((np.zeros((1, 1, 32), np.float32),) * 4)))
    print(sum(kernel.stats.cache_hits.values()))


if __name__ == "__main__":
    {"simulate": simulate, "ptx": ptx, "cache": cache}[sys.argv[1]]()
