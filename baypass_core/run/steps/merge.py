"""Joining the chunks into scan.zarr, with everything that takes the whole genome."""

import numpy as np
from numpy.typing import NDArray

from baypass_core.findings.fst import pairwise_differences, pairwise_fst, snp_fst
from baypass_core.inference.scaled import genome_scale, scaled
from baypass_core.model.arrays import Arrays
from baypass_core.model.parameters import slices
from baypass_core.pvalues.calibration import Calibration, calibrate
from baypass_core.pvalues.discoveries import QValues, is_testable
from baypass_core.pvalues.statistics import NEEDED
from baypass_core.run.outdir import read_json
from baypass_core.run.progress import Meter, say
from baypass_core.run.steps.scan_chunk import compute, is_sound
from baypass_core.run.task import Task
from baypass_core.stores.arguments import Settings
from baypass_core.stores.genome import genome_order
from baypass_core.stores.groups import GROUP_ARRAYS, group_numbers
from baypass_core.stores.store import Store, StoreError, Writer, chunk_snps, is_per_snp
from baypass_core.stores.views import Joined, Subset, frequency_blocks

FROM_COUNTS = ("row", "variant_contig", "variant_position", "variant_allele", "variant_id")
FROM_FIT = ("omega", "pi_prior", "patterns", "within_replicates", "inclusion", "inclusion_sd")


def run(task: Task) -> None:
    """Write scan.zarr. A chunk that is missing or damaged is computed again first."""
    folder, counts, fitted = task.folder, task.open("counts"), task.open("fit")
    if read_json(folder.split_path).get("fingerprint") != task.fingerprint:
        raise StoreError(f"{folder.split_path} changed during the run; run again")
    parts = {"scan": list[Store](), "null": list[Store]()}
    for chunk in folder.chunks():
        if not is_sound(folder, chunk):
            say(f"{folder.chunk_path(chunk.name)} is missing or damaged, and is computed again")
            compute(folder, chunk, task.threads)
        parts[chunk.stage].append(Store(folder.chunk_path(chunk.name)))
    # The paper's sampler scans as it fits.
    observed, null = Joined(parts["scan"] or [fitted]), Joined(parts["null"])
    with task.store(task.settings["scan_provenance"]) as writer, Meter("Merging", counts.snps) as meter:
        _write_scan(writer, task, observed, null, meter)
    say(f"Merged {counts.snps:,} SNPs, calibrated against {null.snps:,} null SNPs")


def _write_scan(writer: Writer, task: Task, observed: Store, null: Store, meter: Meter) -> None:
    """`observed` and `null` hold the results of the real and the null SNPs."""
    counts, fitted, settings = task.open("counts"), task.open("fit"), task.settings
    if observed.snps != counts.snps:
        raise StoreError(f"the chunks hold {observed.snps:,} SNPs, but {counts.path} has {counts.snps:,}")
    numbers = fitted["variant_group"][:] if "variant_group" in fitted else group_numbers(observed)
    null_numbers = group_numbers(null)
    weights, patterns = fitted["linkage_weight"][:], len(fitted["patterns"]) if "patterns" in fitted else 0
    calibrations = [
        calibrate(
            Subset(observed, np.flatnonzero(numbers == number)),
            Subset(null, np.flatnonzero(null_numbers == number)),
            weights[numbers == number] if settings["rescale_null"] else None,
            patterns,
            replicated=bool(settings["replicates"]),
        )
        for number in range(numbers.max() + 1)
    ]
    scale = genome_scale(block["standardised"] for block in observed.blocks(["standardised"]))

    writer.attrs["calibration"] = calibrations[0].summary()
    writer.write(
        counts.read(["sample_id", "pool_size", "contig_id"])
        | fitted.read([*FROM_FIT, "variant_group", *GROUP_ARRAYS])
    )
    writer.write({label: names for label, names in settings["names"].items() if names})
    for block in counts.blocks(FROM_COUNTS):
        writer.append(block)
    _write_fst(writer, counts, fitted)
    start = 0
    for block in observed.blocks(filter(is_per_snp, observed)):
        size = len(block["standardised"])
        p_values = _p_values(block, numbers[start : start + size], calibrations)
        writer.append(block | p_values | scaled(block["standardised"], scale, settings["contrasts"]))
        start += size
        meter.advance(size)
    testable = is_testable(observed)
    for name in p_values:
        _write_q_values(writer, name.removesuffix("_p"), testable)
    if settings["aux"] and "pip" not in observed:
        _write_inclusion(writer, observed, counts, settings)


def _write_fst(writer: Writer, counts: Store, fitted: Store) -> None:
    differences = np.zeros(1)
    for observed in frequency_blocks(counts, fitted):
        writer.append({"fst": snp_fst(observed)})
        differences = differences + pairwise_differences(observed)
    writer.write({"pairwise_fst": pairwise_fst(differences)})


def _p_values(block: Arrays, numbers: NDArray, calibrations: list[Calibration]) -> Arrays:
    """Each SNP's p-values, from its own group's null."""
    found: Arrays = {}
    for number in np.unique(numbers):
        own = numbers == number
        arrays = calibrations[number].p_values({name: block[name][own] for name in NEEDED if name in block})
        for name, values in arrays.items():
            found.setdefault(name, np.empty((len(own), *values.shape[1:])))[own] = values
    return found


def _write_q_values(writer: Writer, kind: str, testable: NDArray[np.bool_]) -> None:
    """Over the testable SNPs of all groups together. Only one test's p-values are held at a time."""
    stored = writer.written(f"{kind}_p")
    tests = {column: QValues.fit(stored[:, *column][testable]) for column in np.ndindex(stored.shape[1:])}
    for part in slices(len(stored), chunk_snps(stored.shape)):
        p = stored[part]
        q = [steps.of(p[:, *column]) for column, steps in tests.items()]
        writer.append({f"{kind}_q": np.column_stack(q).reshape(p.shape)})


def _write_inclusion(writer: Writer, observed: Store, counts: Store, settings: Settings) -> None:
    """The AUX model, one covariate at a time over the whole genome."""
    from baypass_core.inference.aux import inclusion_arrays

    order, contigs = genome_order(counts) if settings["ising"] else (slice(None), None)
    options = {"prior": settings["inclusion_prior"], "ising": settings["ising"], "contigs": contigs}
    rates = []
    for column, found in enumerate(inclusion_arrays(observed, order, **options)):
        for name in ("pip", "pip_odds_db"):
            writer.write_column(name, column, found.pop(name), len(settings["names"]["covariate_id"]))
        rates.append(found)
    writer.write({name: [each[name] for each in rates] for name in rates[0]})
