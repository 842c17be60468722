"""Views of stores: some of their SNPs, several end to end, and their counts as frequencies."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.model.frequencies import Frequencies
from baypass_core.model.parameters import slices
from baypass_core.stores.store import Store, StoredArray, chunk_snps, is_per_snp

_COUNTS = ("call_AD", "call_likelihood", "pool_size")


class Subset(Store):
    """The SNPs of `whole` at sorted indices, with other pool sizes if they are given."""

    def __init__(self, whole: Store, snps: NDArray[np.intp], pool_sizes: NDArray | None = None) -> None:
        self.path, self.attrs = whole.path, whole.attrs
        arrays: dict[str, Any] = {name: whole[name] for name in whole}
        if len(snps) < whole.snps:
            arrays |= {name: _Rows(whole[name], snps) for name in whole if is_per_snp(name)}
        if pool_sizes is not None:
            arrays["pool_size"] = pool_sizes
        self._arrays = arrays


class Joined(Store):
    """The chunks' per-SNP arrays end to end. Its blocks ignore the chunks' limits, so no sum sees them."""

    def __init__(self, parts: Sequence[Store]) -> None:
        self.path, self.attrs = parts[0].path.parent, {}
        names = filter(is_per_snp, parts[0])
        self._arrays = {name: _Concatenation([part[name] for part in parts]) for name in names}


def counts_by_group(counts: Store, fitted: Store) -> list[Store]:
    """The counts of each group of contigs, with its own pool sizes."""
    if "variant_group" not in fitted:
        return [counts]
    numbers, pool_sizes = fitted["variant_group"][:], fitted["group_pool_size"][:]
    return [Subset(counts, np.flatnonzero(numbers == number), own) for number, own in enumerate(pool_sizes)]


def read_frequencies(counts: Store, groups: Store, snps: Any) -> Frequencies:
    """The frequencies at a slice or at sorted indices. `groups`, the fit or the scan, gives pool sizes."""
    block = counts.read(_COUNTS, snps)
    if "variant_group" in groups:
        block["pool_size"] = groups["group_pool_size"][:][groups["variant_group"][snps]]
    return Frequencies.of(block["call_AD"], block.get("pool_size"), block.get("call_likelihood"))


def frequency_blocks(counts: Store, groups: Store) -> Iterator[Frequencies]:
    """The frequencies of all SNPs, in blocks of bounded size."""
    size = min(chunk_snps(counts[name].shape) for name in _COUNTS if name in counts)
    return (read_frequencies(counts, groups, part) for part in slices(counts.snps, size))


class _Rows(StoredArray):
    def __init__(self, whole: StoredArray, snps: NDArray[np.intp]) -> None:
        self._whole, self._snps, self.shape = whole, snps, (len(snps), *whole.shape[1:])

    def __getitem__(self, selection: Any) -> NDArray[Any]:
        rows, *others = np.index_exp[selection]
        return self._whole[self._snps[rows], *others]


class _Concatenation(StoredArray):
    def __init__(self, parts: list[StoredArray]) -> None:
        self._parts, self._limits = parts, np.cumsum([0, *map(len, parts)]).tolist()
        self.shape = (self._limits[-1], *parts[0].shape[1:])

    def __getitem__(self, selection: Any) -> NDArray[Any]:
        """The SNPs are chosen by a slice without a step, or by sorted indices."""
        rows, *others = np.index_exp[selection]
        pieces = []
        for part, first in zip(self._parts, self._limits, strict=False):
            if isinstance(rows, slice):
                start, stop = np.clip(np.array(rows.indices(len(self))[:2]) - first, 0, len(part)).tolist()
                own, size = slice(start, stop), stop - start
            else:
                own = rows[slice(*np.searchsorted(rows, [first, first + len(part)]))] - first
                size = len(own)
            if size:
                pieces.append(part[own, *others])
        return np.concatenate(pieces) if pieces else self._parts[0][:0, *others]
