"""One run at a time in an `outdir`, from whichever working directory or machine."""

import fcntl
import os
import socket
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import IO

from baypass_core.errors import InputError
from baypass_core.outdir.folder import Folder


def lock(folder: Folder, warn: Callable[[str], None]) -> None:
    """Hold the folder until this process ends. The system lets go of it even after `kill -9`."""
    folder.records.mkdir(parents=True, exist_ok=True)
    try:
        _held(folder.records.resolve() / "lock", warn)
    except BlockingIOError:
        holder = (folder.records / "lock").read_text()
        raise InputError(f"another run is using it ({holder}); wait, or change outdir", folder.root) from None


@cache
def _held(path: Path, warn: Callable[[str], None]) -> IO[str]:
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise
    except OSError:
        warn(f"The file system of {path.parents[1]} has no locks. Start no second run there during this one.")
    file.truncate(0)
    print(f"process {os.getpid()} on {socket.gethostname()}", end="", file=file, flush=True)
    return file
