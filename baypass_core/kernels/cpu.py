"""The CPU as a device: its arrays are numpy's, and a kernel takes one block of lanes after another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.bridge import bridge_at
from baypass_core.kernels.compiler import compiled
from baypass_core.kernels.lanes import LANES, rows
from baypass_core.kernels.omega_score import fill_score_terms, follow_omega
from baypass_core.kernels.sampling import sample_at
from baypass_core.kernels.screen import screen_at
from baypass_core.kernels.state import Chains, Model, chains_at, work_at
from baypass_core.kernels.state import zeros as zeros
from baypass_core.kernels.sweep import prepare, sweep

# A batch is large enough that its few hard SNPs fill lanes, and small enough to report progress.
BATCH_SNPS = 8192
BATCH_FLOATS = 2**25
LEAST_WORKERS = 1


def upload(values: Any) -> Any:
    """The array as it is, since a CPU needs no copy."""
    return values


download = upload


def gather(array: NDArray[Any], chosen: NDArray[np.int64]) -> NDArray[Any]:
    """The chains of `array` whose numbers are `chosen` (blocks, LANES)."""
    result = zeros((len(chosen), array.shape[1], LANES), array.dtype)
    result[:] = array[chosen // LANES, :, chosen % LANES].transpose(0, 2, 1)
    return result


@compiled
def sample_blocks(blocks: int, arguments: Any, scratch: NDArray[np.float32]) -> None:
    """Run `sample_at` on each block of lanes."""
    for block in range(blocks):
        sample_at(*arguments, scratch, (block,), (0,))  # type: ignore[call-arg]


@compiled
def bridge_blocks(blocks: int, arguments: Any, scratch: NDArray[np.float32]) -> None:
    """Run `bridge_at` on each block of lanes."""
    for block in range(blocks):
        bridge_at(*arguments, scratch, (block,), (0,))  # type: ignore[call-arg]


@compiled
def screen_blocks(blocks: int, arguments: Any, scratch: NDArray[np.float32]) -> None:
    """Run `screen_at` on each block of lanes."""
    for block in range(blocks):
        screen_at(*arguments, scratch, (block,), (0,))  # type: ignore[call-arg]


KERNELS = {sample_at: sample_blocks, bridge_at: bridge_blocks, screen_at: screen_blocks}


def launch(kernel: Any, blocks: int, scratch_rows: int, *arguments: Any) -> None:
    """Run one of `KERNELS` on every block of its arguments."""
    KERNELS[kernel](blocks, arguments, zeros((1, scratch_rows, LANES)))


@compiled
def sweep_once(
    model: Model,
    chains: Chains,
    scratch: NDArray[np.float32],
    terms: NDArray[np.float32],
    shifts: NDArray[np.float32],
    is_small: NDArray[np.bool_],
    number: int,
    scatter: np.float32,
    rate: np.float32,
) -> None:
    """One sweep of the core model for a caller that updates Ω in between.

    Fills `terms` (rows, blocks, LANES) with the rows of `fill_score_terms`.
    """
    for block in range(len(chains.pi)):
        chain, work = chains_at(chains, (block,)), work_at(model, scratch, (0,))
        follow_omega(chain, terms, shifts, block)
        prepare(model, chain, work)
        sweep(model, chain, work, number, scatter, rate)
        fill_score_terms(model, chain, work, is_small, work.rest)
        for row in range(len(terms)):
            rows(terms, (row,))[block] = work.rest[row]
