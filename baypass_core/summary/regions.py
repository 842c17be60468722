"""The table of regions that stand out."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.config.findings import SummarySettings
from baypass_core.store import Store
from baypass_core.summary.genome import Genome
from baypass_core.summary.linkage import Linkage, directions
from baypass_core.summary.windows import Regions, Windows, default_window_size, local_score

REGION_SCHEMA = pl.Schema(
    {"test": pl.String, "method": pl.String, "contig": pl.String}
    | dict.fromkeys(("start", "end", "snps", "peak_position"), pl.Int64)
    | dict.fromkeys(("peak_p", "score", "redundancy", "p", "q"), pl.Float64)
)


class RegionFinder:
    """Finds regions by the local score and by WZA, for any number of tests on one genome."""

    def __init__(self, scan: Store, genome: Genome, settings: SummarySettings) -> None:
        self._genome, self._settings = genome, settings
        self.window_size = settings.window_size or default_window_size(genome.contig, genome.position)
        units = np.concatenate([directions(block["standardised"]) for block in scan.blocks(["standardised"])])
        self._linkage = Linkage.of(units[genome.order])
        maf = scan["sample_maf"][:][genome.order]
        self._windows = Windows.lay_out(genome.contig, genome.position, maf, self._linkage, self.window_size)

    def find(self, test: str, p: NDArray) -> pl.DataFrame:
        """The rows of windows.tsv for one test, whose p-values come in the scan's order."""
        p, fdr = p[self._genome.order], self._settings.fdr
        methods = {
            "local_score": local_score(p, self._genome.contig, self._linkage, self._settings.local_score_xi),
            "wza": self._windows.wza(p, self._settings.rescale_null),
        }
        return pl.concat(self._table(test, name, found.passing(fdr), p) for name, found in methods.items())

    def _table(self, test: str, method: str, regions: Regions, p: NDArray) -> pl.DataFrame:
        names, _, contig, position = self._genome
        first, stop = regions.first, regions.stop
        peak = np.array([a + p[a:b].argmin() for a, b in zip(first, stop, strict=True)], dtype=np.intp)
        columns = (
            *([test] * len(first), [method] * len(first), [names[index] for index in contig[first]]),
            *(position[first], position[stop - 1], stop - first, position[peak], p[peak]),
            *(regions.score, regions.redundancy, regions.p, regions.q),
        )
        return pl.DataFrame(dict(zip(REGION_SCHEMA, columns, strict=True)), schema=REGION_SCHEMA)


def count_places(regions: pl.DataFrame) -> int:
    """The number of regions, with those that overlap counted once."""
    reach = pl.col("end").cum_max().shift().over("contig")
    return regions.sort("start").select((pl.col("start") > reach).fill_null(True).sum()).item()
