"""The config keys that say what to read and which sites to keep."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticKnownError

from baypass_core.config.sections import (
    ContrastEntry,
    Count,
    CovariateEntry,
    MinorFrequency,
    OneOrMore,
    Section,
    Share,
    headings_of,
    is_pattern,
)
from baypass_core.model.parameters import FIT_SNPS, MAX_COVARIATES
from baypass_core.names import repeated


class Quantile(Section):
    """A limit on depth, given as a quantile."""

    quantile: float = Field(gt=0, lt=1, description="Of each population's own depths")


class Places(Section):
    """Parts of the genome to use."""

    contigs: OneOrMore[str] = Field([], description="Use only these contigs")
    exclude_contigs: OneOrMore[str] = Field([], description="Leave these contigs out")
    regions: Path | None = Field(None, description="BED, GFF3 or GTF file: use only SNPs inside it")
    exclude_regions: Path | None = Field(None, description="BED, GFF3 or GTF file: leave out SNPs inside it")

    @property
    def needs_positions(self) -> bool:
        return bool(self.contigs or self.exclude_contigs or self.regions or self.exclude_regions)


class Filters(Places):
    """Which sites and populations are scanned."""

    exclude_populations: OneOrMore[str] = Field([], description="Leave these populations out")
    min_maf: MinorFrequency = Field(0, description="Least minor allele frequency, over all counts together")
    min_count: Count = Field(1, description="Fewest copies or reads of the minor allele, in all")
    min_depth: Count | Quantile | None = Field(None, description="A population below it counts as missing")
    max_depth: Count | Quantile | None = Field(None, description="A population above it drops the site")
    max_missing: Share | None = Field(
        None, description="Largest share of missing populations; by default 0 with min_depth, otherwise 1"
    )
    error_rate: Annotated[float, Field(ge=0, le=0.1)] | None = Field(
        None, description="Sequencing errors per base; in pools, an allele that they explain is not real"
    )
    keep_failed: bool = Field(False, description="Keep VCF records and calls that failed FILTER or FT")
    keep_paralogues: bool = Field(
        False, description="Keep sites with excess heterozygosity, for clonal or polyploid species"
    )

    @field_validator("min_depth", "max_depth", mode="before")
    @classmethod
    def _not_a_bare_quantile(cls, value: Any) -> Any:
        if isinstance(value, float) and 0 < value < 1:
            raise ValueError(f"write a quantile as {{quantile: {value}}}")
        return value

    @model_validator(mode="after")
    def _depths_in_order(self) -> Self:
        match self.min_depth, self.max_depth:
            case (int(low), int(high)) | (Quantile(quantile=low), Quantile(quantile=high)) if low > high:
                raise ValueError("min_depth is above max_depth")
        return self


class FitSnps(Places):
    """Which of the kept SNPs estimate Ω and the prior of π."""

    count: Count = Field(FIT_SNPS, description="At most this many, evenly spread")
    spacing: int = Field(0, ge=0, description="Least distance between two of them on a contig, in bases")
    min_maf: MinorFrequency = Field(0, description="Least minor allele frequency")
    max_missing: Share = Field(1, description="Largest share of missing populations")


class ContigGroup(Places):
    """A part of the genome with its own Ω: a list of contigs, a BED file, or these keys."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not (self.contigs or self.regions):
            raise ValueError("a group needs contigs or a BED file, as in {X: [chrX]}")
        return self


def _in_full(group: Any) -> Any:
    if isinstance(group, Mapping | ContigGroup):
        return group
    only = group[0] if isinstance(group, list) and len(group) == 1 else group
    is_file = re.search(r"\.(bed|gff3?|gtf)(\.b?gz)?$", str(only), re.IGNORECASE)
    return {"regions": only} if is_file else {"contigs": group}


GroupEntry = Annotated[
    ContigGroup, BeforeValidator(_in_full, json_schema_input_type=ContigGroup | list[str | int] | str | int)
]


class InputSettings(Section):
    """The input files, the columns to test and the filters."""

    genotypes: OneOrMore[Path] = Field(
        min_length=1, description="VCF, sync, PLINK, Beagle, counts, doses or frequencies; or one per contig"
    )
    samples: Path | None = Field(None, description="Table of each sample's population")
    populations: OneOrMore[Path] = Field(
        [],
        validate_default=True,
        description="Table of populations, or several that are joined by name; by default samples",
    )
    positions: OneOrMore[Path] = Field(
        [], description="Each SNP's contig and position, if genotypes has none"
    )
    covariates: OneOrMore[CovariateEntry] = Field(
        [], max_length=MAX_COVARIATES, description="Columns of populations, wildcards, {rank: …} or {pca: …}"
    )
    contrasts: OneOrMore[ContrastEntry] = Field(
        [], max_length=MAX_COVARIATES, description="Columns of populations, or {column: [group, group]}"
    )
    replicates: str | None = Field(
        None, description="Column of populations that names independent repeats: pairs, rivers or lines"
    )
    omega: Path | None = Field(
        None, description="Ω, as a run's omega.tsv or BayPass's mat_omega.out; by default estimated"
    )
    likelihoods: bool | list[str] = Field(
        False, description="Use a VCF's PL or GL instead of GT: true, or a list of populations"
    )
    inbred: bool = Field(False, description="Individuals are inbred lines, counted as one chromosome each")
    filters: Filters = Filters.model_validate({})
    fit_snps: FitSnps = FitSnps.model_validate({})
    contig_groups: dict[str, GroupEntry] | Literal[False] = Field(
        {},
        description="Parts with their own Ω and null, such as {X: [chrX]}. With false, departing contigs "
        "are not looked for either",
    )

    @field_validator("contig_groups", mode="before")
    @classmethod
    def _named_like_files(cls, groups: Any) -> Any:
        if groups is None or groups is False:
            return {} if groups is None else False
        if not isinstance(groups, Mapping):
            raise ValueError("give each group a name, as in {X: [chrX]}")
        for name in groups:
            if not re.fullmatch(r"\w[\w.+-]{0,99}", str(name)):
                raise ValueError(f"{name!r} becomes part of a file's name; use only letters, digits, _ and -")
        if twice := repeated(str(name).casefold() for name in groups):
            raise ValueError(f"{twice[0]} names two groups")
        return groups

    @field_validator("populations")
    @classmethod
    def _or_samples(cls, tables: list[Path], info: ValidationInfo) -> list[Path]:
        if not tables and not info.data.get("samples"):
            raise PydanticKnownError("missing")
        return tables or [info.data["samples"]]

    @property
    def files(self) -> list[Path]:
        """Every file that the settings of a scan name, each once."""
        return self.files_of(type(self).model_fields.keys() - {"outdir", "phylo"})

    def files_of(self, keys: set[str]) -> list[Path]:
        return list(dict.fromkeys(_paths(self.model_dump(include=keys))))

    @property
    def used_columns(self) -> list[str]:
        """The headings that the config asks of the table of populations."""
        named = [*map(headings_of, self.covariates), *map(headings_of, self.contrasts)]
        named += [[self.replicates]] if self.replicates else []
        return [heading for headings in named for heading in headings if not is_pattern(heading)]

    @property
    def table_label(self) -> str:
        """What a message calls the table of populations."""
        return ", ".join(map(str, self.populations))


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _paths(inner)
