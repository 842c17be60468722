"""Inputs that could be misread without any sign, each beside a sound one that looks like it."""

import os
import subprocess
import sys

import numpy as np
import pytest

from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import dropping_cautions
from baypass_core.inputs.checking import preview
from baypass_core.inputs.filters import paralogues
from baypass_core.inputs.formats import vcf
from baypass_core.inputs.tables.annotation import read_genes
from baypass_core.inputs.tables.numbers import no_data_codes
from tests.inputs.files import lines
from tests.inputs.test_individuals import diploids


@pytest.fixture
def four(folder):
    return {"populations": folder.table("ab"), "samples": folder.write("map.txt", "w a\nx a\ny b\nz b\n")}


@pytest.mark.parametrize("code", [-99, -999, -999.9, -9999, 9999, -32768, 65535, -3.4028235e38, 9.96921e36])
def test_codes_for_no_data_are_found(code):
    assert no_data_codes(np.array([-3.5, code, 12, np.nan, code])) == [1, 4]


def test_a_code_is_told_from_a_value_by_the_other_values():
    assert no_data_codes(np.array([0, 50_000, -9999.0])) == [2]
    for values in ([-120, -80, -99], [200, 8000, 9999], [1, 2, 5000], [1e20, 3e20, 2e20], [0, 1, 999]):
        assert no_data_codes(np.array(values, float)) == []


@pytest.mark.parametrize(
    ("factor", "shift", "is_refused"),
    [(10, 20, True), (0.1, 0.2, True), (1, 273, True), (1.3, 5, False), (0, 12, False)],
)
def test_a_future_in_other_units_is_refused(folder, factor, shift, is_refused):
    def table(name, values):
        return folder.write(name, lines([("population", "heat"), *zip("abcd", values, strict=True)]))

    heat = np.array([10.5, 11, 12.25, 11.5])
    config = Config(
        genotypes=folder.write("x.txt", "1 2 3 4 5 6 7 8\n"),
        populations=table("now.tsv", heat),
        covariates=[{"rank": "heat"}],
        future_covariates=table("then.tsv", heat * factor + shift),
    )
    if is_refused:
        with pytest.raises(InputError, match=r"then.tsv: heat runs from .* one unit"):
            preview(config)
    else:
        assert "No fault found" in preview(config)


def test_a_reference_pool_with_no_depth_at_all_spoils_its_record(folder):
    records = [
        "1 A G GT:AD:DP 0/0:.:. 0/1:5,5:10",
        "2 A G GT:AD:DP 0/0:.:7 0/1:5,5:12",
        "3 A G GT:AD:DP ./.:.:7 0/1:5,5",
    ]
    result = folder.imported(folder.vcf("ab", records), folder.table("ab", 40))
    assert result.call_AD.tolist() == [[[7, 0], [5, 5]], [[0, 0], [5, 5]]]
    assert "sample a is called as reference, but has neither AD nor DP" in result.first_malformed


def test_a_call_without_likelihoods_is_certain(folder, four):
    bare, sure = "0/0:. 1:. 0/1:9,0,9 ./.:.", "0/0:0,99999,99999 1:99999,0 0/1:9,0,9 ./.:."
    file = folder.vcf("wxyz", [f"1 A G GT:PL {bare}", f"2 A G GT:PL {sure}"])
    result = folder.imported(file, **four, likelihoods=True)
    assert result.call_AD.tolist() == [[[2, 1], [1, 1]]] * 2
    np.testing.assert_array_equal(*result.call_likelihood)


def test_merged_pools_are_refused_but_not_a_file_with_one_reference_call(folder):
    records = [f"{i} A G GT:AD 0/1:5,5 ./.:. 1/1:0,9" for i in range(1, 31)]
    with pytest.raises(InputError, match="no sample is ever 0/0"):
        folder.imported(folder.vcf("abc", records), folder.table("abc", 40))
    records.append("31 A G GT:AD 0/1:5,5 0/0:9,0 1/1:0,9")
    assert len(folder.imported(folder.vcf("abc", records), folder.table("abc", 40)).row) == 31


@pytest.mark.parametrize("together", [1, 10**6])
def test_a_reference_block_calls_its_sample_to_its_last_base(folder, monkeypatch, together):
    monkeypatch.setattr(vcf, "BATCH_CHARACTERS", together)
    records = ["10 A <*> GT:DP:LEN 0/0:30:5 . .", *(f"{at} C T GT:AD . 0/1:4,4 ." for at in (14, 15))]
    file = folder.vcf("abc", records, LEN="1,Type=Integer")
    names = folder.write("names.tsv", "sample\na\nb\n")
    assert folder.imported(file, names).call_AD[:, 0].tolist() == [[2, 0], [0, 0]]
    assert folder.imported(file, folder.table("ab", 40)).call_AD[:, 0].tolist() == [[30, 0], [0, 0]]


@pytest.mark.parametrize(("keys", "cell"), [("GT", "0/1"), ("GT:AD:DP", "0/1:4,5:9")])
def test_a_vcf_cut_within_its_last_sample_is_refused(folder, four, keys, cell):
    text = folder.vcf("wxyz", [f"1 A G {keys}" + f" {cell}" * 4]).read_text().rstrip()
    assert folder.imported(folder.write("x.vcf", text), **four).call_AD.tolist() == [[[2, 2], [2, 2]]]
    for lost in range(1, len(cell)):
        with pytest.raises(InputError, match="truncated within this line"):
            folder.imported(folder.write("x.vcf", text[:-lost]), **four)


def test_chromosome_zero_is_real_unless_plink_wrote_it(folder, four):
    text = folder.vcf("wxyz", ["7 A G GT 0/1 0/0 1/1 0/0"]).read_text().replace("\nc\t", "\n0\t")
    assert folder.imported(folder.write("x.vcf", text), **four).variant_position.tolist() == [7]


@pytest.mark.parametrize("alleles", ["A B", "1 2", "a g", "A N", "I D", "A -", "AC AT", "AC A"])
def test_a_vcf_and_a_bim_agree_on_what_is_a_snp(folder, four, alleles):
    file = folder.vcf("wxyz", [f"{site} GT 0/1 0/0 1/1 0/0" for site in (f"1 {alleles}", "9 A T")])
    bed = folder.plink("wxyz", [[1, 2, 0, 2]] * 2)
    folder.write("calls.bim", "c . 0 1 {1} {0}\nc . 0 9 T A\n".format(*alleles.split()))
    first, second = (folder.imported(one, **four) for one in (file, bed))
    assert (first.dropped, first.variant_position.tolist()) == (
        second.dropped,
        second.variant_position.tolist(),
    )


def test_a_bim_may_lack_centimorgans_and_exclude_snps(folder, four):
    bed = folder.plink("wxyz", [[1, 2, 0, 2]] * 3)
    folder.write("calls.bim", "c s1 5 T A\nc s2 -5 G A\nc s3 9 T A\n")
    result = folder.imported(bed, **four)
    assert (result.variant_position.tolist(), result.dropped) == ([5, 9], {"failed_filter": 1})


def test_an_x_with_heterozygous_males_is_the_tenth_even_alone(folder):
    copies = np.random.default_rng(1).binomial(2, 0.5, (60, 8))
    bed = folder.plink("stuvwxyz", copies, ["chrX"] * 60, [1, 2] * 4, "aaaabbbb")
    result = folder.imported(bed, folder.table("ab"))
    assert (result.call_AD.sum(axis=2) == 8).all()
    assert "taken for the tenth" in result.reader_notes


def test_a_wide_bed_is_not_taken_for_gff(folder):
    genes = read_genes(folder.write("x.bed", "c\t99\t200\t7\t500\t+\t.\t.\n"))
    assert genes.rows() == [("c", 100, 200, "7")]


@pytest.mark.parametrize("size", [10, 20, 50])
def test_hybrids_stay_and_paralogues_go(size):
    rng = np.random.default_rng(1)
    cline = np.array([0, 0, 0.1, 0.3, 0.7, 0.9, 1, 1])
    doses = rng.binomial(2, cline[:, None], (300, 8, size))
    doses[:, 3] = rng.random((300, size)) < 0.98
    assert not paralogues.has_excess(diploids(doses)).any()
    # One copy is fixed and the other varies, so one homozygote is never called.
    collapsed = rng.binomial(2, 0.1 + 0.9 * cline[:, None] ** 0.2, (300, 8, size)).clip(0, 1)
    assert paralogues.has_excess(diploids(collapsed)).all()


def test_only_contigs_with_an_excess_of_paralogues_are_named():
    kept = dict.fromkeys("abcd", 200)
    assert paralogues.clusters({"a": 4, "b": 7, "c": 2}, kept) == ""
    assert "cluster on b (25 of 225 SNPs), as" in paralogues.clusters({"a": 4, "b": 25, "c": 2}, kept)


def test_any_reason_that_takes_many_records_raises_a_caution():
    assert "40 multi allelic" in dropping_cautions({"multi_allelic": 40, "no_data": 5}, 55)[0]
    assert dropping_cautions({"monomorphic": 9000, "sequencing_error": 900, "no_data": 5}, 95) == []


def test_check_refuses_genes_on_other_contigs_only_if_no_file_has_them(folder, four):
    text = folder.vcf("wxyz", ["7 A G GT 0/1 0/0 1/1 0/0"]).read_text()
    files = [folder.write(f"{name}.vcf", text.replace("\nc\t", f"\n{name}\t")) for name in "12"]
    assert preview(Config(genotypes=files, annotation=folder.write("a.bed", "2\t1\t9\n"), **four))
    with pytest.raises(InputError, match="its genes lie on chr2, but the SNPs on 1, 2"):
        preview(Config(genotypes=files, annotation=folder.write("a.bed", "chr2\t1\t9\n"), **four))


def test_check_writes_to_a_terminal_that_takes_only_ascii(folder):
    counts, table = folder.write("x.txt", "1 2 3 4\n"), folder.table(["Öland", "Åre"])
    config = folder.write("config.yaml", f"genotypes: {counts}\npopulations: {table}\n")
    command = [sys.executable, "-m", "baypass_core.cli.main", "check", config]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, check=True
    )
    assert rb"\xd6land" in done.stdout
