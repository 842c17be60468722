"""The first step of every run: check what the user gave, and write each stage's recipe."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from baypass_core.config.reading import parse_config
from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.files import remove
from baypass_core.inputs.study import Study
from baypass_core.names import listing
from baypass_core.pipeline import sizing
from baypass_core.pipeline.checking import checked_study
from baypass_core.pipeline.folder import Folder, stamp
from baypass_core.pipeline.importing import input_files
from baypass_core.pipeline.progress import say
from baypass_core.pipeline.recipes import Checksums, write_recipes
from baypass_core.store import Store, StoreError

RESULTS = ("counts.zarr", "fit.zarr", "scan.zarr", "scan.tsv.gz", "omega.tsv")
FINDINGS = ("report.html", "candidates.tsv", "windows.tsv", "figures")


def plan(
    folder: Folder,
    threads: int,
    request: str,
    settings: Any,
    config_files: list[str],
    disturbed: list[str],
    local: bool,
) -> None:
    """`disturbed` are stores that changed after they were finished. `local` says that jobs run here."""
    config = parse_config(settings, [Path(name) for name in config_files])
    study = checked_study(config)
    workers_elsewhere = config.dask and (config.dask.scheduler or config.dask.cluster == "slurm")
    if config.device != "cpu" and local and not workers_elsewhere:
        from baypass_core.inference.chains import device_named

        device_named(config.device)
    results = [*RESULTS, *FINDINGS]
    results += ["genetic_offset.tsv"] if config.future_covariates else []
    results += ["baypass"] if config.baypass_files != "none" else []
    files = _files(config, study)
    _protect(folder, files, results)
    _introduce(study)
    for store in disturbed:
        _remove_if_damaged(Path(store))

    stamps = {str(path): stamp(path) for path in files}
    last = folder.decision("plan") if (folder.work / "plan.json").exists() else {}
    checksums = _checksums(stamps, last)
    # From here on the recipes no longer serve any earlier request, and the results may be a mixture.
    for marker in [*folder.work.glob("requests/*"), folder.root / "provenance.json"]:
        remove(marker)
    parts = write_recipes(folder, config, study, checksums)
    stages = ["import", "fit", *(["joint"] if folder.recipe("scan")["joint"] else [])]
    work = _workload(config, study)
    sizes = [path.stat().st_size for path in config.genotypes]
    folder.decide(
        "plan",
        request=request,
        stamps=stamps,
        checksums=checksums,
        parts=[folder.relative(folder.part_path(part)) for part in parts],
        prepared=[folder.relative(folder.store_path(stage)) for stage in stages],
        results=results,
        earlier_results=sorted({*last.get("results", ()), *last.get("earlier_results", ())}),
        workload=work._asdict(),
        needs=sizing.before_split(sizes, work, config.fit_snps.count, config.sampler == "paper"),
    )


def _files(config: Config, study: Study) -> list[Path]:
    genotypes = [path for index in range(len(study.sources)) for path in input_files(config, study, index)]
    tables = [*config.populations, config.samples, config.omega, config.annotation, config.future_covariates]
    regions = [config.fit_snps.regions, config.fit_snps.exclude_regions]
    return [path for path in dict.fromkeys([*genotypes, *tables, *regions]) if path]


def _protect(folder: Folder, files: list[Path], results: list[str]) -> None:
    """Refuse to overwrite what the user made."""
    ours = any((folder.root / name).exists() for name in ("work/plan.json", "provenance.json"))
    for result in (folder.root / name for name in results):
        for file in files:
            if file.resolve().is_relative_to(result.resolve()):
                raise InputError("this run would overwrite it; copy it elsewhere, or change outdir", file)
        if not ours and result.exists() and not (result / ".snakemake_timestamp").exists():
            raise InputError("no scan made this, and this one would replace it; change outdir", result)


def _introduce(study: Study) -> None:
    kind = "pools" if study.pool_sizes.all() else "populations"
    tests = {"covariates": study.covariate_names, "contrasts": study.contrast_names}
    listed = [f"{what}: {listing(names)}" for what, names in tests.items() if names]
    say("; ".join([f"{len(study.populations)} {kind}", *listed]))
    for assumption in study.assumptions:
        say(assumption)
    if study.samples and study.pool_sizes.any() and not study.pool_sizes.all():
        others = np.array(study.populations)[study.pool_sizes == 0]
        say(f"Not pools, as they have no pool_size: {listing(others)}")
    for why, names in study.left_out.items():
        say(f"Left out, {why}: {listing(names)}")


def _remove_if_damaged(path: Path) -> None:
    try:
        Store(path).verify()
    except StoreError:
        say(f"{path} is damaged, and is made again")
        remove(path)


def _checksums(stamps: dict[str, list[int]], last: dict[str, Any]) -> Checksums:
    """Each file's SHA-256. Only those that were touched since the last plan are read."""

    def checksum(name: str) -> str:
        if last.get("stamps", {}).get(name) == stamps[name]:
            return last["checksums"][name]
        with Path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    with ThreadPoolExecutor(4) as pool:
        return dict(zip(stamps, pool.map(checksum, stamps), strict=True))


def _workload(config: Config, study: Study) -> sizing.Workload:
    individuals = max(len(columns) for columns in study.sources[0].members)
    return sizing.Workload(
        populations=len(study.populations),
        covariates=len(config.covariates),
        contrasts=len(config.contrasts),
        pools=bool(study.pool_sizes.any()),
        copies=2 * individuals + 1 if study.has_likelihoods.any() else 0,
        further_models=("std" in config.models) + config.joint_aux,
        effort=config.effort,
        gpu=config.device == "cuda",
    )
