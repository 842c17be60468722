"""What each stage of a run depends on.

A stage works from its recipe, and names the fingerprints of the stages that it builds on. So a change
reaches exactly the recipes below it.
"""

from typing import Any

from baypass_core.config.run import EXECUTION_KEYS, Config
from baypass_core.inputs.study import Study
from baypass_core.pipeline.folder import Folder, fingerprint
from baypass_core.pipeline.preparing import part_identity

REPORT_KEYS = {"fdr", "window_size", "local_score_xi", "annotation", "future_covariates"}
Checksums = dict[str, str]


def write_recipes(folder: Folder, config: Config, study: Study, checksums: Checksums) -> list[str]:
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
        rescale_null=config.rescale_null,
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
