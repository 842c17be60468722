"""How many null SNPs a run has. Planning needs to know this without loading the samplers."""

import math

from baypass_core.genome_scan.arguments import Settings
from baypass_core.genome_scan.views import counts_by_group
from baypass_core.store import Store

# XtX takes half of the null SNPs if there are other tests, so those double the least number.
LEAST_NULL, LARGE_NULL = 20_000, 60_000
# With many populations that number is lowered, so that the null does not dwarf a small study's scan.
SMALL_NULL_CELLS = 1_800_000

# Null SNPs are drawn in groups of a fixed size, so that the chunks' limits cannot change them.
GROUP_SNPS = 1_000


def null_snps(snps: int, populations: int, is_xtx_alone: bool) -> int:
    """As many as the real SNPs, within limits: 6% of a million, and 2% of ten million."""
    least = min(LEAST_NULL * (1 if is_xtx_alone else 2), max(SMALL_NULL_CELLS / populations, LEAST_NULL / 2))
    most = LARGE_NULL * math.sqrt(max(snps / 1e6, 1))
    return int(round(min(max(snps, least), most), -3))


def null_totals(counts: Store, fitted: Store, settings: Settings) -> list[int]:
    """The number of null SNPs of each group."""
    study = len(counts["sample_id"]), settings["covariates"] is None and settings["contrasts"] is None
    return [settings["null_snps"] or null_snps(own.snps, *study) for own in counts_by_group(counts, fitted)]
