"""Importing one file of genotypes, or a region of it, into a part, which `counts` joins to the others."""

from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.files import published
from baypass_core.inputs import importing
from baypass_core.inputs.study import read_study
from baypass_core.run.ledger import stamp
from baypass_core.run.progress import Meter
from baypass_core.run.task import Task


def run(task: Task, part: str) -> None:
    """Import the part of this name in the plan."""
    config = Config.model_validate(task.plan["config"])
    if part not in task.plan["parts"]:
        raise InputError("a later run with other settings has taken it over", task.folder.root)
    index, path, study = task.plan["parts"].index(part), task.folder.part_path(part), read_study(config)
    share, size = importing.shares_of(study)[index], task.plan["workload"]["part_bytes"][index]
    meter = Meter("Importing", task.plan["bytes_to_import"], size)
    with meter, meter.following(config.genotypes[share.file], size), published(path) as draft:
        importing.import_part(config, study, share, draft)
        for file in [*importing.input_files(config, study, share.file), *config.populations, config.samples]:
            if file and stamp(file) != task.plan["inputs"][str(file)]["stamp"]:
                raise InputError("the file changed during the run; run again", file)
