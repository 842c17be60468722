"""How many null SNPs a run has. Planning needs to know this without loading the samplers."""

import math

from baypass_core.genome_scan.arguments import Settings
from baypass_core.genome_scan.views import counts_by_group
from baypass_core.store import Store

LEAST_NULL, LARGE_NULL = 20_000, 60_000

# Null SNPs are drawn in groups of a fixed size, so that the chunks' limits cannot change them.
GROUP_SNPS = 1_000


def null_snps(snps: int) -> int:
    """As many as the real SNPs, within limits: 6% of a million, and 2% of ten million."""
    most = LARGE_NULL * math.sqrt(max(snps / 1e6, 1))
    return int(round(min(max(snps, LEAST_NULL), most), -3))


def null_totals(counts: Store, fitted: Store, settings: Settings) -> list[int]:
    """The number of null SNPs of each group."""
    return [settings["null_snps"] or null_snps(group.snps) for group in counts_by_group(counts, fitted)]
