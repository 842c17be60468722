"""The first pass: fit.zarr, with Ω, the prior of π and the learned patterns, which all chunks share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.linalg import null_space

from baypass_core.config.inputs import FitSnps
from baypass_core.errors import InputError, UserError
from baypass_core.first_pass.contig_groups import LEAST_SNPS, Members, divide
from baypass_core.first_pass.fit import fit
from baypass_core.first_pass.fit_snps import choose_fit_snps
from baypass_core.first_pass.linkage import linkage_arrays
from baypass_core.kernels.compiler import announcing_compilation
from baypass_core.model.arrays import PER_GROUP, Arrays
from baypass_core.model.datasets import labelled
from baypass_core.model.formulas import contrast_values
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.parameters import spread
from baypass_core.model.replicates import Replicates
from baypass_core.model.segments import segment_starts, segments_of
from baypass_core.names import listing
from baypass_core.pvalues.drift import fitted_drift
from baypass_core.run.progress import Meter, say
from baypass_core.run.task import Task
from baypass_core.stores.arguments import Settings, arguments, arrays_of, observations, places
from baypass_core.stores.genome import genome_order
from baypass_core.stores.groups import groups_of
from baypass_core.stores.store import Store, Writer, is_per_snp
from baypass_core.stores.views import Subset, read_frequencies

_FIT = "seed effort omega pi_prior rho diagonal_omega max_sweeps"
_PAPER = "covariates contrasts beta_range paper_algorithm std extras aux joint_aux ising inclusion_prior"


def run(task: Task) -> None:
    """Write fit.zarr, and say what the first pass found."""
    attrs = {"inputs": task.open("counts").attrs["inputs"]}
    with task.store(attrs) as writer, announcing_compilation(say), Meter("First pass") as meter:
        _write_fit(writer, task, meter.note)
    fitted = Store(task.folder.root / "fit.zarr")
    if fitted.attrs["sweeps"]:
        say("The first pass converged after {sweeps:,} sweeps of {snps:,} SNPs".format_map(fitted.attrs))
    if "factors" in fitted.attrs:
        say(f"The SNPs are too few for a free Ω, so it is a diagonal plus {fitted.attrs['factors']} factors")
    if "patterns" in fitted:
        share = fitted["selected_probability"][:].mean()
        say(f"Patterns of selection: {len(fitted['patterns'])}, followed by about {share:.1%} of the SNPs")
    for group in groups_of(fitted):
        if group.is_detected:
            say(f"The drift of {group.name} departs from the rest's, so it has its own Ω")


def _write_fit(writer: Writer, task: Task, progress: Callable[[str], object]) -> None:
    """Fill fit.zarr. Its plain arrays, such as `omega`, are those of the first group."""
    counts, settings, threads = task.open("counts"), task.settings, task.threads
    names, seed = counts["sample_id"][:].tolist(), settings["seed"]
    options = arguments(settings, _FIT) | {"progress": progress}
    linkage = linkage_arrays(counts)
    weights = linkage["linkage_weight"]
    if settings["sampler"] == "paper":
        arrays, attrs = _by_the_paper(counts, options | arguments(settings, _PAPER))
        arrays |= _null_drift(counts, weights, arrays, settings)
    else:
        options |= {"neutral_omega": settings["neutral_omega"], "populations": names, "threads": threads}
        groups, wanted = divide(counts, settings), FitSnps(**settings["fit_snps"])
        fits = [_fit_group(counts, weights[group.snps], group, wanted, options) for group in groups]
        own = [_within_replicates(arrays_of(fitted), settings) for fitted in fits]
        arrays, attrs = dict(own[0]), fits[0].attrs
        for group, fitted in zip(groups, own, strict=True):
            # A group's own patterns only keep its Ω neutral. It is tested on those of the first.
            fitted["patterns"] = arrays.get("patterns", arrays["omega"][:0])
            members = Subset(counts, group.snps, group.pool_sizes)
            fitted |= _null_drift(members, weights[group.snps], fitted, settings)
        arrays["null_drift"] = own[0]["null_drift"]
        if len(groups) > 1 or groups[0].name:
            arrays |= _group_arrays(groups, own, counts.snps)
    writer.attrs |= {"seed": seed, **attrs}
    writer.write(arrays | linkage | {"sample_id": names})


def _fit_group(
    counts: Store, weights: NDArray, group: Members, wanted: FitSnps, options: dict[str, Any]
) -> xr.Dataset:
    own = Subset(counts, group.snps, group.pool_sizes)
    if not group.name:
        return _fit(own, weights, choose_fit_snps(own, wanted), options)
    snps = spread(own.snps, wanted.count)
    # `fit_snps` may well exclude the group, to keep it out of the rest's Ω.
    with suppress(InputError):
        if len(chosen := choose_fit_snps(own, wanted)) >= LEAST_SNPS:
            snps = chosen
    try:
        if not (has_data := own["call_AD"][snps].any(axis=(0, 2))).all():
            raise InputError(f"there are no data for {listing(counts['sample_id'][:][~has_data])}")
        return _fit(own, weights, snps, options | {"omega": None})
    except UserError as error:
        advice = "Set contig_groups: false, or leave" if group.is_detected else "Leave"
        cause = f"{group.name} needs its own Ω, but {error}. {advice} it out with filters.exclude_contigs."
        raise type(error)(f"contig_groups: {cause}") from error


def _fit(counts: Store, weights: NDArray, snps: NDArray[np.int64], options: dict[str, Any]) -> xr.Dataset:
    """The `fit` of the SNPs at these indices, with the genome's segments."""
    (data, rows), where = observations(counts, snps), places(counts, snps)
    is_ordered = "variant_position" in counts or (weights < 1).any()
    starts = segment_starts(where, weights[snps]) if is_ordered else None
    fitted = fit(**data, **options, segments=segments_of(rows, where, starts), weights=weights[snps])
    if "patterns" in fitted and starts is not None:
        fitted = fitted.assign(labelled({"segment_starts": starts}))
    return fitted


def _tested(settings: Settings) -> NDArray[np.float64]:
    """The covariates and then the contrasts, with NaN for a population that takes no part."""
    contrasts = map(contrast_values, settings["contrasts"] or ())
    return np.array([*(settings["covariates"] or ()), *contrasts])


def _within_replicates(fitted: Arrays, settings: Settings) -> Arrays:
    if not settings["replicates"]:
        return fitted
    replicates = Replicates(np.array(settings["replicates"]))
    omega, parallel = replicates.independent(fitted["omega"], _tested(settings))
    fitted |= {"omega": omega, "precision": np.linalg.inv(omega), "replicate_correlation": parallel}
    if covariates := settings["covariates"]:
        fitted["within_replicates"] = np.array([replicates.within(z, omega) for z in np.array(covariates)])
    return fitted


def _null_drift(counts: Store, weights: NDArray, fitted: Arrays, settings: Settings) -> Arrays:
    """How the drift of all these SNPs departs from the fit, whatever `fit_snps` says."""
    snps, omega = spread(counts.snps), fitted["omega"]
    selected = fitted.get("patterns", omega[:0])
    if labels := settings["replicates"]:  # then only their disagreement is known to be neutral
        cancelling = [Replicates(np.array(labels)).cancelling(z) for z in _tested(settings)]
        selected = null_space(np.vstack(cancelling)).T
    model = counts["pool_size"][:], omega, fitted["pi_prior"], selected
    # Thinned SNPs are less linked, so each of them stands for more.
    own = np.minimum(weights[snps] * counts.snps / len(snps), 1)
    return {"null_drift": np.array(fitted_drift(read_frequencies(counts, counts, snps), own, *model))}


def _group_arrays(groups: list[Members], fits: list[Arrays], snps: int) -> Arrays:
    numbers = np.zeros(snps, np.int16)
    for number, group in enumerate(groups):
        numbers[group.snps] = number
    return {f"group_{name}": np.array([fitted[name] for fitted in fits]) for name in PER_GROUP} | {
        "variant_group": numbers,
        "group_id": np.array([group.name for group in groups]),
        "group_pool_size": np.array([group.pool_sizes for group in groups]),
        "group_detected": np.array([group.is_detected for group in groups]),
    }


def _by_the_paper(counts: Store, options: dict[str, Any]) -> tuple[Arrays, dict[Any, Any]]:
    """The fit with every SNP's results, which this sampler draws with it, and its attributes."""
    from baypass_core.model.textbook.analysis import analyse, check_size

    covariates = options["covariates"]
    check_size(counts.snps, len(counts["sample_id"]), 0 if covariates is None else len(covariates))
    order, contigs = genome_order(counts)
    data, rows = observations(counts, order)
    fitted, result = analyse(**data, **options, contigs=contigs)
    arrays = (
        arrays_of(result)
        | Frequencies.of(data["counts"], data["pool_sizes"], data["likelihoods"]).described()
    )
    as_input = np.argsort(rows)
    arrays = {name: values[as_input] if is_per_snp(name) else values for name, values in arrays.items()}
    return arrays_of(fitted) | arrays, fitted.attrs
