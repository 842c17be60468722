"""Whether a VCF Zarr store has lost a chunk.

bio2zarr leaves out the chunks that hold only zeros, and zarr reads any absent chunk as zeros. So a chunk is
known to be lost only if the rest of the store shows that it held something else.
"""

import zipfile
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

import numpy as np
import zarr

from baypass_core.errors import InputError
from baypass_core.model.parameters import slices

# A chunk with so many records that name an ALT, and so many samples or all of them, has a carrier.
MANY_RECORDS, MANY_SAMPLES = 100, 10
# For an array, others of the same calls, and which of their values rule out a zero.
EVIDENCE = {
    "call_genotype": {"call_genotype_mask": lambda mask: mask, "call_PL": lambda pl: pl[..., 0] >= 50},
    "call_AD": {"call_DP": lambda depth: depth > 0},
}
# The columns of `region_index` that hold these arrays' largest values. Its first holds the chunk's number.
INDEXED = {"variant_contig": 1, "variant_position": 3}


def check_chunks(path: Path, arrays: Mapping[str, zarr.Array], names: Iterable[str]) -> None:
    """Refuse the store at `path` if one of the named arrays has lost a chunk."""
    root = path if path.is_dir() else zipfile.Path(path)
    for name in filter(arrays.__contains__, names):
        array, axes = arrays[name], 1 + name.startswith("call_")
        sizes = zip(array.shape[:axes], array.shards or array.chunks, strict=False)
        for chunk in product(*(enumerate(slices(*size)) for size in sizes)):
            index, place = zip(*chunk, strict=True)
            key = f"{name}/{array.metadata.encode_chunk_key(index + (0,) * (array.ndim - axes))}"
            if not (root / key).exists() and _held_data(name, index[0], place, arrays):
                raise InputError(f"the store has lost its chunk {key}; copy or convert it again", path)


def _held_data(name: str, number: int, place: tuple[slice, ...], arrays: Mapping[str, zarr.Array]) -> bool:
    if arrays[name].dtype.kind not in "biuf":  # missing text is written as "."
        return True
    if name in INDEXED and "region_index" in arrays:
        regions = np.asarray(arrays["region_index"][:])
        return bool(regions[regions[:, 0] == number, INDEXED[name]].any())
    if not name.startswith("call_"):
        return False
    alts = np.asarray(arrays["variant_allele"][place[0]])[:, 1:]
    has_alt = np.isin(alts, list("ACGT")).any(axis=1)
    samples = range(arrays[name].shape[1])
    if has_alt.sum() >= MANY_RECORDS and len(samples[place[1]]) >= min(MANY_SAMPLES, len(samples)):
        return True
    others = EVIDENCE.get(name, {}).items()
    return any(rules_out(arrays[other][place]).any() for other, rules_out in others if other in arrays)
