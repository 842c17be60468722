import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from baypass_core.errors import InputError
from baypass_core.findings.genes import gene_tests, nearest, overlapping
from baypass_core.first_pass.linkage import Linkage, directions
from baypass_core.inputs.filters.regions import Regions
from baypass_core.inputs.tables.annotation import check_contigs, read_genes
from baypass_core.stores.genome import Genome
from tests.report.study import GENE, table

GFF = """##gff-version 3
2\tsrc\tregion\t1\t9000\t.\t+\t.\tID=2
2\tsrc\tgene\t501\t900\t.\t-\t.\tID=g2
1\tsrc\tgene\t101\t200\t.\t+\t.\tID=g1;Name=Adh%3B1
1\tsrc\tmRNA\t101\t200\t.\t+\t.\tID=t1;Parent=g1
##FASTA
>1
ACGT
"""
GTF = '1\ts\tgene\t101\t200\t.\t+\t.\tgene_id "g1"; gene_name "Adh;1";\n'
GTF += '2\ts\tgene\t501\t900\t.\t-\t.\tgene_id "g2";\n'
PARTS = (
    '1\ts\tCDS\t101\t120\t.\t+\t0\tgene_id "g1"; transcript_id "t1"; gene_name "Adh;1";\n'
    "2\ts\texon\t501\t900\t.\t-\t.\tgene_id g2; transcript_id t2; # unquoted\n"
    '1\ts\tstop_codon\t198\t200\t.\t+\t0\ttranscript_id "t3"; gene_id "g1";\n'
)
AUGUSTUS = "2\ts\tgene\t501\t900\t.\t-\t.\tg2\n2\ts\ttranscript\t501\t900\t.\t-\t.\tg2.t1\n"
GFF_PARTS = "CDS\t501\t600\t.\t-\t0\tID=c;Parent=g2\n2\tsrc\tCDS\t801\t900\t.\t-\t0\tID=c;Parent=g2"
FORMS = {
    "genes.gff3": GFF.encode(),
    "windows.GFF": GFF.replace("\n", "\r\n").encode("utf-8-sig"),
    "genes.gff3.gz": gzip.compress(GFF.encode()),
    "transcripts.gff3": GFF.replace("mRNA", "exon").replace("gene", "mRNA").encode(),
    "genes.gtf": GTF.encode(),
    "genes.bed": b"track name=genes\n2\t500\t900\tg2\n1\t100\t200\tAdh;1\n",
    "bed.txt": b"#1\t5\t9\nbrowser hide all\n2 500  900 g2\n"
    b"# more\ntrack name=b\n1\t100\t200\tAdh;1\n1\t7\t7\tx\n",
    "long_header.gff3": b"##sequence-region 1 1 9000\n" * 99 + GFF.encode() + b"A" * 2 * 10**6,
    "accessions.gff3": GFF.replace("gene", "SO:0000704").encode(),
    "parts.gtf": PARTS.encode(),
    "mixed.gtf": (PARTS + GTF.splitlines()[0]).encode(),
    "augustus.gtf": (PARTS + AUGUSTUS).encode(),
    "parts.gff3": GFF.replace("gene\t501\t900\t.\t-\t.\tID=g2", GFF_PARTS).encode(),
}


def genes_of(folder, name, content):
    (folder / name).write_bytes(content)
    return read_genes(folder / name)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_genes(tmp_path, name):
    assert genes_of(tmp_path, name, FORMS[name]).rows() == [("1", 101, 200, "Adh;1"), ("2", 501, 900, "g2")]


@pytest.mark.parametrize("name", sorted(set(FORMS) - {"parts.gtf", "parts.gff3", "augustus.gtf"}))
def test_every_form_is_a_mask_with_both_ends_inside(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    for contig, inside in ("1", range(101, 201)), ("2", range(501, 901)):
        found = Regions(tmp_path / name).contain(pl.Series([contig] * 1000), np.arange(1000))
        assert np.flatnonzero(found).tolist() == list(inside)


def test_a_mask_may_be_of_the_type_region(tmp_path):
    (tmp_path / "mask.gff3").write_text("1\ts\tregion\t1\t2\t.\t.\t.\t.\n")
    assert Regions(tmp_path / "mask.gff3").contain(pl.Series(["1"] * 2), np.array([2, 3])).tolist() == [1, 0]


def test_a_gene_without_a_name_goes_by_its_place(tmp_path):
    assert genes_of(tmp_path, "genes.bed", b"chr1\t0\t10\n")["gene"].to_list() == ["chr1:1-10"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1\tAdh\t200\n", "line 1: expected a contig, a start and an end"),
        (GFF.replace("\t", " ").encode(), "line 2: the columns of GFF3 and GTF must be separated by tabs"),
        (GFF.replace("501", "five").encode(), "line 3: the start 'five' is not a number"),
        (GFF.replace("501", "901").encode(), "line 3: the end is below the start"),
        (b"1\ts\tmatch\t1\t2\t.\t+\t.\tID=e\n", "no line has one of the types gene"),
        (b"", "empty"),
    ],
)
def test_a_bad_annotation_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        genes_of(tmp_path, "genes.gff3", content)


def test_contigs_named_in_another_way_are_refused(tmp_path):
    genes = genes_of(tmp_path, "genes.gff3", GFF.encode())
    check_contigs(genes, ["2", "unplaced"], tmp_path)
    with pytest.raises(InputError, match="genes lie on 1, 2, but the SNPs on chr1"):
        check_contigs(genes, ["chr1"], tmp_path)


@given(st.integers(0, 10**6))
def test_nearest_and_overlapping_genes_match_a_search_of_all(seed):
    rng = np.random.default_rng(seed)
    start = rng.integers(1, 300, 12)
    genes = pl.DataFrame(
        {"contig": rng.choice(["a", "b"], 12), "start": start, "end": start + rng.geometric(0.03, 12) - 1}
    )
    genes = genes.with_columns(gene=pl.Series([f"g{i}" for i in range(12)])).sort("contig", "start", "end")
    places = pl.DataFrame(
        {"contig": rng.choice(["a", "b", "bare"], 40), "position": rng.integers(1, 400, 40)}
    )
    regions = places.select("contig", start="position", end=pl.col("position") + 10)
    results = zip(places.rows(), nearest(genes, places).rows(), overlapping(genes, regions), strict=True)
    for (contig, position), (gene, distance), touched in results:
        own = genes.filter(contig=contig).rows()
        distances = {name: max(start - position, position - end, 0) for _, start, end, name in own}
        assert distance == min(distances.values(), default=None) == distances.get(gene)
        expected = [name for _, start, end, name in own if start <= position + 10 and end >= position]
        assert touched == (",".join(expected) or None)


def linked_genes(sizes, rng, copies):
    """Adjacent genes over blocks of near copies, with the p-values of one of twelve directions."""
    snps, stops = sum(sizes), np.cumsum(sizes)
    blocks = rng.standard_normal((snps // copies + 1, 12)).repeat(copies, axis=0)[:snps]
    whitened = 0.95 * blocks + np.sqrt(1 - 0.95**2) * rng.standard_normal(blocks.shape)
    genes = pl.DataFrame({"contig": "1", "start": stops - sizes + 1, "end": stops, "gene": stops.astype(str)})
    genome = Genome(["1"], np.arange(snps), np.zeros(snps, np.int32), np.arange(1, snps + 1))
    linkage = Linkage.of(directions([whitened], np.eye(12)), np.ones(snps, np.float32))
    return genes, 2 * stats.norm.sf(np.abs(whitened[:, 0])), genome, linkage


@pytest.mark.parametrize("copies", [1, 10])
def test_a_neutral_genes_p_is_uniform_whatever_its_size(copies):
    found = gene_tests(*linked_genes(np.tile([1, 5, 60], 2_000), np.random.default_rng(1), copies), True)
    for _, own in found.group_by("snps"):
        for level in (0.05, 0.5):
            # With the floor of 1 on a noisy redundancy, the variance is up to a tenth too large.
            error = 4 * np.sqrt(level / len(own)) + 0.1 * level
            assert (own["p"] < level).mean() == pytest.approx(level, abs=error)


def test_a_genes_p_is_fishers_where_its_snps_are_unlinked():
    genes, p, genome, linkage = linked_genes(np.full(200, 4), np.random.default_rng(2), 1)
    found = gene_tests(genes, p, genome, linkage, False).with_row_index().filter(redundancy=1)
    assert len(found) > 50
    for index, lead, gene_p in found["index", "lead", "p"].rows():
        own = p[4 * index : 4 * index + 4]
        assert (lead, gene_p) == (4 * index + own.argmin(), pytest.approx(stats.combine_pvalues(own).pvalue))


def test_the_planted_gene_leads_its_table(reported):
    genes = table(reported / "results", "genes.tsv")
    assert genes["gene", "snps", "locus"].rows() == [(f"'{GENE}", 5, 1), ("far", 10, None)]
    assert genes["q"][0] < 1e-4 < 0.01 < genes["q"][1]
