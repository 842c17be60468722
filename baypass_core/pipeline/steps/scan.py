"""The scan of the real SNPs, a batch at a time. `pipeline.chunks` gathers the batches into chunks."""

from typing import Any

from baypass_core.genome_scan.real_scan import scan_real
from baypass_core.model.arrays import Arrays
from baypass_core.pipeline.task import Task


def results(task: Task, snps: Any, **options: Any) -> Arrays:
    if "joint_inclusion" in task.recipe["after"]:
        options["joint_inclusion"] = task.open("joint_inclusion")["inclusion"][:]
    return scan_real(
        task.open("counts"), task.open("fit"), task.settings, snps, threads=task.threads, **options
    )
