"""Upper-tail p-values and q-values of a scan's statistics, from their values at null SNPs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.summary.discoveries import QValues
from baypass_core.summary.rescaling import Rescaling, normal_score, rescale_classes
from baypass_core.summary.statistics import VALUE_ARRAYS, Arrays, Statistic, statistics_in
from baypass_core.summary.strata import Strata, nearest_first
from baypass_core.summary.tails import NullCurve, fit_curves

NEEDED = ("sample_maf", "effective_depth", *VALUE_ARRAYS.values())


class Calibrated(NamedTuple):
    """One statistic's null curve and rescaling in each class."""

    curves: list[NullCurve]
    rescalings: list[Rescaling]

    @classmethod
    def fit(
        cls, observed: list[NDArray], nulls: list[NDArray], alike: NDArray, rescale: bool
    ) -> "Calibrated":
        """From the statistic at the real and at the null SNPs of each class; see `nearest_first`."""
        curves = fit_curves(nulls, alike)
        if not rescale:
            return cls(curves, [Rescaling()] * len(curves))

        def surprises(classes: list[NDArray]) -> list[NDArray]:
            return [curve.surprise(values) for curve, values in zip(curves, classes, strict=True)]

        return cls(curves, rescale_classes(surprises(observed), surprises(nulls), alike))

    def p(self, statistic: NDArray, members: list[NDArray]) -> NDArray[np.float64]:
        """`members` holds the indices of each class's SNPs."""
        p = np.empty(len(statistic))
        for curve, rescaling, own in zip(self.curves, self.rescalings, members, strict=True):
            p[own] = rescaling.p(normal_score(curve.surprise(statistic[own])))
        return p


@dataclass(frozen=True)
class Calibration:
    """All that it takes to give any block of the scan its p- and q-values."""

    strata: Strata
    null_snps: int
    tests: dict[Statistic, tuple[Calibrated, QValues]]

    def significance(self, block: Arrays) -> dict[str, NDArray[np.float64]]:
        """The arrays xtx_p, xtx_q, bf_p and so on, for a block that holds those in NEEDED."""
        members = _members(self.strata, block)
        columns: dict[str, list[NDArray]] = {}
        for statistic, (calibrated, q_values) in self.tests.items():
            p = calibrated.p(statistic.evidence(block), members)
            columns.setdefault(f"{statistic.kind}_p", []).append(p)
            columns.setdefault(f"{statistic.kind}_q", []).append(q_values.of(p))
        return {
            name: values[0] if name.startswith("xtx") else np.stack(values, axis=1)
            for name, values in columns.items()
        }

    def summary(self) -> dict[str, Any]:
        """For the record and the report. `rescalings` has a shift and a spread per test and class."""
        return {
            "null_snps": self.null_snps,
            "classes": sum(len(cuts) + 1 for cuts in self.strata.maf_cuts),
            "rescalings": [
                [list(rescaling) for rescaling in calibrated.rescalings]
                for calibrated, _ in self.tests.values()
            ],
        }


def calibrate(observed: Arrays, null: Arrays, rescale: bool = True) -> Calibration:
    """Compare the scan with that of the null SNPs, one test at a time."""
    maf = null["sample_maf"][:]
    strata = Strata.of_null(maf, null["effective_depth"][:])
    members, null_members = _members(strata, observed), _members(strata, null)
    alike = nearest_first(np.array([np.median(maf[own]) for own in null_members]))
    tests = {}
    for statistic in statistics_in(observed):
        real, simulated = statistic.evidence(observed), statistic.evidence(null)
        calibrated = Calibrated.fit(
            [real[own] for own in members], [simulated[own] for own in null_members], alike, rescale
        )
        tests[statistic] = calibrated, QValues.fit(calibrated.p(real, members))
    return Calibration(strata, sum(map(len, null_members)), tests)


def _members(strata: Strata, arrays: Arrays) -> list[NDArray[np.intp]]:
    return strata.members(arrays["sample_maf"][:], arrays["effective_depth"][:])
