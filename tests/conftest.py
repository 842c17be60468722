import fcntl
import gc
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from baypass_core.threads import thread_count

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# At the default threshold, collecting garbage takes much of the time of importing and compiling.
gc.set_threshold(100_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a worker is often idle while it waits for SLURM or for a shared run."""
    return thread_count(None) + 1


def pytest_collection_modifyitems(items):
    """Long files go first and short ones last, so that the workers end together.

    The workflow's first run also compiles for all workers.
    """
    ranks = {"run": -2, "kernels": -1, "inference": -1, "first_pass": -1, "inputs": 1}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, 0))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """A function that returns a folder filled by `make(folder)`, which only the first worker to ask calls."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def folder_of(name, make):
        folder, done = shared / name, shared / f"{name}.done"
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                done.touch()
        return folder

    return folder_of


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture(scope="session")
def shared_data():
    """The public reference data sets, which are read in place and are not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data sets are not in ../shared/data")
    return folder
