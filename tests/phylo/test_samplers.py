"""Whole chains: against the prior, each other and simulated truth."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from baypass_core.config.phylo import Method
from baypass_core.phylo.chains import PAIR_INDICES, Chain, observe, stack
from baypass_core.phylo.kernels.metropolis import ACCEPTED, TRIED
from benchmarks.decorrelation import decorrelation_sweeps
from tests.phylo import oracle

slow = pytest.mark.slow


def warm_chain(data, method, sampler, seed=1, sweeps=100):
    chain = Chain(data, method.model_copy(update={"sampler": sampler}), np.random.default_rng(seed))
    chain.advance(sweeps, tuning=True)
    return chain


def assert_standard(scores):
    """Scores from 25 batches are Student's t: none may be extreme, nor may they be large together."""
    assert abs(scores).max() < stats.t.isf(0.0005 / scores.size, 24)
    assert np.mean(scores**2) < 2.5


def features(chain):
    """Bounded functions of every kind of parameter, since the raw ones have heavy tails."""
    seen = chain.draw()
    values = np.concatenate([*seen.values(), chain.state.hyper, chain.state.profiles[0]])
    return np.r_[np.tanh(seen["log_likelihood"] / 100), values[1:] / (1 + values[1:])]


@pytest.mark.parametrize("sweeps", [500, pytest.param(5000, marks=slow)])
@pytest.mark.parametrize("method", oracle.MODELS, ids=oracle.model_name)
def test_both_samplers_give_the_same_posterior(method, sweeps):
    data = oracle.small_protein().data
    results = []
    for sampler, length in (
        ("gibbs", 5 * sweeps),
        ("metropolis", sweeps if method.model == "gtr" else 3 * sweeps),
    ):
        chain = warm_chain(data, method, sampler)
        draws = np.array([features(chain) for _ in range(length)])
        results.append(oracle.mean_and_error(np.c_[draws, draws**2]))
    (gibbs, gibbs_error), (metropolis, metropolis_error) = results
    assert_standard((gibbs - metropolis) / np.hypot(gibbs_error, metropolis_error))


@pytest.mark.parametrize(("sampler", "sweeps"), [("gibbs", 10_000), ("metropolis", 1500)])
def test_an_alignment_of_gaps_gives_back_the_prior(sampler, sweeps):
    """This covers the moves and priors that the samplers share. Under the prior, each CDF is uniform."""
    chain = warm_chain(oracle.blank_protein("(a,b,c);", 3).data, Method(model="gtr"), sampler)
    state, draws = chain.state, []
    for _ in range(sweeps):
        chain.advance(1)
        shape, mean_length = state.hyper
        exponentials = [shape, mean_length, state.lengths[0] / mean_length, state.exchange[0, 1]]
        draws.append([*exponentials, state.rates[0], state.exchange.sum() / 2, state.profiles[0, 0]])
    draws = np.array(draws)
    uniform = np.c_[
        stats.expon.cdf(draws[:, :4]),
        stats.gamma.cdf(draws[:, 4] * draws[:, 0], draws[:, 0]),
        stats.gamma.cdf(draws[:, 5], 190),
        stats.beta.cdf(draws[:, 6], 1, 19),
    ]
    mean, error = oracle.mean_and_error(np.c_[uniform - 1 / 2, (uniform - 1 / 2) ** 2 - 1 / 12])
    assert_standard(mean / error)


@pytest.mark.parametrize(
    ("leaves", "sites", "sweeps"), [(10, 150, 300), pytest.param(24, 500, 800, marks=slow)]
)
@pytest.mark.parametrize("method", oracle.MODELS, ids=oracle.model_name)
def test_simulated_parameters_are_recovered(method, leaves, sites, sweeps):
    rng = np.random.default_rng(7)
    blank = oracle.blank_protein(oracle.balanced_newick(leaves), sites)
    truth = oracle.random_state(11, blank.data, method)
    truth.hyper[:] = 0.8, 0.2
    truth.rates[:], truth.lengths[:] = rng.gamma(0.8, 1 / 0.8, sites), rng.exponential(0.2, 2 * leaves - 3)
    chain = warm_chain(oracle.simulate(rng, blank.topology, truth).data, method, "gibbs")
    draws = stack(chain.draw() | {"profile": chain.state.profiles.flatten()} for _ in range(sweeps))

    for name, true in (observe(truth) | {"profile": truth.profiles.flatten()}).items():
        if true.size == 1:
            assert abs(draws[name].mean() - true) < 3.5 * draws[name].std(), name
            continue
        low, high = np.quantile(draws[name], [0.05, 0.95], axis=0)
        covered = np.mean((low < true) & (true < high))
        # Binomial error, plus that of quantiles from a few hundred correlated draws.
        assert abs(covered - 0.9) < 3.5 * np.sqrt(0.09 / true.size) + 0.02, name
    # Wide intervals would cover too, so the estimates must also follow the truth.
    assert np.corrcoef(draws["rate"].mean(axis=0), truth.rates)[0, 1] > 0.7
    assert np.corrcoef(draws["length"].mean(axis=0), truth.lengths)[0, 1] > 0.9
    if method.model == "gtr":
        assert np.corrcoef(draws["exchangeability"].mean(axis=0), truth.exchange[PAIR_INDICES])[0, 1] > 0.4


def test_tuning_reaches_the_target_acceptance_and_then_stops():
    chain = warm_chain(oracle.small_protein().data, Method(model="gtr"), "metropolis")
    tuned = [table.copy() for table in chain.moves[:-1]]
    chain.advance(100)
    for before, after in zip(tuned, chain.moves[:-1], strict=True):
        steps, counts = after[:, 0], (after - before).sum(axis=0)
        assert (steps == before[:, 0]).all()
        assert counts[ACCEPTED] / counts[TRIED] == pytest.approx(0.44, abs=0.1)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_decorrelation_time_of_an_autoregression(correlation):
    noise = np.random.default_rng(1).normal(size=(50, 1100, 20))
    draws = lfilter([1], [1, -correlation], noise, axis=1)[:, 100:]
    # The variance of the means has 49 × 20 degrees of freedom, and so a relative error of 4.5%.
    assert decorrelation_sweeps(draws) == pytest.approx((1 + correlation) / (1 - correlation), rel=0.16)


def test_chains_that_never_move_take_their_whole_length_to_decorrelate():
    assert decorrelation_sweeps(np.arange(4.0)[:, None, None] * np.ones((4, 30, 2))) == pytest.approx(30)
