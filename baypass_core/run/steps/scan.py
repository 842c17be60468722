"""The scan of the real SNPs, a batch at a time, each under its group's Ω."""

from typing import Any

import numpy as np

from baypass_core.inference.scan import scan
from baypass_core.model.arrays import Arrays
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.segments import segments_of
from baypass_core.run.task import Task
from baypass_core.stores.arguments import (
    arguments,
    arrays_of,
    covariates_as_tested,
    estimates,
    observations,
    places,
)
from baypass_core.stores.store import is_per_snp

# The settings that real and null SNPs share.
TESTS = "seed effort covariates contrasts beta_range device"


def results(task: Task, snps: Any, **options: Any) -> Arrays:
    """The per-SNP results at a slice or at sorted indices. `options` go to `scan`."""
    counts, fitted = task.open("counts"), task.open("fit")
    options |= (
        arguments(task.settings, f"{TESTS} std extras")
        | covariates_as_tested(fitted)
        | {"threads": task.threads}
    )
    if "joint_inclusion" in task.recipe["after"]:
        options["joint_inclusion"] = task.open("joint_inclusion")["inclusion"][:]
    (data, rows), where = observations(counts, snps), places(counts, snps)
    numbers = fitted["variant_group"][snps] if "variant_group" in fitted else np.zeros(len(rows), np.int16)
    parts = []
    for number in np.unique(numbers).tolist():
        own, model = numbers == number, estimates(fitted, number)
        segments = segments_of(rows[own], where[own], model.pop("segment_starts", None))
        chosen = {name: data[name][own] for name in ("counts", "likelihoods") if data[name] is not None}
        chosen["pool_sizes"] = (
            fitted["group_pool_size"][number] if "group_id" in fitted else data["pool_sizes"]
        )
        parts.append(scanned(chosen, rows=rows[own], segments=segments, **model, **options))
    as_given = np.argsort(np.argsort(numbers, kind="stable"))
    return {name: np.concatenate([part[name] for part in parts])[as_given] for name in parts[0]}


def scanned(data: dict[str, Any], held_out_patterns: Any = None, **options: Any) -> Arrays:
    """The per-SNP arrays of `scan`, with those by which SNPs are matched to null SNPs."""
    arrays = arrays_of(scan(**data, patterns=held_out_patterns, **options))
    arrays |= Frequencies.of(data["counts"], data["pool_sizes"], data.get("likelihoods")).described()
    return {name: values for name, values in arrays.items() if is_per_snp(name)}
