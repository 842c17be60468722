"""False discovery rates."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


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
        return cls(ordered[last_of_step], q[last_of_step])

    def of(self, p: NDArray) -> NDArray[np.float64]:
        return self.steps[np.searchsorted(self.limits[:-1], p)]
