"""A study as its tables and the start of its genotypes describe it, with everything joined by name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.config.inputs import InputSettings
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Source
from baypass_core.inputs.formats.registry import (
    COUNTS,
    FREQUENCIES,
    LIKE_VCF,
    OF_POPULATIONS,
    Format,
    format_of,
)
from baypass_core.inputs.suitability import (
    check_options,
    check_source,
    choose_likelihoods,
    sampled_chromosomes,
)
from baypass_core.inputs.tables import joining, populations
from baypass_core.inputs.tables.contig_groups import NamedGroup, read_groups
from baypass_core.inputs.tables.covariates import Covariate, read_contrasts, read_covariates
from baypass_core.inputs.tables.matrices import in_order, read_omega_file
from baypass_core.inputs.tables.numbers import is_missing
from baypass_core.inputs.tables.populations import Table
from baypass_core.model.formulas import contrast_values
from baypass_core.model.replicates import NONE, SHARED, Replicates
from baypass_core.names import composed, folded, listing, repeated


@dataclass(frozen=True)
class Study:
    """The checked inputs of a scan. Arrays have the populations in the order of the table."""

    format: Format
    sources: list[Source]
    populations: list[str]
    # 0 where a population is not a pool.
    pool_sizes: NDArray[np.int32]
    has_likelihoods: NDArray[np.bool_]
    # The population of each sample that is used; empty if the genotypes name populations or nothing.
    samples: dict[str, str]
    covariate_names: list[str]
    # (covariates, populations), not standardised, NaN where missing.
    covariates: NDArray[np.float64]
    covariate_definitions: list[Covariate]
    contrast_names: list[str]
    # (contrasts, populations) of −1, 0 and 1.
    contrasts: NDArray[np.int8]
    # For a contrast or a column of words: what the lower code stands for, then the higher.
    levels: dict[str, list[str]]
    omega: NDArray[np.float64] | None
    # (2, populations) of latitudes and longitudes, if the table has them.
    coordinates: NDArray[np.float64] | None
    # Names by a phrase that says why they are left out.
    left_out: dict[str, list[str]]
    # Which column of each table holds the names, in sentences.
    name_columns: list[str]
    # Each population is one individual of a VCF or PLINK file.
    single_individuals: bool
    groups: list[NamedGroup]
    replicates: Replicates | None = None
    replicate_names: Sequence[str] = ()

    @property
    def left_out_unit(self) -> str:
        """What a leave-one-out test leaves out in turn."""
        return "replicate" if self.replicates else "population"

    @property
    def replicate_members(self) -> list[list[int]]:
        """Each replicate's populations, with the founders that all share."""
        labels = self.replicates.labels if self.replicates else ()
        return [
            np.flatnonzero(np.isin(labels, (own, SHARED))).tolist()
            for own in range(len(self.replicate_names))
        ]

    @property
    def tested_contrasts(self) -> NDArray[np.int8]:
        """The contrasts as the scan takes them: with replicates, only in those that hold both groups."""
        if self.replicates is None:
            return self.contrasts
        used = [self.replicates.takes_part(contrast_values(signs)) for signs in self.contrasts]
        return (self.contrasts * np.reshape(used, self.contrasts.shape)).astype(np.int8)

    @property
    def assumptions(self) -> list[str]:
        """What cannot be checked, and changes every result if it is wrong."""
        return [*self._about_pools(), *(group.note for group in self.groups if group.note)]

    def _about_pools(self) -> list[str]:
        if self.single_individuals and self.sources[0].header.has_reads:
            return ["Each sample is taken to be one individual. If they are pools, give their pool_size."]
        if self.format not in (COUNTS, FREQUENCIES) or self.pool_sizes.all():
            return []
        others = listing(np.array(self.populations)[self.pool_sizes == 0])
        counts = f"Counts of {others}" if self.pool_sizes.any() else "Counts"
        return [f"{counts} are taken to be chromosomes. If they are reads of pools, give their pool_size."]


def read_study(settings: InputSettings) -> Study:
    """Read the tables and the start of the genotypes, and refuse all that they show to be wrong."""
    known = joining.possible_names(settings)
    kind = _common_format(settings.genotypes, known)
    headers = [kind.read_header(path, known) for path in settings.genotypes]
    headers = [replace(header, names=header.names and composed(header.names)) for header in headers]
    join = joining.join_columns(settings, kind, headers)
    table = join.table
    names = joining.choose_populations(settings, join)
    if kind in LIKE_VCF and not settings.samples:
        joining.check_individuals(table, headers[0], names)
    pool_sizes = populations.pool_sizes(table, names)
    has_likelihoods = choose_likelihoods(settings, kind, names, pool_sizes > 0)

    place = {name: j for j, name in enumerate(names)}
    sources = []
    for path, header, homes in zip(settings.genotypes, headers, join.memberships, strict=True):
        owners = np.array([place.get(home or "", -1) for home in homes])
        members = [np.flatnonzero(owners == j) for j in range(len(names))]
        source = Source(path, header, names, members, pool_sizes > 0, has_likelihoods)
        check_source(source, kind, settings)
        sources.append(replace(source, keep_failed=settings.filters.keep_failed, inbred=settings.inbred))
    check_options(settings, kind, headers, pool_sizes > 0)
    groups = read_groups(settings, join, names, pool_sizes, headers)
    for i, positions in enumerate(settings.positions or [None] * len(sources)):
        ploidies = tuple(group.ploidies[i] for group in groups if group.ploidies)
        sources[i] = replace(sources[i], positions=positions, ploidies=ploidies)
        if kind is FREQUENCIES and "DP" not in headers[i].fields:
            sources[i] = replace(sources[i], chromosomes=sampled_chromosomes(sources[i], table))

    definitions, covariates = read_covariates(table, settings.covariates, names)
    contrasts = read_contrasts(table, settings.contrasts, names)
    # A column of words has two values.
    columns = (pair for one in definitions for pair in zip(one.headings, one.present, strict=True))
    headings = [heading for heading, values in columns if np.isin(values[np.isfinite(values)], (0, 1)).all()]
    words = {heading: populations.levels(table, heading, names) for heading in headings}
    tested = dict(zip((one.name for one in definitions), covariates, strict=True))
    tested |= {one.name: contrast_values(one.signs) for one in contrasts}
    design = _read_replicates(table, settings.replicates, names, tested) if settings.replicates else {}
    return Study(
        **design,
        format=kind,
        sources=sources,
        populations=names,
        pool_sizes=pool_sizes,
        has_likelihoods=has_likelihoods,
        samples={sample: name for sample, name in join.samples.items() if name in place},
        covariate_names=[one.name for one in definitions],
        covariates=covariates,
        covariate_definitions=definitions,
        contrast_names=[one.name for one in contrasts],
        contrasts=np.array([one.signs for one in contrasts], np.int8).reshape(-1, len(names)),
        levels={heading: pair for heading, pair in words.items() if pair}
        | {c.name: c.levels for c in contrasts},
        omega=_read_omega(settings.omega, table, kind, sources[0]) if settings.omega else None,
        coordinates=populations.coordinates(table, names),
        left_out={why: listed for why, listed in join.left_out.items() if listed},
        name_columns=join.name_columns,
        groups=groups,
        single_individuals=kind not in OF_POPULATIONS
        and not (settings.samples or pool_sizes.any())
        and all(len(columns) == 1 for columns in sources[0].members),
    )


def _read_replicates(
    table: Table, heading: str, names: list[str], tested: dict[str, NDArray]
) -> dict[str, Any]:
    """The study's fields on replicates. A founder that all of them share is marked `all`."""
    cells, spellings = table.cells(heading, names), dict[str, str]()
    for cell in cells:
        if not is_missing(cell) and folded(cell) != "all":
            spellings.setdefault(folded(cell), cell)
    known, codes = list(spellings.values()), {key: number for number, key in enumerate(spellings)}
    replicates = Replicates(np.array([(codes | {"all": SHARED}).get(folded(cell), NONE) for cell in cells]))
    for name, z in tested.items():
        if (varying := replicates.slope_weights(z).any(axis=1).sum()) < 2:
            raise InputError(
                f"replicates: {name} varies within {varying} of the {len(known)} replicates in {heading}, "
                "but a parallel response needs two. If they share a founder, write all in its row",
                table.label,
            )
    return {"replicates": replicates, "replicate_names": known}


def _common_format(paths: list[Path], known: set[str]) -> Format:
    kind, *others = kinds = dict.fromkeys(format_of(path, known) for path in paths)
    if others:
        names = listing(one.name for one in kinds)
        raise InputError(f"genotypes: the files must share one format, but they are {names}")
    if twice := repeated([str(path.resolve()) for path in paths]):
        raise InputError(f"genotypes: {twice[0]} is listed twice")
    return kind


def _read_omega(path: Path, table: Table, kind: Format, source: Source) -> NDArray[np.float64]:
    names, omega = read_omega_file(path)
    if names is None:
        names = table.names if len(omega) == len(table.names) else source.populations
        if len(omega) != len(names):
            raise InputError(f"Ω has {len(omega)} rows, but there are {len(names)} populations", path)
        columns = np.concatenate(source.members)
        if kind in (COUNTS, FREQUENCIES) and (np.diff(columns) < 0).any():
            cause = (
                f"Ω has no names, and {table.label} and {source.path} order the populations differently; "
                "add the names as a header and a first column"
            )
            raise InputError(cause, path)
    return in_order(omega, names, source.populations, path)
