"""The stages of a run: what each one reads, what comes before it, what it makes and what it asks for.

What is out of date, the Snakemake rules, the jobs' sizes and the manual's table of what a change repeats all
follow from this table. A stage's code is `steps/NAME.py`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from baypass_core.run import sizing


@dataclass(frozen=True)
class Stage:
    """One row of the table. Lists of names are written as words."""

    name: str
    # The settings that it is given, and it gets no others. A file counts by its content. Most are keys of the
    # config; `recipes.stage_settings` derives the rest.
    keys: str = ""
    # The stages whose results it may open, besides those before them.
    after: str = ""
    # Its files and stores in `outdir`, and any folder, in which users may keep files of their own.
    outputs: str = ""
    folder: str = ""
    # Settings under which alone it runs, takes more keys, or has more outputs.
    only_if: str | None = None
    keys_if: Mapping[str, str] = field(default_factory=dict)
    outputs_if: Mapping[str, str] = field(default_factory=dict)
    # What a job asks of a scheduler. Without it, the stage runs where Snakemake does.
    needs: Callable[[sizing.Workload], sizing.Need] | None = None
    # It is many jobs, whose results are kept in work/ under their fingerprints.
    in_pieces: bool = False

    def keys_under(self, settings: Mapping[str, Any]) -> list[str]:
        return _words(self.keys, self.keys_if, settings)

    def outputs_under(self, settings: Mapping[str, Any]) -> list[str]:
        return _words(self.outputs, self.outputs_if, settings)

    @property
    def store(self) -> str:
        return self.outputs.split()[0]

    @property
    def ancestors(self) -> list[str]:
        """All stages before it, earliest first."""
        found = {name for parent in self.after.split() for name in (parent, *STAGES[parent].ancestors)}
        return [name for name in STAGES if name in found]


def step_module(name: str) -> Any:
    """The module of a stage's code, which is imported only now."""
    return import_module(f"baypass_core.run.steps.{name}")


def has_components(config: Mapping[str, Any]) -> bool:
    """Whether a config, checked or not, asks for principal components as covariates."""
    given = config.get("covariates")
    entries = given if isinstance(given, list) else [given]
    return any(isinstance(entry, Mapping) and "pca" in entry for entry in entries)


def _words(always: str, further: Mapping[str, str], settings: Mapping[str, Any]) -> list[str]:
    return " ".join([always, *(words for key, words in further.items() if settings.get(key))]).split()


_TESTS = "seed effort covariates contrasts beta_range"
_TABLE = (
    Stage(
        "import_genotypes",
        keys="genotypes positions samples populations likelihoods inbred filters",
        needs=sizing.import_genotypes,
        in_pieces=True,
    ),
    Stage("counts", after="import_genotypes", outputs="counts.zarr", needs=sizing.counts),
    Stage(
        "fit",
        keys="seed effort sampler fit_snps fit_regions omega pi_prior rho diagonal_omega neutral_omega "
        "max_sweeps contig_groups replicates",
        keys_if={
            # That sampler scans as it fits.
            "paper": f"{_TESTS} paper_algorithm std extras aux joint_aux ising inclusion_prior",
            "replicates": "covariates contrasts",
        },
        after="counts",
        outputs="fit.zarr",
        needs=sizing.fit,
    ),
    Stage(
        "joint_inclusion",
        only_if="joint",
        keys="seed fit_snps fit_regions covariates beta_range inclusion_prior",
        after="fit",
        outputs="work/joint.zarr",
        needs=sizing.joint_inclusion,
    ),
    Stage(
        "scan",
        only_if="fast",
        keys=f"{_TESTS} device std extras",
        after="fit joint_inclusion",
        needs=sizing.chunk,
        in_pieces=True,
    ),
    Stage(
        "null",
        keys=f"{_TESTS} device null_snps rescale_null",
        after="fit",
        needs=sizing.chunk,
        in_pieces=True,
    ),
    Stage(
        "merge",
        keys="names contrasts rescale_null replicates aux ising inclusion_prior scan_provenance",
        after="scan null",
        outputs="scan.zarr",
        needs=sizing.merge,
    ),
    Stage("tables", after="merge", outputs="scan.tsv.gz omega.tsv fst.tsv patterns.tsv", needs=sizing.tables),
    Stage(
        "baypass_files",
        only_if="baypass_files",
        keys="baypass_files covariates inclusion_prior",
        after="merge",
        folder="baypass",
        needs=sizing.tables,
    ),
    Stage(
        "findings",
        keys="fdr rescale_null window_size local_score_xi all_figures annotation future_covariates "
        "unsampled_sites",
        after="merge",
        outputs="report.html candidates.tsv loci.tsv windows.tsv",
        outputs_if={
            "annotation": "genes.tsv",
            "future_covariates": "genetic_offset.tsv",
            "components": "loadings.tsv",
        },
        folder="figures",
        needs=sizing.findings,
    ),
    Stage("finish", keys="provenance", after="tables baypass_files findings", outputs="provenance.json"),
)
STAGES = {stage.name: stage for stage in _TABLE}
