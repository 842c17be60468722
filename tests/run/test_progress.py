"""Long steps show a bar on a terminal, and plain lines anywhere else."""

import os
import pty
import re
import subprocess
from contextlib import suppress
from types import SimpleNamespace

from snakemake_interface_logger_plugins.common import LogEvent

from baypass_core.run import progress
from baypass_core.run.progress import Meter, Reading
from snakemake_logger_plugin_baypass import terminal
from tests.run import studies
from tests.run.slurm import wait_for


def test_a_terminal_gets_a_bar_with_the_time_left(unscanned):
    studies.configure(unscanned, null_snps=300_000)  # so that the scan outlasts a few readings
    ours, theirs = pty.openpty()
    command = [*studies.COMMAND, "run", "config.yaml", "results/scan.zarr", "--cores", "1"]
    shown = b""
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):
            while more := screen.read(4096):
                shown += more
    assert process.returncode == 0
    assert re.search(r"Scanning .*━.* \d+%, about \d+ \w+ left", shown.decode())


def test_a_log_gets_lines_that_sum_the_jobs(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(progress.WATCHED, "")
    monkeypatch.setattr(terminal, "SECONDS_BETWEEN_LINES", 0)
    watcher = terminal.Terminal(SimpleNamespace(quiet=None, dryrun=False, verbose=False), str)
    for number, done in enumerate((10, 30)):
        monkeypatch.setattr(Meter, "log", tmp_path / f"{number}.log")
        job = {"jobid": number, "rule_name": "scan_chunk", "log": [Meter.log], "local": True}
        watcher.tell(SimpleNamespace(event=LogEvent.JOB_INFO, **job))
        with Meter("Scanning", 200, own=50) as meter:
            meter.advance(done)
    try:
        wait_for(lambda: re.search(r"^Scanning: 20%, about \d+ s left$", capsys.readouterr().err, re.M), 30)
    finally:
        watcher.close()


def test_a_long_note_leaves_room_for_the_title_and_the_bar(tmp_path, monkeypatch, capsys):
    for name, value in {
        progress.WATCHED: "",
        "TTY_COMPATIBLE": "1",
        "TERM": "xterm",
        "COLUMNS": "80",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(Meter, "log", tmp_path / "fit.log")
    watcher = terminal.Terminal(SimpleNamespace(quiet=None, dryrun=False, verbose=False), str)
    watcher.tell(
        SimpleNamespace(event=LogEvent.JOB_INFO, jobid=0, rule_name="fit", log=[Meter.log], local=True)
    )
    with Meter("First pass") as meter:
        meter.note("about 9 s left" + ", and more" * 10)
    try:
        wait_for(lambda: re.search(r"First pass .*━.* about 9 s left", capsys.readouterr().err), 30)
    finally:
        watcher.close()


def test_a_job_that_nobody_watches_tells_its_own_share(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", -1)
    Meter("Scanning", 200, own=50).advance(10)
    assert re.fullmatch(r"Scanning: 20%, about \d+ s left", capsys.readouterr().err.splitlines()[-1])


def test_the_import_is_followed_by_the_place_in_its_file(tmp_path, monkeypatch):
    monkeypatch.setenv(progress.WATCHED, "yes")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_READINGS", 0.01)
    monkeypatch.setattr(Meter, "log", tmp_path / "import.log")
    path = tmp_path / "genotypes"
    path.write_bytes(bytes(1000))
    with Meter("Importing", 1000) as meter, meter.following(path, 1000), path.open("rb", buffering=0) as file:
        file.read(250)
        wait_for(lambda: Reading.beside(Meter.log).done == 250, 30)
    assert Reading.beside(Meter.log).done == 1000
