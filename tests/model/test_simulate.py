import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from baypass_core.errors import InputError
from baypass_core.model.parameters import PI_BOUND
from baypass_core.model.simulate import draw_counts, draw_effects, draw_pi, simulate

OMEGA = np.array([[0.02, 0.01, 0.0], [0.01, 0.03, -0.005], [0.0, -0.005, 0.01]])
# π stays so near ½ that frequencies are not clipped.
CENTRAL = (200, 200)


def test_pi_follows_the_truncated_beta_and_does_not_pile_up_at_the_bounds():
    prior = stats.beta(0.2, 0.3)
    low, high = prior.cdf([PI_BOUND, 1 - PI_BOUND])
    pi = draw_pi(20_000, (0.2, 0.3), np.random.default_rng(1))
    assert stats.kstest(pi, lambda x: (prior.cdf(x) - low) / (high - low)).pvalue > 1e-3


def test_frequencies_have_the_given_effects_and_covariance():
    snps = 50_000
    truth = simulate(snps, omega=OMEGA, pi_prior=CENTRAL, covariates=[[10, 20, 30]], beta=0.05)
    deviation = truth.frequency - truth.pi[:, None] - 0.05 * np.array([-1, 0, 1])
    drift = deviation / np.sqrt(truth.pi * (1 - truth.pi))[:, None]
    variances = OMEGA.diagonal()
    assert (np.abs(drift.mean(axis=0)) < 4 * np.sqrt(variances / snps)).all()
    assert (
        np.abs(np.cov(drift.T) - OMEGA) < 4 * np.sqrt((np.outer(variances, variances) + OMEGA**2) / snps)
    ).all()


def test_reads_of_a_pool_vary_by_two_rounds_of_sampling():
    snps, depth, size = 100_000, 40, 10
    counts = draw_counts(np.full((snps, 2), 0.3), depth, np.random.default_rng(1), pool_sizes=[0, size])
    expected = depth * 0.3 * 0.7 * np.array([1, 1 + (depth - 1) / size])
    assert counts[..., 0].var(axis=0) == pytest.approx(expected, rel=4 * np.sqrt(2 / snps))


def test_effects_follow_the_aux_prior():
    beta = draw_effects(20_000, 2, 0.1, np.random.default_rng(1), (0.1, 0.2))
    assert stats.binomtest(np.count_nonzero(beta), beta.size, 0.1).pvalue > 1e-3
    assert stats.kstest(beta[beta != 0], stats.uniform(0.1, 0.1).cdf).pvalue > 1e-3


@given(st.lists(st.integers(0, 500), min_size=3, max_size=3), st.integers(0, 30), st.integers(0, 2**32))
def test_counts_sum_to_the_depths_and_repeat_with_the_seed(depths, pool, seed):
    first, second = (
        simulate(20, omega=OMEGA, depths=depths, pool_sizes=[pool, 0, 5], seed=seed) for _ in "12"
    )
    assert (first.counts.sum(axis=-1) == depths).all()
    assert first.counts.min() >= 0
    assert np.array_equal(first.counts, second.counts)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"beta": 0.1}, "both covariates and beta"),
        ({"covariates": [[1, 1, 1]], "beta": 0.1}, "at least two values"),
        ({"covariates": [[1, 2]], "beta": 0.1}, "shape"),
        ({"depths": 2.5}, "not a whole number"),
        ({"depths": [10, 10]}, "does not fit"),
        ({"pool_sizes": [-1, 2, 2]}, "not a whole number"),
        ({"pi_prior": (0, 1)}, "two positive numbers"),
        ({"omega": -OMEGA}, "not positive definite"),
    ],
)
def test_bad_parameters_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        simulate(10, **{"omega": OMEGA} | given)
