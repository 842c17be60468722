"""The accuracy that the product promises, at default settings, on public data."""

from contextlib import nullcontext

import numpy as np
import pytest
from scipy.linalg import eigvalsh

from baypass_core import fit, scan
from baypass_core.errors import ConvergenceError
from tests.inference.reference import RUNS, XTX_LIMITS, Reference, chains_only, rms


@pytest.mark.parametrize("name", RUNS)
def test_xtx_and_its_standard_error(shared_data, name):
    data = Reference(shared_data / name)
    (error, result), (other_error, _) = (data.xtx_errors(seed=seed) for seed in (1, 2))
    assert rms(error) < XTX_LIMITS[name]
    assert rms(result.pi - data.converged("xtx")["pi"].to_numpy()) < 0.02
    assert 0.8 < rms(error - other_error) / np.sqrt(2) / rms(result.xtx_mcse) < 1.25


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("screened", [True, False])
def test_bayes_factors_and_their_standard_errors(shared_data, name, screened):
    with nullcontext() if screened else chains_only():
        truth, found = Reference(shared_data / name).bayes_factors()
    error, strong = found["bf_db"] - truth["bf_db"], truth["bf_db"] >= 5
    assert rms(error[:, strong]) < 0.5
    assert rms(error[:, ~strong]) < 1
    assert np.abs(error).max() < 3
    if not screened:  # the approximations' errors are the same for every seed; test_screen.py has them
        assert 0.75 < rms(found["bf_db"].std(axis=0, ddof=1)) / rms(found["bf_mcse"]) < 1.3
    assert rms((found["beta"] - truth["beta"]) / truth["beta_sd"]) < 0.2
    assert rms(np.log(found["beta_sd"] / truth["beta_sd"])) < 0.2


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
    assert fitted.error <= 0.2 and fitted.error_between_chains < 0.25
    np.testing.assert_allclose(fitted.pi_prior, data.fixed["pi_prior"], rtol=0.05)
    np.testing.assert_allclose(np.diag(fitted.omega), np.diag(data.fixed["omega"]), rtol=0.15)


@pytest.mark.slow
def test_the_steps_of_omega_leave_no_bias_with_52_populations(shared_data):
    """0.34 is what exact Gibbs draws of Ω give. With the SNPs left behind by each step it is 0.58."""
    data = Reference(shared_data / "hgdp")
    fitted = fit(data.counts)
    assert 0.2 < rms(data.xtx_errors(omega=fitted.omega, pi_prior=fitted.pi_prior)[0]) < 0.4


def test_a_free_omega_is_refused_in_the_degenerate_mode_of_few_snps(shared_data):
    counts = Reference(shared_data / "hgdp").counts[::12]
    with pytest.raises(ConvergenceError, match="too few for 52 populations"):
        fit(counts, structured=False)


@pytest.mark.slow
def test_500_snps_in_52_populations_rank_like_all_of_them(shared_data):
    data = Reference(shared_data / "hgdp")
    # Its chains often settle in separate modes, which must not keep them running.
    fitted = fit(data.counts[::4][:500], max_sweeps=5_000)
    assert 3 <= fitted.factors <= 20
    result = scan(data.counts, omega=fitted.omega, pi_prior=fitted.pi_prior)
    assert np.corrcoef(result.xtx, data.converged("xtx")["xtx"])[0, 1] > 0.7


@pytest.mark.parametrize("first", [0, 500, 1_000, 1_500])
def test_no_chain_runs_away_with_500_neighbouring_snps_in_52_populations(shared_data, first):
    data = Reference(shared_data / "hgdp")
    fitted = fit(data.counts[first : first + 500], max_sweeps=2_000, keep_draws=True)
    # All the SNPs give no variance above 0.8, and a chain that runs away passes 25.
    assert fitted.omega_draws.max() < 3
    assert 2 / 3 < np.median(np.diag(fitted.omega) / np.diag(data.fixed["omega"])) < 3 / 2
