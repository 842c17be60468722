import numpy as np
import pandas as pd
import pytest

from benchmarks.linked.scoring import NEAR, count_loci, found_by_cause, group_into_loci, match, score

SITE = 1_000_000
TRUTH = pd.DataFrame({"contig": ["a", "b"], "position": SITE, "cause": ["heat", "rain"]})


def at(*places, **columns):
    return pd.DataFrame(places, columns=["contig", "position"]).assign(**columns)


def loci_at_both_sites(**columns):
    spans = {"locus": [1, 2], "start": SITE - 10, "end": SITE + 10, "passes": True}
    return at(("a", SITE + 1), ("b", SITE + 1), **(spans | columns))


def test_a_site_has_one_true_locus_and_the_rest_are_extra():
    leads = at(("a", SITE + NEAR), ("a", SITE), ("b", SITE - NEAR - 1), ("c", SITE))
    matched = match(leads, TRUTH)
    assert matched.site.tolist() == [0, 0, -1, -1]
    assert count_loci(matched) == {"true": 1, "extra": 3, "false": 2}


def test_an_inversion_is_one_site_over_its_whole_span():
    truth = TRUTH.assign(start=[SITE, 1], end=[SITE, 3 * SITE])
    matched = match(at(("b", 3 * SITE), ("b", 5), ("a", 3 * SITE)), truth)
    assert count_loci(matched) == {"true": 1, "extra": 2, "false": 1}


def test_a_neutral_genome_has_only_false_loci_and_only_passing_ones_count():
    scores = score(loci_at_both_sites(passes=[True, False]), at(("a", SITE)), TRUTH[:0])
    assert scores == {"sites": 0, "true": 0, "extra": 1, "false": 1, "by_cause": 0, "locus_snps": []}


def test_a_site_is_found_only_by_its_own_cause_and_association_q_comes_first():
    scan = at(("a", SITE + 5), ("b", SITE + 5), **{"bf_q.heat": 0.01, "bf_q.rain": [0.01, 0.5]})
    assert found_by_cause(scan, TRUTH) == 1
    assert found_by_cause(scan.assign(**{"association_q.rain": 0.05}), TRUTH) == 2


@pytest.mark.parametrize(
    ("measured", "drivers", "right", "confident_right"),
    [
        (["heat", "rain"], ["heat", "heat"], 1, 1),
        (["heat", "rain"], [None, "rain"], 1, 0),
        (["decoy"], ["decoy", None], 1, 0),
        (["decoy"], [np.nan, np.nan], 2, 1),
    ],
)
def test_the_right_driver_is_the_cause_or_na_if_that_was_not_measured(
    measured, drivers, right, confident_right
):
    scan = at(("a", SITE), **{f"bf_q.{name}": 1.0 for name in measured})
    scores = score(loci_at_both_sites(driver=drivers, driver_probability=[0.9, 0.6]), scan, TRUTH)
    assert (scores["right_driver"], scores["confident"], scores["confident_right"]) == (
        right,
        1,
        confident_right,
    )


@pytest.mark.parametrize(
    ("probabilities", "held"), [([0.5, 0.48, 0.02], 1), ([0.5, 0.02, 0.48], 0), ([0.4, 0.02, 0.3], 1)]
)
def test_a_typed_site_is_sought_among_the_sets_snps_or_else_in_its_span(probabilities, held):
    loci = loci_at_both_sites(credible_snps=2, credible_start=SITE - 1, credible_end=SITE + 1)
    scan = at(("a", SITE - 1), ("a", SITE), ("a", SITE + 1), ("b", SITE + 1))
    scores = score(loci, scan, TRUTH, scan[:3].assign(locus=1, causal_probability=probabilities))
    assert (scores["typed"], scores["held"], scores["locus_snps"]) == (1, held, [3, 1])


def test_a_peak_of_many_snps_is_one_discovery_and_lets_no_weak_snp_through():
    snps, p = at(*(("a", 10_000 * row) for row in range(1_000))), np.ones(1_000)
    p[100:120], p[110], p[500], p[900] = 1e-8, 1e-9, 0.9e-4, 2e-4
    assert group_into_loci(snps, p).index.tolist() == [110, 500]
    p[600:900] = np.nan  # fewer tests
    assert group_into_loci(snps, p).index.tolist() == [110, 500, 900]
    assert group_into_loci(snps, np.ones(1_000)).empty
