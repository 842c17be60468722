"""Everything that a run found, gathered for its tables, figures and report."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.run import Config
from baypass_core.findings import structure
from baypass_core.findings.drivers import driver_table
from baypass_core.findings.genes import NO_GENES, gene_tests, overlapping
from baypass_core.findings.leave_one_out import left_out_table
from baypass_core.findings.loci import Loci, find_loci
from baypass_core.findings.offset import offset_table
from baypass_core.findings.regions import REGION_SCHEMA, RegionFinder
from baypass_core.first_pass.linkage import Linkage, read_directions
from baypass_core.inputs.study import Study
from baypass_core.inputs.tables.annotation import check_contigs, read_genes
from baypass_core.inputs.tables.future import read_scenarios
from baypass_core.model.formulas import contrast_values
from baypass_core.pvalues.discoveries import is_testable
from baypass_core.pvalues.statistics import Statistic, statistics_in
from baypass_core.stores.genome import Genome
from baypass_core.stores.store import Store


class Outcome(NamedTuple):
    """One test's number of hits, and the share of the genome with p < 0.01."""

    statistic: Statistic
    key: str
    title: str
    passing: int
    share_below_percent: float

    @classmethod
    def of(cls, scan: Store, statistic: Statistic, fdr: float, weights: NDArray) -> "Outcome":
        """In that share the SNPs count by their `weights`, so that one large locus does not fill it."""
        share = weights @ (statistic.p(scan) < 0.01) / (weights.sum() + 1e-30)
        passing = int(np.sum(statistic.q(scan) <= fdr))
        return cls(statistic, statistic.key(scan), statistic.title(scan), passing, float(share))


@dataclass(frozen=True)
class Findings:
    """A finished run's stores and settings. All that follows from them is worked out when it is asked for."""

    scan: Store
    counts: Store
    fitted: Store
    study: Study
    config: Config

    @property
    def fdr(self) -> float:
        return self.config.fdr

    @cached_property
    def genes(self) -> pl.DataFrame:
        """Without an annotation it has no rows."""
        if not self.config.annotation:
            return NO_GENES
        genes = read_genes(self.config.annotation)
        check_contigs(genes, self.scan["contig_id"][:].tolist(), self.config.annotation)
        return genes

    @cached_property
    def genome(self) -> Genome | None:
        return Genome.of(self.scan)

    @cached_property
    def tested(self) -> int:
        """The number of testable SNPs."""
        return int(is_testable(self.scan).sum())

    @cached_property
    def is_candidate(self) -> NDArray[np.bool_]:
        """Per SNP, whether it passes all tests taken as one."""
        return self.scan["overall_q"][:] <= self.fdr

    @cached_property
    def outcomes(self) -> list[Outcome]:
        tests, weights = statistics_in(self.scan), self.fitted["linkage_weight"][:] * is_testable(self.scan)
        return [Outcome.of(self.scan, test, self.fdr, weights) for test in tests]

    @cached_property
    def _neighbours(self) -> tuple[Genome, Linkage]:
        """The testable SNPs that have positions or, without those, rows that were found to be linked."""
        weights, rows = self.fitted["linkage_weight"][:], np.arange(self.scan.snps)
        is_ordered = self.genome is not None or (weights < 1).any()
        genome = self.genome or Genome([], rows, np.zeros(len(rows), np.int32), rows)
        genome = genome.among(is_testable(self.scan) & is_ordered)
        units = read_directions(self.counts, self.fitted["linkage_axes"][:])
        return genome, Linkage.of(units[genome.order], weights[genome.order])

    @cached_property
    def region_finder(self) -> RegionFinder | None:
        genome, linkage = self._neighbours
        if not genome.names or not len(genome.order):
            return None
        return RegionFinder(genome, linkage, self.scan["sample_maf"][:], self.config)

    @cached_property
    def regions(self) -> pl.DataFrame:
        """windows.tsv. The tests are taken one at a time, so that memory does not grow with their number."""
        finder, found = self.region_finder, [REGION_SCHEMA.to_frame()]
        if finder:
            found += [finder.find(one.key, one.statistic.p(self.scan)) for one in self.outcomes]
        regions = pl.concat(found)
        return regions.with_columns(overlapping(self.genes, regions))

    @cached_property
    def loci(self) -> Loci:
        """Those of the candidates and of the regions' peaks, and then the best others."""
        (genome, linkage), p = self._neighbours, self.scan["overall_p"][:]
        seeds, peak = self.is_candidate.copy(), pl.col("peak_position")
        seeds[genome.order[genome.between(self.regions.with_columns(start=peak, end=peak))[0]]] = True
        ranking = np.lexsort((-self.scan["xtx"][:], p))  # p-values can tie at the smallest float
        loci = find_loci(p, ranking, seeds, genome, linkage, self.tested)
        return loci._replace(table=loci.table.with_columns(passes=pl.col("locus_q") <= self.fdr))

    @cached_property
    def drivers(self) -> pl.DataFrame:
        """A row for the lead of each locus that passes, as `driver_table` gives them."""
        leads = np.sort(self.loci.table.filter("passes")["lead"])
        return driver_table(self.scan, self.counts, self.study, self.variables, leads)

    @cached_property
    def undetected(self) -> list[str]:
        """The covariates and contrasts for which no SNP passes a test."""
        found = {one.statistic.subject(self.scan) for one in self.outcomes if one.passing}
        return [name for name in self.variables if name not in found]

    @cached_property
    def left_out(self) -> pl.DataFrame:
        """`snp`, `loo_p` and `loo_population` of the candidates and of the loci's leads, sorted by `snp`."""
        snps = np.union1d(np.flatnonzero(self.is_candidate), self.loci.table["lead"])
        return left_out_table(self.scan, self.counts, self.study, snps).drop("normal_p")

    @cached_property
    def gene_tests(self) -> pl.DataFrame:
        p = self.scan["overall_p"][:]
        return gene_tests(self.genes, p, *self._neighbours, self.config.rescale_null)

    @cached_property
    def offsets(self) -> pl.DataFrame | None:
        """genetic_offset.tsv, if there are future covariates."""
        if not self.config.future_covariates:
            return None
        blocks = self.scan.blocks(["association_q"])
        is_associated = np.concatenate([block["association_q"].min(axis=1) <= self.fdr for block in blocks])
        scenarios = read_scenarios(self.config, self.study)
        return offset_table(self.scan, self.counts, self.study, is_associated & self.is_candidate, scenarios)

    @cached_property
    def variables(self) -> dict[str, NDArray[np.float64]]:
        """Covariates, then the contrasts that are not also covariates; NaN for a population left out."""
        study = self.study
        contrasts = dict(zip(study.contrast_names, contrast_values(study.contrasts), strict=True))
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
