"""The SNPs laid out along their contigs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.store import Store


class Genome(NamedTuple):
    """`order` sorts the scan's SNPs by contig and position; the other arrays are so sorted."""

    names: list[str]
    order: NDArray[np.intp]
    contig: NDArray[np.int32]
    position: NDArray[np.int64]

    @classmethod
    def of(cls, scan: Store) -> "Genome":
        contig, position = scan["variant_contig"][:], scan["variant_position"][:]
        order = np.lexsort((position, contig))
        return cls(scan["contig_id"][:].tolist(), order, contig[order], position[order])


def genome_order(counts: Store) -> tuple[Any, NDArray[np.int32] | None]:
    """What sorts the SNPs along their contigs, if they have any, and the contigs so sorted."""
    if "variant_position" not in counts:
        return slice(None), None
    genome = Genome.of(counts)
    return genome.order, genome.contig
