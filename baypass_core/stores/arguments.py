"""From settings and stores to a sampler's arguments, and from its results to arrays."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.arrays import Arrays
from baypass_core.model.segments import places_of
from baypass_core.stores.store import Store, power_of_two_below

# The settings that a stage declares in `run.stages`.
Settings = Mapping[str, Any]
# Settings that the samplers know by another name.
_ARGUMENTS = {"diagonal_omega": "diagonal", "paper_algorithm": "algorithm", "joint_aux": "joint"}
# SNPs are scanned and written a batch at a time, so that their number has no bearing on memory.
# A GPU's batches must hold enough of them to keep it busy.
BATCH_VALUES = {"cpu": 2**22, "cuda": 2**26}


def arguments(settings: Settings, keys: str) -> dict[str, Any]:
    """A sampler's keyword arguments, from the settings that `keys` lists with spaces between them."""
    chosen = {key: settings[key] for key in keys.split()}
    matrices = {"covariates", "contrasts", "omega"}
    return {
        _ARGUMENTS.get(key, key): np.array(value) if key in matrices and value is not None else value
        for key, value in chosen.items()
    }


def covariates_as_tested(fitted: Store) -> Arrays:
    """The argument that replaces the study's covariates if there are replicates; otherwise nothing."""
    return {"covariates": fitted["within_replicates"][:]} if "within_replicates" in fitted else {}


def batches(counts: Store, settings: Settings, start: int, stop: int) -> Iterator[slice]:
    """The SNPs from `start` up to `stop`, in slices of at most BATCH_VALUES values."""
    width = counts["call_AD"].shape[1]
    if "call_likelihood" in counts:
        width *= max(counts["call_likelihood"].shape[2] // 4, 1)
    width += 3 * len(settings["covariates"] or ())
    size = power_of_two_below(BATCH_VALUES[settings["device"]] // width)
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def observations(counts: Store, snps: Any) -> tuple[dict[str, Any], NDArray[np.int64]]:
    """A sampler's data for the SNPs at a slice or at sorted indices, and those SNPs' rows."""
    block = counts.read(["row", "call_AD", "call_likelihood", "pool_size"], snps)
    data = {"counts": block["call_AD"], "likelihoods": block.get("call_likelihood")}
    return data | {"pool_sizes": block.get("pool_size")}, block["row"]


def places(counts: Store, snps: Any) -> NDArray[np.float64]:
    """Where the SNPs lie along the genome or, if they have no positions, in the input."""
    block = counts.read(["variant_contig", "variant_position"], snps)
    return (
        places_of(block["variant_contig"], block["variant_position"]) if block else counts["row"][snps] * 1.0
    )


def estimates(fitted: Store, group: int = 0) -> Arrays:
    """What the scan of one group's SNPs takes from the first pass. All groups share the patterns."""
    shared = fitted.read(["held_out_patterns", "segment_starts"])
    return shared | {name: of_group(fitted, name, group) for name in ("omega", "pi_prior")}


def of_group(fitted: Store, name: str, group: int) -> NDArray[Any]:
    """One group's version of an array of the first pass."""
    return fitted[f"group_{name}"][group] if group else fitted[name][:]


def arrays_of(dataset: Any) -> Arrays:
    """An xarray Dataset's variables as plain arrays."""
    return {str(name): variable.values for name, variable in dataset.variables.items()}
