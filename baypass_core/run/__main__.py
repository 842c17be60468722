"""`python -m baypass_core.run STEP JSON`: how the workflow's rules call their steps.

Without arguments it takes one such job from each line of its input, and answers with a line when it is done.
"""

import gc
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from baypass_core.errors import explained
from baypass_core.run.outdir import Folder
from baypass_core.run.progress import Meter
from baypass_core.run.stages import STAGES, step_module


def _imported(step: str) -> Any:
    # Imports are most of a short job, and collecting garbage would add a third to them.
    gc.disable()
    module = step_module(step)
    gc.freeze()
    gc.enable()
    return module


def run(step: str, outdir: str, threads: int = 1, log: str | None = None, **wildcards: str) -> None:
    """Run one job. It imports only its own step's module, and so only the libraries that it needs."""
    started, module = time.process_time(), _imported(step)
    from baypass_core.run.task import Task

    Meter.log = Path(log) if log else None
    # The steps that are no stage prepare or hand out the chunks that the merge waits for.
    task = Task(Folder(Path(outdir)), step if step in STAGES else "merge", threads)
    # From here on the results are a mixture.
    (task.folder.root / STAGES["finish"].outputs).unlink(missing_ok=True)
    module.run(task, **wildcards)
    with task.folder.seconds_path.open("a") as file:
        print(step, round(time.process_time() - started, 1), file=file)


def _run_given(step: str, given: str) -> None:
    arguments = json.loads(given)
    with explained(arguments["outdir"]):
        run(step, **arguments)


def _serve() -> None:
    _imported("fit")
    with os.fdopen(os.dup(1), "w") as answers:
        for step, given in map(json.loads, sys.stdin):
            with Path(json.loads(given)["log"]).open("w") as log:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(log.fileno(), stream.fileno())
            _run_given(step, given)
            print(file=answers, flush=True)
            gc.collect()


if __name__ == "__main__":
    # The samplers bring their own threads, and threaded linear algebra could change the last digits.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    if sys.argv[1:]:
        _run_given(*sys.argv[1:])
    else:
        _serve()
    gc.collect()
    gc.freeze()  # or the interpreter would take half a second to end
