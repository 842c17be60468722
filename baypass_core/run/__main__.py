"""`python -m baypass_core.run STEP JSON`: how the workflow's rules call their steps."""

import gc
import json
import os
import sys
from pathlib import Path

from baypass_core.errors import explained
from baypass_core.run.outdir import Folder
from baypass_core.run.progress import Meter
from baypass_core.run.stages import STAGES, step_module


def run(step: str, outdir: str, threads: int = 1, log: str | None = None, **wildcards: str) -> None:
    """Run one job. It imports only its own step's module, and so only the libraries that it needs."""
    # Imports are most of a short job, and collecting garbage would add a third to them.
    gc.disable()
    module = step_module(step)
    gc.freeze()
    gc.enable()
    from baypass_core.run.task import Task

    Meter.log = Path(log) if log else None
    # The steps that are no stage prepare or hand out the chunks that the merge waits for.
    task = Task(Folder(Path(outdir)), step if step in STAGES else "merge", threads)
    # From here on the results are a mixture.
    (task.folder.root / STAGES["finish"].outputs).unlink(missing_ok=True)
    module.run(task, **wildcards)


if __name__ == "__main__":
    # The samplers bring their own threads, and threaded linear algebra could change the last digits.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    arguments = json.loads(sys.argv[2])
    with explained(arguments["outdir"]):
        run(sys.argv[1], **arguments)
