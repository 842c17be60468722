"""PLINK's numbered sex chromosomes, and files that do not belong together."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from baypass_core.errors import InputError
from baypass_core.inputs.tables.positions import read_positions
from baypass_core.report.cautions import filtering
from baypass_core.stores.store import Store

SAMPLES, SNPS = [f"s{i}" for i in range(40)], 60
SEXES, FAMILIES = np.resize([1, 2], 40), ["a"] * 20 + ["b"] * 20
# Of a male and of a female.
COPIES = {"A": (2, 2), "X": (1, 2), "Y": (1, 0), "XY": (2, 2), "MT": (1, 1), "Z": (2, 1)}


def study(folder, kinds, sexes=SEXES, inbreeding=0, seed=1, **settings):
    """The import of chromosomes of these kinds, and the true counts at its SNPs."""
    rng = np.random.default_rng(seed)
    copies = np.repeat([np.take(COPIES[kind], SEXES - 1) for kind in kinds.values()], SNPS, axis=0)
    alleles = rng.random((2, *copies.shape)) < rng.uniform(0.1, 0.9, (len(copies), 1))
    alleles[1] = np.where((copies < 2) | (rng.random(copies.shape) < inbreeding), alleles[0], alleles[1])
    doses = np.where(copies > 0, alleles.sum(axis=0), -1)
    bed = folder.plink(SAMPLES, doses, np.repeat(list(kinds), SNPS).tolist(), list(sexes), FAMILIES)
    result = folder.imported(bed, folder.table("ab"), **settings)
    true = (
        np.stack([doses * copies // 2, (2 - doses) * copies // 2], axis=-1).reshape(-1, 2, 20, 2).sum(axis=2)
    )
    return result, true[result.row - 1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kinds",
    [
        {"21": "A", "22": "A", "23": "X", "24": "Y", "25": "XY", "26": "MT"},
        {"1": "A", "23": "A", "24": "A", "25": "A", "26": "A"},
        {"23": "A", "24": "A", "38": "A", "39": "X", "42": "MT"},
        {"chr1": "A", "chr34": "Z"},
        {"23": "X"},
    ],
    ids=["human", "no sex chromosomes", "dog", "bird", "X alone"],
)
def test_the_genotypes_tell_a_numbered_chromosomes_ploidy(folder, kinds, seed):
    result, true = study(folder, kinds, seed=seed)
    assert len(true) > 0.95 * SNPS * len(kinds)
    assert_array_equal(result.call_AD, true)
    told = filtering(Store(folder.store), result.study).finding
    assert told.count("count as haploid") == sum(min(COPIES[kind]) < 2 for kind in kinds.values())
    assert ("On chromosome 23, males lack" in told) == (kinds.get("23") == "X")


@pytest.mark.parametrize("inbreeding", [0.5, 0.8, 0.95, 1])
def test_inbreeding_makes_no_chromosome_haploid(folder, inbreeding):
    result, true = study(folder, dict.fromkeys(["1", "23", "24", "25", "26"], "A"), inbreeding=inbreeding)
    assert_array_equal(result.call_AD, true)


def test_without_sexes_a_numbered_x_is_diploid_as_a_named_one_is(folder):
    numbered = study(folder, {"1": "A", "23": "X", "24": "Y", "26": "MT"}, sexes=[0] * 40)[0]
    named = study(folder, {"1": "A", "X": "X", "Y": "Y", "MT": "MT"}, sexes=[0] * 40)[0]
    assert_array_equal(numbered.call_AD, named.call_AD)


def test_a_named_group_takes_the_sexes_of_the_fam(folder):
    result, true = study(folder, {"1": "A", "scaffold9": "X"}, contig_groups={"X": ["scaffold9"]})
    assert_array_equal(result.call_AD, true)


def test_a_gzipped_bed_gives_the_same(folder):
    plain = study(folder, {"23": "X", "1": "A"})[0]
    packed = folder.path / "calls.bed.gz"
    packed.write_bytes(gzip.compress((folder.path / "calls.bed").read_bytes()))
    assert_array_equal(folder.imported(packed, folder.table("ab")).call_AD, plain.call_AD)


def test_a_fam_that_lacks_a_line_is_refused_though_the_size_fits(folder):
    study(folder, {"1": "A"})
    folder.write("calls.fam", (folder.path / "calls.fam").read_text().partition("\n")[2])
    with pytest.raises(InputError, match="genotypes of more samples than the 39"):
        folder.imported(folder.path / "calls.bed", folder.table("ab"))


def test_a_rare_third_allele_counts_though_its_own_record_is_too_rare(folder):
    bed = folder.plink("abcd", [[2, 1, 1, 0], [1, 2, 2, 2], [2, 1, 2, 0]])
    folder.write("calls.bim", "1 a 0 5 G A\n1 b 0 5 T A\n1 c 0 9 T A\n")
    result = folder.imported(bed, folder.table("abcd"), filters={"min_count": 2})
    assert (result.variant_id.tolist(), result.dropped) == (["c"], {"multi_allelic": 2})


def test_a_map_whose_first_line_lacks_a_column_is_refused(folder):
    path = folder.write("snps.map", "1\ta\t\t100\n1\tb\t0\t200\n")
    with pytest.raises(InputError, match="line 2: this line has more columns than the first"):
        list(read_positions(path))
    assert next(read_positions(folder.write("three.map", "1 a 100 \n1 b 200\n")))["position"].to_list() == [
        100,
        200,
    ]
