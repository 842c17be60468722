"""A study as its tables and the start of its genotypes describe it, with everything joined by name."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import matrices, populations
from baypass_core.inputs.blocks import Header, Source
from baypass_core.inputs.formats import COUNTS, PLINK, SYNC, VCF, Format, format_of
from baypass_core.inputs.positions import Positions
from baypass_core.inputs.regions import PlaceFilter
from baypass_core.inputs.settings import InputSettings
from baypass_core.inputs.tables import Table, read_samples, read_table, repeated
from baypass_core.inputs.text import composed, listing
from baypass_core.model.parameters import MAX_POPULATIONS


@dataclass(frozen=True)
class Study:
    """Every array has the populations in the order of `populations`, which is that of the table."""

    format: Format
    sources: list[Source]
    populations: list[str]
    # 0 where a population is not a pool.
    pool_sizes: NDArray[np.int32]
    has_likelihoods: NDArray[np.bool_]
    # The population of each sample that is used; empty if the genotypes name populations or nothing.
    samples: dict[str, str]
    covariate_names: list[str]
    # (covariates, populations) as in the table, NaN where missing.
    covariates: NDArray[np.float64]
    contrast_names: list[str]
    # (contrasts, populations) of −1, 0 and 1.
    contrasts: NDArray[np.int8]
    # For a column of words: the one coded low, then the one coded high.
    levels: dict[str, list[str]]
    omega: NDArray[np.float64] | None
    # Names by a phrase that says why they are left out.
    left_out: dict[str, list[str]]


@dataclass
class _Join:
    """For each file, the population that each column claims to belong to; None for no claim."""

    claims: list[list[str | None]]
    samples: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)


def read_study(settings: InputSettings) -> Study:
    """Raise InputError for everything that can be found without reading the genotypes through."""
    table = read_table(settings.populations)
    kind = _common_format(settings.genotypes)
    headers = [kind.read_header(path, table.rows) for path in settings.genotypes]
    headers = [replace(header, names=header.names and composed(header.names)) for header in headers]
    join = _join_columns(settings, table, kind, headers)
    names = _choose_populations(settings, table, join)
    pool_sizes = populations.pool_sizes(table, names)
    has_likelihoods = _choose_likelihoods(settings, kind, names, pool_sizes > 0)

    place = {name: j for j, name in enumerate(names)}
    sources = []
    for path, header, claims in zip(settings.genotypes, headers, join.claims, strict=True):
        owners = np.array([place.get(claim or "", -1) for claim in claims])
        members = [np.flatnonzero(owners == j) for j in range(len(names))]
        source = Source(path, header, names, members, pool_sizes > 0, has_likelihoods)
        _check_source(source, kind, settings)
        sources.append(replace(source, keep_failed=settings.filters.keep_failed))
    _check_options(settings, kind, pool_sizes > 0)
    if settings.positions:
        sources = [replace(s, positions=path) for s, path in zip(sources, settings.positions, strict=True)]

    covariates = [populations.covariate(table, heading, names) for heading in settings.covariates]
    contrasts = [populations.contrast(table, heading, names) for heading in settings.contrasts]
    words = {h: populations.levels(table, h, names) for h in [*settings.covariates, *settings.contrasts]}
    return Study(
        format=kind,
        sources=sources,
        populations=names,
        pool_sizes=pool_sizes,
        has_likelihoods=has_likelihoods,
        samples={sample: name for sample, name in join.samples.items() if name in place},
        covariate_names=list(settings.covariates),
        covariates=np.array(covariates, np.float64).reshape(-1, len(names)),
        contrast_names=list(settings.contrasts),
        contrasts=np.array(contrasts, np.int8).reshape(-1, len(names)),
        levels={heading: pair for heading, pair in words.items() if pair},
        omega=_read_omega(settings.omega, table, kind, sources[0]) if settings.omega else None,
        left_out={why: listed for why, listed in join.left_out.items() if listed},
    )


def _distinct(names: Iterable[str | None]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name is not None]


def _common_format(paths: list[Path]) -> Format:
    kinds = _distinct(format_of(path).name for path in paths)
    if len(kinds) > 1:
        raise InputError(f"genotypes: the files must share one format, but they are {listing(kinds)}")
    if twice := repeated([str(path.resolve()) for path in paths]):
        raise InputError(f"genotypes: {twice[0]} is listed twice")
    return format_of(paths[0])


def _join_columns(settings: InputSettings, table: Table, kind: Format, headers: list[Header]) -> _Join:
    files = list(zip(settings.genotypes, headers, strict=True))
    if not settings.samples:
        return _Join([_own_claims(path, header, table, settings) for path, header in files])

    for path, header in files:
        if header.names is None:
            raise InputError(f"samples is given, but this {kind.name} file names no samples", path)
        if twice := repeated(header.names):
            raise InputError(f"sample {twice[0]} is listed twice", path)
    genotyped = dict.fromkeys(name for header in headers for name in header.names or [])
    members = read_samples(settings.samples, genotyped)
    samples = {name: members[name] for name in genotyped if name in members}
    if not samples:
        cause = f"its first column, with {listing(members)}, has none of the samples {listing(genotyped)}"
        raise InputError(cause, settings.samples)
    # Beside mapped individuals, a pool may go by its population's name.
    unmapped = [name for name in genotyped if name not in members and name in table.rows]
    samples |= {
        name: name
        for name, size in zip(unmapped, populations.pool_sizes(table, unmapped), strict=True)
        if size
    }
    left_out = {
        "samples that are not in the sample map": [name for name in genotyped if name not in samples],
        "samples without genotypes": [name for name in members if name not in genotyped],
    }
    return _Join(
        [[samples.get(name) for name in header.names or []] for header in headers], samples, left_out
    )


def _own_claims(path: Path, header: Header, table: Table, settings: InputSettings) -> list[str | None]:
    """Without a sample map, a column is a population: by its name, or else by its place."""
    if header.names is None:
        if header.columns != len(table.rows):
            cause = (
                f"the table has {len(table.rows)} populations, but {path} has {header.columns}; "
                "that file has no names, so the table must list exactly its columns, in their order"
            )
            raise InputError(cause, table.path)
        return list(table.names)
    if header.families is None and (twice := repeated(header.names)):
        raise InputError(f"{twice[0]} is listed twice", path)
    claims = header.families or header.names
    if not any(name in table.rows for name in claims):
        cause = (
            f"none of its names ({listing(_distinct(claims))}) is a population of {settings.populations} "
            f"({listing(table.names)}); set samples to a table of sample and population"
        )
        raise InputError(cause, path)
    return list(claims)


def _choose_populations(settings: InputSettings, table: Table, join: _Join) -> list[str]:
    genotyped = dict.fromkeys(_distinct(claim for claims in join.claims for claim in claims))
    excluded = settings.filters.exclude_populations
    if unknown := [name for name in excluded if name not in table.rows and name not in genotyped]:
        cause = f"there is no population {listing(unknown)}; the table has {listing(table.names)}"
        raise InputError(f"filters.exclude_populations: {cause}")
    only_table = [name for name in table.names if name not in genotyped and name not in excluded]
    only_genotypes = [name for name in genotyped if name not in table.rows and name not in excluded]
    if only_table and only_genotypes:
        cause = (
            f"names do not match: only this table has {listing(only_table)}, and only "
            f"{settings.samples or settings.genotypes[0]} has {listing(only_genotypes)}; "
            "correct the spelling, or list them under filters.exclude_populations"
        )
        raise InputError(cause, table.path)
    join.left_out |= {
        "populations without genotypes": only_table,
        "populations that are not in the table": only_genotypes,
        "populations excluded by the config": list(excluded),
    }
    names = [name for name in table.names if name in genotyped and name not in excluded]
    if not 2 <= len(names) <= MAX_POPULATIONS:
        cause = f"a scan takes 2 to {MAX_POPULATIONS:,} populations with genotypes, not {len(names):,}"
        raise InputError(cause, table.path)
    return names


def _choose_likelihoods(
    settings: InputSettings, kind: Format, names: list[str], is_pool: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    if not settings.likelihoods:
        return np.zeros(len(names), bool)
    if kind is not VCF:
        raise InputError(f"likelihoods: only a VCF holds them, and the genotypes are {kind.name}")
    individuals = [name for name, pool in zip(names, is_pool, strict=True) if not pool]
    wanted = individuals if settings.likelihoods is True else settings.likelihoods
    if not individuals:
        raise InputError("likelihoods: they are for individuals, and every population has a pool_size")
    if unknown := [name for name in wanted if name not in individuals]:
        cause = f"{listing(unknown)} is not among the populations of individuals, {listing(individuals)}"
        raise InputError(f"likelihoods: {cause}")
    return np.isin(names, wanted)


def _check_source(source: Source, kind: Format, settings: InputSettings) -> None:
    """Refuse a file that does not hold what its populations need."""

    def refuse(where: NDArray[np.bool_], cause: str, path: Path = source.path) -> None:
        if where.any():
            raise InputError(cause.format(listing(np.array(source.populations)[where])), path)

    absent = np.array([not len(columns) for columns in source.members])
    refuse(absent, "this file has no sample of {}; the files must hold the same populations")
    if kind is SYNC:
        refuse(~source.is_pool, "a sync file holds pools, so give a pool_size for {}", settings.populations)
    if kind is PLINK:
        refuse(
            source.is_pool,
            "a PLINK file holds individuals, so remove the pool_size of {}",
            settings.populations,
        )
    if kind is VCF:
        fields = source.header.fields
        if not settings.samples:
            cause = "give a pool_size for {} if they are pools, or set samples if the VCF holds individuals"
            refuse(~source.is_pool, cause, settings.populations)
        if "AD" not in fields and not {"RO", "AO"} <= fields:
            refuse(
                source.is_pool,
                "there is a pool_size for {}, but the VCF has no read counts (AD, or RO and AO)",
            )
        if not {"PL", "GL"} & fields:
            refuse(source.has_likelihoods, "likelihoods are asked for {}, but the VCF has neither PL nor GL")
        if "GT" not in fields:
            cause = "the VCF has no GT; give a pool_size for {}, or set likelihoods"
            refuse(~source.is_pool & ~source.has_likelihoods, cause)


def _check_options(settings: InputSettings, kind: Format, is_pool: NDArray[np.bool_]) -> None:
    """Refuse options that would be ignored, and read the files that the others name."""
    if settings.positions:
        if kind is not COUNTS:
            raise InputError(f"positions: a {kind.name} file has its own")
        if len(settings.positions) != len(settings.genotypes):
            raise InputError(
                f"positions: give one file for each of the {len(settings.genotypes)} counts files"
            )
        files = zip(settings.positions, settings.genotypes, strict=True)
        if len({Positions(*pair).take(1)[2] is None for pair in files}) > 1:
            raise InputError("positions: some of the files have alleles and some do not")
    has_positions = kind is not COUNTS or bool(settings.positions)
    for section, places in (("filters", settings.filters), ("fit_snps", settings.fit_snps)):
        if places.needs_positions and not has_positions:
            raise InputError(f"{section}: contigs and regions need positions")
        PlaceFilter(places)
    if settings.fit_snps.spacing and not has_positions:
        raise InputError("fit_snps: spacing needs positions")
    if settings.filters.keep_failed and kind is not VCF:
        raise InputError("filters.keep_failed: only a VCF has a FILTER column")
    if settings.filters.error_rate is not None and not is_pool.any():
        raise InputError("filters.error_rate: it is for pools, and no population has a pool_size")


def _read_omega(path: Path, table: Table, kind: Format, source: Source) -> NDArray[np.float64]:
    names, omega = matrices.read_omega_file(path)
    if names is None:
        names = table.names if len(omega) == len(table.rows) else source.populations
        if len(omega) != len(names):
            raise InputError(f"Ω has {len(omega)} rows, but there are {len(names)} populations", path)
        columns = np.concatenate(source.members)
        if kind is COUNTS and (np.diff(columns) < 0).any():
            cause = (
                f"Ω has no names, and {table.path} and {source.path} order the populations differently; "
                "add the names as a header and a first column"
            )
            raise InputError(cause, path)
    return matrices.in_order(omega, names, source.populations, path)
