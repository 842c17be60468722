"""The formats that are a `matrix`: doses of 0, 1 and 2, allele frequencies, and Beagle's likelihoods."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Block, Source
from baypass_core.inputs.formats import counts, individuals, matrix
from baypass_core.inputs.formats.matrix import MAX_LINE, Matrix
from baypass_core.inputs.formats.vcf_sites import set_alleles
from baypass_core.inputs.tables.positions import split_places, with_positions
from baypass_core.inputs.tables.text import SEPARATORS, ending, read_lines
from baypass_core.model.parameters import MAX_COUNT

# The last three are codes for a missing call.
DOSES = (0, 1, 2, 9, -9, -1)
AS_SPACES = str.maketrans(dict.fromkeys(SEPARATORS + '"', " "))
FREQUENCY_LABELS = {"freq", "frequency", "frq", "af"}
# Contig and position in one cell, as ANGSD writes them.
MARKER = r"^(.+)[_:](\d+)$"


def _blocks(batches: Iterable[matrix.Batch], source: Source) -> Iterator[tuple[Block, matrix.Batch]]:
    """An empty block for each batch, with its SNPs as their own columns and `positions` describe them."""

    def block_of(values: NDArray[Any], sites: dict[str, Any]) -> Block:
        block = Block.of_zeros(len(values), source)
        if source.header.has_positions and "position" in sites:
            block.contigs, block.positions = (
                sites["contig"],
                source.placed(sites["contig"], sites["position"]),
            )
        if "ref" in sites and "alt" in sites:
            set_alleles(block, sites["ref"], sites["alt"])
        block.ids = sites["id"].to_numpy() if "id" in sites else None
        return block

    return with_positions(((block_of(*batch), batch) for batch in batches), source)


def dose_files(path: Path) -> list[Path]:
    """The file and, beside vcftools' .012, those with its individuals and its positions."""
    beside = (path.with_name(path.name.removesuffix(".gz") + end) for end in (".indv", ".pos"))
    return [path, *(beside if ending(path) == ".012" else ())]


def is_run_of_doses(path: Path) -> bool:
    """Whether this is a .geno of LEA or EIGENSTRAT. BayPass's counts often have that ending too."""
    return ending(path) == ".geno" and next(read_lines(path, MAX_LINE), (0, ""))[1].strip().isdecimal()


def read_dose_header(path: Path, known: Collection[str] = ()) -> Matrix:
    """The layout of a table of doses. The `known` names of samples tell which way it runs."""
    lines = (line for _, line in read_lines(path, MAX_LINE))
    if is_run_of_doses(path):
        width = len(next(lines).strip())
        return Matrix(width, separator="", width=width)
    if ending(path) not in (".lfmm", ".012"):
        layout = matrix.with_names(path, *matrix.find_layout(path, known), known)
        if any(heading.endswith("_HET") for heading in layout.headings):
            raise InputError("its columns _HET are not SNPs; write it with --recode A, not AD", path)
        return replace(layout, is_from_plink=ending(path) == ".traw")
    if not (width := len(next(lines, "").translate(AS_SPACES).split())):
        raise InputError("the file is empty", path)
    layout = Matrix(1 + sum(1 for _ in lines), separator=" ", width=width, by_snp=False)
    if ending(path) == ".lfmm":
        return layout
    names = [line.strip() for _, line in read_lines(dose_files(path)[1])]
    if len(names) != layout.columns:
        raise InputError(f"it has {layout.columns:,} rows, but its .indv names {len(names):,}", path)
    return replace(layout, names=names, skip=1, width=width - 1, has_positions=True)


def _dose_parser(path: Path, layout: Matrix) -> matrix.Parser:
    parse = matrix.parser(
        path, layout, lambda values: np.isin(values, DOSES), "0, 1, 2, or 9 or NA for missing"
    )

    def parse_doses(line_numbers: Sequence[int], lines: Sequence[str]) -> tuple[NDArray[np.int8], Any]:
        if ending(path) == ".lfmm":  # the fast way, for single digits between any separators
            lines = [line.translate(AS_SPACES) for line in lines]
            rows = [_digits(line, layout.width) for line in lines]
            if all(row is not None for row in rows):
                return np.array(rows), None
        values, cells = parse(line_numbers, [line.strip(" ") for line in lines])
        return np.where((values >= 0) & (values <= 2), values, -1).astype(np.int8), cells

    return parse_doses


def _digits(line: str, width: int) -> NDArray[np.int8] | None:
    letters = np.frombuffer(line.replace("-9", "9").replace("NA", "9").encode(), np.int8)
    is_value = letters != ord(" ")
    doses = letters[is_value] - ord("0")
    doses[is_missing := doses == 9] = -1
    is_plain = len(doses) == width and not (is_value[1:] & is_value[:-1]).any()
    return doses if is_plain and (is_missing | (doses.view(np.uint8) <= 2)).all() else None


def read_doses(source: Source) -> Iterator[Block]:
    """Each value is an individual's copies of the second allele."""
    path, layout = source.path, source.header
    assert isinstance(layout, Matrix)
    ahead, batches = tee(matrix.read(path, layout, _dose_parser(path, layout)))
    is_diploid = any((doses == 2).any() for doses, _ in ahead)
    del ahead  # which would keep every block
    if not is_diploid and not source.inbred:
        raise InputError("no value is 2; if each individual is one chromosome, set inbred: true", path)
    source = replace(source, positions=dose_files(path)[2]) if ending(path) == ".012" else source
    for block, (doses, sites) in _blocks(batches, source):
        doses = doses if is_diploid else np.where(doses == 1, 2, doses)
        if ending(path) == ".raw" and block.alleles is not None:  # PLINK 1 counts ALT, and PLINK 2 REF
            counts_ref = sites["id"].str.extract("_([^_]+)$").to_numpy() == block.alleles[:, 0]
            doses = np.where(counts_ref[:, None] & (doses >= 0), 2 - doses, doses)
        individuals.count_doses(block, doses, source)
        yield block


def frequency_columns(headings: Sequence[str]) -> tuple[dict[str, int], dict[str, int]]:
    """By name, the columns of frequencies and of depths among headings such as marsh_freq and marsh_dp."""
    labelled = [re.split(r"[-_.: ]+(?=[A-Za-z]+$)", heading) for heading in headings]
    frequencies, depths = (
        {parts[0]: i for i, parts in enumerate(labelled) if parts[1:] and parts[1].lower() in labels}
        for labels in (FREQUENCY_LABELS, counts.TOTAL_LABELS)
    )
    return frequencies, depths if frequencies else {}


def read_frequency_header(path: Path, known: Collection[str] = ()) -> Matrix:
    """The layout of a table of allele frequencies, with or without columns of depths."""
    layout, body = matrix.find_layout(path, known)
    frequencies, depths = frequency_columns(layout.headings)
    if depths and (lacking := frequencies.keys() - depths):
        raise InputError(f"{min(lacking)} has a column of frequencies, but none of depths", path)
    layout = matrix.with_names(path, layout, body, layout.headings if frequencies else known)
    layout = replace(layout, fields=frozenset(["DP"] if depths else []))
    return replace(layout, columns=len(frequencies), names=list(frequencies)) if frequencies else layout


def read_frequencies(source: Source) -> Iterator[Block]:
    """Each value is the frequency of the second allele. Times a depth, and rounded, it gives the count."""
    path, layout = source.path, source.header
    assert isinstance(layout, Matrix)
    named, deep = frequency_columns(layout.headings if layout.by_snp else [])
    own, theirs = list(named.values()) or slice(None), [deep[name] for name in named if deep]

    def is_allowed(values: NDArray[np.float32]) -> NDArray[np.bool_]:
        allowed, depths = np.ones(values.shape, bool), values[:, theirs]
        allowed[:, own], allowed[:, theirs] = (
            _is_share(values[:, own]),
            depths == depths.clip(0, MAX_COUNT).round(),
        )
        return allowed

    parse = matrix.parser(path, layout, is_allowed, "a frequency from 0 to 1, or a whole number as its depth")
    for block, (values, _) in _blocks(matrix.read(path, layout, parse), source):
        depths = values[:, theirs] if source.chromosomes is None else source.chromosomes
        second = np.rint(values[:, own] * depths)
        pairs = np.nan_to_num(np.stack([depths - second, second], axis=-1)).astype(np.int32)
        block.counts = counts.of_populations(pairs, source)
        yield block


def _is_share(values: NDArray[np.float32]) -> NDArray[np.bool_]:
    return (values >= 0) & (values <= 1)


def read_beagle_header(path: Path, known: Collection[str] = ()) -> Matrix:
    """The layout of a Beagle file, which has three likelihoods for each sample."""
    layout, body = matrix.find_layout(path, known)
    triples = [*layout.leading, *layout.headings][3:]
    if not triples or len(triples) % 3 or not all(map(str.startswith, triples[2::3], triples[::3])):
        raise InputError("expected a header of marker, two alleles, and three columns for each sample", path)
    layout = replace(layout, skip=3, width=len(triples), sites={"id": 0, "ref": 1, "alt": 2})
    # ANGSD numbers its samples, in the order of its list of BAM files.
    names = None if triples[0] == "Ind0" and "Ind0" not in known else triples[::3]
    is_placed = any(re.match(MARKER, cells[0]) for cells in body)
    return replace(layout, columns=len(triples) // 3, names=names, has_positions=is_placed)


def read_beagle(source: Source) -> Iterator[Block]:
    """Each triple holds an individual's likelihoods of 0, 1 and 2 copies of the second allele."""
    path, layout = source.path, source.header
    assert isinstance(layout, Matrix)

    def batches() -> Iterator[matrix.Batch]:
        for values, sites in matrix.read(path, layout, matrix.parser(path, layout, _is_share, "0 to 1")):
            sites |= {key: sites[key].replace(list("0123"), list("ACGT")) for key in ("ref", "alt")}
            places = (
                split_places(sites.pop("id"), sites["line"], MARKER, path) if layout.has_positions else {}
            )
            yield values, sites | places

    for block, (values, _) in _blocks(batches(), source):
        triples = np.ascontiguousarray(values.reshape(len(values), -1, 3).T, float)
        logs = np.log(triples, where=triples > 0, out=np.full_like(triples, individuals.LOG_FLOOR))
        logs[:, np.isnan(triples).any(axis=0)] = np.nan
        individuals.count_likelihoods(block, logs, source)
        yield block
