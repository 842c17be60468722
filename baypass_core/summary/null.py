"""Null SNPs: simulated from the fitted model, each the likeness of a real SNP."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.simulate import draw_counts, draw_frequencies, draw_pi
from baypass_core.summary.strata import describe

DRAWS_PER_ROUND = 6
MAX_ROUNDS = 30


def simulate_like(
    templates: NDArray,
    *,
    omega: NDArray,
    pi_prior: NDArray,
    pool_sizes: NDArray | None,
    keeps: Callable[[NDArray], NDArray[np.bool_]],
    rng: np.random.Generator,
) -> NDArray[np.int32]:
    """One null SNP for each of `templates` (SNPs, populations, 2), with its depths and missing cells.

    Of several draws that `keeps` lets through, the one nearest the template's minor allele frequency is
    taken. That choice looks at nothing but frequency, so given its frequency a null SNP still follows the
    model, and that is all that a comparison within classes of frequency needs. It moves the null's spectrum
    towards the data's, whose rare alleles a prior fitted to filtered SNPs and a second filter would thin out.
    """
    depths = templates.sum(axis=2)
    wanted = describe(templates, pool_sizes)["sample_maf"]
    null = np.empty(templates.shape, dtype=np.int32)
    pending = np.arange(len(templates))
    for _ in range(MAX_ROUNDS):
        copies = np.repeat(pending, DRAWS_PER_ROUND)
        frequencies = draw_frequencies(draw_pi(len(copies), pi_prior, rng), omega, rng)
        counts = draw_counts(frequencies, depths[copies], rng, pool_sizes)
        # Frequencies differ by at most 0.5, so a draw that fails the filter loses to any that passes.
        distance = np.abs(describe(counts, pool_sizes)["sample_maf"] - wanted[copies]) + ~keeps(counts)
        best = distance.reshape(-1, DRAWS_PER_ROUND).argmin(axis=1) + DRAWS_PER_ROUND * np.arange(
            len(pending)
        )
        null[pending] = counts[best]
        pending = pending[distance[best] >= 1]
        if not len(pending):
            break
    return null
