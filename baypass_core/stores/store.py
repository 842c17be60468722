"""zarr stores that are whole or absent, and that never read damage as data.

    with store.create("counts.zarr", attrs={...}) as writer:
        writer.write({"sample_id": names})
        for block in blocks:
            writer.append({"row": block.rows, "call_AD": block.counts})

    counts = store.Store("counts.zarr")
    counts["call_AD"][1000:2000]

Names, dimensions and types come from `model.arrays`. Left to itself zarr reads a lost chunk as zeros, wraps
numbers that overflow and keeps no checksum; this module closes those three gaps.
"""

import math
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numcodecs import BitRound
from numpy.typing import ArrayLike, NDArray
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import LocalStore

from baypass_core import __version__
from baypass_core.errors import UserError
from baypass_core.files import published
from baypass_core.model.arrays import ARRAYS, UNPLACED, stacked
from baypass_core.model.parameters import slices

# 2: variant_id, and a position of −1 for an unplaced SNP.
FORMAT_VERSION = 2
# For each earlier version, what turns an array's values into those of the next. Stores are migrated as they
# are read, and never rewritten. An added array needs no entry, as readers ask whether it is there.
MIGRATIONS: dict[int, dict[str, Callable[[NDArray[Any]], NDArray[Any]]]] = {
    1: {"variant_position": lambda positions: np.where(positions > 0, positions, UNPLACED)},
}

CHUNK_VALUES = 2**21
MAX_CHUNK_SNPS = 2**16
# Genome-wide steps take one covariate or contrast at a time, and should not have to decode all the others.
# So a chunk has only as many of them as fill this many values, up to the second number.
FEW_VALUES, CHUNK_COLUMNS = 2**17, 8
# Results for each SNP and population, covariate or contrast are nearly all of a store. They keep this many
# bits after the point, or about four digits, which is more than their Monte Carlo errors leave. SDs and
# standard errors are good to a few per cent at best, and keep about two.
KEPT_BITS, KEPT_BITS_OF_ERRORS = 12, 6


class StoreError(UserError):
    """A store is missing or damaged."""


class FormatError(UserError):
    """A store comes from a version of the product that this one cannot read."""


def is_per_snp(name: str) -> bool:
    """Whether the array of this name has a row for each SNP."""
    return ARRAYS[name].dimensions[0] == "variants"


def power_of_two_below(limit: int) -> int:
    """The greatest power of two that is at most `limit`, and at least 1."""
    return 2 ** (max(limit, 1).bit_length() - 1)


def chunk_snps(shape: tuple[int, ...]) -> int:
    """The most SNPs in a chunk of an array of this shape: a power of two, so that all arrays line up."""
    return min(power_of_two_below(CHUNK_VALUES // max(math.prod(shape[1:]), 1)), MAX_CHUNK_SNPS)


def _typed(name: str, values: ArrayLike) -> NDArray[Any]:
    if ARRAYS[name].dtype == "str":
        return np.asarray(
            values, dtype=np.dtypes.StringDType(), order="C"
        )  # zarr scrambles text in any other
    given = np.asarray(values)
    typed = given.astype(ARRAYS[name].dtype, copy=False)
    if typed.dtype.kind == "i" and typed is not given and not np.array_equal(typed, given):
        raise StoreError(f"{name} holds a value that does not fit its type, {typed.dtype}")
    if typed.dtype.kind == "f" and typed.ndim == 2 and is_per_snp(name):
        bits = KEPT_BITS_OF_ERRORS if name.endswith(("_sd", "_mcse")) else KEPT_BITS
        return BitRound(bits).encode(typed).view(typed.dtype)
    return typed


class Writer:
    """Fills a new store. `attrs` may be added to until the store is published."""

    def __init__(self, path: Path, attrs: Mapping[str, Any]) -> None:
        self._path, self.attrs = path, dict(attrs)
        self._group = zarr.open_group(path, mode="w-", zarr_format=3)
        self._arrays: dict[str, zarr.Array] = {}
        self._waiting: dict[str, list[NDArray[Any]]] = {}

    def write(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Store whole arrays."""
        for name, given in arrays.items():
            values = _typed(name, given)
            self._create(name, values.shape)[...] = values

    def write_column(self, name: str, column: int, values: NDArray[Any], columns: int) -> None:
        """Store one covariate's values for all SNPs."""
        if name not in self._arrays:
            self._create(name, (len(values), columns))
        self._arrays[name][:, column] = _typed(name, values)

    def append(self, block: Mapping[str, ArrayLike]) -> None:
        """Add SNPs to per-SNP arrays, in blocks of any size. The block must not be changed afterwards."""
        for name, given in block.items():
            values = _typed(name, given)
            waiting = self._waiting.setdefault(name, [])
            waiting.append(values)
            size = self._arrays[name].chunks[0] if name in self._arrays else chunk_snps(values.shape)
            count = sum(map(len, waiting))
            # A write costs as much as a narrow chunk does, so those go several at a time.
            if count >= size * (1 if values.ndim > 1 else 4):
                self._flush(name, count - count % size)

    def written(self, name: str) -> "StoredArray":
        """An array as it has been appended so far."""
        self._flush(name)
        return StoredArray(self._arrays[name], self._path, FORMAT_VERSION)

    def copy(self, other: "Store", names: Iterable[str]) -> None:
        """Take whole arrays from another store as they lie on disk, with their checksums."""
        for name in names:
            shutil.copytree(other.path / name, self._path / name)
            self._arrays[name] = zarr.open_array(self._path / name, mode="r")

    def _flush(self, name: str, count: int | None = None) -> None:
        pieces = self._waiting[name]
        values = stacked(pieces) if len(pieces) > 1 else pieces[0]
        ready = values[:count]
        self._waiting[name] = [values[len(ready) :]]
        if (array := self._arrays.get(name)) is None:
            self.write({name: ready})
        elif len(ready):
            if array.shape[1:] != ready.shape[1:]:  # likelihoods are as wide as their block needs
                before = array.shape[2]
                array.resize((array.shape[0], *ready.shape[1:]))
                array[:, :, before:] = np.nan
            array.append(ready)

    def _create(self, name: str, shape: tuple[int, ...]) -> zarr.Array:
        layout = ARRAYS[name]
        chunks = [max(size, 1) for size in shape]
        if is_per_snp(name):
            chunks[0] = min(chunks[0], chunk_snps(shape))
            if layout.dimensions[-1] in ("covariates", "contrasts"):
                chunks[-1] = min(chunks[-1], FEW_VALUES // chunks[0], CHUNK_COLUMNS)
        self._arrays[name] = self._group.create_array(
            name,
            shape=shape,
            chunks=tuple(chunks),
            dtype=str if layout.dtype == "str" else layout.dtype,
            dimension_names=layout.dimensions,
            attributes={"description": layout.meaning},
            compressors=[BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec()],
            # Other readers fill a lost chunk with this, and must not take it for data.
            fill_value={"i": -1, "f": np.nan, "s": ""}[layout.dtype[0]],
            chunk_key_encoding={"name": "default", "separator": "."},
            config={"write_empty_chunks": True},
        )
        return self._arrays[name]

    def _finish(self) -> None:
        for name in self._waiting:
            self._flush(name)
        lengths = {name: array.shape[0] for name, array in self._arrays.items() if is_per_snp(name)}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"per-SNP arrays differ in length: {lengths}")
        self._group.update_attributes(self.attrs | {"format_version": FORMAT_VERSION, "version": __version__})
        with warnings.catch_warnings():
            # xarray looks for consolidated metadata, which zarr says is not yet in its specification.
            warnings.filterwarnings("ignore", "Consolidated metadata")
            zarr.consolidate_metadata(self._group.store)


@contextmanager
def create(path: str | PathLike[str], attrs: Mapping[str, Any] | None = None) -> Iterator[Writer]:
    """Write a store, which appears at `path` when the block ends without an error."""
    with published(path) as draft:
        writer = Writer(draft, attrs or {})
        yield writer
        writer._finish()


class _WholeStore(LocalStore):
    """Every chunk is written, so one that is not found has been lost."""

    async def get(self, key: str, *args: Any, **kwargs: Any) -> Any:
        return _found(key, await super().get(key, *args, **kwargs))

    def get_sync(self, key: str, *args: Any, **kwargs: Any) -> Any:
        """Later versions of zarr can be set to read by this instead."""
        parent: Any = super()
        return _found(key, parent.get_sync(key, *args, **kwargs))


def _found(key: str, value: Any) -> Any:
    if value is None and "/c." in key:
        raise FileNotFoundError(f"its chunk {key} is missing")
    return value


class StoredArray:
    """Reads like a numpy array: by slices, and by one array of indices per dimension."""

    def __init__(self, array: zarr.Array, store: Path, version: int) -> None:
        self._array, self._store = array, store
        later = (MIGRATIONS[step] for step in range(version, FORMAT_VERSION))
        self._migrations = [changes[array.basename] for changes in later if array.basename in changes]
        self.shape: tuple[int, ...] = array.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, selection: Any) -> NDArray[Any]:
        try:
            values = np.asarray(self._array.oindex[selection])
        except (FileNotFoundError, ValueError) as error:
            raise StoreError(
                f"{self._store} is damaged in {self._array.basename}: {error}. Delete it and run again."
            ) from error
        for migrate in self._migrations:
            values = migrate(values)
        return values


class Store:
    """A finished store, opened for reading."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        try:
            store = _WholeStore(self.path, read_only=True)
            group = zarr.open_group(store, mode="r", zarr_format=3, use_consolidated=True)
            arrays = dict(group.arrays())
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise StoreError(f"{path} is not a finished store. Delete it and run again.") from error
        self.attrs: dict[str, Any] = dict(group.attrs)
        version = self.attrs.get("format_version", 0)
        if version not in (*MIGRATIONS, FORMAT_VERSION):
            raise FormatError(
                f"{path} has format version {version}, but baypass-scan {__version__} reads only "
                f"versions 1 to {FORMAT_VERSION}. Delete it, or choose another outdir."
            )
        self._arrays = {name: StoredArray(array, self.path, version) for name, array in arrays.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> StoredArray:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        """The arrays' names, in the order of the registry."""
        return (name for name in ARRAYS if name in self)

    @property
    def snps(self) -> int:
        return next(len(self[name]) for name in self if is_per_snp(name))

    def read(self, names: Iterable[str], snps: Any = slice(None)) -> dict[str, NDArray[Any]]:
        """Those of the named arrays that are stored; the per-SNP ones at a slice or at sorted indices."""
        return {name: self[name][snps if is_per_snp(name) else ...] for name in names if name in self}

    def blocks(self, names: Iterable[str]) -> Iterator[dict[str, NDArray[Any]]]:
        """Stream those of the named per-SNP arrays that are stored, in blocks of bounded size."""
        present = [name for name in names if name in self]
        size = min(chunk_snps(self[name].shape) for name in present)

        def pieces(array: StoredArray) -> Iterator[NDArray[Any]]:
            """A narrow array has longer chunks, and each should be decoded only once."""
            for chunk in slices(len(array), chunk_snps(array.shape)):
                values = array[chunk]
                yield from (values[part] for part in slices(len(values), size))

        streams = (pieces(self[name]) for name in present)
        return (dict(zip(present, arrays, strict=True)) for arrays in zip(*streams, strict=True))

    def verify(self) -> None:
        """Raise unless every chunk is there and matches its checksum."""
        for name in self:
            if is_per_snp(name):
                for _ in self.blocks([name]):
                    pass
            else:
                self[name][...]
