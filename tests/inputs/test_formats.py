"""The same data import alike from every format, whatever the order of columns and the size of blocks."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from baypass_core.errors import InputError
from baypass_core.inputs.formats import matrix, plink, vcf
from baypass_core.inputs.tables import text
from tests.inputs.files import counts_text, lines


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text.read_batches, "__defaults__", (1, 300))
    monkeypatch.setattr(vcf, "BATCH_CHARACTERS", 300)
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 40)
    monkeypatch.setattr(plink, "BLOCK_CELLS", 20)


def assert_holds(result, counts, names):
    kept = counts.sum(axis=1).min(axis=1) > 0
    assert 0 < kept.sum() < len(kept)
    assert_array_equal(result.call_AD, counts[kept])
    assert_array_equal(result.row, np.flatnonzero(kept) + 1)
    assert_array_equal(result.variant_position, result.row)
    assert result.variant_allele.tolist() == [["A", "T"]] * kept.sum()
    assert result.sample_id.tolist() == names
    assert sum(result.dropped.values()) == (~kept).sum()


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(4))
def test_reads_import_alike(folder, seed):
    rng = np.random.default_rng(seed)
    names = [str(1000 + j) if seed % 2 else f"pool{j}" for j in range(2 + 2 * seed)]
    counts = rng.integers(0, 10 ** (seed + 1), (30, len(names), 2)) * (rng.random((30, len(names), 1)) < 0.8)
    counts[[3, 20], :, 1] = counts[9, :, 0] = 0
    order = rng.permutation(len(names))
    columns, sites = [names[j] for j in order], list(enumerate(counts[:, order].tolist(), 1))
    table = folder.table(names, 50)

    def records(keys, cell):
        return [
            f"{i} A T {keys} " + " ".join(cell.format(a, b, a + b + 3) for a, b in site) for i, site in sites
        ]

    pools = [("c", i, "a", *(f"{a}:{b}:0:0:1:0" if a + b else "-" for a, b in site)) for i, site in sites]
    files = [
        folder.write("pools.sync.gz", lines([("#chr", "pos", "ref", *columns), *pools])),
        folder.vcf(columns, records("GT:AD:DP", "0/1:{0},{1}:{2}"), "gatk.vcf"),
        folder.vcf(columns, records("GT:DP:RO:AO", "0/1:{2}:{0}:{1}"), "freebayes.VCF.gz"),
        folder.vcf(columns, records("GT:RD:AD", "0/1:{0}:{1}"), "varscan.vcf", AD="1,Type=Integer"),
    ]
    for file in files:
        assert_holds(folder.imported(file, table, filters={"error_rate": 0}), counts, names)
    positions = folder.write("positions.txt", lines(("c", i, "A", "T") for i, _ in sites))
    for content in counts_text(counts), lines([np.repeat(columns, 2)]) + counts_text(counts[:, order]):
        assert_holds(
            folder.imported(folder.write("reads.txt", content), table, positions=positions), counts, names
        )


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(3))
def test_individuals_import_alike(folder, seed):
    rng = np.random.default_rng(seed)
    names = ["north", "east", "south"]
    owners = rng.permutation(np.arange(9 + seed) % 3)
    samples = [f"s{i}" for i in range(len(owners))]
    copies = rng.integers(-1, 3, (25, len(owners)))
    copies[4], copies[11] = 2, -1
    alleles = np.stack([np.maximum(copies, 0), (2 - copies) * (copies >= 0)], axis=-1)
    counts = np.stack([alleles[:, owners == j].sum(axis=1) for j in range(3)], axis=1)
    members = [(samples[i], names[owners[i]]) for i in rng.permutation(len(owners))]
    settings = {"populations": folder.table(names), "samples": folder.write("map.txt", lines(members))}

    calls = np.array(["1/1", "1|0", "0/0", "./."])[copies]
    file = folder.vcf(samples, [f"{i} A T GT {' '.join(row)}" for i, row in enumerate(calls, 1)])
    assert_holds(folder.imported(file, **settings), counts, names)
    doses = folder.write("calls.lfmm", lines(np.array([2, 1, 0, 9 if seed else -9])[copies].T, " "))
    in_order = folder.write("ordered.txt", lines((s, names[j]) for s, j in zip(samples, owners, strict=True)))
    positions = folder.write(
        "calls.vcfsnp", lines((("c", i, ".", "A", "T", *"...", "GT") for i in range(1, 26)), " ")
    )
    assert_holds(
        folder.imported(doses, settings["populations"], samples=in_order, positions=positions), counts, names
    )
    bed = folder.plink(samples, copies, families=[names[j] for j in owners])
    assert_holds(folder.imported(bed, **settings), counts, names)
    assert_holds(
        folder.imported(folder.write("calls.bed.gz", bed.read_bytes()), settings["populations"]),
        counts,
        names,
    )


def test_files_join_in_order_each_with_its_own_columns(folder):
    files = [
        folder.write(
            "1.sync", "#chr pos ref a b\nx 5 A 9:0:0:0:0:0 9:0:0:0:0:0\nx 7 A 9:8:0:0:0:0 7:6:0:0:0:0\n"
        ),
        folder.write("2.sync", "#chr pos ref b a\ny:1 2 C 0:0:5:6:0:0 0:0:7:8:0:0\nx 9 A 9:9:0:0:0:0 -\n"),
    ]
    result = folder.imported(files, folder.table("ab", 20))
    assert result.row.tolist() == [2, 3, 4]
    assert result.contig_id[result.variant_contig].tolist() == ["x", "y:1", "x"]
    assert result.call_AD.tolist() == [[[9, 8], [7, 6]], [[7, 8], [5, 6]], [[0, 0], [9, 9]]]


def test_sync_keeps_the_two_commonest_alleles(folder):
    sites = [
        ("g", "60:0:0:20:0:0", "30:0:1:10:0:0"),  # the reference comes first, and one C is an error
        ("N", "0:20:50:0:9:0", ".:.:.:.:.:."),
        ("A", "0:50:20:0:0:0", "0:5:5:0:0:0"),
        ("A", "30:30:30:0:0:0", "5:5:5:0:0:0"),
        ("A", "50:0:0:0:0:30", "50:0:0:0:0:0"),
        ("A", "90:1:0:0:0:0", "90:1:1:0:0:0"),
        ("A", "90:0:0:0:0:0", "90:0:0:0:0:0"),
        ("A", "-", "-"),
    ]
    file = folder.write("pools.sync", lines(("c", i, *site) for i, site in enumerate(sites, 1)))
    result = folder.imported(file, folder.table("ab", 20))
    assert result.variant_allele.tolist() == [["G", "A"], ["C", "T"], ["T", "C"]]
    assert result.call_AD.tolist() == [[[20, 60], [10, 30]], [[50, 20], [0, 0]], [[50, 20], [5, 5]]]
    reasons = ["multi_allelic", "not_a_snp", "sequencing_error", "monomorphic", "no_data"]
    assert result.dropped == dict.fromkeys(reasons, 1)


def test_plink_counts_haploid_calls_once(folder):
    contigs = ["1", "chrX", "Y", "MT"]
    bed = folder.plink("mfng", [[2, 2, 0, 1]] * 4, contigs, sexes=[1, 2, 1, 2], families="aabb")
    counts = folder.imported(bed, folder.table("ab")).call_AD
    assert counts.reshape(4, 4).tolist() == [[4, 0, 1, 3], [3, 0, 1, 2], [1, 0, 0, 1], [2, 0, 0, 1]]


@pytest.mark.parametrize(
    "content",
    [
        "1\t2\t3\t100000\t\n5\t6\t7\t8\t",
        "\ufeff1,2,3,100000\r\n\r\n5,6,7,8\r\n,,,\r\n",
        "\t1\t\t2 3\t100000\n5 6\t7 8\n",
        "  1   2 3 1e+05\r5.0\t6 7 8\r",
        "Allele counts of May 2024\n\n1;2;3;100000;\n5;6;7;8;\n",
        '"V1" "V2" "V3" "V4"\n1 2 3 100000\n5 6 7 8\n',
        "#b b a a\n3 100000 1 2\n7 8 5 6\n",
        '"b_ref","b_alt","a_ref","a_alt"\n"3","100000","1","2"\n7,8,5,6\n',
        "b b.1 a a.1\n3 100000 1 2\n7 8 5 6\n",
        "b\ta\n3 100000 1 2\n7 8 5 6\n",
    ],
)
def test_counts_as_people_save_them(folder, content):
    result = folder.imported(folder.write("counts.txt", content), folder.table("ab"))
    assert result.call_AD.tolist() == [[[1, 2], [3, 100000]], [[5, 6], [7, 8]]]
    assert result.row.tolist() == [1, 2]


@pytest.mark.parametrize(
    "content",
    [
        "s;size=2 100000\nc2\t7\n",
        "s;size=2\t1e+05\textra\r\nc2\t7\textra",
        "Sites of 2024\nid,POS,Chrom\nx,100000,s;size=2\ny,7,c2\n",
        '"Chromosome" "Position"\n"1" "s;size=2" 1e+05\n"2" "c2" 7\n',
        "name where\ns;size=2 100000\nc2 7\n",
    ],
)
def test_positions_as_people_save_them(folder, content):
    counts = folder.write("counts.txt", "1 2 3 4\n5 6 7 8\n")
    result = folder.imported(counts, folder.table("ab"), positions=folder.write("positions.txt", content))
    assert result.contig_id[result.variant_contig].tolist() == ["s;size=2", "c2"]
    assert result.variant_position.tolist() == [100000, 7]


SITE = "c\t1\tA\t9:9:0:0:0:0\t9:9:0:0:0:0\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.txt", "1 2 3 4\n\n1 2 3\n", "c.txt, line 3: this row has 3 values, but line 1 has 4"),
        ("c.txt", "1 2 3 4\n1 2 60 -12\n", "line 2: population b: the count -12 is negative"),
        ("c.txt", "1 2.5 3 4\n", "line 1: population a: the count 2.5 is not a whole number"),
        ("c.txt", "1 2 3 4\n1 2 3 4294967297\n", "line 2: population b: .* too large"),
        ("c.txt", "1 2 3 4\n1 2 3 1000001\n", "line 2: population b: .* too large"),
        ("c.txt", "1\t2\t3\t1.000\n", "line 1: .* ambiguous"),
        ("c.txt", "NA NA NA 4\n1 2 3 4\n", "line 1: .* write missing data as 0 0"),
        ("c.txt", "1,2,3,4\n1,,3,4\n", "line 2: population a"),
        ("c.txt", "7\n1 2 3 4\n", "line 1: expected 4 counts"),
        ("c.txt", "b1 b2 a1 a2\n1 2 3 4\n", "line 1: expected 4 counts, or each population's name twice"),
        ("c.txt", "a a b\n1 2 3 4\n", "line 1: expected 4 counts"),
        ("c.txt", "a a a a\n1 2 3 4\n", "a is listed twice"),
        ("c.txt", "1 2 3 4 5\n", "line 1: this row has 5 values"),
        ("c.txt", "1 2 3 4 5 6\n", "the table has 2 populations, but .*c.txt has 3"),
        ("c.txt", "1 " * 2002, "1,001 populations; the limit is 1,000"),
        ("c.txt", "1 0 3 0\n0 0 0 0\n", "no SNP is left after filtering; dropped: 1 no data, 1 monomorphic"),
        ("c.txt", "1 2 0 0\n", "no kept SNP has data for b"),
        ("c.txt", "a a b b\n", "no rows of counts"),
        ("c.txt", "1 2 3 4\n".encode("utf-16"), "not UTF-8"),
        *((f"c.{ending}", "", "empty") for ending in ("txt", "txt.gz", "sync", "vcf", "bcf", "bed")),
        ("c.sync", SITE + SITE.replace("9:9:0", "9:-9:0"), "line 2: pool a: the count -9 is negative"),
        ("c.sync", SITE + SITE.replace("9:9:0", "9::0"), "line 2: pool a: the count '' is not a number"),
        ("c.sync", SITE + SITE.replace("9:9:0", "9:9999999999:0"), "line 2: pool a: .* too large"),
        ("c.sync", SITE + "c\t2\tA\t9:9:0:0:0\t9:9:0:0:0:0:0\n", "line 2: pool a: expected A:T:C:G"),
        ("c.sync", SITE + "c\t2\tA\t-5\t-\n", "line 2: pool a: expected A:T:C:G"),
        ("c.sync", "c\t2\tA\t9:9\t9:9\n" + SITE, "line 1: expected A:T:C:G"),
        ("c.sync", SITE + "c\t2\n", "line 2: this row has 2 columns"),
        ("c.sync", SITE + SITE.replace("\t1\t", "\tx\t"), "line 2: the position 'x' is not a number"),
        ("c.sync", "b\ta\n" + SITE, "line 1: a header must start with"),
        ("c.vcf", "1 2 3 4\n", "not a valid VCF"),
        ("c.bed", "c\t1\t2\n", "not a PLINK .bed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_genotypes_are_refused_and_leave_nothing(folder, name, content, message):
    file, table = folder.write(name, content), folder.table("ab", 20)
    with pytest.raises(InputError, match=message):
        folder.imported(file, table)
    assert set(folder.path.iterdir()) == {file, table}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("c 1\n", "has 1 positions, but .* has more rows"),
        ("c 1\nc 2\nc 3\n", "line 3: there are more positions than the 2 rows"),
        ("c 1\nc 2.5\n", "line 2: the position 2.5 is not a whole number"),
        ("c 1\nc\n", "line 2: column 2, the position, is missing"),
        ("c 0 1\nc 1 2\n", "line 1: several columns could be the position"),
    ],
)
def test_bad_positions_are_refused(folder, content, message):
    counts = folder.write("counts.txt", "1 2 3 4\n5 6 7 8\n")
    with pytest.raises(InputError, match=message):
        folder.imported(counts, folder.table("ab"), positions=folder.write("positions.txt", content))


@pytest.mark.parametrize("ending", ["txt", "sync", "vcf"])
@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_damaged_gzip_is_refused(folder, ending, damage):
    reads = np.random.default_rng(1).integers(1, 99, (6000, 2))
    content = {
        "txt": counts_text(np.tile(reads, 2)),
        "sync": lines(("c", 1, "A", f"{a}:{b}:0:0:0:0", "9:9:0:0:0:0") for a, b in reads),
        "vcf": folder.vcf("ab", [f"1 A T AD {a},{b} 9,9" for a, b in reads]).read_text(),
    }[ending]
    packed = gzip.compress(content.encode())
    file = folder.path / f"c.{ending}.gz"
    file.write_bytes(packed[:-900] if damage == "cut" else packed[:-900] + b"\xff" * 400 + packed[-500:])
    with pytest.raises(InputError, match="truncated" if damage == "cut" else f"c.{ending}.gz"):
        folder.imported(file, folder.table("ab", 20))
    assert not folder.store.exists()


def test_truncated_bed_is_refused(folder):
    bed = folder.plink("abcd", [[0, 1, 2, 1]] * 3, families="aabb")
    bed.write_bytes(bed.read_bytes()[:-1])
    with pytest.raises(InputError, match="does not fit the 3 SNPs"):
        folder.imported(bed, folder.table("ab"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0 1 2\n0 1\n", "line 2: this row has 2 values, but the first has 3"),
        ("0 1 2\n0 0.7 2\n", "line 2: column 2 holds '0.7'"),
        ("0 1 2\n0 12 2\n", "line 2: column 2 holds '12'"),
        ("0 1 1\n1 0 9\n", "no value is 2; .* set inbred: true"),
    ],
)
def test_bad_lfmm_files_are_refused(folder, content, message):
    with pytest.raises(InputError, match=message):
        folder.imported(folder.write("x.lfmm", content), folder.table("ab"))


def test_an_inbred_line_is_one_chromosome(folder):
    settings = {"populations": folder.table("ab"), "samples": folder.write("map.txt", "w a\nx a\ny b\nz b\n")}
    files = [
        folder.vcf("wxyz", ["1 A T GT:PL 0/0:0,9,90 0/1:50,0,50 1|1:90,9,0 1:90,0"]),
        folder.plink("wxyz", [[2, 1, 0, 0]]),
        folder.write("diploid.lfmm", "0\n1\n2\n2\n"),
        folder.write("haploid.lfmm", "0\nNA\n1\n1.0\n"),
    ]
    results = [folder.imported(file, **settings, inbred=True) for file in files]
    results.append(folder.imported(files[0], **settings, inbred=True, likelihoods=True))
    results.append(folder.imported(folder.write("n.txt", "3 1 0 4\n"), settings["populations"], inbred=True))
    assert [result.call_AD.tolist() for result in results] == [[[[1, 0], [0, 2]]]] * 6


def test_plink_sites(folder):
    copies = [[2, 1], [2, 1], [1, 0], [2, 1], [1, 1], [0, 1], [0, 1]]
    bed = folder.plink("ab", copies)
    sites = ["5 G A", "5 C T", "9 ATG ACG", "20 T C", "20 C CA", "30 T C", "30 C CA"]
    folder.write("calls.bim", "".join(f"1 snp{i} 0 {site}\n" for i, site in enumerate(sites)))
    result = folder.imported(bed, folder.table("ab"))
    assert result.variant_position.tolist() == [5, 10, 30]
    assert result.variant_allele.tolist() == [["A", "G"], ["C", "T"], ["C", "T"]]
    assert result.dropped == {"not_a_snp": 2, "multi_allelic": 1, "repeated": 1}


def test_a_site_in_two_files_counts_once(folder):
    files = [folder.vcf("ab", [f"{i} A G AD {i},2 3,4" for i in (k, k + 1)], f"{k}.vcf") for k in (1, 2)]
    result = folder.imported(files, folder.table("ab", 40))
    assert (result.row.tolist(), result.dropped) == ([1, 2, 4], {"repeated": 1})


def test_rows_of_counts_may_share_a_position_if_they_differ(folder):
    counts = folder.write("n.txt", "1 2 3 4\n1 2 3 5\n1 2 3 4\n")
    result = folder.imported(counts, folder.table("ab"), positions=folder.write("p.txt", "a:b:1\n" * 3))
    assert (result.row.tolist(), result.contig_id.tolist()) == ([1, 2], ["a:b"])


def test_padding_makes_no_contig_of_its_own_in_a_sync_file(folder):
    pools = "20:30:0:0:0:0\t9:9:0:0:0:0\n"
    sync = folder.write("c.sync", f"chr1\t1\tA\t{pools}chr1 \t2\t A\t{pools}")
    result = folder.imported(sync, folder.table("ab", 40))
    assert (result.contig_id.tolist(), result.variant_allele.tolist()) == (["chr1"], [["A", "T"]] * 2)


def test_a_tab_in_a_sync_contig_is_refused(folder):
    file = folder.write("x.sync", '"c\td"\t1\tA\t9:9:0:0:0:0\t9:9:0:0:0:0\n')
    with pytest.raises(InputError, match=r"line 1: the contig.* has a tab"):
        folder.imported(file, folder.table("ab", 40))


def test_the_alleles_of_a_positions_file_stay_with_their_snps(folder):
    positions = folder.write("p.txt", "c 1 A T\nc 2 C G\nc 3 G A\n")
    result = folder.imported(folder.write("n.txt", "1 2 3 4\n" * 3), folder.table("ab"), positions=positions)
    assert result.variant_allele.tolist() == [["A", "T"], ["C", "G"], ["G", "A"]]
