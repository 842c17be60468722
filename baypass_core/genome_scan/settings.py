"""A scan's settings: the config's, with the tables' values in place of their names."""

from typing import Any

from baypass_core.config.run import Config
from baypass_core.inputs.study import Study


def settings_of(config: Config, study: Study) -> dict[str, Any]:
    """The config's keys and those that follow from them, as JSON."""
    given = config.model_dump(mode="json")
    # BayPass's files have columns for these.
    extras = {*config.extras, *(["correlations"] if config.baypass_files != "none" else [])}
    if config.baypass_files == "all" and (study.pool_sizes.any() or study.has_likelihoods.any()):
        extras.add("pool_counts")
    return given | {
        "omega": None if study.omega is None else study.omega.tolist(),
        "covariates": study.covariates.tolist() or None,
        "contrasts": study.contrasts.tolist() or None,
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
