# What all rules share. Every cluster job parses this again, so it imports nothing heavy and writes nothing.
#
# Two checkpoints shape a run. `plan` checks the inputs and writes each stage's recipe, which it leaves alone
# if nothing that the stage depends on has changed. `split` divides the imported SNPs into chunks.

import hashlib
import importlib.metadata
import json
import math
import re
import sys
import time
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod, Quietness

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
IS_MODULE = not workflow.modifier.is_main_snakefile()
STARTED = time.time()
ON_DASK = "dask" in config or "dask" in workflow.resource_settings.overwrite_resource_scopes

FILE_KEYS = {
    *("genotypes", "populations", "samples", "positions", "omega"),
    *("regions", "exclude_regions", "annotation", "future_covariates"),
}
MAX_LOCAL_THREADS = 8

# Asked to be quiet about its progress, Snakemake would still bury the steps' own lines under these.
CHATTER = r"Select jobs|Execute \d|Touching|DAG of jobs will|Updating checkpoint|Using shell|Conda env"
if Quietness.PROGRESS in (workflow.output_settings.quiet or ()):
    logger.addFilter(lambda record: not re.match(CHATTER, str(record.msg)))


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


def named_files(settings):
    for key, value in settings.items():
        if isinstance(value, dict) and key != "phylo":
            yield from named_files(value)
        elif key in FILE_KEYS:
            names = value if isinstance(value, list) else [value]
            yield from (name for name in names if name and isinstance(name, str))


def user_files(wildcards=None):
    files = [Path(name).expanduser() for name in named_files(config)]
    plink = [Path(str(file).removesuffix(".gz")) for file in files if ".bed" in file.suffixes]
    beside = [other for file in plink for other in (file.with_suffix(".bim"), file.with_suffix(".fam"))]
    # In a module another rule may make them. Otherwise `plan` has the better words for a missing file.
    awaited = files if IS_MODULE else []
    return [str(file) for file in files + beside if file in awaited or file.exists()]


def last_disturbed(store):
    """When something in a finished store was last deleted or rewritten, if ever."""
    finished = Path(store, ".snakemake_timestamp")
    if not finished.exists():
        return None
    latest = max(path.stat().st_mtime_ns for path in (Path(store), *Path(store).rglob("*")))
    return latest if latest > finished.stat().st_mtime_ns else None


@cache
def disturbed_stores():
    return {store: when for store in (COUNTS, FIT, SCAN) if (when := last_disturbed(store))}


@cache
def request():
    """A name for all that could call for a new plan. Unlike a parameter, it needs no record in .snakemake."""
    found = [Path(name).stat() for name in user_files() if Path(name).exists()]
    state = [
        {key: value for key, value in config.items() if key != "phylo"},
        [(file.st_size, file.st_mtime_ns, file.st_ctime_ns) for file in found],
        [package.version for package in importlib.metadata.distributions(name="baypass-scan")],
        disturbed_stores(),
        # These must be back before the chunks are looked at, or Snakemake would scan them all again.
        all(Path(store).exists() for store in (COUNTS, FIT)) or last_decision("split").get("time", True),
    ]
    return hashlib.sha256(json.dumps(state, default=str).encode()).hexdigest()[:12]


@cache
def read_json(path, modified):
    return json.loads(path.read_text())


def last_decision(checkpoint):
    path = Path(WORK, f"{checkpoint}.json")
    return read_json(path, path.stat().st_mtime_ns) if path.exists() else {}


def decided_by(checkpoint):
    """What `plan` or `split` decided. Cluster jobs only read it, so editing the config cannot upset them."""
    if workflow.is_main_process:
        for name in dict.fromkeys(("plan", checkpoint)):
            marker = Path(WORK, "requests", f"{request()}.{name}")
            if not marker.exists():
                # Snakemake skips a missing intermediate file if the target exists, stale as that may be.
                workflow.dag.forcefiles.add(str(marker))
            getattr(checkpoints, name).get(request=request())
    return last_decision(checkpoint)


def recipe(stage, after="plan"):
    def path(wildcards):
        decided_by(after)
        return f"{WORK}/recipes/{stage}.json"

    return path


def listed(what, by):
    return lambda wildcards: [f"{OUTDIR}/{name}" for name in decided_by(by)[what]]


results = listed("results", by="split")


def need(stage, what):
    """An estimate from baypass_core.pipeline.sizing, by the latest checkpoint that made one."""
    by = "plan" if stage in ("import", "counts", "fit", "joint") else "split"
    return last_decision(by).get("needs", {}).get(stage, {}).get(what, 1)


def resources_for(stage):
    """Memory and time, which double with each retry, and the site's account and partition."""
    site = config.get("slurm") if isinstance(config.get("slurm"), dict) else {}
    asked = {
        "mem_mb": lambda wildcards, attempt: need(stage, "mem_mb") * 2 ** (attempt - 1),
        "runtime": lambda wildcards, attempt: need(stage, "runtime") * 2 ** (attempt - 1),
        "slurm_account": site.get("account"),
        "slurm_partition": site.get("partition"),
    }
    if stage == "chunk" and config.get("device") == "cuda":
        asked |= {"gpu": 1, "slurm_partition": site.get("gpu_partition") or site.get("partition")}
    return {name: value for name, value in asked.items() if value}


def chunk_threads(wildcards):
    """On this machine a few wide jobs fill all cores to the end. A cluster starts narrow jobs sooner."""
    if not workflow.local_exec or not workflow.is_main_process:
        return need("chunk", "threads")
    side_by_side = min(math.ceil(workflow.cores / MAX_LOCAL_THREADS), need("chunk", "jobs"))
    return workflow.cores // side_by_side


def scanned(wildcards):
    """What the merge waits for: every chunk, or Dask's word that they are all there."""
    return listed("dask_receipt" if ON_DASK else "chunks", by="split")(wildcards)


def merged(wildcards):
    """scan.zarr. A job that Snakemake sees before `split` has run would be rerun whatever `split` decides."""
    decided_by("split")
    return SCAN


def print_outcome():
    page = Path(OUTDIR, "report.html")
    if page.exists() and page.stat().st_mtime > STARTED:
        print(f"\nDone. Start with {page}", file=sys.stderr)


def print_causes(snakemake_logs):
    """End with why jobs failed, which on a cluster would otherwise stand only in their logs."""
    logs = [log for log in sorted(Path(LOGS).rglob("*.log")) if log.stat().st_mtime > STARTED]
    found = [
        re.search(r"^(Error:|Traceback).*", log.read_text(errors="replace"), re.M | re.S) for log in logs
    ]
    found += [re.search(r"sbatch: error: .*", Path(log).read_text()) for log in snakemake_logs]
    for cause in dict.fromkeys(match.group().strip() for match in found if match):
        print(f"\n{cause}", file=sys.stderr)
