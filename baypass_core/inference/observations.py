"""The data of a set of SNPs, checked once on the way in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.errors import InputError
from baypass_core.model.checks import whole_numbers
from baypass_core.model.frequencies import equivalent_counts, worth_of_a_read
from baypass_core.model.parameters import MAX_COUNT, MAX_POOL_SIZE, MAX_POPULATIONS


@dataclass(frozen=True)
class Observations:
    """Allele counts or pooled reads, and any genotype likelihoods, as the samplers take them."""

    counts: NDArray[np.integer]  # (SNPs, populations, 2)
    pool_sizes: NDArray[np.int64]  # 0 where a population is not a pool
    likelihoods: NDArray[np.float32]  # (SNPs, populations, copies); no copies if no population has them
    rows: NDArray[np.int64]  # the key of each SNP's random numbers

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def populations(self) -> int:
        return len(self.pool_sizes)

    @property
    def has_likelihoods(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.likelihoods[:, :, :1]).all(axis=(0, 2)))

    @property
    def plain_counts(self) -> NDArray[np.integer]:
        """The counts, with genotype likelihoods replaced by the counts that they are worth."""
        return equivalent_counts(self.counts, self.likelihoods if self.likelihoods.size else None)

    @property
    def effective_sizes(self) -> NDArray[np.float64]:
        """(SNPs, populations): the number of chromosomes that would say as much about the frequency."""
        depth = self.plain_counts.sum(axis=2)
        return depth * worth_of_a_read(depth, self.pool_sizes)

    def take(self, snps: Any = slice(None), populations: Any = slice(None)) -> "Observations":
        return Observations(
            self.counts[snps][:, populations],
            self.pool_sizes[populations],
            self.likelihoods[snps][:, populations],
            self.rows[snps],
        )


def observe(
    counts: ArrayLike,
    pool_sizes: ArrayLike | None = None,
    likelihoods: ArrayLike | None = None,
    rows: ArrayLike | None = None,
) -> Observations:
    """The checked data, from the arguments of these names of `scan`."""
    counts = np.asarray(counts)
    if counts.ndim != 3 or counts.shape[2] != 2 or not counts.size:
        raise InputError(f"counts must be shaped (SNPs, populations, 2), not {counts.shape}")
    snps, populations, _ = counts.shape
    if not 2 <= populations <= MAX_POPULATIONS:
        raise InputError(f"there must be 2 to {MAX_POPULATIONS:,} populations, not {populations:,}")
    counts = whole_numbers("counts", counts, MAX_COUNT)

    sizes = np.zeros(populations) if pool_sizes is None else np.asarray(pool_sizes)
    if sizes.shape != (populations,):
        raise InputError(f"there are {populations} populations but {sizes.size} pool sizes")
    sizes = whole_numbers("pool_sizes", sizes, MAX_POOL_SIZE).astype(np.int64)
    if counts[:, sizes == 1].all(axis=2).any():
        raise InputError("a pool of one chromosome cannot show both alleles")

    keys = np.arange(1, snps + 1) if rows is None else np.asarray(rows, dtype=np.int64)
    if keys.shape != (snps,):
        raise InputError(f"there are {snps} SNPs but {keys.size} rows")
    table = np.empty((snps, populations, 0)) if likelihoods is None else np.asarray(likelihoods)
    if table.ndim != 3 or table.shape[:2] != (snps, populations):
        raise InputError(f"likelihoods must be shaped ({snps}, {populations}, copies), not {table.shape}")

    data = Observations(counts, sizes, table.astype(np.float32, copy=False), keys)
    for j in np.flatnonzero(data.has_likelihoods):
        given = np.isfinite(table[:, j]).cumprod(axis=1).sum(axis=1)
        if sizes[j] or (given <= counts[:, j].sum(axis=1)).any():
            raise InputError(
                f"population {j + 1} has likelihoods, so it cannot be a pool, "
                "and needs a finite one for every possible count of every SNP"
            )
    return data
