"""The tests that a scan holds: XtX, a Bayes factor per covariate, and a score per contrast."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

VALUE_ARRAYS = {"xtx": "xtx", "bf": "bf_db", "contrast": "contrast"}
NAME_ARRAYS = {"bf": "covariate_id", "contrast": "contrast_id"}


class Arrays(Protocol):
    """Arrays by name: a store, or a dict."""

    def __contains__(self, name: str, /) -> bool: ...

    def __getitem__(self, name: str, /) -> Any: ...


class Statistic(NamedTuple):
    kind: str
    column: int = 0

    @property
    def value_array(self) -> str:
        return VALUE_ARRAYS[self.kind]

    def read(self, arrays: Arrays, name: str) -> NDArray:
        """This test's column of a per-SNP array."""
        return arrays[name][:] if self.kind == "xtx" else arrays[name][:, self.column]

    def values(self, arrays: Arrays) -> NDArray:
        return self.read(arrays, self.value_array)

    def p(self, arrays: Arrays) -> NDArray:
        return self.read(arrays, f"{self.kind}_p")

    def q(self, arrays: Arrays) -> NDArray:
        return self.read(arrays, f"{self.kind}_q")

    def evidence(self, arrays: Arrays) -> NDArray:
        """What is calibrated. A contrast is squared, so that all three have a nearly exponential tail."""
        return np.square(self.values(arrays)) if self.kind == "contrast" else self.values(arrays)

    def subject(self, arrays: Arrays) -> str:
        """The name of the covariate or contrast."""
        return str(arrays[NAME_ARRAYS[self.kind]][:][self.column])

    def heading(self, arrays: Arrays, name: str) -> str:
        """The heading in scan.tsv.gz of this test's column of an array."""
        return name if self.kind == "xtx" else f"{name}.{self.subject(arrays)}"

    def key(self, arrays: Arrays) -> str:
        """How tables name the test: xtx, bf.NAME or contrast.NAME."""
        return self.heading(arrays, self.kind)

    def title(self, arrays: Arrays) -> str:
        if self.kind == "xtx":
            return "Differentiation (XtX)"
        return f"{'Association with' if self.kind == 'bf' else 'Contrast of'} {self.subject(arrays)}"


def statistics_in(arrays: Arrays) -> list[Statistic]:
    return [Statistic("xtx")] + [
        Statistic(kind, column)
        for kind in NAME_ARRAYS
        if VALUE_ARRAYS[kind] in arrays
        for column in range(arrays[VALUE_ARRAYS[kind]].shape[1])
    ]
