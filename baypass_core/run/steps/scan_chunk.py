"""One chunk of real or null SNPs as a job of its own."""

from collections.abc import Callable

from baypass_core.kernels.compiler import announcing_compilation
from baypass_core.run.outdir import Chunk, Folder, fingerprint, read_json
from baypass_core.run.progress import Meter, say
from baypass_core.run.stages import step_module
from baypass_core.run.task import Task
from baypass_core.stores import store
from baypass_core.stores.arguments import batches
from baypass_core.stores.store import Store, StoreError


def run(task: Task, chunk: str) -> None:
    """Scan the chunk of this name, and show its progress."""
    piece, split = Chunk.named(chunk), read_json(task.folder.split_path)
    each = split["seconds_each"].get(piece.stage, 0)
    with announcing_compilation(say), Meter("Scanning", split["seconds"], piece.snps * each) as meter:
        compute(task.folder, piece, task.threads, lambda snps: meter.advance(snps * each))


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
