"""Each test's p-values along the genome, thinned where no plot could show them all."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.store import Store
from baypass_core.summary.findings import Findings

# A track is complete up to the p-value that this many null SNPs reach.
COMPLETE_RANKS = 30_000
# The genome is cut into about as many as a screen has pixels across.
STRETCHES = 2_000


class Track(NamedTuple):
    """A sample of one test's SNPs, smallest p first.

    It has every SNP that passes and every one below a limit on p. Any other is in it with probability
    limit / p, which leaves null SNPs evenly dense on the scale of log p.
    """

    key: str
    title: str
    snps: NDArray[np.intp]
    p: NDArray[np.float64]
    # Each one's rank among all SNPs, from 1. It is exact below the limit, and an unbiased estimate above.
    rank: NDArray[np.float64]
    # The number of SNPs that pass, which come first.
    passing: int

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
    scan, outcomes = findings.scan, findings.outcomes
    tests = [("overall", "All tests as one", int(findings.is_candidate.sum()))]
    tests += [(outcome.key, outcome.title, outcome.passing) for outcome in outcomes]
    # Benjamini and Hochberg's rule passes no p above fdr × passing / SNPs.
    most = max(COMPLETE_RANKS, findings.fdr * max(passing for _, _, passing in tests))
    limit = min(most / scan.snps, 1)
    kinds = dict.fromkeys(["overall", *(outcome.statistic.kind for outcome in outcomes)])
    samples = (sample for kind in kinds for sample in _samples(scan, f"{kind}_p", limit))
    return [
        Track(key, title, snps, p, np.cumsum(np.maximum(p / limit, 1)), passing)
        for (key, title, passing), (snps, p) in zip(tests, samples, strict=True)
    ]


def _samples(scan: Store, name: str, limit: float) -> Iterator[tuple[NDArray, NDArray]]:
    """For each column of an array of p-values, the sampled SNPs and their p, in the order of p."""
    rng, start, parts = np.random.default_rng(0), 0, []
    for block in scan.blocks([name]):
        p = block[name].reshape(len(block[name]), -1)
        snps, columns = np.nonzero(p <= limit / (1 - rng.random((len(p), 1))))
        parts.append((start + snps, columns, p[snps, columns]))
        start += len(p)
    snps, columns, p = map(np.concatenate, zip(*parts, strict=True))
    for column in np.unique(columns):
        own = np.flatnonzero(columns == column)
        own = own[np.argsort(p[own], kind="stable")]
        yield snps[own], p[own]


def fair_shares(wanted: Sequence[int], total: int) -> list[int]:
    """The numbers `wanted`, cut to the highest common cap under which they sum to at most `total`."""
    ordered = np.sort(wanted)
    left = total - np.cumsum(ordered) + ordered
    return np.minimum(wanted, (left // np.arange(len(ordered), 0, -1)).max()).tolist()
