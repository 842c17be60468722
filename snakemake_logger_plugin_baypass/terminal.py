"""What the terminal shows of a run, from Snakemake's events and the jobs' logs, wherever they run."""

import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn
from rich.table import Column
from snakemake_interface_logger_plugins.common import LogEvent

from baypass_core.run.progress import SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_READINGS, WATCHED, Reading

# Snakemake's words after any error, and its surprise at results that a job made beside its marker.
NO_NEWS = re.compile(
    "Exiting because a job execution failed|At least one job did not complete"
    "|rule .*_(results|folder) were not present"
)


@dataclass
class Job:
    """A job that is running, and as much of its log as has been read."""

    rule: str
    log: Path
    is_local: bool
    # The date of a log that an earlier job left.
    left_over: float | None = None
    text: str = ""

    def new_lines(self) -> str:
        try:
            if self.log.stat().st_mtime == self.left_over:
                return ""
            whole_lines = "".join(self.log.read_text(errors="replace").rpartition("\n")[:2])
        except OSError:
            return ""
        new, self.text = whole_lines.removeprefix(self.text), whole_lines
        return new.rstrip("\n")


class Terminal:
    """Snakemake's full account stays in its own log, and is shown with --verbose or --printshellcmds."""

    def __init__(self, settings: Any, full_text: Callable[[logging.LogRecord], str]) -> None:
        os.environ[WATCHED] = "yes"
        self._settings, self._full_text = settings, full_text
        self._is_silent = "ALL" in {level.name for level in settings.quiet or ()}
        self._console = Console(file=sys.stdout if settings.dryrun else sys.stderr, soft_wrap=True)
        columns = (
            "{task.description}",
            BarColumn(bar_width=20),
            "{task.fields[elapsed]}",
            # Only this column may wrap, so that a long line does not squeeze out the bar.
            TextColumn("{task.fields[state]}", markup=False, table_column=Column(ratio=1)),
        )
        self._bars = Progress(*columns, console=self._console, transient=True, expand=True)
        self._bar_of: dict[str, TaskID] = {}
        self._running: dict[int, Job] = {}
        self._readings: dict[Path, Reading] = {}
        self._queue: list[Reading] = []
        self._said: set[str] = set()
        # What Snakemake says if it starts no run, as with --lint.
        self._answers: list[str] = []
        self._failed: set[Path] = set()
        self._is_begun = False
        self._last_line = time.time()
        self._speaking, self._closed = threading.RLock(), threading.Event()
        threading.Thread(target=self._keep_looking, daemon=True).start()

    def tell(self, record: Any) -> None:
        event = getattr(record, "event", None)
        with self._speaking:
            self._is_begun |= event == LogEvent.WORKFLOW_STARTED
            if self._settings.verbose or (event == LogEvent.SHELLCMD and self._settings.printshellcmds):
                self._console.out(self._full_text(record), highlight=False)
            if event == LogEvent.JOB_INFO:
                self._start(record)
            elif event in (LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR):
                self._end(record, failed=event == LogEvent.JOB_ERROR)
            elif hasattr(record, "slurm_jobs"):
                since = self._queue[0].since if self._queue else record.created
                self._queue = [Reading("SLURM jobs", 0, since, note=record.slurm_jobs)]
            elif record.levelno == logging.WARNING or self._is_new_error(record):
                if not NO_NEWS.search(record.getMessage()):
                    self._say(self._full_text(record), record.levelno)
            elif record.getMessage().startswith("Nothing to be done"):
                self._say("Nothing to be done: the results are up to date.")
            elif record.levelno == logging.INFO and not self._is_begun:
                self._answers.append(self._full_text(record))

    def _is_new_error(self, record: logging.LogRecord) -> bool:
        """Whether it is an error that does not merely follow from a job's."""
        follows = self._failed or getattr(record, "exception", None) == "RuleException"
        return record.levelno >= logging.ERROR and not follows

    def _start(self, record: Any) -> None:
        if self._settings.dryrun:
            self._say(record.rule_msg or (f"{record.rule_name}: {record.reason}" if record.log else ""))
        elif record.log:
            job = self._running[record.jobid] = Job(record.rule_name, Path(record.log[0]), record.local)
            with suppress(OSError):
                job.log.with_suffix(".progress").unlink(missing_ok=True)
                if (modified := job.log.stat().st_mtime) < record.created:
                    job.left_over = modified
            if job.log in self._failed:
                self._say(
                    f"Trying {job.rule} again" + ("" if record.local else ", with twice the memory and time")
                )
            elif not record.local:
                self._say(f"Submitting {job.rule}")

    def _end(self, record: Any, failed: bool) -> None:
        self._look()
        job = self._running.pop(record.jobid if failed else record.job_id, None)
        if job and failed:
            self._failed.add(job.log)
            self._readings.pop(job.log, None)
            # Other executors tell of their schedulers in the message.
            cause = record.aux.get("slurm") or record.rule_msg or ""
            if not job.is_local or not re.search("^(Error:|Traceback)", job.text, re.MULTILINE):
                self._say(f"{job.rule} did not finish. {cause * (not job.is_local)}".rstrip(), logging.ERROR)
        elif job:
            self._failed.discard(job.log)
        elif failed:
            self._say(self._full_text(record), logging.ERROR)
        if job:
            job.log.with_suffix(".progress").unlink(missing_ok=True)
            self._show_progress()

    def _keep_looking(self) -> None:
        while not self._closed.wait(SECONDS_BETWEEN_READINGS):
            with self._speaking:
                self._look()
                self._show_progress()

    def _look(self) -> None:
        """Show the new lines in the running jobs' logs, and read their progress."""
        for job in self._running.values():
            new = job.new_lines()
            self._say(new, logging.ERROR if "Error" in new else logging.INFO)
            if reading := Reading.beside(job.log):
                self._readings[job.log] = reading

    def _show_progress(self) -> None:
        titles = {
            self._readings[job.log].title for job in self._running.values() if job.log in self._readings
        }
        titles |= {one.title for one in self._queue if one.note}
        readings = [*self._queue, *Reading.summed(self._readings.values())]
        current = [one for one in readings if one.title in titles and not self._is_silent]
        if self._console.is_interactive and readings:
            self._bars.start()
            for title in set(self._bar_of) - titles:
                self._bars.remove_task(self._bar_of.pop(title))
            for one in current:
                # A step's bar comes and goes with its jobs, so the bar's own clock would start again.
                elapsed = timedelta(seconds=max(int(time.time() - one.since), 0))
                fields: dict[str, Any] = {"elapsed": elapsed, "state": one.state}
                if one.title not in self._bar_of:
                    self._bar_of[one.title] = self._bars.add_task(
                        one.title, total=one.total or None, **fields
                    )
                self._bars.update(self._bar_of[one.title], completed=one.done, **fields)
        elif time.time() - self._last_line > SECONDS_BETWEEN_LINES:
            for one in current:
                self._say(f"{one.title}: {one.state or 'under way'}")

    def _say(self, text: str, level: int = logging.INFO) -> None:
        """Many jobs may have the same thing to say, and it is said once."""
        if text and text not in self._said and (level >= logging.ERROR or not self._is_silent):
            self._said.add(text)
            self._last_line = time.time()
            self._console.out(text, highlight=False)

    def close(self) -> None:
        with self._speaking:
            self._closed.set()
            if self._bars.live.is_started:
                self._bars.stop()
            if not self._is_begun:
                self._say("\n".join(self._answers))
            elif self._failed:
                self._say("The run stopped. The same command goes on from what was finished.")
