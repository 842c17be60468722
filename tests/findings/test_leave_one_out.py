"""p-values with one population left out."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.stats import chi2

from baypass_core.findings.leave_one_out import leave_one_out, xtx_scale
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.simulate import simulate
from benchmarks.leave_one_out import agreements, simulated
from tests.report.study import POPULATIONS, table

OMEGA = np.diag(np.linspace(0.02, 0.1, 8)) + 0.04 * np.kron(np.eye(2), np.ones((4, 4)))
RNG = np.random.default_rng(1)
DIRECTIONS = {
    "xtx": None,
    "covariate": np.array([[1e6 + 3, 1e6, 1e6 + 4, np.nan, 1e6 + 5, 1e6 + 9, 1e6 + 2, 1e6 + 6]]),
    "contrast": np.array([[1, -1, np.nan, 1, -1, -1, 1, np.nan]]),
    "patterns": RNG.normal(0, [[0.5], [0.1]], (2, 8)),
}


def sampled(y, size):
    return Frequencies.of(np.rint(size * np.stack([y, np.subtract(1, y)], axis=2)).astype(int))


def afresh(y, sizes, kept, directions, everyone):
    """ln p from the differences between the `kept` populations, with no update of any matrix."""

    def precision(present):
        differences = null_space(np.ones((1, len(present))))
        covariance = differences.T @ (OMEGA[present][:, present] + np.diag(1 / sizes[present])) @ differences
        return differences @ np.linalg.inv(covariance) @ differences.T

    if directions is None:
        form = OMEGA[kept][:, kept]
    else:
        centred = directions - directions[:, everyone].mean(axis=1, keepdims=True)
        information = centred[:, everyone] @ precision(everyone) @ centred[:, everyone].T
        form = centred[:, kept].T @ np.linalg.solve(information + np.eye(len(centred)), centred[:, kept])
    scores, pi = precision(kept) @ y[kept], y[kept].mean()
    weights = np.linalg.eigvals(form @ precision(kept)).real
    unit = np.square(weights).sum() / weights.sum()
    return chi2.logsf(scores @ form @ scores / (pi * (1 - pi)) / unit, weights.sum() / unit)


@pytest.mark.parametrize("directions", DIRECTIONS.values(), ids=DIRECTIONS)
def test_the_updates_equal_deleting_each_population_in_turn(directions):
    rng = np.random.default_rng(2)
    depths = rng.integers(5, 90, (12, 8)) * (1 - np.eye(12, 8, dtype=int))
    depths[-2] = depths[-1]
    observed = Frequencies.of(simulate(12, omega=4 * OMEGA, pi_prior=(9, 9), depths=depths).counts)
    takes_part = np.ones(8, bool) if directions is None else ~np.isnan(directions[0])
    p, expected = [], []
    for y, sizes in zip(observed.values, observed.sizes, strict=True):
        everyone = np.flatnonzero(takes_part & (sizes > 0))
        without = [afresh(y, sizes, everyone[everyone != k], directions, everyone) for k in everyone]
        p.append(afresh(y, sizes, everyone, directions, everyone))
        expected.append((max(p[-1], *without), everyone[np.argmax(without)]))
    found = leave_one_out(np.exp(p), observed, OMEGA, directions)
    np.testing.assert_allclose(np.log(found.p), [log_p for log_p, _ in expected], rtol=1e-6)
    assert found.population.tolist() == [population for _, population in expected]


@pytest.mark.parametrize(
    ("y", "directions"),
    [
        ([0, 0, 0.9, 0, 0, 0, 0, 0], None),
        ([1, 1, 0, 1, 1, 1, 1, 1], DIRECTIONS["covariate"]),
        ([0.2, 0.1, 0.9, 0.4, 0.2, 0.1, 0.3, 0.2], np.array([[-1.0, -1, 1, -1, -1, -1, -1, -1]])),
    ],
    ids=["private allele", "fixed elsewhere", "group of one"],
)
def test_nothing_is_left_of_a_hit_that_one_population_makes(y, directions):
    found = leave_one_out(np.array([1e-30]), sampled([y], 50), OMEGA, directions)
    assert (found.p[0], found.population[0]) == (1, 2)


def test_a_hit_past_the_range_of_floats_keeps_its_share():
    signs = np.resize([1.0, -1], (1, 300))
    observed = sampled(0.5 + 0.4 * signs, 100)
    found = leave_one_out(np.array([1e-300]), observed, 0.01 * np.eye(300), signs)
    assert np.log10(found.p[0]) == pytest.approx(-299, abs=0.05)


@pytest.mark.parametrize(("factor", "expected"), [(1, 1), (3, 2.7)])
def test_the_scale_of_xtx_follows_the_genome(factor, expected):
    counts = simulate(1_000, omega=factor * OMEGA / 3, pi_prior=(20, 20), depths=500).counts
    # Sampling, at 1/500, is a tenth of the variance and does not grow with the drift.
    assert xtx_scale(Frequencies.of(counts), OMEGA / 3) == pytest.approx(expected, rel=0.1)


def test_candidates_and_loci_have_it_and_a_cline_outlasts_any_population(reported):
    candidates, loci = (table(reported / "results", name) for name in ("candidates.tsv", "loci.tsv"))
    smallest = candidates.select(r"^(xtx|bf|contrast)_p.*$").min_horizontal()
    share = candidates["loo_p"].log() / smallest.log()
    assert 0.6 < share.median() < 0.9
    assert share.max() <= 1
    named = {name.removeprefix("'") for name in loci["loo_population"]}
    assert len(named) > 4
    assert named <= set(POPULATIONS)
    both = loci.join(candidates, on="row")
    assert both["loo_p"].to_list() == pytest.approx(both["loo_p_right"].to_list(), rel=1e-9, abs=0)


@pytest.mark.slow
def test_it_agrees_with_scans_that_lack_the_population():
    found = dict(agreements(simulated()))
    assert {test.kind for test in found} == {"xtx", "bf", "cline", "contrast", "contrast_cline", "pattern"}
    for test, (scan, approximate, rerun, is_named) in found.items():
        # In log10 p. A rerun learns its patterns anew. The scan's own p would miss the bound twice over.
        bound = 1 if test.kind == "pattern" else 0.6
        assert np.median(np.abs(approximate - rerun)) < bound < np.median(rerun - scan) / 2
        assert is_named.mean() >= (0.7 if test.kind == "cline" else 0.8)
