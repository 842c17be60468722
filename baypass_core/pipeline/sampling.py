"""What the stages that sample have in common: from stores and settings to a sampler's arguments, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.segments import places_of
from baypass_core.pipeline.task import Task
from baypass_core.store import Store

# The arrays of fit.zarr that later stages take as arguments, where it has them.
ESTIMATES = ("omega", "pi_prior", "held_out_patterns", "segment_starts")
# Settings that the samplers know by another name.
_ARGUMENTS = {"diagonal_omega": "diagonal", "paper_algorithm": "algorithm", "joint_aux": "joint"}


def arguments(task: Task, *without: str) -> dict[str, Any]:
    """A stage's settings as a sampler takes them, with their matrices as arrays."""
    matrices = ("covariates", "contrasts", "omega")
    return {
        _ARGUMENTS.get(key, key): np.array(value) if key in matrices and value is not None else value
        for key, value in task.settings.items()
        if key not in without
    }


def observations(counts: Store, snps: Any) -> tuple[dict[str, Any], NDArray[np.int64]]:
    """A sampler's arguments for the SNPs at a slice or at sorted indices, and those SNPs' rows."""
    block = counts.read(["row", "call_AD", "call_likelihood", "pool_size"], snps)
    data = {"counts": block["call_AD"], "likelihoods": block.get("call_likelihood")}
    return data | {"pool_sizes": block.get("pool_size")}, block["row"]


def places(counts: Store, snps: Any) -> NDArray[np.float64]:
    """Where the SNPs lie along the genome or, if they have no positions, in the input."""
    block = counts.read(["variant_contig", "variant_position"], snps)
    return (
        places_of(block["variant_contig"], block["variant_position"]) if block else counts["row"][snps] * 1.0
    )


def estimates(task: Task) -> dict[str, Any]:
    """The genome-wide estimates that a stage builds on, as arguments of a sampler."""
    found = task.open("fit").read(ESTIMATES)
    if "joint_inclusion" in task.recipe["after"]:
        found["joint_inclusion"] = task.open("joint_inclusion")["inclusion"][:]
    return found


def arrays_of(dataset: Any) -> dict[str, NDArray[Any]]:
    return {str(name): variable.values for name, variable in dataset.variables.items()}
