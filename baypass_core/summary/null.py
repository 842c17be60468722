"""Null SNPs: simulated from the fitted model, each the likeness of a real SNP."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.simulate import draw_counts, draw_frequencies, draw_pi
from baypass_core.summary.strata import describe

# Likeness is judged in bands of the logs of frequency and depth. They widen with each round of draws, so
# that a SNP which the model seldom makes still finds its like.
FIRST_BAND, WIDENING, ROUNDS = 0.15, 1.4, 20
# Below any frequency or depth that counts can have, but for zero.
FLOOR = 1e-9


def simulate_like(
    templates: NDArray,
    *,
    omega: NDArray,
    pi_prior: NDArray,
    pool_sizes: NDArray | None,
    keeps: Callable[[NDArray], NDArray[np.bool_]],
    rng: np.random.Generator,
) -> NDArray[np.int32]:
    """One null SNP for each of `templates` (SNPs, populations, 2), of like minor allele frequency and depth.

    SNPs are drawn with the templates' depths and missing cells, and those that `keeps` lets through are
    dealt to the templates that they resemble. That choice looks only at frequency and depth, so given those
    a null SNP still follows the model. The null thus gets the data's spectrum, not the fitted prior's, which
    is poorer in rare alleles, and more so after a filter that the fit has already seen.
    """
    depths, wanted = templates.sum(axis=2), _logs(templates, pool_sizes)
    null = np.empty(templates.shape, dtype=np.int32)
    pending = np.arange(len(templates))
    for width in FIRST_BAND * WIDENING ** np.arange(ROUNDS):
        lenders = np.resize(pending, min(len(templates), 16 * len(pending)))
        frequencies = draw_frequencies(draw_pi(len(lenders), pi_prior, rng), omega, rng)
        drawn = draw_counts(frequencies, depths[lenders], rng, pool_sizes)
        # These stand if the filter never passes a draw.
        null[pending] = drawn[: len(pending)]
        drawn = drawn[keeps(drawn)]
        served, dealt = _pairs(wanted[pending] // width, _logs(drawn, pool_sizes) // width)
        null[pending[served]] = drawn[dealt]
        pending = np.delete(pending, served)
        if not len(pending):
            break
    return null


def _logs(counts: NDArray, pool_sizes: NDArray | None) -> NDArray[np.float64]:
    """(SNPs, 2). Depth counts by its root, as the statistics depend less on it."""
    described = describe(counts, pool_sizes)
    measures = np.column_stack([described["sample_maf"], np.sqrt(described["effective_depth"])])
    return np.log(measures / FLOOR + 1, dtype=np.float64)


def _pairs(left: NDArray, right: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """As many pairs of equal rows as can be made without using a row twice, as indices into each."""

    def tickets(bands: NDArray) -> NDArray:
        """Each row's bands, and how many equal rows come before it, as one number."""
        cells = bands @ [2**10, 1]
        order = np.argsort(cells, kind="stable")
        turns = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
        return cells * 2**32 + turns[np.argsort(order)]

    return np.intersect1d(tickets(left), tickets(right), assume_unique=True, return_indices=True)[1:]
