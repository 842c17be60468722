"""An alignment joined to its tree by name."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.names import listing
from baypass_core.phylo.amino_acids import AMINO_ACIDS, MEANINGS, SYMBOLS
from baypass_core.phylo.inputs import Topology, canonical, check_unique, read_alignment, read_tree
from baypass_core.phylo.kernels.state import Data


@dataclass(frozen=True)
class Protein:
    """A protein's aligned sequences and their tree."""

    topology: Topology
    sequences: dict[str, str]  # by the names of the tree's leaves
    reference: str | None = None  # one of those names

    @cached_property
    def data(self) -> Data:
        sites = len(next(iter(self.sequences.values())))
        symbols = np.full((sites, len(self.topology.parents) + 1), SYMBOLS.index("X"), np.uint8)
        for name, node in self.topology.leaves.items():
            symbols[:, node] = [SYMBOLS.index(letter) for letter in self.sequences[name]]
        return Data(self.topology.parents, symbols, MEANINGS)

    @cached_property
    def residue_counts(self) -> NDArray[np.int64]:
        """(sites, 20): how many sequences have each amino acid for certain."""
        symbols = self.data.symbols
        return np.stack([(symbols == code).sum(axis=1) for code in range(len(AMINO_ACIDS))], axis=1)


def read_protein(alignment: Path, tree: Path, reference: str | None = None) -> Protein:
    """Read and join both files. A sequence is the leaf named by its whole header, or else its first word."""
    sequences, topology = read_alignment(alignment), read_tree(tree)
    leaves = {canonical(name): name for name in topology.leaves}
    keys = [
        canonical(header) if canonical(header) in leaves else header.partition(" ")[0].partition("\t")[0]
        for header in sequences
    ]
    check_unique(keys, alignment)
    only = {
        "alignment": [header for header, key in zip(sequences, keys, strict=True) if key not in leaves],
        "tree": [name for key, name in leaves.items() if key not in keys],
    }
    if mismatch := "; ".join(
        f"only in the {place}: {listing(names)}" for place, names in only.items() if names
    ):
        raise InputError(f"the names in {alignment} and {tree} do not match; {mismatch}")
    if reference is not None and canonical(reference) not in leaves:
        raise InputError(f"the reference {reference!r} is not among {listing(topology.leaves)}", tree)
    protein = Protein(
        topology,
        {leaves[key]: sequence for key, sequence in zip(keys, sequences.values(), strict=True)},
        None if reference is None else leaves[canonical(reference)],
    )
    if ((protein.residue_counts > 0).sum(axis=1) < 2).all():
        raise InputError("no column varies, so the sequences say nothing about rates", alignment)
    return protein
