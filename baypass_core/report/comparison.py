"""`baypass-scan compare`: two finished runs' Ω, statistics and candidates, side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.linalg import eigvalsh
from tabulate import tabulate

from baypass_core.errors import InputError
from baypass_core.names import listing, match_names
from baypass_core.pvalues.statistics import Statistic, statistics_in
from baypass_core.report.figures import drawing
from baypass_core.report.figures.drawing import ACCENT, BLUE, DARK, LIGHT, MINUS_LOG_P
from baypass_core.report.tsv import write_tsv
from baypass_core.stores.genome import places_table
from baypass_core.stores.store import Store

AGREEMENT_SCHEMA = pl.Schema(
    {"test": pl.String} | dict.fromkeys(("pearson", "spearman", "log_p"), pl.Float64)
)
PANELS_ACROSS, MOST_TESTS = 3, 8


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


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write changes.tsv, agreement.tsv and the figure into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    write_tsv(comparison.candidates, folder / "changes.tsv")
    write_tsv(comparison.agreement, folder / "agreement.tsv")
    with drawing.house_style():
        drawing.save(_figure(comparison), folder, "comparison")


def comparison_text(comparison: Comparison) -> str:
    """The comparison as the terminal shows it."""
    runs, omegas = {"A": comparison.a, "B": comparison.b}, comparison.omegas
    lines = [
        f"{name}: {run.folder}, with {run.scan.snps:,} SNPs, {len(run.populations):,} populations "
        f"and {run.is_candidate.sum():,} candidates"
        for name, run in runs.items()
    ]
    joined = "position" if comparison.by_position else "name or by row of the input, for lack of positions"
    lines += ["", f"They share {len(comparison.in_a):,} SNPs, joined by {joined}."]
    lines.append(
        f"The Förstner-Moonen distance between their Ω is {omega_distance(*omegas):.3f}, "
        f"over {len(omegas[0]):,} shared populations."
        if len(omegas[0]) > 1
        else "Their Ω cannot be compared, as they do not share the names of two populations."
    )
    headers = ["Test", "Pearson's r", "Spearman's r", "r of log p"]
    lines += ["", tabulate(comparison.agreement.rows(), headers, floatfmt=".3f", missingval="NA"), ""]
    for name, run in runs.items():
        if own := [key for key in run.tests if key not in comparison.tests]:
            lines.append(f"Only {name} tests {listing(own)}.")

    def count(change: str, row: str, other: str) -> str:
        changed = comparison.candidates.filter(pl.col("change") == change)
        unseen = changed[row].null_count()
        return f"{len(changed):,} {change}" + (f" ({unseen:,} not scanned in {other})" if unseen else "")

    counts = count("kept", "row_a", "A"), count("gained", "row_a", "A"), count("lost", "row_b", "B")
    return "\n".join([*lines, f"Candidates from A to B: {', '.join(counts)}."])


def _figure(comparison: Comparison) -> Figure:
    """B against A: the entries of Ω, and then the p-values of the first tests."""
    keys, (first, second) = list(comparison.tests)[:MOST_TESTS], comparison.omegas
    has_omega = len(first) > 1
    figure, panels = drawing.panels(has_omega + len(keys), PANELS_ACROSS, 2.7)
    if has_omega:
        upper = np.triu_indices(len(first))
        drawing.scatter(panels[0], first[upper], second[upper], DARK, 2.4)
        panels[0].set(title=f"Ω, distance {omega_distance(first, second):.2f}", xlabel="A", ylabel="B")
    was, is_now = comparison.a.is_candidate[comparison.in_a], comparison.b.is_candidate[comparison.in_b]
    layers = (
        ("neither", ~was & ~is_now, LIGHT),
        ("kept", was & is_now, DARK),
        ("gained", ~was & is_now, BLUE),
        ("lost", was & ~is_now, ACCENT),
    )
    for axes, key in zip(panels[has_omega:], keys, strict=True):
        x, y = comparison.log_p(key)
        for _, own, colour in layers:
            drawing.scatter(axes, x[own], y[own], colour, drawing.point_size(len(x)) + (colour != LIGHT))
        axes.set(title=drawing.label(key), xlabel=f"{MINUS_LOG_P} in A", ylabel=f"{MINUS_LOG_P} in B")
    for axes in panels:
        limits = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
        axes.plot(limits, limits, color=LIGHT, zorder=0)
        axes.set(xlim=limits, ylim=limits)
    marks = [drawing.marker(colour, f"{name}: {own.sum():,}") for name, own, colour in layers[1:]]
    figure.legend(
        handles=marks, title="Candidates among the shared SNPs", loc="outside lower center", ncols=3
    )
    return figure
