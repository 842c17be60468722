"""Whether the genotype files hold what the populations and the options need."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.config.inputs import InputSettings
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Header, Source
from baypass_core.inputs.filters.regions import PlaceFilter
from baypass_core.inputs.formats.registry import BEAGLE, LIKE_VCF, OF_INDIVIDUALS, SYNC, Format
from baypass_core.inputs.formats.vcf_fields import LIKELIHOODS
from baypass_core.inputs.tables.populations import Table, sizes_under
from baypass_core.inputs.tables.positions import read_positions
from baypass_core.inputs.tables.sheets import find_heading
from baypass_core.names import listing

CHROMOSOMES = "chromosomes"


def choose_likelihoods(
    settings: InputSettings, kind: Format, names: list[str], is_pool: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which populations are read from genotype likelihoods."""
    if kind is BEAGLE or not settings.likelihoods:
        return np.full(len(names), kind is BEAGLE)
    if kind not in LIKE_VCF:
        raise InputError(f"likelihoods: only a VCF holds them, or a Beagle file, and this is {kind.name}")
    individuals = [name for name, pool in zip(names, is_pool, strict=True) if not pool]
    wanted = individuals if settings.likelihoods is True else settings.likelihoods
    if not individuals:
        raise InputError("likelihoods: they are for individuals, and every population has a pool_size")
    if unknown := [name for name in wanted if name not in individuals]:
        cause = f"{listing(unknown)} is not among the populations of individuals, {listing(individuals)}"
        raise InputError(f"likelihoods: {cause}")
    return np.isin(names, wanted)


def check_source(source: Source, kind: Format, settings: InputSettings) -> None:
    """Refuse a file that does not hold what its populations need."""

    def refuse(where: NDArray[np.bool_], cause: str, path: Path | str = source.path) -> None:
        if where.any():
            raise InputError(cause.format(listing(np.array(source.populations)[where])), path)

    absent = np.array([not len(columns) for columns in source.members])
    refuse(absent, "this file has no sample of {}; the files must hold the same populations")
    if kind is SYNC:
        refuse(~source.is_pool, "a sync file holds pools, so give a pool_size for {}", settings.table_label)
    if kind in OF_INDIVIDUALS:
        cause = f"{kind.name} files hold individuals, so remove the pool_size of {{}}"
        refuse(source.is_pool, cause, settings.table_label)
    if kind in LIKE_VCF:
        fields = source.header.fields
        if not source.header.has_reads:
            cause = "there is a pool_size for {}, but the VCF has no read counts (AD, or RO and AO)"
            refuse(source.is_pool, cause)
        if not fields.intersection(LIKELIHOODS):
            refuse(source.has_likelihoods, "likelihoods are asked for {}, but the VCF has neither PL nor GL")
        if "GT" not in fields:
            cause = "the VCF has no GT; give a pool_size for {}, or set likelihoods"
            refuse(~source.is_pool & ~source.has_likelihoods, cause)


def sampled_chromosomes(source: Source, table: Table) -> NDArray[np.int32]:
    """For each column of frequencies that have no depths, its population's entry under `chromosomes`."""
    has_column = find_heading(table.headings, [CHROMOSOMES]) is not None
    if source.is_pool.any() or not has_column or any(len(own) > 1 for own in source.members):
        cause = (
            "frequencies need depths, in columns such as NAME_freq and NAME_depth. For individuals, "
            f"a column {CHROMOSOMES} (twice the diploids) in {table.label} may serve instead"
        )
        raise InputError(cause, source.path)
    sizes = np.zeros(source.header.columns, np.int32)
    sizes[np.concatenate(source.members)] = sizes_under(table, CHROMOSOMES, source.populations)
    return sizes


def check_options(
    settings: InputSettings, kind: Format, headers: list[Header], is_pool: NDArray[np.bool_]
) -> None:
    """Refuse options that would be ignored, and read the files that the others name."""
    has_own = headers[0].has_positions
    if len({(header.has_positions, tuple(getattr(header, "sites", ()))) for header in headers}) > 1:
        raise InputError("genotypes: the files must describe their SNPs by the same columns")
    if settings.positions and has_own:
        raise InputError(f"positions: a {kind.name} file has its own")
    if settings.positions and len(settings.positions) != len(headers):
        raise InputError(f"positions: give one file for each of the {len(headers)} genotype files")
    if len({"ref" in next(read_positions(path)) for path in settings.positions}) > 1:
        raise InputError("positions: some of the files have alleles and some do not")
    has_positions = has_own or bool(settings.positions)
    groups = {f"contig_groups.{name}": group for name, group in (settings.contig_groups or {}).items()}
    for section, places in {"filters": settings.filters, "fit_snps": settings.fit_snps, **groups}.items():
        if places.needs_positions and not has_positions:
            raise InputError(f"{section}: contigs and regions need positions")
        PlaceFilter(places)
    if settings.fit_snps.spacing and not has_positions:
        raise InputError("fit_snps: spacing needs positions")
    if settings.filters.keep_failed and kind not in LIKE_VCF:
        raise InputError("filters.keep_failed: only a VCF has a FILTER column")
    if settings.inbred and is_pool.all():
        raise InputError("inbred: it is for individuals, and every population has a pool_size")
    if settings.filters.error_rate is not None and not is_pool.any():
        raise InputError("filters.error_rate: it is for pools, and no population has a pool_size")
