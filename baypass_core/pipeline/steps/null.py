"""The scan of the simulated SNPs that p-values are read from, a batch at a time."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from baypass_core.pipeline.null_snps import null_block, null_snps
from baypass_core.pipeline.sampling import arguments, estimates
from baypass_core.pipeline.steps.scan import scanned
from baypass_core.pipeline.task import Task
from baypass_core.summary.calibration import NEEDED


def total(task: Task) -> int:
    return task.settings["null_snps"] or null_snps(task.open("counts").snps)


def results(
    task: Task, total: int, snps: slice, progress: Callable[[int], None] | None
) -> dict[str, NDArray[Any]]:
    """The arrays that calibration needs, for a slice of `total` null SNPs."""
    counts, fitted = task.open("counts"), estimates(task)
    block = null_block(counts, total, snps.start, snps.stop, seed=task.settings["seed"], **fitted)
    data = {"counts": block["call_AD"], "pool_sizes": counts.read(["pool_size"]).get("pool_size")}
    options = arguments(task, "null_snps") | fitted
    arrays = scanned(data, rows=block["row"], threads=task.threads, progress=progress, **options)
    return {name: arrays[name] for name in NEEDED if name in arrays}
