"""Upper-tail p-values of a scan's statistics, from their values at null SNPs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.arrays import ArraySource
from baypass_core.model.drift import COMMON
from baypass_core.summary.discoveries import simes
from baypass_core.summary.genomic_control import controlled, inflation, matched, matched_quantiles
from baypass_core.summary.null_curves import NullCurve, fit_curves
from baypass_core.summary.statistics import KINDS, Statistic, statistics_in
from baypass_core.summary.strata import Strata, matching_weights
from baypass_core.summary.tails import Tail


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
