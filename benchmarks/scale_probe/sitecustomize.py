"""Loaded by every Python process that benchmarks/scale.py starts, to record its CPU time and peak memory."""

import atexit
import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

SAMPLERS = {"fit": "fit", "scan_chunk": "scan", "null_chunk": "scan"}

step = sys.orig_argv[-2] if "baypass_core.run" in sys.orig_argv else "snakemake"
if step == "scan_chunk" and json.loads(sys.orig_argv[-1])["chunk"].startswith("null"):
    step = "null_chunk"
sampling = 0.0


def timed(sampler: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        global sampling
        start = time.process_time()
        result = sampler(*args, **kwargs)
        sampling += time.process_time() - start
        return result

    return call


@atexit.register
def record() -> None:
    # Not getrusage's, which a process inherits from the one that started it.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    with Path(os.environ["SCALE_RECORDS"]).open("a") as file:
        print(
            json.dumps({"step": step, "cpu": time.process_time(), "sampling": sampling, "peak_mb": peak}),
            file=file,
        )


if name := SAMPLERS.get(step):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    module = import_module(f"baypass_core.{'first_pass' if name == 'fit' else 'inference'}.{name}")
    setattr(module, name, timed(getattr(module, name)))
