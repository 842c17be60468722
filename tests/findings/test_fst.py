"""Fst, against poolfstat, plink2 and the truth."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from baypass_core.findings.fst import pairwise_differences, pairwise_fst, snp_fst
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.simulate import draw_counts
from tests.inputs.test_real_files import run
from tests.report.study import SNPS, table

COUNTS = np.reshape(
    [
        [12, 8, 3, 40, 0, 9],
        [30, 1, 25, 25, 7, 2],
        [5, 5, 0, 0, 2, 31],
        [9, 11, 20, 21, 4, 4],
        [0, 14, 60, 0, 1, 1],
    ],
    (5, 3, 2),
)


def pairwise(observed):
    return pairwise_fst(pairwise_differences(observed))


@pytest.mark.parametrize(
    ("pool_sizes", "per_snp", "pairs"),
    [
        (
            [10, 40, 100],
            [0.4570625, 0.2717333, 0.4324562, -0.109146, 0.9841763],
            [0.5363427, 0.1607248, -0.008121],
        ),
        (
            None,
            [0.4824096, 0.309518, 0.4561443, -0.0530463, 0.9847843],
            [0.565518, 0.2042947, 0.0076215],
        ),
    ],
)
def test_it_equals_poolfstat(pool_sizes, per_snp, pairs):
    """Version 3.1.0's computeFST(x) and compute.pairwiseFST(x, method = "Identity")."""
    observed = Frequencies.of(COUNTS, pool_sizes)
    assert_allclose(snp_fst(observed), per_snp, atol=1e-7)
    assert_allclose(pairwise(observed)[np.triu_indices(3, 1)], pairs, atol=1e-7)


def test_pairs_of_samples_with_missing_calls_equal_plink2(tmp_path):
    rng, members = np.random.default_rng(1), np.repeat([0, 1, 2], [6, 10, 20])
    copies = rng.binomial(2, rng.beta(2, 2, (200, 3))[:, members])
    is_called = rng.random(copies.shape) > 0.1
    calls = np.where(is_called, np.array(["1/1", "0/1", "0/0"])[copies], "./.")
    names = [f"s{index}" for index in range(len(members))]
    rows = [["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]]
    rows += [
        ["1", str(index + 1), ".", "A", "C", ".", ".", ".", "GT", *row] for index, row in enumerate(calls)
    ]
    (tmp_path / "calls.vcf").write_text("\n".join(["##fileformat=VCFv4.2", *map("\t".join, rows), ""]))
    pl.DataFrame({"#IID": names, "pop": [f"p{j}" for j in members]}).write_csv(
        tmp_path / "pop", separator="\t"
    )
    files = ["--vcf", tmp_path / "calls.vcf", "--pheno", tmp_path / "pop", "--out", tmp_path / "out"]
    run("plink2", *files, "--fst", "pop", "method=hudson", "--threads", 1, "--memory", 700)

    counts = np.stack(
        [is_called * each @ np.eye(3, dtype=int)[members] for each in (copies, 2 - copies)], axis=2
    )
    expected = table(tmp_path, "out.fst.summary")["HUDSON_FST"]
    assert_allclose(pairwise(Frequencies.of(counts))[np.triu_indices(3, 1)], expected, atol=1e-6)


def test_small_deep_pools_beside_individuals_give_the_true_value():
    rng, pool_sizes = np.random.default_rng(2), np.resize([0, 6, 40], 30)
    frequencies = rng.beta(4.5, 4.5, (4_000, 30))  # Fst is 1 / (1 + 4.5 + 4.5)
    observed = Frequencies.of(
        draw_counts(frequencies, rng.poisson(30, (4_000, 30)), rng, pool_sizes), pool_sizes
    )
    assert snp_fst(observed).mean() == pytest.approx(0.1, abs=0.003)
    assert_allclose(pairwise(observed), 0.1 * (1 - np.eye(30)), atol=0.02)
    assert pairwise(observed).sum() / (30 * 29) == pytest.approx(0.1, abs=0.002)


def test_it_is_unknown_without_two_populations_two_alleles_or_a_sample_of_two():
    counts = [[[3, 4], [0, 0]], [[5, 0], [7, 0]], [[1, 0], [0, 1]], [[0, 0], [0, 0]], [[4, 0], [0, 9]]]
    observed = Frequencies.of(np.array(counts))
    assert_allclose(snp_fst(observed), [np.nan] * 4 + [1])
    assert_allclose(pairwise(observed.take(slice(4))), [[0, np.nan], [np.nan, 0]])


def test_a_run_writes_both(reported):
    scan, matrix = (table(reported / "results", name) for name in ("scan.tsv.gz", "fst.tsv"))
    observed = Frequencies.of(np.loadtxt(reported / "counts.txt", int).reshape(SNPS, -1, 2))
    assert_allclose(scan["fst"], snp_fst(observed), atol=1e-6)
    assert_allclose(matrix.drop("population"), pairwise(observed))
