"""Which figures a run gets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list

from baypass_core.outputs.figures import drawing, populations
from baypass_core.outputs.figures.hits import Variable, best_hits_figure, xtx_against_bf_figure
from baypass_core.outputs.figures.manhattan import Layout, manhattan_figure
from baypass_core.store import Store
from baypass_core.summary import structure
from baypass_core.summary.findings import Findings
from baypass_core.summary.loci import LINKED_WINDOWS
from baypass_core.summary.outcomes import Outcome

# These keep the report's size and its time bounded, however many covariates there are.
MAX_MANHATTAN_PLOTS = 30
MAX_BF_PANELS = 12
MAX_HIT_ROWS, HITS_PER_ROW = 6, 4
MAX_NAMED_POPULATIONS = 24


def save_figures(
    findings: Findings, hits: pl.DataFrame, counts: Store, offsets: pl.DataFrame | None, folder: Path
) -> dict[str, Path]:
    """Fill a new folder. Returns each PNG under the figure's name, or a Manhattan plot's under its test's."""
    folder.mkdir()
    with drawing.house_style():
        overviews = _overviews(findings, hits, counts, offsets)
        saved = {name: drawing.save(figure, folder, name) for name, figure in overviews}
        scan, genome = findings.scan, findings.genome
        layout = Layout.along(genome, scan.snps) if genome else Layout.by_row(scan["row"][:])
        for outcome in findings.leading(MAX_MANHATTAN_PLOTS):
            regions, best = (table.filter(test=outcome.key) for table in (findings.regions, hits))
            figure = manhattan_figure(outcome.statistic.p(scan), outcome, layout, regions, best, findings.fdr)
            saved[outcome.key] = drawing.save(figure, folder, _manhattan_name(outcome, scan))
    return saved


def _manhattan_name(outcome: Outcome, scan: Store) -> str:
    """Numbered, because two covariates may differ only in characters that a file's name cannot have."""
    kind, column = outcome.statistic
    suffix = drawing.file_name(f"{column + 1} {outcome.statistic.subject(scan)}") * outcome.statistic.is_named
    return f"manhattan_{kind}_{suffix}".rstrip("_")


def _overviews(
    findings: Findings, hits: pl.DataFrame, counts: Store, offsets: pl.DataFrame | None
) -> Iterator[tuple[str, Figure]]:
    omega, names = findings.scan["omega"][:], findings.study.populations
    yield "omega", populations.omega_figure(omega, names)
    yield "pca", populations.pca_figure(omega, names, next(iter(findings.variables.items()), None))
    if len(findings.patterns):
        closest = [
            (row[0][0], findings.variables[row[0][0]]) if row else None for row in findings.resemblances
        ]
        yield "patterns", populations.patterns_figure(findings.patterns, names, closest)
    if findings.variables:
        yield (
            "confounding",
            populations.confounding_figure(findings.confounding, list(findings.variables)),
        )
    covariates = [
        outcome for outcome in findings.leading(MAX_BF_PANELS + 1) if outcome.statistic.kind == "bf"
    ]
    if covariates:
        yield "xtx_against_bf", xtx_against_bf_figure(findings.scan, covariates, findings.fdr)
    rows = [
        (_variable(findings, outcome), _apart(hits.filter(test=outcome.key), findings.window_size))
        for outcome in findings.leading(MAX_HIT_ROWS)
    ]
    yield "best_hits", best_hits_figure([*rows[1:], rows[0]], counts, findings.fdr)
    if offsets is not None and offsets["offset"].is_not_null().any():
        yield "genetic_offset", populations.offset_figure(offsets)


def _variable(findings: Findings, outcome: Outcome) -> Variable:
    study, (kind, column) = findings.study, outcome.statistic
    if kind == "xtx":
        leaves = leaves_list(structure.tree(findings.scan["omega"][:]))
        ticks = {float(place): study.populations[leaf] for place, leaf in enumerate(leaves)}
        shown = ticks if len(ticks) <= MAX_NAMED_POPULATIONS else {}
        return Variable("Populations (XtX)", np.argsort(leaves).astype(float), shown)
    if kind == "pattern":
        return Variable("Pattern 1", findings.patterns[0])
    name = outcome.statistic.subject(findings.scan)
    if kind == "contrast":
        low, high = study.levels[name]
        groups = study.contrasts[column]
        return Variable(f"{name} (contrast)", np.where(groups == 0, np.nan, groups > 0), {0: low, 1: high})
    values = study.covariates[column]
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) > 2:
        return Variable(name, values)
    words = study.levels.get(name, [f"{value:g}" for value in distinct])
    return Variable(name, (values - distinct[0]) / np.ptp(distinct), dict(enumerate(words)))


def _apart(hits: pl.DataFrame, window_size: int | None) -> pl.DataFrame:
    """The best hits that are not neighbours of a better one."""
    if window_size is None:
        return hits.head(HITS_PER_ROW)
    chosen: list[pl.DataFrame] = []
    while len(hits) and len(chosen) < HITS_PER_ROW:
        chosen.append(hits.head(1))
        is_far = (pl.col("position") - pl.col("position").first()).abs() > LINKED_WINDOWS * window_size
        is_apart = (is_far | (pl.col("contig") != pl.col("contig").first())).fill_null(True)
        hits = hits.filter(is_apart & (pl.col("snp") != pl.col("snp").first()))
    return pl.concat(chosen)
