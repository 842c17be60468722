"""What SLURM says of the user's jobs and of its partitions, for Snakemake's jobs and for Dask's."""

import math
import os
import re
import subprocess
from typing import NamedTuple

# The states of a job that ended through no fault of its own, and those of any other that did not complete.
INTERRUPTED = {"PREEMPTED", "NODE_FAIL", "BOOT_FAIL"}
FAILED = {"FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"}
# The reasons for waiting that only a change to the job would end.
_NEVER = re.compile(
    r"Partition(TimeLimit|Config)|BadConstraints|(Account|QOS)NotAllowed|QOSMin|Max\w+Per(Job|Node)"
)


class Job(NamedTuple):
    """A line of `squeue`."""

    id: str
    state: str
    reason: str
    name: str

    @property
    def has_ended(self) -> bool:
        return self.state in {"COMPLETED", *INTERRUPTED, *FAILED}

    @property
    def can_never_start(self) -> bool:
        return self.state == "PENDING" and bool(_NEVER.search(self.reason))


def call(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    """Run a command of SLURM's, without the user's defaults for listings, which could hide a job."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SINFO_"))}
    return subprocess.run(command, input=script, env=env, capture_output=True, text=True)


def queue() -> list[Job] | None:
    """The user's jobs that SLURM remembers, also in hidden partitions. None if it does not answer."""
    done = call("squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i|%T|%r|%j")
    lines = (line.split("|", 3) for line in done.stdout.splitlines())
    return None if done.returncode else [Job(*fields) for fields in lines if len(fields) == 4]


def most_minutes(partitions: str | None) -> float:
    """The longest time that all of these partitions allow, or the default one. Infinite if unknown."""
    chosen = (partitions or os.environ.get("SBATCH_PARTITION", "")).split(",")
    listing = call("sinfo", "--all", "--noheader", "--format=%P %l").stdout
    limits = re.findall(r"^(\S+?)(\*?) (?:(\d+)-)?(?:(\d+):)?(\d+):\d+$", listing, re.MULTILINE)
    return min(
        (
            1440 * int(days or 0) + 60 * int(hours or 0) + int(minutes)
            for name, is_default, days, hours, minutes in limits
            if name in chosen or (is_default and chosen == [""])
        ),
        default=math.inf,
    )
