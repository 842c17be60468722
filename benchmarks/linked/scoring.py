"""Scores of a list of loci against the selected sites.

Every table has `contig` and `position`. `truth` has a row for each selected site, with its `cause`. If it
also has `start` and `end`, a site is that whole span, as an inversion is.
"""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NEAR = 200_000  # a lead so close to a selected site has found it
FDR = 0.05
CONFIDENT = 0.9  # a driver so probable should be right at least so often
CREDIBLE = 0.95


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", dtype={"contig": str})


def distances(snps: pd.DataFrame, truth: pd.DataFrame) -> NDArray[np.float64]:
    """(SNPs, sites): base pairs apart, which are 0 inside a span and infinite between contigs."""
    start, end = (truth.get(edge, truth.position).to_numpy(float) for edge in ("start", "end"))
    position = snps.position.to_numpy(float)[:, None]
    apart = np.maximum(np.maximum(start - position, position - end), 0)
    return np.where(snps.contig.to_numpy()[:, None] == truth.contig.to_numpy(), apart, np.inf)


def match(leads: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """`leads`, best first, with the row number of the nearest `site` or −1, and whether the locus is `true`.

    The first lead near a site is true. The others there, and those near no site, are extra.
    """
    # The first column stands for no site: it wins where every site is further than NEAR.
    site = np.c_[np.full(len(leads), NEAR + 0.5), distances(leads, truth)].argmin(axis=1) - 1
    return leads.assign(site=site, true=(site >= 0) & ~pd.Index(site).duplicated())


def group_into_loci(snps: pd.DataFrame, p: NDArray[np.float64]) -> pd.DataFrame:
    """The passing leads among `snps`, best first, for a method that gives only p-values.

    The best SNP left is a lead, and takes with it all those within NEAR. Then Benjamini and Hochberg's rule
    counts only leads as discoveries, and all tested SNPs as tests. A SNP whose p is NaN was not tested.
    """
    contig, position = pd.factorize(snps.contig)[0], snps.position.to_numpy()
    leads, free = [], np.ones(len(p), bool)
    for snp in np.argsort(p, kind="stable")[: (p <= FDR).sum()]:
        if free[snp]:
            leads.append(snp)
            free &= (contig != contig[snp]) | (abs(position - position[snp]) > NEAR)
    passing = np.flatnonzero(p[leads] * np.isfinite(p).sum() <= FDR * np.arange(1, len(leads) + 1))
    return snps.iloc[leads[: passing.max(initial=-1) + 1]]


def count_loci(matched: pd.DataFrame) -> dict[str, int]:
    true, false = int(matched.true.sum()), int((matched.site < 0).sum())
    return {"true": true, "extra": len(matched) - true, "false": false}


def found_by_cause(scan: pd.DataFrame, truth: pd.DataFrame) -> int:
    """The sites near a SNP that passes for their own cause, by `association_q` or else by `bf_q`."""
    found = 0
    for cause, sites in truth.groupby("cause"):
        q = scan.get(f"association_q.{cause}", scan.get(f"bf_q.{cause}"))
        if q is not None:
            found += int((distances(scan[q <= FDR], sites) <= NEAR).any(axis=0).sum())
    return found


def count_drivers(matched: pd.DataFrame, truth: pd.DataFrame, measured: Collection[str]) -> dict[str, int]:
    """Right drivers among the true loci, and among the confident ones. An unmeasured cause should give NA."""
    loci = matched[matched.true]
    cause = truth.cause.to_numpy()[loci.site]
    right = np.where(
        np.isin(cause, list(measured)), loci.driver.to_numpy(object) == cause, loci.driver.isna()
    )
    confident = (loci.driver_probability >= CONFIDENT).to_numpy()
    tallies = {"right_driver": right, "confident": confident, "confident_right": right & confident}
    return {name: int(each.sum()) for name, each in tallies.items()}


def credible_set_holds(locus: pd.Series, position: int, candidates: pd.DataFrame | None) -> bool:
    """By the SNPs' `causal_probability` if the candidates make up the whole set, or else by its span."""
    if candidates is not None and {"locus", "causal_probability"} <= set(candidates):
        members = candidates[candidates.locus == locus.locus].nlargest(
            int(locus.credible_snps), "causal_probability"
        )
        if members.causal_probability.sum() >= CREDIBLE - 1e-3:  # the table rounds
            return position in members.position.to_numpy()
    return bool(locus.credible_start <= position <= locus.credible_end)


def describe_loci(
    matched: pd.DataFrame, truth: pd.DataFrame, scan: pd.DataFrame, candidates: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The true loci, with the `snps` in their span, and whether their site is `typed` and, if so, `held`."""
    rows = []
    for _, locus in matched[matched.true].iterrows():
        site, positions = truth.position.iloc[locus.site], scan.position[scan.contig == locus.contig]
        typed = bool((positions == site).any())
        held = typed and "credible_snps" in locus and credible_set_holds(locus, site, candidates)
        rows.append((int(positions.between(locus.start, locus.end).sum()), typed, held))
    described = pd.DataFrame(rows, columns=["snps", "typed", "held"])
    return pd.concat([matched[matched.true].reset_index(drop=True), described], axis=1)


def score(
    loci: pd.DataFrame, scan: pd.DataFrame, truth: pd.DataFrame, candidates: pd.DataFrame | None = None
) -> dict[str, int | list[int]]:
    """Counts, and lists of sizes, from one run's tables. Both add up over genomes with `+`.

    Drivers and credible sets are scored only if `loci` has their columns.
    """
    matched = match(loci[loci.passes], truth)
    true = describe_loci(matched, truth, scan, candidates)
    scores: dict[str, int | list[int]] = {"sites": len(truth), **count_loci(matched)}
    scores |= {"by_cause": found_by_cause(scan, truth), "locus_snps": true.snps.tolist()}
    if "driver" in loci:
        measured = [column.removeprefix("bf_q.") for column in scan if column.startswith("bf_q.")]
        scores |= count_drivers(matched, truth, measured)
    if "credible_snps" in loci:
        scores |= {"typed": int(true.typed.sum()), "held": int(true.held.sum())}
        scores["credible_snps"] = true.credible_snps.tolist()
    return scores


def score_run(genome: Path, outdir: Path) -> dict[str, int | list[int]]:
    """`score` for a genome's folder and the `outdir` of its scan."""
    loci, scan, candidates = (
        read_table(outdir / name) for name in ("loci.tsv", "scan.tsv.gz", "candidates.tsv")
    )
    return score(loci, scan, read_table(genome / "truth.tsv"), candidates)
