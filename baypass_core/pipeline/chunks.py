"""Scanning one chunk: the function that local jobs, SLURM jobs and Dask tasks all call."""

from collections.abc import Callable

from baypass_core import store
from baypass_core.genome_scan.arguments import batches
from baypass_core.outdir.folder import Chunk, Folder, fingerprint
from baypass_core.pipeline.steps import step_module
from baypass_core.pipeline.task import Task
from baypass_core.store import Store, StoreError


def chunk_fingerprint(task: Task) -> str:
    """A digest of the stage and of the estimates, whose digits can differ between types of CPU."""
    estimates = task.open("fit").read(["omega", "pi_prior", "held_out_patterns", "group_omega"])
    if "joint_inclusion" in task.recipe["after"]:
        estimates |= task.open("joint_inclusion").read(["inclusion"])
    return fingerprint([task.fingerprint, [values.tolist() for values in estimates.values()]])


def compute(
    folder: Folder, chunk: Chunk, threads: int, progress: Callable[[int], None] | None = None
) -> None:
    """Scan a chunk and publish it."""
    task, step = Task(folder, chunk.stage, threads), step_module(chunk.stage)
    if chunk_fingerprint(task) != chunk.fingerprint:
        raise StoreError(f"chunk {chunk.name} was planned with other settings")
    with store.create(folder.chunk_path(chunk.name), {"chunk": chunk.name}) as writer:
        for batch in batches(task.open("counts"), task.settings, chunk.start, chunk.stop):
            writer.append(step.results(task, batch, progress=progress))


def compute_unless_sound(folder: Folder, chunk: Chunk, threads: int) -> None:
    """Dask's task, which it repeats if a worker dies between publishing a chunk and saying so."""
    if not is_sound(folder, chunk):
        compute(folder, chunk, threads)


def is_sound(folder: Folder, chunk: Chunk) -> bool:
    """Whether a chunk's result is there, is this chunk's, and matches its checksums."""
    try:
        result = Store(folder.chunk_path(chunk.name))
        result.verify()
    except StoreError:
        return False
    return result.attrs.get("chunk") == chunk.name and result.snps == chunk.snps
