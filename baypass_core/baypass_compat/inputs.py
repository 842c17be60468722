"""The files that BayPass's flags name, read and checked before anything is computed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.baypass_compat.flags import Flags
from baypass_core.errors import InputError
from baypass_core.inputs.formats.counts import read_all
from baypass_core.inputs.formats.phreds import read_likelihoods
from baypass_core.inputs.tables import matrices
from baypass_core.inputs.tables.matrices import read_omega
from baypass_core.model.parameters import MAX_POPULATIONS


class Inputs(NamedTuple):
    """The contents of those files, shaped as `fit` and `scan` take them; None where no file is given."""

    counts: NDArray
    pool_sizes: NDArray | None
    likelihoods: NDArray | None
    omega: NDArray | None
    covariates: NDArray | None
    contrasts: NDArray | None


def read_inputs(flags: Flags) -> Inputs:
    """Read every input. As in BayPass 3.1, populations are numbered pools, then counts, then likelihoods."""
    pool_file = flags.poolsizefile and (flags.pooldatafile or flags.gfile)
    likelihood_file = flags.gfile if flags.indseq else flags.gldatafile
    count_file = None if flags.indseq or (flags.gfile and pool_file) else flags.gfile or flags.countdatafile

    parts = [(path, read_all(path)) for path in (pool_file, count_file) if path]
    if likelihood_file:
        best, tables = read_likelihoods(likelihood_file)
        parts.append((likelihood_file, best))
    first_path, first = parts[0]
    for path, part in parts:
        if len(part) != len(first):
            raise InputError(f"there are {len(part):,} SNPs here, but {len(first):,} in {first_path}", path)
    counts = np.concatenate([part for _, part in parts], axis=1)
    populations = counts.shape[1]
    if not 2 <= populations <= MAX_POPULATIONS:
        cause = f"a scan takes 2 to {MAX_POPULATIONS:,} populations, but there are {populations:,}"
        raise InputError(cause, first_path)
    if flags.npop not in (-1, populations):
        raise InputError(f"-npop is {flags.npop}, but there are {populations} populations", first_path)

    pool_sizes = likelihoods = None
    if flags.poolsizefile:
        pools = first.shape[1]
        pool_sizes = np.pad(matrices.read_pool_sizes(flags.poolsizefile, pools), (0, populations - pools))
    if likelihood_file:
        others = populations - tables.shape[1]
        likelihoods = np.pad(tables, [(0, 0), (others, 0), (0, 0)], constant_values=np.nan)
    covariates = matrices.read_covariates(flags.efile, populations) if flags.efile else None
    if covariates is not None and (flags.covmcmc or flags.auxmodel) and np.isnan(covariates).any():
        row, column = np.argwhere(np.isnan(covariates))[0] + 1
        cause = f"covariate {row} lacks population {column}, and -covmcmc and -auxmodel need every value"
        raise InputError(cause, flags.efile)
    return Inputs(
        counts,
        pool_sizes,
        likelihoods,
        read_omega(flags.omegafile, populations) if flags.omegafile else None,
        covariates,
        matrices.read_contrasts(flags.contrastfile, populations) if flags.contrastfile else None,
    )
