# What the terminal shows. Snakemake's own account of a run would bury the steps' lines, so under
# `--quiet host`, which the default profile sets, it goes only to Snakemake's log.

import re
import sys
from pathlib import Path
from threading import Lock

from snakemake.settings.types import Quietness
from snakemake_interface_logger_plugins.common import LogEvent

ROUTINE_EVENTS = {
    *(LogEvent.JOB_INFO, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR),
    *(LogEvent.PROGRESS, LogEvent.RESOURCES_INFO, LogEvent.RUN_INFO),
}
# Anything that is not known to be routine is shown.
ROUTINE_LINES = re.compile(
    r"Building DAG|Select jobs|Execute \d|Touching|DAG of jobs will|Updating checkpoint|Using shell|Conda env"
    r"|Activating conda|Provided |Rules claiming|Complete log|Elapsed time|Trying to restart|Removing output"
    r"|RuleException:\nCalledProcessError|Shutting down|Exiting because|WorkflowError:\nAt least one job"
    r"|SLURM run ID|Job \d+ has been submitted|Cleaning up SLURM|No (SLURM )?account|Unable to guess SLURM"
    r"|Assuming unrestricted"
)
# The logs of jobs that run elsewhere, and so cannot write to the terminal, by job number.
remote_logs = {}
already_said, speaking = set(), Lock()


def say(text):
    print(text, file=sys.stderr, flush=True)


def say_once(text):
    # Jobs are submitted, and so fail, in several threads.
    with speaking:
        if text not in already_said:
            already_said.add(text)
            say(text)


def is_terse():
    settings = workflow.output_settings
    return Quietness.HOST in (settings.quiet or ()) and not (settings.verbose or workflow.dryrun)


def is_shown(record):
    """The filter on Snakemake's messages. It tells of jobs in a line each."""
    event = getattr(record, "event", None)
    if not is_terse():
        return True
    if event == LogEvent.JOB_INFO and not (record.local or workflow.local_exec):
        again = " again, with twice the memory and time" if record.jobid in remote_logs else ""
        say_once(f"Submitting {record.rule_name}{again}")
        remote_logs[record.jobid] = record.log[0]
    elif event == LogEvent.JOB_FINISHED and record.job_id in remote_logs:
        for line in text_of(remote_logs.pop(record.job_id)).splitlines()[-1:]:
            say(line)
    elif event == LogEvent.JOB_ERROR:
        tell_of_failure(record)
    return event not in ROUTINE_EVENTS and not ROUTINE_LINES.match(str(record.msg))


def tell_of_failure(record):
    """A local step that knew what was wrong has said so already."""
    log = record.log[0]
    cause = re.search(r"^(Error:|Traceback).*", text_of(log), re.M | re.S)
    if not cause:
        said = re.findall(r"sbatch: error: .*|SLURM status is: '\w+'\.", record.rule_msg or "")[:1]
        said += [f"See {log}"] if text_of(log) else []
        say_once(" ".join([f"{record.rule_name} did not finish.", *said]))
    elif record.jobid in remote_logs:
        say_once(cause.group().strip())


def text_of(log):
    return Path(log).read_text(errors="replace") if Path(log).exists() else ""


def print_outcome():
    page = Path(OUTDIR, "report.html")
    if page.exists() and page.stat().st_mtime > STARTED:
        say(f"\nDone. Start with {page}")


def print_failure(snakemake_logs):
    say(
        f"\nThe run stopped. The same command goes on from what was finished. The full log is {', '.join(snakemake_logs)}"
    )


# A module leaves the terminal to the workflow that uses it.
if workflow.is_main_process and not IS_MODULE:
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.filters.insert(0, is_shown)
