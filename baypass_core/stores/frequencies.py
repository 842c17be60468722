"""The observed allele frequencies, with the sample size behind each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.parameters import slices
from baypass_core.model.sample_sizes import equivalent_counts, worth_of_a_read
from baypass_core.stores.store import Store, chunk_snps

_COUNTS = ("call_AD", "call_likelihood", "pool_size")


class Frequencies(NamedTuple):
    """Observed frequencies. Each array is (SNPs, populations), and 0 where a cell is missing."""

    values: NDArray[np.float64]  # of the first allele
    depths: NDArray  # chromosomes, or reads of a pool
    sizes: NDArray[np.float64]  # the independent chromosomes that those are worth

    @classmethod
    def of(
        cls, counts: NDArray, pool_sizes: NDArray | None = None, likelihoods: NDArray | None = None
    ) -> "Frequencies":
        """From counts (SNPs, populations, 2). `pool_sizes` is (populations,) or (SNPs, populations)."""
        counts = equivalent_counts(counts, likelihoods)
        depths = counts[..., 0] + counts[..., 1]
        return cls(counts[..., 0] / depths.clip(min=1), depths, depths * worth_of_a_read(depths, pool_sizes))

    @classmethod
    def read(cls, counts: Store, groups: Store, snps: Any) -> "Frequencies":
        """Read the SNPs at a slice or at sorted indices. `groups`, the fit or the scan, gives pool sizes."""
        block = counts.read(_COUNTS, snps)
        if "variant_group" in groups:
            block["pool_size"] = groups["group_pool_size"][:][groups["variant_group"][snps]]
        return cls.of(block["call_AD"], block.get("pool_size"), block.get("call_likelihood"))

    @classmethod
    def blocks(cls, counts: Store, groups: Store) -> Iterator[tuple[slice, "Frequencies"]]:
        """All SNPs, in blocks of bounded size."""
        size = min(chunk_snps(counts[name].shape) for name in _COUNTS if name in counts)
        return ((part, cls.read(counts, groups, part)) for part in slices(counts.snps, size))

    def take(self, snps: Any) -> "Frequencies":
        return Frequencies(*(array[snps] for array in self))
