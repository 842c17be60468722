"""Genetic offset: how far allele frequencies would have to move to keep up with future covariates."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.inputs.study import Study
from baypass_core.model.parameters import slices

SNPS_AT_ONCE = 4_096


def genetic_offset(effects: Iterable[tuple[NDArray, NDArray]], change: NDArray, study: Study) -> pl.DataFrame:
    """Per population, the mean over SNPs of (β·d)², the geometric offset, and of |β·d|, the RONA.

    `effects` gives blocks of β (SNPs, covariates), each with the mask of its candidate SNPs.
    """
    sums = np.zeros((2, 2, change.shape[1]))
    snps = np.zeros(2)
    for beta, is_candidate in effects:
        for part in slices(len(beta), SNPS_AT_ONCE):
            moves = np.abs(beta[part] @ change)
            for subset, chosen in enumerate((moves, moves[is_candidate[part]])):
                sums[subset] += np.square(chosen).sum(axis=0), chosen.sum(axis=0)
                snps[subset] += len(chosen)
    means = sums / np.where(snps > 0, snps, np.nan)[:, None, None]
    columns = dict(
        zip(("offset", "rona", "offset_candidates", "rona_candidates"), means.reshape(4, -1), strict=True)
    )
    columns |= {f"change.{name}": row for name, row in zip(study.covariate_names, change, strict=True)}
    return pl.DataFrame({"population": study.populations} | columns, nan_to_null=True)
