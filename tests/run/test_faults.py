"""After any fault, running again gives the digits of an undisturbed run and repeats only what was lost."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest

from baypass_core.run.steps.scan_chunk import compute
from baypass_core.stores import store
from tests.run import studies
from tests.run.slurm import wait_for
from tests.run.studies import chunks, digits, real_chunks, run

TABLE = "results/scan.tsv.gz"
# A run that a test interrupts needs enough jobs to be caught among them.
SHORT_CHUNK = 20


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        lambda first, second: shutil.rmtree(second),
        lambda first, second: shutil.rmtree(second / "beta"),
        lambda first, second: (second / "xtx/c.0").unlink(),
        lambda first, second: os.truncate(second / "frequency/c.0.0", 100),
        lambda first, second: os.truncate(second / "zarr.json", 100),
        lambda first, second: flip_a_bit(second / "bf_db/c.0.0"),
        lambda first, second: shutil.copytree(first, second, dirs_exist_ok=True),
    ],
    ids=[
        "deleted",
        "lost an array",
        "lost a file",
        "truncated",
        "truncated metadata",
        "corrupted",
        "another's",
    ],
)
def test_the_merge_computes_a_damaged_chunk_again(finished, copy, capsys, damage):
    before = chunks(copy)
    first, second = real_chunks(copy)
    damage(first, second)
    studies.step("merge")
    studies.step("tables")
    assert f"{second.name} is missing or damaged" in capsys.readouterr().err
    assert [name for name, time in chunks(copy).items() if time != before[name]] == [second.name]
    assert digits(copy) == digits(finished)


def test_damaged_stores_are_made_again_without_scanning(finished, copy):
    before = chunks(copy)
    (copy / "results/counts.zarr/call_AD/c.0.0.0").unlink()
    flip_a_bit(copy / "results/scan.zarr/xtx/c.0")
    reasons = run(copy, "results/scan.zarr", "--dry-run")
    assert "counts: missing or damaged: counts.zarr" in reasons
    assert "merge: missing or damaged: scan.zarr" in reasons
    run(copy, "results/scan.zarr")
    for name in ("counts.zarr/call_AD/c.0.0.0", "scan.zarr/xtx/c.0"):
        assert (copy / "results" / name).read_bytes() == (finished / "results" / name).read_bytes()
    assert chunks(copy) == before


def test_work_files_and_results_that_were_cut_short_are_made_again(finished, copy):
    before = chunks(copy)
    for name in ("work/plan.json", "work/split.json", "scan.tsv.gz"):
        os.truncate(copy / "results" / name, 50)
    run(copy, TABLE)
    assert digits(copy) == digits(finished)

    for name in ("work/plan.json", "scan.zarr/xtx/c.0"):
        (copy / "results" / name).unlink()
    run(copy, TABLE)
    assert digits(copy) == digits(finished)
    assert chunks(copy) == before


def test_deleting_work_repeats_nothing_by_itself(copy):
    shutil.rmtree(copy / "results/work")
    assert "Nothing to be done" in run(copy)


def test_a_second_run_is_refused_while_the_first_lives(unscanned, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    studies.write_study(elsewhere, outdir=str(unscanned / "results"), seed=2)
    studies.configure(unscanned, chunk_size=SHORT_CHUNK)
    (unscanned / "results/work/split.json").unlink()
    command = [*studies.COMMAND, "run", "config.yaml", TABLE]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as first:
        try:
            wait_for((unscanned / "results/work/split.json").exists)
            first.send_signal(signal.SIGSTOP)
            terminal = run(elsewhere, succeeds=False)
        finally:
            first.send_signal(signal.SIGCONT)
    assert f"another run is using it (process {first.pid} on" in terminal.splitlines()[-1]
    assert first.returncode == 0


def test_the_lock_is_of_the_kind_that_shared_file_systems_pass_between_nodes(copy):
    with (copy / "results/.baypass-scan/lock").open("a") as held:
        fcntl.lockf(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert "another run is using it" in run(copy, succeeds=False)


def test_a_store_of_an_unknown_version_is_refused_and_kept(copy):
    path = copy / "results/counts.zarr/zarr.json"
    metadata = json.loads(path.read_text())
    metadata["attributes"]["format_version"] = 99
    path.write_text(json.dumps(metadata))
    assert "counts.zarr has format version 99" in run(copy, succeeds=False)
    assert path.exists()


def test_a_job_left_over_from_other_settings_writes_nothing(unscanned):
    left_over = studies.RESULTS.chunks()[0]
    studies.configure(unscanned, beta_range=[-0.2, 0.2])
    studies.plan()
    with pytest.raises(store.StoreError, match="planned with other settings"):
        compute(studies.RESULTS, left_over, 1)
    assert not chunks(unscanned)


def test_chunks_of_one_fit_are_not_used_with_another(copy):
    """The same recipe can give other digits of Ω on another type of CPU."""
    before, path = studies.RESULTS.chunks(), copy / "results/fit.zarr"
    fitted = store.Store(path)
    with store.create(path, fitted.attrs) as writer:
        writer.write(fitted.read(fitted) | {"omega": fitted["omega"][:] * 1.001})
    studies.step("split")
    assert set(before).isdisjoint(studies.RESULTS.chunks())


def test_sigkill_of_the_whole_run(finished, unscanned):
    studies.configure(unscanned, chunk_size=SHORT_CHUNK)
    command = [*studies.COMMAND, "run", "config.yaml", TABLE, "--cores", "1"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        try:
            shutil.rmtree(unscanned / "results/logs/chunks")
            wait_for(lambda: len(list(unscanned.glob("results/logs/chunks/*.log"))) > 2)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    # Snakemake may not have recorded the newest chunk, and then computes it again.
    *recorded, _ = sorted(chunks(unscanned).items(), key=lambda chunk: chunk[1])
    assert 0 < len(recorded) < studies.SNPS // SHORT_CHUNK
    studies.configure(unscanned)
    run(unscanned, TABLE)
    assert set(recorded) < set(chunks(unscanned).items())
    assert digits(unscanned) == digits(finished)


def test_a_write_that_is_refused_publishes_nothing(unscanned):
    arguments = {"outdir": "results", "threads": 1, "chunk": studies.RESULTS.chunks()[0].name}
    done = subprocess.run(
        [studies.COMMAND[0], "-m", "baypass_core.run", "scan_chunk", json.dumps(arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Error: no room to write in results")
    assert not list(unscanned.glob("results/work/chunks/*"))


def test_a_store_that_fills_the_disk_says_so_while_its_other_writes_go_on(small_disk):
    """The deletion of the draft clashes with those writes about once in thirty times."""
    (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - 3 * 4096))
    for _ in range(300):
        with pytest.raises(OSError, match="No space"), store.create(small_disk / "run/scan.zarr") as writer:
            writer.write({"beta": np.ones((3000, 200))})
        assert not (small_disk / "run/scan.zarr").exists()
        shutil.rmtree(small_disk / "run", ignore_errors=True)


def test_a_full_disk(finished, unscanned, small_disk):
    folder = small_disk / "study"
    shutil.copytree(unscanned, folder)
    one_chunk = sum(
        -(-file.stat().st_size // 4096) * 4096
        for file in real_chunks(finished)[0].rglob("*")
        if file.is_file()
    )
    ballast = small_disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - one_chunk * 7 // 4))

    # Chunks that were written side by side could both run out of room.
    assert "Error: no room to write in results" in run(folder, TABLE, "--cores", "1", succeeds=False)
    survivors = chunks(folder)
    assert 0 < len(survivors) < 3
    ballast.unlink()
    run(folder, TABLE)
    assert survivors.items() < chunks(folder).items()
    assert digits(folder) == digits(finished)


def test_results_outlast_a_rerun_that_fills_the_disk(finished, copy, small_disk):
    folder = shutil.copytree(copy, small_disk / "study")
    results = [
        *folder.glob("results/*.tsv*"),
        folder / "results/report.html",
        *folder.glob("results/figures/*"),
    ]
    before = [path.read_bytes() for path in results]
    studies.configure(folder, fdr=0.2)
    # Room for the plan and the tables, but not for the report.
    (ballast := small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - 300_000))

    assert "Error: no room to write in results" in run(folder, succeeds=False)
    assert [path.read_bytes() for path in results] == before
    ballast.unlink()
    studies.configure(folder)
    assert "findings" not in run(folder, "--dry-run")


@pytest.mark.slow
def test_a_full_home_folder(finished, tmp_path, small_disk):
    (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    env = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "NUMBA_CACHE"))}
    studies.write_study(folder := tmp_path / "study", chunk_size=None)
    assert "Start with results/report.html" in run(folder, env=env | {"HOME": str(small_disk)})
    assert digits(folder) == digits(finished)
