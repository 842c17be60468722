"""Tables of doses, frequencies and likelihoods, against the same data in other formats."""

import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from baypass_core.errors import InputError
from baypass_core.inputs.formats import matrix
from tests.inputs.files import lines

SAMPLES, SNPS = [f"fish{i}" for i in range(9)], [f"snp{i}" for i in range(30)]
SITES = [("c", i + 1) for i in range(30)]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 70)


@pytest.fixture
def tables(folder):
    samples = folder.write("map.txt", lines(zip(SAMPLES, "aaabbbccc", strict=True)))
    return {"populations": folder.table("abc"), "samples": samples}


def random_doses(seed):
    """(SNPs, samples) with −1 for missing, and the populations' counts."""
    doses = np.random.default_rng(seed).integers(-1, 3, (len(SNPS), len(SAMPLES)))
    doses[:, 0] = 1
    copies = np.stack([2 - doses, doses], axis=-1) * (doses >= 0)[..., None]
    return doses, copies.reshape(len(SNPS), 3, 3, 2).sum(axis=2)


def labelled(header, names, values, missing="NA"):
    cells = np.where(values < 0, missing, values.astype(str))
    return [header, *([*np.atleast_1d(name), *row] for name, row in zip(names, cells, strict=True))]


@pytest.mark.parametrize("seed", range(3))
def test_doses_import_alike_in_any_dress(folder, tables, seed):
    doses, counts = random_doses(seed)
    order = np.random.default_rng(seed).permutation(len(SAMPLES))
    names, mixed = np.take(SAMPLES, order).tolist(), doses[:, order]
    quoted = [f'"{name}"' for name in names]
    files = {
        "write.csv": lines(labelled(['""', *SNPS], quoted, mixed.T), ","),
        "write.table": lines(labelled(quoted, SNPS, mixed), " "),
        "pandas.csv": lines(labelled(["", *range(30)], names, mixed.T.astype(float), ""), ","),
        "places.tsv.gz": lines(labelled(["CHROM", "POS", *names], SITES, mixed, "-1")),
        "sites.csv": lines(labelled(["site", "id", *SNPS], [("x", n) for n in names], mixed.T, "9"), ";"),
        "names_last.csv": lines([[*row[::-1], "ok"] for row in labelled(["snp", *names], SNPS, mixed)], ","),
        "no_header.txt": lines(labelled([], names, mixed.T, "-9")[1:]),
        "unnamed.csv": lines(labelled(SNPS, [[]] * 9, doses.T), ","),
        "lea.geno": lines(np.where(doses < 0, 9, doses), ""),
        "out.012": lines(labelled([], range(9), mixed.T, "-1")[1:]),
    }
    folder.write("out.012.indv", "\n".join(names))
    folder.write("out.012.pos", lines(SITES))
    for name, text in files.items():
        result = folder.imported(folder.write(name, text), **tables)
        assert_array_equal(result.call_AD, counts, name)
        if name in ("places.tsv.gz", "out.012"):
            assert result.variant_position.tolist() == list(range(1, 31))
        if name in ("write.csv", "write.table"):
            assert result.variant_id.tolist() == SNPS


@pytest.mark.parametrize(("export", "ending"), [("A", ".raw"), ("Av", ".traw")])
def test_what_plink2_exports_equals_its_bed(folder, export, ending):
    plink = shutil.which("plink2") or pytest.skip("plink2 is not installed")
    doses = random_doses(1)[0]
    bed = folder.plink(SAMPLES, np.where(doses < 0, -1, 2 - doses), ["1"] * 30, families="aaabbbccc")
    prefix = bed.with_suffix("")
    subprocess.run(
        [plink, "--bfile", prefix, "--export", export, "--out", prefix], capture_output=True, check=True
    )
    samples = folder.write(
        "map.txt", lines((f"{f}_{s}", f) for s, f in zip(SAMPLES, "aaabbbccc", strict=True))
    )
    more = {"positions": bed.with_suffix(".bim")} if ending == ".raw" else {"samples": samples}
    expected = folder.imported(bed, folder.table("abc"))
    found = folder.imported(bed.with_suffix(ending), folder.table("abc"), **more)
    # A .traw counts REF, which so becomes the second allele.
    alleles = slice(None, None, -1 if ending == ".traw" else 1)
    assert_array_equal(found.call_AD[..., alleles], expected.call_AD)
    assert_array_equal(found.variant_allele[:, alleles], expected.variant_allele)
    assert_array_equal(found.variant_position, expected.variant_position)


@pytest.mark.parametrize("seed", range(3))
def test_frequencies_give_back_their_counts(folder, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 400, (30, 3, 2))
    counts[4, 1] = 0
    depths = counts.sum(axis=2)
    shares = np.where(depths, (counts[..., 1] / np.maximum(depths, 1)).round(4).astype(str), "NA")
    header = ["chr", "pos", "c.FREQ", "b.FREQ", "a.FREQ", "a.COV", "b.COV", "c.COV"]
    rows = [header, *np.hstack([SITES, shares[:, ::-1], depths])]
    for text in (lines(rows), lines(rows[:1], ";") + lines(rows[1:], ";").replace(".", ",")):
        assert_array_equal(
            folder.imported(folder.write("f.csv", text), folder.table("abc", 50)).call_AD, counts
        )

    sizes = np.array([20, 34, 50])
    second = rng.integers(1, 20, (30, 3))
    table = folder.write("sizes.tsv", lines([("population", "chromosomes"), *zip("abc", sizes, strict=True)]))
    shares = (second / sizes).round(3)
    for rows in (labelled(["snp", *"abc"], SNPS, shares), labelled(["pop", *SNPS], "abc", shares.T), shares):
        result = folder.imported(folder.write("f.txt", lines(rows)), table)
        assert_array_equal(result.call_AD, np.stack([sizes - second, second], axis=-1))


@pytest.mark.parametrize("seed", range(3))
def test_beagle_likelihoods_equal_those_of_a_vcf(folder, tables, seed):
    phreds = np.random.default_rng(seed).integers(0, 30, (30, 9, 3))
    phreds[3, 2] = 0
    records = [f"{i} C T PL " + lines(site, ",").replace("\n", " ") for i, site in enumerate(phreds, 1)]
    expected = folder.imported(folder.vcf(SAMPLES, records), **tables, likelihoods=True)
    chances = 10 ** (-phreds / 10)
    chances = (chances / chances.sum(axis=2, keepdims=True)).reshape(30, -1).round(9)
    header = ["marker", "allele1", "allele2", *np.repeat([f"Ind{i}" for i in range(9)], 3)]
    text = lines(labelled(header, [(f"NC_07.1_{i}", 1, 3) for _, i in SITES], chances))
    for name in ("x.beagle.gz", "x.txt"):
        found = folder.imported(folder.write(name, text), **tables)
        assert_allclose(found.call_likelihood, expected.call_likelihood, atol=1e-4)
        assert_array_equal(found.variant_allele, expected.variant_allele)
        assert (found.contig_id.tolist(), found.row.tolist()) == (
            ["NC_07.1"],
            found.variant_position.tolist(),
        )


@pytest.mark.parametrize(
    "text", ["a a b b\n2 0 1 1\n", "snp a_ref a_alt b_ref b_alt\nx 2 0 1 1\n", "a b\n2 0 1 1\n", "2 0 1 1\n"]
)
def test_counts_of_single_individuals_are_not_taken_for_doses(folder, text):
    assert folder.imported(folder.write("x.geno", text), folder.table("ab")).call_AD.tolist() == [
        [[2, 0], [1, 1]]
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.csv", "snp,x,y\ns1,0,2\ns2,1,2\n", r"either its rows \(s1, s2\) or its columns \(x, y\) must"),
        ("x.csv", "snp,a,b\na,0,2\nb,1,2\n", "either its rows"),
        ("x.csv", "snp,a,b\ns1,0,2\ns2,1,2\ns3,1\n", "line 4: this row has 2 values, but the first has 3"),
        ("x.csv", "snp,a,b\n" + "s,0,2\n" * 60 + "t,3,1\n", "line 62: column 2 holds '3'"),
        ("x.geno", "02\n021\n", "line 2: this row has 3 values"),
        ("x.raw", "FID IID s_A s_HET\na a 0 0\nb b 2 0\n", "--recode A, not AD"),
        ("x.csv", "snp,a,b\ns1,0.5,0.25\n", "frequencies need depths"),
        ("x.csv", "a_freq,a_dp,b_freq\n0.5,10,0.25\n", "b has a column of frequencies, but none of depths"),
        ("x.csv", "a_af,a_dp,b_af,b_dp\n50,10,25,8\n", "line 2: column 1 holds '50'"),
        ("x.csv", "a_af,a_dp,b_af,b_dp\n0.5,9.5,0.25,8\n", "line 2: column 2 holds '9.5'"),
        ("x.txt", "snp a b\ns1 AA AG\n", "taken for BayPass counts"),
        ("x.gen", "Title\nlocus1\nPop\nfish1 , 0102\n", "Genepop file, convert it"),
        ("x.ped", "a a 0 0 1 -9 1 2\n", "plink --file NAME --make-bed"),
        ("x.pgen", "l", "plink2 --pfile"),
        ("x.str", "a 1 2\n", "STRUCTURE file; convert"),
        ("x.RData", "RDX", "an R object"),
        ("x.tar.gz", "x", "an archive; unpack"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(folder, name, text, message):
    with pytest.raises(InputError, match=message):
        folder.imported(folder.write(name, text), folder.table("ab"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.map", "c s2 0 5\nc s1 0 9\n", "in another order"),
        ("x.bed", "c 4 5\nc 8 10\n", "line 2: a SNP's interval must be one base"),
    ],
)
def test_positions_that_do_not_fit_are_refused(folder, name, text, message):
    doses = folder.write("x.csv", "snp,a,b\ns1,0,2\ns2,1,2\n")
    with pytest.raises(InputError, match=message):
        folder.imported(doses, folder.table("ab"), positions=folder.write(name, text))


@pytest.mark.parametrize("text", ["a\na\nb\nb\n", "population\theat\na\t1\na\t1\nb\t2\nb\t2\n"])
def test_a_sample_map_needs_no_names_beside_unnamed_genotypes(folder, text):
    samples = folder.write("map.txt", text)
    table = samples if "heat" in text else folder.table("ab")
    result = folder.imported(folder.write("x.geno", "0122\n"), table, samples=samples)
    assert result.call_AD.tolist() == [[[3, 1], [0, 4]]]
