"""The approximate Bayes factors: their parts against exact integrals, and the whole against chains."""

import numba
import numpy as np
import pytest
from scipy import stats

from baypass_core import scan, simulate
from baypass_core.inference import screen
from baypass_core.inference.aux import inclusion
from baypass_core.inference.bayes_factors import Ladder
from baypass_core.inference.packing import pack, unpack
from baypass_core.inputs.formats.individuals import combine
from baypass_core.kernels.lanes import rows
from baypass_core.kernels.marginal_likelihood import marginal_likelihood
from baypass_core.kernels.propagation import factorise, site_rows, sites_at
from baypass_core.model.frequencies import binomial_terms, counts_like_reads
from tests.inference.reference import chains_only, rms

GRID = (np.arange(20_000) + 0.5) / 20_000
LINE = np.exp(-np.abs(np.subtract.outer(*[np.arange(24)] * 2)) / 4)
DESIGNS = {
    "rare alleles": {"omega": 0.02 * np.eye(8) + 0.03 * LINE[:8, :8], "depths": 30},
    "pools": {"omega": 0.05 * np.eye(6) + 0.1 * LINE[:6, :6], "depths": 40, "pool_sizes": [30] * 6},
    "individuals": {"omega": 0.15 * np.eye(24) + 0.1 * LINE, "depths": np.tile([1, 2, 2], 8)},
    "likelihoods": {"omega": 0.05 * np.eye(8) + 0.05 * LINE[:8, :8], "depths": 1.5, "diploids": 10},
    "individuals' likelihoods": {"omega": 0.15 * np.eye(24) + 0.1 * LINE, "depths": 3, "diploids": 1},
}


@numba.njit
def evidence_in_lanes(values):
    cell = rows(values, (0,))
    cell[0], cell[1] = marginal_likelihood(cell[0], cell[1], cell[2], cell[3])


@numba.njit
def factorise_in_lanes(precision, scratch):
    start = rows(scratch, (0,))
    start[0] = factorise(precision, sites_at(start, 1, start, len(precision)))


@pytest.mark.parametrize("populations", [1, 2, 7, 40])
def test_the_factorisation_against_a_plain_inverse(populations):
    random = np.random.default_rng(populations)
    root, sizes = random.normal(size=(populations, 2 * populations)), random.uniform(0, 50, (32, populations))
    precision = root @ root.T + np.eye(populations)
    scratch = pack(np.hstack([sizes, np.full((32, site_rows(populations) - populations), np.nan)]))
    factorise_in_lanes(precision.astype(np.float32), scratch)
    found, whole = unpack(scratch, 32), precision + sizes[:, None] * np.eye(populations)
    variances = np.diagonal(np.linalg.inv(whole), axis1=1, axis2=2)
    determinants = -(np.linalg.slogdet(whole)[1] + np.log1p(-sizes * variances).sum(axis=1)) / 2
    assert found[:, 2 * populations : 3 * populations] == pytest.approx(variances, rel=1e-5)
    assert found[:, 0] == pytest.approx(determinants, abs=1e-4)


@pytest.mark.parametrize("counts", [(0, 0), (0, 1), (2, 0), (1, 1), (0, 30), (1, 29), (40, 3), (300, 700)])
@pytest.mark.parametrize("sd", [0.02, 0.2])
def test_a_cell_against_its_integral(counts, sd):
    def exact(means):
        inside = stats.norm.pdf(GRID, means[:, None], sd) @ stats.binom.pmf(counts[0], sum(counts), GRID)
        beyond = (counts[0] == 0) * stats.norm.cdf(0, means, sd) + (counts[1] == 0) * stats.norm.sf(
            1, means, sd
        )
        return np.log(inside / len(GRID) + beyond)

    means = counts[0] / max(sum(counts), 1) + sd * np.linspace(-3, 3, 32)
    values = pack(np.column_stack([means, np.tile([sd**-2, *counts], (32, 1))]))
    evidence_in_lanes(values)
    value, slope = unpack(values, 32).T[:2]
    # Laplace's leading term alone errs by up to 0.08, as Stirling's formula does for a single copy.
    assert np.ptp(value - exact(means)) < 0.08
    assert np.abs(slope - (exact(means + 1e-4) - exact(means - 1e-4)) / 2e-4).max() * sd < 0.08


@pytest.mark.parametrize("size", [1, 6, 100, 10_000])
def test_counts_have_the_mean_and_spread_of_the_reads_that_they_replace(size):
    reads = np.array([[0, 0], [0, 7], [5000, 0], [1, 60], [30, 12], [2500, 7000]])[: 3 if size == 1 else 6]
    for given, found in zip(reads, counts_like_reads(reads, size), strict=True):
        y = np.arange(size + 1)
        weights = stats.binom.pmf(given[0], given.sum(), y / size)
        parts, matched = stats.beta(y + 1, size - y + 1), stats.beta(*found + 1)
        mean = np.average(parts.mean(), weights=weights)
        sd = np.sqrt(np.average(parts.var() + (parts.mean() - mean) ** 2, weights=weights))
        assert ((found == 0) == (given == 0)).all()
        assert matched.mean() == pytest.approx(mean, abs=0.02 * sd)
        assert matched.std() == pytest.approx(sd, rel=0.01 if given.all() else 0.1)


def simulated(name, snps):
    design, random = dict(DESIGNS[name], pi_prior=(0.4, 0.6)), np.random.default_rng(4)
    shape = snps, len(design["omega"])
    design["covariates"] = np.exp(0.5 * random.normal(size=(1, shape[1])))
    depths = design.pop("depths") * (random.random(shape) > 0.1)
    beta = random.uniform(-0.3, 0.3, (snps, 1)) * (random.random((snps, 1)) < 0.1)
    if "diploids" not in design:
        return design | {"counts": simulate(snps, **design, depths=depths, beta=beta, seed=random).counts}
    diploids = design.pop("diploids")
    frequency = simulate(snps, **design, beta=beta, seed=random).frequency
    return design | sequenced(frequency, depths, diploids, random)


def sequenced(frequency, depths, diploids, random):
    """`counts` and `likelihoods` of so many diploids in each population, from reads with 1% errors."""
    doses = random.binomial(2, 1 - frequency.T.repeat(diploids, axis=0))
    reads, chances = random.poisson(depths.T.repeat(diploids, axis=0)), np.array([0.01, 0.5, 0.99])
    logs = stats.binom.logpmf(random.binomial(reads, chances[doses]), reads, chances[:, None, None])
    members = dict(enumerate(np.arange(len(doses)).reshape(-1, diploids)))
    return dict(zip(("counts", "likelihoods"), combine(logs, members, len(members)), strict=True))


@pytest.mark.parametrize("diploids", [1, 4, 30])
def test_three_binomial_terms_add_up_to_the_genotype_likelihoods(diploids):
    random, grid = np.random.default_rng(diploids), np.linspace(0, 1, 201)
    data = sequenced(random.beta(0.3, 0.3, (40, 1)), np.full((40, 1), 2), diploids, random)
    logs, n = data["likelihoods"][:, 0], data["counts"][:, 0].sum(axis=1)
    for own, size, terms in zip(logs, n, binomial_terms(logs, n), strict=True):
        exact = np.exp(own[: size + 1]) @ stats.binom.pmf(np.arange(size + 1)[:, None], size, grid)
        curves = [grid**first * (1 - grid) ** second for first, second, _ in terms]
        found = np.exp(terms[:, 2]) @ [curve / curve.max() for curve in curves]
        if size:
            assert found[[0, -1]] == pytest.approx(exact[[0, -1]], rel=1e-4, abs=1e-30)
            # One diploid's terms are exact. Otherwise the bound is that of Laplace's term in a cell.
            assert np.abs(found - exact).max() < (1e-4 if diploids == 1 else 0.08) * exact.max()


@pytest.mark.parametrize("name", DESIGNS)
def test_against_chains(name):
    design = simulated(name, 500)
    found = scan(**design)
    with chains_only():
        exact = scan(**design, bf_effort=2, seed=2)
    error, strong = (found.bf_db - exact.bf_db).values, exact.bf_db.values >= 5
    assert (exact.bf_db > 10).sum() >= 3
    assert rms(error[strong]) < 0.5
    assert rms(error[~strong]) < 0.5
    assert np.abs(error).max() < 3
    assert 0.7 < rms(error / np.hypot(found.bf_mcse, exact.bf_mcse)) < 1.4
    assert rms((found.beta - exact.beta) / exact.beta_sd) < 0.15
    assert rms(np.log(found.beta_sd / exact.beta_sd)) < 0.12
    rate, exact_rate = (inclusion(each.bf_db[:, 0]) for each in (found, exact))
    # Single diploids' values are about 0.15 dB low. With their likelihoods that moves P by a third of its SD.
    assert (
        abs(rate.mean - exact_rate.mean) < (0.5 if name.startswith("individuals' ") else 0.3) * exact_rate.sd
    )


@pytest.mark.parametrize(("populations", "depths", "drift"), [(101, 2, 0.15), (12, 60, 0.01)])
def test_sites_that_keep_their_precisions_against_those_refitted_at_every_step(
    monkeypatch, populations, depths, drift
):
    random, places = np.random.default_rng(5), np.linspace(0, 1, populations)
    omega = drift * np.eye(populations) + 0.1 * np.exp(-5 * np.abs(np.subtract.outer(places, places)))
    z = places + random.normal(0, 0.5, populations)
    model = {"omega": omega, "pi_prior": (0.6, 0.9), "covariates": [z]}
    counts = simulate(
        128, **model, depths=depths, beta=np.linspace(0, 0.15, 128)[:, None], seed=random
    ).counts
    found = scan(counts, **model)
    for name in ("FOR_COMMON", "FOR_RARE", "LONGER"):
        monkeypatch.setattr(screen, name, screen.REFITTED[0])
    monkeypatch.setattr(screen, "HIGH_DB", np.inf)
    refitted = scan(counts, **model)
    assert 0.2 < (refitted.bf_db > 10).mean() < 0.8
    # An error of 0.1 dB adds under 5% to one at the limit of 0.33.
    assert 0.01 < rms(found.bf_db - refitted.bf_db) < 0.1
    assert rms((found.bf_db - refitted.bf_db) / found.bf_mcse) < 1


@pytest.mark.parametrize("name", ["rare alleles", "likelihoods"])
def test_few_pairs_need_chains_unless_more_effort_is_asked_for(monkeypatch, name):
    shares, estimate = [], Ladder.estimate
    monkeypatch.setattr(
        Ladder, "estimate", lambda self, wanted: shares.append(wanted.mean()) or estimate(self, wanted)
    )
    design = simulated(name, 200)
    usual, hasty, careful = (scan(**design, bf_effort=effort, threads=1) for effort in (1, 1 / 3, 16))
    assert shares[0] == shares[1] < min(0.03, shares[2])
    # The null is scanned with less effort, and must still get the same statistic.
    assert (usual.bf_db == hasty.bf_db).mean() == pytest.approx(1 - shares[0])
    assert careful.bf_mcse.max() < 0.65 / 4 < usual.bf_mcse.max()
