"""The tables, tree and plot of one protein."""

from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from baypass_core.phylo.amino_acids import AMINO_ACIDS
from baypass_core.phylo.ownership import FILES, PLOT
from baypass_core.phylo.posterior import Posterior
from baypass_core.phylo.protein import Protein
from baypass_core.report.figures.drawing import BLUE, DARK, WIDTH, house_style, save
from baypass_core.report.tsv import write_tsv


def write_results(protein: Protein, posterior: Posterior, outdir: Path) -> None:
    """Write the tables of sites and parameters, the tree and the plot into `outdir`."""
    sites_path, parameters_path, tree_path, *_ = (outdir / name for name in FILES)
    sites = site_table(protein, posterior)
    write_tsv(_rounded(sites), sites_path)
    write_tsv(_rounded(parameter_table(protein, posterior)), parameters_path)
    tree_path.write_text(protein.topology.newick(posterior.mean("length")), encoding="utf-8")
    with house_style():
        save(rate_plot(sites, protein.reference), outdir, PLOT)


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.Float64).round_sig_figs(6))


def _summary(posterior: Posterior, name: str) -> pl.DataFrame:
    draws = posterior.draws[name]
    low, high = np.quantile(draws, [0.025, 0.975], axis=(0, 1))
    columns = {
        "mean": posterior.mean(name),
        "sd": draws.std(axis=(0, 1), dtype=float),
        "low": low,
        "high": high,
    }
    return pl.DataFrame(columns | {"rhat": posterior.rhat[name], "ess": posterior.ess[name]}).cast(pl.Float64)


def site_table(protein: Protein, posterior: Posterior) -> pl.DataFrame:
    """A row for each column of the alignment, with its rate and its residues."""
    rates = _summary(posterior, "rate").rename(lambda name: "rate" if name == "mean" else f"rate_{name}")
    counts = protein.residue_counts
    profiles = np.broadcast_to(posterior.profiles, counts.shape)
    table = rates.with_row_index("site", 1).with_columns(
        sequences=counts.sum(axis=1), distinct=(counts > 0).sum(axis=1)
    )
    if protein.reference is not None:
        residue = pl.lit(pl.Series(list(protein.sequences[protein.reference])))
        present = residue != "-"
        table = table.with_columns(
            position=pl.when(present).then(present.cum_sum()), residue=pl.when(present).then(residue)
        )
    return table.hstack(pl.DataFrame(profiles.copy(), schema=list(AMINO_ACIDS), orient="row"))


def parameter_table(protein: Protein, posterior: Posterior) -> pl.DataFrame:
    """Every monitored quantity but the rates, which have their own table."""
    labels = {
        "length": protein.topology.branch_names(),
        "frequency": list(AMINO_ACIDS),
        "exchangeability": ["".join(pair) for pair in combinations(AMINO_ACIDS, 2)],
        "entropy": [str(site + 1) for site in range(len(posterior.profiles))],
    }
    return pl.concat(
        _summary(posterior, name).select(
            pl.lit(name).alias("parameter"),
            pl.lit(pl.Series("of", labels.get(name, [None]), pl.String)),
            pl.all(),
        )
        for name in posterior.draws
        if name != "rate"
    )


def rate_plot(sites: pl.DataFrame, reference: str | None) -> Figure:
    """The sites' rates and their 95% intervals, along the alignment or the `reference` sequence."""
    along = "site" if reference is None else "position"
    places, rate, low, high = sites.drop_nulls(along).select(along, "rate", "rate_low", "rate_high")
    figure = Figure(figsize=(WIDTH, 2.4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(places, low, high, step="mid", color=BLUE, alpha=0.25, lw=0, label="95% interval")
    axes.step(places, rate, where="mid", color=BLUE, lw=0.6, label="Posterior mean")
    axes.axhline(1, color=DARK, linestyle="--", label="Average site")
    axes.set_xlabel("Alignment column" if reference is None else f"Position in {reference}")
    axes.set_ylabel("Rate (low is conserved)")
    axes.set_ylim(bottom=0)
    axes.margins(x=0.005)
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper right", ncols=3)
    return figure
