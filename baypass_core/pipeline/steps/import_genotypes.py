"""The import as the workflow runs it: one job per genotype file, then one that joins their parts."""

from typing import Any

from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import tally_in_words
from baypass_core.inputs.study import Study, read_study
from baypass_core.pipeline import importing
from baypass_core.pipeline.folder import Folder, fingerprint, stamp
from baypass_core.pipeline.progress import say
from baypass_core.store import Store


def part_identity(config: Config, study: Study, index: int, checksums: dict[str, str]) -> dict[str, Any]:
    """All that one file's part depends on. Files count by content, so touching one changes nothing."""
    identity = importing.import_identity(config, study)
    files = [checksums[str(path)] for path in importing.input_files(config, study, index)]
    return identity | {"files": files, "columns": identity["columns"][index], "index": index}


def import_genotypes(folder: Folder, threads: int, part: str) -> None:
    config, study = _planned(folder)
    index = folder.recipe("import")["parts"].index(part)
    plan = folder.decision("plan")
    if fingerprint(part_identity(config, study, index, plan["checksums"])) != part:
        raise InputError("the populations or samples changed during the run; run again", config.table_label)
    importing.import_part(config, study, index, folder.part_path(part))
    for path in importing.input_files(config, study, index):
        if stamp(path) != plan["stamps"][str(path)]:
            raise InputError("the file changed during the run; run again", path)


def counts(folder: Folder, threads: int) -> None:
    config, study = _planned(folder)
    recipe, checksums = folder.recipe("import"), folder.decision("plan")["checksums"]
    files = [
        path for index in range(len(study.sources)) for path in importing.input_files(config, study, index)
    ]
    attrs = {
        "fingerprint": recipe["fingerprint"],
        "inputs": {str(path): checksums[str(path)] for path in files},
    }
    parts = [folder.part_path(part) for part in recipe["parts"]]
    importing.finalise(config, study, parts, folder.store_path("import"), attrs)

    store = Store(folder.store_path("import"))
    dropped = tally_in_words(store.attrs["dropped"])
    say(f"Imported {store.snps:,} SNPs" + (f"; dropped {dropped}" if dropped else ""))


def _planned(folder: Folder) -> tuple[Config, Study]:
    config = Config.model_validate(folder.recipe("run")["config"])
    return config, read_study(config)
