"""How many threads a sampler uses."""

import os

from baypass_core.errors import InputError


def thread_count(threads: int | None) -> int:
    """By default, the cores that this process may run on."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    return threads
