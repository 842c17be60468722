"""Many tests at once: which SNPs count as tests, false discovery rates, and one p-value for several."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.arrays import ArraySource

# p-values end at the smallest normal float, so that their logarithms are finite.
SMALLEST_P = np.finfo(np.float64).tiny
# Fewer copies of an allele can lie in too few ways to be a discovery, and are often sequencing errors.
LEAST_COPIES = 10


def is_testable(arrays: ArraySource) -> NDArray[np.bool_]:
    """Which SNPs are tested. The others get p = 1, and do not count as tests."""
    return np.asarray(np.rint(arrays["minor_copies"][:]) >= LEAST_COPIES)


def simes(p: NDArray) -> NDArray[np.float64]:
    """Simes's p-value for the tests along the last axis.

    It holds for tests that are independent or positively dependent, and copies of one test cost nothing.
    """
    return (np.sort(p) * p.shape[-1] / np.arange(1, p.shape[-1] + 1)).min(axis=-1)


class QValues(NamedTuple):
    """Benjamini and Hochberg's q-values as a step function of p, which takes little room."""

    limits: NDArray[np.float64]
    steps: NDArray[np.float64]

    @classmethod
    def fit(cls, p: NDArray, tests: int | None = None) -> "QValues":
        """Give `tests` if `p` holds only the smallest of their p-values."""
        ordered = np.sort(p)
        q = np.minimum(ordered * (tests or len(p)) / np.arange(1, len(p) + 1), 1)
        q = np.minimum.accumulate(q[::-1])[::-1]
        last_of_step = np.diff(q, append=np.inf) > 0
        return cls(ordered[last_of_step], np.append(q[last_of_step], 1))

    def of(self, p: NDArray) -> NDArray[np.float64]:
        return self.steps[np.searchsorted(self.limits, p)]
