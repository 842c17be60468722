"""The scan of the real SNPs, a batch at a time. `pipeline.chunks` gathers the batches into chunks."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from baypass_core.inference.scan import scan
from baypass_core.model.parameters import spread
from baypass_core.model.segments import segments_of
from baypass_core.pipeline.sampling import arguments, arrays_of, estimates, observations, places
from baypass_core.pipeline.task import Task
from baypass_core.store import Store, is_per_snp
from baypass_core.summary.strata import describe


def total(task: Task) -> int:
    return task.open("counts").snps


def results(
    task: Task, total: int, snps: slice, progress: Callable[[int], None] | None
) -> dict[str, NDArray[Any]]:
    """The per-SNP arrays for a slice of `total` SNPs: all there are, or fewer, evenly spread."""
    counts = task.open("counts")
    chosen = snps if total == counts.snps else spread(counts.snps, total)[snps]
    options = arguments(task) | estimates(task)
    return scanned_snps(counts, chosen, threads=task.threads, progress=progress, **options)


def scanned_snps(
    counts: Store, snps: Any, segment_starts: NDArray | None = None, **options: Any
) -> dict[str, NDArray[Any]]:
    data, rows = observations(counts, snps)
    return scanned(
        data, rows=rows, segments=segments_of(rows, places(counts, snps), segment_starts), **options
    )


def scanned(
    data: dict[str, Any], held_out_patterns: NDArray | None = None, **options: Any
) -> dict[str, NDArray[Any]]:
    arrays = arrays_of(scan(**data, patterns=held_out_patterns, **options))
    arrays |= describe(data["counts"], data["pool_sizes"], data.get("likelihoods"))
    return {name: values for name, values in arrays.items() if is_per_snp(name)}
