"""Replicated designs: the structure of Ω, and whole runs on experiments."""

import numpy as np
import polars as pl
import pytest
from scipy.linalg import block_diag

from baypass_core import find_candidates, simulate
from baypass_core.errors import InputError
from baypass_core.model.replicates import NONE, SHARED, Replicates

TIMES = np.array([10.0, 20, 40])
# A founder, three lines at three times of which the last line drifts twice as fast, and a wild population.
LABELS = np.array([SHARED, 0, 0, 0, 1, 1, 1, 2, 2, 2, NONE])
Z = np.array([0, *TIMES, *TIMES, *TIMES, 5])
LINES = [np.minimum.outer(TIMES, TIMES) / size for size in (1_000, 1_000, 500)]
OMEGA = block_diag(0, *LINES, 0.2) + 1e-4 * np.eye(11)
TABLE = {
    "population": [f"p{j}" for j in range(11)],
    "generation": Z,
    "line": ["all", *"AAABBBCCC", None],
}


def test_a_covariate_counts_only_within_the_replicates_in_which_it_varies():
    replicates = Replicates(np.array([0, 0, 1, 1, 1, 2, 2, NONE]))
    within = replicates.within(np.array([1, 3, 10, 14, np.nan, 7, 7, 2]), np.eye(8))
    np.testing.assert_allclose(within, [-1, 1, -2, 2, *[np.nan] * 4])
    np.testing.assert_allclose(Replicates(LABELS).within(Z, OMEGA), [*Z[:-1], np.nan])


def test_founders_alone_give_a_line_no_slope():
    weights = Replicates(np.array([SHARED, SHARED, 0, 1])).slope_weights(np.array([0, 2, np.nan, 30]))
    assert weights.any(axis=1).tolist() == [False, True]


def test_lines_that_were_sampled_at_different_times_count_from_their_common_start():
    times = np.array([0, 5, 10.0]), np.array([0, 60.0])
    omega = block_diag(*(np.minimum.outer(own, own) / 1_000 for own in times)) + 1e-9 * np.eye(5)
    within = Replicates(np.array([0, 0, 0, 1, 1])).within(np.concatenate(times) + 1990, omega)
    assert within == pytest.approx(np.concatenate(times), abs=1e-3)


def test_a_parallel_response_cancels_also_in_unequal_replicates():
    z = np.array([0, 1, 0, 2, 5, 1, 3.0])
    cancelling = Replicates(np.array([0, 0, 1, 1, 1, 2, 2])).cancelling(z)
    assert np.linalg.matrix_rank(cancelling) == 2
    assert cancelling @ (0.3 * z + [4, 4, 1, 1, 1, 9, 9]) == pytest.approx(0)


@pytest.mark.parametrize("parallel", [0, 1e-4])
def test_the_slopes_get_back_their_drift_alone(parallel):
    replicates, along = Replicates(LABELS), np.append(Z[:-1], 0)
    weights = replicates.slope_weights(Z)
    omega, correlation = replicates.independent(
        OMEGA + parallel * np.outer(along, along), np.array([Z, 2 * Z])
    )
    drift = np.diag(weights @ OMEGA @ weights.T)
    # The founder's own variance, which cannot be told from a parallel response, is 0.1% of the slopes'.
    assert weights @ omega @ weights.T == pytest.approx(np.diag(drift), rel=0.003, abs=1e-12)
    assert correlation == pytest.approx(parallel / (parallel + drift.mean()), abs=0.003)
    assert (np.linalg.eigvalsh(omega) > 0).all()


def test_the_omega_of_independent_lines_is_left_as_it_is():
    """In a line, the mean frequency and the slope covary. Without that, XtX has too long a tail."""
    omega = block_diag(*LINES) + 1e-4 * np.eye(9)
    changed, _ = Replicates(LABELS[1:-1]).independent(omega, Z[None, 1:-1])
    assert changed == pytest.approx(omega, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("members", [2, 5])
def test_related_covariates_that_cause_nothing_leave_the_slopes_their_drift(members, seed):
    rng, replicates = np.random.default_rng(seed), Replicates(np.arange(6).repeat(members))
    cause = np.tile(np.arange(members), 6) / members
    decoys = cause + rng.normal(0, 0.3, (2, len(cause)))
    neutral = np.diag(rng.uniform(0.5, 2, 6).repeat(members))
    tested = np.array([decoys[0], cause, decoys[1]])
    omega, _ = replicates.independent(neutral + 3 * np.outer(cause, cause), tested)
    for z in tested:
        mean = replicates.slope_weights(z).mean(axis=0)
        assert mean @ omega @ mean == pytest.approx(mean @ neutral @ mean)


def experiment(responding, snps=3_000):
    """So many SNPs respond in all lines, with slopes whose SD is three times that of drift's mean."""
    rng = np.random.default_rng(1)
    beta = np.where(np.arange(snps) < responding, rng.normal(0, 0.09, snps), 0)[rng.permutation(snps), None]
    z = np.append(Z[:-1], np.nan)
    counts = simulate(
        snps, omega=OMEGA, pi_prior=(4, 4), covariates=[z], beta=beta, depths=200, seed=rng
    ).counts
    return counts, beta[:, 0] != 0


def run(counts, **settings):
    return find_candidates(counts, TABLE, covariates="generation", null_snps=10_000, threads=1, **settings)


def test_a_response_of_most_of_the_genome_is_found_only_with_replicates():
    counts, responds = experiment(1_800)
    plain, replicated = run(counts), run(counts, replicates="line")
    before, passes = (
        each.snps["association_q.generation"].to_numpy() <= 0.05 for each in (plain, replicated)
    )
    assert before.sum() < 30 and passes.sum() > 300
    # The rule promises 5% of the neutral share, which is 2%. Four Poisson errors are allowed.
    assert 0 < (passes & ~responds).sum() < 0.02 * passes.sum() + 4 * np.sqrt(0.02 * passes.sum())
    best = replicated.loci.head(20)
    assert set(best["replicates_agreeing"]) == {3} and set(best["loo_population"]) <= set("ABC")
    assert (best["driver"] == "generation").sum() >= 17
    assert any(caution.startswith("Replicates") for caution in replicated.cautions)


def test_unequal_lines_without_selection_have_uniform_p_values():
    results = run(experiment(0)[0], replicates="line")
    for name in ("bf_p.generation", "cline_p.generation"):
        # Four standard errors of the share, and as much again for the fitted drift.
        assert (results.snps[name] < 0.05).mean() == pytest.approx(0.05, abs=4 * np.sqrt(0.1 / 3_000))
    # At a rate of 5%, one neutral study in twenty has a locus, and one in three hundred has two.
    assert results.loci["passes"].sum() <= 1
    assert not any(caution.startswith("Replicates") for caution in results.cautions)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"generation": [0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4], "line": [None, *"AAABBBCCC", None]},
            "within 0 of the 3",
        ),
        ({"line": [None, *"AAA", *[None] * 7]}, "within 1 of the 1"),
    ],
)
def test_a_design_that_cannot_be_tested_is_refused(changes, message):
    with pytest.raises(InputError, match=f"replicates: generation varies {message}"):
        find_candidates(np.ones((5, 11, 2)), TABLE | changes, covariates="generation", replicates="line")


@pytest.mark.slow
def test_flies_follow_the_generations_unless_one_line_is_reversed(shared_data):
    pools = pl.read_csv(shared_data / "fly/pools.tsv", separator="\t")
    reversed_line = pools.with_columns(
        generation=pl.when(replicate="R2").then(59 - pl.col("generation")).otherwise("generation"),
        replicate=pl.col("replicate").replace("R3", None),
    )
    real, control = (
        find_candidates(
            shared_data / "fly/fly.sync.gz", table, covariates="generation", replicates="replicate"
        )
        for table in (pools, reversed_line)
    )
    assert (real.snps["association_q.generation"] <= 0.05).sum() >= 1_000
    assert (control.snps["association_q.generation"] <= 0.05).sum() <= 10
