"""Lines that tell the user how far the scan is. They are plain lines, as several jobs share a terminal."""

import sys
import time
from collections.abc import Callable

from baypass_core.pipeline.folder import Folder

SECONDS_BETWEEN_LINES = 20
# Before this time or this share of the scan, starting up or compiling would distort the pace.
SECONDS_TO_SETTLE, SHARE_TO_SETTLE = 90, 1 / 3


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def occasionally() -> Callable[[str], None]:
    """A `say` that stays silent unless the last line is a while ago."""
    last_line = time.time()

    def perhaps_say(text: str) -> None:
        nonlocal last_line
        if time.time() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.time()
            say(text)

    return perhaps_say


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Progress:
    """Reads the whole scan's progress off the disk, so that any job can report it."""

    def __init__(self, folder: Folder, run_started: float) -> None:
        self._chunks = {folder.chunk_path(chunk): chunk.snps for chunk in folder.chunks()}
        self._started = max(run_started, folder.decision("split")["time"])
        self._last_line = time.time()
        self._in_hand = 0

    def advance(self, snps: int) -> None:
        """Count SNPs of a chunk that is not yet published."""
        self._in_hand += snps
        if time.time() - self._last_line > SECONDS_BETWEEN_LINES:
            self._report()

    def published(self) -> None:
        self._in_hand = 0
        self._report()

    def _report(self) -> None:
        self._last_line = time.time()
        found = [(path.stat().st_mtime, snps) for path, snps in self._chunks.items() if path.exists()]
        total = sum(self._chunks.values())
        done = self._in_hand + sum(snps for _, snps in found)
        # Chunks of an earlier run say nothing about this one's pace.
        recent = self._in_hand + sum(snps for finished, snps in found if finished >= self._started)
        line = f"Scanned {done / total:.0%} ({len(found)} of {len(self._chunks)} chunks)"
        elapsed = self._last_line - self._started
        if recent and done < total and (recent > SHARE_TO_SETTLE * total or elapsed > SECONDS_TO_SETTLE):
            line += f", about {duration(elapsed * (total - done) / recent)} left"
        say(line)
