"""The kernels' entry points on a CUDA device: one SNP per thread, from the same functions as on a CPU."""

from importlib.util import find_spec
from typing import Any

import numba
import numpy as np
from numba import cuda
from numpy.typing import NDArray

from baypass_core.errors import UserError
from baypass_core.kernels.bridge import bridge_at
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.sampling import Plan, Record, sample_at, scratch_rows
from baypass_core.kernels.state import Chains, Model

# A GPU is only busy with some hundred thousand chains at once.
BATCH_SNPS = 2**18
BATCH_FLOATS = 2**29
LEAST_CHAINS = 2**15

# numba turns these into device functions when a kernel calls them; its simulator runs them on the CPU.
sample_lane = numba.njit(sample_at)
bridge_lane = numba.njit(bridge_at)


def require_device() -> None:
    if numba.config.ENABLE_CUDASIM:
        return
    if not find_spec("numba_cuda"):
        raise UserError(
            'device: cuda needs the optional extra numba-cuda: pip install ".[cuda]" in the clone'
        )
    if not cuda.is_available():
        raise UserError(
            "device: cuda was asked for, but this machine has no CUDA device or no driver for one"
        )


@cuda.jit
def sample_threads(arguments: tuple[Model, Plan, Chains, Record, Any]) -> None:
    model, plan, chains, record, scratch = arguments
    place = divmod(np.int64(cuda.grid(1)), LANES)
    sample_lane(model, plan, chains, record, scratch, place, place)


@cuda.jit
def bridge_threads(arguments: tuple[Any, Any, Any, Any]) -> None:
    narrow, wide, ranges, result = arguments
    place = divmod(np.int64(cuda.grid(1)), LANES)
    bridge_lane(narrow, wide, ranges, result, place)


def _launch(kernel: Any, blocks: int, arguments: tuple[Any, ...], results: list[NDArray[Any]]) -> None:
    """Copy the arrays among the arguments to the device, run the kernel, and copy `results` back."""
    copies = {}

    def moved(value: Any) -> Any:
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(moved, value))
        if not isinstance(value, np.ndarray) or numba.config.ENABLE_CUDASIM:  # the simulator has one memory
            return value
        copies[id(value)] = cuda.to_device(value)
        return copies[id(value)]

    kernel[blocks, LANES](moved(arguments))
    for array in results:
        if array.size and id(array) in copies:
            copies[id(array)].copy_to_host(array)


def sample(model: Model, plan: Plan, chains: Chains, record: Record) -> None:
    shape = len(chains.pi), scratch_rows(len(model.totals), len(model.axes)), LANES
    scratch = (np.empty if numba.config.ENABLE_CUDASIM else cuda.device_array)(shape, np.float32)
    _launch(sample_threads, len(scratch), (model, plan, chains, record, scratch), [*chains, *record])


def bridge(
    narrow: NDArray[np.float32],
    wide: NDArray[np.float32],
    ranges: NDArray[np.float32],
    result: NDArray[np.float32],
) -> None:
    _launch(bridge_threads, len(result), (narrow, wide, ranges, result), [result])
