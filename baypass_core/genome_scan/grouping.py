"""Dividing the SNPs among the groups of contigs that the config names, those that depart, and the rest."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.inputs import Places
from baypass_core.errors import InputError
from baypass_core.genome_scan.arguments import Settings, observations
from baypass_core.inputs.regions import PlaceFilter
from baypass_core.model.arrays import UNPLACED
from baypass_core.model.parameters import FIT_SNPS, spread
from baypass_core.model.sample_sizes import equivalent_counts
from baypass_core.store import Store
from baypass_core.summary.departing_contigs import departing_contigs

# Fewer SNPs in a group leave its Ω too rough for small p-values.
LEAST_SNPS = 100
# With few populations a SNP says little about drift, so more SNPs are looked at.
DETECTION_CELLS = 2 * 10**6
SNPS_PER_READ = 4096


class Members(NamedTuple):
    """A group before its first pass: the sorted indices of its SNPs, and its pools."""

    name: str
    snps: NDArray[np.intp]
    pool_sizes: NDArray[np.int32]
    is_detected: bool = False


def divide(counts: Store, settings: Settings) -> list[Members]:
    """The groups of a study, after one without a name for the rest of the genome, if any is left."""
    pool_sizes = counts["pool_size"][:]
    if settings["contig_groups"] is False or "variant_position" not in counts:
        return [Members("", np.arange(counts.snps), pool_sizes)]
    names, is_free = counts["contig_id"][:].tolist(), np.ones(counts.snps, bool)
    groups: list[Members] = []
    for name, places, sizes in settings["contig_groups"]:
        snps = _inside(counts, names, Places(**places), f"contig_groups.{name}")
        if not is_free[snps].all():
            other = next(group.name for group in groups if np.isin(group.snps, snps).any())
            raise InputError(
                f"contig_groups: {other} and {name} share SNPs; give one of them exclude_regions"
            )
        is_free[snps] = False
        groups.append(Members(name, snps, np.array(sizes, np.int32)))

    is_given = settings["omega"] is not None
    for contig in [] if is_given else _departing(counts, np.flatnonzero(is_free)):
        snps = np.flatnonzero(is_free & (counts["variant_contig"][:] == contig))
        is_free[snps] = False
        # A named group may cover part of the contig under the contig's name, and files may ignore case.
        is_taken = names[contig].casefold() in {group.name.casefold() for group in groups}
        groups.append(Members(names[contig] + f".{len(groups) + 1}" * is_taken, snps, pool_sizes, True))
    if is_free.any() or is_given:
        groups.insert(0, Members("", np.flatnonzero(is_free), pool_sizes))
    for group in groups if len(groups) > 1 else ():
        if len(group.snps) < LEAST_SNPS:
            raise InputError(
                f"contig_groups: {group.name or 'the rest of the genome'} has {len(group.snps)} kept SNPs, "
                f"but needs {LEAST_SNPS} for its own Ω; join it to another group, or filter it out"
            )
    return groups


def _inside(counts: Store, names: list[str], places: Places, label: str) -> NDArray[np.intp]:
    chosen, contigs = PlaceFilter(places), pl.Series(names)
    chosen.check_names(dict.fromkeys(names), label)
    blocks = counts.blocks(["variant_contig", "variant_position"])
    masks = [
        chosen.keeps(contigs.gather(each["variant_contig"]), each["variant_position"]) for each in blocks
    ]
    return np.flatnonzero(np.concatenate(masks))


def _departing(counts: Store, snps: NDArray[np.intp]) -> list[int]:
    """The contigs whose drift departs, judged from an even sample of the SNPs at these indices."""
    snps = snps[spread(len(snps), max(DETECTION_CELLS // counts["call_AD"].shape[1], FIT_SNPS))]
    snps = snps[counts["variant_position"][snps] != UNPLACED]
    contig, position = counts["variant_contig"][snps], counts["variant_position"][snps]
    if len(np.unique(contig)) < 2:
        return []
    parts = (observations(counts, part)[0] for part in np.array_split(snps, len(snps) // SNPS_PER_READ + 1))
    plain = np.concatenate([equivalent_counts(part["counts"], part["likelihoods"]) for part in parts])
    order = np.lexsort((position, contig))
    return departing_contigs(plain[order], counts["pool_size"][:], contig[order])
