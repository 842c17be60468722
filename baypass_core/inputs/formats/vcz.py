"""VCF Zarr, as bio2zarr writes it: a folder, or a zip file of one. It is read by the rules for a VCF.

bio2zarr leaves out the chunks that hold only zeros, and zarr reads any absent chunk as zeros. So a chunk is
known to be lost only if the rest of the store shows that it held something else.
"""

import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, is_zipfile

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.storage import LocalStore, ZipStore

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import BLOCK_CELLS, Block, Header, Source
from baypass_core.inputs.formats import vcf_fields, vcf_sites
from baypass_core.inputs.formats.vcf_fields import MISSING, PADDING, Fields, Group
from baypass_core.inputs.formats.vcf_sites import Records
from baypass_core.model.parameters import slices

REQUIRED = ("sample_id", "contig_id", "variant_contig", "variant_position", "variant_allele")
FLAGS = {f"variant_{flag}": flag for flag in vcf_sites.FLAGS}
OPTIONAL = ("variant_id", "variant_quality", "variant_filter", "filter_id", *FLAGS)
CROSS_CHECKS = ("call_genotype_mask", "region_index")
FIELDS = {"GT": "call_genotype"} | {key: f"call_{key}" for key in ("FT", "LEN", *vcf_fields.NUMBERS)}
# A chunk with so many records that name an ALT, and so many samples or all of them, has a carrier.
MANY_RECORDS, MANY_SAMPLES = 100, 10
# For an array, others of the same calls, and which of their values rule out a zero.
EVIDENCE = {
    "call_genotype": {"call_genotype_mask": lambda mask: mask, "call_PL": lambda pl: pl[..., 0] >= 50},
    "call_AD": {"call_DP": lambda depth: depth > 0},
}
# The columns of `region_index` that hold these arrays' largest values. Its first holds the chunk's number.
INDEXED = {"variant_contig": 1, "variant_position": 3}


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, zarr.Array], dict[str, Any]]]:
    if not path.is_dir() and not is_zipfile(path):
        cause = "a VCF Zarr store is a folder or a zip file" if path.exists() else "there is no such store"
        raise InputError(cause, path)
    try:
        with LocalStore(path, read_only=True) if path.is_dir() else ZipStore(path, mode="r") as store:
            with warnings.catch_warnings(action="ignore"):  # about types that other programs may not know
                group = zarr.open_group(store, mode="r", use_consolidated=False)
                found = {
                    name: group.get(name) for name in (*REQUIRED, *OPTIONAL, *CROSS_CHECKS, *FIELDS.values())
                }
            arrays = {name: array for name, array in found.items() if isinstance(array, zarr.Array)}
            if absent := [name for name in REQUIRED if name not in arrays]:
                raise InputError(f"this is not a finished VCF Zarr store: it has no {absent[0]}", path)
            yield arrays, dict(group.attrs)
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, BadZipFile) as error:
        cause = str(getattr(error, "strerror", None) or error)
        raise InputError(f"cannot be read as VCF Zarr: {cause}", path) from None


def read_header(path: Path, known: Collection[str] = ()) -> Header:
    """The samples, and the FORMAT fields that the store has arrays for."""
    with _opened(path) as (arrays, attrs):
        names = np.asarray(arrays["sample_id"][:]).tolist()
    if not names:
        raise InputError("the store has no samples", path)
    fields = frozenset(key for key, name in FIELDS.items() if name in arrays)
    if "LEN" in fields:
        raise InputError(vcf_sites.BLOCKS_NEED_TEXT, path)
    if "LAA" not in fields:  # bio2zarr's own local fields keep only what concerns the called alleles
        fields -= {"LAD", "LPL"}
    lines = [f"##{key}={value}" for key, value in attrs.get("vcf_meta_information", ())]
    meta = attrs.get("vcf_header") or "\n".join(lines)
    return vcf_sites.header_of(names, meta, fields)


def read_blocks(source: Source) -> Iterator[Block]:
    """The populations' counts or likelihoods, in blocks of records."""
    with _opened(source.path) as (arrays, _):
        # A store has each field for all records, so none can be left out because another is there.
        keys = vcf_fields.wanted(source)
        wanted = {key: name for key, name in FIELDS.items() if name in arrays and key in keys}
        check_chunks(source.path, arrays, [*REQUIRED, *OPTIONAL, *wanted.values()])
        yield from vcf_sites.blocks(_batches(arrays, wanted, source), _groups, source)


def _batches(arrays: dict[str, zarr.Array], wanted: dict[str, str], source: Source) -> Iterator[Records]:
    """The store's records, whose `samples` are the fields of their chunk and their place there."""
    contigs = np.asarray(arrays["contig_id"][:])
    is_failure = np.asarray(arrays["filter_id"][:]) != "PASS" if "filter_id" in arrays else False
    for part in slices(arrays["variant_position"].shape[0], arrays["variant_position"].chunks[0]):
        own = {name: np.asarray(array[part]) for name, array in arrays.items() if name.startswith("variant_")}
        fields = {key: np.atleast_3d(np.asarray(arrays[name][part])) for key, name in wanted.items()}
        count = len(own["variant_position"])
        refs, *alts = own["variant_allele"].T.tolist()
        flags = (np.where(own[name], f"{flag};", "") for name, flag in FLAGS.items() if name in own)
        records = Records(
            contigs[own["variant_contig"]].tolist(),
            own["variant_position"].tolist(),
            own.get("variant_id", np.full(count, ".")).tolist(),
            refs,
            [",".join(filter(None, others)) or "." for _, *others in zip(refs, *alts, strict=True)],
            own.get("variant_quality", np.zeros(count)).astype(np.float32).view(np.int32).tolist(),
            (own.get("variant_filter", np.zeros((count, 1), bool)) & is_failure).any(axis=1).tolist(),
            sum(flags, np.full(count, "")).tolist(),
            [(fields, index) for index in range(count)],
        )
        yield from map(records.sliced, slices(count, max(BLOCK_CELLS // source.header.columns, 1)))


def _groups(samples: Sequence[tuple[Fields, int]], alleles: Sequence[int]) -> Iterator[Group]:
    layouts: dict[tuple[int, int], list[int]] = {}
    for index, ((fields, _), count) in enumerate(zip(samples, alleles, strict=True)):
        layouts.setdefault((id(fields), count), []).append(index)
    for (_, count), indices in layouts.items():
        rows = [samples[index][1] for index in indices]
        fields = {key: values[rows] for key, values in samples[indices[0]][0].items()}
        widths = np.array([_widths(key, values) for key, values in fields.items()]).reshape(-1, len(rows))
        distinct, which = np.unique(widths, axis=1, return_inverse=True)
        for number, layout in enumerate(distinct.T):
            alike = which == number
            own = zip(fields.items(), layout, strict=True)
            found = {key: _as_htslib(key, values[alike, :, :width]) for (key, values), width in own if width}
            yield Group(np.array(indices)[alike], count, found)


def _widths(key: str, values: NDArray[Any]) -> NDArray[np.int64]:
    """How many values each record's field had in the VCF; 0 if the record had no such field."""
    if values.dtype.kind not in "if" or key == "GT":
        return np.full(len(values), values.shape[2])
    columns = np.moveaxis(values, -1, 0)
    is_float = values.dtype.kind == "f"
    is_given = np.array([(~np.isnan(column) if is_float else column >= 0).any(axis=1) for column in columns])
    is_used = np.array([(~np.isnan(column) if is_float else column != -2).any(axis=1) for column in columns])
    return is_used.sum(axis=0) * is_given.any(axis=0)


def _as_htslib(key: str, values: NDArray[Any]) -> NDArray[Any]:
    """A field with htslib's codes for missing values and padding, which VCF Zarr writes as −1 and −2."""
    if values.dtype.kind == "f":  # some floats are padded as missing
        padding = np.int32(vcf_fields.FLOAT_PADDING).view(np.float32)
        return np.where(np.isnan(values), padding, values.astype(np.float32))
    if values.dtype.kind != "i":
        return values.astype(np.dtypes.StringDType())
    if key == "GT":
        return values
    spelled = values.astype(np.int32)
    spelled[values == -1], spelled[values == -2] = MISSING, PADDING
    return spelled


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
