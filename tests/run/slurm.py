"""A real one-node SLURM on loopback, with its own munge key, ports and state."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

PROGRAMS = (
    "mungekey",
    "munged",
    "slurmctld",
    "slurmd",
    "sbatch",
    "srun",
    "squeue",
    "scancel",
    "scontrol",
    "sinfo",
)
SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={home}/munge.sock,cred_expire=5
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
KillWait=5
MinJobAge=3600
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
JobRequeue=0
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=short Nodes=ALL MaxTime=INFINITE State=UP
PartitionName=urgent Nodes=ALL MaxTime=INFINITE State=UP PriorityTier=2
"""


def wait_for(condition, seconds=600):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


class Cluster:
    def __init__(self, env):
        self.env = env

    def job_pids(self):
        """The batch scripts that are running, which are not among slurmd's children."""
        spool = str(Path(self.env["SLURM_CONF"]).with_name("spool"))
        return [
            found.pid
            for found in psutil.process_iter(["cmdline"])
            if spool in " ".join(found.info["cmdline"] or ())
        ]

    def ask(self, *command):
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def jobs(self):
        """Every job so far, as SLURM describes it."""
        lines = self.ask("scontrol", "--oneliner", "show", "jobs").splitlines()
        jobs = [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]
        return [job for job in jobs if "JobId" in job]


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def cluster():
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=path)]:
        pytest.skip(f"SLURM is not installed: there is no {missing[0]}")
    if os.geteuid():
        pytest.skip("slurmd has to run as root")
    with ExitStack() as stack:
        # Not pytest's folder: a socket's path must be short.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        home.chmod(0o755)
        env = _configure(home, path)
        log = stack.enter_context((home / "daemons.log").open("w"))
        quiet = {"env": env, "stdout": log, "stderr": log}
        subprocess.run(["mungekey", "--create", f"--keyfile={home}/key"], check=True, **quiet)
        files = {"key-file": "key", "socket": "munge.sock", "pid-file": "munged.pid", "seed-file": "seed"}
        options = [f"--{option}={home}/{name}" for option, name in files.items()]
        stack.enter_context(running(["munged", "--foreground", "--force", *options], **quiet))
        wait_for((home / "munge.sock").exists, 60)
        stack.enter_context(running(["slurmctld", "-D"], **quiet))
        stack.enter_context(running(["slurmd", "-D"], **quiet))
        slurm = Cluster(env)
        wait_for(lambda: "idle" in slurm.ask("sinfo", "--noheader", "--format=%t"), 120)
        try:
            yield slurm
        finally:
            slurm.ask("scancel", "--me")
            wait_for(lambda: not slurm.ask("squeue", "--noheader"), 60)


def _configure(home, path):
    for name in ("state", "spool", "bin"):
        (home / name).mkdir()
    host = socket.gethostname().split(".")[0]
    settings = home / "slurm.conf"
    settings.write_text(SETTINGS.format(host=host, home=home, user=getpass.getuser(), ports=free_ports(2)))
    # Snakemake's job-step plugin strips SLURM_CONF before it calls srun.
    srun = home / "bin" / "srun"
    srun.write_text(f'#!/bin/sh\nSLURM_CONF={settings} exec {shutil.which("srun", path=path)} "$@"\n')
    srun.chmod(0o755)
    return os.environ | {"SLURM_CONF": str(settings), "PATH": os.pathsep.join([str(srun.parent), path])}
