"""The last stage of a run that went well: provenance.json, and the deletion of earlier runs' work."""

import re

from baypass_core import __version__
from baypass_core.files import PARTIAL_SUFFIX, remove
from baypass_core.run.ledger import results_of
from baypass_core.run.outdir import write_json
from baypass_core.run.stages import STAGES
from baypass_core.run.task import Task

_PIECES_IN = ("work/parts/", "work/chunks/", "logs/import/", "logs/chunks/")
_PIECE = re.compile(r"((scan|null)-)?[0-9a-f]{16}(-\d+-\d+)?\.(zip|zarr|dask|log|progress)")
_DRAFT = re.compile(rf"\..+\.[0-9a-f]{{12}}{PARTIAL_SUFFIX}")


def run(task: Task) -> None:
    """Delete earlier work, only now so that a failed change of settings loses no chunk."""
    folder = task.folder
    for name, stage in STAGES.items():
        if name not in task.plan["recipes"] and not stage.in_pieces:
            task.entry(name).withdraw()
    in_use = {*task.plan["parts"], *(chunk.name for chunk in folder.chunks())}
    for place in ("", f"{folder.records.name}/", "work/", *_PIECES_IN):
        for path in folder.root.glob(f"{place}*"):
            is_piece = place in _PIECES_IN and _PIECE.fullmatch(path.name)
            if _DRAFT.fullmatch(path.name) or (is_piece and path.stem not in in_use):
                remove(path)
    outputs = {name: sorted(results_of(task.entry(name).files)) for name in task.plan["recipes"]}
    outputs = {name: files for name, files in outputs.items() if files} | {task.name: ["provenance.json"]}
    with task.results() as draft:
        record = {"version": __version__, **task.settings["provenance"], "outputs": outputs}
        write_json(draft / "provenance.json", record)
