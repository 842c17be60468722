"""All keys of a run's config, and which of them go together."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from baypass_core.config.inputs import InputSettings
from baypass_core.config.phylo import PhyloSettings
from baypass_core.config.sections import (
    Dask,
    Interval,
    OneOrMore,
    Positive,
    Slurm,
    SummarySettings,
    is_pattern,
)
from baypass_core.model.parameters import BETA_RANGE, INCLUSION_PRIOR, MAX_EFFORT, MAX_ISING, MAX_SWEEPS


class Config(SummarySettings, InputSettings):
    """The settings of a genome scan."""

    model_config = ConfigDict(allow_inf_nan=False)

    models: OneOrMore[Literal["std", "aux"]] = Field(
        [], description="std: all covariates in one regression. aux: inclusion probabilities"
    )
    pi_prior: tuple[Positive, Positive] | None = Field(
        None, description="a and b, the Beta prior of π; by default estimated"
    )
    rho: int = Field(1, ge=1, le=10**6, description="Degrees of freedom of Ω's Wishart prior")
    diagonal_omega: bool = Field(False, description="Populations drift independently (Nicholson's model)")
    neutral_omega: bool = Field(
        True, description="Learn patterns of selection, test them and keep them out of Ω; false: BayPass's Ω"
    )
    beta_range: Interval = Field(
        BETA_RANGE, description="Limits of β's uniform prior, per SD of the covariate"
    )
    inclusion_prior: tuple[Positive, Positive] = Field(
        INCLUSION_PRIOR, description="Beta prior of AUX's P, the genome-wide inclusion rate"
    )
    joint_aux: bool = Field(False, description="Fit all covariates together under AUX")
    ising: float = Field(
        0, ge=0, le=MAX_ISING, description="b: AUX weighs each pair of agreeing neighbours by e^b"
    )
    extras: OneOrMore[Literal["correlations", "pool_counts", "deviance"]] = Field(
        [], description="More arrays for scan.zarr; baypass_files implies correlations, deviance adds DIC.out"
    )
    baypass_files: Literal["none", "summaries", "all"] = Field(
        "none", description="What to write in BayPass's layouts; all adds the per-population file"
    )

    seed: int = Field(
        1,
        ge=0,
        lt=2**63,
        description="On one type of CPU it fixes every digit, whatever the chunks, threads and executor",
    )
    effort: float = Field(
        1,
        ge=0.25,
        le=MAX_EFFORT,
        description="4 aims at half the Monte Carlo errors, for four times the work",
    )
    max_sweeps: int = Field(
        MAX_SWEEPS, ge=100, description="The run fails if the first pass has not converged by then"
    )
    sampler: Literal["fast", "paper"] = Field(
        "fast", description="paper is the published sampler, a slow second opinion"
    )
    paper_algorithm: int = Field(
        1, ge=1, le=2, description="The paper's update of α*: 1 by population, 2 for a SNP's whole vector"
    )
    device: Literal["cpu", "cuda"] = Field("cpu", description="Where the chunks are scanned")

    outdir: Path = Field(Path("results"), description="Folder for the results")
    chunk_size: int | None = Field(None, ge=1, description="SNPs in a job; by default a few minutes' worth")
    slurm: Slurm = Slurm.model_validate({})
    dask: Dask | None = None
    phylo: PhyloSettings | None = None

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        for keys, holds, why in self._conflicts():
            for key in keys.split() if holds else ():
                if getattr(self, key) != type(self).model_fields[key].default:
                    raise KeyConflict(key, why)
        return self

    def _conflicts(self) -> Iterator[tuple[str, Any, str]]:
        """Keys, a condition under which they would do nothing or contradict another, and the reason."""
        paper, all_given = self.sampler == "paper", self.omega and self.pi_prior
        several = len(self.covariates) > 1 or any(
            not isinstance(c, str) or is_pattern(c) for c in self.covariates
        )
        yield "models beta_range", not self.covariates, "needs covariates"
        yield "inclusion_prior joint_aux ising", "aux" not in self.models, "needs aux among models"
        yield "joint_aux", not several, "needs at least two covariates"
        yield "ising", self.joint_aux, "takes one covariate at a time, so it cannot go with joint_aux"
        yield "rho diagonal_omega", self.omega, "shapes the estimate of Ω, but omega is given"
        yield "max_sweeps", all_given, "limits the first pass, but omega and pi_prior are both given"
        unused = all_given and not (self.joint_aux or self.neutral_omega)
        yield "fit_snps", unused, "does nothing when omega and pi_prior are given"
        yield "slurm", self.slurm.gpu_partition and self.device != "cuda", "gpu_partition needs device: cuda"
        yield "replicates", not (self.covariates or self.contrasts), "needs covariates or contrasts"
        yield "replicates", paper, "cannot go with sampler: paper, which draws Ω with the SNPs"
        yield "paper_algorithm", not paper, "needs sampler: paper"
        yield "contig_groups", paper and self.contig_groups, "cannot go with sampler: paper, which has one Ω"
        yield "fit_snps chunk_size device", paper, "cannot go with sampler: paper, one CPU job over all SNPs"


class KeyConflict(ValueError):
    """A key that would do nothing beside the others, or that contradicts one."""

    def __init__(self, key: str, why: str) -> None:
        super().__init__(why)
        self.key = key


# Keys that change how a run is carried out, but no digit of it.
EXECUTION_KEYS = {"outdir", "chunk_size", "slurm", "dask", "phylo"}
