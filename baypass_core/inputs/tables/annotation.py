"""Intervals on the genome from a BED, GFF3 or GTF file, for masks and for genes."""

import re
from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from baypass_core.errors import InputError
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.layout import LAYOUT_LINES, find_separator, split_lines, total
from baypass_core.inputs.tables.positions import take_columns
from baypass_core.inputs.tables.text import read_batches, read_lines
from baypass_core.names import listing

BED_COLUMNS = {"contig": 0, "start": 1, "end": 2, "name": 3}
GFF_COLUMNS = {"contig": 0, "type": 2, "start": 3, "end": 4, "attributes": 8}
NOT_A_FEATURE = r'^[\s"]*(?:#|(?:track|browser)(?: +[a-zA-Z]|[\s,;]*$))'
SEQUENCES = r"^\s*(?:##FASTA|>)"
IS_GENE = pl.col("type").str.contains(r"(?i)^(?:(?:\w+_)?gene|SO:0000704)$")
# Some files describe a gene only by its transcripts, or by their exons and coding parts.
IS_PART = pl.col("type").str.contains(
    r"(?i)^(?:mRNA|transcript|exon|CDS|(?:start|stop)_codon|\w*UTR|SO:0000(?:234|673|147|316))$"
)
SPAN = [pl.min("start"), pl.max("end"), pl.col("name").drop_nulls().first()]
NAME_ATTRIBUTES = ("Name", "gene_name", "gene")
COLUMNS = ("contig", "start", "end", "gene")


def _is_bed(cells: list[str]) -> bool:
    return len(cells) >= 3 and all(map(numbers.is_number, cells[1:3]))


def _is_gff(cells: list[str]) -> bool:
    has_strand = len(cells) >= 8 and cells[6] in ("+", "-", ".", "?")
    return has_strand and any(map(numbers.is_number, cells[3:5])) and not _is_bed(cells)


def _find_layout(path: Path) -> tuple[dict[str, int], str, int]:
    """The columns, the separator and the first line of features. The content tells the format."""
    lines = takewhile(lambda line: not re.match(SEQUENCES, line[1]), read_lines(path))
    start = list(islice((line for line in lines if not re.match(NOT_A_FEATURE, line[1])), LAYOUT_LINES))
    separator, rows = find_separator(start, total(lambda cells: _is_bed(cells) or _is_gff(cells)))
    for line, cells in rows:
        if _is_gff(cells) and separator == " ":
            raise InputError("the columns of GFF3 and GTF must be separated by tabs", path, line)
        if _is_gff(cells) or _is_bed(cells):
            columns = GFF_COLUMNS if _is_gff(cells) else BED_COLUMNS
            # A title or a header is passed over, but not a faulty feature.
            for earlier, found in rows:
                ends = found[columns["start"] : columns["end"] + 1]
                if len(found) == len(cells) and any(map(numbers.is_number, ends)):
                    return columns, separator, earlier
    cause = "expected a contig, a start and an end on each line (BED), or the 9 columns of GFF3 or GTF"
    raise InputError(cause, path, rows[0].line if rows else None)


def read_features(path: Path) -> Iterator[pl.DataFrame]:
    """Batches with contig, start and end, counted from 1 with both ends inside.

    A BED file adds name; GFF3 and GTF add type and attributes.
    """
    columns, separator, first_line = _find_layout(path)
    any_bases = False
    for line_numbers, lines in read_batches(path, first_line):
        batch = pl.DataFrame({"line": line_numbers, "text": lines}, {"line": pl.Int64, "text": pl.String})
        is_past = batch["text"].str.contains(SEQUENCES).cum_max()
        batch = batch.filter(~is_past & ~pl.col("text").str.contains(NOT_A_FEATURE))
        features = _parse(batch, columns, separator, path)
        any_bases |= len(features) > 0
        yield features
        if is_past.any():
            break
    if not any_bases:
        raise InputError("no interval holds a base; BED writes position 100 as 99 100", path, first_line)


def _parse(batch: pl.DataFrame, columns: dict[str, int], separator: str, path: Path) -> pl.DataFrame:
    cells, is_bed = split_lines(batch["text"], separator), columns is BED_COLUMNS
    if is_bed and separator == "\t" and (is_short := cells.list.len() < 3).any():  # BED may mix in spaces
        cells = split_lines(batch["text"], " ").zip_with(is_short, cells)
    features = take_columns(cells, columns, batch["line"], path)
    if len(wrong := features.filter(pl.col("end") < pl.col("start"))):
        raise InputError("the end is below the start", path, wrong["line"][0])
    if is_bed:  # an interval of no length is an insertion between two bases
        return features.filter(pl.col("end") > pl.col("start")).with_columns(pl.col("start") + 1).drop("line")
    return features.with_columns(contig=unescaped(features["contig"])).drop("line")


def unescaped(texts: pl.Series) -> pl.Series:
    """The texts with GFF3's escapes, such as %3B, as their characters."""
    escaped = texts.filter(texts.str.contains("%", literal=True)).unique()
    return texts.replace({text: unquote(text) for text in escaped})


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
