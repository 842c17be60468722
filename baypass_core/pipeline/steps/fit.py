"""The genome-wide steps that come before the chunks, and whose results all chunks share."""

from typing import Any

import numpy as np

from baypass_core import store
from baypass_core.config.inputs import FitSnps
from baypass_core.inference.aux import fit_joint_inclusion
from baypass_core.inference.fit import fit as first_pass
from baypass_core.kernels.compiler import announcing_compilation
from baypass_core.pipeline.fit_snps import choose_fit_snps
from baypass_core.pipeline.folder import Folder, Recipe
from baypass_core.pipeline.progress import occasionally, say
from baypass_core.pipeline.scanning import arrays_of, sampler_arguments
from baypass_core.store import Store, is_per_snp
from baypass_core.summary.genome import genome_order
from baypass_core.summary.strata import describe


def fit(folder: Folder, threads: int) -> None:
    recipe = folder.recipe("fit")
    counts = folder.open("import", recipe)
    if recipe["paper"]:
        fitted, scanned = _by_the_paper(counts, recipe)
    else:
        data, _ = _chosen(counts, recipe)
        with announcing_compilation(say):
            fitted, scanned = first_pass(**data, threads=threads, progress=occasionally()), {}
    attrs = {"fingerprint": recipe["fingerprint"], "seed": recipe["arguments"]["seed"], **fitted.attrs}
    with store.create(folder.store_path("fit"), attrs | {"inputs": counts.attrs["inputs"]}) as writer:
        writer.write(arrays_of(fitted) | counts.read(["sample_id"]) | scanned)
    if fitted.attrs["sweeps"]:
        say("The first pass converged after {sweeps:,} sweeps of {snps:,} SNPs".format_map(fitted.attrs))


def joint_inclusion(folder: Folder, threads: int) -> None:
    recipe = folder.recipe("joint")
    data, rows = _chosen(folder.open("import", recipe), recipe)
    rates = fit_joint_inclusion(**data, **folder.shared(recipe), rows=rows, threads=threads)
    with store.create(folder.store_path("joint"), {"fingerprint": recipe["fingerprint"]}) as writer:
        writer.write({"inclusion": rates})


def _chosen(counts: Store, recipe: Recipe) -> tuple[dict[str, Any], Any]:
    """A sampler's arguments for the first pass's SNPs, and their rows."""
    return _with_data(counts, recipe, choose_fit_snps(counts, FitSnps.model_validate(recipe["fit_snps"])))


def _with_data(counts: Store, recipe: Recipe, snps: Any) -> tuple[dict[str, Any], Any]:
    block = counts.read(["row", "call_AD", "call_likelihood"], snps)
    data = {"counts": block["call_AD"], "likelihoods": block.get("call_likelihood")}
    return data | sampler_arguments(counts, recipe), block["row"]


def _by_the_paper(counts: Store, recipe: Recipe) -> tuple[Any, dict[str, Any]]:
    """The fit, and every SNP's results, which this sampler draws jointly with it."""
    from baypass_core.model.textbook.analysis import analyse, check_size  # slow to import, and seldom used

    check_size(counts.snps, len(counts["sample_id"]), len(recipe["arguments"]["covariates"] or ()))
    order, contigs = genome_order(counts)
    data, rows = _with_data(counts, recipe, order)
    fitted, result = analyse(**data, contigs=contigs, progress=occasionally())
    arrays = arrays_of(result) | describe(data["counts"], data["pool_sizes"], data["likelihoods"])
    as_input = np.argsort(rows)
    return fitted, {name: values[as_input] if is_per_snp(name) else values for name, values in arrays.items()}
