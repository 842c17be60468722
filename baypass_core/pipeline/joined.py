"""The chunks' stores, read as one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core import store
from baypass_core.store import Store, is_per_snp


class Joined:
    """Chunks end to end, for steps that read one column of the whole genome at a time."""

    def __init__(self, parts: list[Store]) -> None:
        self._parts = parts
        self.names = [name for name in parts[0] if is_per_snp(name)]
        self.snps = sum(part.snps for part in parts)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> "_JoinedArray":
        return _JoinedArray([part[name] for part in self._parts])

    def blocks(self, names: list[str]) -> Iterator[dict[str, NDArray[Any]]]:
        """Blocks whose limits owe nothing to the chunks', so that sums over them have the same digits."""
        size = min(store.chunk_snps(self[name].shape) for name in names)
        waiting: list[dict[str, NDArray[Any]]] = []
        for part in self._parts:
            for block in part.blocks(names):
                waiting.append(block)
                if sum(len(piece[names[0]]) for piece in waiting) >= size:
                    whole = _concatenated(waiting)
                    yield {name: values[:size] for name, values in whole.items()}
                    waiting = [{name: values[size:] for name, values in whole.items()}]
        if self.snps % size:
            yield _concatenated(waiting)


def _concatenated(blocks: list[dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


class _JoinedArray:
    def __init__(self, parts: list[store.StoredArray]) -> None:
        self._parts = parts
        self.shape = (sum(map(len, parts)), *parts[0].shape[1:])

    def __getitem__(self, columns: Any) -> NDArray[Any]:
        """Only `[:]` and `[:, k]` make sense."""
        return np.concatenate([part[columns] for part in self._parts])
