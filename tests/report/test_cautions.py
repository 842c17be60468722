"""Each of the report's checks must be able to fail, and must not on a sound run."""

import numpy as np
import pytest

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
    def topics(scale=1.1, inflation=1.1, median=0.5, **changes):
        column = np.ones((SNPS, 1))
        arrays = {"rhat": [1.01], "ess": [400], "covariate_id": ["heat"], "beta": 0.1 * column}
        arrays |= {"xtx": 20 * UNIFORM, "xtx_mcse": np.full(SNPS, 0.2), "xtx_p": UNIFORM}
        arrays |= {"bf_db": 15 * column, "bf_mcse": 0.3 * column, "bf_p": UNIFORM[:, None]}
        arrays |= {"omega": 0.1 * np.eye(2), "omega_sd": 0.01 * np.eye(2)}
        record = {"null_snps": 10_000, "classes": 1, "inflation": [inflation] * 2, "medians": [median] * 2}
        with store.create(tmp_path / "scan.zarr", {"calibration": record}) as writer:
            writer.write(arrays | changes)
        scan = store.Store(tmp_path / "scan.zarr")
        outcomes = [
            Outcome.of(scan, test, test.p(scan), test.p(scan) < 0.002) for test in statistics_in(scan)
        ]
        checks = [
            cautions.convergence(scan),
            cautions.monte_carlo_error(scan),
            cautions.calibration(scan, outcomes, scale),
        ]
        checks += cautions.effect_limits(scan, outcomes, (-0.3, 0.3))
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
        ({"xtx_p": UNIFORM**0.3}, ["Calibration"]),
        ({"scale": 3}, ["Calibration"]),
        ({"scale": 0.3}, ["Calibration"]),
        ({"inflation": 3}, ["Calibration"]),
        ({"median": 0.9}, ["Calibration"]),
        ({"omega": np.diag([0.1, 1e4])}, ["Populations"]),
        ({"omega_sd": np.diag([0.01, 0.2])}, ["Populations"]),
        ({"beta": np.full((SNPS, 1), -0.29)}, ["Effect sizes"]),
    ],
)
def test_a_fault_raises_its_own_caution(raised, fault, topics):
    assert raised(**fault) == topics


def test_a_small_panel_is_advised_only_what_is_left_to_do():
    [check] = cautions.small_panel(999, has_omega=True, rescale_null=True)
    assert check.caution.endswith("In that case set rescale_null: false.") and "Ω" not in check.finding
    assert not list(cautions.small_panel(1_000, has_omega=False, rescale_null=True))


def test_confounded_covariates_are_named():
    omega = 0.01 * np.eye(8) + 0.1 * np.kron(np.eye(2), np.ones((4, 4)))
    clade, across, other = np.repeat([0.0, 1], 4), np.tile([0.0, 1], 4), np.tile([0.0, 0, 1, 1], 2)

    def caution(**variables):
        return cautions.design(
            structure.confounding(np.array([*variables.values()]), omega), [*variables], 8
        ).caution

    assert caution(rain=across, soil=other) == ""
    assert "Structure masks much of heat, which seems to be absorbed in Ω" in caution(rain=across, heat=clade)
    assert "apart: rain and drought" in caution(rain=across, drought=0.1 * other - across)


def test_chains_in_separate_modes_are_reported_with_their_error(tmp_path):
    """The second variance's error is 0.04 / √25, which is 4% of it."""
    with store.create(tmp_path / "fit.zarr", {"factors": 1}) as writer:
        writer.write({"omega": np.diag([0.1, 0.2]), "omega_sd": np.diag([0.01, 0.04])})
        writer.write({"rhat": [1, 1, 1.1], "ess": [400, 400, 25]})
    assert "up to 4.0%" in convergence(store.Store(tmp_path / "fit.zarr")).finding
