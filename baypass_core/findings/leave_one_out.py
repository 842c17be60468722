"""How much a SNP's p-value rests on one population, without another scan.

In a normal approximation the observed frequencies y have covariance π(1 − π)(Ω + N⁻¹), where N holds the
sample sizes. With P the precision of y for an unknown π, every test is a squared length ‖G′Py‖²: G is a
root of Ω for XtX, and holds the directions for a covariate, a contrast or the patterns. Leaving out
population k takes a term of rank one from P, so all populations together cost little more than one.

The approximation gives only the share of the evidence, −ln p, that remains. That share is then taken of the
scan's own p-value, which allows for rare alleles and for the genome's departures from the model.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import chdtri, gammaincc, gammaln

from baypass_core.inputs.study import Study
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.parameters import COMMON, slices, spread
from baypass_core.pvalues.statistics import KINDS, statistics_in
from baypass_core.stores.arguments import covariates_as_tested
from baypass_core.stores.groups import group_numbers, groups_of
from baypass_core.stores.store import Store, chunk_snps
from baypass_core.stores.views import read_frequencies

# Enough to place the median of XtX within an eighth of its SD.
ORDINARY_SNPS = 100
MATRIX_VALUES = 2**20
# A sum of squares below this share of what it was taken from is rounding error.
ROUNDING = 1e-9


class LeftOut(NamedTuple):
    """For each SNP, the largest p-value without one population, and that population's index."""

    p: NDArray[np.float64]
    population: NDArray[np.intp]
    # That p-value by the normal approximation alone, which is the better one where little evidence remains.
    normal_p: NDArray[np.float64]


def left_out_table(
    scan: Store, counts: Store, study: Study, snps: NDArray[np.intp], among: NDArray[np.bool_] | None = None
) -> pl.DataFrame:
    """For the SNPs at sorted indices: `snp`, and its best test's `loo_p`, `loo_population` and `normal_p`.

    among: (SNPs, tests), which of the scan's tests each SNP may take as its best; by default all.
    """
    tests, numbers = statistics_in(scan), group_numbers(scan)
    given = {"covariates": study.covariates, "contrasts": study.tested_contrasts} | covariates_as_tested(scan)
    given |= {"held_out_patterns": scan["patterns"][:][None]} if "patterns" in scan else {}
    p, normal_p, population = np.empty(len(snps)), np.empty(len(snps)), np.empty(len(snps), np.intp)
    units = study.replicates.members if study.replicates else None
    for number, group in enumerate(groups_of(scan)):
        given["omega"] = group.omega
        # XtX has no directions, so its only column gets the None.
        directions = {name: [*kind.directions(given), None] for name, kind in KINDS.items()}
        common = np.flatnonzero((scan["sample_maf"][:] >= COMMON) & (numbers == number))
        ordinary = read_frequencies(counts, scan, common[spread(len(common), ORDINARY_SNPS)])
        scale, members = xtx_scale(ordinary, group.omega), np.flatnonzero(numbers[snps] == number)
        for part in slices(len(members), chunk_snps((len(members), len(tests) + len(group.omega)))):
            rows = members[part]
            observed = read_frequencies(counts, scan, snps[rows])
            block = scan.read({f"{test.kind}_p" for test in tests}, snps[rows])
            all_p = np.array([test.p(block) for test in tests])
            best = (all_p if among is None else np.where(among[rows].T, all_p, np.inf)).argmin(axis=0)
            for index in np.unique(best):
                own, along = best == index, directions[tests[index].kind][tests[index].column]
                p[rows[own]], population[rows[own]], normal_p[rows[own]] = leave_one_out(
                    all_p[index, own], observed.take(own), group.omega, along, scale, units
                )
    names = pl.Series(study.replicate_names or study.populations)[population]
    return pl.DataFrame({"snp": snps, "loo_p": p, "loo_population": names, "normal_p": normal_p})


def leave_one_out(
    p: NDArray,
    observed: Frequencies,
    omega: NDArray,
    directions: NDArray | None = None,
    scale: float = 1.0,
    units: NDArray[np.bool_] | None = None,
) -> LeftOut:
    """Leave out each population in turn, for SNPs whose p-values in one test are `p` (SNPs,).

    directions: (K, populations), with NaN for a population that takes no part; None for XtX.
    scale: the `xtx_scale` of the genome, which only XtX uses.
    units: (replicates, populations), to leave out each replicate in place of each population.
    """
    takes_part = np.ones(len(omega), bool) if directions is None else ~np.isnan(directions).any(axis=0)
    observed = observed._replace(sizes=observed.sizes * takes_part)
    (value, mean, half_variance), has_data = _statistics(observed, omega, directions), observed.sizes > 0
    if units is not None:
        rests = (observed._replace(sizes=observed.sizes * ~unit) for unit in [units[0] & False, *units])
        value, mean, half_variance = np.stack(
            [_statistics(rest, omega, directions)[..., 0] for rest in rests], -1
        )
        has_data = has_data @ units.T
    log_p = _log_tail(value / scale if directions is None else value, mean, half_variance)
    share = np.clip(log_p[:, 1:] / np.minimum(log_p[:, :1], -ROUNDING), 0, 1)
    population = np.where(has_data, log_p[:, 1:], -np.inf).argmax(axis=1)
    worst = np.arange(len(p)), population
    return LeftOut(p ** share[worst], population, np.exp(log_p[:, 1:][worst]))


def xtx_scale(ordinary: Frequencies, omega: NDArray) -> float:
    """The median ratio of the approximate XtX to its null median, over some SNPs with common alleles.

    It is below 1 where drift is strong, since frequencies end at 0 and 1 and Ω describes them unbounded.
    """
    value, mean, half_variance = _statistics(ordinary, omega, None)[:, :, 0]
    usable = (value > 0) & (mean > 0)
    unit = half_variance[usable] / mean[usable]
    return float(np.median(value[usable] / unit / chdtri(mean[usable] / unit, 0.5))) if usable.any() else 1.0


def _statistics(observed: Frequencies, omega: NDArray, directions: NDArray | None) -> NDArray[np.float64]:
    """(3, SNPs, 1 + populations): the statistic, its null mean and half its null variance.

    The first column is for all populations, and the others are without each in turn.
    """
    populations, root = len(omega), np.linalg.cholesky(omega)
    found = np.empty((3, len(observed.sizes), 1 + populations))
    for part in slices(len(observed.sizes), max(MATRIX_VALUES // omega.size, 1)):
        y, sizes = observed.values[part], observed.sizes[part]
        # SNPs with the same sample sizes share their matrices.
        designs, design = np.unique(sizes, axis=0, return_inverse=True)
        precision = _precision(omega, designs)
        form = root if directions is None else _form(directions, precision)
        weights = precision @ form
        information = form.mT @ weights
        diagonal = np.einsum("djj->dj", precision)
        inverse = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal > ROUNDING * designs)
        # What each population adds to the trace of the information, and to that of its square.
        own = np.square(weights).sum(axis=2) * inverse
        own_square = 2 * ((weights @ information) * weights).sum(axis=2) * inverse - own**2
        found[1, part] = _without_each(np.einsum("dkk->d", information), own)[design]
        found[2, part] = _without_each(np.square(information).sum(axis=(1, 2)), own_square)[design]

        # Each frequency less its prediction from the other populations.
        residuals = np.vecdot(precision[design], y[:, None]) * inverse[design]
        scores = y[:, None] @ weights[design]
        drops = residuals * (2 * np.vecdot(weights[design], scores) - residuals * (own * diagonal)[design])
        found[0, part] = _without_each(np.square(scores).sum(axis=(1, 2)), drops) * _inverse_variance(
            y, sizes > 0
        )
    return found


def _precision(omega: NDArray, sizes: NDArray) -> NDArray[np.float64]:
    """The precision P (designs, J, J) for sample sizes (designs, J), with zeros for a size of 0."""
    roots = np.sqrt(sizes[:, :, None] * sizes[:, None, :])
    precision = roots * np.linalg.inv(np.eye(len(omega)) + roots * omega)
    totals = precision.sum(axis=2, keepdims=True)
    return precision - totals * totals.mT / totals.sum(axis=1, keepdims=True).clip(min=ROUNDING)


def _form(directions: NDArray, precision: NDArray) -> NDArray[np.float64]:
    """The test's directions, whitened: G (designs, J, K). As in the scan, a weak pattern counts for less."""
    columns = np.nan_to_num(directions - np.nanmean(directions, axis=1, keepdims=True)).T
    root = np.linalg.cholesky(columns.T @ precision @ columns + np.eye(len(directions)))
    return np.linalg.solve(root, columns.T).mT


def _without_each(whole: NDArray, parts: NDArray) -> NDArray[np.float64]:
    """(rows, 1 + J): the sums `whole` (rows,), and then each less one of its `parts` (rows, J)."""
    left = whole[:, None] - np.pad(parts, [(0, 0), (1, 0)])
    return np.where(left > ROUNDING * whole[:, None], left, 0)


def _inverse_variance(y: NDArray, present: NDArray[np.bool_]) -> NDArray[np.float64]:
    """1 / (π(1 − π)) at the mean frequency, of all populations and without each; 0 if one allele is left."""
    first, second = (_without_each((present * each).sum(axis=1), present * each) for each in (y, 1 - y))
    return np.divide(
        (first + second) ** 2, first * second, out=np.zeros_like(first), where=first * second > 0
    )


def _log_tail(value: NDArray, mean: NDArray, half_variance: NDArray) -> NDArray[np.float64]:
    """ln p under the multiple of χ² with these moments (Satterthwaite), which is exact for one direction."""
    usable = (mean > 0) & (half_variance > 0)
    unit = np.divide(mean, 2 * half_variance, out=np.zeros_like(mean), where=usable)
    shape, x = np.where(usable, mean * unit, 1), value * unit
    tail = gammaincc(shape, x)
    # Where the tail underflows, the first term of its continued fraction serves.
    far = np.maximum(x, shape + 1)
    return np.log(
        tail, out=shape * np.log(far) - far - gammaln(shape) - np.log(far + 1 - shape), where=tail > 0
    )
