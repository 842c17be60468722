"""A part: the sites of one genotype file that may be kept, as a zip file with an entry per block.

A part is written and read once, in order, so it needs none of zarr's indexing. Zip checksums each entry.
"""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core import store
from baypass_core.files import published
from baypass_core.inputs.blocks import Block, Reason
from baypass_core.inputs.likelihoods import widened

Arrays = dict[str, NDArray[Any]]


def write_part(blocks: Iterable[Block], path: Path) -> None:
    tally = np.zeros(len(Reason), np.int64)
    contigs: dict[str, int] = {}
    entries: list[list[str]] = []
    copies = 0
    with published(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for block in blocks:
            arrays = _kept_arrays(block, first_row=int(tally.sum()) + 1, contigs=contigs)
            tally += np.bincount(block.reasons, minlength=len(Reason))
            if block.likelihoods is not None:
                copies = max(copies, block.likelihoods.shape[2])
            if len(arrays["row"]):
                with archive.open(str(len(entries)), "w", force_zip64=True) as entry:
                    for values in arrays.values():
                        np.save(entry, values, allow_pickle=False)
                entries.append(list(arrays))
        summary = {"tally": tally.tolist(), "contigs": list(contigs), "entries": entries, "copies": copies}
        archive.writestr("summary", json.dumps(summary))


def _kept_arrays(block: Block, first_row: int, contigs: dict[str, int]) -> Arrays:
    kept = np.flatnonzero(block.reasons == Reason.KEPT)
    counts = block.counts.take(kept, axis=0)
    arrays = {"row": first_row + kept, "call_AD": counts.astype(np.min_scalar_type(counts.max(initial=0)))}
    if block.contigs is not None and block.positions is not None:
        present = block.contigs.unique(maintain_order=True)
        codes = [contigs.setdefault(name, len(contigs)) for name in present]
        arrays["variant_contig"] = block.contigs.replace_strict(present, codes).to_numpy()[kept]
        arrays["variant_position"] = block.positions[kept]
    if block.alleles is not None:
        arrays["variant_allele"] = alleles = block.alleles[kept]
        if alleles.dtype == object:  # in an array of strings, one long allele would widen all the others
            arrays["variant_allele"] = np.frombuffer("\n".join(alleles.flat).encode(), np.uint8)
    if block.likelihoods is not None:
        arrays["call_likelihood"] = block.likelihoods[kept]
    return arrays


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except zipfile.BadZipFile as error:
        raise store.StoreError(f"{path} is damaged: {error}. Delete it and run again.") from error


class Parts:
    """Parts read as if they came from one file. `tally` counts their records by Reason."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._summaries = {}
        for path in paths:
            with _opened(path) as archive:
                self._summaries[path] = json.loads(archive.read("summary"))
        summaries = self._summaries.values()
        names = dict.fromkeys(name for summary in summaries for name in summary["contigs"])
        self.contigs = {name: code for code, name in enumerate(names)}
        self.tally = np.sum([summary["tally"] for summary in summaries], axis=0)
        self._copies = max(summary["copies"] for summary in summaries)

    def blocks(self) -> Iterator[Arrays]:
        """Blocks of the counts store's per-SNP arrays."""
        records = 0
        for path, summary in self._summaries.items():
            codes = np.array([self.contigs[name] for name in summary["contigs"]])
            with _opened(path) as archive:
                for number, names in enumerate(summary["entries"]):
                    entry = io.BytesIO(archive.read(str(number)))
                    yield self._restored({name: np.load(entry) for name in names}, records, codes)
            records += sum(summary["tally"])

    def _restored(self, block: Arrays, records_before: int, codes: NDArray[np.int64]) -> Arrays:
        block["row"] += records_before
        block["call_AD"] = block["call_AD"].astype(np.int32)
        if "variant_contig" in block:
            block["variant_contig"] = codes[block["variant_contig"]]
        if "variant_allele" in block and block["variant_allele"].ndim == 1:
            alleles = block["variant_allele"].tobytes().decode().split("\n")
            block["variant_allele"] = np.array(alleles, np.dtypes.StringDType()).reshape(-1, 2)
        if "call_likelihood" in block:
            block["call_likelihood"] = widened(block["call_likelihood"], self._copies)
        return block
