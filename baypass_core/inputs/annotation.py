"""Genes from a GFF3, GTF or BED file."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from baypass_core.errors import InputError
from baypass_core.inputs.features import read_features, unescaped
from baypass_core.names import listing

IS_GENE = pl.col("type").str.contains(r"(?i)^(?:(?:\w+_)?gene|SO:0000704)$")
# Some files describe a gene only by its transcripts, or by their exons and coding parts.
IS_PART = pl.col("type").str.contains(
    r"(?i)^(?:mRNA|transcript|exon|CDS|(?:start|stop)_codon|\w*UTR|SO:0000(?:234|673|147|316))$"
)
SPAN = [pl.min("start"), pl.max("end"), pl.col("name").drop_nulls().first()]
NAME_ATTRIBUTES = ("Name", "gene_name", "gene")
COLUMNS = ("contig", "start", "end", "gene")


def read_genes(path: Path) -> pl.DataFrame:
    """Columns contig, start, end and gene, sorted. Both ends count from 1 and belong to the gene."""
    batches = [batch if "name" in batch else _linked(batch) for batch in read_features(path)]
    genes = pl.concat(batches)
    if "type" in genes and (genes := _assembled(genes)).is_empty():
        raise InputError("no line has one of the types gene, mRNA, transcript, exon, CDS", path)
    place = pl.format("{}:{}-{}", "contig", "start", "end")
    name = pl.coalesce(pl.col("name").replace(["", "."], None), place)
    return genes.with_columns(gene=name).select(COLUMNS).sort(COLUMNS)


def _attribute(key: str) -> pl.Expr:
    """Its value, whether written key=value (GFF3) or key "value" (GTF)."""
    value = pl.col("attributes").str.extract(rf'(?:^|;)\s*{key}[= ]\s*("[^"]*"|[^;]*)')
    return value.str.strip_chars('" ').replace("", None)


def _linked(features: pl.DataFrame) -> pl.DataFrame:
    """The features with their name, their id, and the id of what they belong to."""
    # AUGUSTUS writes a bare id in place of attributes.
    bare = pl.col("attributes").str.extract(r'^([^\s=;"]+)$')
    gene_id = _attribute("gene_id")
    parent = pl.when(~IS_GENE).then(pl.coalesce(_attribute("Parent").str.extract("[^,]*", 0), gene_id))
    linked = features.select(
        *("contig", "start", "end", "type"),
        id=pl.coalesce(_attribute("ID"), pl.when(IS_GENE).then(gene_id), bare),
        parent=parent,
        name=pl.coalesce(map(_attribute, NAME_ATTRIBUTES)),
    )
    # Exons are most of a file, and nothing belongs to them, so one row for all of a parent will do.
    is_leaf = pl.col("type").is_in(["exon", "CDS"]) & pl.col("parent").is_not_null()
    leaves = linked.filter(is_leaf).group_by("contig", "type", "parent", maintain_order=True).agg(SPAN)
    return pl.concat([linked.filter(~is_leaf), leaves], how="diagonal")


def _assembled(features: pl.DataFrame) -> pl.DataFrame:
    """The gene lines, and the span of each set of parts whose gene has no line."""
    genes = features.filter(IS_GENE)
    orphans = features.filter(IS_PART).join(features, left_on="parent", right_on="id", how="anti")
    if len(genes):  # a part that names no parent may still be of one of them
        orphans = orphans.drop_nulls("parent")
    gene = pl.coalesce("parent", "id")
    spans = orphans.group_by("contig", id=gene, alone=pl.when(gene.is_null()).then(pl.int_range(pl.len())))
    found = pl.concat([genes, spans.agg(SPAN)], how="diagonal")
    return found.with_columns(name=unescaped(found["name"].fill_null(found["id"])))


def check_contigs(genes: pl.DataFrame, contigs: Collection[str], path: Path) -> None:
    """Refuse an annotation that says chr1 where the genotypes say 1."""
    annotated = genes["contig"].unique(maintain_order=True)
    if set(annotated).isdisjoint(contigs):
        raise InputError(f"its genes lie on {listing(annotated)}, but the SNPs on {listing(contigs)}", path)
