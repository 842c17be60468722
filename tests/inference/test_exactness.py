"""The sampler against oracles that share nothing with it. Each SNP is scanned many times over, so that the
tolerance is the Monte Carlo error of the mean and a bias well below one run's error would show.
"""

from contextlib import nullcontext
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from baypass_core import scan
from baypass_core.model.parameters import standardise
from tests.inference.oracles import DECIBANS, cell_curves, log_likelihood, particle_filter, quadrature
from tests.inference.reference import chains_only

COPIES = 64
FILTERS = 6
PARTICLES = 40_000
Z = standardise([-1.3, 0.7, -0.1, 1.9])
OMEGA = np.array([[6, 3, 1, 0], [3, 8, 2, 1], [1, 2, 5, 3], [0, 1, 3, 12]]) / 100


def cells(first, depth):
    return np.column_stack([first, np.asarray(depth) - first])


def likelihood_table(counts):
    """Vague evidence around the counts of the first two populations."""
    table = np.full((4, 13), np.nan, np.float32)
    for j in (0, 1):
        table[j, : counts[j].sum() + 1] = -0.15 * (np.arange(counts[j].sum() + 1) - counts[j, 0]) ** 2
    return table


CASES = {
    "common allele": {"counts": cells([5, 12, 8, 15], 20)},
    "singleton": {"counts": cells([0, 0, 1, 0], 40), "pi_prior": (0.2, 0.2)},
    "monomorphic": {"counts": cells([30, 30, 30, 30], 30), "pi_prior": (0.4, 0.3)},
    "fixed populations": {"counts": cells([0, 24, 7, 24], 24), "omega": 8 * OMEGA},
    "missing cells": {"counts": cells([0, 9, 0, 2], [0, 10, 0, 12])},
    "populations that are near copies": {
        "counts": cells([4, 8, 14, 10], 20),
        "omega": 0.05 * np.kron(np.eye(2), np.ones((2, 2))) + 1e-6 * np.eye(4),
    },
    "two populations": {"counts": cells([3, 14], 30), "omega": OMEGA[:2, :2]},
    "depth 10,000": {"counts": cells([3100, 4400], 10_000), "omega": OMEGA[:2, :2]},
    "pools as deep as large": {"counts": cells([0, 11, 3, 30], 50), "pool_sizes": [50] * 4},
    "pools far larger than depth": {"counts": cells([0, 4, 1, 6], 6), "pool_sizes": [1000] * 4},
    "pools far smaller than depth": {"counts": cells([0, 3400, 1700, 5000], 10_000), "pool_sizes": [6] * 4},
    "pool with a stray read": {
        "counts": cells([0, 1, 0, 0], 400),
        "pool_sizes": [20] * 4,
        "pi_prior": (0.3, 1),
    },
    "likelihoods, a pool and counts": {
        "counts": cells([0, 7, 9, 4], [8, 12, 30, 10]),
        "pool_sizes": [0, 0, 20, 0],
        "likelihoods": likelihood_table(cells([0, 7, 9, 4], [8, 12, 30, 10])),
    },
}


def scan_copies(counts, likelihoods=None, **settings):
    table = None if likelihoods is None else np.tile(likelihoods, (COPIES, 1, 1))
    with chains_only():
        return scan(np.tile(counts, (COPIES, 1, 1)), likelihoods=table, threads=1, **settings)


def assert_screen_agrees(case, exact, **settings):
    """The default route against the mean of many chains, which the caller holds to its oracle."""
    tables = {name: case[name][None] for name in ("counts", "likelihoods") if name in case}
    found, expected = scan(**case | tables, **settings).squeeze(), exact.mean("variants").squeeze()
    spread = exact.bf_db.std() / np.sqrt(len(exact.bf_db))
    assert abs(found.bf_db - expected.bf_db) < 4 * np.hypot(found.bf_mcse, spread)
    assert abs(found.beta - expected.beta) < 0.25 * expected.beta_sd
    assert abs(np.log(found.beta_sd / expected.beta_sd)) < 0.2


def filters(case, z, seed):
    """Independent particle filters for the model with the covariates z."""
    curves = cell_curves(case["counts"], case.get("pool_sizes"), case.get("likelihoods"))
    random = np.random.default_rng(seed)
    runs = [
        particle_filter(
            curves,
            case["omega"],
            case["pi_prior"],
            (random.uniform(-0.3, 0.3, (PARTICLES, len(z))), z),
            random,
            PARTICLES,
        )
        for _ in range(FILTERS)
    ]
    return {name: np.array([run[name] for run in runs]) for name in runs[0]}


def assert_same_mean(found, expected, slack):
    """Within 4.5 standard errors. `slack` allows for the oracle's error being estimated from few runs."""
    found = np.asarray(found)
    error = np.sqrt(found.var(axis=0, ddof=1) / len(found) + expected.var(axis=0, ddof=1) / len(expected))
    np.testing.assert_array_less(np.abs(found.mean(axis=0) - expected.mean(axis=0)), 4.5 * error + slack)


@pytest.mark.parametrize("name", CASES)
def test_against_particle_filter(name):
    case = {"omega": OMEGA, "pi_prior": (1.0, 1.5)} | CASES[name]
    z = standardise(Z[None, : len(case["counts"])])
    result = scan_copies(**case, covariates=z)
    null, effect = filters(case, z[:0], 1), filters(case, z, 2)
    assert_same_mean(result.xtx, null["xtx"], 0.02)
    assert_same_mean(result.pi, null["pi"], 5e-4)
    assert_same_mean(result.frequency, null["frequency"], 5e-4)
    assert_same_mean(result.standardised, null["standardised"], 0.01)
    assert_same_mean(result.bf_db[:, 0], DECIBANS * (effect["log_evidence"] - null["log_evidence"]), 0.05)
    assert_same_mean(result.beta, effect["beta"], 1e-3)
    assert_same_mean(result.beta_sd, effect["beta_sd"], 0.03 * effect["beta_sd"].mean())
    assert_screen_agrees(case, result, covariates=z)


@pytest.mark.parametrize(
    ("first", "depth", "drift", "pi_prior"),
    [
        pytest.param([2, 22, 10, 35], 40, 0.001, (1, 1), id="cline with little drift"),
        pytest.param([0, 0, 0, 25], 40, 0.02, (0.3, 2), id="private allele"),
        pytest.param([0, 0, 0, 5], 40, 0.002, (0.3, 2), id="rare private allele"),
        pytest.param([0, 200, 0, 200], 200, 0.005, (1, 1), id="fixed difference"),
        pytest.param([100, 5500, 3000, 9000], 10_000, 0.003, (1, 1), id="depth 10,000"),
    ],
)
def test_strong_signals_against_quadrature(first, depth, drift, pi_prior):
    counts = cells(first, depth)
    exact = quadrature(cell_curves(counts, points=max(900, depth // 3)), np.full(4, drift), pi_prior, Z)
    for route in (nullcontext, chains_only):
        with route():
            copies = np.tile(counts, (16, 1, 1))
            result = scan(copies, omega=drift * np.eye(4), pi_prior=pi_prior, covariates=Z, threads=1)
        assert np.sqrt(np.mean((result.bf_db.values - exact["bf_db"]) ** 2)) < 0.5
        assert result.beta.mean() == pytest.approx(exact["beta"], abs=0.05 * exact["beta_sd"])
        assert result.beta_sd.mean() == pytest.approx(exact["beta_sd"], rel=0.05)


def test_one_sided_range_of_beta():
    counts = cells([5, 12, 8, 15], 20)
    exact = quadrature(cell_curves(counts), np.full(4, 0.03), (1, 1), Z, beta_range=(-0.2, -0.05))
    result = scan_copies(
        counts, omega=0.03 * np.eye(4), pi_prior=(1, 1), covariates=Z, beta_range=(-0.2, -0.05)
    )
    assert result.bf_db.mean() == pytest.approx(exact["bf_db"], abs=0.3)
    assert result.beta.mean() == pytest.approx(exact["beta"], abs=0.002)


def test_a_covariate_that_is_not_centred():
    case, z = {"counts": cells([5, 12, 8, 15], 20), "omega": OMEGA, "pi_prior": (1.0, 1.5)}, Z[None] + 6
    result = scan_copies(**case, covariates=z, scale_covariates=False)
    null, effect = filters(case, z[:0], 1), filters(case, z, 2)
    assert_same_mean(result.bf_db[:, 0], DECIBANS * (effect["log_evidence"] - null["log_evidence"]), 0.05)
    assert_same_mean(result.beta, effect["beta"], 1e-3)
    assert result.bf_db.std() < 1.3 * result.bf_mcse.mean()
    assert_screen_agrees(case, result, covariates=z, scale_covariates=False)


def test_a_prior_ten_times_too_wide_costs_ten_decibans():
    settings = {"omega": 0.001 * np.eye(4), "pi_prior": (1, 1), "scale_covariates": False, "threads": 1}
    counts = np.tile(cells([2, 22, 10, 35], 40), (8, 1, 1))
    wide, wider = (scan(counts, covariates=scale * Z, **settings).bf_db.mean() for scale in (10, 10_000))
    assert wide - wider == pytest.approx(30, abs=0.6)


def test_std_mixes_when_covariates_are_nearly_the_same():
    random = np.random.default_rng(1)
    z = standardise(random.standard_normal((2, 20)))
    counts = cells(random.binomial(60, np.clip(0.5 + 0.12 * z[0] + random.normal(0, 0.08, 20), 0, 1)), 60)
    result = scan_copies(
        counts,
        omega=0.03 * np.eye(20),
        pi_prior=(1, 1),
        covariates=[z[0], z[0] + 0.14 * z[1]],
        std=True,
        bf_effort=0,
    )
    assert (result.std_beta.std("variants") < 0.14 * result.std_beta_sd.mean("variants")).all()


@pytest.mark.parametrize("depth", [40, 900, 1_000_000])
def test_deviance_at_the_mean_of_pools_likelihoods_and_counts(depth):
    counts, sizes = cells([0, 7, depth * 9 // 10, 4], [8, 12, depth, 10]), [0, 0, 100, 0]
    table = likelihood_table(counts)
    result = scan(
        counts[None],
        omega=OMEGA,
        pi_prior=(1, 1),
        pool_sizes=sizes,
        likelihoods=table[None],
        extras=["deviance"],
    )
    exact = sum(
        log_likelihood(
            result.frequency.values[:, j].astype(float), *counts[j], sizes[j], table[j] if j < 2 else None
        )
        for j in range(4)
    )
    assert result.deviance_at_mean.values == pytest.approx(-2 * exact, rel=1e-4)
    assert 0 < (result.deviance - result.deviance_at_mean).item() < 4


def test_std_and_joint_aux_against_particle_filter():
    case = {"counts": cells([4, 17, 10, 27], 30), "omega": OMEGA / 2, "pi_prior": (1.0, 1.5)}
    z, rates = standardise([Z, [-1.0, 1.2, 0.4, 0.6]]), np.array([0.05, 0.3])
    result = scan_copies(**case, covariates=z, std=True, joint_inclusion=rates)
    models = {
        subset: filters(case, z[list(subset)], seed)
        for seed, subset in enumerate(product([False, True], repeat=2))
    }

    both = models[True, True]
    assert_same_mean(result.std_beta, both["beta"], 1e-3)
    assert_same_mean(result.std_beta_sd, both["beta_sd"], 2e-3)
    assert_same_mean(result.std_xtx, both["xtx"], 0.02)

    weights = {
        key: run["log_evidence"] + np.log(np.where(key, rates, 1 - rates)).sum()
        for key, run in models.items()
    }
    for k, rate in enumerate(rates):
        inside, outside = (
            logsumexp([w for key, w in weights.items() if key[k] == on], axis=0) for on in (True, False)
        )
        assert_same_mean(
            result.joint_bf_db[:, k], DECIBANS * (inside - outside - np.log(rate / (1 - rate))), 0.1
        )
