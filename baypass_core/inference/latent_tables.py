"""The tables and starting values that `kernels.latent` needs for pools and genotype likelihoods.

A pool of n chromosomes read c times, r of them showing the first allele, has the likelihood

    C(c, r) n⁻ᶜ Σ S(r, k₁) S(c − r, k₀) n! / (n − k₁ − k₀)! α^k₁ (1 − α)^k₀,

where k₁ and k₀ count the distinct chromosomes that were read and S is Stirling's number of the second kind.
Unlike the pool's own allele count they tell little more than the reads, so the chain mixes at any n and c.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from baypass_core.inference.observations import Observations
from baypass_core.kernels.arithmetic import IMPOSSIBLE
from baypass_core.kernels.random import BEST_STRIDE
from baypass_core.model.formulas import log_binomial


class Latent(NamedTuple):
    """The latent counts' starting values and tables. All but `weights` are (SNPs, populations, 2 or 3)."""

    weights: NDArray[np.float32]
    counts: NDArray[Any]
    tables: NDArray[Any]
    limits: NDArray[Any]
    strides: NDArray[Any]


def log_stirling_rows(reads: NDArray[np.integer], size: int) -> list[NDArray[np.float64]]:
    """log S(m, 0 … min(m, size)) for each m of the sorted, distinct `reads`."""
    k = np.arange(size + 1)
    with np.errstate(divide="ignore"):
        log_k = np.log(k)
    # So many reads miss one of k chromosomes with probability below e⁻²⁰, and S(m, k) is kᵐ / k!.
    saturation = size * (np.log(size) + 20)
    row, done, found = np.where(k == 0, 0.0, -np.inf), 0, []
    for m in reads.tolist():
        if m > saturation:
            found.append(m * log_k - gammaln(k + 1))
            continue
        for step in range(done + 1, m + 1):
            top = min(step, size) + 1
            row[1:top] = np.logaddexp(row[1:top] + log_k[1:top], row[: top - 1])
            row[0] = -np.inf
        done = m
        found.append(row[: min(m, size) + 1].copy())
    return found


def _spread(weights: NDArray[Any], start: Any, k: Any, least: Any, most: Any) -> NDArray[np.float64]:
    """The variance of k that the curvature of its table implies; zero where k has no choice."""
    roomy = most - least >= 2
    middle = np.where(roomy, start + np.clip(k, least + 1, most - 1), 1)
    curvature = 2.0 * weights[middle] - weights[middle - 1] - weights[middle + 1]
    return np.where(roomy, 1 / np.maximum(curvature, 1 / (most + 1)), 0.3 * (most > least))


def _pools(reads: NDArray[np.integer], sizes: NDArray[np.int64]) -> Latent:
    distinct = np.flatnonzero(np.bincount(reads.ravel()))
    unseen = -gammaln(np.arange(max(int(sizes.max()), 2) + 1) + 1.0)
    rows = [unseen, *log_stirling_rows(distinct, int(sizes.max()))]
    weights = np.concatenate(rows).clip(min=IMPOSSIBLE)
    starts = np.cumsum([len(row) for row in rows])[np.searchsorted(distinct, reads)]

    size = np.broadcast_to(sizes, reads.shape[:2])
    seen, most = (reads > 0).astype(np.int64), np.minimum(reads, size[..., None])
    carriers = np.clip(
        np.round(size * reads[..., 0] / reads.sum(axis=2).clip(min=1)), seen[..., 0], size - seen[..., 1]
    )
    carriers = np.stack([carriers, size - carriers], axis=2).clip(min=1)
    counts = np.clip(np.round(carriers * (1 - (1 - 1 / carriers) ** reads)), seen, most).astype(np.int64)

    first, second = np.moveaxis(_spread(weights, starts, counts, seen, most), 2, 0)
    both = (first + second).clip(min=1e-9)
    left = size - counts.sum(axis=2) + 0.5
    strides = BEST_STRIDE * np.sqrt([first * second / both, (first + second) * left / (both + left)])
    return Latent(
        weights.astype(np.float32),
        counts,
        np.dstack([starts, np.zeros_like(size)]),
        np.dstack([most, size]),
        np.dstack([*strides, first / both]),
    )


def _likelihoods(counts: NDArray[np.integer], likelihoods: NDArray[np.float32]) -> Latent:
    """The tables for genotype likelihoods. k₁ is the sample's own count, so only the first table varies."""
    size, copies = counts.sum(axis=2), np.arange(likelihoods.shape[2])
    logs = likelihoods + log_binomial(size[..., None], np.minimum(copies, size[..., None]))
    logs = np.nan_to_num(logs, nan=0.0).clip(min=IMPOSSIBLE)
    flat = np.zeros(len(copies) + 2)
    weights = np.concatenate([flat, logs.ravel()])
    starts = len(flat) + len(copies) * np.arange(size.size).reshape(size.shape)
    stride = BEST_STRIDE * np.sqrt(_spread(weights, starts, counts[..., 0], 0, size).clip(min=0.1))
    nothing = np.zeros_like(size)
    return Latent(
        weights.astype(np.float32),
        counts,
        np.dstack([starts, nothing, nothing]),
        np.dstack([size, size, size]),
        np.dstack([stride, nothing, nothing]),
    )


def latent_tables(data: Observations) -> tuple[NDArray[np.bool_], Latent]:
    """Which populations have latent counts, and their tables. The others keep their counts as they are."""
    pooled, uncertain = data.pool_sizes > 0, data.has_likelihoods
    parts = []
    if pooled.any():
        parts.append((pooled, _pools(data.counts[:, pooled], data.pool_sizes[pooled])))
    if uncertain.any():
        parts.append((uncertain, _likelihoods(data.counts[:, uncertain], data.likelihoods[:, uncertain])))

    shape = (len(data), data.populations, 3 if parts else 0)
    counts, tables = data.counts.astype(np.float32), np.zeros(shape, np.uint32)
    limits, strides = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    weights = np.zeros(0, np.float32)
    for chosen, part in parts:
        counts[:, chosen], tables[:, chosen] = part.counts, part.tables + len(weights)
        limits[:, chosen], strides[:, chosen] = part.limits, part.strides
        weights = np.concatenate([weights, part.weights])
    return pooled | uncertain, Latent(weights, counts, tables, limits, strides)
