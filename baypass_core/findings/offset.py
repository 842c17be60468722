"""Genetic offset: how far allele frequencies would have to move to keep up with future covariates."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtrit

from baypass_core.findings.effects import Deviations
from baypass_core.inputs.study import Study
from baypass_core.inputs.tables.future import Scenario
from baypass_core.model.parameters import FIT_SNPS, slices, spread, standardise
from baypass_core.stores.genome import genome_order
from baypass_core.stores.store import Store
from baypass_core.stores.views import read_frequencies

BLOCKS, LEVEL = 20, 0.95
MOST_FREQUENCIES = 2**23
# RONA costs SNPs times sites, so more SNPs than this are sampled by the size of their effects.
RONA_SNPS = SITES_AT_ONCE = 2_048


def offset_table(
    scan: Store, counts: Store, study: Study, is_associated: NDArray[np.bool_], scenarios: Sequence[Scenario]
) -> pl.DataFrame:
    """genetic_offset.tsv: a row for each scenario and site."""
    # In a large genome, the associated SNPs and the others are each sampled evenly.
    weights, most = np.zeros(scan.snps), min(FIT_SNPS, MOST_FREQUENCIES // len(study.populations))
    for stratum in map(np.flatnonzero, (is_associated, ~is_associated)):
        sample = stratum[spread(len(stratum), most)]
        weights[sample] = len(stratum) / max(len(sample), 1)
    snps, blocks = np.flatnonzero(weights), np.empty(scan.snps, np.int8)
    blocks[genome_order(scan)[0]] = np.arange(scan.snps) * BLOCKS // scan.snps
    observed = read_frequencies(counts, scan, snps)
    frequencies = np.where(observed.depths > 0, observed.values, scan["frequency"][snps])

    change = np.hstack([scenario.change for scenario in scenarios])
    found = genetic_offset(
        frequencies, study.covariates, change, blocks[snps], is_associated[snps], weights[snps]
    )
    sites = pl.concat(scenario.sites for scenario in scenarios)
    interval = ("offset_low", "offset_high")
    changes = {f"change.{name}": row for name, row in zip(study.covariate_names, change, strict=True)}
    return pl.DataFrame(
        {"population": sites["population"]}
        | {name: values for name, values in found.items() if name not in interval}
        | changes
        | {name: found[name] for name in interval},
        nan_to_null=True,
    ).hstack(sites.drop("population"))


def genetic_offset(
    frequencies: NDArray,
    covariates: NDArray,
    change: NDArray,
    blocks: NDArray,
    is_candidate: NDArray[np.bool_],
    weights: NDArray,
) -> dict[str, NDArray[np.float64]]:
    """Each site's geometric offset, the mean of (β·d)² over SNPs, and its RONA, the mean of |β·d|.

    frequencies: (SNPs, populations), as observed.
    covariates: (covariates, populations). A population that lacks one takes no part.
    change: (covariates, sites), d in SDs of the covariates.
    blocks, is_candidate, weights: each SNP's block of the jackknife, and how many SNPs it stands for.
    """
    complete = ~np.isnan(covariates).any(axis=0)
    data = Deviations.of(frequencies[:, complete], standardise(covariates)[:, complete])
    beta, selected = data.effects(weights)
    found = {}
    for suffix, shares, total in (
        ("", weights * selected, weights.sum()),
        ("_candidates", weights * is_candidate, weights @ is_candidate or np.nan),
    ):
        found[f"offset{suffix}"] = _squares(beta, shares, change) / total
        found[f"rona{suffix}"] = _magnitudes(beta, shares, change) / total

    # The prior is fitted again without each block, since which covariates matter is the main doubt.
    roots, numbers = [], np.unique(blocks)
    for block in numbers if len(numbers) > 1 else ():
        kept = weights * (blocks != block)
        beta, selected = data.effects(kept)
        roots.append(np.sqrt(_squares(beta, kept * selected, change) / kept.sum()))
    # The offset's root is nearer to normal than the offset, and keeps the interval above 0.
    error = np.sqrt((len(roots) - 1) * np.var(roots, axis=0)) if roots else np.nan
    root, reach = np.sqrt(found["offset"]), stdtrit(len(roots) - 1, (1 + LEVEL) / 2) * error
    return found | {"offset_low": (root - reach).clip(min=0) ** 2, "offset_high": (root + reach) ** 2}


def _squares(beta: NDArray, weights: NDArray, change: NDArray) -> NDArray[np.float64]:
    """Σ weight × (β·d)², for each column d of `change`."""
    return ((beta.T * weights) @ beta @ change * change).sum(axis=0).clip(min=0)


def _magnitudes(beta: NDArray, weights: NDArray, change: NDArray) -> NDArray[np.float64]:
    """Σ weight × |β·d|, for each column d of `change`."""
    lengths = weights * np.linalg.norm(beta, axis=1)
    weighted = (weights[:, None] * beta)[lengths > 0]
    if len(weighted) > RONA_SNPS:
        step, lengths = lengths.sum() / RONA_SNPS, lengths[lengths > 0]
        picks = np.searchsorted(np.cumsum(lengths), step * (np.arange(RONA_SNPS) + 0.5))
        weighted = weighted[picks] * (step / lengths[picks, None])
    parts = slices(change.shape[1], SITES_AT_ONCE)
    return np.concatenate([np.abs(weighted @ change[:, part]).sum(axis=0) for part in parts])
