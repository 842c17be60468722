"""A run's null SNPs: how many there are, and any block of them, to scan like a block of real ones."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from baypass_core.inputs.filters import AlleleRules, keeps_alleles
from baypass_core.model.parameters import even_picks
from baypass_core.model.sample_sizes import equivalent_counts
from baypass_core.store import Store
from baypass_core.summary.null import simulate_like

# The first fills five classes of frequency in each of five of depth. With the second, the tail of a fifth
# of the SNPs is known to about 15% at p = 0.001.
LEAST_NULL, LARGE_NULL = 20_000, 160_000

# Null SNPs are drawn in groups of a fixed size, so that the chunks' limits cannot change them.
GROUP_SNPS = 500
GROUPS_PER_READ = 16
# Above any real row, so that no null SNP shares a real one's random numbers.
FIRST_NULL_ROW = 2**40


def null_snps(snps: int) -> int:
    """As many as the real SNPs, within limits: 16% more work at a million SNPs, and 5% at ten million."""
    most = LARGE_NULL * math.sqrt(max(snps / 1e6, 1))
    return int(round(min(max(snps, LEAST_NULL), most), -3))


def null_block(
    counts: Store, total: int, start: int, stop: int, *, omega: NDArray, pi_prior: NDArray, seed: int
) -> dict[str, NDArray]:
    """`row` and `call_AD` of the null SNPs from `start` up to `stop`, of `total`."""
    first = start - start % GROUP_SNPS
    indices = np.arange(first, min(math.ceil(stop / GROUP_SNPS) * GROUP_SNPS, total))
    templates = _templates(counts, even_picks(indices, total, counts.snps))
    pool_sizes = counts["pool_size"][:] if "pool_size" in counts else None
    groups = [
        simulate_like(
            templates[offset : offset + GROUP_SNPS],
            omega=np.asarray(omega),
            pi_prior=np.asarray(pi_prior),
            pool_sizes=pool_sizes,
            keeps=partial(
                keeps_alleles, pool_sizes=pool_sizes, rules=AlleleRules(**counts.attrs["allele_rules"])
            ),
            rng=np.random.default_rng([seed, first + offset]),
        )
        for offset in range(0, len(indices), GROUP_SNPS)
    ]
    return {
        "row": FIRST_NULL_ROW + np.arange(start, stop),
        "call_AD": np.concatenate(groups)[start - first : stop - first],
    }


def _templates(counts: Store, snps: NDArray) -> NDArray:
    """Plain counts of the given SNPs, read a few at a time because genotype likelihoods are bulky."""
    distinct, copies = np.unique(snps, return_inverse=True)
    parts = (
        counts.read(["call_AD", "call_likelihood"], part)
        for part in np.array_split(distinct, math.ceil(len(distinct) / (GROUP_SNPS * GROUPS_PER_READ)))
    )
    return np.concatenate(
        [equivalent_counts(part["call_AD"], part.get("call_likelihood")) for part in parts]
    )[copies]
