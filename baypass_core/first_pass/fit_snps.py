"""The choice of SNPs for the first pass."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.inputs import FitSnps
from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Reason
from baypass_core.inputs.filters.regions import PlaceFilter
from baypass_core.inputs.filters.rules import AlleleRules, depth_reasons, keeps_alleles
from baypass_core.model.arrays import UNPLACED, Arrays
from baypass_core.model.parameters import spread
from baypass_core.stores import store


def choose_fit_snps(counts: store.Store, wanted: FitSnps) -> NDArray[np.int64]:
    """Sorted indices into `counts` of the SNPs for the first pass."""
    if wanted.model_dump(exclude={"count"}, exclude_defaults=True) == {}:
        return spread(counts.snps, wanted.count)
    places, rules = PlaceFilter(wanted), AlleleRules(min_maf=wanted.min_maf)
    if wanted.needs_positions:
        names = pl.Series(counts["contig_id"][:].tolist())
        places.check_names(dict.fromkeys(names), "fit_snps")
    last_taken: dict[int, int] = {}
    masks = []
    for block in counts.blocks(["call_AD", "variant_contig", "variant_position"]):
        usable = keeps_alleles(block["call_AD"], None, rules)
        usable &= depth_reasons(block["call_AD"], None, None, wanted.max_missing) == Reason.KEPT
        if wanted.needs_positions:
            usable &= places.keeps(names.gather(block["variant_contig"]), block["variant_position"])
        if wanted.spacing:
            _thin(usable, block, wanted.spacing, last_taken)
        masks.append(usable)
    available = np.flatnonzero(np.concatenate(masks))
    if not len(available):
        raise InputError(f"fit_snps: none of the {counts.snps:,} kept SNPs meets these conditions")
    return available[spread(len(available), wanted.count)]


def _thin(usable: NDArray[np.bool_], block: Arrays, spacing: int, last_taken: dict[int, int]) -> None:
    """Unmark the SNPs that lie within `spacing` of the last one taken on their contig."""
    indices = np.flatnonzero(usable & (block["variant_position"] != UNPLACED))
    places = block["variant_contig"][indices].tolist(), block["variant_position"][indices].tolist()
    for index, contig, position in zip(indices.tolist(), *places, strict=True):
        if abs(position - last_taken.get(contig, -spacing)) >= spacing:
            last_taken[contig] = position
        else:
            usable[index] = False
