"""Calibration as the workflow sees it: null SNPs to scan like any chunk, then p- and q-values."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.inputs.filters import AlleleRules, keeps_alleles
from baypass_core.model.sample_sizes import equivalent_counts
from baypass_core.store import Store
from baypass_core.summary.calibration import Calibrated, QValues
from baypass_core.summary.null import simulate_like
from baypass_core.summary.settings import SummarySettings
from baypass_core.summary.statistics import VALUE_ARRAYS, Arrays, Statistic, statistics_in
from baypass_core.summary.strata import Strata

NEEDED = ("sample_maf", "effective_depth", *VALUE_ARRAYS.values())

# Null SNPs are drawn in groups of a fixed size, so that the chunks' limits cannot change them.
GROUP_SNPS = 500
GROUPS_PER_READ = 16
# Above any real row, so that no null SNP shares a real one's random numbers.
FIRST_NULL_ROW = 2**40


def null_snps(snps: int, settings: SummarySettings) -> int:
    """How many null SNPs a scan of `snps` gets: 16% more work at a million SNPs, and 5% at ten million."""
    return settings.null_snps or max(10_000, int(round(160 * math.sqrt(snps), -3)))


def null_block(
    counts: Store, total: int, start: int, stop: int, *, omega: NDArray, pi_prior: NDArray, seed: int
) -> dict[str, NDArray]:
    """`row` and `call_AD` of the null SNPs from `start` up to `stop`, of `total`."""
    first = start - start % GROUP_SNPS
    indices = np.arange(first, min(math.ceil(stop / GROUP_SNPS) * GROUP_SNPS, total))
    templates = _templates(counts, (2 * indices + 1) * counts.snps // (2 * total))
    pool_sizes = counts["pool_size"][:] if "pool_size" in counts else None
    groups = [
        simulate_like(
            templates[offset : offset + GROUP_SNPS],
            omega=np.asarray(omega),
            pi_prior=np.asarray(pi_prior),
            pool_sizes=pool_sizes,
            keeps=partial(
                keeps_alleles, pool_sizes=pool_sizes, rules=AlleleRules(**counts.attrs["allele_rules"])
            ),
            rng=np.random.default_rng([seed, first + offset]),
        )
        for offset in range(0, len(indices), GROUP_SNPS)
    ]
    return {
        "row": FIRST_NULL_ROW + np.arange(start, stop),
        "call_AD": np.concatenate(groups)[start - first : stop - first],
    }


def _templates(counts: Store, snps: NDArray) -> NDArray:
    """Plain counts of the given SNPs, read a few at a time because genotype likelihoods are bulky."""
    distinct, copies = np.unique(snps, return_inverse=True)
    parts = (
        counts.read(["call_AD", "call_likelihood"], part)
        for part in np.array_split(distinct, math.ceil(len(distinct) / (GROUP_SNPS * GROUPS_PER_READ)))
    )
    return np.concatenate(
        [equivalent_counts(part["call_AD"], part.get("call_likelihood")) for part in parts]
    )[copies]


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


def calibrate(observed: Arrays, null: Arrays, settings: SummarySettings) -> Calibration:
    """Compare the scan with that of the null SNPs, one test at a time."""
    maf = null["sample_maf"][:]
    strata = Strata.of_null(maf, null["effective_depth"][:])
    members, null_members = _members(strata, observed), _members(strata, null)
    frequencies = np.array([np.median(maf[own]) for own in null_members])
    tests = {}
    for statistic in statistics_in(observed):
        real, simulated = statistic.evidence(observed), statistic.evidence(null)
        calibrated = Calibrated.fit(
            [real[own] for own in members],
            [simulated[own] for own in null_members],
            frequencies,
            settings.rescale_null,
        )
        tests[statistic] = calibrated, QValues.fit(calibrated.p(real, members))
    return Calibration(strata, sum(map(len, null_members)), tests)


def _members(strata: Strata, arrays: Arrays) -> list[NDArray[np.intp]]:
    return strata.members(arrays["sample_maf"][:], arrays["effective_depth"][:])
