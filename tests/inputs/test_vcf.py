"""Each caller's meaning of a VCF's fields, and the rules for unusual records."""

import cyvcf2
import numpy as np
import pytest

from baypass_core.errors import InputError
from baypass_core.inputs.formats import vcf
from baypass_core.stores import store
from tests.inputs.files import lines

CALLERS = {
    "GATK": ("*,G,T,<NON_REF>", "GT:AD:DP 0/2:20,0,8,0,0:40 2/2:0,0,30,1,0:40 ./.:.:.", {}),
    "bcftools": ("G,T,<*>", "AD 20,8,0,0 0,30,1,0 0,0,0,0", {}),
    "bcftools merge": ("T,G", "GT:AD 0/2:20,.,8 2/2:0,1,30 ./.:.", {}),
    "FreeBayes": ("T,G", "GT:RO:AO 0/2:20:0,8 2/2:0:1,30 .", {}),
    "new FreeBayes": ("T,G", "GT:AD:RO:AO 0/2:20,0,8:20:0,8 2/2:0,1,30:0:1,30 .", {}),
    "VarScan": ("G", "GT:DP:RD:AD 0/0:40:20:8 1/1:40:0:30 ./.", {"AD": "1,Type=Integer"}),
    "PoolSNP": ("T,G", "GT:RD:AD 0/2:20:8 1/2:0:1,30 ./.:.:.", {"AD": "1,Type=Integer"}),
    "PoolSNP, as text": ("T,G", "GT:RD:AD 0/2:20:8 1/2:0:1,30 ./.:.:.", {"AD": "1,Type=String"}),
    "undeclared": ("G", "GT:AD 0/1:20,8 1/1:0,30 ./.:.", {"AD": None}),
    "declared as Float": ("G", "GT:AD 0/1:20,8 1/1:0,30 ./.:.", {"AD": "R,Type=Float"}),
}


@pytest.mark.parametrize("caller", CALLERS)
def test_each_callers_depths(folder, caller):
    alts, cells, declared = CALLERS[caller]
    keys, *samples = cells.split()
    records = [f"5 A {alts} {cells}", f"6 A {alts} {keys} {samples[2]} {samples[1]} {samples[0]}"]
    result = folder.imported(folder.vcf("abc", records, **declared), folder.table("abc", 40))
    assert result.call_AD.tolist() == [[[20, 8], [0, 30], [0, 0]], [[0, 0], [0, 30], [20, 8]]]
    assert result.variant_allele.tolist() == [["A", "G"]] * 2


def test_one_odd_record_does_not_change_the_caller(folder):
    records = [f"{i} A G GT:RD:AD 0/1:20:8 1/1:0:{'1,30' if i == 2 else 30}" for i in range(1, 5)]
    result = folder.imported(folder.vcf("ab", records), folder.table("ab", 40))
    assert (result.call_AD.tolist(), result.dropped) == ([[[20, 8], [0, 30]]] * 3, {"malformed": 1})


def test_ad_with_every_allele_outranks_rd(folder):
    file = folder.vcf("ab", ["1 A G GT:AD:RD 0/1:20,8:9,11 1/1:0,30:0,0"])
    assert folder.imported(file, folder.table("ab", 40)).call_AD.tolist() == [[[20, 8], [0, 30]]]


def test_a_pileup_without_calls_is_cleared_of_errors(folder):
    records = ["1 A G,<*> AD 90,1,0 90,1,0", "2 A <*> AD 90,0 90,0", "3 A G,<*> AD 50,9,0 50,0,0"]
    result = folder.imported(folder.vcf("ab", records), folder.table("ab", 40))
    assert result.dropped == {"monomorphic": 1, "sequencing_error": 1}


@pytest.mark.parametrize("end", ["c\t9", "other\t9\t.\tAT\tA\t.\t.\t.\tAD\t1,2"])
def test_a_plain_file_cut_within_a_line_is_refused(folder, end):
    file = folder.vcf("ab", ["1 A G AD 1,2 3,4"])
    file.write_text(file.read_text() + end)
    with pytest.raises(InputError, match=r"line 6: this line has .* may be truncated"):
        folder.imported(file, folder.table("ab", 40))


def test_a_blank_last_line_is_not_a_record(folder):
    file = folder.vcf("ab", ["1 A G AD 1,2 3,4", "2 A G AD 5,6 7,8"])
    file.write_text(file.read_text() + "\n")
    result = folder.imported(file, folder.table("ab", 40))
    assert (result.row.tolist(), result.records) == ([1, 2], 2)


def test_libraries_of_one_pool_are_summed(folder):
    file = folder.vcf(["x1", "y", "x2"], ["1 A G AD 1,2 3,4 10,20"])
    samples = folder.write("map.txt", "x1 a\nx2 a\ny b\n")
    assert folder.imported(file, folder.table("ab", 40), samples=samples).call_AD.tolist() == [
        [[11, 22], [3, 4]]
    ]


@pytest.fixture
def individuals(folder):
    def imported(records, **more):
        samples = folder.write("map.txt", lines(zip("wxyz", "aabb", strict=True)))
        return folder.imported(folder.vcf("wxyz", records), folder.table("ab"), samples=samples, **more)

    return imported


def test_any_ploidy_and_missing_calls(individuals):
    result = individuals(["1 A G GT 0/0/1/1 1 ./1 0|0", "2 A G GT 0 1 . 1", "3 A G DP 1 1 1 1"])
    assert result.call_AD.tolist() == [[[2, 3], [2, 1]], [[1, 1], [0, 1]]]
    assert result.dropped == {"no_data": 1}


def test_rules_for_sites(individuals, monkeypatch):
    monkeypatch.setattr(vcf, "BATCH_CHARACTERS", 1)
    records = [
        "1 a t,g GT 0/2 0/0 2/2 0/0",  # T is in nobody
        "2 A T,G GT 1/2 1/1 2/2 1/1",  # nor is the reference here
        "3 A T,G GT 0/2 0/0 1/1 0/1",
        "4 A T GT 0/1 0/0 0/0 0/0",  # one site, split into two records
        "4 A G GT 0/0 0/1 0/0 0/0",
        "5 A AT GT 0/1 0/0 0/0 0/0",
        "6 A T,* GT 0/2 0/0 0/0 2/2",
        "7 A <DEL> GT 0/1 0/0 0/0 0/0",
        "8 A . GT 0/0 0/0 0/0 0/0",
        "LowQual 9 A T GT 0/1 0/0 0/0 0/0",
        ". 10 A T GT 0/1 0/0 0/0 0/0",
    ]
    result = individuals(records)
    assert result.variant_position.tolist() == [1, 2, 10]
    assert result.row.tolist() == [1, 2, 11]
    assert result.variant_allele.tolist() == [["A", "G"], ["T", "G"], ["A", "T"]]
    assert result.dropped == {"failed_filter": 1, "not_a_snp": 3, "monomorphic": 1, "multi_allelic": 3}
    assert individuals(records, filters={"keep_failed": True}).variant_position.tolist() == [1, 2, 9, 10]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("7 A G AD 5,5 5,2000000", "c:7: population b: the count 2000000 is too large"),
        ("7 A G AD 5,5 5,99999999999", "line 6: a count in AD is too large"),
        ("7 A G DP:RO:AO 9999999999:5:5 5:4294967301:5", "line 9: a count in RO is too large"),
        ("7 A G AD", "line 6: this line has 9 columns, but #CHROM has 11"),
        ("7 A G AD 5,5 5,5 5,5", "line 6: this line has 12 columns"),
    ],
)
def test_bad_records_are_refused(folder, record, message):
    with pytest.raises(InputError, match=message):
        folder.imported(folder.vcf("ab", ["1 A G AD 5,5 5,5", record]), folder.table("ab", 40))


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ("AD 5,5 5,-5", "sample b has a read count that is negative"),
        ("AD 5 5", "sample a has read counts that do not fit"),
        ("AD 5,5 5", "sample b has read counts that do not fit"),
        ("AD 5,5 5,5,0", "sample b has read counts that do not fit"),
        ("AD 5,5 x,5", "a genotype or a number cannot be read"),
        ("AD 5,5 5,1.5", "a genotype or a number cannot be read"),
        ("LAA:LAD 1:5,5 2:5,5", "sample b has an LAA beyond"),
        ("LAA:LAD 1:5,5 .:5,5", "sample b has read counts that do not fit"),
    ],
)
def test_malformed_records_are_dropped_unless_they_prevail(folder, cells, fault):
    def imported(malformed):
        records = [f"{i} A G {cells if i in malformed else f'AD {i},5 5,5'}" for i in range(1, 151)]
        return folder.imported(folder.vcf("ab", records), folder.table("ab", 40))

    result = imported({7, 140})
    assert result.call_AD[:, 0, 0].tolist() == [i for i in range(1, 151) if i not in (7, 140)]
    assert result.dropped == {"malformed": 2}
    assert result.first_malformed.startswith(f"c:7: {fault}")
    with pytest.raises(InputError, match=f"c:7: {fault}.*; 100 of its records cannot be used, and 50 can"):
        imported(range(7, 107))


def test_a_call_of_an_unlisted_allele_is_refused(individuals):
    with pytest.raises(InputError, match="c:1: sample y has a GT beyond"):
        individuals(["1 A G GT 0/1 0/0 0/2 0/0"])


def test_a_sample_listed_twice_is_refused(folder):
    with pytest.raises(InputError, match="a is listed twice"):
        folder.imported(folder.vcf("aba", ["1 A G AD 5,5 5,5 5,5"]), folder.table("ab", 40))


def test_bcf_is_read_unless_cut_between_blocks(folder):
    source = cyvcf2.VCF(str(folder.vcf("ab", ["1 A G AD 1,2 3,4"])))
    file = folder.path / "calls.bcf"
    writer = cyvcf2.Writer(str(file), source, mode="wb")
    writer.write_record(next(source))
    writer.close()
    assert folder.imported(file, folder.table("ab", 40)).call_AD.tolist() == [[[1, 2], [3, 4]]]
    file.write_bytes(file.read_bytes()[:-28])
    with pytest.raises(InputError, match="truncated"):
        folder.imported(file, folder.table("ab", 40))


@pytest.mark.parametrize(
    ("keys", "seen", "unseen", "is_missing"),
    [
        ("DP", "9", "0", True),
        ("DP", "9", ".", False),
        ("AD", "4,5", "0,0", True),
        ("AD:DP", "4,5:9", "0,0:3", True),
        ("AD:DP:PL", "4,5:9:9,0,9", ".:0:.", True),
        ("AD:DP:PL", "4,5:9:9,0,9", "3,0:3:0,0,0", True),
        ("AD:DP:PL", "4,5:9:9,0,9", "0,0:8:0,24,240", False),
        ("PL", "9,0,9", "0,0,30", False),
        ("GL", "-1,0,-1", "-0.48,-0.48,-0.48", True),
        ("RO:AO", "4:5", "0:0", True),
        ("RD:AD", "4:5", "0:0", True),
        ("RD:AD", "4:5", "7:0", False),
        ("AD", "5", "0", False),
        ("NR", "9", "0", True),
        ("LAA:LAD:LPL", "1:4,5:9,0,9", ".:0:0", True),
        ("LAA:LAD:LPL", "1:4,5:9,0,9", ":30:0", False),
        ("FT", "PASS", "löw", True),
    ],
)
def test_a_call_without_reads_is_missing(individuals, keys, seen, unseen, is_missing):
    result = individuals([f"1 A G GT:{keys} 0/0:{unseen} 0/1:{seen} 0/1:{seen} 0/1"])
    assert result.call_AD.tolist() == [[[1 if is_missing else 3, 1], [2, 2]]]


def test_a_pool_that_failed_is_missing_unless_asked(folder):
    file, table = (
        folder.vcf("ab", ["1 A G AD:FT 1,2:low 3,4:PASS", "2 A G AD 1,2 3,4"]),
        folder.table("ab", 40),
    )
    assert folder.imported(file, table).call_AD[0].tolist() == [[0, 0], [3, 4]]
    assert folder.imported(file, table, filters={"keep_failed": True}).call_AD[0].tolist() == [[1, 2], [3, 4]]


SNP = "8 C T GT 0/1 0/0 1/1 0/0"


@pytest.mark.parametrize("together", [1, 10**6])
@pytest.mark.parametrize(
    ("records", "edit", "is_kept"),
    [
        ([SNP, "8 CA C GT 0/1 1/1 0/0 0/0"], None, False),
        (["7 GCA G GT 0/1 1/1 0/0 0/0", SNP], None, False),
        (["7 GCA GTA GT 0/1 0/0 1/1 0/0", "7 GCA G GT 0/1 1/1 0/0 0/0"], None, False),
        (["8 CA TA,C GT 1/2 2/2 1/1 0/0"], None, False),
        ([SNP, "low 8 C G GT 0/0 0/1 0/0 0/0"], None, False),
        ([SNP, "20 A G GT 0/0 0/0 0/0 0/0", "8 C G GT 0/0 0/1 0/0 0/0"], None, False),
        (["8 CA TA,C GT 0/1 0/0 1/1 0/0"], None, True),
        ([SNP, "8 C G GT 0/0 0/0 0/0 0/0"], None, True),
        ([SNP, "8 T C GT 0/1 1/1 0/0 1/1"], None, True),
        (["6 GG G GT 0/1 1/1 0/0 0/0", SNP], None, True),
        ([SNP, "8 CA C GT 0/0 0/0 0/1 0/0"], None, True),  # y would have three chromosomes
        ([SNP, "8 CA C GT 0/1 1/1 0/0 0/0"], "CA\tC\t.\tPASS\tINDEL;IDV=3", True),
        ([SNP, "8 CA C GT 0/1 1/1 0/0 0/0"], "CA\tC\t55\tPASS\t.", True),
    ],
)
def test_a_snp_beside_another_allele(folder, monkeypatch, together, records, edit, is_kept):
    monkeypatch.setattr(vcf, "BATCH_CHARACTERS", together)
    file = folder.vcf("wxyz", [*records, "30 A G GT 0/1 0/0 0/1 0/0"])
    if edit:
        file.write_text(file.read_text().replace("CA\tC\t.\tPASS\t.", edit))
    samples = folder.write("map.txt", lines(zip("wxyz", "aabb", strict=True)))
    result = folder.imported(file, folder.table("ab"), samples=samples)
    assert result.variant_position.tolist() == [8] * is_kept + [30]
    assert result.call_AD[:-1].tolist() == [[[3, 1], [2, 2]]] * is_kept


def test_pools_beside_an_indel(folder):
    records = [
        *("1 A G AD 20,9 30,2", "1 AT A AD 20,15 30,0"),  # split: the same reads of REF
        *("5 A G AD 20,9 30,2", "5 AT A AD 14,12 31,0"),
        *("9 A G AD 20,9 30,2", "9 A * AD 20,1 30,0"),  # one read may be an error
    ]
    assert folder.imported(folder.vcf("ab", records), folder.table("ab", 40)).row.tolist() == [3, 5]


def test_a_pileup_is_known_by_its_last_record_or_by_its_header(folder, monkeypatch):
    monkeypatch.setattr(vcf, "BATCH_CHARACTERS", 1)
    records = ["1 A G AD 90,1 90,0", "2 A G AD 50,40 90,0"]
    late = folder.vcf("ab", [*records, "3 A <*> AD 90,0 90,0"], "late.vcf")
    headed = folder.vcf("ab", records)
    assert folder.imported(headed, folder.table("ab", 40)).row.tolist() == [1, 2]
    headed.write_text(headed.read_text().replace("#CHROM", '##ALT=<ID=*,Description="">\n#CHROM'))
    for file in (late, headed):
        assert folder.imported(file, folder.table("ab", 40)).row.tolist() == [2]


def test_local_likelihoods_equal_the_full_ones(individuals):
    local = "1 A G,T GT:LAA:LPL 0/1:1:20,0,30 0/0:.:0 0/0:2,1:0,70,80,9,90,40 1:1:25,0"
    full = "1 A G,T GT:PL 0/1:20,0,30,.,.,. 0/0:0,99999,99999,.,.,. 0/0:0,9,40,70,90,80 1:25,0,."
    found, expected = (individuals([record], likelihoods=True) for record in (local, full))
    assert found.call_AD.tolist() == expected.call_AD.tolist() == [[[3, 1], [2, 1]]]
    np.testing.assert_array_equal(found.call_likelihood, expected.call_likelihood)


def test_likelihoods_may_grow_wider_along_a_file(individuals, monkeypatch):
    records = [f"{i} A G PL 9,0,9 {'.' if i < 6 else '0,9,20'} 0,9,20 ." for i in range(1, 9)]
    expected = individuals(records, likelihoods=True).call_likelihood
    monkeypatch.setattr(vcf, "BATCH_CHARACTERS", 1)
    monkeypatch.setattr(store, "MAX_CHUNK_SNPS", 2)
    assert expected.shape == (8, 2, 5)
    np.testing.assert_array_equal(individuals(records, likelihoods=True).call_likelihood, expected)


def test_a_long_line_is_refused(folder, monkeypatch):
    monkeypatch.setattr(vcf, "MAX_LINE", 1000)
    with pytest.raises(InputError, match="line 5: this line is too long"):
        folder.imported(folder.vcf("ab", [f"1 A {'G' * 3000} AD 1,2 3,4"]), folder.table("ab", 40))


def test_a_plain_file_may_be_named_as_a_gzipped_one(folder):
    file = folder.vcf("ab", ["1 A G AD 1,2 3,4"]).rename(folder.path / "calls.vcf.gz")
    assert folder.imported(file, folder.table("ab", 40)).call_AD.tolist() == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_among_unreadable_ones(folder, monkeypatch, seed):
    """Cells that recur, that stop short and that are of other widths, in pieces of any size."""
    monkeypatch.setattr(vcf, "CELLS_AT_ONCE", 8)
    rng = np.random.default_rng(seed)
    kinds = {
        **{f"0/1:PASS:{n},3:9,0,{n}": (1, 1) for n in range(20)},
        **{"|1|1": (0, 2), "0:.:4,0:0,40": (1, 0), "0/0/1/1:.:4,4:9,3,0,3,9": (2, 2), "0/0:.:7,0": (2, 0)},
        **dict.fromkeys(["./.", ".", "0/0:.:0,0:0,0,0", "1/1:low:0,9:90,9,0"], (0, 0)),
    }
    cells = rng.choice(list(kinds), (120, 7)).astype(object)
    expected = np.array([[kinds[cell] for cell in row] for row in cells])
    spoiled = rng.choice(120, 6, replace=False)
    cells[spoiled, rng.integers(7, size=6)] = [
        "0/1:.:x,3",
        "0/1:.:x,3",
        "a/b",
        "0/1:.:1,1:?",
        "0/1:.:1,1:0:5",
        "é",
    ]
    file = folder.vcf("abcdefg", [f"{i} A G GT:FT:AD:PL {' '.join(row)}" for i, row in enumerate(cells, 1)])
    table = folder.write("individuals.tsv", "sample\n" + "\n".join("abcdefg"))
    result = folder.imported(file, table, filters={"keep_paralogues": True})
    assert result.dropped == {"malformed": 6}
    np.testing.assert_array_equal(result.call_AD, np.delete(expected, spoiled, axis=0))


@pytest.mark.parametrize("keys", ["GT:FT", "GT:AD:PL:GL", "GT:DP:DP"])
def test_fields_that_no_sample_has(individuals, keys):
    assert individuals([f"1 A G {keys} 0/1 0/0 1/1 0/0"]).call_AD.tolist() == [[[3, 1], [2, 2]]]
