"""Loci, their false discovery rate and their credible sets."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from baypass_core import find_candidates, simulate
from baypass_core.findings.loci import find_loci
from baypass_core.first_pass.linkage import Linkage, directions
from baypass_core.stores.genome import Genome
from benchmarks.linked.scoring import match, read_table
from benchmarks.studies import results_of
from tests.report.study import CONTIGS, COVARIATES, GENE, HABITAT, table

SNPS = 4_000
# Two contigs with a SNP every 10 bp. The last ten SNPs are unplaced.
ORDER = np.arange(SNPS - 10)
GENOME = Genome(["a", "b"], ORDER, (ORDER // 2_000).astype(np.int32), ORDER % 2_000 * 10 + 10)


def loci_of(whitened, p=None, seeds=None):
    """By default the test is along the first of the whitened coordinates."""
    p = 2 * stats.norm.sf(np.abs(whitened[:, 0])) if p is None else p
    units = directions([whitened[ORDER]], np.eye(whitened.shape[1]))
    linkage = Linkage.of(units, np.ones(len(ORDER), np.float32))
    linkage = Linkage.of(units, linkage.measured_weights())
    return find_loci(p, np.argsort(p), p < 1e-4 if seeds is None else seeds, GENOME, linkage, SNPS)


def test_a_wide_sweep_is_one_locus_and_two_peaks_two_and_none_crosses_a_contig():
    rng = np.random.default_rng(1)
    whitened = rng.standard_normal((SNPS, 12))
    # In the sweep only every third SNP hitchhikes.
    whitened[300:900:3, 0] += 8
    for peak in (slice(1_200, 1_210), slice(1_300, 1_310), slice(1_990, 2_010), slice(3_995, 3_997)):
        whitened[peak, 0] += 8
    passing = loci_of(whitened).table.filter(pl.col("locus_q") <= 0.05).sort("lead")
    assert passing["start"].to_list()[5:] == [None, None]
    spans = [(3_010, 8_980), (12_010, 12_100), (13_010, 13_100), (19_910, 20_000), (10, 100)]
    assert passing["start", "end"][:5].to_numpy() == pytest.approx(np.array(spans), abs=150)


def test_only_leads_count_as_discoveries():
    """Among SNPs, the block's 200 would let the five at 0.001 pass."""
    whitened, p = np.random.default_rng(2).standard_normal((SNPS, 12)), np.linspace(0.01, 1, SNPS)
    whitened[500:700, 0] += 8
    p[500:700], p[1_000:3_500:500] = 1e-9, 0.001
    assert (stats.false_discovery_control(p) <= 0.05).sum() == 205
    assert loci_of(whitened, p).table["locus_q"][:6].to_list() == pytest.approx([4e-6] + [4 / 6] * 5)


def test_the_credible_set_is_the_fewest_snps_with_95_percent():
    whitened, p = np.random.default_rng(3).standard_normal((SNPS, 12)), np.full(SNPS, 0.5)
    whitened[100:105, 0] += 8
    p[100:105] = 1e-10 / np.array([0.02, 0.6, 0.01, 0.3, 0.07])
    loci = loci_of(whitened, p)
    assert loci.probability[100:105] == pytest.approx([0.02, 0.6, 0.01, 0.3, 0.07], rel=1e-5)
    assert loci.table["lead", "credible_snps", "credible_start", "credible_end"].row(0) == (
        101,
        3,
        1_020,
        1_050,
    )


@given(st.lists(st.integers(0, SNPS - 1), max_size=300, unique=True), st.integers(1, 20))
def test_every_seed_is_in_a_locus_and_loci_are_separate_stretches_in_order(seeds, copies):
    rng = np.random.default_rng(len(seeds))
    whitened = rng.standard_normal((SNPS, 6)).repeat(copies, axis=0)[:SNPS] + rng.normal(0, 0.5, (SNPS, 6))
    p = rng.random(SNPS)
    loci = loci_of(whitened, p, np.isin(np.arange(SNPS), seeds))
    assert (loci.number[seeds] > 0).all() and len(loci.table) >= 100
    assert (np.diff(p[loci.table["lead"]]) >= 0).all()
    for number, lead in loci.table["locus", "lead"].rows():
        members = np.flatnonzero(loci.number == number)
        assert np.ptp(members) == len(members) - 1 and lead == members[p[members].argmin()]
        assert loci.probability[members].sum() == pytest.approx(1)


@pytest.mark.parametrize(("populations", "order"), [(8, "sorted"), (8, "shuffled"), (3, "sorted")])
def test_one_block_of_200_linked_snps_is_one_locus(populations, order):
    rng, z = np.random.default_rng(populations), np.arange(populations)
    counts = simulate(10_200, omega=0.03 * np.eye(populations), pi_prior=(1, 1), depths=40, seed=rng).counts
    first = rng.binomial(40, np.linspace(0.05, 0.95, populations), (200, populations))
    counts[5_000:5_200] = np.stack([first, 40 - first], axis=2)
    rows = rng.permutation(10_200) if order == "shuffled" else np.arange(10_200)
    places = np.ones(10_200, int), 1 + 1_000 * rows
    passing = results_of(counts[rows], z, places=places, null_snps=10_000).loci.filter("passes")
    assert passing["start", "end"].to_numpy() == pytest.approx(np.array([[5e6, 5.2e6]]), abs=40_000)


def test_rows_without_positions_make_loci_only_if_they_are_linked_all_along():
    rng, z = np.random.default_rng(4), np.arange(8)
    beta = 0.3 * (np.arange(3_000)[:, None] >= 2_980)
    data = simulate(3_000, omega=0.02 * np.eye(8), pi_prior=(6, 6), covariates=[z], beta=beta, seed=rng)
    first = rng.binomial(50, data.frequency[2_000:].repeat(4, axis=0))
    linked = np.stack([first, 50 - first], axis=2)
    apart, together = (results_of(each, z, null_snps=5_000).loci for each in (data.counts, linked))
    assert apart.filter("passes", pl.col("row") > 2_980).height >= 18
    assert together.filter("passes")["candidates", "start"].rows() == [(80, None)]


def test_the_run_timing_of_chinook_salmon_is_one_locus(shared_data):
    fish = pl.read_csv(shared_data / "chinook/fish.tsv", separator="\t")
    runs = fish.unique("population", maintain_order=True).select(
        "population", pl.col("run").replace("Winter", None)
    )
    calls = shared_data / "chinook/phased.vcf.gz"
    loci = find_candidates(calls, runs, samples=fish["sample", "population"], contrasts="run").loci
    assert 12.2e6 < loci["position"][0] < 12.4e6 and loci["driver"][0] == "run"
    assert 1 <= loci["passes"].sum() <= 3


@pytest.mark.slow
def test_the_shared_linked_genomes_give_their_loci_and_causes(shared_data):
    found = []
    for folder in (shared_data / "linked").iterdir():
        truth, names = read_table(folder / "truth.tsv"), list(read_table(folder / "populations.tsv"))[1:]
        files = folder / "counts.txt.gz", folder / "populations.tsv"
        loci = find_candidates(*files, positions=folder / "positions.tsv", covariates=names).loci
        for lead in match(pd.DataFrame(loci.filter("passes").to_dict(as_series=False)), truth).itertuples():
            found.append((lead.true, lead.true and lead.driver == truth.cause[lead.site]))
    true, right = np.sum(found, axis=0)
    assert true >= 52 and true >= 0.9 * len(found) and right >= 0.85 * true


def test_the_planted_block_is_the_best_locus_and_the_candidates_follow_overall_q(reported):
    loci, candidates, scan = (
        table(reported / "results", name) for name in ("loci.tsv", "candidates.tsv", "scan.tsv.gz")
    )
    assert candidates["row"].to_list() == scan.filter(pl.col("overall_q") <= 0.05)["row"].to_list()
    assert candidates["tests"].null_count() == candidates["locus"].null_count() == 0
    best = loci.row(0, named=True)
    assert (best["contig"], best["passes"], best["genes"]) == (CONTIGS[0], True, f"'{GENE}")
    assert best["start"] <= 30_101
    assert best["end"] >= 31_001
    assert f"bf.{COVARIATES[0]}:+" in best["direction"]
    assert loci["candidates"].sum() == len(candidates)
    assert loci["passes"].to_list() == (loci["locus_q"] <= 0.05).to_list()
    # One locus is no pattern.
    assert scan["pattern_p"].null_count() == len(scan)
    assert table(reported / "results", "patterns.tsv").columns == ["population"]


def test_a_contrasts_direction_names_the_group_in_which_the_first_allele_is_commoner(reported):
    counts = np.loadtxt(reported / "counts.txt").reshape(-1, 8, 2)
    is_wet = table(reported, "populations.tsv")[HABITAT].to_numpy() == "$wet$"
    found, expected = [], []
    for row, direction in table(reported / "results", "loci.tsv")["row", "direction"].drop_nulls().rows():
        if f"contrast.{HABITAT}:" in direction:
            first = counts[row - 1, :, 0]
            found.append(direction.rpartition(":")[2])
            expected.append(
                "$wet$><u>dry" if first[is_wet].mean() > first[~is_wet].mean() else "<u>dry>$wet$"
            )
    assert found == expected
    assert len(set(found)) == 2
