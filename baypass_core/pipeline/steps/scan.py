"""The scan of the real SNPs, a batch at a time. `pipeline.chunks` gathers the batches into chunks."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from baypass_core.inference.scan import scan
from baypass_core.model.parameters import spread
from baypass_core.pipeline.sampling import arguments, arrays_of, estimates, observations
from baypass_core.pipeline.task import Task
from baypass_core.store import is_per_snp
from baypass_core.summary.strata import describe


def total(task: Task) -> int:
    return task.open("counts").snps


def results(
    task: Task, total: int, snps: slice, progress: Callable[[int], None] | None
) -> dict[str, NDArray[Any]]:
    """The per-SNP arrays for a slice of `total` SNPs: all there are, or fewer, evenly spread."""
    counts = task.open("counts")
    data, rows = observations(counts, snps if total == counts.snps else spread(counts.snps, total)[snps])
    return scanned(
        data, rows=rows, threads=task.threads, progress=progress, **arguments(task), **estimates(task)
    )


def scanned(data: dict[str, Any], **options: Any) -> dict[str, NDArray[Any]]:
    arrays = arrays_of(scan(**data, **options))
    arrays |= describe(data["counts"], data["pool_sizes"], data.get("likelihoods"))
    return {name: values for name, values in arrays.items() if is_per_snp(name)}
