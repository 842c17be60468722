"""Which population each column of the genotypes belongs to, and which populations are scanned."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from baypass_core.config.inputs import InputSettings
from baypass_core.errors import InputError
from baypass_core.inputs import populations
from baypass_core.inputs.blocks import Header
from baypass_core.inputs.formats import Format
from baypass_core.inputs.samples import read_samples
from baypass_core.inputs.tables import Table
from baypass_core.model.parameters import MAX_POPULATIONS
from baypass_core.names import listing, repeated


@dataclass
class Join:
    """For each file, the population that each column claims to belong to; None for no claim."""

    claims: list[list[str | None]]
    samples: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)


def _distinct(names: Iterable[str | None]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name is not None]


def join_columns(settings: InputSettings, table: Table, kind: Format, headers: list[Header]) -> Join:
    files = list(zip(settings.genotypes, headers, strict=True))
    if not settings.samples:
        return Join([_own_claims(path, header, table, settings) for path, header in files])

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
    return Join([[samples.get(name) for name in header.names or []] for header in headers], samples, left_out)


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


def choose_populations(settings: InputSettings, table: Table, join: Join) -> list[str]:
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
