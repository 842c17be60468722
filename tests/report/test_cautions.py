"""Each of the report's checks must be able to fail, and must not on a sound run."""

from types import SimpleNamespace

import numpy as np
import pytest

from baypass_core import find_candidates, simulate
from baypass_core.findings import structure
from baypass_core.findings.findings import Outcome
from baypass_core.pvalues.statistics import statistics_in
from baypass_core.report import cautions
from baypass_core.report.cautions import convergence
from baypass_core.stores import store

SNPS = 5_000
UNIFORM = (np.arange(SNPS) + 0.5) / SNPS


@pytest.fixture
def raised(tmp_path):
    def topics(scale=1.1, inflation=1.1, **changes):
        column = np.ones((SNPS, 1))
        arrays = {"rhat": [1.01], "ess": [400], "covariate_id": ["heat"]}
        arrays |= {"xtx": 20 * UNIFORM, "xtx_mcse": np.full(SNPS, 0.2), "xtx_p": UNIFORM}
        arrays |= {"bf_db": 15 * column, "bf_mcse": 0.3 * column, "bf_p": UNIFORM[:, None]}
        arrays |= {"xtx_q": column[:, 0], "bf_q": column}
        arrays |= {"omega": 0.1 * np.eye(2), "omega_sd": 0.01 * np.eye(2)}
        record = {"null_snps": 10_000, "inflation": [inflation] * 2}
        with store.create(tmp_path / "scan.zarr", {"calibration": record}) as writer:
            writer.write(arrays | changes)
        scan = store.Store(tmp_path / "scan.zarr")
        outcomes = [Outcome.of(scan, test, 0.05, np.ones(SNPS)) for test in statistics_in(scan)]
        checks = [
            cautions.convergence(scan),
            cautions.monte_carlo_error(scan),
            cautions.calibration(scan, outcomes, scale, SNPS),
        ]
        checks += cautions.degenerate_populations(scan, ["north", "south"])
        return [check.topic for check in checks if check.caution]

    return topics


@pytest.mark.parametrize(
    ("fault", "topics"),
    [
        ({}, []),
        ({"rhat": [1.2]}, ["Convergence"]),
        ({"rhat": [np.nan]}, ["Convergence"]),
        ({"ess": [20]}, ["Convergence"]),
        ({"xtx_mcse": np.full(SNPS, 3)}, ["Monte Carlo error"]),
        ({"bf_mcse": np.full((SNPS, 1), 3)}, ["Monte Carlo error"]),
        ({"xtx_p": UNIFORM**3}, ["Calibration"]),
        ({"scale": 3}, ["Calibration"]),
        ({"scale": 0.3}, ["Calibration"]),
        ({"inflation": 3}, ["Calibration"]),
        ({"inflation": 0.3}, ["Calibration"]),
        ({"omega": np.diag([0.1, 1e4])}, ["Populations"]),
        ({"omega_sd": np.diag([0.01, 0.2])}, ["Populations"]),
    ],
)
def test_a_fault_raises_its_own_caution(raised, fault, topics):
    assert raised(**fault) == topics


def test_a_small_panel_is_advised_only_what_is_left_to_do():
    [check] = cautions.candidate_panel(999, False, has_omega=True, rescale_null=True)
    assert check.caution.endswith("In that case set rescale_null: false.") and "Ω" not in check.finding
    assert not list(cautions.candidate_panel(1_000, False, has_omega=False, rescale_null=True))


@pytest.mark.parametrize("share", [0, 0.1, 0.6])
def test_a_panel_in_which_most_snps_are_selected_gets_a_caution(share):
    rng, omega = np.random.default_rng(1), 0.03 * np.eye(12) + 0.03 * np.kron(np.eye(3), np.ones((4, 4)))
    beta = rng.normal(0, 0.15, (2_000, 1)) * (rng.random((2_000, 1)) < share)
    model = {"omega": omega, "pi_prior": (2, 2), "covariates": rng.normal(size=(1, 12))}
    results = find_candidates(simulate(2_000, **model, beta=beta).counts, null_snps=5_000, threads=1)
    assert any(caution.startswith("Panel of candidates") for caution in results.cautions) == (share > 0.5)
    assert (len(results.candidates) > 20) == (share == 0.1)


def confounding_caution(undetected=("rain", "heat"), omega=None, rescale_null=True, **variables):
    clades = 0.01 * np.eye(8) + 0.1 * np.kron(np.eye(2), np.ones((4, 4)))
    findings = SimpleNamespace(
        confounding=structure.confounding(np.array([*variables.values()]), clades),
        variables=variables,
        undetected=undetected,
        config=SimpleNamespace(omega=omega, rescale_null=rescale_null, replicates=None),
        study=SimpleNamespace(populations=range(8)),
    )
    return cautions.design(findings).caution


def test_confounded_covariates_are_named():
    clade, across, other = np.repeat([0.0, 1], 4), np.tile([0.0, 1], 4), np.tile([0.0, 0, 1, 1], 2)
    assert confounding_caution(rain=across, soil=other) == ""
    assert "No SNP follows heat, but structure masks" in confounding_caution(rain=across, heat=clade)
    assert "apart: rain and drought" in confounding_caution(rain=across, drought=0.1 * other - across)


def test_the_advice_on_a_masked_covariate_needs_no_hit_and_a_setting_that_is_not_in_use():
    heat = np.repeat([0.0, 1], 4)
    assert confounding_caution(undetected=[], heat=heat) == ""
    assert "give omega" in confounding_caution(heat=heat)
    assert "give omega" not in confounding_caution(omega="omega.tsv", heat=heat)
    assert "rescale_null" not in confounding_caution(rescale_null=False, heat=heat)


@pytest.mark.parametrize(("between", "is_sound"), [(0.12, True), (0.4, False)])
def test_chains_in_separate_modes_raise_a_caution(tmp_path, between, is_sound):
    with store.create(tmp_path / "fit.zarr", {"error": 0.1, "error_between_chains": between}) as writer:
        writer.write({"rhat": [1.0], "ess": [400]})
    check = convergence(store.Store(tmp_path / "fit.zarr"))
    assert f"{between:.2f} posterior SDs" in check.finding
    assert (not check.caution) == is_sound
