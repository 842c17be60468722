"""Dask's three ways to get workers, each for real and on loopback."""

import json
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest
from distributed import LocalCluster

from tests.run import studies
from tests.run.slurm import free_ports, wait_for
from tests.run.studies import chunks, digits


@contextmanager
def started(command, log, env=None):
    with log.open("w") as file, subprocess.Popen(command, env=env, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()


def dask_step(folder, **settings):
    studies.configure(folder, dask=settings)
    studies.plan()
    arguments = {"outdir": "results", "threads": 1}
    return [sys.executable, "-m", "baypass_core.run", "scan_on_dask", json.dumps(arguments)]


def listening(pids):
    """The listening sockets of these processes and their children, as (process, address)."""
    found = []
    for process in (
        member for pid in pids for member in (psutil.Process(pid), *psutil.Process(pid).children(True))
    ):
        with suppress(psutil.NoSuchProcess):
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


def once_up(pids):
    return wait_for(lambda: (sockets := listening(pids())) and len(sockets) >= 5 and sockets)


def assert_same_digits(folder, finished):
    assert chunks(folder).keys() == chunks(finished).keys()
    studies.scan_and_merge()
    assert digits(folder) == digits(finished)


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
    with started([*studies.clone(unscanned), *options, "--cores", "1"], tmp_path / "log") as process:
        sockets = once_up(lambda: [process.pid])
        assert_closed_to_strangers(sockets)
        survivors = wait_for(lambda: chunks(unscanned))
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


def test_workers_on_slurm(finished, unscanned, slurm, tmp_path):
    command = dask_step(unscanned, cluster="slurm", workers=1, interface="lo")
    with started(command, tmp_path / "log", slurm.env) as process:
        assert_closed_to_strangers(once_up(lambda: [process.pid, *slurm.job_pids()]))
        keys = list(unscanned.glob("results/work/.dask-jobqueue*"))
        assert {key.stat().st_mode & 0o777 for key in keys} == {0o600}
        assert process.wait(900) == 0, (tmp_path / "log").read_text()
    assert not any(key.exists() for key in keys)
    assert len(slurm.jobs()) == 1
    assert_same_digits(unscanned, finished)


@pytest.mark.slow
def test_workers_on_slurm_beside_the_slurm_profile(finished, unscanned, slurm):
    studies.configure(unscanned, dask={"cluster": "slurm", "workers": 2, "interface": "lo"})
    studies.run(unscanned, "results/scan.tsv.gz", "--profile", "slurm", env=slurm.env)
    names = sorted(job.get("Comment", job["JobName"]) for job in slurm.jobs())
    assert names == ["baypass-scan", "baypass-scan", "rule_merge", "rule_tables"]
    assert digits(unscanned) == digits(finished)


@pytest.mark.slow
def test_cancelled_workers_end_the_step_instead_of_hanging_it(unscanned, slurm, tmp_path):
    command = dask_step(unscanned, cluster="slurm", workers=1, interface="lo")
    with started(command, tmp_path / "log", slurm.env) as process:
        slurm.ask("scancel", wait_for(slurm.jobs)[0]["JobId"])
        assert process.wait(300) == 1
    assert "Error: all of Dask's SLURM jobs have ended" in (tmp_path / "log").read_text()
