"""A contig whose drift departs as a whole is found, and nothing less than that is."""

import numpy as np
import pytest

from baypass_core.first_pass.contig_groups import departing_contigs
from benchmarks import coalescent
from benchmarks.groups import departing

SNPS = 1000


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("populations", "scale"), [(12, 1.5), (12, 0.5), (12, 6), (4, 2.5), (2, 4), (40, 4 / 3)]
)
def test_other_drift_is_found(seed, populations, scale):
    assert departing(lambda draw: [draw(scale=scale)], populations, seed) == [5]


def test_a_pseudoautosomal_end_does_not_hide_it():
    assert departing(lambda draw: [draw(80), draw(SNPS - 80, scale=2)], pool_sizes=np.full(12, 50)) == [5]


def with_gaps(draw):
    counts = draw()
    return [counts * (np.random.default_rng(0).random((SNPS, counts.shape[1], 1)) > 0.3)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("populations", [4, 12, 40])
@pytest.mark.parametrize(
    "last",
    [
        lambda draw: [draw()],
        lambda draw: [draw(200), draw(600, scale=5), draw(200)],
        lambda draw: [draw(effect=0.25)],
        lambda draw: [draw(*part) for _ in range(50) for part in ((19, 1), (1, 20))],
        lambda draw: [draw(depths=15)],
        with_gaps,
        lambda draw: [draw(60, scale=5)],
    ],
    ids=["ordinary", "a wide sweep", "all along one cline", "outliers", "shallow", "gaps", "too small"],
)
def test_less_than_that_is_not(seed, populations, last):
    assert departing(last, populations, seed) == []


@pytest.mark.parametrize("history", ["tree", "expansion"])
def test_linkage_alone_makes_no_contig_depart(history):
    genome = coalescent.neutral_genome(history, contigs=30, seed=1)
    counts = coalescent.count_individuals(genome, np.random.default_rng(1))
    assert departing_contigs(counts, None, genome.contig) == []
