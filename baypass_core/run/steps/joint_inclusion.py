"""The joint AUX model's inclusion rates, which the chunks share as they share Ω."""

from baypass_core.config.inputs import FitSnps
from baypass_core.first_pass.fit_snps import choose_fit_snps
from baypass_core.inference.aux import fit_joint_inclusion
from baypass_core.run.progress import Meter
from baypass_core.run.task import Task
from baypass_core.stores.arguments import arguments, covariates_as_tested, observations
from baypass_core.stores.views import counts_by_group


def run(task: Task) -> None:
    """Estimate each covariate's P from the first group's SNPs of the first pass."""
    settings, fitted = task.settings, task.open("fit")
    counts = counts_by_group(task.open("counts"), fitted)[0]
    data, rows = observations(counts, choose_fit_snps(counts, FitSnps(**settings["fit_snps"])))
    options = arguments(settings, "seed covariates beta_range") | {"prior": settings["inclusion_prior"]}
    options |= covariates_as_tested(fitted)
    options |= {"rows": rows, "threads": task.threads, **fitted.read(["omega", "pi_prior"])}
    with task.store({}) as writer, Meter("Inclusion rates"):
        writer.write({"inclusion": fit_joint_inclusion(**data, **options)})
