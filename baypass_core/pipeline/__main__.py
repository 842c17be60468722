"""`python -m baypass_core.pipeline STEP JSON`: how the workflow's rules call their steps."""

import errno
import json
import os
import sys
from importlib import import_module
from pathlib import Path

from baypass_core.errors import UserError

# A job imports only its own step's module, and so only the libraries that it needs.
MODULES = {
    "plan": "planning",
    "import_genotypes": "preparing",
    "counts": "preparing",
    "fit": "fitting",
    "joint_inclusion": "fitting",
    "split": "splitting",
    "scan_chunk": "scanning",
    "scan_on_dask": "dask_runner",
    "merge": "merging",
    "tables": "results",
    "baypass_files": "results",
    "findings": "results",
    "finish": "finishing",
}


def main(step: str, arguments: str) -> None:
    # The samplers bring their own threads, and threaded linear algebra could change the last digits.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    from baypass_core.pipeline.folder import Folder

    given = json.loads(arguments)
    folder = Folder(Path(given.pop("outdir")))
    try:
        getattr(import_module(f"{__package__}.{MODULES[step]}"), step)(folder, **given)
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        sys.exit(f"Error: no room to write in {folder.root} ({error.strerror}). Free some, and run again.")


if __name__ == "__main__":
    main(*sys.argv[1:])
