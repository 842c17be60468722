"""Dask's three ways to get workers, each for real and on loopback."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from tests.run import studies
from tests.run.slurm import ADDRESSES, free_ports, wait_for
from tests.run.studies import chunks, digits


@contextmanager
def started(command, log):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()


def dask_step(folder, slurm=None, **settings):
    studies.configure(folder, slurm=slurm, dask=settings)
    studies.plan()
    arguments = {"outdir": "results", "threads": 1}
    return [sys.executable, "-m", "baypass_core.run", "scan_on_dask", json.dumps(arguments)]


def listening(pid):
    """The listening sockets of a process and its children, other than SLURM's, as (process, address)."""
    found = []
    for process in (psutil.Process(pid), *psutil.Process(pid).children(True)):
        with suppress(psutil.NoSuchProcess):
            if process.name().startswith("slurm"):
                continue
            found += [(process, link.laddr) for link in process.net_connections() if link.status == "LISTEN"]
    return found


def speaks(address):
    """ "tls" if a stranger is turned away for want of a certificate, "http" for a status page."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection(address, timeout=60) as plain:
        plain.sendall(b"GET /health HTTP/1.0\r\n\r\n")
        with suppress(ConnectionResetError):
            if plain.recv(4) == b"HTTP":
                return "http"
    with socket.create_connection(address, timeout=60) as plain, context.wrap_socket(plain) as secure:
        with pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
            secure.recv(1)
        return "tls"


def assert_closed_to_strangers(sockets):
    assert {address.ip for _, address in sockets} == {"127.0.0.1"}
    # The scheduler, a nanny and a worker; and the status pages of the first and the last.
    assert sorted(speaks(tuple(address)) for _, address in sockets) == ["http"] * 2 + ["tls"] * 3


def once_up(pid, count):
    return wait_for(lambda: (sockets := listening(pid)) and len(sockets) >= count and sockets)


def assert_same_digits(folder, finished):
    assert chunks(folder).keys() == chunks(finished).keys()
    studies.scan_and_merge()
    assert digits(folder) == digits(finished)


def opened_if_read(pipe):
    with suppress(OSError):
        descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(descriptor, True)
        return os.fdopen(descriptor, "wb")


def pipes_for_chunks(folder):
    """Put a pipe in the place of each chunk's metadata, which a task reads first. Returns links to them."""
    pipes = []
    for chunk in studies.RESULTS.chunks():
        os.mkfifo(pipe := folder / chunk.name)
        (path := studies.RESULTS.chunk_path(chunk.name)).mkdir()
        (path / "zarr.json").hardlink_to(pipe)
        pipes.append(pipe)
    return pipes


def held_after_a_chunk(pipes, folder):
    """Let readers through until a chunk is finished, and return the open pipe at which the next one waits."""
    for pipe in pipes:
        if pipe.stat().st_nlink > 1 and (file := opened_if_read(pipe)):
            if chunks(folder):
                return file
            file.close()
    return None


def test_the_profile_on_a_local_cluster_with_a_killed_worker(finished, unscanned, tmp_path):
    options = [
        "results/scan.tsv.gz",
        "--profile",
        "dask",
        "--configfile",
        "config.yaml",
        "--config",
        "seed=1",
    ]
    pipes = pipes_for_chunks(tmp_path)
    with started([*studies.clone(unscanned), *options, "--cores", "1"], tmp_path / "log") as process:
        with wait_for(lambda: held_after_a_chunk(pipes, unscanned)):
            sockets = once_up(process.pid, 5)
            assert_closed_to_strangers(sockets)
            survivors = chunks(unscanned)
            for path in filter(Path.is_fifo, list(unscanned.glob("results/work/chunks/*/zarr.json"))):
                path.unlink()
            worker = max((owner for owner, _ in sockets), key=lambda owner: len(owner.parents()))
            worker.kill()
        assert process.wait(900) == 0, (tmp_path / "log").read_text()
    terminal = (tmp_path / "log").read_text()
    assert "scan_on_dask" in studies.snakemake_log(unscanned)
    assert "scan_chunk" not in studies.snakemake_log(unscanned)
    assert "Scanned 3 chunks on Dask" in terminal
    assert survivors.items() < chunks(unscanned).items()
    assert digits(unscanned) == digits(finished)


def test_a_running_scheduler_gets_only_unfinished_chunks(finished, unscanned):
    studies.step("scan_chunk", chunk=studies.RESULTS.chunks()[0].name)
    before = chunks(unscanned)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **loopback) as cluster:
        studies.call(dask_step(unscanned, scheduler=cluster.scheduler_address), unscanned)
        assert len(cluster.scheduler.workers) == 1
    assert before.items() < chunks(unscanned).items()
    assert_same_digits(unscanned, finished)


def test_a_scheduler_that_is_not_there(unscanned, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "1s")
    address = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    terminal = studies.call(dask_step(unscanned, scheduler=address), unscanned, succeeds=False)
    assert f"Error: no Dask scheduler answers at {address}" in terminal


def test_workers_on_slurm_whose_network_the_login_node_lacks(finished, unscanned, slurm):
    """They also need a type of node, and would ask for more time than their partition allows."""
    site = {"partition": "short", "constraint": "new"}
    command = dask_step(unscanned, site, cluster="slurm", workers=1, interface="ib0")
    folder = slurm.take(unscanned)
    # The worker waits for the plan at a pipe, so that it cannot end before it has been looked at.
    plan, pipe = folder / "results/work/plan.json", slurm.root / "pipe"
    slurm.admin("mkfifo", "--mode=644", pipe)
    slurm.admin("mount", "--bind", pipe, plan, host="node2")
    with slurm.running(command, folder) as process:
        # The scheduler and its status page; and a nanny, a worker and its status page.
        for host, pid, ports in (("login", process.pid, 1), ("node2", slurm.hosts["node2"].pid, 2)):
            with slurm.network_of(host):
                sockets = once_up(pid, ports + 1)
                assert sorted((speaks(tuple(address)), address.ip) for _, address in sockets) == [
                    ("http", "127.0.0.1"),
                    *[("tls", ADDRESSES[host])] * ports,
                ]
        keys = list(folder.glob("results/work/.dask-jobqueue*"))
        assert {key.stat().st_mode & 0o777 for key in keys} == {0o600}
        with wait_for(lambda: opened_if_read(pipe)) as file:
            slurm.admin("mount", "--bind", shutil.copy(plan, slurm.root), plan, host="node2")
            file.write(plan.read_bytes())
        assert process.wait(900) == 0
    assert not any(key.exists() for key in keys)
    assert [(job["Features"], job["TimeLimit"]) for job in slurm.jobs()] == [("new", "00:09:00")]
    with chdir(folder):
        assert_same_digits(folder, finished)


@pytest.mark.slow
@pytest.mark.site(accounting=True)
def test_the_slurm_section_serves_both_dask_and_the_slurm_profile(finished, unscanned, slurm):
    site = {"account": "lab", "qos": "long", "partition": "hidden", "constraint": "old|new"}
    studies.configure(unscanned, slurm=site, dask={"cluster": "slurm", "workers": 2, "interface": "ib0"})
    command = [*studies.COMMAND, "run", "config.yaml", "results/scan.tsv.gz", "--profile", "slurm"]
    with slurm.running(command, folder := slurm.take(unscanned)) as process:
        assert process.wait(900) == 0
    names = sorted(job.get("Comment", job["JobName"]) for job in slurm.jobs())
    assert names == ["baypass-scan", "baypass-scan", "rule_merge", "rule_tables"]
    asked = {(job["Account"], job["QOS"], job["Partition"], job["Features"]) for job in slurm.jobs()}
    assert asked == {tuple(site.values())}
    assert digits(folder) == digits(finished)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("threads", "message"),
    [
        (1, "all of Dask's SLURM jobs have ended"),
        (9, "SLURM can never start Dask's workers: PartitionConfig"),
    ],
)
def test_workers_that_will_not_come_end_the_step_instead_of_hanging_it(unscanned, slurm, threads, message):
    command = dask_step(unscanned, cluster="slurm", workers=1, threads=threads, interface="ib0")
    with slurm.running(command, slurm.take(unscanned)) as process:
        if threads == 1:
            slurm.ask("scancel", wait_for(slurm.jobs)[0]["JobId"])
        assert process.wait(300) == 1
    assert f"Error: {message}" in slurm.terminal.read_text()
