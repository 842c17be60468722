"""`baypass-scan check`: what a run would read, from the tables and the start of the genotypes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from baypass_core.config.run import Config
    from baypass_core.inputs.study import Study


def check(config: Annotated[Path, typer.Argument(help="The config file of a run.")]) -> None:
    """Show how the inputs are understood, without running anything."""
    from baypass_core.config.reading import load_config
    from baypass_core.pipeline.checking import checked_study

    settings = load_config(config)
    study = checked_study(settings)
    for section in (_genotypes(settings, study), _populations(study), _notes(study)):
        if lines := list(section):
            print(*lines, sep="\n", end="\n\n")
    print("No fault found in the tables or at the start of the genotypes.")


def _genotypes(settings: "Config", study: "Study") -> Iterator[str]:
    from baypass_core.inputs.blocks import Reason
    from baypass_core.names import listing
    from baypass_core.pipeline.importing import screen

    yield f"Genotypes: {listing(settings.genotypes)} ({study.format.name})"
    if study.sources[0].header.names is None:
        yield "Its columns have no names, so they are taken to be in the order of the population table."
    if block := next(screen(settings, study, 0), None):
        tally = sorted(Counter(block.reasons.tolist()).items())
        found = ", ".join(f"{count:,} {Reason(reason).name.lower()}" for reason, count in tally)
        yield f"The first {len(block.reasons):,} records, before depth and frequency filters: {found}"
        if Reason.KEPT not in block.reasons:
            yield "None of them is kept. Unless that is meant, check the filters and the contigs' names."
    if not study.samples and not study.pool_sizes.all():
        yield "Allele counts are taken to be chromosomes. If they are reads of a pool, give its pool_size."


def _populations(study: "Study") -> Iterator[str]:
    samples = Counter(study.samples.values())
    columns = [["population", *study.populations], ["data"]]
    for size, has_likelihoods in zip(study.pool_sizes, study.has_likelihoods, strict=True):
        columns[1].append(
            f"pool of {size}" if size else "likelihoods" if has_likelihoods else "allele counts"
        )
    if samples:
        columns.append(["samples", *(str(samples[name]) for name in study.populations)])
    for name, values in zip(study.covariate_names, study.covariates, strict=True):
        columns.append([name, *(f"{value:g}".replace("nan", "NA") for value in values)])
    for name, signs in zip(study.contrast_names, study.contrasts, strict=True):
        columns.append([f"contrast {name}", *map(str, signs)])
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _notes(study: "Study") -> Iterator[str]:
    import numpy as np

    from baypass_core.names import listing

    for name, (low, high) in study.levels.items():
        yield f"{name} compares {high} (high) with {low} (low)."
    for name, values in zip(study.covariate_names, study.covariates, strict=True):
        if np.isnan(values).any():
            yield f"{name} is tested without {listing(np.array(study.populations)[np.isnan(values)])}."
    if study.omega is not None:
        yield "Ω is given, and is symmetric and positive definite."
    for why, names in study.left_out.items():
        yield f"Left out, {why} ({len(names):,}): {listing(names, most=100)}"
