"""Public files against bcftools, plink2 and each other."""

import gzip
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from baypass_core.errors import InputError
from baypass_core.inputs.tables.populations import read_table
from tests.inputs.files import lines


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return subprocess.run([program, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def capelin(shared_data):
    names = {
        "genotypes": "canada.vcf.gz",
        "populations": "info_pop_geo_eco.txt",
        "samples": "popmap_canada.txt",
    }
    return {key: shared_data / "capelin" / name for key, name in names.items()}


def test_capelin_counts_equal_those_of_bcftools(folder, capelin):
    result = folder.imported(**capelin, filters={"keep_paralogues": True})
    # bcftools needs the contigs declared, which Stacks does not do.
    first, rest = gzip.decompress(capelin["genotypes"].read_bytes()).decode().split("\n", 1)
    contigs = "".join(f"##contig=<ID={name}>\n" for name in result.contig_id)
    declared = folder.write("declared.vcf", f"{first}\n{contigs}{rest}")
    tagged = folder.path / "tagged.bcf"
    run(
        "bcftools", "+fill-tags", declared, "-Ou", "-o", tagged, "--", "-S", capelin["samples"], "-t", "AN,AC"
    )
    fields = "%POS" + "".join(f" %AN_{name} %AC_{name}" for name in result.sample_id)
    expected = np.loadtxt(run("bcftools", "query", "-f", fields + "\n", tagged).splitlines(), int)
    assert (len(expected), result.dropped) == (1411, {"repeated": 2})
    expected = expected[result.row - 1]
    assert_array_equal(result.variant_position, expected[:, 0])
    assert_array_equal(result.call_AD.sum(axis=2), expected[:, 1::2])
    assert_array_equal(result.call_AD[..., 1], expected[:, 2::2])


@pytest.mark.parametrize("likelihoods", [False, True])
def test_capelin_loses_its_paralogues(folder, capelin, likelihoods):
    result = folder.imported(**capelin, likelihoods=likelihoods)
    assert 1416231 not in result.variant_position[result.contig_id[result.variant_contig] == "Chr5"]
    assert 0 < result.dropped["paralogue"] < 0.06 * result.records


def test_capelin_likelihoods_peak_near_the_calls(folder, capelin):
    capelin["filters"] = {"keep_paralogues": True}
    called, likely = (folder.imported(**capelin, likelihoods=flag).call_AD for flag in (False, True))
    assert np.abs(called - likely).max(axis=2).mean() < 0.1


def test_wolf_counts_equal_those_of_plink2(folder, shared_data):
    prefix = shared_data / "wolves" / "wolvesadmix"
    wolves = [line.split()[1] for line in prefix.with_suffix(".fam").read_text().splitlines()]
    packs = np.random.default_rng(1).choice(["x", "y", "z"], len(wolves))
    samples = folder.write("map.txt", lines(zip(wolves, packs, strict=True)))
    result = folder.imported(prefix.with_suffix(".bed"), folder.table("xyz"), samples=samples)
    assert len(result.row) == 17729
    for j, pack in enumerate("xyz"):
        keep = folder.write("keep.txt", lines((w, w) for w in np.array(wolves)[packs == pack]))
        options = ["--dog", "--threads", 1, "--memory", 700, "--keep", keep, "--out", folder.path / pack]
        run("plink2", "--bfile", prefix, "--freq", "counts", *options)
        expected = pl.read_csv(
            folder.path / f"{pack}.acount", separator="\t", schema_overrides={"REF": pl.String}
        )
        assert_array_equal(result.call_AD[:, j, 1], expected["ALT_CTS"])
        assert_array_equal(result.call_AD[:, j].sum(axis=1), expected["OBS_CT"])
        assert result.variant_allele[:, 0].tolist() == expected["REF"].to_list()


def test_poolfstat_sync_and_vcf_agree(folder, shared_data):
    table = folder.table([f"Sample{i}" for i in range(1, 16)], 50)
    sync, vcf = (
        {
            (result.contig_id[contig], position): (alleles.tolist(), counts)
            for contig, position, alleles, counts in zip(
                result.variant_contig,
                result.variant_position,
                result.variant_allele,
                result.call_AD,
                strict=True,
            )
        }
        for result in (
            folder.imported(shared_data / "poolfstat" / f"ex.{e}.gz", table) for e in ("sync", "vcf")
        )
    )
    shared = sorted(sync.keys() & vcf.keys())
    assert len(shared) >= 0.95 * len(vcf) > 150
    assert all(sync[site][0] == vcf[site][0] for site in shared)
    # The two files' own depths differ by a few reads.
    a, b = (np.array([sites[site][1] for site in shared]) for sites in (sync, vcf))
    both = (a.sum(axis=2) > 0) & (b.sum(axis=2) > 0)
    assert np.abs(a[both, 0] / a[both].sum(axis=1) - b[both, 0] / b[both].sum(axis=1)).mean() < 0.01

    with gzip.open(shared_data / "poolfstat" / "ex.vcf.gz", "rt") as file:
        records = [line.split() for line in file if not line.startswith("#")]
    written = {(row[0], int(row[1])): [cell.split(":")[4:6] or [0, 0] for cell in row[9:]] for row in records}
    for site, (_, counts) in vcf.items():
        assert_array_equal(counts, np.array(written[site], int))


def test_the_published_negative_count_is_refused(folder, shared_data):
    hgdp = shared_data / "hgdp"
    with pytest.raises(InputError, match="line 2335: population pop26: the count -12 is negative"):
        folder.imported(hgdp / "counts_as_published.txt", hgdp / "populations.tsv")


def test_a_table_from_r(shared_data):
    table = read_table(shared_data / "forms" / "semicolons_and_row_names.csv")
    assert table.numbers("prec1", ["2", "1"]).tolist() == [0.0237, -0.1882]
