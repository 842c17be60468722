"""Before any job runs: all that can be found wrong with a study, and a preview of what would be read."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Reason, dropping_cautions, tally_in_words
from baypass_core.inputs.filters.missingness import Missingness
from baypass_core.inputs.formats.matrix import Matrix
from baypass_core.inputs.importing import filtered_blocks
from baypass_core.inputs.study import Study, read_study
from baypass_core.inputs.tables.annotation import check_contigs, read_genes
from baypass_core.inputs.tables.covariates import Component, check_independent
from baypass_core.inputs.tables.future import read_scenarios
from baypass_core.names import listing


def checked_study(config: Config) -> Study:
    """The study that a config describes, or an InputError."""
    study = read_study(config)
    gaps = np.isnan(study.covariates).any(axis=1)
    if gaps.any() and ("std" in config.models or config.joint_aux):
        names = listing(np.array(study.covariate_names)[gaps])
        cause = f"std and joint_aux fit all covariates together, so {names} needs a value"
        raise InputError(f"{cause} for every population", config.table_label)
    if "std" in config.models:
        check_independent(study.covariate_names, study.covariates, config.table_label)
    if "pool_counts" in config.extras and not (study.pool_sizes.any() or study.has_likelihoods.any()):
        raise InputError("extras: pool_counts needs pools or genotype likelihoods")
    _check_findings(config, study)
    return study


def _check_findings(config: Config, study: Study) -> None:
    """Refuse the settings of the findings that would otherwise fail at the very end, or be ignored."""
    if not (study.sources[0].header.has_positions or config.positions):
        for key in ("annotation", "window_size", "local_score_xi"):
            if getattr(config, key) != Config.model_fields[key].default:
                raise InputError(f"{key}: needs positions")
    if config.annotation:
        _check_annotation(study, config.annotation)
    if config.future_covariates:
        if not config.covariates:
            raise InputError("future_covariates: needs covariates")
        if (~np.isnan(study.covariates).any(axis=0)).sum() < 2:
            raise InputError("future_covariates: needs two populations that have all the covariates")
        read_scenarios(config, study)
    elif config.unsampled_sites:
        raise InputError("unsampled_sites: needs future_covariates")


def _check_annotation(study: Study, path: Path) -> None:
    """Read the genotypes as far as a contig that has genes, which is nearly always the first."""
    genes, contigs = read_genes(path), dict[str, None]()
    annotated = set(genes["contig"].unique())
    for block in (block for source in study.sources for block in study.format.read_blocks(source)):
        assert block.contigs is not None
        contigs |= (own := dict.fromkeys(block.contigs.unique(maintain_order=True)))
        if not annotated.isdisjoint(own):
            return
    check_contigs(genes, contigs, path)


def preview(config: Config) -> str:
    """What `baypass-scan check` prints: how the tables and the first genotypes are understood."""
    study = checked_study(config)
    paragraphs = ["\n".join(_genotypes(config, study)), _populations(study), "\n".join(_notes(study))]
    return "\n\n".join(
        [*filter(None, paragraphs), "No fault found in the tables or at the start of the genotypes."]
    )


def _genotypes(settings: Config, study: Study) -> Iterator[str]:
    yield f"Genotypes: {listing(settings.genotypes)} ({study.format.name})"
    if isinstance(header := study.sources[0].header, Matrix) and header.leading:
        yield f"Its columns that hold no genotypes are {listing(map(repr, header.leading), most=30)}."
    if header.names is None:
        table = "sample map" if settings.samples else "population table"
        yield f"Its columns have no names, so they are taken to be in the order of the {table}."
    if block := next(filtered_blocks(settings, study, 0), None):
        tally = {Reason(code).name.lower(): count for code, count in enumerate(np.bincount(block.reasons))}
        found = tally_in_words(tally)
        yield f"The first {len(block.reasons):,} records, before depth and frequency filters: {found}"
        if Reason.KEPT not in block.reasons:
            yield "None of them is kept. Unless that is meant, check the filters and the contigs' names."
        if block.fault:
            yield f"The first malformed record is {block.fault}."
        missing = Missingness()
        missing.add_block(block, study.sources[0])
        kept = tally.pop("kept")
        yield from filter(None, [block.note, missing.in_words(), *dropping_cautions(tally, kept)])
    yield from study.assumptions


def _populations(study: Study) -> str:
    kinds = zip(study.pool_sizes, study.has_likelihoods, strict=True)
    columns = [
        ["population", *study.populations],
        [
            "data",
            *(f"pool of {size}" if size else "likelihoods" if gl else "allele counts" for size, gl in kinds),
        ],
    ]
    if samples := Counter(study.samples.values()):
        columns.append(["samples", *(str(samples[name]) for name in study.populations)])
    for name, values in zip(study.covariate_names, study.covariates, strict=True):
        columns.append([name, *(f"{value:g}".replace("nan", "NA") for value in values)])
    for name, signs in zip(study.contrast_names, study.contrasts, strict=True):
        columns.append([f"contrast {name}", *map(str, signs)])
    return tabulate(zip(*columns, strict=True), tablefmt="plain", disable_numparse=True)


def _notes(study: Study) -> Iterator[str]:
    yield from study.name_columns
    if study.single_individuals:
        yield "Each individual is a population of its own. To group them, set samples."
    for name, (low, high) in study.levels.items():
        yield f"{name} compares {high} (+) with {low} (−)."
    for one in study.covariate_definitions:
        if isinstance(one, Component):
            heaviest = np.argsort(-np.abs(one.loadings), kind="stable")
            loadings = listing((f"{one.headings[i]} {one.loadings[i]:+.2f}" for i in heaviest), most=5)
            yield f"{one.name} holds {one.variance_share:.0%} of the variance. Its loadings: {loadings}."
    for name, values in zip(study.covariate_names, study.covariates, strict=True):
        if np.isnan(values).any():
            yield f"{name} is tested without {listing(np.array(study.populations)[np.isnan(values)])}."
    if study.omega is not None:
        yield "Ω is given, and is symmetric and positive definite."
    for why, names in study.left_out.items():
        yield f"Left out, {why} ({len(names):,}): {listing(names, most=100)}"
