# Paths, and how a rule calls its step. Every cluster job parses these files again, so they import nothing
# heavy and write nothing.

import json
import sys
import time
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

OUTDIR = str(Path(str(config.get("outdir", "results"))).expanduser())
if set(OUTDIR) & set("{}"):
    raise WorkflowError(f"outdir: Snakemake would take the braces in {OUTDIR} for a wildcard")
WORK = f"{OUTDIR}/work"
LOGS = f"{OUTDIR}/logs"
COUNTS, FIT, SCAN = (f"{OUTDIR}/{name}.zarr" for name in ("counts", "fit", "scan"))

WITH_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# Given a plain name, Snakemake would call conda even when it is told not to use it.
ENVIRONMENT = lambda wildcards: "baypass-scan" if WITH_CONDA else None
RUN_STEP = "{params.command:q} 2>&1 | tee {log:q} >&2"
STARTED = time.time()


def python(wildcards, output):
    """The interpreter. Snakemake does not rerun jobs over a parameter that takes `output`."""
    return "python" if WITH_CONDA else sys.executable


def step(name, **arguments):
    """The command line of a step in baypass_core.pipeline, which also gets the job's wildcards.

    Arguments that are functions are called only when the job is made.
    """

    def command(wildcards, output, threads):
        given = {key: value() if callable(value) else value for key, value in arguments.items()}
        given |= {"outdir": OUTDIR, "threads": threads, **wildcards}
        runner = [python(wildcards, output), "-P", "-m", "baypass_core.pipeline"]
        return [*runner, name, json.dumps(given, default=str)]

    return command
