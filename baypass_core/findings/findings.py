"""Everything that a run found, gathered for its tables, figures and report."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.run import Config
from baypass_core.findings import structure
from baypass_core.findings.genes import NO_GENES, overlapping
from baypass_core.findings.leave_one_out import left_out_table
from baypass_core.findings.loci import find_loci
from baypass_core.findings.offset import offset_table
from baypass_core.findings.regions import REGION_SCHEMA, RegionFinder
from baypass_core.inputs.study import Study
from baypass_core.inputs.tables.annotation import check_contigs, read_genes
from baypass_core.inputs.tables.future import read_scenarios
from baypass_core.pvalues.statistics import Statistic, statistics_in
from baypass_core.stores.genome import Genome
from baypass_core.stores.store import Store

# How many of the SNPs that pass a test are kept.
BEST_PER_TEST = 500


class Outcome(NamedTuple):
    """One test's number of hits, its best SNPs, and the shares of its p-values below two levels."""

    statistic: Statistic
    key: str
    title: str
    # The number of SNPs that pass it, and the indices of the best of those.
    passing: int
    best: NDArray[np.intp]
    smallest_p: float
    share_below_half: float
    share_below_percent: float

    @classmethod
    def of(cls, scan: Store, statistic: Statistic, p: NDArray, passes: NDArray[np.bool_]) -> "Outcome":
        hits = np.flatnonzero(passes)
        return cls(
            statistic,
            statistic.key(scan),
            statistic.title(scan),
            len(hits),
            hits[np.argsort(p[hits], kind="stable")[:BEST_PER_TEST]],
            float(p.min()),
            float(np.mean(p < 0.5)),
            float(np.mean(p < 0.01)),
        )


@dataclass(frozen=True)
class Findings:
    """A finished run's stores and settings, with the candidates, regions and loci that follow from them."""

    scan: Store
    counts: Store
    fitted: Store
    study: Study
    config: Config
    # Without an annotation it has no rows.
    genes: pl.DataFrame
    # These two are None without positions.
    genome: Genome | None
    window_size: int | None
    outcomes: list[Outcome]
    # Per SNP, whether it passes all tests taken as one, and whether it does so with a covariate's test.
    is_candidate: NDArray[np.bool_]
    is_associated: NDArray[np.bool_]
    regions: pl.DataFrame  # windows.tsv
    loci: pl.DataFrame  # as `find_loci` gives them
    # `snp`, `loo_p` and `loo_population` of the candidates and of the loci's leads, sorted by `snp`.
    left_out: pl.DataFrame

    @classmethod
    def gather(cls, scan: Store, counts: Store, fitted: Store, study: Study, config: Config) -> "Findings":
        """Go through the tests one at a time, so that memory does not grow with their number."""
        genes, genome = NO_GENES, Genome.of(scan)
        if config.annotation:
            genes = read_genes(config.annotation)
            check_contigs(genes, scan["contig_id"][:].tolist(), config.annotation)
        finder = genome and RegionFinder(scan, genome, config)
        is_candidate, is_associated = scan["overall_q"][:] <= config.fdr, np.zeros(scan.snps, dtype=bool)
        outcomes, found = [], [REGION_SCHEMA.to_frame()]
        for statistic in statistics_in(scan):
            p, passes = statistic.p(scan), statistic.q(scan) <= config.fdr
            outcomes.append(Outcome.of(scan, statistic, p, passes))
            if statistic.kind == "bf":
                is_associated |= passes & is_candidate
            if finder:
                found.append(finder.find(outcomes[-1].key, p))
        regions = pl.concat(found)
        regions = regions.with_columns(overlapping(genes, regions))
        window_size = finder.window_size if finder else None
        loci = find_loci(scan["overall_p"][:], is_candidate, genome, regions, window_size or 0)
        left_out = left_out_table(scan, counts, study, np.union1d(np.flatnonzero(is_candidate), loci["lead"]))
        run = scan, counts, fitted, study, config
        return cls(
            *run, genes, genome, window_size, outcomes, is_candidate, is_associated, regions, loci, left_out
        )

    @property
    def fdr(self) -> float:
        return self.config.fdr

    @cached_property
    def offsets(self) -> pl.DataFrame | None:
        """genetic_offset.tsv, if there are future covariates."""
        if not self.config.future_covariates:
            return None
        scenarios = read_scenarios(self.config, self.study)
        return offset_table(self.scan, self.counts, self.study, self.is_associated, scenarios)

    @cached_property
    def variables(self) -> dict[str, NDArray[np.float64]]:
        """Covariates, then the contrasts that are not also covariates; NaN for a population left out."""
        study = self.study
        signs = np.where(study.contrasts == 0, np.nan, study.contrasts)
        contrasts = dict(zip(study.contrast_names, signs, strict=True))
        covariates = dict(zip(study.covariate_names, study.covariates, strict=True))
        return covariates | {name: values for name, values in contrasts.items() if name not in covariates}

    @cached_property
    def confounding(self) -> structure.Confounding:
        return structure.confounding(np.array(list(self.variables.values())), self.scan["omega"][:])

    @cached_property
    def patterns(self) -> NDArray[np.float64]:
        """The learned patterns (patterns, populations), with no rows if there is none."""
        return self.scan["patterns"][:] if "patterns" in self.scan else self.scan["omega"][:0]

    @cached_property
    def pattern_correlations(self) -> list[list[tuple[str, float]]]:
        """For each pattern, the covariates and contrasts with their correlations with it, closest first."""
        values = np.reshape(list(self.variables.values()), (-1, len(self.study.populations)))
        return [
            sorted(zip(self.variables, row.tolist(), strict=True), key=lambda pair: -abs(pair[1]))
            for row in np.nan_to_num(structure.pairwise_correlation(self.patterns, values))
        ]

    def leading(self, most: int) -> list[Outcome]:
        """XtX and the tests with the best hits, at most so many, in their own order."""
        others = sorted(self.outcomes[1:], key=lambda outcome: outcome.smallest_p)[: most - 1]
        chosen = {outcome.key for outcome in [self.outcomes[0], *others]}
        return [outcome for outcome in self.outcomes if outcome.key in chosen]
