"""The paper's sampler against exact answers. Copies of a SNP are independent, which gives the errors."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import betaln

from baypass_core.errors import ConvergenceError, InputError
from baypass_core.model.simulate import simulate
from baypass_core.model.textbook import runs, updates
from baypass_core.model.textbook.analysis import analyse, check_size
from baypass_core.model.textbook.chains import Chains, Schedule
from baypass_core.model.textbook.state import Data, Model, start
from tests.model import exact

COPIES = 40
TABLE = np.log([0.05, 0.3, 1.0, 0.6, 0.1, 0.02, 0.001])
KINDS = {
    "counts": ([[17, 3], [0, 12]], [0, 0], None),
    "pools": ([[28, 2], [0, 9]], [8, 20], None),
    "likelihoods and a missing pool": ([[2, 4], [0, 0]], [0, 10], [TABLE, None]),
}


def assert_mean_is(draws, expected, slack=0.0):
    """Independent draws along the first axis have the expected mean, within four standard errors."""
    error = np.abs(draws.mean(axis=0) - expected)
    assert (error < 4 * stats.sem(draws, axis=0) + slack).all(), (draws.mean(axis=0), expected)


@pytest.mark.parametrize(("kind", "algorithm"), list(zip(KINDS, (2, 1, 1), strict=True)))
def test_core_and_covariate_models_match_quadrature(kind, algorithm):
    cells, pool_sizes, tables = KINDS[kind]
    expected = exact.posterior(list(map(exact.likelihood, cells, pool_sizes, tables or [None, None])))
    _, result = analyse(
        [cells] * COPIES,
        pool_sizes=pool_sizes,
        likelihoods=tables and [[TABLE, TABLE * np.nan]] * COPIES,
        omega=exact.OMEGA,
        pi_prior=exact.PI_PRIOR,
        covariates=[exact.Z],
        scale_covariates=False,
        algorithm=algorithm,
        effort=0.2,
    )
    for name in ("pi", "xtx", "bf_db", "beta"):
        # The slack is the quadrature's own error.
        assert_mean_is(
            result[name].values.ravel(), expected[name], slack=2e-3 * max(abs(expected[name]), 0.1)
        )
    for name, error in (("xtx", "xtx_mcse"), ("bf_db", "bf_mcse")):
        # The SD of 40 copies is known to 11%.
        assert 0.6 < result[name].std() / np.sqrt((result[error] ** 2).mean()) < 1.45


@pytest.mark.parametrize("step", [1, 7])
def test_pool_counts_follow_their_conditional_up_to_the_bounds(step):
    copies, size, frequency = 20_000, 5, 0.2
    data = Data(np.array([[[0, 2]]] * copies), np.array([size]))
    state, rng = start(data, Model(), chains=1), np.random.default_rng(1)
    state.alpha[:] = frequency
    for _ in range(60):
        updates.update_y(state, data, Model(), np.full(state.y.shape, step), rng)
    y = np.arange(size)
    weights = stats.binom.pmf(y, size, frequency) * (1 - y / size) ** 2
    assert (
        stats.chisquare(np.bincount(state.y.ravel(), minlength=size), copies * weights / weights.sum())[1]
        > 1e-3
    )


@pytest.fixture
def frozen():
    """Many chains that share one value of α* and π, to test the updates of what is above them."""
    truth = simulate(12, omega=exact.OMEGA, pi_prior=exact.PI_PRIOR)
    data = Data(truth.counts, np.zeros(2, int))
    return data, start(data, Model(), chains=2000), np.random.default_rng(1)


def test_omega_has_the_inverse_wisharts_mean(frozen):
    _, state, rng = frozen
    residual = state.residual()[0]
    updates.update_lambda(state, Model(rho=3), rng)
    scale, freedom = 3 * np.eye(2) + residual.T @ residual, 3 + 12
    assert_mean_is(state.omega, scale / (freedom - 2 - 1))
    assert_mean_is(state.precision, freedom * np.linalg.inv(scale))


def test_diagonal_omega_follows_its_conditional(frozen):
    data, state, rng = frozen
    c = exact.midpoints(0, 1, 2000)[:, None]
    density = stats.norm.pdf(state.residual()[0][:, None], scale=np.sqrt(c)).prod(axis=0)
    for _ in range(150):
        updates.update_diagonal(state, data, Model(), np.array(0.15), rng)
    assert_mean_is(state.omega[:, [0, 1], [0, 1]], (c * density).sum(axis=0) / density.sum(axis=0))


def test_the_prior_of_pi_follows_its_conditional(frozen):
    data, state, rng = frozen
    mu, nu = exact.midpoints(0, 1, 200)[:, None], exact.midpoints(0, 25, 400)
    density = np.exp(-nu) * stats.beta.pdf(state.pi[0][:, None, None], mu * nu, (1 - mu) * nu).prod(axis=0)
    for _ in range(100):
        updates.update_mu(state, data, Model(), np.array(0.4), rng)
        updates.update_nu(state, data, Model(), np.array(0.7), rng)
    expected = [(density * shape).sum() / density.sum() for shape in (mu * nu, (1 - mu) * nu)]
    assert_mean_is(state.pi_prior, expected)


def test_aux_with_an_ising_prior_matches_enumeration():
    cells = [
        [[19, 1], [2, 18]],
        [[15, 5], [6, 14]],
        [[10, 10], [10, 10]],
        [[18, 2], [1, 19]],
        [[9, 11], [12, 8]],
    ]
    bf_db = np.array([exact.posterior(list(map(exact.likelihood, snp)))["bf_db"] for snp in cells])
    prior, coupling = (2.0, 3.0), np.array([1.0, 1.0, 0.0, 1.0])
    delta = np.array(list(itertools.product([0, 1], repeat=len(cells))))
    included = delta.sum(axis=1)
    log_weights = betaln(prior[0] + included, prior[1] + len(cells) - included)
    weights = np.exp(log_weights + (np.diff(delta) == 0) @ coupling) * 10 ** (delta @ bf_db / 10)
    weights /= weights.sum()

    model = Model(
        exact.OMEGA,
        exact.PI_PRIOR,
        covariates=exact.Z[None],
        auxiliary=True,
        inclusion_prior=prior,
        ising=coupling,
    )
    schedule = Schedule(chains=60, pilots=10, burn_in=200, draws=1000, thin=1)
    chains = Chains(Data(np.array(cells), np.zeros(2, int)), model, schedule, np.random.default_rng(1))
    means = np.mean([np.hstack([state.delta[..., 0], state.p]) for state in chains.draws()], axis=0)
    assert_mean_is(means, [*weights @ delta, weights @ (prior[0] + included) / (sum(prior) + len(cells))])


def test_chains_that_never_agree_are_an_error(monkeypatch):
    monkeypatch.setattr(runs, "MAX_RHAT", 0.5)
    with pytest.raises(ConvergenceError, match=r"R-hat of \w is .* after 2,750 sweeps"):
        analyse(simulate(10, omega=exact.OMEGA).counts, omega=exact.OMEGA, effort=0.05, max_sweeps=3000)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"std": True}, "need covariates"),
        ({"covariates": [exact.Z], "ising": 1.0}, "need aux"),
        ({"covariates": [exact.Z], "aux": True, "joint": True, "ising": 1.0}, "one covariate at a time"),
        ({"omega": exact.OMEGA, "diagonal": True}, "given omega"),
        ({"pool_sizes": [1, 1]}, "pool of one chromosome"),
        ({"algorithm": 3}, "1 or 2"),
    ],
)
def test_contradictions_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        analyse(np.full((10, 2, 2), 5), **given)


def test_a_large_study_is_refused():
    with pytest.raises(InputError, match="at most 20,000 SNPs"):
        check_size(20_001, 50)
