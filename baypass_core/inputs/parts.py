"""A part: a store with those sites of one genotype file that may be kept."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from baypass_core.inputs.blocks import Block, Reason, Source
from baypass_core.inputs.filters.missingness import Missingness
from baypass_core.model.arrays import NO_ID, Arrays, widened
from baypass_core.stores import store


def write_part(blocks: Iterable[Block], source: Source, path: Path) -> None:
    """Store the blocks' kept sites, with what was found about the whole file as attributes."""
    tally = np.zeros(len(Reason), np.int64)
    contigs: dict[str, int] = {}
    missing, found = Missingness(), {"is_pileup": source.header.is_pileup, "fault": "", "note": ""}
    stacked: list[int] = []
    paralogues: Counter[str] = Counter()
    with store.create(path) as writer:
        for block in blocks:
            stacked += [int(tally.sum()) + 1 + index for index in block.stacked]
            if block.contigs is not None:
                paralogues.update(block.contigs.filter(block.reasons == Reason.PARALOGUE))
            arrays = _kept_arrays(block, first_row=int(tally.sum()) + 1, contigs=contigs)
            if len(arrays["row"]):
                writer.append(arrays)
            tally += np.bincount(block.reasons, minlength=len(Reason))
            missing.add_block(block, source)
            found = {name: first or getattr(block, name) for name, first in found.items()}
        writer.write({"contig_id": list(contigs)})
        writer.attrs |= found | {"tally": tally.tolist(), "missing": missing.counts}
        writer.attrs |= {"stacked": stacked, "paralogues": dict(paralogues)}


def _kept_arrays(block: Block, first_row: int, contigs: dict[str, int]) -> Arrays:
    arrays = {
        "row": first_row + np.arange(len(block.counts)),
        "call_AD": block.counts,
        "call_likelihood": block.likelihoods,
        "variant_position": block.positions,
        "variant_id": block.ids,
    }
    if block.alleles is not None and block.alleles.dtype == "U1":  # numbers are much faster to store
        arrays["allele_code"] = np.ascontiguousarray(block.alleles).view(np.int32)
    else:
        arrays["variant_allele"] = block.alleles
    if block.contigs is not None:
        lengths, names = block.contigs.rle().struct.unnest()
        codes = np.array([contigs.setdefault(name, len(contigs)) for name in names.to_list()], np.int32)
        arrays["variant_contig"] = codes.repeat(lengths.to_numpy())
    kept = block.reasons == Reason.KEPT if block.reasons.any() else slice(None)
    return {name: values[kept] for name, values in arrays.items() if values is not None}


class Parts:
    """Parts read as if they came from one file. `tally` counts their records by Reason."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.stores = [store.Store(path) for path in paths]
        self._names = [part["contig_id"][:].tolist() for part in self.stores]
        distinct = dict.fromkeys(name for names in self._names for name in names)
        self.contigs = {name: code for code, name in enumerate(distinct)}
        self.tally = np.sum([part.attrs["tally"] for part in self.stores], axis=0)
        self.is_pileup = any(part.attrs["is_pileup"] for part in self.stores)
        self.missing = Missingness()
        # The rows of stacked mutations, and how many paralogues each contig had.
        self.stacked: list[int] = []
        self.paralogues: Counter[str] = Counter()
        records = 0
        for part in self.stores:
            self.missing.add(part.attrs["missing"])
            self.stacked += [records + row for row in part.attrs["stacked"]]
            self.paralogues.update(part.attrs["paralogues"])
            records += sum(part.attrs["tally"])
        self.arrays = {name for part in self.stores for name in part if store.is_per_snp(name)}
        widths = (part["call_likelihood"].shape[2] for part in self.stores if "call_likelihood" in part)
        self._copies = max(widths, default=0)

    def blocks(self, names: Iterable[str]) -> Iterator[Arrays]:
        """Blocks of these per-SNP arrays, as the counts store holds them."""
        names, records = list(names), 0
        stored = {*names, "allele_code"} if "variant_allele" in names else names
        for part, contigs in zip(self.stores, self._names, strict=True):
            codes = np.array([self.contigs[name] for name in contigs], np.int32)
            for block in part.blocks(stored) if "row" in part else ():
                if "row" in block:
                    block["row"] += records
                if "variant_contig" in block:
                    block["variant_contig"] = codes[block["variant_contig"]]
                if "allele_code" in block:
                    block["variant_allele"] = np.ascontiguousarray(block.pop("allele_code")).view("U1")
                if "call_likelihood" in block:
                    block["call_likelihood"] = widened(block["call_likelihood"], self._copies)
                if "variant_id" in names and "variant_id" not in block:
                    block["variant_id"] = np.full(len(block["row"]), NO_ID)
                yield block
            records += sum(part.attrs["tally"])
