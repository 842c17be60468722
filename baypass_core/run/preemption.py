"""Putting preempted SLURM jobs back in the queue.

Snakemake leaves that to SLURM, and so waits for ever on a site that cancels them (PreemptMode=CANCEL).
"""

import shutil
import subprocess
import threading
import time
from datetime import datetime
from pathlib import Path

# The profile's `slurm-jobname-prefix`.
PREFIX = "baypass_"
SECONDS_BETWEEN_CHECKS = 15


def keep_requeueing() -> None:
    """Until this process ends, watch the jobs that it submits from now on."""
    started = datetime.now().isoformat(timespec="seconds")

    def watch() -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_CHECKS)
            for job in _ended_by_slurm(started):
                subprocess.run(["scontrol", "requeue", job], capture_output=True)

    if shutil.which("squeue"):
        threading.Thread(target=watch, daemon=True).start()


def _ended_by_slurm(since: str) -> list[str]:
    query = ["squeue", "--me", "--noheader", "--states=PREEMPTED,NODE_FAIL", "--format=%i|%V|%j|%Z"]
    lines = subprocess.run(
        ["env", "SLURM_TIME_FORMAT=standard", *query], capture_output=True, text=True
    ).stdout
    return [
        job
        for job, submitted, name, folder in (line.split("|", 3) for line in lines.splitlines())
        if submitted >= since and name.startswith(PREFIX) and Path(folder) == Path.cwd()
    ]
