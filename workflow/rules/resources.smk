# What each job asks for.

import math

from baypass_core.pipeline import sizing


def need(stage):
    return stage.needs(sizing.Workload.so_far(FOLDER, plan_so_far()))


def site_resources():
    site = config.get("slurm") if isinstance(config.get("slurm"), dict) else {}
    return {f"slurm_{name}": site[name] for name in ("account", "partition") if site.get(name)}


def resources_for(stage):
    """Memory and time, which double with each retry, and the site's account and partition."""
    if not stage.needs:
        return {}
    asked = site_resources() | {
        "mem_mb": lambda wildcards, attempt: need(stage).mem_mb * 2 ** (attempt - 1),
        "runtime": lambda wildcards, attempt: need(stage).runtime * 2 ** (attempt - 1),
    }
    if "device" in stage.keys and config.get("device") == "cuda":
        partition = isinstance(config.get("slurm"), dict) and config["slurm"].get("gpu_partition")
        asked |= {"gpu": 1} | ({"slurm_partition": partition} if partition else {})
    return asked


def threads_for(stage):
    return lambda wildcards: need(stage).threads if stage.needs else 1


def chunk_threads(wildcards):
    """On this machine a few wide jobs fill all cores to the end. A cluster starts narrow jobs sooner."""
    if not workflow.local_exec or not workflow.is_main_process:
        return need(STAGES["scan"]).threads
    side_by_side = min(math.ceil(workflow.cores / sizing.MAX_THREADS), len(FOLDER.chunks()) or 1)
    return workflow.cores // side_by_side


def requeue_preempted_jobs():
    from baypass_core.pipeline.preemption import keep_requeueing

    if not workflow.local_exec:
        keep_requeueing()
