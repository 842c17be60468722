"""A CUDA device: one SNP per thread, from the same functions as on a CPU. It offers what `cpu` does.

Arrays stay on the device until they are downloaded. Each host thread queues its work on a stream of its own
and waits only for its downloads, so one batch's host work and small launches overlap another's kernels.
"""

import threading
from importlib.util import find_spec
from typing import Any

import numba
import numpy as np
from numba import cuda
from numpy.typing import DTypeLike, NDArray

from baypass_core.errors import UserError
from baypass_core.kernels.bridge import bridge_at
from baypass_core.kernels.compiler import cached, inlined
from baypass_core.kernels.lanes import LANES, rows
from baypass_core.kernels.sampling import sample_at
from baypass_core.kernels.screen import screen_at

# A GPU is only busy with some hundred thousand chains at once.
BATCH_SNPS = 2**17
BATCH_FLOATS = 2**28
LEAST_WORKERS = 4
THREADS_PER_BLOCK = 128

_thread = threading.local()


def require_device() -> None:
    """Raise a `UserError` unless CUDA can be used."""
    if numba.config.ENABLE_CUDASIM:
        return
    if not find_spec("numba_cuda"):
        raise UserError(
            'device: cuda needs an optional extra: pip install ".[cuda]" in the clone, '
            'or ".[cuda13]" for CUDA 13'
        )
    if not cuda.is_available():
        raise UserError(
            "device: cuda was asked for, but this machine has no CUDA device or no driver for one"
        )


@inlined
def fill_at(array: Any, scratch: Any, place: tuple[int, ...], scratch_place: tuple[int, ...]) -> None:
    """Set one SNP's rows to zero."""
    for row in range(array.shape[1]):
        rows(array, place)[row] = 0


@inlined
def gather_at(
    array: Any, chosen: Any, result: Any, scratch: Any, place: tuple[int, ...], scratch_place: tuple[int, ...]
) -> None:
    """Copy the rows of the SNP that `chosen` names for this place."""
    source = rows(array, divmod(chosen[place], LANES))
    for row in range(array.shape[1]):
        rows(result, place)[row] = source[row]


def _in_threads(kernel: Any, cache: bool = True) -> Any:
    # The simulator runs a lane on the CPU. Otherwise it stays a plain function, by which the cache goes.
    lane = numba.njit(kernel) if numba.config.ENABLE_CUDASIM else kernel

    def threads(blocks: int, arguments: tuple[Any, ...]) -> None:
        place = divmod(np.int64(cuda.grid(1)), LANES)
        if place[0] < blocks:
            lane(*arguments, place, place)

    threads.__qualname__ = f"{kernel.__name__}_in_threads"  # which names its files in the cache
    return cached(cuda.jit(cache=cache), threads)


# Two jobs that cached different types for one kernel at the same moment could overwrite each other's.
KERNELS = {
    kernel: _in_threads(kernel, cache=kernel not in (fill_at, gather_at))
    for kernel in (sample_at, bridge_at, screen_at, fill_at, gather_at)
}


def _stream() -> Any:
    if not hasattr(_thread, "stream"):
        _thread.stream = cuda.stream()
    return _thread.stream


def _empty(shape: tuple[int, ...], dtype: DTypeLike) -> Any:
    return cuda.device_array(shape, dtype, stream=_stream())


def launch(kernel: Any, blocks: int, scratch_rows: int, *arguments: Any) -> None:
    """Queue one of `KERNELS` for every lane of its arguments, which are on the device."""
    grid = -(-blocks * LANES // THREADS_PER_BLOCK)
    scratch = _empty((blocks, max(scratch_rows, 1), LANES), np.float32)
    KERNELS[kernel][grid, THREADS_PER_BLOCK, _stream()](blocks, (*arguments, scratch))


def upload(values: Any) -> Any:
    """A copy on the device of an array, or of the arrays in a named tuple."""
    if isinstance(values, tuple):
        return type(values)(*map(upload, values))
    return cuda.to_device(values, stream=_stream()) if isinstance(values, np.ndarray) else values


def download(array: Any) -> NDArray[Any]:
    """A copy on the host, once the stream's work is done."""
    result = np.empty(array.shape, array.dtype)
    if result.size:
        array.copy_to_host(result, stream=_stream())
        _stream().synchronize()
    return result


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Any:
    """An array of zeros on the device."""
    result = _empty(shape, dtype)
    if result.size:
        launch(fill_at, len(result), 0, result)
    return result


def gather(array: Any, chosen: NDArray[np.int64]) -> Any:
    """The chains of `array` whose numbers are `chosen` (blocks, LANES)."""
    result = _empty((len(chosen), array.shape[1], LANES), array.dtype)
    if result.size:
        launch(gather_at, len(result), 0, array, upload(chosen), result)
    return result
