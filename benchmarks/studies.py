"""Simulated arrays as a user's study, for `find_candidates`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core import find_candidates
from baypass_core.pvalues.discoveries import is_testable
from baypass_core.run.api import Results
from baypass_core.stores.arguments import arrays_of


def results_of(
    counts: NDArray,
    covariates: NDArray | None = None,
    contrasts: NDArray | None = None,
    *,
    pool_sizes: NDArray | None = None,
    places: tuple[NDArray, NDArray] | None = None,
    **settings: Any,
) -> Results:
    """The covariates are named z0, z1, … and the contrasts c0, c1, …. `places` are contigs and positions."""
    table: dict[str, Any] = {"population": [f"pop{j + 1}" for j in range(counts.shape[1])]}
    for key, letter, rows in (("covariates", "z", covariates), ("contrasts", "c", contrasts)):
        columns = {} if rows is None else {f"{letter}{k}": row for k, row in enumerate(np.atleast_2d(rows))}
        table, settings[key] = table | columns, list(columns)
    if pool_sizes is not None:
        table["pool_size"] = pool_sizes
    if places is not None:
        settings["positions"] = dict(zip(("contig", "position"), places, strict=True))
    return find_candidates(counts, table, **{"threads": 1} | settings)


def scan_of(*arrays: NDArray | None, **settings: Any) -> dict[str, NDArray]:
    """The arrays of scan.zarr, for the arguments of `results_of`."""
    return arrays_of(results_of(*arrays, **settings).arrays)


def subsets(scan: dict[str, NDArray]) -> dict[str, NDArray]:
    """The testable SNPs, and the fifths of them with the rarest alleles and with the lowest depths."""
    snps = np.flatnonzero(is_testable(scan))
    fifths = {"rarest": scan["sample_maf"][snps], "shallowest": scan["effective_depth"][snps]}
    return {"all": snps} | {
        name: snps[np.argsort(values, kind="stable")[: len(snps) // 5]] for name, values in fifths.items()
    }
