import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numba

from baypass_core import sources
from baypass_core.kernels.compiler import announcing_compilation, cache_folder


def test_compiling_is_announced_once_and_running_is_not():
    said = []
    double, halve = numba.njit(lambda x: 2 * x), numba.njit(lambda x: x / 2)
    for _ in range(2):
        with announcing_compilation(said.append):
            assert halve(double(3)) == 3
    assert len(said) == 1


def test_the_cache_is_named_after_the_constants_that_kernels_import(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    checksum, folders = sources.checksum, []
    for edited in ("nothing", "report/page.py", "model/parameters.py"):
        monkeypatch.setattr(
            sources, "checksum", lambda path, to=edited: checksum(path) + "!" * path.match(to)
        )
        folders.append(cache_folder.__wrapped__(sources.PACKAGE / "kernels/cpu.py"))
    assert folders[0] == folders[1] != folders[2]


ISING = """
from baypass_core.inference.aux import inclusion
from baypass_core.kernels.compiler import announcing_compilation
with announcing_compilation(print):
    print(inclusion([0, 9, 20], ising=1).pip)
"""


@contextmanager
def read_only(folder):
    """Mounted so if possible, as modes do not bind root."""
    mounted = not subprocess.run(
        ["mount", "--bind", "-o", "ro", folder, folder], capture_output=True
    ).returncode
    subprocess.run(["chmod", "-Rf", "a-w", folder])
    try:
        yield
    finally:
        subprocess.run(["umount", folder] if mounted else ["chmod", "-R", "u+w", folder], check=True)


def test_a_read_only_cache_serves_what_it_has(tmp_path):
    def run():
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", ISING], env=env, text=True).splitlines()

    announcement, answer = run()
    with read_only(tmp_path):
        assert run() == [answer]
    for stored in tmp_path.rglob("*.nb?"):
        stored.unlink()
    with read_only(tmp_path):
        assert run() == [announcement, answer]


def test_a_cache_without_room_is_done_without(small_disk):
    (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    env = os.environ | {"NUMBA_CACHE_DIR": str(small_disk)}
    assert subprocess.check_output([sys.executable, "-c", ISING], env=env, text=True).startswith("Compiling")
