"""The output folder: where things are in it, the JSON files that its stages share, and its lock."""

import fcntl
import hashlib
import json
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from baypass_core.errors import InputError
from baypass_core.files import published

Recipe = dict[str, Any]


def fingerprint(content: Any) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def read_json(path: Path) -> dict[str, Any]:
    """A file's content, or nothing if it is absent or cut short. All such files can be made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def write_json(path: Path, content: Any) -> None:
    """Publish `content` as a JSON file."""
    with published(path) as draft:
        draft.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


class Chunk(NamedTuple):
    """Real ("scan") or simulated ("null") SNPs from `start` up to `stop`, under a fingerprint."""

    stage: str
    fingerprint: str
    start: int
    stop: int

    @classmethod
    def named(cls, name: str) -> "Chunk":
        stage, digest, start, stop = name.split("-")
        return cls(stage, digest, int(start), int(stop))

    @property
    def name(self) -> str:
        return f"{self.stage}-{self.fingerprint}-{self.start}-{self.stop}"

    @property
    def snps(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Folder:
    """The paths in `outdir` that are not results."""

    root: Path

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def records(self) -> Path:
        """Which files are the run's own. It is outside work/, which users may delete."""
        return self.root / ".baypass-scan"

    @property
    def plan_path(self) -> Path:
        return self.work / "plan.json"

    @property
    def split_path(self) -> Path:
        return self.work / "split.json"

    @property
    def seconds_path(self) -> Path:
        """A line with the CPU time of each job that this run has finished."""
        return self.work / "seconds.txt"

    def log_path(self, name: str) -> Path:
        return self.root / "logs" / f"{name}.log"

    def part_path(self, name: str) -> Path:
        return self.work / "parts" / f"{name}.zarr"

    def chunk_path(self, name: str) -> Path:
        return self.work / "chunks" / f"{name}.zarr"

    def chunks(self) -> list[Chunk]:
        return [Chunk.named(name) for name in read_json(self.split_path).get("chunks", [])]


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
        # Not flock, which on some shared file systems binds only the node that calls it.
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        file.close()
        raise BlockingIOError from None
    except OSError:
        warn(f"The file system of {path.parents[1]} has no locks. Start no second run there during this one.")
    file.truncate(0)
    print(f"process {os.getpid()} on {socket.gethostname()}", end="", file=file, flush=True)
    return file
