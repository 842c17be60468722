"""Two finished runs side by side: their Ω, their statistics and their candidates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.linalg import eigvalsh

from baypass_core.errors import InputError
from baypass_core.names import listing, match_names
from baypass_core.store import Store
from baypass_core.summary.places import places_table
from baypass_core.summary.statistics import Statistic, statistics_in

AGREEMENT_SCHEMA = pl.Schema(
    {"test": pl.String} | dict.fromkeys(("pearson", "spearman", "log_p"), pl.Float64)
)


def omega_distance(first: NDArray, second: NDArray) -> float:
    """Förstner and Moonen's distance: √Σ ln² λ, over the eigenvalues of one matrix relative to the other."""
    return float(np.linalg.norm(np.log(eigvalsh(first, second))))


class Run(NamedTuple):
    """A finished run's scan, and which of its SNPs its candidates.tsv lists."""

    folder: Path
    scan: Store
    is_candidate: NDArray[np.bool_]

    @classmethod
    def open(cls, folder: Path) -> "Run":
        needed = ("provenance.json", "scan.zarr", "candidates.tsv")
        if absent := [name for name in needed if not (folder / name).exists()]:
            raise InputError(f"this is not the outdir of a finished run: it has no {listing(absent)}", folder)
        scan, table = Store(folder / "scan.zarr"), folder / "candidates.tsv"
        try:
            text = pl.read_csv(table, separator="\t", columns=["row"], infer_schema=False, glob=False)
            rows = text["row"].cast(int)
        except pl.exceptions.PolarsError:
            raise InputError("its column row cannot be read; run again to restore it", table) from None
        return cls(folder, scan, np.isin(scan["row"][:], rows))

    @property
    def populations(self) -> list[str]:
        return self.scan["sample_id"][:].tolist()

    @property
    def tests(self) -> dict[str, Statistic]:
        return {test.key(self.scan): test for test in statistics_in(self.scan)}


@dataclass(frozen=True)
class Comparison:
    """Two runs, with their SNPs paired."""

    a: Run
    b: Run
    # The indices, in either run, of the SNPs that both have.
    in_a: NDArray[np.intp]
    in_b: NDArray[np.intp]
    by_position: bool

    @classmethod
    def of(cls, a: Run, b: Run) -> "Comparison":
        """SNPs are joined by position. Those without one are joined by name or, failing that, by row."""
        places = places_table(a.scan), places_table(b.scan)
        by_position, by_name = (all(table[name].count() for table in places) for name in ("position", "id"))
        is_placed = pl.col("position").is_not_null() & by_position
        is_named = ~is_placed & pl.col("id").is_not_null() & by_name
        keys = [pl.when(is_placed).then("contig"), pl.when(is_placed).then("position")]
        keys += [pl.when(is_named).then("id"), pl.when(~is_placed & ~is_named).then("row")]
        names = ["contig", "position", "id", "row"]
        # SNPs that share a position are paired in their order.
        first, second = (
            table.select(keys)
            .with_row_index()
            .with_columns(repeat=pl.col("index").rank("ordinal").over(names))
            for table in places
        )
        pairs = first.join(second, on=[*names, "repeat"], nulls_equal=True, maintain_order="left")
        if pairs.is_empty():
            contigs = (
                listing(table["contig"].drop_nulls().unique(maintain_order=True), 3) for table in places
            )
            hint = ": their contigs are {}, and {}".format(*contigs) if by_position else ""
            raise InputError(f"{a.folder} and {b.folder} share no SNP{hint}")
        in_a, in_b = pairs.select("index", "index_right").to_numpy().T.astype(np.intp)
        return cls(a, b, in_a, in_b, by_position)

    @cached_property
    def omegas(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Both runs' Ω, for the populations whose names they share."""
        first, second = self.a.populations, self.b.populations
        shared = match_names(first, second)
        in_a, in_b = [first.index(name) for name in shared], [second.index(name) for name in shared.values()]
        return self.a.scan["omega"][:][np.ix_(in_a, in_a)], self.b.scan["omega"][:][np.ix_(in_b, in_b)]

    @cached_property
    def tests(self) -> dict[str, tuple[Statistic, Statistic]]:
        """The tests that both runs have, by their key."""
        others = self.b.tests
        return {key: (test, others[key]) for key, test in self.a.tests.items() if key in others}

    def log_p(self, key: str) -> tuple[NDArray, NDArray]:
        """A test's −log10 p in either run, at the shared SNPs."""
        first, second = self.tests[key]
        return -np.log10(first.p(self.a.scan)[self.in_a]), -np.log10(second.p(self.b.scan)[self.in_b])

    @cached_property
    def agreement(self) -> pl.DataFrame:
        """For each shared test, the correlations of its statistic, and Pearson's of its log p."""
        return pl.DataFrame(list(self._correlations()), AGREEMENT_SCHEMA, orient="row").fill_nan(None)

    def _correlations(self) -> Iterator[tuple]:
        for key, (first, second) in self.tests.items():
            # The evidence has no sign, so it does not matter which allele or group comes first.
            evidence = first.evidence(self.a.scan)[self.in_a], second.evidence(self.b.scan)[self.in_b]
            table = pl.DataFrame([*evidence, *self.log_p(key)], ["a", "b", "p_a", "p_b"], orient="col")
            spearman = pl.corr("a", "b", method="spearman").alias("ranks")
            yield key, *table.select(pl.corr("a", "b"), spearman, pl.corr("p_a", "p_b")).row(0)

    @cached_property
    def candidates(self) -> pl.DataFrame:
        """A row for each candidate of either run, with its `change` from A to B and its best test in each."""
        is_listed = self.a.is_candidate[self.in_a] | self.b.is_candidate[self.in_b]
        pairs = pl.DataFrame({"snp_a": self.in_a[is_listed], "snp_b": self.in_b[is_listed]})
        first, second = (
            _best_tests(run, np.union1d(np.flatnonzero(run.is_candidate), shared[is_listed])).select(
                pl.all().name.suffix(suffix)
            )
            for run, shared, suffix in ((self.a, self.in_a, "_a"), (self.b, self.in_b, "_b"))
        )
        table = first.join(pairs, on="snp_a", how="left").join(second, on="snp_b", how="full")
        was, is_now = (pl.col(name).fill_null(False) for name in ("passes_a", "passes_b"))
        change = (
            pl.when(~was).then(pl.lit("gained")).when(is_now).then(pl.lit("kept")).otherwise(pl.lit("lost"))
        )
        return table.select(
            *(pl.coalesce(f"{name}_b", f"{name}_a").alias(name) for name in ("contig", "position", "id")),
            change.alias("change"),
            *(f"{name}_{run}" for run in "ab" for name in ("row", "test", "p")),
        ).sort("contig", "position", "row_a", "row_b", nulls_last=True)


def _best_tests(run: Run, snps: NDArray[np.intp]) -> pl.DataFrame:
    """The places of the SNPs at sorted indices, with whether each passes, and its best test's key and p."""
    tests = run.tests
    block = run.scan.read({f"{test.kind}_p" for test in tests.values()}, snps)
    p = np.array([test.p(block) for test in tests.values()])
    best = pl.Series(list(tests))[p.argmin(axis=0)]
    places = places_table(run.scan, snps)
    return places.with_columns(snp=snps, passes=run.is_candidate[snps], test=best, p=p.min(axis=0))
