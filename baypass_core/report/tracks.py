"""The data of a Manhattan plot: its axis, and each test's p-values, thinned where they are too many."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baypass_core.findings.findings import Findings
from baypass_core.findings.regions import run_starts
from baypass_core.pvalues.statistics import KINDS, Statistic
from baypass_core.stores.genome import Genome
from baypass_core.stores.store import Store

# The share of the axis that is left between the contigs, as some hold one SNP.
GAPS = 0.05
# A track is complete up to the p-value that this many null SNPs reach.
COMPLETE_RANKS = 30_000
# The genome is cut into about as many as a screen has pixels across.
STRETCHES = 2_000


class GenomeAxis(NamedTuple):
    """The contigs end to end, in base pairs. Without positions, the rows of the input."""

    # For each SNP of the scan.
    x: NDArray[np.int64]
    # From left to right: contig, the x of its first and last SNP (left, right), and what to add to a
    # position to get an x (offset). SNPs without a position come last, under a null contig.
    contigs: pl.DataFrame

    @classmethod
    def of(cls, scan: Store, genome: Genome | None) -> "GenomeAxis":
        if genome is None:
            x = scan["row"][:]
            whole = {"contig": [None], "left": [x.min()], "right": [x.max()], "offset": [0]}
            return cls(x, pl.DataFrame(whole, schema_overrides={"contig": pl.String}))
        names, order, contig, position = _with_unplaced(genome, scan.snps)
        starts = run_starts(contig)
        snps = np.diff(starts, append=len(contig))
        first, last = position[starts], position[starts + snps - 1]
        widths = last - first + max(int((last - first).sum() * GAPS / len(starts)), 1)
        offsets = np.cumsum(widths) - widths - first + first[0]
        x = np.empty_like(position)
        x[order] = position + np.repeat(offsets, snps)
        contigs = {"contig": pl.Series([*names, None], dtype=pl.String)[contig[starts]]}
        return cls(
            x, pl.DataFrame(contigs | {"left": offsets + first, "right": offsets + last, "offset": offsets})
        )

    def contig_of(self, x: NDArray) -> NDArray[np.intp]:
        """Rows of `contigs`."""
        return np.searchsorted(self.contigs["right"].to_numpy(), x)


def _with_unplaced(genome: Genome, total: int) -> Genome:
    """The genome with one more contig, on which any unplaced SNPs lie evenly at the density of the others."""
    if len(genome.order) == total:
        return genome
    unplaced = np.setdiff1d(np.arange(total), genome.order)
    gaps = np.diff(genome.position)[np.diff(genome.contig) == 0]
    spacing = max(gaps.sum() // len(genome.order), 1)
    return Genome(
        genome.names,
        np.append(genome.order, unplaced),
        np.append(genome.contig, np.full(len(unplaced), len(genome.names), np.int32)),
        np.append(genome.position, spacing * np.arange(1, len(unplaced) + 1)),
    )


class Track(NamedTuple):
    """A sample of one test's SNPs, smallest p first.

    It has every SNP that passes and every one below a limit on p. Any other is in it with probability
    limit / p, which leaves null SNPs evenly dense on the scale of log p.
    """

    key: str
    title: str
    # What it tests, by their keys. A covariate has a Bayes factor and a cline, and `overall` has none.
    statistics: dict[str, Statistic]
    snps: NDArray[np.intp]
    p: NDArray[np.float64]
    # Each one's rank among all SNPs, from 1. It is exact below the limit, and an unbiased estimate above.
    rank: NDArray[np.float64]
    # The number of SNPs that pass, which come first.
    passing: int

    @property
    def subject(self) -> str:
        """The name of its covariate or contrast, or nothing."""
        return self.key.partition(".")[2]

    @property
    def first(self) -> Statistic:
        return next(iter(self.statistics.values()))

    def heading(self, ending: str) -> str:
        """Its column of p or q in scan.tsv.gz: association_p.heat for association.heat."""
        kind, dot, name = self.key.partition(".")
        return f"{kind}_{ending}{dot}{name}"

    def among(self, regions: pl.DataFrame) -> pl.DataFrame:
        """Its rows of windows.tsv."""
        return regions.filter(pl.col("test").is_in(list(self.statistics)))

    def thinned(self, best: int, others: int, x: NDArray) -> NDArray[np.intp]:
        """The `best` SNPs, and at most so many `others` at ranks that are evenly spaced on a log scale.

        So that no peak is lost, the best SNP that passes in each stretch of the axis `x` is kept too.
        They come in the order of p.
        """
        later = np.searchsorted(self.rank, np.geomspace(best, self.rank[-1], others)).clip(
            max=len(self.p) - 1
        )
        passing = self.snps[: self.passing]
        stretches = x[passing] * STRETCHES // x.max()
        peaks = np.unique(stretches, return_index=True)[1]
        return self.snps[np.unique(np.concatenate([np.arange(best), later, peaks]))]


def read_tracks(findings: Findings) -> list[Track]:
    """A track for all tests as one, under the key `overall`, and then one for each test."""
    scan, titles, members = findings.scan, {"overall": "All tests as one"}, dict[str, dict]()
    for one in findings.outcomes:
        key = re.sub(r"^(bf|cline)\.", "association.", one.key)
        titles.setdefault(key, one.title)
        members.setdefault(key, {})[one.key] = one.statistic
    kinds = dict.fromkeys(key.partition(".")[0] for key in titles)
    passing = np.hstack([_passing(scan, f"{kind}_q", findings.fdr) for kind in kinds]).tolist()
    # Benjamini and Hochberg's rule passes no p above fdr × passing / tested SNPs.
    limit = min(max(COMPLETE_RANKS, findings.fdr * max(passing)) / max(findings.tested, 1), 1)
    samples = (sample for kind in kinds for sample in _samples(scan, kind, limit))
    return [
        Track(key, titles[key], members.get(key, {}), snps, p, np.cumsum(np.maximum(p / limit, 1)), count)
        for key, count, (snps, p) in zip(titles, passing, samples, strict=True)
    ]


def _passing(scan: Store, name: str, fdr: float) -> NDArray[np.intp]:
    return np.sum([(block[name] <= fdr).sum(axis=0) for block in scan.blocks([name])], axis=0)


def _samples(scan: Store, kind: str, limit: float) -> Iterator[tuple[NDArray, NDArray]]:
    """For each test of a kind, the sampled SNPs and their p, best first. The statistic breaks ties."""
    rng, start, parts = np.random.default_rng(0), 0, []
    names = f"{kind}_p", KINDS[{"overall": "xtx", "association": "bf"}.get(kind, kind)].array
    for block in scan.blocks(names):
        p, values = (block[name].reshape(len(block[name]), -1) for name in names)
        snps, columns = np.nonzero(p <= limit / (1 - rng.random((len(p), 1))))
        parts.append((start + snps, columns, p[snps, columns], values[snps, columns]))
        start += len(p)
    snps, columns, p, values = map(np.concatenate, zip(*parts, strict=True))
    for column in np.unique(columns):
        own = np.flatnonzero(columns == column)
        own = own[np.lexsort((-np.abs(values[own]), p[own]))]
        yield snps[own], p[own]


def fair_shares(wanted: Sequence[int], total: int) -> list[int]:
    """The numbers `wanted`, cut to the highest common cap under which they sum to at most `total`."""
    ordered = np.sort(wanted)
    left = total - np.cumsum(ordered) + ordered
    return np.minimum(wanted, (left // np.arange(len(ordered), 0, -1)).max()).tolist()
