"""The scan of the simulated SNPs that p-values are read from. Each group's follow those of the one before."""

from typing import Any

import numpy as np

from baypass_core.genome_scan.arguments import Settings, arguments, estimates, of_group
from baypass_core.genome_scan.null_size import null_totals
from baypass_core.genome_scan.null_snps import null_block
from baypass_core.genome_scan.real_scan import TESTS, scanned
from baypass_core.genome_scan.views import counts_by_group
from baypass_core.model.arrays import Arrays
from baypass_core.model.drift import Drift
from baypass_core.store import Store
from baypass_core.summary.statistics import NEEDED


def scan_null(counts: Store, fitted: Store, settings: Settings, snps: slice, **options: Any) -> Arrays:
    """The arrays that calibration needs, for a slice of all null SNPs. `options` go to `scan`."""
    options |= arguments(settings, TESTS)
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


def _scan_group(
    counts: Store, total: int, start: int, stop: int, drift: Drift, segment_starts: Any = None, **options: Any
) -> Arrays:
    block = null_block(counts, total, start, stop, drift=drift, **options)
    data = {"counts": block["call_AD"], "pool_sizes": counts["pool_size"][:]}
    # Errors of half a decibel in null Bayes factors change their tail by under 1%.
    arrays = scanned(data, rows=block["row"], bf_effort=options["effort"] / 3, **options) | block
    return {name: arrays[name] for name in NEEDED if name in arrays}
