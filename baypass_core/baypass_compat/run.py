"""One BayPass run in one process: fit, scan, and write the files that BayPass would."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from rich.progress import Progress

from baypass_core import __version__
from baypass_core.baypass_compat.flags import Flags
from baypass_core.baypass_compat.inputs import Inputs, read_inputs
from baypass_core.first_pass.fit import fit
from baypass_core.inference.aux import fit_joint_inclusion, inclusion_arrays, under_aux
from baypass_core.inference.scaled import scaled_statistics
from baypass_core.inference.scan import scan
from baypass_core.kernels.compiler import announcing_compilation
from baypass_core.model.arrays import Arrays
from baypass_core.model.parameters import spread, standardise
from baypass_core.report.baypass import BayPassFiles, under_std
from baypass_core.stores.arguments import arrays_of

# A scan's default chain is enough for means. The columns of posterior SDs need about 1,000 draws to be as
# precise as BayPass's. STD draws twice as many by itself, and under AUX more would slow the Bayes factors.
CORE_EFFORT, STD_EFFORT, AUX_EFFORT = 6, 3, 1


def run(flags: Flags, command: str, progress: Progress) -> None:
    """Do what the flags ask, and write the files and the log into the working directory."""
    started = time.monotonic()
    inputs = read_inputs(flags)
    files = BayPassFiles(Path(), flags.outprefix)
    log_path = files.path("baypass.log")
    log_path.parent.mkdir(parents=True, exist_ok=True)
    with log_path.open("w", encoding="utf-8", buffering=1) as log:

        def say(text: str) -> None:
            log.write(f"{text}\n")
            progress.console.print(text)

        log.write(f"{command}\n")
        say("n_baypass {}: {:,} SNPs in {} populations".format(__version__, *inputs.counts.shape))
        if flags.without_effect:
            say(f"Accepted without effect, as this sampler needs no tuning: {' '.join(flags.without_effect)}")
        if flags.effort > 1:
            say(f"-nval and -thin: chains are {flags.effort:g} times the default length")
        with announcing_compilation(progress.console.print):
            fitted = _fit(flags, inputs, progress, say)
            arrays = _scan(flags, inputs, fitted, progress, say)
        _write(flags, inputs, fitted, arrays, files)
        say(f"Wrote {files.path('*')} in {time.monotonic() - started:.1f} s")


def _fit(flags: Flags, inputs: Inputs, progress: Progress, say: Callable[[str], None]) -> xr.Dataset:
    task = progress.add_task("Fitting", total=None)
    fitted = fit(
        inputs.counts,
        pool_sizes=inputs.pool_sizes,
        likelihoods=inputs.likelihoods,
        omega=inputs.omega,
        pi_prior=flags.betapiprior if flags.setpibetapar else None,
        rho=flags.rho,
        diagonal=flags.nicholsonprior,
        structured=False,
        seed=flags.seed,
        threads=flags.nthreads,
        effort=flags.effort,
        keep_draws=flags.print_omega_samples,
        progress=lambda text: progress.update(task, description=f"Fitting: {text}"),
    )
    progress.remove_task(task)
    if fitted["rhat"].size:
        rhat, ess = fitted["rhat"].values.max(), fitted["ess"].values.min()
        say(f"Fit: {fitted.sweeps:,} sweeps, R-hat at most {rhat:.3f}, ESS at least {ess:.0f}")
    return fitted


def _scan(
    flags: Flags, inputs: Inputs, fitted: xr.Dataset, progress: Progress, say: Callable[[str], None]
) -> Arrays:
    counts, likelihoods = inputs.counts, inputs.likelihoods
    model: dict[str, Any] = {
        "omega": fitted["omega"].values,
        "pi_prior": fitted["pi_prior"].values,
        "covariates": inputs.covariates,
        "pool_sizes": inputs.pool_sizes,
        "seed": flags.seed,
        "threads": flags.nthreads,
        "beta_range": (flags.minbeta, flags.maxbeta),
        "scale_covariates": not flags.nocovscaling,
    }
    joint_inclusion = None
    if flags.auxmodel and inputs.covariates is not None and len(inputs.covariates) > 1:
        if flags.isingbeta:
            say("Under -isingbeta the covariates are fitted one at a time, not jointly")
        else:
            some = spread(len(counts))
            joint_inclusion = fit_joint_inclusion(
                counts[some],
                likelihoods=None if likelihoods is None else likelihoods[some],
                rows=some + 1,
                prior=flags.auxPbetaprior,
                **model,
            )
    model_effort = AUX_EFFORT if flags.auxmodel else STD_EFFORT if flags.covmcmc else CORE_EFFORT
    task = progress.add_task("Scanning", total=len(counts))
    result = scan(
        counts,
        likelihoods=likelihoods,
        contrasts=inputs.contrasts,
        std=flags.covmcmc or flags.auxmodel,
        joint_inclusion=joint_inclusion,
        extras=[
            "correlations",
            *([] if inputs.pool_sizes is None else ["pool_counts"]),
            *(["deviance"] if likelihoods is None else []),
        ],
        effort=flags.effort * model_effort,
        bf_effort=0 if flags.covmcmc or joint_inclusion is not None else flags.effort,
        progress=lambda snps: progress.advance(task, snps),
        **model,
    )
    arrays = arrays_of(result)
    if flags.auxmodel:
        # BayPass weighs a pair that agrees by e^b and one that does not by e^−b, which comes to e^2b.
        columns = list(inclusion_arrays(arrays, prior=flags.auxPbetaprior, ising=2 * flags.isingbeta))
        arrays |= {name: np.stack([each[name] for each in columns], axis=-1) for name in columns[0]}
    return arrays | {"row": np.arange(len(counts)) + 1}


def _write(flags: Flags, inputs: Inputs, fitted: xr.Dataset, arrays: Arrays, files: BayPassFiles) -> None:
    if inputs.omega is None:
        files.omega(fitted)
    if not flags.setpibetapar:
        files.pi_prior(fitted)
    if inputs.contrasts is not None:
        files.contrasts(arrays | scaled_statistics(arrays["standardised"], inputs.contrasts))
    if inputs.covariates is not None and not flags.nocovscaling:
        files.covariates(standardise(inputs.covariates))
    if flags.auxmodel:
        files.aux(arrays, flags.auxPbetaprior)
        arrays = under_aux(arrays)
    elif flags.covmcmc:
        files.std(arrays)
        arrays = under_std(arrays)
    elif inputs.covariates is not None:
        files.one_at_a_time(arrays)
    files.frequencies(arrays | scaled_statistics(arrays["standardised"]), per_population=True)
