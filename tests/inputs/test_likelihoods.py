"""Populations' likelihoods against the product over individuals, which needs no polynomial."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import binom

from baypass_core.errors import InputError
from baypass_core.inputs.formats.individuals import PHRED, population_likelihood
from baypass_core.inputs.formats.phreds import read_likelihoods
from tests.inputs.files import lines

FREQUENCIES = np.array([0.001, 0.1, 0.37, 0.5, 0.8, 0.999])[:, None]


def assert_matches(counts, logs, phreds):
    """`phreds` lists each individual's values, from no copy of the second allele up."""
    informative = [np.array(values) for values in phreds if len(set(values)) > 1]
    n = sum(len(values) - 1 for values in informative)
    expected = np.zeros(len(FREQUENCIES))
    for values in informative:
        prior = binom.logpmf(np.arange(len(values)), len(values) - 1, 1 - FREQUENCIES)
        expected += logsumexp(prior - values / 10 * np.log(10), axis=1)
    found = logsumexp(logs[: n + 1] + binom.logpmf(np.arange(n + 1), n, FREQUENCIES), axis=1)
    assert_allclose(found - found[3], expected - expected[3], atol=1e-4)
    assert counts.sum() == n
    assert logs[counts[0]] == np.nanmax(logs) == 0
    assert np.isnan(logs[n + 1 :]).all()


@pytest.mark.parametrize("key", ["PL", "GL"])
@pytest.mark.parametrize("seed", range(3))
def test_vcf_likelihoods_at_any_ploidy(folder, key, seed):
    rng = np.random.default_rng(seed)
    samples = [f"s{i}" for i in range(8)]
    sites = [[rng.integers(0, 60, rng.choice([0, 2, 3, 3, 5])).tolist() for _ in samples] for _ in range(12)]
    sites[0][0] = [0, 0, 0]

    def cell(values):
        return ",".join(str(value if key == "PL" else -value / 10) for value in values) or "."

    file = folder.vcf(
        samples, [f"{i} A G {key} {' '.join(map(cell, site))}" for i, site in enumerate(sites, 1)]
    )
    members = folder.write("map.txt", lines(zip(samples, "abababab", strict=True)))
    result = folder.imported(file, folder.table("ab"), samples=members, likelihoods=True)
    assert len(result.row) >= 10
    for row, counts, logs in zip(result.row, result.call_AD, result.call_likelihood, strict=True):
        for j in range(2):
            assert_matches(counts[j], logs[j], sites[row - 1][j::2])


def test_the_largest_population_with_deep_reads():
    phreds = np.array([[0, 300, 3000], [2000, 0, 2000], [0, 3, 30], [3000, 300, 0]] * 125)
    counts, logs = population_likelihood(phreds.T[..., None] * PHRED)
    n = counts.sum()
    prior = binom.logpmf(np.arange(3), 2, 1 - FREQUENCIES[1:5, None])
    expected = logsumexp(prior + phreds * PHRED, axis=2).sum(axis=1)
    found = logsumexp(logs[0] + binom.logpmf(np.arange(n + 1), n, FREQUENCIES[1:5]), axis=1)
    assert_allclose(found - found[2], expected - expected[2], atol=1e-3)
    with pytest.raises(InputError, match=r"1,002 chromosomes .* the limit is 1,000"):
        population_likelihood(np.vstack([phreds, phreds[:1]]).T[..., None] * PHRED)


@pytest.fixture
def mixed(folder):
    def imported(records, **more):
        table = folder.write("p.tsv", "population,pool_size\npool,40\ncalled,\nshallow,NA\n")
        samples = folder.write("map.txt", "c called\ns1 shallow\ns2 shallow\n")
        file = folder.vcf(["s1", "pool", "c", "s2"], records)
        return folder.imported(file, table, samples=samples, likelihoods=["shallow"], **more)

    return imported


def test_pools_calls_and_likelihoods_in_one_study(mixed):
    result = mixed(["1 A G GT:AD:PL 0/0:4,0:0,12,90 0/1:20,9:90,0,90 0/1:4,5:80,0,70 1/1:0,4:90,12,0"])
    assert result.call_AD.tolist() == [[[20, 9], [1, 1], [2, 2]]]
    assert result.pool_size.tolist() == [40, 0, 0]
    assert np.isnan(result.call_likelihood[0, :2]).all()
    assert_matches(result.call_AD[0, 2], result.call_likelihood[0, 2], [[0, 12, 90], [90, 12, 0]])


def test_further_alleles_beside_likelihoods(mixed):
    others = "0/1:20,9,0:. 0/1:.:."
    result = mixed(
        [
            f"1 A G,<*> GT:AD:PL .:.:0,3,30,3,30,30 {others} .:.:20,0,20",  # the last is haploid
            f"2 A G,T GT:AD:PL .:.:0,3,30,.,.,. {others} .:.:0,.,.,5,.,50",  # as bcftools merges them
            f"3 A G,T GT:AD:PL .:.:0,3,30,3,30,30 {others} .:.:90,90,90,9,9,0",
        ]
    )
    assert result.dropped == {"multi_allelic": 1}
    assert_matches(result.call_AD[0, 2], result.call_likelihood[0, 2], [[0, 3, 30], [20, 0]])
    assert_matches(result.call_AD[1, 2], result.call_likelihood[1, 2], [[0, 3, 30]])
    with pytest.raises(InputError, match="c:1: sample s1 has likelihoods that do not fit"):
        mixed([f"1 A G,T GT:AD:PL .:.:0,3,30,3 {others} ."])


def test_a_shallow_population_loses_its_likelihoods(mixed):
    others = "0/1:20,9:. 0/0/1/1:.:."
    records = [f"{i} A G GT:AD:PL .:.:0,3,30 {others} {last}" for i, last in ((1, "."), (2, ".:.:0,3,30"))]
    result = mixed(records, filters={"min_depth": 3, "max_missing": 0.5})
    assert np.isnan(result.call_likelihood[0, :2]).all()
    assert_matches(result.call_AD[0, 2], result.call_likelihood[0, 2], [])


def test_baypass_likelihood_file(folder):
    file = folder.write("gl.txt", "1 2 1\r\n0,3,30 40,0 20,0,20\r\n\r\n0,0,0 0,9 0,6,60 ")
    counts, logs = read_likelihoods(file)
    expected = [[[[0, 3, 30], [20, 0, 20]], [[40, 0]]], [[[0, 6, 60]], [[0, 9]]]]
    for i, j in np.ndindex(2, 2):
        assert_matches(counts[i, j], logs[i, j], expected[i][j])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 3\n0,3,30 0,3,30\n", "line 1: no individual belongs to population 2"),
        ("0,3,30 0,3,30\n", "line 1: expected each individual's population number"),
        ("1 2\n0,3,30\n", "line 2: this row has 1 individuals"),
        ("1 2\n0,3,30 0,-3,30\n", "line 2: individual 2: expected two or three Phred values"),
        ("1 2\n", "no SNPs"),
    ],
)
def test_bad_likelihood_files_are_refused(folder, content, message):
    with pytest.raises(InputError, match=message):
        read_likelihoods(folder.write("gl.txt", content))
