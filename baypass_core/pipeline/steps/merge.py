"""Joining the chunks into scan.zarr, with everything that takes the whole genome."""

import numpy as np

from baypass_core.outdir.folder import read_json
from baypass_core.pipeline.chunks import compute, is_sound
from baypass_core.pipeline.joined import Joined
from baypass_core.pipeline.progress import Meter, say
from baypass_core.pipeline.task import Task
from baypass_core.store import Store, StoreError, Writer
from baypass_core.summary.calibration import calibrate
from baypass_core.summary.genome import genome_order
from baypass_core.summary.standardised import genome_scale, scaled

FROM_COUNTS = ("row", "variant_contig", "variant_position", "variant_allele", "variant_id")


def run(task: Task) -> None:
    settings, counts, fitted = task.settings, task.open("counts"), task.open("fit")
    parts = _sound_chunks(task)
    # The paper's sampler scans as it fits.
    observed, null = Joined(parts["scan"] or [fitted]), Joined(parts["null"])
    if observed.snps != counts.snps:
        raise StoreError(f"the chunks hold {observed.snps:,} SNPs, but {counts.path} has {counts.snps:,}")
    calibration = calibrate(observed, null, settings["rescale_null"])
    scale = genome_scale(block["standardised"] for block in observed.blocks(["standardised"]))

    attrs = settings["scan_provenance"] | {"calibration": calibration.summary()}
    with task.store(attrs) as writer, Meter("Merging", counts.snps) as meter:
        writer.write(counts.read(["sample_id", "pool_size", "contig_id"]))
        writer.write(fitted.read(["omega", "pi_prior", "patterns", "inclusion", "inclusion_sd"]))
        writer.write({label: names for label, names in settings["names"].items() if names})
        for block in counts.blocks(FROM_COUNTS):
            writer.append(block)
        for block in observed.blocks(observed.names):
            writer.append(
                block
                | calibration.significance(block)
                | scaled(block["standardised"], scale, settings["contrasts"])
            )
            meter.advance(len(block["standardised"]))
        if settings["aux"] and "pip" not in observed:
            _write_inclusion(writer, observed, counts, settings["inclusion_prior"], settings["ising"])
    say(f"Merged {counts.snps:,} SNPs, calibrated against {null.snps:,} null SNPs")


def _sound_chunks(task: Task) -> dict[str, list[Store]]:
    """Every chunk's result. One that was lost or damaged after its job had finished is computed again."""
    folder, parts = task.folder, {"scan": list[Store](), "null": list[Store]()}
    if read_json(folder.split_path).get("fingerprint") != task.fingerprint:
        raise StoreError(f"{folder.split_path} changed during the run; run again")
    for chunk in folder.chunks():
        path = folder.chunk_path(chunk.name)
        if not is_sound(folder, chunk):
            say(f"{path} is missing or damaged, and is computed again")
            compute(folder, chunk, task.threads)
        parts[chunk.stage].append(Store(path))
    return parts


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
