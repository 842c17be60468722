"""A whole study by the paper's sampler, returned as `fit` and `scan` return theirs.

As in BayPass, the core model is joint over all SNPs, Ω and the prior of π, and models with covariates then
hold those at their posterior means.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from baypass_core.errors import InputError
from baypass_core.model.arrays import ARRAYS, Arrays
from baypass_core.model.checks import check_omega
from baypass_core.model.datasets import labelled
from baypass_core.model.parameters import BETA_RANGE, INCLUSION_PRIOR, MAX_SWEEPS, standardise
from baypass_core.model.textbook.chains import Schedule
from baypass_core.model.textbook.runs import Runs, join_covariates
from baypass_core.model.textbook.state import Data, Model

# The first bounds the time of a run, and the second the memory that the traces take.
MAX_CELLS = 1_000_000
MAX_TRACES = 50_000


def check_size(snps: int, populations: int, covariates: int = 0) -> None:
    """Refuse a study that would take the paper's sampler many hours or gigabytes."""
    most = min(MAX_CELLS // populations, MAX_TRACES // max(covariates, 1))
    if snps > most:
        raise InputError(
            f"the paper's sampler takes at most {most:,} SNPs with {populations} populations and "
            f"{covariates} covariates, and there are {snps:,}. Use the default sampler, or fewer SNPs"
        )


def analyse(
    counts: ArrayLike,
    *,
    pool_sizes: ArrayLike | None = None,
    likelihoods: ArrayLike | None = None,
    omega: ArrayLike | None = None,
    pi_prior: Sequence[float] | NDArray | None = None,
    rho: int = 1,
    diagonal: bool = False,
    covariates: ArrayLike | None = None,
    contrasts: ArrayLike | None = None,
    beta_range: tuple[float, float] = BETA_RANGE,
    scale_covariates: bool = True,
    std: bool = False,
    aux: bool = False,
    joint: bool = False,
    inclusion_prior: tuple[float, float] = INCLUSION_PRIOR,
    ising: float = 0.0,
    contigs: ArrayLike | None = None,
    extras: Collection[str] = (),
    effort: float = 1.0,
    max_sweeps: int = MAX_SWEEPS,
    seed: int = 1,
    algorithm: int = 1,
    progress: Callable[[str], object] | None = None,
) -> tuple[xr.Dataset, xr.Dataset]:
    """The fit and the per-SNP results of a small study. Arguments are those of `fit`, `scan` and `inclusion`.

    aux adds inclusion probabilities and P, for one covariate at a time unless `joint`.
    algorithm picks the update of α*: 1 for each population in turn, 2 for a SNP's whole vector.
    """
    data = _data(counts, pool_sizes, likelihoods)
    snps, populations = data.n.shape
    z = np.empty((0, populations)) if covariates is None else np.asarray(covariates, dtype=np.float64)
    complete = np.isnan(z).sum(axis=0) == 0
    check_size(snps, populations, len(z))
    faults = {
        "algorithm must be 1 or 2": algorithm not in (1, 2),
        "std and aux need covariates": (std or aux) and not len(z),
        "joint and ising need aux": (joint or ising != 0) and not aux,
        "ising takes one covariate at a time, so it cannot go with joint": joint and ising != 0,
        "std and joint need two populations with every covariate": (std or joint) and complete.sum() < 2,
        "rho and diagonal cannot go with a given omega": omega is not None and (diagonal or rho != 1),
        "Ω needs more SNPs than populations": omega is None and snps + rho <= populations,
    }
    if cause := next((cause for cause, found in faults.items() if found), None):
        raise InputError(cause)
    z = standardise(z) if scale_covariates else z
    signs = None if contrasts is None else np.asarray(contrasts, dtype=np.float64)
    model = Model(
        omega=None if omega is None else check_omega(omega),
        pi_prior=None if pi_prior is None else np.asarray(pi_prior, dtype=np.float64),
        rho=rho,
        diagonal=diagonal,
        beta_range=beta_range,
        inclusion_prior=inclusion_prior,
        ising=ising * (np.diff(np.zeros(snps) if contigs is None else contigs) == 0),
    )
    schedule = Schedule(algorithm, thin=ceil(effort * Schedule().thin))
    runs = Runs(schedule, extras, np.random.default_rng(seed), progress or (lambda text: None))

    fitted, arrays = runs.core(data, model, signs, max_sweeps)
    model = replace(model, omega=fitted["omega"].values, pi_prior=fitted["pi_prior"].values)
    for column, row in enumerate(() if signs is None else signs):
        if not row.all():  # populations coded 0 take no part
            own = runs.core(*_restricted(data, model, row != 0), row[None, row != 0], max_sweeps)[1]
            arrays["contrast"][:, column] = own["contrast"][:, 0]
    if len(z):
        arrays |= _each_covariate(runs, data, model, z, aux and not joint)
    if std:
        found = runs.std(*_restricted(data, replace(model, covariates=z), complete))
        arrays |= {name: _with_all_populations(name, values, complete) for name, values in found.items()}
    if joint:
        arrays |= runs.aux(*_restricted(data, replace(model, covariates=z), complete))
    return fitted, labelled(arrays)


def _data(counts: ArrayLike, pool_sizes: ArrayLike | None, likelihoods: ArrayLike | None) -> Data:
    counts = np.asarray(counts)
    if counts.ndim != 3 or counts.shape[2] != 2 or not counts.size or (counts < 0).any():
        raise InputError("counts must be shaped (SNPs, populations, 2), and none may be negative")
    data = Data(
        counts.astype(np.int64),
        np.zeros(counts.shape[1], dtype=np.int64) if pool_sizes is None else np.asarray(pool_sizes),
        None if likelihoods is None else np.asarray(likelihoods, dtype=np.float64),
    )
    if (data.y_min > data.y_max).any():
        raise InputError("a pool of one chromosome cannot have reads of both alleles")
    return data


def _restricted(data: Data, model: Model, known: NDArray) -> tuple[Data, Model]:
    """The data and model for the populations in `known`. Marginalising the others drops them from Ω."""
    assert model.omega is not None
    covariates = None if model.covariates is None else model.covariates[:, known]
    return data.of(known), replace(model, omega=model.omega[np.ix_(known, known)], covariates=covariates)


def _with_all_populations(name: str, values: NDArray, known: NDArray) -> NDArray:
    """An array over the populations in `known`, extended with NaN for the others."""
    if "samples" not in ARRAYS[name].dimensions:
        return values
    return np.where(known, values[:, np.cumsum(known) - 1], np.nan)


def _each_covariate(runs: Runs, data: Data, model: Model, z: NDArray, aux: bool) -> Arrays:
    """Test each covariate on the populations that have it. Those with the same gaps share a null run."""
    patterns, pattern_of = np.unique(~np.isnan(z), axis=0, return_inverse=True)
    parts = []
    for number, known in enumerate(patterns):
        values = z[pattern_of == number][:, known]
        subset, marginal = _restricted(data, model, known)
        parts.append(runs.one_at_a_time(subset, marginal, values))
        if aux:
            alone = [runs.aux(subset, replace(marginal, covariates=row[None])) for row in values]
            parts[-1] |= join_covariates(alone)
    order = np.argsort(np.argsort(pattern_of, kind="stable"))
    return {name: values[..., order] for name, values in join_covariates(parts).items()}
