"""Genetic offset: how far allele frequencies would have to move to keep up with future covariates."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs import numbers
from baypass_core.inputs.study import Study
from baypass_core.inputs.tables import Table, read_table
from baypass_core.inputs.text import listing

SNPS_AT_ONCE = 4_096


def read_change(path: Path, study: Study) -> NDArray[np.float64]:
    """Future less present covariates (covariates, populations), in SDs of the present; NaN where unknown."""
    table = read_table(path)
    if absent := [name for name in study.populations if name not in table.rows]:
        raise InputError(f"there is no row for {listing(absent)}; the rows are {listing(table.names)}", path)
    future = [
        _coded(table, name, study, present)
        if name in study.levels
        else table.numbers(name, study.populations)
        for name, present in zip(study.covariate_names, study.covariates, strict=True)
    ]
    return (np.array(future) - study.covariates) / np.nanstd(study.covariates, axis=1, ddof=1, keepdims=True)


def _coded(table: Table, heading: str, study: Study, present: NDArray) -> NDArray[np.float64]:
    """A column of two words, coded as it is for the present."""
    codes = dict(zip(study.levels[heading], (np.nanmin(present), np.nanmax(present)), strict=True))
    cells = table.cells(heading, study.populations)
    for name, cell in zip(study.populations, cells, strict=True):
        if cell not in codes and not numbers.is_missing(cell):
            raise table.error(name, heading, f"{cell!r} is neither {' nor '.join(codes)}")
    return np.array([codes.get(cell, np.nan) for cell in cells])


def genetic_offset(effects: Iterable[tuple[NDArray, NDArray]], change: NDArray, study: Study) -> pl.DataFrame:
    """Per population, the mean over SNPs of (β·d)², the geometric offset, and of |β·d|, the RONA.

    `effects` gives blocks of β (SNPs, covariates), each with the mask of its candidate SNPs.
    """
    sums = np.zeros((2, 2, change.shape[1]))
    snps = np.zeros(2)
    for beta, is_candidate in effects:
        for at in range(0, len(beta), SNPS_AT_ONCE):
            moves = np.abs(beta[at : at + SNPS_AT_ONCE] @ change)
            for subset, chosen in enumerate((moves, moves[is_candidate[at : at + SNPS_AT_ONCE]])):
                sums[subset] += np.square(chosen).sum(axis=0), chosen.sum(axis=0)
                snps[subset] += len(chosen)
    means = sums / np.where(snps > 0, snps, np.nan)[:, None, None]
    columns = dict(
        zip(("offset", "rona", "offset_candidates", "rona_candidates"), means.reshape(4, -1), strict=True)
    )
    columns |= {f"change.{name}": row for name, row in zip(study.covariate_names, change, strict=True)}
    return pl.DataFrame({"population": study.populations} | columns, nan_to_null=True)
