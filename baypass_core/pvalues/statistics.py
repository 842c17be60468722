"""The tests that a scan can hold. Their p-values, columns and place in the report follow from `KINDS`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.model.arrays import ArraySource
from baypass_core.model.formulas import DECIBANS, cline_directions, contrast_values


class Kind(NamedTuple):
    """A statistic, as the sampler gives it."""

    array: str
    title: str
    # The array that names its columns, if it has one for each covariate or contrast.
    labels: str | None = None
    # For a test along given directions, what makes it a χ², which is about −2 ln p.
    chi_square: Callable[[NDArray], NDArray] | None = None
    # The array whose sign is the direction of the effect, if it has one.
    effect: str | None = None
    # From the arguments of `scan`, the directions (K, J) of each of its tests, with NaN for a population that
    # is left out. Null SNPs are drawn with more variance along them.
    directions: Callable[[Mapping[str, Any]], Iterable[NDArray]] = lambda _: ()


def _rows(table: ArrayLike | None) -> list[NDArray[np.float64]]:
    return [] if table is None else [row[None] for row in np.array(table, np.float64, ndmin=2) if len(row)]


def _groups(given: Mapping[str, Any]) -> list[NDArray[np.float64]]:
    return [contrast_values(signs) for signs in _rows(given.get("contrasts"))]


KINDS = {
    "xtx": Kind("xtx", "Differentiation (XtX)"),
    "bf": Kind(
        "bf_db",
        "Association with {}",
        "covariate_id",
        lambda db: 2 * db / DECIBANS,
        "beta",
        directions=lambda given: _rows(given.get("covariates")),
    ),
    "cline": Kind(
        "cline",
        "Cline along {}",
        "covariate_id",
        np.square,
        "cline",
        directions=lambda given: [
            cline_directions(z, given["omega"]) for z in _rows(given.get("covariates"))
        ],
    ),
    "contrast": Kind(
        "contrast",
        "Contrast of {}",
        "contrast_id",
        np.square,
        "contrast",
        directions=_groups,
    ),
    "contrast_cline": Kind(
        "contrast_cline",
        "Cline between the groups of {}",
        "contrast_id",
        np.square,
        "contrast_cline",
        directions=lambda given: [cline_directions(signs, given["omega"]) for signs in _groups(given)],
    ),
    "pattern": Kind(
        "pattern",
        "Learned patterns",
        chi_square=np.asarray,
        directions=lambda given: given.get("held_out_patterns", ())[:1],
    ),
}
# What calibration reads of the real and the null SNPs.
NEEDED = (
    "minor_copies",
    "sample_maf",
    "effective_depth",
    "null_weight",
    *(kind.array for kind in KINDS.values()),
)


class Statistic(NamedTuple):
    """One test: a kind, and which covariate or contrast it is for."""

    kind: str
    column: int = 0

    @property
    def value_array(self) -> str:
        return KINDS[self.kind].array

    @property
    def is_named(self) -> bool:
        return KINDS[self.kind].labels is not None

    def read(self, arrays: ArraySource, name: str) -> NDArray:
        """This test's column of a per-SNP array."""
        return arrays[name][:, self.column] if self.is_named else arrays[name][:]

    def values(self, arrays: ArraySource) -> NDArray:
        return self.read(arrays, self.value_array)

    def p(self, arrays: ArraySource) -> NDArray:
        return self.read(arrays, f"{self.kind}_p")

    def q(self, arrays: ArraySource) -> NDArray:
        return self.read(arrays, f"{self.kind}_q")

    def evidence(self, arrays: ArraySource) -> NDArray[np.float64]:
        """The statistic on the scale on which it is calibrated."""
        return (KINDS[self.kind].chi_square or np.asarray)(self.values(arrays).astype(np.float64))

    def subject(self, arrays: ArraySource) -> str:
        """The name of the covariate or contrast, or nothing."""
        labels = KINDS[self.kind].labels
        return str(arrays[labels][:][self.column]) if labels else ""

    def heading(self, arrays: ArraySource, name: str) -> str:
        """The heading in scan.tsv.gz of this test's column of an array."""
        return f"{name}.{self.subject(arrays)}" if self.is_named else name

    def key(self, arrays: ArraySource) -> str:
        """How tables name the test: xtx, pattern, or its kind and subject, such as bf.NAME."""
        return self.heading(arrays, self.kind)

    def title(self, arrays: ArraySource) -> str:
        return KINDS[self.kind].title.format(self.subject(arrays))


def statistics_in(arrays: ArraySource) -> list[Statistic]:
    """The tests that a scan's arrays hold, in the order of `KINDS`."""
    return [
        Statistic(name, column)
        for name, kind in KINDS.items()
        if kind.array in arrays
        for column in range(arrays[kind.array].shape[1] if kind.labels else 1)
    ]
