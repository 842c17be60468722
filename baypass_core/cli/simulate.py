"""`baypass-scan simulate`: data under the model, ready to scan."""

import math
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from baypass_core.errors import InputError
from baypass_core.model.parameters import BETA_RANGE, MAX_COUNT, MAX_POOL_SIZE, MAX_POPULATIONS

FOLDER, COUNT, FST, DEPTH = Path("simulated"), 12, 0.05, 50


def simulate(
    folder: Annotated[Path, Argument(help="New folder for the data, the truth and a config.")] = FOLDER,
    snps: Annotated[int, Option(min=1, help="Number of SNPs, monomorphic ones included.")] = 10_000,
    fit: Annotated[
        Path | None, Option(help="The outdir of a run: take its Ω, prior of π, pools and depths.")
    ] = None,
    omega: Annotated[Path | None, Option(help="Matrix file with Ω.")] = None,
    populations: Annotated[
        Path | None, Option(help="Table of populations: names, pool_size, covariates.")
    ] = None,
    population_count: Annotated[
        int | None, Option(min=2, max=MAX_POPULATIONS, help="Number of populations.", show_default=str(COUNT))
    ] = None,
    fst: Annotated[
        float | None, Option(min=1e-6, max=1, help="Without Ω: the drift of each.", show_default=str(FST))
    ] = None,
    pi_prior: Annotated[
        tuple[float, float] | None, Option(help="a and b, the Beta prior of π.", show_default="1 1")
    ] = None,
    depth: Annotated[
        int | None,
        Option(
            min=1, max=MAX_COUNT, help="Chromosomes sampled, or reads of a pool.", show_default=str(DEPTH)
        ),
    ] = None,
    pool_size: Annotated[
        int | None,
        Option(min=1, max=MAX_POOL_SIZE, help="Make all populations pools of this many chromosomes."),
    ] = None,
    covariate: Annotated[list[str] | None, Option(help="A column of --populations; may be repeated.")] = None,
    associated: Annotated[float, Option(min=0, max=1, help="Share of SNPs that each covariate affects.")] = 0,
    beta_range: Annotated[
        tuple[float, float] | None,
        Option(help="Effects are uniform in this range, per SD.", show_default="{} {}".format(*BETA_RANGE)),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seed of the random numbers.")] = 1,
) -> None:
    """Simulate counts or pools under the model, with the truth and a config that scans them."""
    import numpy as np

    from baypass_core.cli import simulated_study
    from baypass_core.inputs.tables.populations import read_table

    low, high = beta_range or BETA_RANGE
    faults = {
        "--fit gives Ω, so it cannot go with --omega or --fst": fit and (omega or fst),
        "--omega and --fst do not go together; keep one": omega and fst,
        "--population-count is only for populations that no file gives": population_count
        and (fit or omega or populations),
        "--covariate needs --populations": covariate and not populations,
        "beside --fit, --populations only serves --covariate": fit and populations and not covariate,
        "--beta-range needs --associated": beta_range and not associated,
        "--beta-range takes two finite numbers, the lower first": not -math.inf < low <= high < math.inf,
    }
    if cause := next((cause for cause, found in faults.items() if found), None):
        raise InputError(cause)

    fitted = simulated_study.design_of_run(fit) if fit else None
    table = read_table(populations, fitted.names if fitted else (), covariate or ()) if populations else None
    design = fitted or simulated_study.given_design(
        omega, table, population_count or COUNT, fst or FST, DEPTH
    )
    if table and covariate:
        design = simulated_study.with_covariates(design, table, covariate)
    design = replace(
        design,
        pi_prior=pi_prior or design.pi_prior,
        depths=np.full((1, len(design.names)), depth) if depth else design.depths,
        pool_sizes=np.full(len(design.names), pool_size) if pool_size else design.pool_sizes,
    )
    simulated_study.write_simulation(folder, design, snps, associated, (low, high), seed)
    typer.echo(f"Wrote {snps:,} SNPs in {len(design.names)} populations to {folder}. To scan them:")
    typer.echo(f"  baypass-scan run {shlex.quote(str(folder / 'config.yaml'))}")
