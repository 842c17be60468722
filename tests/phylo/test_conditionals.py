"""The Gibbs sampler's exact draws, against calculations that share nothing with them."""

import numpy as np
import pytest

from baypass_core.config.phylo import Method
from baypass_core.errors import ConvergenceError
from baypass_core.phylo.chains import Chain
from baypass_core.phylo.kernels.gibbs import draw_profile
from baypass_core.phylo.kernels.histories import draw_histories
from tests.phylo import oracle


def expectation(data, state, tilt):
    """E[statistic | leaves] is the derivative of the log-likelihood along the statistic's tilt of Q."""
    step = 1e-5
    up, down = (oracle.likelihood(data, state, 0, lambda j, s=s: s * tilt(j)) for s in (step, -step))
    return np.log(up / down) / (2 * step)


@pytest.mark.parametrize("model", ["poisson", "wag", "gtr"])
def test_histories_have_the_expected_events_and_waiting_times(model):
    copies = 20_000
    column = {"a": "I", "b": "V", "c": "B", "d": "-", "e": "I"}
    data = oracle.protein("((a,b),c,(d,e));", **{k: v * copies for k, v in column.items()}).data
    state = oracle.random_state(5, data, Method(model=model, profiles="sub"))
    state.rates[:], state.lengths[:] = 1.5, np.linspace(0.1, 1.2, 7)
    history, _ = draw_histories(np.random.default_rng(1), data, state)
    events = state.exchange * state.profiles[0] * 1.5

    for branch in range(7):
        expected = copies * expectation(data, state, lambda j, b=branch: (j == b) * events * state.lengths[j])
        # Counts of events are at most about twice as variable as Poisson counts.
        assert abs(history.branch_events[branch] - expected) < 4 * np.sqrt(2 * expected)
    for residue, only in enumerate(np.eye(20)):
        expected = copies * expectation(data, state, lambda j, only=only: events * only * state.lengths[j])
        assert abs(history.changes[:, residue].sum() - expected) < 4 * np.sqrt(2 * expected)
    if model == "poisson":
        return

    sites, branches, residues, shares = (np.array(values) for values in zip(*history.stays, strict=True))
    times = np.zeros((copies, 7, 20))
    np.add.at(times, (sites, branches, residues), shares)
    np.testing.assert_allclose(times.sum(axis=2), 1)
    weights = np.arange(1, 8)  # so that time on the wrong branch shows
    weighted = np.einsum("ija,j->ia", times, weights)
    expected = [expectation(data, state, lambda j, a=a: weights[j] * np.diag(a)) for a in np.eye(20)]
    assert (abs(weighted.mean(axis=0) - expected) < 4.5 * weighted.std(axis=0) / np.sqrt(copies)).all()


def profile_draws(shapes, costs, size=20_000):
    rng, profiles = np.random.default_rng(2), np.empty((size, 20))
    shapes, costs = np.tile(shapes, (size, 1)), np.tile(costs, (size, 1))
    for row in range(size):
        draw_profile(rng, shapes, costs, profiles, row)
    return profiles


@pytest.mark.parametrize("spread", [0, 8])
def test_profiles_match_importance_sampling(spread):
    rng = np.random.default_rng(1)
    shapes, costs = 1.0 + rng.poisson(0.7, 20), 3 + spread * rng.exponential(size=20)
    draws = profile_draws(shapes, costs)
    proposals = rng.dirichlet(shapes, 200_000)
    weights = np.exp(-proposals @ costs)
    weights /= weights.sum()
    for power in (1, 2):
        error = (draws**power).std(axis=0) * np.sqrt(1 / len(draws) + 2 * (weights**2).sum())
        assert (abs((draws**power).mean(axis=0) - weights @ proposals**power) < 4.5 * error).all()


def test_profiles_match_quadrature_when_one_residue_is_far_cheaper():
    """The cheap residue's frequency x has density ∝ (1 − x)^(Σ other shapes − 1) exp(300 x)."""
    draws = profile_draws(np.r_[1.0, np.full(19, 10.0)], np.r_[0.0, np.full(19, 300.0)])[:, 0]
    grid = np.linspace(0, 0.999, 5000)
    weights = np.exp(189 * np.log1p(-grid) + 300 * grid)
    mean = np.average(grid, weights=weights)
    assert abs(draws.mean() - mean) < 4 * draws.std() / np.sqrt(len(draws))
    assert draws.var() == pytest.approx(np.average((grid - mean) ** 2, weights=weights), rel=0.04)


@pytest.mark.parametrize("model", ["poisson", "wag"])
def test_a_branch_too_long_to_draw_stops_the_chain(model):
    chain = Chain(oracle.small_protein().data, Method(model=model), np.random.default_rng(1))
    chain.state.lengths[0] = 1e5
    with pytest.raises(ConvergenceError, match="hundreds of times"):
        chain.advance(1)
