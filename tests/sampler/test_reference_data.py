"""The accuracy that the product promises, at default settings, on public data."""

import numpy as np
import pytest
from scipy.linalg import eigvalsh

from baypass_core import fit, scan
from baypass_core.errors import ConvergenceError
from tests.sampler.reference import RUNS, Reference, rms

REPEATS = 4


@pytest.mark.parametrize(
    ("name", "limit"), [("sunflower", 0.3), ("littorina", 0.3), ("hgdp", 0.6), ("cichlid", 0.075)]
)
def test_xtx_and_its_standard_error(shared_data, name, limit):
    data = Reference(shared_data / name)
    truth = data.converged("xtx")
    counts = data.counts[truth["row"].to_numpy() - 1]
    result, again = (scan(counts, **data.fixed, seed=seed) for seed in (1, 2))
    assert rms(result.xtx - truth["xtx"].to_numpy()) < limit
    assert rms(result.pi - truth["pi"].to_numpy()) < 0.02
    assert 0.8 < rms(result.xtx - again.xtx) / np.sqrt(2) / rms(result.xtx_mcse) < 1.25


@pytest.mark.parametrize("name", RUNS)
def test_bayes_factors_and_their_standard_errors(shared_data, name):
    data = Reference(shared_data / name)
    truth = data.converged("bf")
    columns = [data.covariates.columns.index(covariate) for covariate in truth["covariate"]]
    counts = np.tile(data.counts[truth["row"].to_numpy() - 1], (REPEATS, 1, 1))
    result = scan(counts, **data.fixed, covariates=data.covariates.to_numpy().T)

    def found(statistic):
        return result[statistic].values.reshape(REPEATS, len(truth), -1)[:, range(len(truth)), columns]

    error, strong = found("bf_db") - truth["bf_db"].to_numpy(), truth["bf_db"].to_numpy() >= 5
    assert rms(error[:, strong]) < 0.5
    assert rms(error[:, ~strong]) < 1
    assert np.abs(error).max() < 3
    assert 0.75 < rms(found("bf_db").std(axis=0, ddof=1)) / rms(found("bf_mcse")) < 1.3
    assert rms((found("beta") - truth["beta"].to_numpy()) / truth["beta_sd"].to_numpy()) < 0.2
    assert rms(np.log(found("beta_sd") / truth["beta_sd"].to_numpy())) < 0.2


@pytest.mark.slow
def test_both_passes_on_sunflower(shared_data):
    data = Reference(shared_data / "sunflower")
    fitted = fit(data.counts)
    assert np.linalg.norm(np.log(eigvalsh(fitted.omega, data.fixed["omega"]))) < 0.7
    result = scan(data.counts, omega=fitted.omega, pi_prior=fitted.pi_prior)
    assert rms(result.xtx - data.converged("xtx")["xtx"].to_numpy()) < 0.4


@pytest.mark.parametrize(
    "name", ["littorina", *(pytest.param(each, marks=pytest.mark.slow) for each in ("hgdp", "cichlid"))]
)
def test_first_pass_converges_far_below_its_cap(shared_data, name):
    data = Reference(shared_data / name)
    fitted = fit(data.counts, pool_sizes=data.pool_sizes, max_sweeps=20_000)
    assert (fitted.rhat < 1.05).all()
    assert (fitted.ess >= 100).all()
    np.testing.assert_allclose(fitted.pi_prior, data.fixed["pi_prior"], rtol=0.05)
    np.testing.assert_allclose(np.diag(fitted.omega), np.diag(data.fixed["omega"]), rtol=0.15)


def test_first_pass_refuses_the_degenerate_mode_of_few_snps(shared_data):
    with pytest.raises(ConvergenceError, match="too few for 52 populations"):
        fit(Reference(shared_data / "hgdp").counts[::12])
