"""The one place that owns numba's options and its cache folder."""

import atexit
import hashlib
import inspect
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding
from numba.core import event
from numba.extending import register_jitable
from platformdirs import user_cache_path

from baypass_core.sources import source_checksums

Function = TypeVar("Function", bound=Callable[..., Any])
# Ample for the kernels that one job compiles.
ROOM_BYTES = 2**22


@cache
def cache_folder(module: Path) -> str:
    """A folder named after the CPU, and the sources of the module and of all that it imports.

    numba itself misses edits to a callee or a constant in another file, and can mix up nodes that share a
    home folder.
    """
    target = numba.__version__, numba.config.CPU_NAME, numba.config.CPU_FEATURES
    digest = hashlib.sha256(repr((target, binding.get_host_cpu_features().flatten())).encode())
    digest.update(repr(source_checksums([module])).encode())
    folder = Path(
        os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("baypass-scan"), digest.hexdigest()[:20]
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # numba refuses a folder that it cannot write to, even if all that it needs is there.
        for used in (folder, *folder.glob("*/")):
            tempfile.TemporaryFile(dir=used).close()
        _check_room(folder.parent)
    except OSError:  # the home folder may be full, or read-only on compute nodes
        scratch = tempfile.mkdtemp(prefix="baypass-scan-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        with suppress(OSError):
            shutil.copytree(folder.absolute(), scratch, dirs_exist_ok=True, copy_function=os.symlink)
        for copied in (Path(scratch), *Path(scratch).glob("*/")):
            copied.chmod(0o700)
        return scratch
    return str(folder)


@cache
def _check_room(folder: Path) -> None:
    """Raise now the error that would end the job once numba stores a kernel."""
    with tempfile.TemporaryFile(dir=folder) as trial:
        trial.write(bytes(ROOM_BYTES))
        os.fsync(trial.fileno())


def cached(decorator: Callable[[Function], Any], function: Function) -> Any:
    """Apply a decorator of numba's that has `cache=True`, so that it uses the module's `cache_folder`."""
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = cache_folder(Path(inspect.getfile(function)))
    try:
        return decorator(function)
    finally:
        numba.config.CACHE_DIR = previous


def compiled(function: Function) -> Function:
    """Compile an entry point: cached on disk, and free to run in several threads."""
    return cached(numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, error_model="numpy"), function)


class _Announcer(event.Listener):
    def __init__(self, say: Callable[[str], object]) -> None:
        self._say_once = cache(say)

    def on_start(self, _: event.Event) -> None:
        self._say_once("Compiling the sampler for this CPU. Later runs will not need to.")

    def on_end(self, _: event.Event) -> None:
        pass


def announcing_compilation(say: Callable[[str], object]) -> AbstractContextManager[object]:
    """Within this, `say` explains the wait if a kernel is not in the cache."""
    return event.install_listener("numba:compile", _Announcer(say))


def inlined(function: Function) -> Function:
    """A building block of compiled code. It allocates nothing, so it needs no reference counting."""
    return register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function)


def subroutine(function: Function) -> Function:
    """As `inlined`, but too large to be worth copying into each caller."""
    return register_jitable(error_model="numpy", _nrt=False)(function)
