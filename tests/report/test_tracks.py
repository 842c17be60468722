"""What the plots keep of a large scan, and how they name its contigs."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baypass_core.pvalues.discoveries import QValues
from baypass_core.report import tracks
from baypass_core.report.figures.manhattan import contig_ticks
from baypass_core.stores import store

SNPS = 200_000


def test_thinning_keeps_the_best_snps_every_peak_and_true_ranks(tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "COMPLETE_RANKS", 2_000)
    p = np.random.default_rng(1).random(SNPS)
    # An inversion that takes all the room, and a lone weak peak far from it.
    p[:5_000] *= 1e-20
    p[150_000] = 1e-4
    # Three tie, and the statistic ranks them.
    p[:3] = 1e-300
    q = QValues.fit(p).of(p)
    with store.create(tmp_path / "scan.zarr") as writer:
        writer.write({"overall_p": p, "overall_q": q, "xtx": np.arange(SNPS)})
    passes = q <= 0.05
    scan = store.Store(tmp_path / "scan.zarr")
    [track] = tracks.read_tracks(SimpleNamespace(scan=scan, outcomes=[], tested=SNPS, fdr=0.05))
    assert set(track.snps[: track.passing]) == set(np.flatnonzero(passes))
    order = np.lexsort((-np.arange(SNPS), p))
    assert len(track.snps) < SNPS / 10
    # The last rank sums 2,000 × 100 weights with an SD of √(SNPS × 49), or 1.6% of it.
    np.testing.assert_allclose(track.rank, np.argsort(order)[track.snps] + 1, rtol=0.05)

    drawn = track.thinned(500, 300, np.arange(SNPS))
    assert drawn[:500].tolist() == order[:500].tolist()
    assert 150_000 in drawn
    assert 700 < len(drawn) < 1_200 and p[drawn].max() > 0.9


@given(st.lists(st.integers(0, 100), min_size=1, max_size=8), st.integers(0, 400))
def test_shares_are_the_wishes_under_the_highest_cap_that_fits(wishes, total):
    cap = max(cap for cap in range(101) if sum(min(wish, cap) for wish in wishes) <= total)
    assert tracks.fair_shares(wishes, total) == [min(wish, cap) for wish in wishes]


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        ([f"chr{i}" for i in range(1, 24)], [str(i) for i in range(1, 24)]),
        ([f"NC_0{52_490 + i}.1" for i in range(30)], None),
        ([f"a_long_start_{letter}_and_a_long_end" for letter in "abcdefghijkl"], None),
    ],
)
def test_every_long_contig_gets_a_label_that_tells_it_apart(names, shown):
    lefts = 100 * np.arange(len(names))
    labels = list(
        contig_ticks(pl.DataFrame({"contig": names, "left": lefts, "right": lefts + 95})).names.values()
    )
    assert len(set(labels)) == len(names)
    assert labels == (shown or names) or len(names[0]) > 16
