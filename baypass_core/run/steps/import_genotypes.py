"""Reading and filtering one file of genotypes into a part, which `counts` joins to the others."""

from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.files import published
from baypass_core.inputs import importing
from baypass_core.inputs.study import read_study
from baypass_core.run.ledger import stamp
from baypass_core.run.progress import Meter
from baypass_core.run.task import Task


def run(task: Task, part: str) -> None:
    config = Config.model_validate(task.plan["config"])
    if part not in task.plan["parts"]:
        raise InputError("a later run with other settings has taken it over", task.folder.root)
    index, path = task.plan["parts"].index(part), task.folder.part_path(part)
    meter = Meter("Importing", task.plan["bytes_to_import"], task.plan["workload"]["file_bytes"][index])
    with meter, meter.following(config.genotypes[index]), published(path) as draft:
        study = read_study(config)
        importing.import_part(config, study, index, draft)
        for file in [*importing.input_files(config, study, index), *config.populations, config.samples]:
            if file and stamp(file) != task.plan["inputs"][str(file)]["stamp"]:
                raise InputError("the file changed during the run; run again", file)
