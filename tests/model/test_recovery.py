"""On data drawn from a model's own prior, its posterior is calibrated. Run with -s to see the figures."""

import numpy as np
import pytest
from scipy import stats

from baypass_core.inference.aux import fit_joint_inclusion, inclusion
from baypass_core.inference.scan import scan
from baypass_core.model.simulate import draw_effects, simulate
from tests.model.studies import slow

POPULATIONS = 16
CLADES = np.arange(POPULATIONS) // 4
GIVEN = {"omega": 0.04 * np.eye(POPULATIONS) + 0.03 * (CLADES[:, None] == CLADES), "pi_prior": (1.5, 1.5)}
# The two covariates correlate at about 0.5.
COVARIATES = [[1, 0], [0.5, 0.8]] @ np.random.default_rng(3).standard_normal((2, POPULATIONS))


def simulated(kind, snps, covariates, share):
    """scan's arguments, and the true β."""
    rng = np.random.default_rng(snps + covariates)
    design = GIVEN | {
        "covariates": COVARIATES[:covariates],
        "pool_sizes": [40 * (kind == "pools")] * POPULATIONS,
    }
    truth = simulate(snps, **design, depths=40, beta=draw_effects(snps, covariates, share, rng), seed=rng)
    return design | {"counts": truth.counts}, truth.beta


@pytest.mark.parametrize(
    ("kind", "snps", "name", "covariates"),
    [
        ("counts", 1_500, "beta", 1),
        ("counts", 1_500, "std_beta", 2),
        *(slow(kind, 10_000, "beta", 1) for kind in ("counts", "pools")),
        slow("counts", 10_000, "std_beta", 2),
        slow("pools", 3_000, "std_beta", 2),
    ],
)
def test_intervals_for_beta_cover_at_their_nominal_rate(kind, snps, name, covariates):
    options, beta = simulated(kind, snps, covariates, share=1)
    result = scan(**options) if name == "beta" else scan(**options, std=True, bf_effort=0)
    z = (beta - result[name].values) / result[f"{name}_sd"].values
    covered = np.mean(np.abs(z) < 1.96)
    print(f"\n{kind} {name}: mean ± 1.96 SD covers {covered:.2%}; mean z² {np.mean(z**2):.3f}")
    # z² has mean 1 whatever the posterior's shape.
    assert np.mean(z**2) == pytest.approx(1, abs=4 * stats.sem(np.mean(z**2, axis=1)))
    # The coverage is 95% only as far as the posterior is normal.
    assert covered == pytest.approx(0.95, abs=0.005 + 4 * np.sqrt(0.95 * 0.05 / snps))


@pytest.mark.parametrize(
    ("kind", "snps", "covariates"),
    [
        ("counts", 1_500, 1),
        *(slow(kind, 20_000, 1) for kind in ("counts", "pools")),
        slow("counts", 5_000, 2),
    ],
)
def test_aux_recovers_p_and_its_probabilities_are_calibrated(kind, snps, covariates):
    share = 0.15
    options, beta = simulated(kind, snps, covariates, share)
    if covariates == 1:
        bf_db = scan(**options)["bf_db"]
    else:
        first_pass = options | {"counts": options["counts"][:1_000]}
        bf_db = scan(**options, joint_inclusion=fit_joint_inclusion(**first_pass), bf_effort=0)["joint_bf_db"]
    found = [inclusion(column) for column in bf_db.values.T]
    print(f"\n{kind}, {covariates}: P", *(f"{one.mean:.4f} ± {one.sd:.4f}" for one in found))
    assert all(abs(one.mean - share) < 4 * one.sd for one in found)
    pip = np.stack([one.pip for one in found], axis=1)
    for low, high in ((0, 0.1), (0.1, 0.4), (0.4, 0.7), (0.7, 0.9), (0.9, 1)):
        chosen = (low < pip) & (pip <= high)
        hits, chances = beta[chosen] != 0, pip[chosen]
        print(
            f"PIP {low} to {high}: {hits.size} SNPs, mean {chances.mean():.3f}, associated {hits.mean():.3f}"
        )
        # P's own error moves all the odds together, by the same share.
        spread = np.sum(chances * (1 - chances))
        assert abs(hits.sum() - chances.sum()) < 4 * np.sqrt(spread + (spread * found[0].sd / share) ** 2)
