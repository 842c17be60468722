"""Upper-tail p-values of a scan's statistics, from their values at null SNPs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from baypass_core.model.arrays import ArraySource
from baypass_core.model.drift import COMMON
from baypass_core.pvalues.discoveries import QValues, simes
from baypass_core.pvalues.statistics import KINDS, Statistic, statistics_in
from baypass_core.pvalues.strata import Strata, matching_weights
from baypass_core.pvalues.tails import NullCurve, Tail, fit_curves

ROUNDS, FDR = 10, 0.05
LEVELS = (0.001, 0.01, 0.1, 0.5)
# Beforehand, the null is trusted as much as a quantile with this many SNPs beyond it.
PRIOR_SNPS = 10
# The standard error of ln λ from the median, times √n.
ERROR = 2.33


class Calibrated(NamedTuple):
    """One test's null curve in each class, and how the genome departs from them."""

    curves: list[NullCurve]
    inflation: float = 1.0
    quantiles: NDArray[np.float64] | None = None

    def p(self, evidence: NDArray, members: list[NDArray]) -> NDArray[np.float64]:
        """`members` holds the indices of each class's SNPs."""
        p = np.empty(len(evidence))
        for curve, own in zip(self.curves, members, strict=True):
            p[own] = curve.p(evidence[own])
        p = controlled(p, self.inflation)
        return p if self.quantiles is None else matched(p, self.quantiles, members)


@dataclass(frozen=True)
class Calibration:
    """All that it takes to give any block of the scan its p-values."""

    strata: Strata
    null_snps: int
    populations: int
    tests: dict[Statistic, Calibrated]

    def p_values(self, block: ArraySource) -> dict[str, NDArray[np.float64]]:
        """The arrays xtx_p, bf_p and so on, for a block that holds those in NEEDED.

        Each kind counts once in `overall_p`, however many covariates or contrasts it has.
        """
        members, columns = _members(self.strata, block), dict[str, list[NDArray]]()
        least = _least_p(block, self.populations)
        for statistic, calibrated in self.tests.items():
            own = calibrated.p(statistic.evidence(block), members)
            columns.setdefault(statistic.kind, []).append(np.maximum(own, least))
        p = {kind: np.stack(values, axis=1) for kind, values in columns.items()}
        together = {kind: simes(values) for kind, values in p.items()}
        arrays = {f"{kind}_p": values if KINDS[kind].labels else values[:, 0] for kind, values in p.items()}
        if len(columns.get("bf", ())) > 1:
            arrays["covariates_p"] = together["bf"]
        return arrays | {"overall_p": simes(np.column_stack(list(together.values())))}

    def summary(self) -> dict[str, Any]:
        """For the record and the report."""
        return {
            "null_snps": self.null_snps,
            "classes": sum(len(cuts) + 1 for cuts in self.strata.maf_cuts),
            "inflation": [calibrated.inflation for calibrated in self.tests.values()],
            # The typical class's median p before it was matched to the genome.
            "medians": [
                0.5 if test.quantiles is None else float(np.exp(np.median(test.quantiles[:, -1])))
                for test in self.tests.values()
            ],
        }


def calibrate(observed: ArraySource, null: ArraySource, rescale: bool = True) -> Calibration:
    """Compare the scan with that of the null SNPs, one test at a time."""
    maf, null_maf, weights = observed["sample_maf"][:], null["sample_maf"][:], null["null_weight"][:]
    strata = Strata.of(observed, null)
    members, null_members = _members(strata, observed), _members(strata, null)
    null_weights = [
        matching_weights(maf[real], null_maf[own], weights[own])
        for real, own in zip(members, null_members, strict=True)
    ]
    measures = np.column_stack([null_maf + 1e-9, 1 + null["effective_depth"][:]])
    classes = list(zip(null_members, null_weights, strict=True))
    centres = np.log([np.average(measures[own], axis=0, weights=each) for own, each in classes])
    tests, is_rare = {}, np.array([(maf[own] < COMMON).all() for own in members])
    for statistic in statistics_in(observed):
        simulated = statistic.evidence(null)
        is_chi_square = KINDS[statistic.kind].chi_square is not None
        tails = [Tail.of(simulated[own], each) for own, each in classes]
        test = Calibrated(fit_curves(tails, centres, is_chi_square))
        if rescale:
            p = test.p(statistic.evidence(observed), members)
            # XtX needs no genomic control, since the null's drift was scaled to it.
            factor = inflation(p[maf >= COMMON], np.sum(null_maf >= COMMON)) if is_chi_square else 1.0
            quantiles = matched_quantiles(controlled(p, factor), members, is_rare, is_chi_square)
            test = Calibrated(test.curves, factor, quantiles)
        tests[statistic] = test
    return Calibration(strata, len(weights), observed["standardised"].shape[1], tests)


def _members(strata: Strata, arrays: ArraySource) -> list[NDArray[np.intp]]:
    return strata.members(arrays["sample_maf"][:], arrays["effective_depth"][:])


def _least_p(arrays: ArraySource, populations: int) -> NDArray[np.float64]:
    """0.0005 for one copy of the rarer allele, and a tenth of that for each further copy.

    A few copies can lie in few ways. If such a SNP stands out more, the null has misjudged its kind.
    """
    copies = arrays["sample_maf"][:].astype(np.float64) * arrays["effective_depth"][:] * populations
    return 0.005 * 0.1 ** copies.clip(max=300)


def inflation(p: NDArray, null_snps: int) -> float:
    """λ of genomic control, from the median of the SNPs that are no discovery under it.

    It is 1 unless it exceeds that by two standard errors.
    """
    if not len(p):
        return 1.0
    p, factor = np.sort(p), 1.0
    for _ in range(ROUNDS):
        adjusted, before = controlled(p, factor), factor
        rest = p[QValues.fit(adjusted).of(adjusted) > FDR]
        factor = max(float(ndtri(np.median(rest if len(rest) else p) / 2) / ndtri(0.25)) ** 2, 1)
        if factor < 1.005 * before:
            break
    return factor if np.log(factor) > 2 * ERROR * np.sqrt(1 / len(p) + 2 / max(null_snps, 1)) else 1.0


def controlled(p: NDArray, factor: float) -> NDArray[np.float64]:
    """The p-values after their χ² on one degree of freedom is divided by `factor`."""
    return p if factor == 1 else 2 * ndtr(ndtri(p / 2) / np.sqrt(factor))


def matched_quantiles(
    p: NDArray, members: list[NDArray], is_rare: NDArray[np.bool_], is_directional: bool
) -> NDArray[np.float64]:
    """(classes, LEVELS): the ln p that those shares of each class's SNPs reach, leaving out the discoveries.

    A class that the null fits badly has discoveries that vanish once it is matched, so the two alternate.
    """
    classes = [np.sort(np.log(p[own])) for own in members]
    quantiles, before = np.tile(np.log(LEVELS), (len(classes), 1)), None
    for _ in range(ROUNDS):
        # No discovery lies beyond a class's quantile at 0.1.
        heads = [own[: np.searchsorted(own, knots[2])] for own, knots in zip(classes, quantiles, strict=True)]
        heads = [np.exp(head + _shifts(head, knots)) for head, knots in zip(heads, quantiles, strict=True)]
        steps = QValues.fit(np.concatenate(heads), len(p))
        found = [np.count_nonzero(steps.of(head) <= FDR) for head in heads]
        if found == before:
            break
        rest = [own[count:] for own, count in zip(classes, found, strict=True)]
        quantiles, before = _quantiles(rest, FDR * sum(found) / len(p), is_rare, is_directional), found
    return quantiles


def _quantiles(
    classes: list[NDArray], cut: float, is_rare: NDArray[np.bool_], is_directional: bool
) -> NDArray[np.float64]:
    """The same, from each class's ln p without the discoveries, which reach `cut`.

    An excess of small p-values may be weak signals, so the lowest level, which all classes share, can only
    make p smaller. For the same reason a directional test loses at 0.01 only what its excess at 0.1 implies;
    in XtX, drift that varies between loci looks the same. Among rare alleles any excess is more likely
    errors, or the few values that they can take, and is removed.
    """
    lowest, second = np.log(LEVELS[:2])
    quantiles = np.array([[_quantile(own, level, cut) for level in LEVELS[1:]] for own in classes])
    if is_directional:
        # In a null that is too narrow, −ln p is too large by one factor at all levels.
        implied = np.minimum(2 * quantiles[:, 1], second)
        quantiles[~is_rare, 0] = np.maximum(quantiles[:, 0], implied)[~is_rare]
    shifts = quantiles[:, 0] - second
    shifted = [own - shift for own, shift in zip(classes, shifts, strict=True)]
    excess = is_rare * np.minimum([_quantile(own, LEVELS[0], cut) - lowest for own in shifted], 0)
    pooled = np.concatenate([own - each for own, each in zip(shifted, excess, strict=True)])
    lowests = shifts + excess + np.clip(_quantile(pooled, LEVELS[0], cut), lowest, second)
    return np.maximum.accumulate(np.column_stack([lowests, quantiles]), axis=1)


def _quantile(log_p: NDArray, level: float, cut: float) -> float:
    """Of a sample that lacks the p-values up to `cut`, shrunk towards the null's own if few lie beyond it.

    However close together its values lie, shrinking lets at most PRIOR_SNPS more of them pass.
    """
    rank = max(level - cut, 0) / (1 - cut + 1e-12)
    share = rank * len(log_p) / (rank * len(log_p) + PRIOR_SNPS)
    if not share:
        return np.log(level)
    own, highest = np.quantile(log_p, [rank, min(rank / share, 1)])
    return min((1 - share) * np.log(level) + share * own, highest)


def matched(p: NDArray, quantiles: NDArray, members: list[NDArray]) -> NDArray[np.float64]:
    """The p-values with each class's quantiles moved to LEVELS. Below them all, p changes by one factor."""
    shifts = np.empty(len(p))
    for own, knots in zip(members, quantiles, strict=True):
        shifts[own] = _shifts(np.log(p[own]), knots)
    return p * np.exp(shifts)


def _shifts(log_p: NDArray, quantiles: NDArray) -> NDArray[np.float64]:
    return np.interp(log_p, [*quantiles, 0], [*(np.log(LEVELS) - quantiles), 0])
