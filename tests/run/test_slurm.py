"""`snakemake --profile slurm` against a real SLURM."""

import re
import subprocess

import pytest

from tests.run import studies
from tests.run.slurm import wait_for
from tests.run.studies import chunks, digits

QUICK_POLLS = ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]


def jobs_of(slurm, rule):
    return [job for job in slurm.jobs() if job["Comment"].startswith(f"rule_{rule}")]


def minutes(job):
    hours, minutes, _ = job["TimeLimit"].split(":")
    return 60 * int(hours) + int(minutes)


def test_a_cancelled_job_is_retried_with_more_and_changes_no_digit(finished, unscanned, slurm, tmp_path):
    studies.configure(unscanned, slurm={"partition": "short"})
    options = ["results/scan.tsv.gz", "--profile", "slurm", "--configfile", "config.yaml", *QUICK_POLLS]
    with (
        (tmp_path / "terminal").open("w") as terminal,
        subprocess.Popen([*studies.clone(unscanned), *options], env=slurm.env, stderr=terminal) as process,
    ):
        try:
            cancelled = wait_for(lambda: jobs_of(slurm, "scan_chunk") or process.poll() is not None)
            slurm.ask("scancel", cancelled[0]["JobId"])
            assert process.wait(1500) == 0, (tmp_path / "terminal").read_text()
        finally:
            process.terminate()

    jobs = jobs_of(slurm, "scan_chunk")
    assert sorted(job["JobState"] for job in jobs) == ["CANCELLED", *["COMPLETED"] * len(chunks(finished))]
    first, retry = (job for job in jobs if job["Comment"] == cancelled[0]["Comment"])
    assert minutes(retry) == 2 * minutes(first)
    megabytes = [int(job["MinMemoryNode"].removesuffix("M")) for job in (first, retry)]
    assert megabytes[1] == 2 * megabytes[0] > 2000
    assert {job["Partition"] for job in slurm.jobs()} == {"short"}
    assert all(job["JobName"].startswith("baypass_") for job in jobs)
    assert digits(unscanned) == digits(finished)

    shown = (tmp_path / "terminal").read_text()
    assert shown.count("Submitting scan_chunk\n") == 1
    assert re.search(r"scan_chunk did not finish\. .*CANCELLED.*\n(.*\n)*Trying scan_chunk again", shown)
    assert "Merged 599 SNPs" in shown
    assert len(shown.splitlines()) < 20, shown


def test_a_preempted_job_goes_back_in_the_queue(finished, copy, slurm):
    """The partition `main` cancels a job when one in `urgent` needs its cores."""
    (copy / "results/scan.tsv.gz").unlink()
    command = [*studies.COMMAND, "run", "config.yaml", "results/scan.tsv.gz", "--profile", "slurm"]
    with subprocess.Popen([*command, *QUICK_POLLS], env=slurm.env, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: slurm.ask("squeue", "--noheader", "--states=RUNNING"))
            slurm.ask("sbatch", "-p", "urgent", "-c", "16", "-o", "/dev/null", "--wrap", "true")
            wait_for(lambda: slurm.ask("squeue", "--noheader", "--states=PREEMPTED"), 60)
            assert process.wait(300) == 0
        finally:
            process.terminate()
    assert [(job["Restarts"], job["JobState"]) for job in slurm.jobs() if job["Partition"] == "main"] == [
        ("1", "COMPLETED")
    ]
    assert digits(copy) == digits(finished)


def test_bad_input_found_on_a_node_reaches_the_terminal(tmp_path, slurm):
    studies.write_study(tmp_path)
    with (tmp_path / "counts.txt").open("a") as file:
        file.write("1 2 3\n")
    terminal = studies.run(
        tmp_path, "--profile", "slurm", "--retries", "0", *QUICK_POLLS, env=slurm.env, succeeds=False
    )
    assert re.search(r"Error: counts\.txt, line 601", "\n".join(terminal.splitlines()[-8:]))
    assert [job["JobState"] for job in slurm.jobs()] == ["FAILED"]


def test_chunks_ask_for_a_gpu(unscanned, slurm):
    """This cluster has none, so sbatch refuses, and Snakemake logs the command."""
    studies.configure(unscanned, device="cuda", slurm={"partition": "main", "gpu_partition": "short"})
    options = ["--profile", "slurm", "--retries", "0", *QUICK_POLLS]
    terminal = studies.run(unscanned, *options, env=slurm.env, succeeds=False)
    assert re.search(r"sbatch .*rule_scan_chunk.* -p short .*--gpus=1", studies.snakemake_log(unscanned))
    assert terminal.count("sbatch: error:") == 1


@pytest.mark.slow
def test_jobs_that_outlive_a_killed_run_are_not_repeated(finished, unscanned, slurm):
    options = ["results/scan.tsv.gz", "--profile", "slurm", *QUICK_POLLS]
    command = [*studies.COMMAND, "run", "config.yaml", *options]
    with subprocess.Popen(command, env=slurm.env, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: len(slurm.job_pids()) == len(chunks(finished)))
        finally:
            process.kill()
    wait_for(lambda: not slurm.ask("squeue", "--noheader"))
    studies.run(unscanned, *options, env=slurm.env)
    assert len(jobs_of(slurm, "scan_chunk")) == len(chunks(finished))
    assert digits(unscanned) == digits(finished)


@pytest.mark.slow
def test_a_whole_run_from_an_empty_folder(finished, tmp_path, slurm):
    studies.write_study(tmp_path)
    studies.call(
        [*studies.clone(tmp_path), "--profile", "slurm", "--configfile", "config.yaml"],
        tmp_path,
        env=slurm.env,
    )
    assert {job["JobState"] for job in slurm.jobs()} == {"COMPLETED"}
    assert jobs_of(slurm, "fit")[0]["NumCPUs"] == "4"
    assert digits(tmp_path) == digits(finished)
    assert (tmp_path / "results/report.html").exists()
