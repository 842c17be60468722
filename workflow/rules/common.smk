# Paths, and how a rule calls its step. Every cluster job parses these files again, so they import nothing
# heavy and write nothing.

import json
import os
import shlex
import sys
import time
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from baypass_core.run.outdir import Folder
from baypass_core.run.progress import WATCHED, say
from baypass_core.run.stages import STAGES, has_components
from baypass_core.run.worker import Worker

OUTDIR = str(Path(str(config.get("outdir", "results"))).expanduser())
if set(OUTDIR) & set("{}"):
    raise WorkflowError(f"outdir: Snakemake would take the braces in {OUTDIR} for a wildcard")
FOLDER = Folder(Path(OUTDIR))

WITH_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# Given a plain name, Snakemake would call conda even when it is told not to use it.
ENVIRONMENT = lambda wildcards: "baypass-scan" if WITH_CONDA else None
STARTED = time.time()
WORKER = Worker()


# Snakemake does not rerun jobs over a parameter that takes `output`, as these all do.
def python(wildcards, output):
    return "python" if WITH_CONDA else sys.executable


def echo(wildcards, output):
    """Where a job's lines go besides its log: nowhere, if the logger plugin shows them from there."""
    return os.devnull if os.environ.get(WATCHED) else "&2"


def parameters(name, log):
    """The parameters of a rule that runs a module of baypass_core.run.steps on the job's wildcards."""

    def job(wildcards, output, threads):
        given = {"outdir": OUTDIR, "threads": threads, "log": log_of(log.format(**wildcards))}
        return [name, json.dumps(given | dict(wildcards))]

    def command(wildcards, output, threads):
        """For a job that the worker does not take, and for the executor that submits it to SLURM."""
        words = [python(wildcards, output), "-P", "-m", "baypass_core.run", *job(wildcards, output, threads)]
        tee = ["tee", log_of(log.format(**wildcards))]
        return f"{shlex.join(words)} 2>&1 | {shlex.join(tee)} >{echo(wildcards, output)}"

    return {"job": job, "command": command, "why": lambda wildcards, output: why(name, wildcards)}


def log_of(name):
    return str(FOLDER.log_path(name))


def marker_of(stage):
    """A job's only output, since Snakemake deletes those first, and results must outlast a job that fails."""
    return str(FOLDER.records / f"{stage.name}.done")


def outputs_of(stage):
    names = stage.outputs_under({**config, "components": has_components(config)})
    paths = [str(FOLDER.root / name) for name in names]
    return [directory(path) if path.endswith(".zarr") else path for path in paths]


def print_outcome():
    page = FOLDER.root / "report.html"
    if page.exists() and page.stat().st_mtime > STARTED:
        say(f"\nDone. Start with {page}")
