"""A process that runs a local workflow's jobs one after another, so that libraries and kernels load once."""

import atexit
import json
import sys
from subprocess import PIPE, CalledProcessError, Popen

# These run beside the jobs that all others wait for, and must not take the process from them.
SIDE_STEPS = ("compile", "tables", "baypass_files")


class Worker:
    """The workflow's handle on `python -m baypass_core.run`. After a job has failed it takes no more."""

    def __init__(self) -> None:
        # The process, while it has no job. Taking it from a list is safe between threads.
        self._idle: list[Popen[str]] = []
        self._refused: tuple[str, ...] = ()

    def start(self, cores: int) -> None:
        """Start the process, which loads its libraries while the run is planned."""
        process = Popen([sys.executable, "-P", "-m", "baypass_core.run"], stdin=PIPE, stdout=PIPE, text=True)
        self._idle, self._refused = [process], SIDE_STEPS if cores > 1 else ()
        atexit.register(process.communicate)

    def takes(self, step: str, arguments: str) -> bool:
        """Run a job, given as on that module's command line, if the process is free. Raise if it fails."""
        if step in self._refused:
            return False
        try:
            process = self._idle.pop()
        except IndexError:
            return False
        print(json.dumps([step, arguments]), file=process.stdin, flush=True)
        if not (process.stdout and process.stdout.readline()):
            raise CalledProcessError(process.wait(), step)
        self._idle.append(process)
        return True
