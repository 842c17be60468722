"""The scan of the simulated SNPs that p-values are read from, a batch at a time."""

from typing import Any

from baypass_core.genome_scan.null_scan import scan_null
from baypass_core.model.arrays import Arrays
from baypass_core.pipeline.task import Task


def results(task: Task, snps: slice, **options: Any) -> Arrays:
    return scan_null(
        task.open("counts"), task.open("fit"), task.settings, snps, threads=task.threads, **options
    )
