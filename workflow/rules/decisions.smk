# Two checkpoints shape a run. `plan` checks the inputs and writes each stage's recipe, which it leaves alone
# if nothing that the stage depends on has changed. `split` divides the imported SNPs into chunks.

import hashlib
import importlib.metadata
import json
from functools import cache
from pathlib import Path

IS_MODULE = not workflow.modifier.is_main_snakefile()
ON_DASK = "dask" in config or "dask" in workflow.resource_settings.overwrite_resource_scopes
FILE_KEYS = {
    *("genotypes", "populations", "samples", "positions", "omega"),
    *("regions", "exclude_regions", "annotation", "future_covariates"),
}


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


def scanned(wildcards):
    """What the merge waits for: every chunk, or Dask's word that they are all there."""
    return listed("dask_receipt" if ON_DASK else "chunks", by="split")(wildcards)


def merged(wildcards):
    """scan.zarr. A job that Snakemake sees before `split` has run would be rerun whatever `split` decides."""
    decided_by("split")
    return SCAN
