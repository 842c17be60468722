"""Scanning one chunk: the function that local jobs, SLURM jobs and Dask tasks all call."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core import __version__, store
from baypass_core.pipeline.folder import Chunk, Folder, Recipe
from baypass_core.pipeline.null_snps import null_block
from baypass_core.pipeline.progress import Progress, say
from baypass_core.store import Store, StoreError, is_per_snp
from baypass_core.summary.calibration import NEEDED
from baypass_core.summary.strata import describe

# A chunk is scanned and written a batch at a time, so that its size has no bearing on memory.
BATCH_VALUES = 2**22


def scan_chunk(folder: Folder, threads: int, chunk: str, started: float) -> None:
    from baypass_core.kernels.compiler import announcing_compilation

    progress = Progress(folder, started)
    with announcing_compilation(say):
        compute(folder.root, Chunk.named(chunk), threads, progress.advance)
    progress.published()


def compute(root: Path, chunk: Chunk, threads: int, progress: Callable[[int], None] | None = None) -> None:
    """Scan a chunk and publish it."""
    from baypass_core.inference.scan import scan  # numba, which a merge seldom needs

    folder = Folder(root)
    recipe = folder.recipe(chunk.stage)
    if folder.chunk_fingerprint(recipe) != chunk.fingerprint:
        raise StoreError(
            f"chunk {chunk.name} was planned with other settings, or with a version other than {__version__}"
        )
    counts = folder.open("import", recipe)
    shared = folder.shared(recipe)
    arguments = sampler_arguments(counts, recipe) | shared

    with store.create(folder.chunk_path(chunk), {"chunk": chunk.name}) as writer:
        size = _batch_snps(counts, recipe)
        for start in range(chunk.start, chunk.stop, size):
            stop = min(start + size, chunk.stop)
            if chunk.stage == "null":
                total = folder.decision("split")["null_snps"]
                batch = null_block(counts, total, start, stop, seed=arguments["seed"], **shared)
            else:
                batch = counts.read(["row", "call_AD", "call_likelihood"], slice(start, stop))
            data, likelihoods = batch["call_AD"], batch.get("call_likelihood")
            result = scan(
                data,
                likelihoods=likelihoods,
                rows=batch["row"],
                threads=threads,
                progress=progress,
                **arguments,
            )
            arrays = arrays_of(result) | describe(data, arguments["pool_sizes"], likelihoods)
            kept = NEEDED if chunk.stage == "null" else arrays
            writer.append({name: arrays[name] for name in kept if name in arrays and is_per_snp(name)})


def compute_unless_sound(folder: Folder, chunk: Chunk, threads: int) -> None:
    """Dask's task, which it repeats if a worker dies between publishing a chunk and saying so."""
    if not is_sound(folder, chunk):
        compute(folder.root, chunk, threads)


def sampler_arguments(counts: Store, recipe: Recipe) -> dict[str, Any]:
    """A recipe's arguments with their matrices as arrays, and the pool sizes."""
    arguments = dict(recipe["arguments"], pool_sizes=counts.read(["pool_size"]).get("pool_size"))
    for name in ("covariates", "contrasts", "omega"):
        if arguments.get(name) is not None:
            arguments[name] = np.array(arguments[name])
    return arguments


def arrays_of(dataset: Any) -> dict[str, NDArray[Any]]:
    return {str(name): variable.values for name, variable in dataset.variables.items()}


def _batch_snps(counts: Store, recipe: Recipe) -> int:
    width = counts["call_AD"].shape[1]
    if "call_likelihood" in counts:
        width *= max(counts["call_likelihood"].shape[2] // 4, 1)
    return store.power_of_two_below(
        BATCH_VALUES // (width + 3 * len(recipe["arguments"]["covariates"] or ()))
    )


def is_sound(folder: Folder, chunk: Chunk) -> bool:
    """Whether a chunk's result is there, is this chunk's, and matches its checksums."""
    try:
        result = Store(folder.chunk_path(chunk))
        result.verify()
    except StoreError:
        return False
    return result.attrs.get("chunk") == chunk.name and result.snps == chunk.snps
