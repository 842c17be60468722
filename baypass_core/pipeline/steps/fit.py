"""The first pass: fit.zarr, with the estimates of Ω and of π's prior that all chunks share."""

from typing import Any

import numpy as np

from baypass_core.config.inputs import FitSnps
from baypass_core.inference.fit import fit
from baypass_core.kernels.compiler import announcing_compilation
from baypass_core.pipeline.fit_snps import choose_fit_snps
from baypass_core.pipeline.progress import Meter, say
from baypass_core.pipeline.sampling import arguments, arrays_of, observations
from baypass_core.pipeline.task import Task
from baypass_core.store import Store, is_per_snp
from baypass_core.summary.genome import genome_order
from baypass_core.summary.strata import describe


def run(task: Task) -> None:
    counts = task.open("counts")
    with announcing_compilation(say), Meter("First pass") as meter:
        options: dict[str, Any] = arguments(task, "sampler", "fit_snps", "fit_regions") | {
            "progress": meter.note
        }
        if task.settings["sampler"] == "paper":
            fitted, scanned = _by_the_paper(counts, options)
        else:
            data, _ = observations(counts, choose_fit_snps(counts, FitSnps(**task.settings["fit_snps"])))
            fitted, scanned = fit(**data, **options, threads=task.threads), {}
    attrs = {"seed": task.settings["seed"], **fitted.attrs, "inputs": counts.attrs["inputs"]}
    with task.store(attrs) as writer:
        writer.write(arrays_of(fitted) | counts.read(["sample_id"]) | scanned)
    if fitted.attrs["sweeps"]:
        say("The first pass converged after {sweeps:,} sweeps of {snps:,} SNPs".format_map(fitted.attrs))


def _by_the_paper(counts: Store, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The fit, and every SNP's results, which this sampler draws jointly with it."""
    from baypass_core.model.textbook.analysis import analyse, check_size  # slow to import, and seldom used

    covariates = options["covariates"]
    check_size(counts.snps, len(counts["sample_id"]), 0 if covariates is None else len(covariates))
    order, contigs = genome_order(counts)
    data, rows = observations(counts, order)
    fitted, result = analyse(**data, **options, contigs=contigs)
    arrays = arrays_of(result) | describe(data["counts"], data["pool_sizes"], data["likelihoods"])
    as_input = np.argsort(rows)
    return fitted, {name: values[as_input] if is_per_snp(name) else values for name, values in arrays.items()}
