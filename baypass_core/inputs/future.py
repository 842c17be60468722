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
    table = read_table(path, study.populations, study.covariate_names, study.samples)
    future = [
        _coded(table, name, study, present)
        if name in study.levels
        else table.numbers(name, study.populations)
        for name, present in zip(study.covariate_names, study.covariates, strict=True)
    ]
    return (np.array(future) - study.covariates) / covariate_sd(study.covariates)


def _coded(table: Table, heading: str, study: Study, present: NDArray) -> NDArray[np.float64]:
    """A column of two words, coded as it is for the present."""
    codes = dict(zip(study.levels[heading], (np.nanmin(present), np.nanmax(present)), strict=True))
    cells = table.cells(heading, study.populations)
    for name, cell in zip(study.populations, cells, strict=True):
        if cell not in codes and not numbers.is_missing(cell):
            raise table.error(name, heading, f"{cell!r} is neither {' nor '.join(codes)}")
    return np.array([codes.get(cell, np.nan) for cell in cells])
