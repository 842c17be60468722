"""Joining the imported parts into counts.zarr, under the filters that take the whole genome."""

from baypass_core.config.run import Config
from baypass_core.inputs import importing
from baypass_core.inputs.blocks import dropping_cautions, tally_in_words
from baypass_core.inputs.study import read_study
from baypass_core.run.progress import Meter, say
from baypass_core.run.task import Task
from baypass_core.stores.store import Store


def run(task: Task) -> None:
    """Write counts.zarr."""
    config = Config.model_validate(task.plan["config"])
    study = read_study(config)
    files = [
        path for index in range(len(study.sources)) for path in importing.input_files(config, study, index)
    ]
    inputs = {str(path): task.plan["inputs"][str(path)]["sha256"] for path in files}
    parts = [task.folder.part_path(part) for part in task.plan["parts"]]
    with task.results() as draft, Meter("Filtering"):
        attrs = {"fingerprint": task.fingerprint, "inputs": inputs}
        importing.finalise(config, study, parts, draft / "counts.zarr", attrs)

    store = Store(task.folder.root / "counts.zarr")
    dropped = tally_in_words(store.attrs["dropped"])
    say(f"Imported {store.snps:,} SNPs" + (f"; dropped {dropped}" if dropped else ""))
    for line in filter(
        None, [store.attrs["reader_notes"], *dropping_cautions(store.attrs["dropped"], store.snps)]
    ):
        say(line)
