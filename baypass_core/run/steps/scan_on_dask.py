"""Scanning the chunks on Dask workers: on this machine, on SLURM, or behind a scheduler that is running.

Whoever reaches a Dask port can run code as the user. So every cluster started here speaks only TLS, with a
certificate made for the run, and keeps its status pages on loopback.
"""

import logging
import math
import shlex
import socket
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from typing import Any

import psutil
from dask_jobqueue import SLURMCluster
from distributed import Client, KilledWorker, LocalCluster, wait

from baypass_core.errors import UserError
from baypass_core.run import sizing, slurm
from baypass_core.run.outdir import Chunk, Folder
from baypass_core.run.progress import Meter, say
from baypass_core.run.steps.scan_chunk import compute_unless_sound, is_sound
from baypass_core.run.task import Task

LOOPBACK = "127.0.0.1"
STATUS_PAGE = f"{LOOPBACK}:0"
SECONDS_BETWEEN_CHECKS = 10
SLURM_WORKERS = 50


def run(task: Task) -> None:
    """Compute the unfinished chunks."""
    folder = Folder(task.folder.root.resolve())
    chunks = [chunk for chunk in folder.chunks() if not is_sound(folder, chunk)]
    if not chunks:
        return
    need = sizing.chunk(sizing.Workload.so_far(folder, task.plan))
    with _connected(folder, task.plan["config"], need, task.threads, len(chunks)) as (client, threads):
        try:
            _scan(client, folder, chunks, threads)
        except KilledWorker as error:
            raise UserError(
                f"Dask workers kept dying on chunk {error.task}, perhaps for want of memory. "
                "Finished chunks are kept."
            ) from error
    say(f"Scanned {len(chunks)} chunks on Dask")


def _scan(client: Client, folder: Folder, chunks: list[Chunk], threads: int) -> None:
    sizes = {
        client.submit(compute_unless_sound, folder, one, threads, pure=False): one.snps for one in chunks
    }
    pending = set(sizes)
    with Meter("Scanning", sum(sizes.values())) as meter:
        while pending:
            try:
                done, pending = wait(pending, SECONDS_BETWEEN_CHECKS, return_when="FIRST_COMPLETED")
            except TimeoutError:
                if not client.nthreads():
                    _check_that_workers_may_come(client.cluster)
                continue
            for future in done:
                future.result()
                meter.advance(sizes[future])
                # Or the scheduler would compute it again if its worker died.
                future.release()


def _check_that_workers_may_come(cluster: Any) -> None:
    why = ""
    if isinstance(cluster, SLURMCluster) and (listed := slurm.queue()) is not None:
        ours = {job.job_id for job in cluster.workers.values()}
        jobs = [job for job in listed if job.id in ours and not job.has_ended]
        if not jobs:
            raise UserError("all of Dask's SLURM jobs have ended; see logs/dask. Finished chunks are kept.")
        if jobs[0].can_never_start:
            raise UserError(f"SLURM can never start Dask's workers: {jobs[0].reason}")
        why = f" ({jobs[0].reason})" * (jobs[0].reason != "None")
    say(f"Waiting for Dask workers{why}")


@contextmanager
def _connected(
    folder: Folder, config: dict[str, Any], need: sizing.Need, cores: int, tasks: int
) -> Iterator[tuple[Client, int]]:
    """A client, and the threads that each of its tasks may use."""
    settings = config["dask"] or {}
    if settings.get("scheduler"):
        with _client_of(settings["scheduler"]) as client:
            yield client, settings["threads"] or 1
    elif settings.get("cluster") == "slurm":
        threads = settings["threads"] or need.threads
        # dask-jobqueue quotes no path in its job scripts, so it is given only relative ones.
        with (
            chdir(folder.work),
            _on_slurm(config, need, threads, tasks) as cluster,
            Client(cluster) as client,
        ):
            yield client, threads
    else:
        threads = settings.get("threads")
        fitting = cores // threads if threads else math.ceil(cores / sizing.MAX_THREADS)
        workers = min(settings.get("workers") or max(fitting, 1), tasks)
        with local_cluster(workers) as cluster, Client(cluster) as client:
            yield client, threads or max(cores // workers, 1)


def _client_of(scheduler: str) -> Client:
    try:
        return Client(scheduler)
    except OSError as error:
        raise UserError(f"no Dask scheduler answers at {scheduler}") from error


def local_cluster(workers: int) -> LocalCluster:
    """A cluster on this machine, which listens only on loopback."""
    # A worker runs one task at a time, and the sampler starts its own threads.
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=None,
        host=LOOPBACK,
        security=True,
        dashboard_address=STATUS_PAGE,
        worker_dashboard_address=STATUS_PAGE,
        silence_logs=logging.ERROR,
    )


def _on_slurm(config: dict[str, Any], need: sizing.Need, threads: int, tasks: int) -> SLURMCluster:
    settings, site, gpu = config["dask"], config["slurm"], config["device"] == "cuda"
    workers = min(settings["workers"] or SLURM_WORKERS, tasks)
    # Each worker asks for time for its share of the chunks.
    each = sizing.SLOW_NODE * need.seconds / threads / 60
    partition = (gpu and site["gpu_partition"]) or site["partition"]
    minutes = min(sizing.BASE_MINUTES + math.ceil(each * tasks / workers), slurm.most_minutes(partition))
    options = {"gpus": int(gpu), "qos": site["qos"], "constraint": site["constraint"]}
    # A login node may lack the workers' network, and they then reach it by its name.
    is_apart = settings["interface"] and settings["interface"] not in psutil.net_if_addrs()
    return SLURMCluster(
        n_workers=workers,
        cores=1,
        processes=1,
        job_cpu=threads,
        memory=f"{need.mem_mb + sizing.THREAD_MB * threads}MB",
        walltime=str(minutes),
        account=site["account"],
        queue=partition,
        job_extra_directives=[f"--{option}={value}" for option, value in options.items() if value],
        job_name="baypass-scan",
        python=f"{shlex.quote(sys.executable)} -P",
        interface=settings["interface"],
        security=True,
        shared_temp_directory=".",
        log_directory="../logs/dask",
        scheduler_options={"dashboard_address": STATUS_PAGE}
        | ({"host": socket.gethostname()} if is_apart else {}),
        worker_extra_args=["--dashboard-address", STATUS_PAGE],
    )
