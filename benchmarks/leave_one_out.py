"""`loo_p` beside scans that really leave out each population, as a Markdown table.

python -m benchmarks.leave_one_out DATA   simulated pools, and the first SNPs of littorina and sunflower
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.findings.leave_one_out import ORDINARY_SNPS, LeftOut, leave_one_out, xtx_scale
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.parameters import COMMON, spread
from baypass_core.model.simulate import draw_counts, draw_frequencies, draw_pi
from baypass_core.pvalues.statistics import KINDS, Statistic, statistics_in
from benchmarks.calibration import print_table
from benchmarks.studies import scan_of
from tests.inference.reference import Reference

# The SNPs below this p-value are compared, or the best so many if they are fewer.
HIT, LEAST_HITS = 0.002, 20
NULL_SNPS, PUBLIC_SNPS = 8_000, 3_000


class Case(NamedTuple):
    counts: NDArray
    covariates: NDArray
    contrasts: NDArray
    pool_sizes: NDArray | None
    # Without it, every scan has a first pass of its own.
    omega: NDArray | None

    def scanned(self, kept: NDArray[np.bool_]) -> tuple[dict[Statistic, NDArray], dict[str, NDArray]]:
        """Each test's p-values with these populations; 1 for a SNP that is monomorphic in them."""
        given = {} if self.omega is None else {"omega": self.omega[kept][:, kept], "neutral_omega": False}
        sizes = None if self.pool_sizes is None else self.pool_sizes[kept]
        data = (values[:, kept] for values in (self.counts, self.covariates, self.contrasts))
        scan, p = scan_of(*data, pool_sizes=sizes, null_snps=NULL_SNPS, **given), {}
        for test in statistics_in(scan):
            p[test] = np.ones(len(self.counts))
            p[test][scan["row"] - 1] = test.p(scan)
        return p, scan


class Agreement(NamedTuple):
    """For the hits of one test, as log10 p."""

    scan: NDArray
    approximate: NDArray
    rerun: NDArray
    # Where one population's rerun has a p-value ten times that of any other, whether that one is named.
    is_named: NDArray[np.bool_]


def simulated(snps: int = 2_500, populations: int = 10) -> Case:
    """Pools of uneven depth, with hits of every kind, a missing covariate value and an extreme one."""
    rng, half = np.random.default_rng(1), populations // 2
    omega = np.diag(np.linspace(0.02, 0.1, populations)) + 0.04 * np.kron(np.eye(2), np.ones((half, half)))
    covariates = rng.normal(size=(2, populations))
    covariates[1, 3], covariates[0, 7] = 6, np.nan
    contrasts = np.insert(np.resize([1, -1], populations - 1), 4, 0)[None]
    rows = np.vstack([covariates, rng.normal(size=populations)])
    plain, extreme, hidden = np.nan_to_num((rows.T - np.nanmean(rows, axis=1)) / np.nanstd(rows, axis=1)).T

    def effects(count: int) -> NDArray:
        return rng.choice([-1, 1], (count, 1)) * rng.uniform(0.2, 0.4, (count, 1))

    planted = [effects(15) * along for along in (plain, extreme, contrasts)] + [effects(120) * hidden]
    planted.append(3 * effects(30) * np.eye(populations)[rng.integers(populations, size=30)])
    shifts = np.vstack([*planted, np.zeros((snps - sum(map(len, planted)), populations))])
    frequencies = draw_frequencies(draw_pi(snps, (0.8, 0.8), rng), omega, rng, shifts)
    depths = rng.poisson(rng.uniform(15, 80, populations), shifts.shape) * (rng.random(shifts.shape) > 0.04)
    pool_sizes = np.full(populations, 60)
    return Case(draw_counts(frequencies, depths, rng, pool_sizes), covariates, contrasts, pool_sizes, None)


def public(folder: Path) -> Case:
    data = Reference(folder)
    covariate = data.covariates.to_numpy().T[:1].astype(float)
    contrast = np.where(covariate > np.median(covariate), 1, -1)
    return Case(data.counts[:PUBLIC_SNPS], covariate, contrast, data.pool_sizes, data.fixed["omega"])


def agreements(case: Case) -> Iterator[tuple[Statistic, Agreement]]:
    everyone = np.arange(case.counts.shape[1])
    full, scan = case.scanned(everyone >= 0)
    reruns = [case.scanned(everyone != left_out)[0] for left_out in everyone]
    observed, omega = Frequencies.of(case.counts, case.pool_sizes), scan["omega"]
    common = scan["row"][scan["sample_maf"] >= COMMON] - 1
    scale = xtx_scale(observed.take(common[spread(len(common), ORDINARY_SNPS)]), omega)
    given = case._asdict() | {"omega": omega} | {"held_out_patterns": [np.asarray(scan.get("patterns"))]}
    for test, p in full.items():
        hits = np.argsort(p)[: max((p < HIT).sum(), LEAST_HITS)]
        along = [*KINDS[test.kind].directions(given), None][test.column]
        found = leave_one_out(p[hits], observed.take(hits), omega, along, scale)
        # A rerun may learn no pattern, and then says nothing about the hits that rest on its population.
        ran = np.array([left_out for left_out in everyone if test in reruns[left_out]])
        checked = np.isin(found.population, ran)
        hits, found = hits[checked], LeftOut(*(column[checked] for column in found))
        again = np.log10([reruns[left_out][test][hits] for left_out in ran])
        second, largest = np.sort(again, axis=0)[-2:]
        is_named = (ran[again.argmax(axis=0)] == found.population)[largest > second + 1]
        yield test, Agreement(np.log10(p[hits]), np.log10(found.p), largest, is_named)


def rows_for(data: Path) -> Iterator[list[str]]:
    yield ["Data", "Test", "Hits", "Rise", "Bias", "Median error", "90% within", "Population named"]
    cases = {"simulated": simulated()} | {name: public(data / name) for name in ("littorina", "sunflower")}
    for name, case in cases.items():
        for test, (scan, approximate, rerun, is_named) in agreements(case):
            errors = approximate - rerun
            figures = np.median(rerun - scan), np.median(errors), *np.quantile(np.abs(errors), [0.5, 0.9])
            cells = (f"{figure:.1f}" for figure in figures)
            yield [name, test.kind, str(len(scan)), *cells, f"{is_named.sum()} of {len(is_named)}"]


if __name__ == "__main__":
    print_table(rows_for(Path(sys.argv[1])))
