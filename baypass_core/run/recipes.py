"""A stage's recipe: its settings, its code and the fingerprints of the stages before it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from baypass_core import __version__
from baypass_core.config.run import EXECUTION_KEYS, Config
from baypass_core.inputs.importing import Share, import_identity, input_files
from baypass_core.inputs.study import Study
from baypass_core.names import listing
from baypass_core.run.outdir import Recipe, fingerprint
from baypass_core.run.stages import STAGES, has_components
from baypass_core.sources import source_checksums

# Settings that only put others on record.
_RECORDS = {"names", "scan_provenance", "provenance"}


def stage_settings(config: Config, study: Study, checksums: Mapping[str, str]) -> dict[str, Any]:
    """All that the stages' `keys` can name, as JSON: a scan's settings, with files as their checksums."""
    given, identity = config.model_dump(mode="json"), import_identity(config, study)
    places = [config.fit_snps, *(config.contig_groups or {}).values()]

    def provenance(*without: str) -> dict[str, Any]:
        used = config.files_of(given.keys() - set(without))
        unused = {str(file) for file in config.files_of(set(without)) if file not in used}
        return {
            "seed": config.seed,
            "inputs": {name: checksum for name, checksum in checksums.items() if name not in unused},
            "config": {key: value for key, value in given.items() if key not in without},
        }

    return _scan_settings(config, study) | {
        "genotypes": [
            _by_content(input_files(config, study, index), checksums) for index in range(len(study.sources))
        ],
        "samples": identity.pop("columns"),
        "filters": identity.pop("filters"),
        "populations": identity,
        "fit_regions": [_by_content([one.regions, one.exclude_regions], checksums) for one in places],
        "positions": _by_content(config.positions, checksums),
        # The report quotes these files' names.
        **{
            key: given[key] and [given[key], *_by_content(config.files_of({key}), checksums)]
            for key in ("annotation", "future_covariates", "unsampled_sites")
        },
        "components": has_components(given),
        "baypass_files": config.baypass_files != "none" and config.baypass_files,
        "scan_provenance": provenance(*EXECUTION_KEYS, *STAGES["findings"].keys.split()),
        "provenance": provenance(),
    }


def _by_content(files: Iterable[Path | None], checksums: Mapping[str, str]) -> list[str]:
    return [checksums[str(file)] for file in files if file]


def recipes_of(settings: Mapping[str, Any]) -> dict[str, Recipe]:
    """The recipe of each stage that these settings call for."""
    recipes: dict[str, Recipe] = {}
    for name, stage in STAGES.items():
        if stage.only_if is None or settings[stage.only_if]:
            recipes[name] = {
                "version": __version__,
                "code": source_checksums([Path(__file__).with_name("steps") / f"{name}.py"]),
                "settings": {key: settings[key] for key in stage.keys_under(settings)},
                "after": {
                    other: fingerprint(recipes[other]) for other in stage.ancestors if other in recipes
                },
            }
    return recipes


def part_names(recipe: Recipe, shares: Iterable[Share]) -> list[str]:
    """A fingerprint for the import of each share of a file, which the other files have no part in."""
    settings = recipe["settings"] | {"positions": None}
    files = zip(settings["genotypes"], settings["samples"], strict=True)
    own = [
        recipe | {"settings": settings | {"genotypes": file, "samples": columns}} for file, columns in files
    ]
    return [fingerprint([share, own[share.file]]) for share in shares]


def difference(old: Recipe, new: Recipe) -> str:
    """The settings and source files in which two recipes differ, in words; empty if there are none."""
    before, now = (
        recipe["settings"] | recipe["code"] | {"the version": recipe["version"]} for recipe in (old, new)
    )
    # By fingerprint, since a missing covariate is NaN, which is unequal to itself.
    changed = [name for name in now | before if fingerprint(before.get(name)) != fingerprint(now.get(name))]
    named = [name for name in changed if name not in _RECORDS]
    return f"{listing(named)} changed" if named else ""


def _scan_settings(config: Config, study: Study) -> dict[str, Any]:
    """The config's keys and those that follow from them, with the tables' values in place of their names."""
    given = config.model_dump(mode="json")
    # BayPass's files have columns for these.
    extras = {*config.extras, *(["correlations"] if config.baypass_files != "none" else [])}
    if config.baypass_files == "all" and (study.pool_sizes.any() or study.has_likelihoods.any()):
        extras.add("pool_counts")
    return given | {
        "omega": None if study.omega is None else study.omega.tolist(),
        "covariates": study.covariates.tolist() or None,
        "contrasts": study.tested_contrasts.tolist() or None,
        "replicates": study.replicates and study.replicates.labels.tolist(),
        "names": {"covariate_id": study.covariate_names, "contrast_id": study.contrast_names},
        # A list, since their order counts.
        "contig_groups": config.contig_groups is not False
        and [[one.name, given["contig_groups"][one.name], one.pool_sizes.tolist()] for one in study.groups],
        "extras": sorted(extras),
        "std": "std" in config.models,
        "aux": "aux" in config.models,
        "paper": config.sampler == "paper",
        "fast": config.sampler == "fast",
        "joint": config.sampler == "fast" and config.joint_aux,
    }
