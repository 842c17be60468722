"""The table of future covariates."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.inputs import numbers
from baypass_core.inputs.study import Study
from baypass_core.inputs.tables import Table, read_table
from baypass_core.model.parameters import covariate_sd


def read_change(path: Path, study: Study) -> NDArray[np.float64]:
    """Future less present covariates (covariates, populations), in SDs of the present; NaN where unknown."""
    definitions = study.covariate_definitions
    headings = dict.fromkeys(heading for one in definitions for heading in one.headings)
    table = read_table(path, study.populations, headings, study.samples)
    columns = {heading: _column(table, heading, study) for heading in headings}
    future = [one.of(np.array([columns[heading] for heading in one.headings])) for one in definitions]
    return (np.array(future) - study.covariates) / covariate_sd(study.covariates)


def _column(table: Table, heading: str, study: Study) -> NDArray[np.float64]:
    """A column's values. Two words are coded as they are for the present."""
    words = study.levels.get(heading, [])
    if all(map(numbers.is_number, words)):
        return table.numbers(heading, study.populations)
    cells = table.cells(heading, study.populations)
    for name, cell in zip(study.populations, cells, strict=True):
        if cell not in words and not numbers.is_missing(cell):
            raise table.error(name, heading, f"{cell!r} is neither {' nor '.join(words)}")
    return np.array([words.index(cell) if cell in words else np.nan for cell in cells], np.float64)
