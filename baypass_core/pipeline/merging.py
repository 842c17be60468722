"""Joining the chunks into scan.zarr, with everything that takes the whole genome."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core import store
from baypass_core.pipeline.calibrating import calibrate
from baypass_core.pipeline.folder import Folder, Recipe
from baypass_core.pipeline.progress import say
from baypass_core.pipeline.scanning import compute, is_sound
from baypass_core.store import Store, StoreError, Writer, is_per_snp
from baypass_core.summary.settings import SummarySettings
from baypass_core.summary.standardised import Scale, c2_st, genome_scale, xtx_st

FROM_COUNTS = ("row", "variant_contig", "variant_position", "variant_allele")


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


def merge(folder: Folder, threads: int) -> None:
    recipe = folder.recipe("merge")
    counts, fitted = folder.open("import", recipe), folder.open("fit", recipe)
    parts = _sound_chunks(folder, threads)
    # The paper's sampler scans as it fits.
    observed, null = Joined(parts["scan"] or [fitted]), Joined(parts["null"])
    if observed.snps != counts.snps:
        raise StoreError(f"the chunks hold {observed.snps:,} SNPs, but {counts.path} has {counts.snps:,}")
    calibration = calibrate(observed, null, SummarySettings.model_validate(recipe["calibration"]))
    scale = genome_scale(block["standardised"] for block in observed.blocks(["standardised"]))

    attrs = recipe["provenance"] | {
        "fingerprint": recipe["fingerprint"],
        "calibration": calibration.summary(),
    }
    with store.create(folder.store_path("merge"), attrs) as writer:
        writer.write(counts.read(["sample_id", "pool_size", "contig_id"]))
        writer.write(fitted.read(["omega", "pi_prior", "inclusion", "inclusion_sd"]))
        writer.write({label: names for label, names in recipe["names"].items() if names})
        for block in counts.blocks(FROM_COUNTS):
            writer.append(block)
        for block in observed.blocks(observed.names):
            writer.append(block | calibration.significance(block) | _scaled(block, scale, recipe))
        if recipe["aux"] and "pip" not in observed:
            _write_inclusion(writer, observed, counts, **recipe["aux"])
    say(f"Merged {counts.snps:,} SNPs, calibrated against {null.snps:,} null SNPs")


def _sound_chunks(folder: Folder, threads: int) -> dict[str, list[Store]]:
    """Every chunk's result. One that was lost or damaged after its job had finished is computed again."""
    parts: dict[str, list[Store]] = {"scan": [], "null": []}
    for chunk in folder.chunks():
        path = folder.chunk_path(chunk)
        if not is_sound(folder, chunk):
            say(f"{path} is missing or damaged, and is computed again")
            store.remove(path)
            compute(folder.root, chunk, threads)
        parts[chunk.stage].append(Store(path))
    return parts


def _scaled(block: dict[str, NDArray[Any]], scale: Scale, recipe: Recipe) -> dict[str, NDArray[Any]]:
    scaled = {"xtx_st": xtx_st(block["standardised"], scale)}
    if recipe["contrasts"] is not None:
        scaled["c2_st"] = c2_st(block["standardised"], scale, recipe["contrasts"])
    return scaled


def _write_inclusion(
    writer: Writer, observed: Joined, counts: Store, prior: list[float], ising: float
) -> None:
    """The AUX model, one covariate at a time over the whole genome."""
    from baypass_core.inference.aux import inclusion

    evidence = observed["joint_bf_db" if "joint_bf_db" in observed else "bf_db"]
    order, contigs = genome_order(counts) if ising else (slice(None), None)
    rates = []
    for column in range(evidence.shape[1]):
        found = inclusion(
            evidence[:, column][order], prior=(prior[0], prior[1]), ising=ising, contigs=contigs
        )
        for name, in_order in (("pip", found.pip), ("pip_odds_db", found.odds_db)):
            values = np.empty_like(in_order)
            values[order] = in_order
            writer.write_column(name, column, values, evidence.shape[1])
        rates.append((found.mean, found.sd))
    writer.write(dict(zip(("inclusion", "inclusion_sd"), np.transpose(rates), strict=True)))


def genome_order(counts: Store) -> tuple[Any, NDArray[np.int32] | None]:
    """What sorts the SNPs along their contigs, if they have any, and the contigs so sorted."""
    if "variant_position" not in counts:
        return slice(None), None
    contigs = counts["variant_contig"][:]
    order = np.lexsort((counts["variant_position"][:], contigs))
    return order, contigs[order]
