# The steps that rules run, and what each of their jobs asks for.

import math
from collections import namedtuple

from baypass_core.run import sizing

# Without resources, a step runs where Snakemake does.
Step = namedtuple("Step", "name inputs outputs log threads resources", defaults=[{}])


def steps():
    """A step for each stage that is one job, and then those for the stages in pieces."""
    for stage in (stage for stage in STAGES.values() if not stage.in_pieces):
        threads = lambda wildcards, stage=stage: need(stage).threads if stage.needs else 1
        marker = touch(marker_of(stage))
        yield Step(stage.name, inputs_of(stage), marker, stage.name, threads, resources_for(stage))
    part, chunk = directory(str(FOLDER.part_path("{part}"))), directory(str(FOLDER.chunk_path("{chunk}")))
    yield Step(
        "import_genotypes", piece_inputs, part, "import/{part}", 1, resources_for(STAGES["import_genotypes"])
    )
    yield Step(
        "scan_chunk", chunk_inputs, chunk, "chunks/{chunk}", chunk_threads, resources_for(STAGES["scan"])
    )
    # The first pass claims all cores, but uses one while it compiles, and must not wait for this job.
    spare = lambda wildcards: int(workflow.local_exec and workflow.cores == 1)
    yield Step("compile", piece_inputs, temp(touch(COMPILED)), "compile", spare)
    # The chunks are not this job's outputs, so its failure keeps them.
    cores = lambda wildcards: workflow.cores if workflow.local_exec else 1
    yield Step("scan_on_dask", SPLIT, touch(DASK_RECEIPT), "scan_on_dask", cores)


def targets():
    """The name, the stage and the outputs of each rule that lets results be asked for by their paths."""
    for stage in STAGES.values():
        if stage.outputs:
            yield f"{stage.name}_results", stage, outputs_of(stage)
        if stage.folder:
            yield f"{stage.folder}_folder", stage, directory(str(FOLDER.root / stage.folder))


def need(stage):
    return stage.needs(sizing.Workload.so_far(FOLDER, plan_so_far()))


def resources_for(stage):
    on_gpu = "device" in stage.keys and config.get("device") == "cuda"
    return requests(lambda: need(stage).mem_mb, lambda: need(stage).runtime, on_gpu) if stage.needs else {}


def requests(mem_mb, runtime, on_gpu=False):
    """Memory and time, which double with each retry, and what the site requires."""
    site = dict(config["slurm"]) if isinstance(config.get("slurm"), dict) else {}
    site["partition"] = (on_gpu and site.get("gpu_partition")) or site.get("partition")
    return {
        **{f"slurm_{name}": site[name] for name in ("account", "partition") if site.get(name)},
        **{name: site[name] for name in ("qos", "constraint") if site.get(name)},
        **({"gpu": 1} if on_gpu else {}),
        "mem_mb": lambda wildcards, attempt: mem_mb() * 2 ** (attempt - 1),
        "runtime": lambda wildcards, attempt: runtime() * 2 ** (attempt - 1),
    }


def chunk_threads(wildcards):
    """On this machine a few wide jobs fill all cores to the end. A cluster starts narrow jobs sooner."""
    if not workflow.local_exec or not workflow.is_main_process:
        return need(STAGES["scan"]).threads
    side_by_side = min(math.ceil(workflow.cores / sizing.MAX_THREADS), len(FOLDER.chunks()) or 1)
    return workflow.cores // side_by_side
