"""Genes from a GFF3, GTF or BED file."""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from baypass_core.errors import InputError
from baypass_core.inputs.regions import read_bed
from baypass_core.inputs.text import read_lines
from baypass_core.names import listing

GENE_TYPES = ("gene", "protein_coding_gene", "ncRNA_gene")
# Some gene finders write transcripts without genes.
TRANSCRIPT_TYPES = ("mRNA", "transcript")
NAME_ATTRIBUTES = ("Name", "gene_name", "gene", "ID", "gene_id")
ATTRIBUTE = re.compile(r'(?:^|;)\s*(\w+)(?:=([^;]*)| "([^"]*)")')
SCHEMA = {"contig": pl.String, "start": pl.Int64, "end": pl.Int64, "gene": pl.String}


def read_genes(path: Path) -> pl.DataFrame:
    """Columns contig, start, end and gene, sorted. Both ends count from 1 and belong to the gene."""
    if path.name.lower().removesuffix(".gz").endswith(".bed"):
        genes = read_bed(path).with_columns(pl.col("start") + 1).rename({"name": "gene"}, strict=False)
    else:
        features = pl.DataFrame(_features(path), schema=SCHEMA | {"is_gene": pl.Boolean}, orient="row")
        if features.is_empty():
            raise InputError(f"no line has one of the types {listing(GENE_TYPES + TRANSCRIPT_TYPES)}", path)
        genes = features.filter(pl.col("is_gene") == pl.col("is_gene").any())
    place = pl.format("{}:{}-{}", "contig", "start", "end")
    named = genes.with_columns(gene=pl.coalesce(pl.col("^gene$"), place))
    return named.select(list(SCHEMA)).cast(pl.Schema(SCHEMA)).sort(list(SCHEMA))


def _features(path: Path) -> Iterator[tuple[str, int, int, str | None, bool]]:
    for number, line in takewhile(lambda row: not row[1].startswith(("##FASTA", ">")), read_lines(path)):
        if line.startswith("#"):
            continue
        cells = line.rstrip("\n").split("\t")
        if len(cells) < 9:
            cause = (
                f"GFF3 has 9 columns separated by tabs, not {len(cells)}; a BED file's name must end in .bed"
            )
            raise InputError(cause, path, number)
        contig, _, kind, start, end = (cell.strip() for cell in cells[:5])
        if kind in GENE_TYPES or kind in TRANSCRIPT_TYPES:
            if not (start.isdecimal() and end.isdecimal() and int(start) <= int(end) < 2**63):
                raise InputError(f"{start!r} to {end!r} is not a start and an end", path, number)
            attributes = {key: unquote(gff or gtf).strip() for key, gff, gtf in ATTRIBUTE.findall(cells[8])}
            name = next(filter(None, map(attributes.get, NAME_ATTRIBUTES)), None)
            yield unquote(contig), int(start), int(end), name, kind in GENE_TYPES


def check_contigs(genes: pl.DataFrame, contigs: Collection[str], path: Path) -> None:
    """Refuse an annotation that says chr1 where the genotypes say 1."""
    annotated = genes["contig"].unique(maintain_order=True)
    if set(annotated).isdisjoint(contigs):
        raise InputError(f"its genes lie on {listing(annotated)}, but the SNPs on {listing(contigs)}", path)
