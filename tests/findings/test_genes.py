import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baypass_core.errors import InputError
from baypass_core.inputs.annotation import check_contigs, read_genes
from baypass_core.summary.genes import nearest, overlapping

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
FORMS = {
    "genes.gff3": GFF.encode(),
    "windows.GFF": GFF.replace("\n", "\r\n").encode("utf-8-sig"),
    "genes.gff3.gz": gzip.compress(GFF.encode()),
    "transcripts.gff3": GFF.replace("mRNA", "exon").replace("gene", "mRNA").encode(),
    "genes.gtf": GTF.encode(),
    "genes.bed": b"track name=genes\n2\t500\t900\tg2\n1\t100\t200\tAdh;1\n",
}


def genes_of(folder, name, content):
    (folder / name).write_bytes(content)
    return read_genes(folder / name)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_genes(tmp_path, name):
    assert genes_of(tmp_path, name, FORMS[name]).rows() == [("1", 101, 200, "Adh;1"), ("2", 501, 900, "g2")]


def test_a_gene_without_a_name_goes_by_its_place(tmp_path):
    assert genes_of(tmp_path, "genes.bed", b"chr1\t0\t10\n")["gene"].to_list() == ["chr1:1-10"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1\t100\t200\tAdh\n", r"line 1: GFF3 has 9 columns.*\.bed"),
        (GFF.replace("501", "five").encode(), "line 3: 'five' to '900'"),
        (GFF.replace("501", "901").encode(), "line 3: '901' to '900'"),
        (b"1\ts\texon\t1\t2\t.\t+\t.\tID=e\n", "no line has one of the types gene"),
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
