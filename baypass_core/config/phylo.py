"""What the user chooses about the protein sampler, on the command line or in the config's `phylo` section."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from baypass_core.config.sections import Section

Exchangeabilities = Literal["poisson", "wag", "gtr"]
Profiles = Literal["sub", "max"]
Sampler = Literal["gibbs", "metropolis"]

CHAINS = 4
MIN_SWEEPS = 750  # of each chain, after its warm-up
MAX_SWEEPS = 48_000


class Method(Section):
    """The model and how it is sampled."""

    model: Exchangeabilities = Field(
        default="wag", description="Exchangeabilities: equal, WAG's, or estimated."
    )
    profiles: Profiles = Field(
        default="max", description="One profile for all sites (sub), or one per site (max)."
    )
    sampler: Sampler = Field(default="gibbs", description="metropolis is a slow second opinion.")
    max_sweeps: int = Field(
        default=MAX_SWEEPS, ge=MIN_SWEEPS, description="Give up on chains that still disagree."
    )


class Gene(Section):
    """One protein's input files."""

    alignment: Path = Field(description="Aligned protein sequences, as FASTA or PHYLIP.")
    tree: Path = Field(description="Their tree, as Newick.")
    reference: str | None = Field(default=None, description="The sequence along which to number positions.")


# A gene's name becomes a folder and a Snakemake wildcard.
GeneName = Annotated[str, StringConstraints(pattern=r"^\w[\w.+@-]*$", max_length=200)]


class PhyloSettings(Method):
    """Site rates for a list of genes, one job each."""

    genes: dict[GeneName, Gene] = Field(min_length=1, description="Each gene's name, and its files.")
