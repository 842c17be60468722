"""Each caller's meaning of a VCF's fields, and the rules for unusual records."""

import subprocess
import sys

import cyvcf2
import pytest

from baypass_core.errors import InputError
from baypass_core.inputs import vcf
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


def test_a_pileup_without_calls_is_cleared_of_errors(folder):
    records = ["1 A G,<*> AD 90,1,0 90,1,0", "2 A <*> AD 90,0 90,0", "3 A G,<*> AD 50,9,0 50,0,0"]
    result = folder.imported(folder.vcf("ab", records), folder.table("ab", 40))
    assert result.dropped == {"monomorphic": 1, "sequencing_error": 1}


@pytest.mark.parametrize(
    ("end", "message"),
    [("c\t9", "a line is blank or cut short"), ("other\t9", "other:9: this record has no samples")],
)
def test_a_plain_file_cut_within_a_line_is_refused(folder, end, message):
    file = folder.vcf("ab", ["1 A G AD 1,2 3,4"])
    file.write_text(file.read_text() + end)
    with pytest.raises(InputError, match=message):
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
    monkeypatch.setattr(vcf, "MAX_BLOCK_RECORDS", 1)
    records = [
        "1 a t,g GT 0/2 0/0 2/2 0/0",  # T is in nobody
        "2 A T,G GT 1/2 1/1 2/2 1/1",  # nor is the reference here
        "3 A T,G GT 0/2 0/0 1/1 0/1",
        "4 A T GT 0/1 0/0 0/0 0/0",  # one site, split into two records
        "4 A G GT 0/0 0/1 0/0 0/0",
        "5 AT A GT 0/1 0/0 0/0 0/0",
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
        ("7 A G AD 5,5 5,-5", "c:7: sample b has a negative read count"),
        ("7 A G AD 5 5", "c:7: sample a has read counts that do not fit"),
        ("7 A G AD 5,5 5", "c:7: sample b has read counts that do not fit"),
        ("7 A G AD 5,5 5,5,5", "c:7: sample b has read counts that do not fit"),
        ("7 A G AD 5,5 5,2000000", "c:7: population b: the count 2000000 is too large"),
        ("7 A G AD 5,5 5,1.5", "not a valid VCF: Invalid character .* at c:7"),
        ("7 A G AD", "c:7: this record has no samples"),
        ("7 A G AD 5,5", "not a valid VCF: Number of columns at c:7"),
    ],
)
def test_bad_records_are_refused(folder, record, message):
    with pytest.raises(InputError, match=message):
        folder.imported(folder.vcf("ab", ["1 A G AD 5,5 5,5", record]), folder.table("ab", 40))


def test_a_count_beyond_32_bits_is_refused(folder):
    file = folder.vcf("ab", ["1 A G AD 5,5 5,5", "7 A G AD 5,5 5,99999999999"])
    config = folder.write("config.yaml", f"genotypes: {file}\npopulations: {folder.table('ab', 40)}\n")
    # In a process of its own, because htslib gives this warning only once.
    command = [sys.executable, "-m", "baypass_core.cli.main", "check", config]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, f"Error: {file}: c:7: the count in AD is too large\n")


def test_a_call_of_an_unlisted_allele_is_refused(individuals):
    with pytest.raises(InputError, match="c:1: sample y has a GT beyond"):
        individuals(["1 A G GT 0/1 0/0 0/2 0/0"])


def test_a_sample_listed_twice_is_refused(folder):
    with pytest.raises(InputError, match="Duplicated sample name 'a'"):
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
