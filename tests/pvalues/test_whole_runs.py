"""Calibration with the real sampler, on data from the model and on data that it did not make."""

import numpy as np
import pytest
from scipy import stats

from baypass_core import find_candidates
from baypass_core.model.simulate import simulate
from baypass_core.pvalues.statistics import statistics_in
from baypass_core.stores.arguments import arrays_of
from benchmarks import calibration, coalescent
from benchmarks.studies import results_of, scan_of, subsets

SIX = {
    "covariates": np.array([1.0, 5, 2, 6, 3, 8]),
    "contrasts": np.array([1, -1, 1, -1, 0, 1]),
    "fit_snps": {"count": 3_000},
}
OMEGA = 0.05 * np.eye(6) + 0.04 * np.kron(np.eye(2), np.ones((3, 3)))


def assert_uniform(scan):
    """The share below 0.05, within four binomial standard errors of the data and the null together."""
    for test in statistics_in(scan):
        for snps in subsets(scan).values():
            assert np.mean(test.p(scan)[snps] < 0.05) == pytest.approx(0.05, abs=4 * np.sqrt(0.1 / len(snps)))
        assert (test.q(scan) <= 0.05).sum() <= 2


def test_the_simulated_null_alone_fits_filtered_data_from_the_model():
    rng = np.random.default_rng(1)
    depths = rng.binomial(40, rng.uniform(0.2, 1, (15_000, 1)), (15_000, 6))
    counts = simulate(15_000, omega=OMEGA, pi_prior=(0.5, 0.5), depths=depths).counts
    assert_uniform(scan_of(counts, **SIX, filters={"min_maf": 0.05}, rescale_null=False))


@pytest.mark.slow
def test_plain_counts_serve_as_the_null_for_genotype_likelihoods(tmp_path):
    """Ten diploids a population have one read each on average, and one read in 200 is wrong."""
    rng = np.random.default_rng(2)
    frequency = simulate(20_000, omega=OMEGA, pi_prior=(1, 1)).frequency.repeat(10, axis=1)
    chances, depths = np.array([0.005, 0.5, 0.995]), rng.poisson(1, frequency.shape)
    reads = rng.binomial(depths, chances[rng.binomial(2, frequency)])
    phreds = -10 * stats.binom.logpmf(reads[..., None], depths[..., None], chances) / np.log(10)
    phreds = np.rint(phreds - phreds.min(axis=2, keepdims=True)).astype(int)
    samples = {"sample": [f"s{i}" for i in range(60)], "population": np.repeat(list("abcdef"), 10)}
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=PL,Number=G,Type=Integer,Description="">']
    lines += ["\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples["sample"]])]
    for position, calls in enumerate(phreds.tolist(), start=1):
        fields = "\t".join("{},{},{}".format(*call) for call in calls)
        lines.append(f"1\t{position}\t.\tA\tG\t.\t.\t.\tPL\t{fields}")
    (tmp_path / "calls.vcf").write_text("\n".join([*lines, ""]))
    table = {"population": list("abcdef"), "z": SIX["covariates"], "c": SIX["contrasts"]}
    options = {"covariates": "z", "contrasts": "c", "fit_snps": SIX["fit_snps"], "likelihoods": True}
    results = find_candidates(tmp_path / "calls.vcf", table, samples=samples, **options)
    assert_uniform(arrays_of(results.arrays))


@pytest.mark.slow
@pytest.mark.parametrize("min_maf", [0, 0.05])
@pytest.mark.parametrize("kind", calibration.KINDS)
def test_false_positive_rates_are_nominal_also_for_rare_alleles_and_low_depths(kind, min_maf):
    scan = calibration.model_trial(kind, min_maf)
    for test in statistics_in(scan):
        for name, snps in subsets(scan).items():
            assert 0.6 <= np.mean(test.p(scan)[snps] < 0.01) / 0.01 <= 1.5
            # At 0.6 times the rate a fifth expects 10 SNPs below 0.001, and has under 2 once in 2,000 times.
            least = 0.6 if name == "all" else 0.1
            assert least <= np.mean(test.p(scan)[snps] < 0.001) / 0.001 <= 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("history", "kind"), [("island", "noisy pools"), ("chain", "individuals"), ("tree", "individuals")]
)
def test_neutral_coalescent_data_give_no_more_discoveries_than_chance(history, kind):
    scan = arrays_of(calibration.coalescent_trial(calibration.neutral_genome(history, kind), kind).arrays)
    snps = subsets(scan)["all"]
    assert "pattern" not in scan
    # On independent uniform p-values, Benjamini and Hochberg's rule makes k discoveries with probability
    # 0.95 Poisson(k; 0.05 k). So one test exceeds 1 in 0.5% of studies, and three together exceed 2 in 0.3%.
    assert (scan["overall_q"] <= 0.05).sum() <= 1
    assert sum((test.q(scan) <= 0.05).sum() for test in statistics_in(scan)) <= 2
    for test in statistics_in(scan):
        # The rate can be half the nominal one. Linkage makes the 200 SNPs expected worth about 60, so
        # three standard errors are a factor of 1.5.
        assert 1 / 3 < np.mean(test.p(scan)[snps] < 0.01) / 0.01 < 1.5


def test_an_extreme_covariate_makes_no_candidates_of_private_alleles():
    counts, covariates = calibration.balding_nichols(8_000, seed=1)
    scan = scan_of(counts, covariates[-1], fit_snps={"count": 2_000}, null_snps=8_000)
    p = scan["bf_p"][subsets(scan)["all"]]
    # The smallest of so many uniform values is below this once in 100 times.
    assert p.min() > 0.01 / len(p)
    assert np.mean(p < 0.01) == pytest.approx(0.01, abs=4 * np.sqrt(0.01 / len(p)))


def test_rescaling_removes_the_false_discoveries_of_an_inflated_genome():
    omega = 0.02 * np.eye(12)
    counts = simulate(100_000, omega=1.6 * omega, pi_prior=(8, 8), depths=1_000).counts
    given = {"omega": omega, "pi_prior": (8, 8), "neutral_omega": False, "null_snps": 16_000}
    plain, rescaled = (scan_of(counts, **given, rescale_null=each) for each in (False, True))
    assert (plain["xtx_q"] < 0.05).sum() > 1_000
    assert (rescaled["xtx_q"] < 0.05).sum() <= 2
    # Four binomial standard errors.
    assert np.mean(rescaled["xtx_p"] < 0.01) == pytest.approx(0.01, abs=4 * np.sqrt(0.0099 / 100_000))


def test_coalescent_data_have_the_nominal_rate_where_nothing_was_fitted_and_a_wrong_null_has_not():
    """Nothing is fitted at 0.01. The wrong null keeps the first pass's Ω, but quartered and not rescaled."""
    genome = coalescent.neutral_genome("tree", 10, seed=1)
    right = arrays_of(calibration.coalescent_trial(genome, "individuals", null_snps=20_000).arrays)
    quartered = {"omega": right["omega"] / 4, "rescale_null": False, "null_snps": 5_000}
    wrong = arrays_of(calibration.coalescent_trial(genome, "individuals", **quartered).arrays)
    snps = subsets(right)["all"]
    # Linkage makes the 70 SNPs expected worth about 25, so a factor of 2 is over three standard errors.
    # Bounded frequencies have lighter tails than the model's, by up to a half, which lowers the lower bound.
    assert all(1 / 4 < rate < 2 for rate in calibration.rates(right, snps, 0.01))
    assert (calibration.rates(wrong, snps, 0.01) > 2).all()


def test_drift_that_varies_between_loci_gives_false_loci_only_if_it_is_ignored():
    rng = np.random.default_rng(1)
    counts = calibration.varying_drift(0.05 * rng.lognormal(0, 0.4, 12_000), rng)
    options = {"null_snps": 20_000, "fit_snps": {"count": 4_000}}
    plain, fitted = (results_of(counts, rescale_null=each, **options).loci for each in (False, True))
    assert plain["passes"].sum() > 10
    assert fitted["passes"].sum() <= 2


def test_untestable_snps_do_not_count_as_tests():
    counts = simulate(2_000, omega=OMEGA, pi_prior=(0.2, 1), depths=40).counts
    scan = scan_of(counts, null_snps=2_000)
    tested = counts[scan["row"] - 1].sum(axis=1).min(axis=1) >= 10
    assert 0.2 < tested.mean() < 0.8
    assert (scan["xtx_p"][~tested] == 1).all() and (scan["xtx_q"][~tested] == 1).all()
    assert scan["xtx_q"][tested] == pytest.approx(stats.false_discovery_control(scan["xtx_p"][tested]))


def test_a_study_too_small_to_test_says_so():
    results = results_of(simulate(300, omega=OMEGA[:3, :3], depths=4).counts, [1, 2, 4], null_snps=1_000)
    assert not results.loci["passes"].any()
    assert any("No SNP can be tested" in caution for caution in results.cautions)


@pytest.mark.parametrize(("fst", "seed"), [(0.68, 3), (0.8, 1)])
def test_nearly_total_drift_gives_no_false_locus(fst, seed):
    """By undamped steps, the null's scale goes to 0.01 in the first case and to 33 in the second."""
    counts = calibration.rare_alleles(fst, np.random.default_rng(seed))
    assert not results_of(counts, calibration.COVARIATE[:8], null_snps=10_000).loci["passes"].any()
