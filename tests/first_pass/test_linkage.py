"""The SNPs' linkage weights, and what they keep out of Ω."""

import numpy as np
import pytest

from baypass_core import fit, simulate
from baypass_core.first_pass.linkage import measure_linkage
from baypass_core.model.frequencies import Frequencies


def weights_of(counts):
    return measure_linkage(Frequencies.of(counts).standardised().x)[1].weights


def with_block(populations, block, snps=6_000):
    """Unlinked SNPs, and from SNP 3,000 on a block that share one set of frequencies."""
    rng = np.random.default_rng(populations)
    counts = simulate(snps, omega=0.03 * np.eye(populations), pi_prior=(2, 2), seed=rng).counts
    first = rng.binomial(50, np.linspace(0.1, 0.9, populations), (block, populations))
    counts[3_000 : 3_000 + block] = np.stack([first, 50 - first], axis=2)
    return counts


@pytest.mark.parametrize("populations", [2, 3, 8, 30, 300])
def test_unlinked_snps_keep_their_weight(populations):
    assert 0.98 < weights_of(with_block(populations, 0)).mean() <= 1


@pytest.mark.parametrize("populations", [3, 8, 30])
def test_a_block_of_any_length_weighs_as_a_few_snps_and_spares_the_rest(populations):
    short, long = (weights_of(with_block(populations, block)) for block in (100, 1_000))
    assert 1 <= short[3_000:3_100].sum() < 15 and 1 <= long[3_000:4_000].sum() < 15
    assert np.delete(long, slice(3_000, 4_000)).mean() > 0.9


def test_a_block_stays_out_of_a_neutral_omega_but_not_of_baypasss():
    counts, along = with_block(8, 300), np.linspace(-1, 1, 8)
    segments = np.arange(len(counts)) * 20 // len(counts)
    plain, neutral = (
        fit(counts, segments=segments, neutral_omega=each).omega.values for each in (False, True)
    )
    assert along @ plain @ along > 1.5 * 0.03 * along @ along
    # Four standard errors of a variance from 5,700 SNPs, two fifths of which is sampling.
    # Ten of the block's SNPs, each with 73 times that variance, may add another 13%.
    assert 0.875 < along @ neutral @ along / (0.03 * along @ along) < 1.255
