import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

from baypass_core import fit
from baypass_core.errors import ConvergenceError, InputError
from baypass_core.first_pass.chain import Chain, Priors
from baypass_core.first_pass.fit import monte_carlo_errors
from baypass_core.first_pass.omega_score import ScoreTerms
from baypass_core.first_pass.omega_steps import FreeOmega
from baypass_core.inference.observations import observe
from baypass_core.kernels.omega_score import PI_FIELDS, score_rows
from benchmarks.calibration import rare_alleles

SNPS, POPULATIONS, RHO = 24, 3, 8
KEPT, THINNING, WARM_UP = 9, 25, 100


def draw_counts(random, omega, pi, depth, pool_sizes=None):
    spread = random.multivariate_normal(np.zeros(len(omega)), omega, len(pi))
    alpha = np.clip(pi[:, None] + np.sqrt(pi * (1 - pi))[:, None] * spread, 0, 1)
    if pool_sizes is not None:
        alpha = random.binomial(pool_sizes, alpha) / pool_sizes
    first = random.binomial(depth, alpha)
    return np.stack([first, depth - first], axis=2)


def draw_from_prior(random, diagonal):
    """The model bounds π without renormalising its prior, which amounts to rejecting whole draws."""
    while True:
        mean, total = random.uniform(0.001, 0.999), random.exponential()
        shapes = np.array([mean, 1 - mean]) * total
        pi = random.beta(*shapes, SNPS)
        if (np.minimum(pi, 1 - pi) > 1e-4).all():
            break
    if diagonal:
        return np.diag(random.random(POPULATIONS)), shapes, pi
    return np.linalg.inv(stats.wishart.rvs(RHO, np.eye(POPULATIONS) / RHO, random_state=random)), shapes, pi


def quantities(omega, shapes, pi):
    return [*shapes, np.linalg.slogdet(omega)[1], *np.diag(omega), omega[0, 1] + omega[2, 2], pi]


@pytest.mark.parametrize(
    ("data_sets", "pool_sizes", "diagonal"),
    [
        (200, None, False),
        pytest.param(600, None, False, marks=pytest.mark.slow),
        pytest.param(400, np.array([6, 20, 200]), False, marks=pytest.mark.slow),
        pytest.param(400, None, True, marks=pytest.mark.slow),
    ],
)
def test_simulation_based_calibration(data_sets, pool_sizes, diagonal):
    """The truth's rank among posterior draws is uniform if the sampler is right. Monomorphic rows stay in."""
    random, ranks = np.random.default_rng(5), []
    for seed in range(data_sets):
        omega, shapes, pi = draw_from_prior(random, diagonal)
        counts = draw_counts(random, omega, pi, 20, pool_sizes)
        chain, draws = Chain(observe(counts, pool_sizes), Priors(None, None, RHO, diagonal), seed, 0), []
        for sweep in range(1, WARM_UP + KEPT * THINNING + 1):
            chain.step()
            if sweep > WARM_UP and sweep % THINNING == 0:
                draws.append(quantities(chain.form.omega, chain.shapes, chain.state.pi[0, 0, 0]))
        ranks.append((np.array(draws) < quantities(omega, shapes, pi[0])).sum(axis=0))

    # Rounding differs between processors, so each draws its own chains. All checks share one level of 0.001.
    level = 0.001 / (2 * len(ranks[0]))
    error = np.sqrt(KEPT * (KEPT + 2) / 12 / data_sets)
    for column in np.transpose(ranks):
        assert stats.chisquare(np.bincount(column, minlength=KEPT + 1)).pvalue > level
        assert abs(column.mean() - KEPT / 2) < stats.norm.isf(level / 2) * error


@pytest.fixture(scope="module")
def study():
    random = np.random.default_rng(2)
    omega = np.array([[0.08, 0.04, 0.0], [0.04, 0.1, 0.01], [0.0, 0.01, 0.15]])
    return omega, draw_counts(random, omega, random.beta(2, 1.5, 1500), 80)


def test_recovers_the_truth_with_the_same_digits_on_any_threads(study):
    omega, counts = study
    fitted = fit(counts, pi_prior=(2, 1.5), threads=1, keep_draws=True)
    assert (np.abs(fitted.omega - omega) < 4 * fitted.omega_sd).all()
    assert fitted.pi_prior.values.tolist() == [2, 1.5]
    assert fitted.rhat.max() < 1.05
    assert fitted.error <= 0.2
    assert (np.abs(fitted.omega_draws.mean("draws") - fitted.omega) < 0.3 * fitted.omega_sd).all()
    assert fitted.identical(fit(counts, pi_prior=(2, 1.5), threads=3, keep_draws=True))


def test_a_given_omega_is_kept(study):
    omega, counts = study
    fitted = fit(counts, omega=omega)
    np.testing.assert_array_equal(fitted.omega, omega)
    assert (np.abs(fitted.pi_prior - [2, 1.5]) < 4 * fitted.pi_prior_sd).all()
    assert fitted.monitored_id.values.tolist() == ["a", "b"]


def test_the_cap_on_sweeps_fails_and_says_why(study):
    message = r"max_sweeps = 240: Ω has a Monte Carlo error of 0\.\d+ SDs.*differ most for [xyz]"
    with pytest.raises(ConvergenceError, match=message):
        fit(study[1], max_sweeps=240, effort=50, pi_prior=(2, 1.5), populations="xyz")


def test_too_few_snps_are_refused(study):
    with pytest.raises(InputError, match="3 populations from 4 SNPs"):
        fit(study[1][:4])


@pytest.mark.parametrize(("depth", "most_noise"), [(10, 0.3), (2, 0.1), (1, 0.1)])
def test_the_controlled_score_is_the_plain_one_with_less_noise(depth, most_noise):
    """With Ω held, over 400 sweeps. Single sweeps are nearly independent, and 5 errors allow for the rest."""
    random, omega = np.random.default_rng(3), 0.02 * np.eye(4) + 0.01
    data = observe(draw_counts(random, 1.5 * omega, random.beta(0.8, 0.8, 500), depth))
    chain = Chain(data, Priors(omega, np.full(2, 0.8), 1, False), 1, 0)
    chain.advance(60, keep_draws=False)
    terms, precision = ScoreTerms(chain.terms.reshape(len(chain.terms), -1)[:, :500], 4), np.linalg.inv(omega)
    coefficients, plain, controlled = terms.coefficients(precision, terms.regression(precision)), [], []
    for _ in range(400):
        chain.step()
        plain.append(precision @ terms.x @ terms.x.T - 500 * np.eye(4))
        controlled.append(ScoreTerms(terms.rows, 4).score(precision, coefficients))
    error = np.std(plain, axis=0) / np.sqrt(400)
    assert (np.abs(np.mean(plain, axis=0) - np.mean(controlled, axis=0)) < 5 * error).all()
    assert np.var(controlled, axis=0).mean() < most_noise * np.var(plain, axis=0).mean()


@pytest.mark.parametrize("seed", range(10))
def test_omega_can_step_when_the_snps_say_almost_nothing_along_one_axis(seed):
    """The variance along that axis is 10⁻¹⁰ of the others', which single precision can make negative."""
    random, form = np.random.default_rng(seed), FreeOmega(np.eye(3), RHO)
    rows = np.zeros((score_rows(3), SNPS), np.float32)
    rows[:3] = stats.ortho_group.rvs(3, random_state=random) * [1, 1, 1e-5] @ random.normal(size=(3, SNPS))
    form.adapt(ScoreTerms(rows, 3), np.zeros((3, 3 + PI_FIELDS)))
    assert (form.relative_variance > 0).all()
    assert (np.linalg.eigvalsh(form.products) > 0).all()
    assert np.isfinite(form.step(np.zeros((3, 3)), 1, random)).all()


def test_many_populations_get_a_structured_omega_near_the_truth():
    random = np.random.default_rng(4)
    loadings = random.normal(0, 0.15, (50, 2))
    loadings -= loadings.mean(axis=0)
    omega = loadings @ loadings.T + np.diag(random.uniform(0.05, 0.1, 50))
    fitted = fit(draw_counts(random, omega, random.beta(3, 3, 1_000), 30))
    assert fitted.factors in (2, 3)
    scores = ((fitted.omega - omega) / fitted.omega_sd).values
    assert 0.7 < scores.std() < 1.4
    assert abs(np.diag(scores).mean()) < 0.6


@pytest.mark.parametrize("fault", ["fixed", "hardly any data"])
def test_a_degenerate_population_neither_stalls_the_pass_nor_changes_the_others(fault):
    random, omega = np.random.default_rng(5), 0.05 * np.eye(5)
    counts = draw_counts(random, omega, random.beta(1, 1, 1_000), 40)
    if fault == "fixed":
        counts[:, 0] = [40, 0]
    else:
        counts[5:, 0] = 0
    fitted, centring = fit(counts, max_sweeps=6_000), np.eye(4) - 1 / 4
    # A variance from 1,000 SNPs, with sampling half as large as drift, has an error of 7%.
    drift = np.diag(centring @ fitted.omega.values[1:, 1:] @ centring)
    assert drift == pytest.approx(0.05 * 3 / 4, rel=0.28)


@pytest.mark.parametrize(("correlation", "apart"), [(0, 0), (0.8, 0), (0, 1)])
def test_the_errors_that_stop_the_chains_are_those_of_an_autoregression(correlation, apart):
    """The mean of n draws has a variance of (1 + r) / (1 − r) / n. Chains may also lie so many SDs `apart`.

    The 465 entries give each error to within 2%, and the finite chains shorten it by 1%.
    """
    rng = np.random.default_rng(7)
    noise = signal.lfilter(
        [np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=(4, 450, 30, 30)), 1
    )
    noise = noise[:, 50:] + apart * rng.normal(size=(4, 1, 30, 30))
    draws = np.eye(30) + 0.001 * (noise + noise.mT)
    halves = draws.reshape(4, 2, 200, 30, 30).mean(axis=2)
    within, between = monte_carlo_errors(halves, draws[:, ::20].reshape(-1, 30, 30))
    variance, total = (1 + correlation) / (1 - correlation) / 1_600, 1 + 0.75 * apart**2
    assert within == pytest.approx(np.sqrt(variance / total), rel=0.09)
    assert between == pytest.approx(np.sqrt((variance + apart**2 / 4) / total), rel=0.09)


@pytest.mark.parametrize("fst", [0.001, 0.4, 0.8])
def test_strong_drift_with_many_rare_alleles_ends_soon(fst):
    counts = rare_alleles(fst, np.random.default_rng(1))
    assert fit(counts[counts.any(axis=1).all(axis=1)], max_sweeps=1_000).error <= 0.2


@pytest.mark.parametrize("min_maf", [0.1, 0.25])
def test_a_frequency_filter_does_not_slow_the_pass(shared_data, min_maf):
    counts = np.loadtxt(shared_data / "europe/counts.txt", dtype=int).reshape(-1, 8, 2)
    assert fit(counts[counts.sum(axis=1).min(axis=1) >= min_maf * counts.sum(axis=(1, 2))]).sweeps <= 180


@settings(max_examples=12)
@given(
    st.sampled_from([0.001, 0.05, 0.3, 0.8]),
    st.sampled_from([0.1, 0.5, 3]),
    st.sampled_from([0, 0.05, 0.25]),
    st.sampled_from([2, 10, 200]),
    st.sampled_from([0, 0.3]),
    st.integers(2, 60),
)
def test_every_design_ends(fst, shape, min_maf, chromosomes, missing, populations):
    rng, size = np.random.default_rng(populations), 1 / fst - 1
    pi = rng.beta(shape, shape, (4_000, 1)).clip(1e-3, 1 - 1e-3)
    depths = chromosomes * (rng.random((len(pi), populations)) >= missing)
    first = rng.binomial(depths, rng.beta(size * pi, size * (1 - pi), depths.shape))
    counts = np.stack([first, depths - first], axis=2)
    kept = counts.sum(axis=1).min(axis=1) > min_maf * counts.sum(axis=(1, 2))
    fitted = fit(counts[kept][:500], max_sweeps=5_000, threads=1)
    assert fitted.error <= 0.2
    assert (np.linalg.eigvalsh(fitted.omega) > 0).all()
