"""Candidates and regions merged into loci."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from baypass_core.findings.loci import find_loci
from baypass_core.findings.regions import REGION_SCHEMA
from baypass_core.stores.genome import Genome
from tests.report.study import CONTIGS, COVARIATES, GENE, HABITAT, table

SNPS, WINDOW = 4_000, 10
# Two contigs with a SNP every 10 bp. The last ten SNPs are unplaced.
ORDER = np.arange(SNPS - 10)
GENOME = Genome(["a", "b"], ORDER, (ORDER // 2_000).astype(np.int32), ORDER % 2_000 * 10 + 10)
NO_REGIONS = REGION_SCHEMA.to_frame()


def p_values(hits):
    p = np.random.default_rng(1).uniform(0.01, 1, SNPS)
    p[hits] = np.geomspace(1e-12, 1e-6, len(hits))
    return p


def test_neighbouring_hits_and_regions_are_one_locus():
    p = p_values([103, 100, 107, 1_999, 2_000, 3_995])
    regions = pl.DataFrame(
        {"contig": ["a", "b", "b"], "start": [1_100, 5_000, 5_100], "end": [1_200, 5_200, 5_300]}
    ).with_columns(test=pl.Series(["xtx", "xtx", "bf.heat"]))
    loci = find_loci(p, p < 1e-5, GENOME, regions, WINDOW)
    assert loci.head(5).rows() == [
        (103, 1_010, 1_040, 2, None),
        (107, 1_080, 1_200, 1, "xtx"),
        (1_999, 20_000, 20_000, 1, None),
        (2_000, 10, 10, 1, None),
        (3_995, None, None, 1, None),
    ]
    assert loci.filter(regions="bf.heat,xtx").select("start", "end", "candidates").rows() == [
        (5_000, 5_300, 0)
    ]


@given(st.lists(st.integers(0, SNPS - 1), max_size=300, unique=True), st.booleans())
def test_every_candidate_is_in_one_locus_and_there_are_at_least_100(hits, placed):
    p = p_values(hits)
    loci = find_loci(p, p < 1e-5, GENOME if placed else None, NO_REGIONS, WINDOW)
    assert loci["candidates"].sum() == len(hits)
    assert len(loci) == max(100, (loci["candidates"] > 0).sum())
    assert (np.diff(p[loci["lead"]]) >= 0).all()
    assert loci["lead"][0] == p.argmin()


def test_the_planted_block_is_the_best_locus_and_the_candidates_follow_overall_q(reported):
    loci, candidates, scan = (
        table(reported / "results", name) for name in ("loci.tsv", "candidates.tsv", "scan.tsv.gz")
    )
    assert candidates["row"].to_list() == scan.filter(pl.col("overall_q") <= 0.05)["row"].to_list()
    assert candidates["tests"].null_count() == 0
    best = loci.row(0, named=True)
    assert (best["contig"], best["passes"], best["genes"]) == (CONTIGS[0], True, f"'{GENE}")
    assert best["start"] <= 30_101
    assert best["end"] >= 31_001
    assert f"bf.{COVARIATES[0]}:+" in best["direction"]
    assert loci["candidates"].sum() == len(candidates)
    assert loci["passes"].to_list() == (loci["overall_q"] <= 0.05).to_list()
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
