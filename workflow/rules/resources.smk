# What each job asks for.

import math

MAX_LOCAL_THREADS = 8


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
