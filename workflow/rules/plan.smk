# baypass_core.run.planning decides which stages are out of date, and these functions tell Snakemake: such
# a stage has the new plan as an input, and the inputs of any other are ancient.

import atexit
import tempfile
from functools import cache
from pathlib import Path

from baypass_core import sources
from baypass_core.errors import explained
from baypass_core.run.outdir import Chunk, lock, read_json, write_json

ON_DASK = "dask" in config or "dask" in workflow.resource_settings.overwrite_resource_scopes
SPLIT = str(FOLDER.split_path)
COMPILED = str(FOLDER.work / "compiled")
DASK_RECEIPT = str(FOLDER.work / "chunks.dask")


def runs_jobs():
    """False for --dry-run, --dag, --summary and their like, which must write nothing in outdir."""
    return workflow.execution_settings is not None and not workflow.output_settings.dryrun


def hold_outdir():
    if workflow.is_main_process and runs_jobs():
        with explained(OUTDIR):
            lock(FOLDER, warn=say)


def checked_config():
    from baypass_core.config.reading import parse_config

    with explained(OUTDIR):
        return parse_config(config, [Path(name) for name in workflow.configfiles])


def user_files(wildcards):
    """With the installed product, which is newer than the results of any earlier one."""
    return [str(path) for path in (*checked_config().files, sources.__file__)]


def plan():
    if IS_MODULE and workflow.is_main_process:
        checkpoints.inputs.get()
    return planned_once()


def plan_so_far():
    """For threads and resources, which Snakemake asks for also before a module's inputs are there."""
    return planned_once() if planned_once.cache_info().currsize or not workflow.is_main_process else {}


@cache
def planned_once():
    """Cluster jobs only read the plan, so editing the config cannot upset them."""
    if not workflow.is_main_process:
        return read_json(FOLDER.plan_path)
    # The worker writes only to the jobs' logs, which it takes the logger plugin to show.
    if os.environ.get(WATCHED) and runs_jobs() and workflow.local_exec and not WITH_CONDA:
        WORKER.start(workflow.cores)
    from baypass_core.run import planning

    with explained(OUTDIR):
        settings = checked_config()
        hold_outdir()
        planned = planning.plan(settings, dry=not runs_jobs(), local=workflow.local_exec)
    if runs_jobs():
        for stage in map(STAGES.get, planned["recipes"]):
            backdate([marker_of(stage), *outputs_of(stage)])
    return planned


def backdate(outputs):
    """Snakemake goes by dates, and a machine with a fast clock may have put these after the plan's."""
    planned = FOLDER.plan_path.stat().st_mtime
    for path in (Path(output, name) for output in outputs for name in ("", ".snakemake_timestamp")):
        if path.exists() and path.stat().st_mtime >= planned:
            os.utime(path, (planned - 1, planned - 1))


@cache
def plan_file(is_stale):
    if runs_jobs() or (FOLDER.plan_path.exists() and not is_stale):
        return str(FOLDER.plan_path)
    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    write_json(Path(scratch.name, "plan.json"), plan())
    return f"{scratch.name}/plan.json"


def inputs_for(name, files):
    is_stale = name in plan()["stale"]
    # The last stage follows any job that runs, also one that the user forced.
    files = [str(file) if is_stale or name == "finish" else ancient(str(file)) for file in files]
    return [plan_file(True) if is_stale else ancient(plan_file(False)), *files]


def made_by(names):
    """The outputs of those of the named stages that this run has."""
    stages = [STAGES[name] for name in names if name in plan()["recipes"] and not STAGES[name].in_pieces]
    return [str(path) for stage in stages for path in outputs_of(stage) or [marker_of(stage)]]


def inputs_of(stage):
    def inputs(wildcards):
        files = made_by(stage.ancestors)
        if "import_genotypes" in stage.after:
            files += map(FOLDER.part_path, plan()["parts"])
        if "null" in stage.after:
            files += [SPLIT, *scanned()]
        return inputs_for(stage.name, files)

    return inputs


def split_inputs(wildcards):
    return inputs_for("merge", [COMPILED, *made_by(STAGES["merge"].ancestors)])


def scanned():
    """What the merge waits for: every chunk, or Dask's word that they are all there."""
    if workflow.is_main_process:
        checkpoints.split.get()
    return [DASK_RECEIPT] if ON_DASK else [FOLDER.chunk_path(chunk.name) for chunk in FOLDER.chunks()]


def piece_inputs(wildcards):
    """A piece's name holds a fingerprint of all that it depends on, so it is never out of date."""
    plan()
    return ancient(plan_file(False))


def chunk_inputs(wildcards):
    """All that a chunk reads, so that its job waits until the node sees it."""
    return [piece_inputs(wildcards), *map(ancient, [SPLIT, *made_by(STAGES["scan"].ancestors)])]


def results(wildcards):
    return made_by(STAGES)


def why(name, wildcards):
    """The plan's reason for a job, which --dry-run shows."""
    if (stale := plan_so_far().get("stale")) is None:
        return f"{name}: to be decided once the input files are made"
    if name == "compile":
        return "compile: the sampler, unless it is in the cache"
    if name in ("split", "scan_on_dask"):
        reasons = [f"{stage}: {stale[stage]}" for stage in ("scan", "null") if stage in stale]
        return "\n".join([f"{name}: the merge needs its chunks", *reasons])
    stage = Chunk.named(wildcards.chunk).stage if name == "scan_chunk" else name
    return f"{name}: {stale.get(stage, 'asked for, or its result is missing')}"
