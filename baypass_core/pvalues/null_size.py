"""How many null SNPs a run has. Planning needs to know this without loading the samplers."""

import math

from baypass_core.stores.arguments import Settings
from baypass_core.stores.store import Store
from baypass_core.stores.views import counts_by_group

# The tests share the null SNPs. The least numbers are for no covariate or contrast, for one, and for several.
LEAST_NULL, LARGE_NULL = (10_000, 20_000, 40_000), 60_000
# With many populations that number is lowered, so that the null does not dwarf a small study's scan.
SMALL_NULL_CELLS = 1_800_000

# Null SNPs are drawn in groups of a fixed size, so that the chunks' limits cannot change them.
GROUP_SNPS = 1_000


def null_snps(snps: int, populations: int, tests: int) -> int:
    """As many as the real SNPs, within limits. `tests` counts the covariates and contrasts."""
    least = min(LEAST_NULL[min(tests, 2)], max(SMALL_NULL_CELLS / populations, LEAST_NULL[0]))
    most = LARGE_NULL * math.sqrt(max(snps / 1e6, 1))
    return int(round(min(max(snps, least), most), -3))


def null_totals(counts: Store, fitted: Store, settings: Settings) -> list[int]:
    """The number of null SNPs of each group."""
    tests = sum(len(settings[kind]) for kind in ("covariates", "contrasts") if settings[kind] is not None)
    return [
        settings["null_snps"] or null_snps(group.snps, len(counts["sample_id"]), tests)
        for group in counts_by_group(counts, fitted)
    ]
