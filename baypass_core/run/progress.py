"""Telling the user how far the long steps are: a bar on a terminal, and plain lines anywhere else."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from baypass_core.run.outdir import read_json, write_json

SECONDS_BETWEEN_LINES = 20
SECONDS_BETWEEN_READINGS = 1
# Snakemake's logger sets this for its jobs, to say that it shows their logs and their progress.
WATCHED = "BAYPASS_SCAN_WATCHED"


def say(text: str) -> None:
    """Write a line to standard error, which is a job's log."""
    print(text, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """A rough time in seconds, minutes or hours."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Reading(NamedTuple):
    """One job's share, `done`, of the `total` work that all jobs of this title have, begun at `since`."""

    title: str
    total: float
    since: float
    done: float = 0
    note: str = ""

    @classmethod
    def beside(cls, log: Path) -> "Reading | None":
        stored = read_json(log.with_suffix(".progress"))
        return cls(**stored) if stored else None

    @classmethod
    def summed(cls, readings: Iterable["Reading"]) -> list["Reading"]:
        """One reading for each title."""
        sums: dict[str, Reading] = {}
        for one in readings:
            others = sums.get(one.title, one._replace(done=0))
            sums[one.title] = one._replace(done=one.done + others.done, since=min(one.since, others.since))
        return list(sums.values())

    @property
    def state(self) -> str:
        if not self.total or not self.done:
            return self.note
        share = min(self.done / self.total, 1)
        left = (time.time() - self.since) * (1 - share) / share
        return f"{share:.0%}, about {duration(left)} left"


class Meter:
    """A job's progress. It goes into a file beside the job's log if that is watched, or else into the log."""

    log: Path | None = None

    def __init__(self, title: str, total: float = 0, own: float | None = None) -> None:
        """`own` is this job's part of the total, if it has only a part."""
        self._log = self.log if os.environ.get(WATCHED) else None
        self._reading = Reading(title, total if self._log or own is None else own, time.time())
        self._shown = 0.0 if self._log else time.time()
        self.advance(0)

    def advance(self, work: float) -> None:
        self._update(done=self._reading.done + work)

    def counting(self, parts: Iterable[slice]) -> Iterator[slice]:
        for part in parts:
            yield part
            self.advance(part.stop - part.start)

    def note(self, text: str) -> None:
        """Show a line of text in place of a share, for work whose end is not known."""
        self._update(note=text)

    @contextmanager
    def following(self, file: Path, size: int) -> Iterator[None]:
        """Count `size` bytes of a file as they are read, by whichever library. Only Linux tells them."""
        process, path, stop = psutil.Process(), str(file.resolve()), threading.Event()

        def follow() -> None:
            while not stop.wait(SECONDS_BETWEEN_READINGS):
                with suppress(psutil.Error):
                    opened = [one for reader in (process, *process.children()) for one in reader.open_files()]
                    places = [getattr(one, "position", 0) for one in opened if one.path == path]
                    self._update(done=min(max([self._reading.done, *places]), size))

        with ThreadPoolExecutor(1) as pool:
            pool.submit(follow)
            try:
                yield
            finally:
                stop.set()
        self._update(done=size)

    def __enter__(self) -> "Meter":
        return self

    def __exit__(self, *error: object) -> None:
        self._store()

    def _update(self, **changes: Any) -> None:
        self._reading = self._reading._replace(**changes)
        if time.time() - self._shown > (SECONDS_BETWEEN_READINGS if self._log else SECONDS_BETWEEN_LINES):
            self._shown = time.time()
            self._store()
            if not self._log:
                say(f"{self._reading.title}: {self._reading.state}")

    def _store(self) -> None:
        if self._log:
            with suppress(OSError):  # A full disk is for the results to report.
                write_json(self._log.with_suffix(".progress"), self._reading._asdict())
