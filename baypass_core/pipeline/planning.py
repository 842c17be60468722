"""The first step of every run: check what the user gave, and write down what each stage depends on.

A stage works from its recipe, and names the fingerprints of the stages that it builds on. So a change
reaches exactly the recipes below it.
"""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from baypass_core.config import Config, parse_config
from baypass_core.errors import InputError
from baypass_core.inputs.study import Study, read_study
from baypass_core.inputs.text import listing
from baypass_core.pipeline import sizing
from baypass_core.pipeline.folder import Folder, fingerprint, stamp
from baypass_core.pipeline.importing import input_files
from baypass_core.pipeline.preparing import part_identity
from baypass_core.pipeline.progress import say
from baypass_core.store import Store, StoreError, remove

# Keys that change how a run is carried out, but no digit of it.
EXECUTION_KEYS = {"outdir", "chunk_size", "slurm", "dask", "phylo"}
REPORT_KEYS = {"fdr", "window_size", "local_score_xi", "annotation", "future_covariates"}
RESULTS = ("counts.zarr", "fit.zarr", "scan.zarr", "scan.tsv.gz", "omega.tsv")
FINDINGS = ("report.html", "candidates.tsv", "windows.tsv", "figures")

Checksums = dict[str, str]


def checked_study(config: Config) -> Study:
    """Raise for all that can be found wrong without reading the genotypes through."""
    from baypass_core.pipeline.reporting import check_inputs

    study = read_study(config)
    gaps = np.isnan(study.covariates).any(axis=1)
    if gaps.any() and ("std" in config.models or config.joint_aux):
        names = listing(np.array(study.covariate_names)[gaps])
        cause = (
            f"std and joint_aux fit all covariates together, so {names} needs a value for every population"
        )
        raise InputError(cause, config.populations)
    if "pool_counts" in config.extras and not (study.pool_sizes.any() or study.has_likelihoods.any()):
        raise InputError("extras: pool_counts needs pools or genotype likelihoods")
    check_inputs(config, study)
    return study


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
    parts = _write_recipes(folder, config, study, checksums)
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
    tables = [config.populations, config.samples, config.omega, config.annotation, config.future_covariates]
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
    say(
        "; ".join(
            [f"{len(study.populations)} {kind}", *(f"{k}: {listing(v)}" for k, v in tests.items() if v)]
        )
    )
    if study.pool_sizes.any() and not study.pool_sizes.all():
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


def _write_recipes(folder: Folder, config: Config, study: Study, checksums: Checksums) -> list[str]:
    """Return the fingerprints of the import's parts."""
    indices = range(len(study.sources))
    parts = [fingerprint(part_identity(config, study, index, checksums)) for index in indices]
    made = {"import": folder.write_recipe("import", parts=parts)}
    made |= _sampling_recipes(folder, config, study, checksums, made)

    def record(*without: str) -> dict[str, Any]:
        unused = {str(getattr(config, key)) for key in ("annotation", "future_covariates") if key in without}
        inputs = {name: checksum for name, checksum in checksums.items() if name not in unused}
        settings = config.model_dump(mode="json", exclude=set(without))
        return {"seed": config.seed, "inputs": inputs, "config": settings}

    made["merge"] = folder.write_recipe(
        "merge",
        **made,
        names={"covariate_id": study.covariate_names, "contrast_id": study.contrast_names},
        contrasts=study.contrasts.tolist() or None,
        calibration={"rescale_null": config.rescale_null},
        aux={"prior": config.inclusion_prior, "ising": config.ising} if "aux" in config.models else None,
        provenance=record(*EXECUTION_KEYS, *REPORT_KEYS),
    )
    folder.write_recipe(
        "baypass",
        **made,
        covariates=study.covariates.tolist() or None,
        inclusion_prior=config.inclusion_prior,
        per_population=config.baypass_files == "all",
    )
    folder.write_recipe("findings", **made, **record(*EXECUTION_KEYS))
    folder.write_recipe("run", **record())
    return parts


def _sampling_recipes(
    folder: Folder, config: Config, study: Study, checksums: Checksums, made: dict[str, str]
) -> dict[str, Any]:
    """The recipes of the stages that sample. Their `arguments` are those of the samplers."""
    chosen = config.fit_snps
    snps = {
        "fit_snps": chosen.model_dump(mode="json"),
        "regions": [checksums[str(path)] for path in (chosen.regions, chosen.exclude_regions) if path],
    }
    seed, effort = {"seed": config.seed}, {"effort": config.effort}
    first_pass = {
        "omega": None if study.omega is None else study.omega.tolist(),
        "pi_prior": config.pi_prior,
        "rho": config.rho,
        "diagonal": config.diagonal_omega,
        "max_sweeps": config.max_sweeps,
    }
    regression = {"covariates": study.covariates.tolist() or None, "beta_range": config.beta_range}
    tests = seed | effort | regression | {"contrasts": study.contrasts.tolist() or None}
    latent = config.baypass_files == "all" and (study.pool_sizes.any() or study.has_likelihoods.any())
    extras = {*config.needed_extras, *(["pool_counts"] if latent else [])}
    further = {"std": "std" in config.models, "extras": sorted(extras)}

    if config.sampler == "paper":
        aux: dict[str, Any] = {
            "aux": "aux" in config.models,
            "joint": config.joint_aux,
            "ising": config.ising,
        }
        aux |= {"inclusion_prior": config.inclusion_prior, "algorithm": config.paper_algorithm}
        fit = folder.write_recipe("fit", **made, paper=True, arguments=first_pass | tests | further | aux)
    else:
        fit = folder.write_recipe("fit", **made, **snps, paper=False, arguments=first_pass | seed | effort)
    made = made | {"fit": fit}

    joint = None
    if config.joint_aux and config.sampler == "fast":
        arguments = seed | regression | {"prior": config.inclusion_prior}
        joint = folder.write_recipe("joint", **made, **snps, arguments=arguments)
    tests |= {"device": config.device}
    return {
        "fit": fit,
        "scan": folder.write_recipe("scan", **made, joint=joint, arguments=tests | further),
        "null": folder.write_recipe("null", **made, null_snps=config.null_snps, arguments=tests),
    }
