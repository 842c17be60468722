"""Scanning one chunk: the function that local jobs, SLURM jobs and Dask tasks all call."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from baypass_core import store
from baypass_core.outdir.folder import Chunk, Folder, fingerprint
from baypass_core.pipeline.sampling import estimates
from baypass_core.pipeline.task import Task
from baypass_core.store import Store, StoreError

# A chunk is scanned and written a batch at a time, so that its size has no bearing on memory.
BATCH_VALUES = 2**22


def step_of(stage: str) -> Any:
    """The module of `scan` or `null`. It has `total(task)`, and `results(task, total, snps, progress)`."""
    return import_module(f"baypass_core.pipeline.steps.{stage}")


def chunk_fingerprint(task: Task) -> str:
    """The estimates count by value, as a fit that is repeated on another type of CPU has other digits."""
    return fingerprint([task.fingerprint, [values.tolist() for values in estimates(task).values()]])


def compute(
    folder: Folder, chunk: Chunk, threads: int, progress: Callable[[int], None] | None = None
) -> None:
    """Scan a chunk and publish it."""
    task, step = Task(folder, chunk.stage, threads), step_of(chunk.stage)
    if chunk_fingerprint(task) != chunk.fingerprint:
        raise StoreError(f"chunk {chunk.name} was planned with other settings")
    total, size = step.total(task), batch_snps(task)
    with store.create(folder.chunk_path(chunk.name), {"chunk": chunk.name}) as writer:
        for start in range(chunk.start, chunk.stop, size):
            writer.append(step.results(task, total, slice(start, min(start + size, chunk.stop)), progress))


def compute_unless_sound(folder: Folder, chunk: Chunk, threads: int) -> None:
    """Dask's task, which it repeats if a worker dies between publishing a chunk and saying so."""
    if not is_sound(folder, chunk):
        compute(folder, chunk, threads)


def batch_snps(task: Task) -> int:
    counts = task.open("counts")
    width = counts["call_AD"].shape[1]
    if "call_likelihood" in counts:
        width *= max(counts["call_likelihood"].shape[2] // 4, 1)
    return store.power_of_two_below(BATCH_VALUES // (width + 3 * len(task.settings["covariates"] or ())))


def is_sound(folder: Folder, chunk: Chunk) -> bool:
    """Whether a chunk's result is there, is this chunk's, and matches its checksums."""
    try:
        result = Store(folder.chunk_path(chunk.name))
        result.verify()
    except StoreError:
        return False
    return result.attrs.get("chunk") == chunk.name and result.snps == chunk.snps
