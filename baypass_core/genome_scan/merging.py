"""scan.zarr: the SNPs' results with all that takes the whole genome, such as p-values and q-values."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from baypass_core.genome_scan.arguments import Settings
from baypass_core.genome_scan.views import Subset
from baypass_core.model.arrays import Arrays
from baypass_core.model.parameters import slices
from baypass_core.store import Store, StoreError, Writer, chunk_snps, is_per_snp
from baypass_core.summary.calibration import Calibration, calibrate
from baypass_core.summary.discoveries import QValues
from baypass_core.summary.frequencies import Frequencies
from baypass_core.summary.fst import pairwise_differences, pairwise_fst, snp_fst
from baypass_core.summary.genome import genome_order
from baypass_core.summary.groups import GROUP_ARRAYS, group_numbers
from baypass_core.summary.standardised import genome_scale, scaled
from baypass_core.summary.statistics import NEEDED

FROM_COUNTS = ("row", "variant_contig", "variant_position", "variant_allele", "variant_id")
FROM_FIT = ("omega", "pi_prior", "patterns", "inclusion", "inclusion_sd", "variant_group", *GROUP_ARRAYS)


def write_scan(
    writer: Writer,
    counts: Store,
    fitted: Store,
    observed: Store,
    null: Store,
    settings: Settings,
    progress: Callable[[int], object] = bool,
) -> None:
    """`observed` and `null` hold the results of the real and the null SNPs. `progress` counts SNPs."""
    if observed.snps != counts.snps:
        raise StoreError(f"the chunks hold {observed.snps:,} SNPs, but {counts.path} has {counts.snps:,}")
    numbers = fitted["variant_group"][:] if "variant_group" in fitted else group_numbers(observed)
    null_numbers = group_numbers(null)
    calibrations = [
        calibrate(
            Subset(observed, np.flatnonzero(numbers == number)),
            Subset(null, np.flatnonzero(null_numbers == number)),
            settings["rescale_null"],
        )
        for number in range(numbers.max() + 1)
    ]
    scale = genome_scale(block["standardised"] for block in observed.blocks(["standardised"]))

    writer.attrs["calibration"] = calibrations[0].summary()
    writer.write(counts.read(["sample_id", "pool_size", "contig_id"]) | fitted.read(FROM_FIT))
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
        progress(size)
    for name in p_values:
        _write_q_values(writer, name.removesuffix("_p"))
    if settings["aux"] and "pip" not in observed:
        _write_inclusion(writer, observed, counts, settings["inclusion_prior"], settings["ising"])


def _write_fst(writer: Writer, counts: Store, fitted: Store) -> None:
    differences = np.zeros(1)
    for _, observed in Frequencies.blocks(counts, fitted):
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


def _write_q_values(writer: Writer, kind: str) -> None:
    """Over the SNPs of all groups together. Only one test's p-values are held at a time."""
    stored = writer.written(f"{kind}_p")
    tests = {column: QValues.fit(stored[:, *column]) for column in np.ndindex(stored.shape[1:])}
    for part in slices(len(stored), chunk_snps(stored.shape)):
        p = stored[part]
        q = [steps.of(p[:, *column]) for column, steps in tests.items()]
        writer.append({f"{kind}_q": np.column_stack(q).reshape(p.shape)})


def _write_inclusion(
    writer: Writer, observed: Store, counts: Store, prior: list[float], ising: float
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
