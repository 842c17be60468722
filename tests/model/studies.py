"""Small simulated studies of every kind of data."""

import numpy as np
import pytest
from scipy import stats

from baypass_core.inputs.formats.individuals import combine
from baypass_core.model.simulate import draw_effects, simulate

KINDS = {
    "counts": "cccccc",
    "pools": "pppppp",
    "likelihoods": "llllll",
    "mixed": "cplcpl",
}
CLADES = np.array([0, 0, 0, 1, 1, 1])
OMEGA = 0.06 * np.eye(6) + 0.04 * (CLADES[:, None] == CLADES)
PI_PRIOR = np.array([2.0, 1.5])
COVARIATES = np.array([[0.3, -1.2, 0.8, 1.5, -0.4, -0.9], [1.0, 0.2, -0.7, 0.9, -1.3, 0.4]])
CONTRASTS = np.array([[1, -1, 1, 0, -1, 1]])
INDIVIDUALS, COVERAGE, ERROR = 12, 2.0, 0.01


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def study(kind, snps, share=0.0, seed=1, covariates=COVARIATES):
    """The samplers' data arguments, and the truth. One cell in 20 is missing."""
    rng = np.random.default_rng(seed)
    kinds = np.array(list(KINDS[kind]))
    pool_sizes = np.where(kinds == "p", [20, 40, 16, 30, 24, 60], 0)
    depths = rng.integers(15, 50, (snps, 6)) * (rng.random((snps, 6)) > 0.05)
    truth = simulate(
        snps,
        omega=OMEGA,
        pi_prior=PI_PRIOR,
        depths=depths,
        pool_sizes=pool_sizes,
        covariates=covariates,
        beta=draw_effects(snps, len(covariates), share, rng),
        seed=rng,
    )
    data = {"counts": truth.counts, "pool_sizes": pool_sizes, "likelihoods": None}
    if "l" in kinds:
        second = rng.binomial(2, 1 - truth.frequency.repeat(INDIVIDUALS, axis=1))
        reads = rng.poisson(COVERAGE, second.shape) * (depths > 0).repeat(INDIVIDUALS, axis=1)
        chances = np.array([ERROR, 0.5, 1 - ERROR])
        logs = stats.binom.logpmf(rng.binomial(reads, chances[second])[..., None], reads[..., None], chances)
        members = {j: j * INDIVIDUALS + np.arange(INDIVIDUALS) for j in np.flatnonzero(kinds == "l")}
        best, data["likelihoods"] = combine(logs.T, members, 6)
        data["counts"] = np.where((kinds == "l")[:, None], best, truth.counts)
    return data, truth
