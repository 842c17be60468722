"""`--profile slurm` on a real SLURM, run by an ordinary user who needs SLURM_CONF to reach it."""

import re
import shutil
import signal
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.run import studies
from tests.run.slurm import USER, USER_ID, wait_for
from tests.run.studies import chunks, digits

TABLE = "results/scan.tsv.gz"
PROFILE = ["--profile", "slurm", "--seconds-between-status-checks", "1", "--latency-wait", "600"]


@pytest.fixture
def one_job(copy, slurm):
    """The user's copy of the finished study, which lacks only the table."""
    (copy / TABLE).unlink()
    return slurm.take(copy)


@contextmanager
def run(slurm, folder, *options, ends_with=0, command=(*studies.COMMAND, "run", "config.yaml", TABLE)):
    """A run in the background, which has to end once the block has. Yields a function that waits on it."""
    with slurm.running([*command, *PROFILE, *options], folder) as process:

        def until(condition):
            """Wait for a function to return something, or for the terminal to match a pattern."""
            found = condition if callable(condition) else lambda: re.search(condition, shown(slurm))
            wait_for(lambda: found() or process.poll() is not None)
            assert found(), "the run ended first"

        until.process = process
        yield until
        assert process.wait(900) == ends_with


def shown(slurm):
    return slurm.terminal.read_text()


def jobs_of(slurm, rule):
    return [job for job in slurm.jobs() if job.get("Comment", "").startswith(f"rule_{rule}")]


def states(slurm, rule="tables"):
    return [job["JobState"] for job in jobs_of(slurm, rule)]


def minutes(job):
    hours, minutes, _ = job["TimeLimit"].split(":")
    return 60 * int(hours) + int(minutes)


def set_state(slurm, partition, state):
    slurm.admin("scontrol", "update", f"partition={partition}", f"state={state}")


def stall(slurm, folder, node):
    """Make the jobs on a node wait, by giving it a work folder that lacks the plan and split.json."""
    old_view = slurm.root / node
    for name in ("chunks", "parts"):
        (old_view / name).mkdir(parents=True)
        slurm.admin("mount", "--bind", folder / "results/work" / name, old_view / name, host=node)
    shutil.chown(old_view, folder.stat().st_uid)
    slurm.admin("mount", "--rbind", old_view, folder / "results/work", host=node)
    return old_view


def is_waiting(slurm, node):
    with suppress(psutil.NoSuchProcess):
        return any(process.name() == "sleep" for process in slurm.processes(node))


def test_a_cancelled_job_is_retried_with_more_and_changes_no_digit(finished, unscanned, slurm):
    """In a partition that squeue hides, and whatever becomes of the config while the jobs are queued."""
    studies.configure(unscanned, slurm={"partition": "hidden"})
    snakemake = [*studies.clone(unscanned), TABLE, "--configfile", "config.yaml"]
    folder = slurm.take(unscanned)
    set_state(slurm, "hidden", "down")
    with run(slurm, folder, command=snakemake) as until:
        until(lambda: len(jobs_of(slurm, "scan_chunk")) == len(chunks(finished)))
        cancelled = jobs_of(slurm, "scan_chunk")[0]
        slurm.ask("scancel", cancelled["JobId"])
        (folder / "config.yaml").write_text("outdir: [half typed")
        set_state(slurm, "hidden", "up")

    jobs = jobs_of(slurm, "scan_chunk")
    assert states(slurm, "scan_chunk") == ["CANCELLED", *["COMPLETED"] * len(chunks(finished))]
    first, retry = (job for job in jobs if job["Comment"] == cancelled["Comment"])
    assert minutes(retry) == 2 * minutes(first)
    megabytes = [int(job["MinMemoryNode"].removesuffix("M")) for job in (first, retry)]
    assert megabytes[1] == 2 * megabytes[0] > 2000
    assert {(job["Partition"], job["UserId"]) for job in slurm.jobs()} == {("hidden", f"{USER}({USER_ID})")}
    assert all(job["JobName"].startswith("baypass_") for job in jobs)
    assert digits(folder) == digits(finished)

    terminal = shown(slurm)
    assert terminal.count("Submitting scan_chunk\n") == 1
    assert re.search(r"scan_chunk did not finish\. .*CANCELLED.*\n(.*\n)*Trying scan_chunk again", terminal)
    assert "Merged 599 SNPs" in terminal
    assert sum(not re.match("SLURM jobs|Scanning", line) for line in terminal.splitlines()) < 20


def test_a_preempted_job_goes_back_in_the_queue(finished, one_job, slurm):
    """The partition `main` cancels a job when one in `urgent` needs its cores."""
    stall(slurm, one_job, "node1")
    slurm.admin("scontrol", "update", "partition=main", "nodes=node1")
    with run(slurm, one_job, "--retries", "0") as until:
        until(lambda: is_waiting(slurm, "node1"))
        slurm.ask("sbatch", "--partition=urgent", "--nodelist=node1", "-c4", "--wrap=sleep 600")
        until("tables goes back in the queue after PREEMPTED")
        slurm.admin("scontrol", "update", "partition=main", "nodes=node1,node2")
    assert states(slurm) == ["PREEMPTED", "COMPLETED"]
    assert digits(one_job) == digits(finished)


@pytest.mark.slow
@pytest.mark.site("SlurmdTimeout=15")
def test_the_job_of_a_node_that_dies_runs_on_another(finished, unscanned, slurm):
    folder = slurm.take(unscanned)
    stall(slurm, folder, "node1")
    with run(slurm, folder, "--retries", "0") as until:
        until(lambda: is_waiting(slurm, "node1"))
        slurm.hosts["node1"].kill()
    ends = {(job["JobState"], job["BatchHost"]) for job in slurm.jobs()}
    assert ends == {("NODE_FAIL", "node1"), ("COMPLETED", "node2")}
    assert digits(folder) == digits(finished)


@pytest.mark.slow
def test_a_node_that_has_yet_to_see_a_file_waits_for_it(finished, unscanned, slurm):
    studies.configure(unscanned, slurm={"constraint": "new"})
    folder = slurm.take(unscanned)
    old_view = stall(slurm, folder, "node2")
    with run(slurm, folder, "--retries", "0", "--set-resources", "scan_chunk:slurm_extra=--hold") as until:
        until(lambda: len(slurm.jobs()) == len(chunks(finished)))
        shutil.copy(folder / "results/work/plan.json", old_view)
        slurm.ask("scontrol", "release", ",".join(job["JobId"] for job in slurm.jobs()))
        until(lambda: is_waiting(slurm, "node2"))
        shutil.copy(folder / "results/work/split.json", old_view)
    assert {(job["JobState"], job["BatchHost"]) for job in slurm.jobs()} == {("COMPLETED", "node2")}
    assert digits(folder) == digits(finished)


@pytest.mark.parametrize(
    "refused",
    [False, pytest.param(True, marks=[pytest.mark.slow, pytest.mark.site("EnforcePartLimits=ALL")])],
    ids=["left in the queue", "refused"],
)
def test_a_request_is_cut_to_the_partitions_time(one_job, slurm, refused):
    studies.configure(one_job, slurm={"partition": "short"})
    with run(slurm, one_job, "--retries", "0"):
        pass
    assert states(slurm) == ["CANCELLED", "COMPLETED"][refused:]
    assert minutes(slurm.jobs()[-1]) == 9
    assert "tables gets 9 minutes" in shown(slurm)


def test_the_partitions_limits_are_read(slurm):
    for partition, limit in {"main": "2-03:04:00", "hidden": "5:06:00"}.items():
        slurm.admin("scontrol", "update", f"partition={partition}", f"maxtime={limit}")
    code = "from baypass_core.run.slurm import *; print(*map(most_minutes, %r))"
    partitions = [None, "hidden", "hidden,short", "urgent"]
    assert slurm.ask(studies.COMMAND[0], "-c", code % partitions).split() == ["3064", "306", "9", "inf"]


@pytest.mark.parametrize(
    ("option", "why"),
    [
        ("--set-threads=tables=9", "9 CPUs: PartitionConfig"),
        pytest.param("--set-resources=tables:mem_mb=99000", "Memory specification", marks=pytest.mark.slow),
        pytest.param(
            "--slurm-qos=long",
            "QOSMaxWallDurationPerJobLimit",
            marks=[pytest.mark.slow, pytest.mark.site(accounting=True)],
        ),
    ],
)
def test_a_job_that_can_never_start_stops_the_run(one_job, slurm, option, why):
    if "qos" in option:
        slurm.admin("sacctmgr", "--immediate", "modify", "qos", "long", "set", "MaxWall=5")
    with run(slurm, one_job, option, ends_with=1):
        pass
    assert re.search(f"SLURM can never start tables, .*{why}", shown(slurm))
    assert not re.search("again|Exiting|At least one", shown(slurm))
    assert len(slurm.jobs()) <= 1
    assert not slurm.ask("squeue", "--noheader")


@pytest.mark.slow
@pytest.mark.site(accounting=True)
def test_a_submit_limit_costs_no_try(finished, one_job, slurm):
    studies.configure(one_job, slurm={"account": "lab", "qos": "long"})
    slurm.admin("sacctmgr", "--immediate", "modify", "qos", "long", "set", "MaxSubmitJobsPerUser=1")
    # Fill the queue, which may take several jobs until the controller has heard of the limit.
    wait_for(lambda: not slurm.ask("sbatch", "--qos=long", "--hold", "--job-name=other", "--wrap=true"))
    with run(slurm, one_job, "--retries", "0") as until:
        until("Waiting, as SLURM takes no job for now: QOSMaxSubmitJobPerUserLimit")
        until(r"SLURM jobs: 0 done, 0 running, 1 queued \(QOSMaxSubmitJobPerUserLimit")
        slurm.ask("scancel", "--name=other")
    (job,) = (job for job in jobs_of(slurm, "tables") if job["JobState"] == "COMPLETED")
    assert (job["Account"], job["QOS"]) == ("lab", "long")
    assert digits(one_job) == digits(finished)


@pytest.mark.slow
@pytest.mark.site("MessageTimeout=5")
def test_a_job_that_a_busy_controller_took_without_a_word_is_not_submitted_twice(finished, one_job, slurm):
    slurm.controller.send_signal(signal.SIGSTOP)
    with run(slurm, one_job, "--retries", "0") as until:
        until("Waiting, as SLURM takes no job for now: .*(timed out|Connection reset)")
        slurm.controller.send_signal(signal.SIGCONT)
    assert states(slurm) == ["COMPLETED"]
    assert digits(one_job) == digits(finished)


@pytest.mark.slow
@pytest.mark.site("MessageTimeout=5")
def test_a_job_that_a_dying_controller_lost_is_submitted_again(finished, one_job, slurm):
    slurm.controller.send_signal(signal.SIGSTOP)
    with run(slurm, one_job, "--retries", "0", "--latency-wait", "5") as until:
        until("Waiting, as SLURM takes no job for now: .*(timed out|Connection reset)")
        slurm.controller.kill()
        slurm.controller.wait()
        slurm.start_controller()
    assert states(slurm) == ["COMPLETED"]
    assert digits(one_job) == digits(finished)


@pytest.mark.slow
@pytest.mark.site("MinJobAge=2")
@pytest.mark.parametrize("cancelled", [False, True])
def test_a_job_that_slurm_has_forgotten(finished, one_job, slurm, cancelled):
    set_state(slurm, "main", "down")
    with run(slurm, one_job, "--latency-wait", "5") as until:
        until(r"SLURM jobs: 0 done, 0 running, 1 queued \(PartitionDown\)")
        until.process.send_signal(signal.SIGSTOP)
        if cancelled:
            slurm.ask("scancel", "--me")
        set_state(slurm, "main", "up")
        wait_for(lambda: not slurm.jobs())
        until.process.send_signal(signal.SIGCONT)
    assert ("tables did not finish. SLURM has forgotten its job" in shown(slurm)) == cancelled
    assert digits(one_job) == digits(finished)


def test_a_failure_shows_the_end_of_slurms_own_log(one_job, slurm):
    for node in ("node1", "node2"):
        stall(slurm, one_job, node)
    with run(slurm, one_job, "--retries", "0", "--latency-wait", "1", ends_with=1):
        pass
    found = re.search(r"job 1 ended as FAILED\. Its log, (.*), ends:\n +(.*plan\.json.*)", shown(slurm))
    assert found[2] in (one_job / found[1]).read_text()


def test_bad_input_found_on_a_node_reaches_the_terminal(tmp_path, slurm):
    studies.write_study(tmp_path)
    with (tmp_path / "counts.txt").open("a") as file:
        file.write("1 2 3\n")
    with run(slurm, slurm.take(tmp_path), "--retries", "0", ends_with=1):
        pass
    assert re.search(r"Error: counts\.txt, line 601", "\n".join(shown(slurm).splitlines()[-8:]))
    assert states(slurm, "") == ["FAILED"]


def test_chunks_ask_for_a_gpu(unscanned, slurm):
    """This cluster has none, so sbatch refuses, and Snakemake logs the command."""
    studies.configure(unscanned, device="cuda", slurm={"partition": "main", "gpu_partition": "urgent"})
    with run(slurm, folder := slurm.take(unscanned), ends_with=1):
        pass
    assert re.search(
        r"sbatch .*rule_scan_chunk.* --partition=urgent .*--gpus=1", studies.snakemake_log(folder)
    )
    assert shown(slurm).count("SLURM can never start scan_chunk") == 1


@pytest.mark.slow
def test_an_interrupted_run_cancels_its_own_jobs(one_job, slurm):
    slurm.ask("sbatch", "--hold", "--wrap=true")
    set_state(slurm, "main", "down")
    with run(slurm, one_job, ends_with=1) as until:
        until("SLURM jobs: ")
        until.process.send_signal(signal.SIGINT)
    assert [job["JobState"] for job in slurm.jobs()] == ["PENDING", "CANCELLED"]


@pytest.mark.slow
def test_jobs_that_outlive_a_killed_run_are_not_repeated(finished, unscanned, slurm):
    folder = slurm.take(unscanned)
    set_state(slurm, "main", "down")
    with run(slurm, folder, ends_with=-signal.SIGKILL) as until:
        until(f"{len(chunks(finished))} queued")
        until.process.kill()
    set_state(slurm, "main", "up")
    wait_for(lambda: set(states(slurm, "")) == {"COMPLETED"})
    with run(slurm, folder):
        pass
    assert len(jobs_of(slurm, "scan_chunk")) == len(chunks(finished))
    assert digits(folder) == digits(finished)


@pytest.mark.slow
def test_a_rule_of_another_workflow_runs_under_snakemake(slurm):
    (slurm.home / "Snakefile").write_text(
        'rule where:\n    output: "host"\n    run:\n        shell("hostname > {output}")\n'
    )
    (slurm.home / "slurm").symlink_to(studies.REPOSITORY / "slurm")
    with run(slurm, slurm.home, command=[studies.COMMAND[0], "-m", "snakemake"]):
        pass
    assert (slurm.home / "host").read_text().startswith("node")


@pytest.mark.slow
def test_a_whole_run_from_an_empty_folder(finished, tmp_path, slurm):
    studies.write_study(tmp_path)
    snakemake = [*studies.clone(tmp_path), "--configfile", "config.yaml"]
    with run(slurm, folder := slurm.take(tmp_path), command=snakemake):
        pass
    assert set(states(slurm, "")) == {"COMPLETED"}
    assert jobs_of(slurm, "fit")[0]["NumCPUs"] == "4"
    assert digits(folder) == digits(finished)
    assert (folder / "results/report.html").exists()
