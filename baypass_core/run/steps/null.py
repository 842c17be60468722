"""The scan of the simulated SNPs that p-values are read from, a batch at a time."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.inputs.filters.rules import AlleleRules, keeps_alleles
from baypass_core.model.arrays import Arrays
from baypass_core.model.frequencies import Frequencies, equivalent_counts
from baypass_core.model.parameters import even_picks, spread
from baypass_core.pvalues.discoveries import is_testable
from baypass_core.pvalues.drift import Drift
from baypass_core.pvalues.null import NullModel
from baypass_core.pvalues.statistics import KINDS, NEEDED
from baypass_core.run.sizing import GROUP_SNPS, null_snps
from baypass_core.run.steps.scan import TESTS, scanned
from baypass_core.run.task import Task
from baypass_core.stores.arguments import Settings, arguments, covariates_as_tested, estimates, of_group
from baypass_core.stores.store import Store
from baypass_core.stores.views import counts_by_group
from baypass_core.threads import thread_count

GROUPS_PER_READ = 8
# Above any real row, so that no null SNP shares a real one's random numbers.
FIRST_NULL_ROW = 2**40


def results(task: Task, snps: slice, **options: Any) -> Arrays:
    """The arrays that calibration needs, for a slice of the null SNPs, which come group after group."""
    counts, fitted, settings = task.open("counts"), task.open("fit"), task.settings
    options |= arguments(settings, TESTS) | covariates_as_tested(fitted) | {"threads": task.threads}
    parts, first = [], 0
    totals = null_totals(counts, fitted, settings)
    for number, (own, total) in enumerate(zip(counts_by_group(counts, fitted), totals, strict=True)):
        start, stop = max(snps.start - first, 0), min(snps.stop - first, total)
        first += total
        if start < stop:
            drift = Drift(*of_group(fitted, "null_drift", number)) if settings["rescale_null"] else Drift()
            arrays = _scan_group(own, total, start, stop, drift, **options, **estimates(fitted, number))
            parts.append(arrays | {"variant_group": np.full(stop - start, number, np.int16)})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def null_totals(counts: Store, fitted: Store, settings: Settings) -> list[int]:
    """The number of null SNPs of each group."""
    groups = counts_by_group(counts, fitted)
    return [settings["null_snps"] or null_snps(group.snps, len(counts["sample_id"])) for group in groups]


def _scan_group(
    counts: Store, total: int, start: int, stop: int, drift: Drift, segment_starts: Any = None, **options: Any
) -> Arrays:
    block = null_block(counts, total, start, stop, drift=drift, **options)
    data = {"counts": block["call_AD"], "pool_sizes": counts["pool_size"][:]}
    # Errors of half a decibel in null Bayes factors change their tail by under 1%.
    arrays = scanned(data, rows=block["row"], bf_effort=options["effort"] / 3, **options) | block
    return {name: arrays[name] for name in NEEDED if name in arrays}


def null_block(
    counts: Store,
    total: int,
    start: int,
    stop: int,
    *,
    omega: NDArray,
    pi_prior: NDArray,
    drift: Drift,
    seed: int,
    threads: int | None = 1,
    **tests: Any,
) -> dict[str, NDArray]:
    """`row`, `call_AD` and `null_weight` of the null SNPs from `start` up to `stop`, of `total`.

    They take their depths and missing data from real SNPs. `tests` are further arguments of the scan.
    """
    first = start - start % GROUP_SNPS
    indices = np.arange(first, min(math.ceil(stop / GROUP_SNPS) * GROUP_SNPS, total))
    depths = _depths(counts, even_picks(indices, total, counts.snps))
    pool_sizes = counts["pool_size"][:] if "pool_size" in counts else np.zeros(len(omega), np.int64)
    directions = [
        direction for kind in KINDS.values() for direction in kind.directions(tests | {"omega": omega})
    ]
    usual = _depths(counts, spread(counts.snps, GROUP_SNPS)).mean(axis=0)
    model = NullModel(np.asarray(omega), np.asarray(pi_prior), drift, pool_sizes, usual, directions)
    rules = AlleleRules(**counts.attrs["allele_rules"])

    def keeps(drawn: NDArray) -> NDArray[np.bool_]:
        return keeps_alleles(drawn, pool_sizes, rules) & is_testable(
            Frequencies.of(drawn, pool_sizes).described()
        )

    def group(at: int) -> tuple[NDArray, NDArray]:
        return model.sample(depths[at : at + GROUP_SNPS], keeps, np.random.default_rng([seed, first + at]))

    with ThreadPoolExecutor(thread_count(threads)) as pool:
        groups = pool.map(group, range(0, len(indices), GROUP_SNPS))
    drawn, weights = (
        np.concatenate(parts)[start - first : stop - first] for parts in zip(*groups, strict=True)
    )
    return {"row": FIRST_NULL_ROW + np.arange(start, stop), "call_AD": drawn, "null_weight": weights}


def _depths(counts: Store, snps: NDArray) -> NDArray:
    """Of the given SNPs, read a few at a time because genotype likelihoods are bulky."""
    distinct, copies = np.unique(snps, return_inverse=True)
    parts = (
        counts.read(["call_AD", "call_likelihood"], part)
        for part in np.array_split(distinct, math.ceil(len(distinct) / (GROUP_SNPS * GROUPS_PER_READ)))
    )
    return np.concatenate(
        [equivalent_counts(part["call_AD"], part.get("call_likelihood")).sum(axis=2) for part in parts]
    )[copies]
