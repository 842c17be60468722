"""Whether the genotype files hold what the populations and the options need."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.config.inputs import InputSettings
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Source
from baypass_core.inputs.filters.regions import PlaceFilter
from baypass_core.inputs.formats.registry import LFMM, LIKE_VCF, PLINK, SYNC, WITHOUT_POSITIONS, Format
from baypass_core.inputs.formats.vcf_fields import LIKELIHOODS
from baypass_core.inputs.tables.positions import read_positions
from baypass_core.names import listing


def choose_likelihoods(
    settings: InputSettings, kind: Format, names: list[str], is_pool: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which populations are read from genotype likelihoods."""
    if not settings.likelihoods:
        return np.zeros(len(names), bool)
    if kind not in LIKE_VCF:
        raise InputError(f"likelihoods: only a VCF holds them, and the genotypes are {kind.name}")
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
    if kind in (PLINK, LFMM):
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


def check_options(settings: InputSettings, kind: Format, is_pool: NDArray[np.bool_]) -> None:
    """Refuse options that would be ignored, and read the files that the others name."""
    if settings.positions:
        if kind not in WITHOUT_POSITIONS:
            raise InputError(f"positions: a {kind.name} file has its own")
        if len(settings.positions) != (files := len(settings.genotypes)):
            raise InputError(f"positions: give one file for each of the {files} genotype files")
        if len({"ref" in next(read_positions(path)) for path in settings.positions}) > 1:
            raise InputError("positions: some of the files have alleles and some do not")
    has_positions = kind not in WITHOUT_POSITIONS or bool(settings.positions)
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
