"""A summary of each test's p-values, for the report."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.store import Store
from baypass_core.summary.statistics import Statistic

# How many of the SNPs that pass a test are kept.
BEST_PER_TEST = 500


class Outcome(NamedTuple):
    """One test's number of hits, its best SNPs, and the shares of its p-values below two levels."""

    statistic: Statistic
    key: str
    title: str
    # The number of SNPs that pass it, and the indices of the best of those.
    passing: int
    best: NDArray[np.intp]
    smallest_p: float
    share_below_half: float
    share_below_percent: float

    @classmethod
    def of(cls, scan: Store, statistic: Statistic, p: NDArray, passes: NDArray[np.bool_]) -> "Outcome":
        hits = np.flatnonzero(passes)
        return cls(
            statistic,
            statistic.key(scan),
            statistic.title(scan),
            len(hits),
            hits[np.argsort(p[hits], kind="stable")[:BEST_PER_TEST]],
            float(p.min()),
            float(np.mean(p < 0.5)),
            float(np.mean(p < 0.01)),
        )
