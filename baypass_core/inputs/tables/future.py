"""The tables of future covariates, and of the present ones at sites that were not sampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.sections import SummarySettings
from baypass_core.errors import InputError
from baypass_core.inputs.study import Study
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.populations import Table, coded, coordinates, read_table
from baypass_core.model.parameters import covariate_sd
from baypass_core.names import match_names

# Units of one quantity differ by a factor of ten or more, or by an offset such as 273 degrees. No climate
# scenario keeps the pattern of the sites at half that factor, or moves every site by so many SDs.
MAX_FACTOR, SAME_PATTERN, MAX_SHIFT = 5, 0.9, 20


class Scenario(NamedTuple):
    """One future, at the populations and then at the unsampled sites."""

    # `population`, `scenario`, `sampled` and, if the populations have them, `latitude` and `longitude`.
    sites: pl.DataFrame
    # (covariates, sites): future less present values, in SDs of the populations' present; NaN where unknown.
    change: NDArray[np.float64]


def read_scenarios(settings: SummarySettings, study: Study) -> list[Scenario]:
    """A scenario for each table of future covariates."""
    names, present, degrees = study.populations, study.covariates, study.coordinates
    if settings.unsampled_sites:
        table = read_table(settings.unsampled_sites, (), _headings(study))
        spellings = match_names(table.names, names)
        others = [name for name in table.names if spellings.get(name, name) not in names]
        if not others:
            raise InputError("every site of unsampled_sites is a scanned population", table.label)
        names, present = names + others, np.hstack([present, _covariates(table, others, study)])
        if degrees is not None:
            theirs = coordinates(table, others)
            degrees = np.hstack([degrees, np.full((2, len(others)), np.nan) if theirs is None else theirs])
    sites = pl.DataFrame({"population": names, "sampled": np.arange(len(names)) < len(study.populations)})
    if degrees is not None:
        sites = sites.hstack(pl.DataFrame(degrees, ["latitude", "longitude"], orient="col", nan_to_null=True))
    paths, used = settings.scenarios.values(), _headings(study)
    futures = [read_table(path, names, used, study.samples) for path in paths]
    for future in futures:
        _check_units(future, study)
    return [
        Scenario(
            sites.clone().insert_column(1, pl.lit(name).alias("scenario")),
            (_covariates(future, names, study) - present) / covariate_sd(study.covariates),
        )
        for name, future in zip(settings.scenarios, futures, strict=True)
    ]


def _check_units(table: Table, study: Study) -> None:
    """Refuse a column whose future values can only be in other units than the present ones."""
    for one, values in zip(study.covariate_definitions, study.covariates, strict=True):
        names = np.array(study.populations)[~np.isnan(values)].tolist()
        for heading, present in zip(one.headings, one.present, strict=True):
            pairs = np.array([present[~np.isnan(present)], _column(table, heading, names, study)])
            now, then = pairs = pairs[:, ~np.isnan(pairs[1])]
            if len(set(now)) < 2:
                continue
            factor = then.std() / now.std()
            is_scaled = np.ptp(then) and max(factor, 1 / factor) > MAX_FACTOR
            is_shifted = np.abs(then - now).min() > MAX_SHIFT * now.std(ddof=1)
            if is_shifted or (is_scaled and len(now) > 2 and np.corrcoef(pairs)[0, 1] > SAME_PATTERN):
                cause = f"{heading} runs from {then.min():g} to {then.max():g} here, but from {now.min():g}"
                raise InputError(f"{cause} to {now.max():g} at present; give both in one unit", table.label)


def _headings(study: Study) -> list[str]:
    return list(dict.fromkeys(heading for one in study.covariate_definitions for heading in one.headings))


def _covariates(table: Table, names: Sequence[str], study: Study) -> NDArray[np.float64]:
    """(covariates, names), ranked or projected as the populations' present values are."""
    columns = {heading: _column(table, heading, names, study) for heading in _headings(study)}
    definitions = study.covariate_definitions
    return np.array([one.of(np.array([columns[heading] for heading in one.headings])) for one in definitions])


def _column(table: Table, heading: str, names: Sequence[str], study: Study) -> NDArray[np.float64]:
    """A column's values. Two words are coded as they are for the present."""
    words = study.levels.get(heading, [])
    return (
        table.numbers(heading, names)
        if all(map(numbers.is_number, words))
        else coded(table, heading, names, words)
    )
