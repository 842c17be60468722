"""Paralogues and missing data."""

from itertools import combinations, product

import numpy as np
import pytest

from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.inputs.checking import preview
from baypass_core.inputs.filters import paralogues
from baypass_core.report.cautions import filtering
from baypass_core.stores.store import Store
from tests.inputs.files import lines


def diploids(doses):
    """From (sites, populations, individuals)."""
    return np.array([(np.asarray(doses) == copies).sum(axis=2) for copies in range(3)])


def test_the_tail_is_that_of_all_ways_to_deal_the_alleles():
    genotypes = np.array([[1, 3, 0], [1, 4, 1]]).T

    def dealt(first, heterozygotes, second):
        places = range(2 * (first + heterozygotes + second))
        hands = combinations(places, 2 * first + heterozygotes)
        return [2 * len({place // 2 for place in hand}) - len(hand) for hand in hands]

    totals = np.array([sum(pair) for pair in product(*(dealt(*column) for column in genotypes.T))])
    assert paralogues._tail(genotypes) == pytest.approx((totals >= 7).mean())
    excess, variance = paralogues._moments(genotypes)
    assert (excess.sum(), variance.sum()) == pytest.approx((7 - totals.mean(), totals.var()), rel=1e-5)


@pytest.mark.parametrize(("populations", "size"), [(2, 200), (12, 20), (40, 3), (150, 1)])
@pytest.mark.parametrize("drift", [0, 0.2])
def test_few_sites_in_hardy_weinberg_proportions_are_lost(populations, size, drift):
    rng = np.random.default_rng(1)
    frequencies = rng.normal(rng.uniform(0.2, 0.8, (30_000, 1, 1)), drift, (30_000, populations, 1))
    doses = rng.binomial(2, frequencies.clip(0, 1), (30_000, populations, size))
    assert paralogues.has_excess(diploids(doses)).mean() < 0.001


def test_each_kind_of_excess_is_found():
    usual = [0] * 5 + [1] * 10 + [2] * 5
    sites = {
        "in one population": ([[1] * 20] + [usual] * 11, True),
        "in small populations, beside fixed ones": ([[1] * 5] * 6 + [[0] * 5] * 6 + [[2] * 5] * 6, True),
        "in single individuals": ([[1]] * 30, True),
        "in too few to tell": ([[1]] * 8, False),
        "in some single individuals": ([[1]] * 30 + [[0], [2]] * 15, False),
    }
    for kind, (doses, expected) in sites.items():
        assert paralogues.has_excess(diploids([doses])).tolist() == [expected], kind


@pytest.fixture
def fish(folder):
    names = [f"fish{i}" for i in range(40)]
    samples = folder.write("map.txt", lines((name, "abcd"[i // 10]) for i, name in enumerate(names)))
    return names, {"populations": folder.table("abcd"), "samples": samples}


def test_paralogues_are_dropped_unless_asked(folder, fish):
    names, settings = fish
    calls = ["G GT" + " 0/1" * 40, "G,T GT" + " 1/2" * 40, "G GT" + " 0/0/1/1" * 40, "G GT" + " 0 1" * 20]
    file = folder.vcf(names, [f"{i} A {call}" for i, call in enumerate(calls, 1)])
    result = folder.imported(file, **settings)
    assert (result.row.tolist(), result.dropped) == ([3, 4], {"paralogue": 2})
    for text in (
        filtering(Store(folder.store), result.study).caution,
        preview(Config(genotypes=file, **settings)),
    ):
        assert "Against 2 kept SNPs, 2 were dropped for having too many heterozygotes" in text
        assert "keep_paralogues" in text
    assert folder.imported(file, **settings, filters={"keep_paralogues": True}).dropped == {}


def test_a_study_of_one_clone_is_told_why_nothing_is_left(folder, fish):
    with pytest.raises(InputError, match=r"no SNP is left.* In clones.*keep_paralogues"):
        folder.imported(folder.plink(fish[0], np.ones((5, 40), int)), **fish[1])


@pytest.mark.parametrize(
    ("poor", "named", "unnamed"),
    [
        ([], None, "missing data"),
        ([3], "%: fish3 (", "Populations with"),
        (range(10, 20), "%: b (", "fish3 "),
    ],
)
def test_those_with_far_more_missing_data_are_named(folder, fish, poor, named, unnamed):
    names, settings = fish
    rng = np.random.default_rng(1)
    copies = rng.binomial(2, 0.4, (200, 40))
    copies[rng.random(copies.shape) < np.where(np.isin(range(40), poor), 0.6, 0.1)] = -1
    settings["genotypes"] = folder.plink(names, copies)
    study = folder.imported(**settings).study
    for text in (preview(Config(**settings)), filtering(Store(folder.store), study).caution):
        assert unnamed not in text
        assert named is None or named in text
