"""Before any job runs: check what the user gave, and decide which stages are out of date, and why.

This is the only account of that. The rules pass it on to Snakemake.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from baypass_core.config.run import Config
from baypass_core.inputs.checking import checked_study
from baypass_core.inputs.importing import input_files, shares_of
from baypass_core.inputs.study import Study
from baypass_core.names import listing
from baypass_core.run import sizing
from baypass_core.run.ledger import Entry, files_in, in_the_way, recognise_results, results_of, survey
from baypass_core.run.outdir import Folder, Recipe, fingerprint, read_json, write_json
from baypass_core.run.progress import say
from baypass_core.run.recipes import difference, part_names, recipes_of, stage_settings
from baypass_core.run.stages import STAGES
from baypass_core.stores.store import Store, StoreError


def plan(config: Config, *, dry: bool = False, local: bool = True) -> dict[str, Any]:
    """Write work/plan.json, and return its content. The caller holds the lock on `outdir`.

    dry: write nothing. local: the jobs will run on this machine.
    """
    folder, study = Folder(config.outdir.expanduser()), checked_study(config)
    workers_elsewhere = config.dask and (config.dask.scheduler or config.dask.cluster == "slurm")
    if config.device != "cpu" and local and not dry and not workers_elsewhere:
        from baypass_core.inference.chains import device_named

        device_named(config.device)
    for line in _introduction(study):
        say(line)

    genotypes = [path for index in range(len(study.sources)) for path in input_files(config, study, index)]
    last = read_json(folder.plan_path)
    inputs = survey(Path(), dict.fromkeys(map(str, genotypes + config.files)), last.get("inputs", {}))
    settings = stage_settings(config, study, {name: file["sha256"] for name, file in inputs.items()})
    recipes = recipes_of(settings)

    entries = {name: Entry(folder, name, inputs) for name, stage in STAGES.items() if not stage.in_pieces}
    is_ours = recognise_results(folder, entries) or any(entry.is_known for entry in entries.values())
    _protect(folder, entries, {name: STAGES[name].outputs_under(settings) for name in recipes}, is_ours)
    for store in filter(
        Path.exists, (folder.root / STAGES[name].store for name in ("counts", "fit", "merge"))
    ):
        with suppress(StoreError):  # Damage is mended, but a format that a later version wrote is refused.
            Store(store)
    damaged = {name: entry.damaged() for name, entry in entries.items()}
    parts, work = part_names(recipes["import_genotypes"], shares_of(study)), _workload(config, study)
    sizes = dict(zip(map(folder.part_path, parts), work.part_bytes, strict=True))
    planned = {
        # Snakemake takes a file for unchanged if its content is.
        "time": time.time(),
        "config": settings["provenance"]["config"],
        "inputs": inputs,
        "recipes": recipes,
        "parts": parts,
        "bytes_to_import": sum(size for part, size in sizes.items() if not part.exists()),
        "workload": work._asdict(),
        "stale": _stale(recipes, entries, damaged),
    }
    if not dry:
        for name, entry in entries.items():
            for old, new in entry.set_aside(damaged[name]).items():
                say(f"{old} has changed since a run wrote it, and is kept as {new.name}")
            entry.save()
        if read_json(folder.split_path).get("fingerprint") != fingerprint(recipes["merge"]):
            folder.split_path.unlink(missing_ok=True)
        write_json(folder.plan_path, planned)
        folder.seconds_path.write_text("")
    return planned


def _stale(
    recipes: Mapping[str, Recipe], entries: Mapping[str, Entry], damaged: Mapping[str, list[str]]
) -> dict[str, str]:
    """Why each stage has to run, for those that do."""
    made = {name: recipe for entry in entries.values() for name, recipe in entry.recipes.items()}
    stale: dict[str, str] = {}
    for name, recipe in recipes.items():
        follows = [other for other in STAGES[name].ancestors if other in stale]
        if STAGES[name].in_pieces and fingerprint(made.get(name)) == fingerprint(recipe):
            continue
        if name not in made:
            is_old = name in entries and entries[name].files
            stale[name] = "an earlier version made it" if is_old else "it has not been made"
        elif changed := difference(made[name], recipe):
            stale[name] = changed
        elif damaged.get(name):
            stale[name] = f"missing or damaged: {listing(results_of(damaged[name]))}"
        elif follows:
            stale[name] = f"it follows {follows[-1]}"
        elif fingerprint(made[name]) != fingerprint(recipe):
            stale[name] = "it was made with other inputs or settings"
    return stale


def _protect(
    folder: Folder, entries: Mapping[str, Entry], outputs: Mapping[str, list[str]], is_ours: bool
) -> None:
    """Refuse now what would be in a job's way, rather than once its work is done."""
    for name, entry in entries.items():
        found = [file for output in outputs.get(name, ()) for file in files_in(folder.root / output)]
        names = [str(file.relative_to(folder.root)) for file in found]
        entry.check_replaceable([*names, *entry.files] if name in outputs else ())
    own = folder.plan_path, folder.split_path, folder.seconds_path
    for path in () if is_ours else (*own, *map(folder.log_path, entries)):
        if path.exists():
            raise in_the_way(path, is_input=False)


def _introduction(study: Study) -> Iterator[str]:
    kind = "pools" if study.pool_sizes.all() else "populations"
    tests = {"covariates": study.covariate_names, "contrasts": study.contrast_names}
    listed = [f"{what}: {listing(names)}" for what, names in tests.items() if names]
    yield "; ".join([f"{len(study.populations)} {kind}", *listed])
    yield from study.assumptions
    if study.samples and study.pool_sizes.any() and not study.pool_sizes.all():
        others = np.array(study.populations)[study.pool_sizes == 0]
        yield f"Not pools, as they have no pool_size: {listing(others)}"
    for why, names in study.left_out.items():
        yield f"Left out, {why}: {listing(names)}"


def _workload(config: Config, study: Study) -> sizing.Workload:
    individuals = max(len(columns) for columns in study.sources[0].members)
    sizes = [sum(file.stat().st_size for file in files_in(path)) for path in config.genotypes]
    return sizing.Workload(
        populations=len(study.populations),
        covariates=len(study.covariates),
        contrasts=len(study.contrasts),
        copies=2 * individuals + 1 if study.has_likelihoods.any() else 0,
        further_models=("std" in config.models) + config.joint_aux,
        effort=config.effort,
        paper=config.sampler == "paper",
        gpu=config.device == "cuda",
        fit_snps=config.fit_snps.count,
        part_bytes=[sizes[share.file] // share.regions for share in shares_of(study)],
    )
