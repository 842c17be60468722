"""Regions in which neighbouring SNPs' p-values are small together: WZA, and the local score.

All arrays of SNPs are sorted by contig and position.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from baypass_core.config.sections import SummarySettings
from baypass_core.first_pass.linkage import Linkage
from baypass_core.pvalues.discoveries import SMALLEST_P, QValues
from baypass_core.stores.genome import Genome

SNPS_PER_WINDOW = 20
MIN_SNPS, MIN_BULK = 2, 30
# Linked SNPs are fewer tests. But counted in full, that would let a large neutral inversion pass on its size.
MAX_DISCOUNT = 20
LN10 = np.log(10)
REGION_SCHEMA = pl.Schema(
    {"test": pl.String, "method": pl.String, "contig": pl.String}
    | dict.fromkeys(("start", "end", "snps", "peak_position"), pl.Int64)
    | dict.fromkeys(("peak_p", "score", "redundancy", "p", "q"), pl.Float64)
)


class Regions(NamedTuple):
    """Scored regions, in arrays (regions,). A region's SNPs are the slice `first:stop`."""

    first: NDArray[np.intp]
    stop: NDArray[np.intp]
    score: NDArray[np.float64]
    redundancy: NDArray[np.float64]
    p: NDArray[np.float64]
    q: NDArray[np.float64]

    def passing(self, fdr: float) -> "Regions":
        return Regions._make(column[self.q <= fdr] for column in self)


def default_window_size(contig: NDArray, position: NDArray) -> int:
    """The round length nearest to that of SNPS_PER_WINDOW SNPs, where they lie at their usual density."""
    for lag in (SNPS_PER_WINDOW, 1):
        spans = (position[lag:] - position[:-lag])[contig[lag:] == contig[:-lag]]
        if len(spans):
            length = max(np.median(spans) * SNPS_PER_WINDOW / lag, 1)
            round_lengths = np.outer(10 ** np.arange(11), [1, 2, 5]).ravel()
            return int(round_lengths[np.abs(np.log(round_lengths / length)).argmin()])
    return 1


def run_starts(*keys: NDArray) -> NDArray[np.intp]:
    """The first index of each run of SNPs that agree in all the keys."""
    return np.flatnonzero(np.append(True, np.any([key[1:] != key[:-1] for key in keys], axis=0)))


class Windows(NamedTuple):
    """Adjacent windows of one length, with their SNPs' weights and linkage, which all tests share."""

    starts: NDArray[np.intp]
    stops: NDArray[np.intp]
    weights: NDArray[np.float32]
    redundancy: NDArray[np.float64]

    @classmethod
    def lay_out(
        cls, contig: NDArray, position: NDArray, maf: NDArray, linkage: Linkage, size: int
    ) -> "Windows":
        starts = run_starts(contig, (position - 1) // size)
        stops = np.append(starts[1:], len(contig))
        weights = np.maximum(maf * (1 - maf), 1e-6).astype(np.float32)
        redundancy = np.ones(len(starts))
        tested = stops - starts >= MIN_SNPS
        redundancy[tested] = linkage.redundancy(starts[tested], stops[tested], weights)
        return cls(starts, stops, weights, redundancy)

    def wza(self, p: NDArray, rescale: bool = True) -> Regions:
        """Booker et al.'s weighted Z, Σ w z / √Σ w² with w = MAF (1 − MAF), less what linkage adds to it."""
        totals = np.add.reduceat(self.weights * -ndtri(np.minimum(p, 0.999)), self.starts)
        variances = np.add.reduceat(np.square(self.weights), self.starts) * self.redundancy
        tested = self.stops - self.starts >= MIN_SNPS
        score = (totals / np.sqrt(variances))[tested]
        deviate = score
        if rescale and len(score) >= MIN_BULK:
            # The windows' own centre and spread, where they are wider than chance. Signals hardly move these.
            centre, upper = np.quantile(score, ndtr([0, 1]))
            deviate = np.minimum(score, (score - centre) / max(upper - centre, 1))
        window_p = np.maximum(ndtr(-deviate), SMALLEST_P)
        q = QValues.fit(window_p).of(window_p)
        return Regions(self.starts[tested], self.stops[tested], score, self.redundancy[tested], window_p, q)


def gumbel_parameters(xi: float) -> tuple[float, float]:
    """K and λ such that K exp(−λh) segments per independent null SNP reach a local score of h.

    A step is −log10 p − ξ, an exponential of rate μ = ln 10 less a constant. λ makes exp(λ step) average 1.
    With ν = 1 − λ/μ, renewal theory gives K = λ ν² (1/(μ − λ) − ξ).
    """
    decay = brentq(lambda rate: np.log1p(-rate / LN10) + rate * xi, 1e-6, LN10 - 1e-9)
    return decay * (1 - decay / LN10) ** 2 * (1 / (LN10 - decay) - xi), decay


def local_score(p: NDArray, contig: NDArray, linkage: Linkage, xi: float) -> Regions:
    """The segments of highest total −log10 p − ξ (Fariello et al.), each judged by its score per redundancy.

    A segment's p is the chance that one as high starts at a given SNP, so there are as many tests as SNPs.
    """
    rate, decay = gumbel_parameters(xi)
    # Segments that chance gives once in 2,000 SNPs cannot pass a useful false discovery rate.
    floor = max(np.log(2_000 * rate) / decay, 0)
    found = np.array(sorted(maximal_segments(-np.log10(p) - xi, run_starts(contig), floor))).reshape(-1, 3)
    found = found[found[:, 1] - found[:, 0] >= MIN_SNPS]
    first, stop, score = found[:, 0].astype(np.intp), found[:, 1].astype(np.intp), found[:, 2]
    redundancy = linkage.redundancy(first, stop, np.ones(len(p), dtype=np.float32))
    # In a genome that was all as linked as the segment, both the score and the SNPs would count for less.
    starts_per_snp = rate / np.minimum(redundancy, MAX_DISCOUNT)
    segment_p = np.maximum(starts_per_snp * np.exp(-decay * score / redundancy), SMALLEST_P)
    return Regions(first, stop, score, redundancy, segment_p, QValues.fit(segment_p, len(p)).of(segment_p))


def maximal_segments(
    steps: NDArray, contig_starts: NDArray, floor: float
) -> Iterator[tuple[int, int, float]]:
    """All of Ruzzo and Tompa's maximal segments that score above `floor`, as first, stop and score."""
    pending = list(zip(contig_starts, np.append(contig_starts[1:], len(steps)), strict=True))
    while pending:
        start, end = pending.pop()
        total = np.cumsum(steps[start:end])
        height = total - np.minimum(np.minimum.accumulate(total), 0)
        if height.max() <= floor:
            continue
        edges = np.flatnonzero(np.diff(height > 0, prepend=False, append=False))
        rises, falls = edges[::2], edges[1::2]
        high = np.maximum.reduceat(height, rises) > floor
        for rise, fall in zip(rises[high], falls[high], strict=True):
            peak = rise + height[rise:fall].argmax()
            yield start + rise, start + peak + 1, height[peak]
            # A lower segment may hide in the long way down from a high one.
            if fall > peak + 1:
                pending.append((start + peak + 1, start + fall))


class RegionFinder:
    """Finds regions by the local score and by WZA, for any number of tests on one genome."""

    def __init__(self, genome: Genome, linkage: Linkage, maf: NDArray, settings: SummarySettings) -> None:
        """`maf` comes in the scan's order."""
        self._genome, self._linkage, self._settings = genome, linkage, settings
        _, order, contig, position = genome
        self.window_size = settings.window_size or default_window_size(contig, position)
        self._windows = Windows.lay_out(contig, position, maf[order], linkage, self.window_size)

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
