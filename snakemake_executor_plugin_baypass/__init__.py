"""`snakemake --executor baypass`: each job as a SLURM job, on sites with rules.

Snakemake's own SLURM plugin spends a try on a refusal, waits for ever for a job that it cannot see or that
cannot start, and reads the config again on the node. This one needs only sbatch, squeue, sinfo and scancel.
"""

import re
import shlex
import time
import uuid
from argparse import ArgumentParser
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.settings import CommonSettings

from baypass_core.run import slurm

common_settings = CommonSettings(
    non_local_exec=True,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    auto_deploy_default_storage_provider=False,
)

LOGS = Path(".snakemake/slurm_logs")
SHOWN_LINES = 5
# The last line in the log of a job that went well, which still tells once SLURM has forgotten the job.
WENT_WELL = "The job went well."
# While nothing changes, SLURM is asked less often, up to this many times the usual interval.
MOST_PATIENCE = 6
# sbatch's option for each resource, under the names that Snakemake's own plugin gives them.
OPTIONS = {
    "slurm_account": "account",
    "slurm_partition": "partition",
    "qos": "qos",
    "constraint": "constraint",
    "mem_mb": "mem",
    "gpu": "gpus",
    "gres": "gres",
}
# The refusals that pass: a limit on the jobs in the queue, a busy or absent controller, a closed partition.
PASSING = re.compile(r"Submit\w*Limit|Unable to contact|temporarily|try again|standby|inactive or drain")
# After a broken connection the controller may have taken the job all the same.
UNANSWERED = re.compile(r"timed out|Zero Bytes|Connection reset|Broken pipe|(send|receive) failure|socket")


@dataclass
class Request(SubmittedJobInfo):
    """One try of a job. It goes by its name, since SLURM may take a job and then fail to say its number."""

    name: str = ""
    minutes: int | None = None
    # None if the controller did not say.
    is_taken: bool | None = False
    # When SLURM was first found not to know it.
    missed: float | None = None

    @property
    def log_path(self) -> Path:
        return LOGS / f"{self.name}.log"

    def last_lines(self) -> list[str]:
        with suppress(OSError):
            return self.log_path.read_text(errors="replace").splitlines()[-SHOWN_LINES:]
        return []


def _command(job: Any) -> str:
    """The shell command of a job. The workflow's steps have theirs as a parameter."""
    return job.shellcmd or str(job.params.get("command"))


class Executor(RemoteExecutor):
    def __init__(self, workflow: Any, logger: Any) -> None:
        self._run = uuid.uuid4().hex[:6]
        self._done, self._patience, self._summary = 0, 1, ""
        # Why sbatch refuses jobs for now. No other is offered until the next check.
        self._refusal = ""
        self._is_stopping = False
        # Snakemake takes its own plugin's options whatever the executor, and hands on none of them.
        parser = ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--slurm-qos")
        self._given, others = parser.parse_known_args()
        for word in (word for word in others if word.startswith("--slurm-")):
            logger.warning(f"{word} does nothing here. Give sbatch's options in the resource slurm_extra.")
        # Last, because it starts the thread that checks the jobs.
        super().__init__(workflow, logger)

    def run_job(self, job: Any) -> None:
        if self._runs_directly(job):
            self.workflow.async_run(job.prepare())
        request = Request(job, minutes=job.resources.get("runtime"))
        self._rename(request)
        self._submit(request)
        # Results are whole or absent, so those of a job that outlives the run are not to be doubted.
        self.report_job_submission(request, register_job=not self._runs_directly(job))

    def _runs_directly(self, job: Any) -> bool:
        """Whether it is a step that needs no Snakemake on the node, and so reads only the run's plan."""
        is_deployed = self.workflow.deployment_settings.deployment_method
        return not job.is_group() and not is_deployed and " -m baypass_core." in _command(job)

    def _script(self, job: Any) -> str:
        if self._runs_directly(job):
            # NFS may hide a new file from a node for a minute.
            command = f"""
                for file in {shlex.join(map(str, job.input))}; do
                    until [[ -e $file ]]; do
                        ((SECONDS < {self.workflow.execution_settings.latency_wait})) || ls -d -- "$file"
                        sleep 1
                    done
                done
                {_command(job)}"""
        else:
            command = (
                f"cd {shlex.quote(str(self.workflow.workdir_init))}\n{self.format_job_exec(job)} || exit"
            )
        return f"#!/usr/bin/env bash\nset -euo pipefail\n{command}\necho {WENT_WELL}\n"

    def _rename(self, request: Request) -> None:
        """Make it a request that SLURM has not seen."""
        request.name = f"baypass_{request.job.name}_{self._run}_{uuid.uuid4().hex[:8]}"
        request.is_taken, request.missed = False, None

    def _submit(self, request: Request) -> None:
        if self._refusal or self._is_stopping:
            return
        job = request.job
        options = {
            "job-name": request.name,
            "comment": "_".join(["rule", job.name, *getattr(job, "wildcards", ())]),
            "output": request.log_path,
            "time": request.minutes,
            "cpus-per-task": job.threads,
            **{option: job.resources.get(resource) for resource, option in OPTIONS.items()},
        }
        options["qos"] = self._given.slurm_qos or options["qos"]
        words = [f"--{option}={value}" for option, value in options.items() if value]
        words += shlex.split(job.resources.get("slurm_extra", ""))
        LOGS.mkdir(parents=True, exist_ok=True)
        # An interrupted job is submitted again from here, since a site may forbid SLURM to requeue it.
        command = ["sbatch", "--ntasks=1", "--export=ALL", "--no-requeue", *words]
        self.logger.info(shlex.join(command))
        done = slurm.call(*command, script=self._script(job))
        why = "; ".join(line.removeprefix("sbatch: error: ") for line in done.stderr.splitlines())
        if not done.returncode:
            request.is_taken = True
        elif PASSING.search(why) or UNANSWERED.search(why):
            if UNANSWERED.search(why):
                request.is_taken = None
            else:  # SLURM lists some jobs that it refused, as FAILED
                self._rename(request)
            self._refusal = why
            self.logger.warning(f"Waiting, as SLURM takes no job for now: {why}")
        else:
            self._shorten_or_stop(request, why)

    def _shorten_or_stop(self, request: Request, why: str) -> None:
        """For a job that SLURM will never start as it is. Another try, with more, would not help."""
        job, name = request.job, request.job.name
        partition = job.resources.get("slurm_partition")
        # Whatever the reason says, since SLURM also calls too long a job PartitionConfig.
        if (most := slurm.most_minutes(partition)) < (request.minutes or 0):
            self.logger.warning(f"{name} gets {most} minutes, which is all that its partition allows.")
            request.minutes = int(most)
            self._rename(request)
            self._submit(request)
            return
        self._is_stopping = True
        asked = f"{request.minutes} minutes, {job.resources.get('mem_mb')} MB and {job.threads} CPUs"
        advice = f"Change the config's slurm section, or use --set-resources or --set-threads for {name}."
        error = WorkflowError(f"SLURM can never start {name}, which asks for {asked}: {why}. {advice}")
        self.workflow.scheduler.executor_error_callback(error)

    async def check_active_jobs(self, active_jobs: list[Request]) -> AsyncIterator[Request]:
        listed = slurm.queue() if active_jobs else []
        if listed is not None:
            self._refusal, by_name = "", {found.name: found for found in listed}
            active_jobs = [one for one in active_jobs if self._goes_on(one, by_name.get(one.name))]
            self._summarise([by_name.get(one.name) for one in active_jobs])
        usual = self.workflow.remote_execution_settings.seconds_between_status_checks
        self.next_seconds_between_status_checks = usual * self._patience
        for request in active_jobs:
            yield request

    def _goes_on(self, request: Request, found: slurm.Job | None) -> bool:
        """Act on what SLURM says of a request, and return whether it has yet to end."""
        if found:
            request.is_taken, request.external_jobid, request.missed = True, found.id, None
        if request.is_taken is False:
            self._submit(request)
        elif found.state == "COMPLETED" if found else WENT_WELL in request.last_lines():
            self._done += 1
            request.log_path.unlink(missing_ok=True)
            self.report_job_success(request)
            return False
        elif not found:
            # Its log may be as late as any other file, and a busy controller may list a job late.
            request.missed = request.missed or time.monotonic()
            if time.monotonic() - request.missed > self.workflow.execution_settings.latency_wait:
                if request.is_taken:
                    self._fail(request, "SLURM has forgotten its job")
                    return False
                self._rename(request)
        elif found.state in slurm.FAILED:
            self._fail(request, f"SLURM's job {found.id} ended as {found.state}")
            return False
        elif found.state in slurm.INTERRUPTED:
            self.logger.warning(f"{request.job.name} goes back in the queue after {found.state}.")
            self._rename(request)
            self._submit(request)
        elif found.can_never_start:
            slurm.call("scancel", found.id)
            self._shorten_or_stop(request, found.reason)
        return True

    def _fail(self, request: Request, why: str) -> None:
        lines = request.last_lines()
        if request.log_path.exists():
            why += f". Its log, {request.log_path}, {'ends:' if lines else 'is empty.'}"
        self.report_job_error(request, slurm="\n    ".join([why, *lines]))

    def _summarise(self, jobs: list[slurm.Job | None]) -> None:
        """Tell the terminal how many jobs are in each state, and why they wait."""
        waiting = [found for found in jobs if not found or found.state == "PENDING"]
        reasons = Counter(found.reason if found else self._refusal for found in waiting)
        why = [reason for reason, _ in reasons.most_common() if reason not in ("None", "")]
        summary = f"{self._done} done, {len(jobs) - len(waiting)} running, {len(waiting)} queued"
        summary = summary + f" ({'; '.join(why[:2])})" * bool(why) if jobs else ""
        self._patience = min(self._patience + 1, MOST_PATIENCE) if jobs and summary == self._summary else 1
        if summary != self._summary:
            self._summary = summary
            self.logger.info(f"SLURM jobs: {summary or 'none'}", extra={"slurm_jobs": summary})

    def cancel_jobs(self, active_jobs: list[Request]) -> None:
        """By name, since the list lacks those that are being checked."""
        self._is_stopping = True
        ours = [found for found in slurm.queue() or () if f"_{self._run}_" in found.name]
        if left := [found.id for found in ours if not found.has_ended]:
            slurm.call("scancel", *left)

    def shutdown(self) -> None:
        super().shutdown()
        if self._is_stopping:
            self.cancel_jobs([])
