"""A real SLURM: a login node with the controller, and two compute nodes, on a network of their own.

Each host has its own namespaces and no route out. The daemons run as root, and all else as an ordinary user.
"""

import ctypes
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from platformdirs import user_cache_path

from tests.run.studies import REPOSITORY

PATH = os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin", "/usr/sbin", "/sbin"])
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter", "setpriv")
ACCOUNTING_PROGRAMS = ("slurmdbd", "mariadbd", "mariadb-install-db")
USER, USER_ID = "nobody", 65534
ADDRESSES = {"login": "192.0.2.10", "node1": "192.0.2.1", "node2": "192.0.2.2"}
SETTINGS = """\
ClusterName=test
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
KillWait=5
MinJobAge=3600
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
JobRequeue=0
NodeName=node1 CPUs=4 RealMemory=64000 Features=old
NodeName=node2 CPUs=4 RealMemory=64000 Features=new
PartitionName=main Nodes=ALL Default=YES
PartitionName=short Nodes=ALL MaxTime=9
PartitionName=hidden Nodes=ALL Hidden=YES
PartitionName=urgent Nodes=ALL PriorityTier=2
"""
ACCOUNTING = "AccountingStorageType=accounting_storage/slurmdbd AccountingStorageEnforce=limits,qos"
DATABASE = """\
DbdHost=localhost
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""
# Each host has a /run of its own, for its daemons' sockets and state.
BOOT = """\
set -e
hostname $1
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/munge /run/state /run/spool
ip link set lo up
"""
MUNGE = "munged --foreground --force --key-file={}/key --seed-file=/run/seed"
CLONE_NEWNET = 0x40000000


def wait_for(condition, seconds=600):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return value


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


class Cluster:
    """The hosts and their daemons, which end with `stack`. The hosts share the folder `root`."""

    def __init__(self, root, stack):
        self.root, self.home, self._stack = root, root / "home", stack
        self.hosts, self.controller, self.terminal = {}, None, root / "terminal"
        self._log = stack.enter_context((root / "daemons.log").open("w"))
        self._compiled = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("baypass-scan"))
        self.env = {
            "PATH": PATH,
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(REPOSITORY),
            "SLURM_CONF": str(root / "slurm.conf"),
            # The user may read the kernels that other tests have compiled.
            "NUMBA_CACHE_DIR": str(self._compiled),
        } | {name: value for name, value in os.environ.items() if name.startswith(("OPENBLAS", "LD_"))}

    def on(self, host, *command):
        """The command line that runs a command as root on a host."""
        return ["nsenter", f"--target={self.hosts[host].pid}", "--net", "--mount", "--uts", *command]

    def as_user(self, command, folder):
        user = ["setpriv", f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups", "--pdeathsig=KILL"]
        return self.on("login", *user, "env", f"--chdir={folder}", *command)

    def admin(self, *command, host="login"):
        done = subprocess.run(self.on(host, *command), env=self.env, capture_output=True, text=True)
        assert not done.returncode, done.stdout + done.stderr
        return done.stdout

    def ask(self, *command):
        """What a command of the user's prints, whether or not it succeeds."""
        command = self.as_user(command, self.home)
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def jobs(self):
        """Every job that SLURM remembers, as it describes it."""
        lines = self.ask("scontrol", "--all", "--oneliner", "show", "jobs").splitlines()
        jobs = [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]
        return sorted((job for job in jobs if "JobId" in job), key=lambda job: int(job["JobId"]))

    def processes(self, host):
        """The user's processes on a compute node."""
        found = []
        for process in psutil.Process(self.hosts[host].pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [process] if process.uids().real == USER_ID else []
        return found

    def take(self, folder):
        """A copy of a folder that belongs to the user."""
        copy = shutil.copytree(folder, self.home / "it's a $study", symlinks=True)
        self.admin("chown", "-hR", f"{USER_ID}:{USER_ID}", copy)
        return copy

    @contextmanager
    def running(self, command, folder):
        """A command of the user's on the login node, whose terminal is the file `self.terminal`."""
        with self.terminal.open("w") as file:
            process = subprocess.Popen(self.as_user(command, folder), env=self.env, stdout=file, stderr=file)
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(True) if process.poll() is None else ():
                    child.kill()
            process.kill()
            process.wait()
            print(self.terminal.read_text())

    @contextmanager
    def network_of(self, host):
        """Within this, the test's own sockets are on a host."""
        setns = ctypes.CDLL(None).setns
        with (
            Path("/proc/self/ns/net").open() as own,
            Path(f"/proc/{self.hosts[host].pid}/ns/net").open() as to,
        ):
            assert not setns(to.fileno(), CLONE_NEWNET)
            try:
                yield
            finally:
                assert not setns(own.fileno(), CLONE_NEWNET)

    def start(self, settings, accounting):
        for name, text in {
            "slurm.conf": SETTINGS + "\n".join([*settings.split(), *ACCOUNTING.split() * accounting, ""]),
            "hosts": "127.0.0.1 localhost\n" + "".join(f"{at} {host}\n" for host, at in ADDRESSES.items()),
        }.items():
            (self.root / name).write_text(text)
            (self.root / name).chmod(0o644)
        (self.root / "key").touch(0o600)
        (self.root / "key").write_bytes(os.urandom(128))
        self.home.mkdir()
        os.chown(self.home, USER_ID, USER_ID)
        self._start_login()
        if accounting:
            self._start_accounting()
        self.start_controller()
        for node in ("node1", "node2"):
            self._start_node(node)
        self._wait_for(lambda: self.ask("sinfo", "-h", "-p", "main", "-o", "%D %t") == "2 idle\n")

    def start_controller(self):
        self.controller = self._daemon(self.on("login", "slurmctld", "-D"))

    def _wait_for(self, condition):
        try:
            wait_for(condition, 180)
        except AssertionError:
            pytest.fail(f"SLURM did not start:\n{Path(self._log.name).read_text()[-5000:]}")

    def _daemon(self, command, **options):
        """Start a process that outlives neither the cluster nor the tests."""
        options = {"env": self.env, "stdout": self._log, "stderr": self._log} | options
        process = subprocess.Popen(["setpriv", "--pdeathsig=KILL", *command], **options)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def _boot(self, host, namespaces, then):
        """Make a host, which runs the script `then` once it is sent a line."""
        script = f"{BOOT}echo up\nread\n{then}"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self.hosts[host] = self._daemon([*namespaces, "bash", "-c", script, "boot", host], **pipes)
        assert self.hosts[host].stdout.readline() == b"up\n", Path(self._log.name).read_text()

    def _start_login(self):
        self._boot("login", ["unshare", "--net", "--mount", "--uts"], "")
        self.admin("mount", "--bind", self.root / "hosts", "/etc/hosts")
        self._compiled.mkdir(parents=True, exist_ok=True)
        self._let_the_user_reach([sys.base_prefix, sys.prefix, REPOSITORY, self._compiled, self.root])
        if not self.ask(sys.executable, "-c", "import baypass_core.run.stages, psutil; print('ok')"):
            pytest.skip(f"the user {USER} may not read this installation")
        self.admin("ip", "link", "add", "eth0", "address", "02:00:00:00:00:01", "type", "bridge")
        self._address("login", "eth0")
        self._daemon(self.on("login", *MUNGE.format(self.root).split()))
        self._wait_for(lambda: self.ask("munge", "--no-input"))

    def _let_the_user_reach(self, folders):
        """On these hosts, replace each closed folder on the way by one that holds only what is needed."""
        needed = {}
        for folder in (Path(folder).resolve() for folder in folders):
            for path in (*folder.iterdir(), folder, *folder.parents[:-1]):
                if path.parent.stat().st_mode & 0o005 != 0o005:
                    needed.setdefault(path.parent, set()).add(path)
        for number, closed in enumerate(sorted(needed, reverse=True)):
            stand_in = f"/run/open{number}"
            self.admin("mkdir", "--mode=755", stand_in)
            for path in filter(Path.exists, needed[closed]):
                self.admin("mkdir" if path.is_dir() else "touch", f"{stand_in}/{path.name}")
                self.admin("mount", "--rbind", path, f"{stand_in}/{path.name}")
            self.admin("mount", "--rbind", stand_in, closed)

    def _address(self, host, interface):
        self.admin("ip", "address", "add", f"{ADDRESSES[host]}/24", "dev", interface, host=host)
        self.admin("ip", "link", "set", interface, "up", host=host)

    def _start_node(self, node):
        """Its processes are in a namespace too, so that killing the host kills them all."""
        namespaces = ["unshare", "--net", "--uts", "--pid", "--kill-child", "--mount-proc"]
        daemons = (
            f"exec >&2\n{MUNGE.format(self.root)} &\nuntil munge -n; do sleep 0.1; done\nslurmd -D & wait"
        )
        self._boot(node, self.on("login", *namespaces), daemons)
        peer = ["peer", "name", "ib0", "netns", str(self.hosts[node].pid)]
        self.admin("ip", "link", "add", node, "type", "veth", *peer)
        self.admin("ip", "link", "set", node, "master", "eth0", "up")
        self._address(node, "ib0")
        self.hosts[node].stdin.write(b"\n")

    def _start_accounting(self):
        """The user has the account `lab`, and may use its QOS `long`."""
        options = ["--no-defaults", "--user=root", "--datadir=/run/database"]
        self.admin("mariadb-install-db", *options, "--auth-root-authentication-method=normal")
        self._daemon(self.on("login", "mariadbd", *options, "--socket=/run/sql", "--bind-address=127.0.0.1"))
        (self.root / "slurmdbd.conf").touch(0o600)
        (self.root / "slurmdbd.conf").write_text(DATABASE)
        self._daemon(self.on("login", "slurmdbd", "-D"))
        self._wait_for(lambda: "normal" in self.ask("sacctmgr", "show", "qos"))
        for entity in ("cluster test", "qos long", "account lab", f"user {USER} account=lab qos=normal,long"):
            self.admin("sacctmgr", "--immediate", "add", *entity.split())


@contextmanager
def cluster(settings="", accounting=False):
    """`settings` are further words for slurm.conf. With `accounting`, the site has a database and limits."""
    for name in (*PROGRAMS, *ACCOUNTING_PROGRAMS * accounting):
        if not shutil.which(name, path=PATH):
            pytest.skip(f"the test cluster needs the program {name}")
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("only root can make the test cluster's namespaces")
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory("slurm", ignore_cleanup_errors=True)))
        root.chmod(0o755)
        slurm = Cluster(root, stack)
        slurm.start(settings, accounting)
        yield slurm
