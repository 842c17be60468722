"""The last step of a run that went well."""

from pathlib import Path

from baypass_core import __version__
from baypass_core.files import PARTIAL_SUFFIX, remove
from baypass_core.pipeline.folder import Folder, write_json


def finish(folder: Folder, threads: int) -> None:
    """Record the run. Only now is earlier work deleted, so a failed change of settings loses no chunk."""
    plan, split, run = folder.decision("plan"), folder.decision("split"), folder.recipe("run")
    current = [*plan["parts"], *plan["prepared"], *plan["results"], *split["chunks"], *split["dask_receipt"]]
    in_use = {Path(name).stem for name in current} | {plan["request"]}
    made = [
        *(folder.root / name for name in plan["earlier_results"]),
        *folder.root.glob(f".*{PARTIAL_SUFFIX}"),
        *folder.work.glob(f".*{PARTIAL_SUFFIX}"),
        *(path for kind in ("parts", "chunks") for path in folder.work.glob(f"{kind}/*")),
        *(
            log
            for kind in ("plan", "import", "split", "chunks")
            for log in folder.root.glob(f"logs/{kind}/*.log")
        ),
        folder.store_path("joint"),
    ]
    for path in made:
        if path.stem not in in_use:
            remove(path)
    record = {"version": __version__} | {key: run[key] for key in ("seed", "inputs", "config")}
    write_json(folder.root / "provenance.json", record)
