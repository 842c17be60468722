"""Compiling the scan's kernels while the import and the first pass run, so that the scan need not wait."""

import numpy as np

from baypass_core.inference.scan import scan
from baypass_core.kernels.compiler import announcing_compilation
from baypass_core.run.progress import say
from baypass_core.run.task import Task


def run(task: Task) -> None:
    """Scan one made-up SNP with the run's options, which fills the kernels' cache."""
    settings = task.plan["recipes"].get("scan", task.plan["recipes"]["null"])["settings"]
    options = {"covariates": settings["covariates"] and [[1, 2, 4]], "extras": settings.get("extras", ())}
    with announcing_compilation(say):
        # In pools, so steep a cline needs the screen and then the chains.
        counts = [[[10, 90], [40, 60], [90, 10]]]
        scan(counts, omega=np.eye(3) / 100, pi_prior=(1, 1), pool_sizes=[100] * 3, **options)
