"""What else BayPass reports, from the stored draws of a chain: correlations, C2 and the deviance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlog1py, xlogy

from baypass_core.inference.observations import Observations
from baypass_core.inference.packing import pack, unpack
from baypass_core.kernels.arithmetic import IMPOSSIBLE
from baypass_core.kernels.correlations import correlate
from baypass_core.kernels.deviance import mixture_deviance
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.state import zeros
from baypass_core.model.formulas import log_binomial

# A latent count is summed out term by term, so these populations use every fourth draw.
LATENT_THINNING = 4


def _unit(values: NDArray[np.float64]) -> NDArray[np.float64]:
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=-1, keepdims=True).clip(min=1e-300)


def _whitener(omega: NDArray[np.float64], present: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Takes all populations' deviations to the whitened ones of those present."""
    return np.linalg.inv(np.linalg.cholesky(omega[np.ix_(present, present)])) @ np.eye(len(omega))[present]


def correlations(
    deviations: NDArray[np.float32],
    snps: int,
    omega: NDArray[np.float64],
    covariates: NDArray[np.float64],
    contrasts: NDArray[np.float64],
) -> dict[str, NDArray[Any]]:
    """Means and SDs over draws of what BayPass computes from `Record.deviations`, once whitened."""
    draws = deviations.shape[1] // len(omega)

    def moments(present: NDArray[np.bool_], z: NDArray[np.float64], c: NDArray[np.float64]) -> list[Any]:
        whitener = _whitener(omega, present)
        own = z[:, present]
        # scipy's rankdata would do, but takes longer to import than a small chunk takes to scan.
        ranks = np.sign(own[:, :, None] - own[:, None]).sum(axis=2)
        weights = (
            whitener,
            _unit(own @ whitener[:, present].T),
            _unit(ranks),
            c[:, present] / np.sqrt(np.abs(c).sum(axis=1, keepdims=True)),
        )
        edges = np.cumsum([len(each) for each in weights])
        scratch = zeros((1, 2 * len(whitener), LANES))
        sums = zeros((len(deviations), 2 * edges[-1], LANES))
        whiten, pearson, spearman, c2 = (np.ascontiguousarray(each, np.float32) for each in weights)
        correlate(deviations, whiten, pearson, spearman, c2, sums, scratch)
        found = unpack(sums, snps).reshape(snps, -1, 2)
        return np.split(
            np.stack([found[..., 0], np.sqrt(found[..., 1].clip(min=0) / draws)]), edges[:-1], axis=2
        )

    missing = np.isnan(covariates)
    whole = ~missing.any(axis=1)
    coefficients = np.empty((2, 2, snps, len(covariates)))
    whitened, *both, c2 = moments(np.ones(len(omega), bool), covariates[whole], contrasts)
    coefficients[..., whole] = both
    for pattern in np.unique(missing[~whole], axis=0):
        chosen = (missing == pattern).all(axis=1)
        coefficients[..., chosen] = moments(~pattern, covariates[chosen], contrasts[:0])[1:3]

    results = {"standardised_sd": whitened[1]}
    for name, (mean, sd) in {"pearson": coefficients[0], "spearman": coefficients[1], "c2": c2}.items():
        if mean.size:
            results |= {name: mean, f"{name}_sd": sd}
    return results


def _terms(data: Observations, j: int) -> NDArray[np.float64]:
    """Population j's likelihood as Σ exp(weights[y]) αᵃ⁺ʸ (1 − α)ᵇ⁻ʸ: a, b and the weights, for each SNP."""
    first, second = data.counts[:, j].astype(np.int64).T[..., None]
    depth, size = first + second, int(data.pool_sizes[j])
    if size:
        y = np.arange(size + 1)
        reads = xlogy(first, y / size) + xlog1py(second, -y / size)
        weights = reads + log_binomial(depth, first) + log_binomial(size, y)
        return np.hstack([np.zeros_like(depth), np.full_like(depth, size), weights])
    if data.has_likelihoods[j]:
        y = np.arange(data.likelihoods.shape[2])
        weights = data.likelihoods[:, j] + log_binomial(depth, np.minimum(y, depth))
        return np.hstack([np.zeros_like(depth), depth, np.where(y <= depth, weights, IMPOSSIBLE)])
    return np.hstack([first, second, log_binomial(depth, first)])


def deviance(
    frequencies: NDArray[np.float32], data: Observations, mean_frequency: NDArray[np.float64]
) -> dict[str, NDArray[Any]]:
    """Each SNP's share of the mean deviance, of that at the mean, and of the LPML, from a record's draws."""
    draws = frequencies.reshape(len(frequencies), -1, data.populations, LANES)
    totals = zeros((len(draws), 3, LANES))
    for j in range(data.populations):
        terms = pack(_terms(data, j).clip(min=IMPOSSIBLE))
        kept = draws[:, :: 1 if terms.shape[1] == 3 else LATENT_THINNING, j]
        mixture_deviance(terms, np.concatenate([kept, pack(mean_frequency[:, [j]])], axis=1), totals)
    return dict(zip(("deviance", "deviance_at_mean", "log_cpo"), unpack(totals, len(data)).T, strict=True))
