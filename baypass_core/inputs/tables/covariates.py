"""Covariates (plain, ranked or principal components) and contrasts, from the columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.sections import Components, Ranks, headings_of
from baypass_core.errors import InputError
from baypass_core.inputs.tables import numbers, populations
from baypass_core.inputs.tables.populations import Table
from baypass_core.model.parameters import MAX_COVARIATES
from baypass_core.names import listing, repeated

Values = NDArray[np.float64]
DEFAULT_VARIANCE_SHARE = 0.9
# In SDs. A relation that is exact holds to about this once climate layers have been stored as 32-bit floats.
ROUNDING = 1e-5
Groups = tuple[list[str], list[str]]


@dataclass(frozen=True)
class Covariate:
    """A column as it is. `present` holds the columns under `headings`, as (columns, populations)."""

    name: str
    headings: tuple[str, ...]
    present: Values

    def of(self, columns: Values) -> Values:
        """The covariate where its columns have these values, which may be future ones."""
        return columns[0]


class Rank(Covariate):
    """A covariate that is the rank of a column."""

    def of(self, columns: Values) -> Values:
        """Ties share their mean rank. New values are interpolated, or extrapolated at the mean slope."""
        values, ties = np.unique(self.present[np.isfinite(self.present)], return_counts=True)
        ranks = np.cumsum(ties) - (ties - 1) / 2
        beyond = columns[0] - np.clip(columns[0], values[0], values[-1])
        return np.interp(columns[0], values, ranks) + beyond * np.ptp(ranks) / np.ptp(values)


@dataclass(frozen=True)
class Component(Covariate):
    """A principal component of standardised columns. `present` has only the populations with all of them."""

    loadings: Values
    variance_share: float

    def of(self, columns: Values) -> Values:
        return self.loadings @ _standardised(columns, self.present)


def _standardised(columns: Values, present: Values) -> Values:
    return (columns - present.mean(axis=1, keepdims=True)) / present.std(axis=1, ddof=1, keepdims=True)


def read_covariates(
    table: Table, entries: Sequence[str | Ranks | Components], names: Sequence[str]
) -> tuple[list[Covariate], Values]:
    """The covariates that a config asks for, and their values as (covariates, populations)."""
    found: dict[str, tuple[Covariate, Values]] = {}
    for entry in entries:
        headings = tuple(dict.fromkeys(h for pattern in headings_of(entry) for h in table.matching(pattern)))
        columns = np.array([populations.covariate(table, heading, names) for heading in headings])
        if isinstance(entry, Components):
            made = [(one, one.of(columns)) for one in _components(entry, headings, columns, table.label)]
        else:
            kind, suffix = (Rank, "_rank") if isinstance(entry, Ranks) else (Covariate, "")
            single = [kind(h + suffix, (h,), row[None]) for h, row in zip(headings, columns, strict=True)]
            made = [(one, one.of(one.present)) for one in single]
        for one, values in made:
            # Patterns may overlap.
            earlier = found.setdefault(one.name, (one, values))[0]
            if (type(earlier), earlier.headings) != (type(one), one.headings):
                hint = "; give each set of components a name" if isinstance(one, Component) else ""
                raise InputError(f"covariates: two would be called {one.name}{hint}")
    if len(found) > MAX_COVARIATES:
        raise InputError(f"covariates: there are {len(found):,}; the limit is {MAX_COVARIATES:,}")
    rows = [values for _, values in found.values()]
    return [one for one, _ in found.values()], np.array(rows, np.float64).reshape(-1, len(names))


def _components(entry: Components, headings: tuple[str, ...], columns: Values, path: str) -> list[Covariate]:
    present = columns[:, np.isfinite(columns).all(axis=0)]
    if flat := [heading for heading, row in zip(headings, present, strict=True) if len(set(row)) < 2]:
        cause = f"{listing(flat)} does not vary among the {present.shape[1]} populations with every column"
        raise InputError(f"pca: {cause}", path)
    vectors, sizes, _ = np.linalg.svd(_standardised(present, present), full_matrices=False)
    shares = sizes**2 / (sizes**2).sum()
    count = entry.count or int(np.searchsorted(np.cumsum(shares), DEFAULT_VARIANCE_SHARE)) + 1
    if count > (most := (sizes > ROUNDING * sizes[0]).sum()):
        raise InputError(f"pca: count is {count}, but {listing(headings)} have only {most} components", path)
    # A component's sign is arbitrary, so the first of its largest loadings is made positive on every machine.
    signs = np.sign(vectors[np.abs(vectors).round(9).argmax(axis=0), range(len(sizes))])
    return [
        Component(f"{entry.name}{k + 1}", headings, present, signs[k] * vectors[:, k], float(shares[k]))
        for k in range(count)
    ]


def loadings_table(covariates: Sequence[Covariate]) -> pl.DataFrame:
    """A row for each component and each of its columns."""
    rows = [
        (one.name, one.variance_share, heading, loading)
        for one in covariates
        if isinstance(one, Component)
        for heading, loading in zip(one.headings, one.loadings.tolist(), strict=True)
    ]
    return pl.DataFrame(rows, ["component", "variance_share", "column", "loading"], orient="row")


def check_independent(names: Sequence[str], covariates: Values, path: str) -> None:
    """Refuse covariates whose effects no data could tell apart."""
    advice = "std fits all covariates together, so drop some or use their components: {pca: [...]}"
    count, sites = covariates.shape
    if count >= sites:
        cause = f"{sites} populations can tell {sites - 1} covariates apart, not {count}"
        raise InputError(f"{cause}; {advice}", path)
    triangle = np.linalg.qr(_standardised(covariates, covariates).T / np.sqrt(sites - 1))[1]
    # The diagonal holds the SD that is left of each covariate beside those before it.
    for k in np.flatnonzero(np.abs(np.diag(triangle)) < ROUNDING)[:1]:
        weights = np.linalg.solve(triangle[:k, :k], triangle[:k, k])
        others = [name for name, weight in zip(names, weights, strict=False) if abs(weight) > ROUNDING**0.5]
        raise InputError(f"{names[k]} is collinear with {listing(others, most=30)}; {advice}", path)


class Contrast(NamedTuple):
    """Two groups of populations to compare."""

    name: str
    # −1, 0 or 1 for each population.
    signs: NDArray[np.int8]
    # What the groups −1 and 1 are called.
    levels: list[str]


def read_contrasts(
    table: Table, entries: Sequence[str | dict[str, Groups]], names: Sequence[str]
) -> list[Contrast]:
    """The contrasts that the config's `entries` ask for, over the populations `names`."""
    contrasts: list[Contrast] = []
    for entry in entries:
        if isinstance(entry, str):
            contrasts += (whole_column(table, heading, names) for heading in table.matching(entry))
        else:
            contrasts += (_chosen(table, heading, groups, names) for heading, groups in entry.items())
    if twice := repeated(contrast.name for contrast in contrasts):
        raise InputError(f"contrasts: {twice[0]} is listed twice")
    if len(contrasts) > MAX_COVARIATES:
        raise InputError(f"contrasts: there are {len(contrasts):,}; the limit is {MAX_COVARIATES:,}")
    return contrasts


def whole_column(table: Table, heading: str, names: Sequence[str]) -> Contrast:
    """−1 and 1 for the lower and the higher of two values; 0 where missing, or 0 beside −1 and 1."""
    cells = _given(table.cells(heading, names))
    if len(distinct := set(map(numbers.comparable, cells))) > 2 and distinct != {-1, 0, 1}:
        cause = f"the contrast {heading} needs two values, or -1, 0 and 1, not {listing(cells)}"
        raise InputError(f"{cause}; choose two, as in {{{heading}: [{cells[0]}, {cells[1]}]}}", table.label)
    values = populations.covariate(table, heading, names)
    low, high = np.nanmin(values), np.nanmax(values)
    levels = populations.levels(table, heading, names) or [f"{low:g}", f"{high:g}"]
    return Contrast(heading, (values == high).astype(np.int8) - (values == low), levels)


def _chosen(table: Table, heading: str, groups: Groups, names: Sequence[str]) -> Contrast:
    cells = table.cells(heading, names)
    there = set(map(numbers.comparable, _given(cells)))
    if absent := [word for group in groups for word in group if numbers.comparable(word) not in there]:
        cause = f"no scanned population has the {heading} {listing(absent)}"
        raise InputError(f"{cause}; there are {listing(_given(cells))}", table.label)
    first, second = (set(map(numbers.comparable, group)) for group in groups)
    if both := [word for word in groups[0] if numbers.comparable(word) in second]:
        raise InputError(f"contrasts: {heading} has {listing(both)} in both groups")
    signs = [(value in first) - (value in second) for value in map(numbers.comparable, cells)]
    high, low = map("+".join, groups)
    return Contrast(f"{heading}_{high}_vs_{low}", np.array(signs, np.int8), [low, high])


def _given(cells: list[str]) -> list[str]:
    return [cell for cell in dict.fromkeys(cells) if not numbers.is_missing(cell)]
