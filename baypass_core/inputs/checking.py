"""All that can be found wrong with a study before any job runs."""

import numpy as np

from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.inputs.annotation import read_genes
from baypass_core.inputs.covariates import check_independent
from baypass_core.inputs.formats import WITHOUT_POSITIONS
from baypass_core.inputs.future import read_scenarios
from baypass_core.inputs.study import Study, read_study
from baypass_core.names import listing


def checked_study(config: Config) -> Study:
    """The study that a config describes, or an InputError."""
    study = read_study(config)
    gaps = np.isnan(study.covariates).any(axis=1)
    if gaps.any() and ("std" in config.models or config.joint_aux):
        names = listing(np.array(study.covariate_names)[gaps])
        cause = f"std and joint_aux fit all covariates together, so {names} needs a value"
        raise InputError(f"{cause} for every population", config.table_label)
    if "std" in config.models:
        check_independent(study.covariate_names, study.covariates, config.table_label)
    if "pool_counts" in config.extras and not (study.pool_sizes.any() or study.has_likelihoods.any()):
        raise InputError("extras: pool_counts needs pools or genotype likelihoods")
    _check_findings(config, study)
    return study


def _check_findings(config: Config, study: Study) -> None:
    """Refuse the settings of the findings that would otherwise fail at the very end, or be ignored."""
    if study.format in WITHOUT_POSITIONS and not config.positions:
        for key in ("annotation", "window_size", "local_score_xi"):
            if getattr(config, key) != Config.model_fields[key].default:
                raise InputError(f"{key}: needs positions")
    if config.annotation:
        read_genes(config.annotation)
    if config.future_covariates:
        if not config.covariates:
            raise InputError("future_covariates: needs covariates")
        if (~np.isnan(study.covariates).any(axis=0)).sum() < 2:
            raise InputError("future_covariates: needs two populations that have all the covariates")
        read_scenarios(config, study)
    elif config.unsampled_sites:
        raise InputError("unsampled_sites: needs future_covariates")
