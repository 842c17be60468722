"""The config's entries on covariates, findings and clusters, and the kinds of value that keys share."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from baypass_core.names import repeated

Item = TypeVar("Item")


def _listed(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: list[Item]) -> list[Item]:
    if twice := repeated(map(str, values)):
        raise ValueError(f"{twice[0]} is listed twice")
    return values


OneOrMore = Annotated[list[Item], BeforeValidator(_listed), AfterValidator(_distinct)]
Headings = Annotated[OneOrMore[str], Field(min_length=1)]
Share = Annotated[float, Field(ge=0, le=1)]
MinorFrequency = Annotated[float, Field(ge=0, le=0.5)]
Count = Annotated[int, Field(ge=1, strict=True)]


class Section(BaseModel):
    """A part of the config, which refuses unknown keys."""

    # YAML reads a population called 1791 or a contig called 2 as a number.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def _increasing(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("the lower limit must come first")
    return pair


Positive = Annotated[float, Field(gt=0, le=1e6)]
Interval = Annotated[tuple[float, float], AfterValidator(_increasing)]
# These end up in job scripts.
SiteName = Annotated[str, Field(pattern=r"^\w[\w.,:@+-]*$")]


class Ranks(Section):
    """An entry of `covariates` that asks for ranks."""

    rank: Headings = Field(description="Columns to test by their ranks")


class Components(Section):
    """An entry of `covariates` that asks for principal components."""

    pca: Headings = Field(description="Columns to test by their principal components")
    count: Count | None = Field(None, description="Components; by default enough for 90% of the variance")
    name: str = Field("PC", min_length=1, description="The components are called this and a number")


def _form(entry: Any) -> str:
    """Which form an entry is meant to have, so that a message speaks of that form alone."""
    if isinstance(entry, dict | Section):
        return "Ranks" if "rank" in dict(entry) else "Mapping"
    return "Heading"


Heading = Annotated[str, Tag("Heading")]
CovariateEntry = Annotated[
    Heading | Annotated[Ranks, Tag("Ranks")] | Annotated[Components, Tag("Mapping")], Discriminator(_form)
]
# By heading: the values of the group that is +1, and of the group that is −1.
Groups = Annotated[dict[str, tuple[Headings, Headings]], Field(min_length=1), Tag("Mapping")]
ContrastEntry = Annotated[
    Heading | Groups, Discriminator(lambda entry: "Mapping" if isinstance(entry, dict) else "Heading")
]


def headings_of(entry: str | Ranks | Components | dict[str, Any]) -> list[str]:
    """The headings and patterns that an entry names."""
    if isinstance(entry, Ranks | Components):
        return entry.rank if isinstance(entry, Ranks) else entry.pca
    return [entry] if isinstance(entry, str) else list(entry)


def is_pattern(heading: str) -> bool:
    """Whether a column's name holds a wildcard."""
    return "*" in heading or "?" in heading


class SummarySettings(Section):
    """The keys on p-values, loci and regions."""

    fdr: float = Field(
        0.05, gt=0, lt=1, description="False discovery rate of the loci, and also of candidates and regions"
    )
    null_snps: int | None = Field(
        None,
        ge=1_000,
        le=5_000_000,
        description="Null SNPs to simulate for p-values; by default this grows with the data",
    )
    rescale_null: bool = Field(True, description="Fit the null and the WZA windows to the bulk of the genome")
    window_size: int | None = Field(
        None,
        ge=1,
        le=10**10,
        description="Length of WZA windows in base pairs; by default a round length of about 20 SNPs",
    )
    local_score_xi: float = Field(
        1.0, ge=0.5, le=4, description="The −log10 p that a SNP must pass to raise the local score"
    )
    all_figures: bool = Field(
        False, description="Also draw the leading loci and best hits, and save every figure as a PDF too"
    )
    annotation: Path | None = Field(None, description="Genes, as GFF3, GTF or BED, to name and to test")
    future_covariates: Path | list[Path] | dict[str, Path] | None = Field(
        None,
        description="A table like `populations` with the covariates' future values, for genetic offset; "
        "or several, as a list or by the name of each scenario",
    )
    unsampled_sites: Path | None = Field(
        None, description="A table of the present covariates at further sites, which get an offset too"
    )

    @property
    def scenarios(self) -> dict[str, Path]:
        """The tables of future covariates by name. Those without one are called as their files are."""
        given = self.future_covariates or {}
        if isinstance(given, dict):
            return given
        paths = given if isinstance(given, list) else [given]
        by_stem = {Path(path.name.removesuffix(".gz")).stem: path for path in paths}
        return by_stem if len(by_stem) == len(paths) else {str(path): path for path in paths}


class Slurm(Section):
    """What a site may require of every job."""

    account: SiteName | None = Field(None, description="The account that jobs are charged to")
    partition: SiteName | None = Field(None, description="The partition that jobs go to")
    gpu_partition: SiteName | None = Field(None, description="The partition for chunks, with device: cuda")
    qos: SiteName | None = Field(None, description="The quality of service that jobs ask for")
    constraint: str | None = Field(
        None, pattern=r"^[\w.,:@+&|()*\[\]-]+$", description="The features that nodes must have, such as zen3"
    )


class Dask(Section):
    """Where Dask's workers come from."""

    cluster: Literal["local", "slurm"] | None = Field(None, description="Where to start workers")
    scheduler: str | None = Field(None, description="Address of a running scheduler, to use instead")
    workers: int | None = Field(None, ge=1, le=10_000, description="Workers to start")
    threads: int | None = Field(None, ge=1, le=1024, description="Threads for each chunk")
    interface: SiteName | None = Field(None, description="The workers' network on SLURM, such as ib0")

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if self.scheduler and (self.cluster or self.workers):
            raise ValueError("a running scheduler has its own workers, so leave out cluster and workers")
        if self.interface and self.cluster != "slurm":
            raise ValueError("interface needs cluster: slurm")
        return self
