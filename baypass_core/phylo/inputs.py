"""The protein sampler's inputs: an alignment in FASTA or PHYLIP, and a fixed topology in Newick."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import mode
from typing import Any

import dendropy
import numpy as np
from dendropy.utility.error import DataParseError
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.inputs.tables.text import NOT_UTF8, opened
from baypass_core.names import listing, repeated
from baypass_core.phylo.amino_acids import SYMBOLS, UNKNOWN

MAX_SEQUENCES = 1000
MAX_CHARACTERS = 8_000_000
MAX_SITES = 40_000
MAX_RESIDUES = 1_000_000
# A protein's letters are A, C, G, T or N about three times in ten.
NUCLEOTIDE_SHARE = 0.9

_ALPHABET = dendropy.StateAlphabet(fundamental_states=SYMBOLS, case_sensitive=False)
_PHYLIP_HEADER = re.compile(r"\s*(\d+)[ \t]+(\d+)[ \tIiSs]*\n")


def read_text(path: Path) -> str:
    """The whole of a text file, unless it is too large for one protein."""
    with opened(path) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if "\0" in text:
        raise InputError(NOT_UTF8, path)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"is over {MAX_CHARACTERS // 10**6} MB, which is too large for one protein", path)
    return text


def canonical(name: str) -> str:
    """A name with underscores for spaces, which Newick does not tell apart."""
    return "_".join(name.split())


def check_size(sequences: int, path: Path) -> None:
    """Refuse too few or too many sequences."""
    if not 3 <= sequences <= MAX_SEQUENCES:
        raise InputError(f"holds {sequences} sequences, and the sampler takes 3 to {MAX_SEQUENCES}", path)


def check_unique(names: Iterable[str], path: Path) -> None:
    """Refuse a name that appears twice."""
    if twice := repeated(names):
        raise InputError(f"names appear more than once: {listing(twice)}", path)


def read_alignment(path: Path) -> dict[str, str]:
    """Upper-case sequences of one length, by their names (in FASTA, the whole header)."""
    text = read_text(path)
    if header := _PHYLIP_HEADER.match(text):
        sequences = _read_phylip(text, header, path)
    elif text.lstrip().startswith(">"):
        sequences = _read_fasta(text, path)
    else:
        raise InputError("is neither FASTA (which starts with '>') nor PHYLIP (with two numbers)", path)
    _check_protein(sequences, path)
    return sequences


def _parse(text: str, path: Path, **layout: Any) -> dict[str, str]:
    try:
        matrix = dendropy.StandardCharacterMatrix.get(
            data=text,
            default_state_alphabet=_ALPHABET,
            taxon_namespace=dendropy.TaxonNamespace(is_case_sensitive=True),
            **layout,
        )
    except DataParseError as error:
        raise InputError(error.message, path, error.line_num) from None
    except TypeError:  # DendroPy fails while it words this message
        raise InputError("a name appears more than once", path) from None
    return {taxon.label: matrix[taxon].symbols_as_string() for taxon in matrix}


def _read_fasta(text: str, path: Path) -> dict[str, str]:
    check_size(len(re.findall(r"^[ \t]*>", text, re.MULTILINE)), path)
    sequences = _parse(text, path, schema="fasta")
    usual = mode(map(len, sequences.values()))
    _check_limits(len(sequences), usual, path)
    _check_lengths(sequences, usual, path)
    return sequences


def _read_phylip(text: str, header: re.Match[str], path: Path) -> dict[str, str]:
    """Read PHYLIP by trying its four layouts, of which the header's counts rule out the wrong ones."""
    count, sites = map(int, header.groups())
    _check_limits(count, sites, path)
    # The library takes the two counts alone, on the first line.
    text = f"{count} {sites}" + "\n" * header.group().count("\n") + text[header.end() :]
    errors = []
    for strict in (False, True):
        readings = []
        for interleaved in (True, False):
            try:
                sequences = _parse(text, path, schema="phylip", strict=strict, interleaved=interleaved)
                _check_lengths(sequences, sites, path)
                readings.append(sequences)
            except InputError as error:
                errors.append(error)
        if readings and readings[0] != readings[-1]:
            raise InputError("reads both as interleaved and as sequential PHYLIP: save it as FASTA", path)
        if readings:
            return readings[0]
    raise InputError(f"{errors[0]} (as interleaved PHYLIP with names of any length; no other layout fits)")


def _check_lengths(sequences: dict[str, str], sites: int, path: Path) -> None:
    if ragged := [name for name, sequence in sequences.items() if len(sequence) != sites]:
        raise InputError(
            f"the sequences are not aligned: {sites} columns are expected, but {ragged[0]!r} has "
            f"{len(sequences[ragged[0]])}"
            + (f"; other lengths also in {listing(ragged[1:])}" if ragged[1:] else ""),
            path,
        )


def _check_limits(count: int, sites: int, path: Path) -> None:
    check_size(count, path)
    if sites > MAX_SITES or sites * count > MAX_RESIDUES:
        raise InputError(
            f"has {count} sequences of {sites:,} columns; the limits are {MAX_SITES:,} columns "
            f"and {MAX_RESIDUES:,} residues in all",
            path,
        )


def _check_protein(sequences: dict[str, str], path: Path) -> None:
    letters = Counter("".join(sequences.values()))
    known = sum(count for letter, count in letters.items() if letter not in UNKNOWN)
    if not known:
        raise InputError("holds no amino acids, only gaps and unknown residues", path)
    if sum(letters[letter] for letter in "ACGTUN") >= NUCLEOTIDE_SHARE * (known + letters["U"]):
        raise InputError("holds nucleotides, not amino acids: translate the sequences first", path)


class Topology:
    """An unrooted tree. Nodes are numbered in postorder, and a branch as the node below it."""

    def __init__(self, tree: dendropy.Tree) -> None:
        # The process is reversible, so only the sum of the two branches at a root can be estimated.
        tree.suppress_unifurcations()
        tree.collapse_basal_bifurcation()
        nodes = list(tree.postorder_node_iter())
        numbers = {node: number for number, node in enumerate(nodes)}
        self.parents: NDArray[np.int64] = np.array([numbers[node.parent_node] for node in nodes[:-1]])
        self.leaves: dict[str, int] = {node.label: numbers[node] for node in nodes if node.is_leaf()}
        self._tree, self._nodes = tree, nodes

    def branch_names(self) -> list[str]:
        """A leaf's name, or the first and last leaves under an inner branch, which identify it."""
        ends: dict[dendropy.Node, tuple[str, str]] = {}
        for node in self._nodes:
            children = node.child_nodes()
            ends[node] = (ends[children[0]][0], ends[children[-1]][1]) if children else (node.label,) * 2
        return [node.label if node.is_leaf() else "({},{})".format(*ends[node]) for node in self._nodes[:-1]]

    def newick(self, lengths: Iterable[float]) -> str:
        for node, length in zip(self._nodes, [*lengths, None], strict=True):
            node.edge.length = length
        return self._tree.as_string(
            "newick",
            suppress_rooting=True,
            suppress_leaf_node_labels=False,
            suppress_internal_node_labels=True,
            preserve_spaces=True,
            unquoted_underscores=True,
            real_value_format_specifier=".6g",
        )


def read_tree(path: Path) -> Topology:
    """Read the topology of a Newick tree. Lengths, support values and comments are ignored."""
    text = read_text(path)
    if text.lstrip().upper().startswith("#NEXUS") or "(" not in text:
        raise InputError("is not a Newick tree, such as (a,b,(c,d));", path)
    try:
        trees = dendropy.TreeList.get(
            data=text.rstrip().removesuffix(";") + ";",
            schema="newick",
            preserve_underscores=True,
            suppress_leaf_node_taxa=True,
        )
    except DataParseError as error:
        cause = f"is not valid Newick (a name with a space or punctuation needs 'quotes'): {error.message}"
        raise InputError(cause, path, error.line_num) from None
    except RecursionError:
        raise InputError("is nested too deeply: root it nearer its middle", path) from None
    if len(trees) != 1:
        raise InputError(f"holds {len(trees)} trees, and the sampler takes one", path)
    names = [leaf.label for leaf in trees[0].leaf_node_iter()]
    check_size(len(names), path)
    if not all(names):
        raise InputError("a leaf has no name", path)
    check_unique(map(canonical, names), path)
    return Topology(trees[0])
