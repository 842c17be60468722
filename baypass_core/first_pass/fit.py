"""The first pass: Ω and the Beta prior of π from the full core model, by chains that run until they agree."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from baypass_core.errors import ConvergenceError, InputError
from baypass_core.first_pass.chain import ADAPTING_SWEEPS, CHAINS, Chain, Priors, Stretch
from baypass_core.first_pass.hyperparameters import Moments
from baypass_core.first_pass.linkage import measure_linkage
from baypass_core.first_pass.patterns import MOST_SHARE, completed_frequencies, draw_neutral, learn_patterns
from baypass_core.inference.observations import Observations, observe
from baypass_core.inference.packing import unpack
from baypass_core.inference.posterior import Stream
from baypass_core.model.checks import checked_omega, checked_pi_prior, checked_segments, checked_weights
from baypass_core.model.datasets import labelled
from baypass_core.model.frequencies import Frequencies
from baypass_core.model.parameters import MAX_SWEEPS, TOTAL_DRIFT
from baypass_core.threads import thread_count

# The Monte Carlo error at which the chains stop, in posterior SDs. It adds 2% to the whole error of Ω.
TOLERANCE = 0.2
# Shorter chains leave too few draws to estimate that error from.
FIRST_CHECK = 120
# The data hardly tell the prior of π from drift that all populations share. So π is held to explain at least
# this share of the variance of the SNPs' mean frequencies. In BayPass's well-defined fits it explains more.
LEAST_PI_SHARE = 0.5


def fit(
    counts: ArrayLike,
    *,
    pool_sizes: ArrayLike | None = None,
    likelihoods: ArrayLike | None = None,
    omega: ArrayLike | None = None,
    pi_prior: ArrayLike | None = None,
    rho: float = 1,
    diagonal: bool = False,
    structured: bool | None = None,
    neutral_omega: bool = False,
    segments: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    populations: Sequence[str] | None = None,
    seed: int = 1,
    threads: int | None = None,
    max_sweeps: int = MAX_SWEEPS,
    effort: float = 1.0,
    keep_draws: bool = False,
    progress: Callable[[str], object] | None = None,
) -> xr.Dataset:
    """Posterior means of Ω and of π's prior from `counts` (SNPs, populations, 2).

    omega, pi_prior: what is given is not estimated.
    rho: the degrees of freedom of the Wishart prior on Ω's inverse. diagonal: Nicholson's Ω instead.
    structured: Ω as a few factors plus a diagonal; by default where the SNPs are too few for a free one.
    neutral_omega: learn patterns of selection, and estimate from the SNPs that are neutral in their light.
    segments: each SNP's stretch of the genome, 0 to 19 in order. By default SNPs count as unlinked.
    weights: each SNP's linkage weight. By default they are measured along the rows if there are segments.
    populations: their names, for messages.
    max_sweeps: of each chain; reaching it raises `ConvergenceError`. effort: 4 halves the Monte Carlo error.
    keep_draws: also return thinned draws of Ω. progress: called with a line of text at each check.
    """
    data = observe(counts, pool_sizes, likelihoods)
    size, snps = data.populations, len(data)
    moments = Moments.of(data)
    priors = Priors(
        None if omega is None else checked_omega(omega, size),
        None if pi_prior is None else checked_pi_prior(pi_prior),
        rho,
        diagonal,
        omega is None and not diagonal and (moments.are_too_few() if structured is None else structured),
        LEAST_PI_SHARE * moments.pi.var(),
    )
    if omega is None and (rho < 1 or (not diagonal and snps + rho <= size + 3)):
        raise InputError(
            f"Ω cannot be estimated for {size} populations from {snps} SNPs with "
            f"rho = {rho}: rho must be at least 1, and SNPs + rho must exceed populations + 3"
        )
    results: dict[str, Any] = {}
    attrs: dict[str, Any] = {"snps": snps, "sweeps": 0, "chains": 0}
    with threadpool_limits(1), ThreadPoolExecutor(min(thread_count(threads), CHAINS)) as pool:
        if neutral_omega:
            if weights is None:
                x = Frequencies.of(data.plain_counts).standardised().x
                weights = np.ones(snps) if segments is None else measure_linkage(x)[1].weights
            own = checked_segments(segments, data.rows), checked_weights(weights, snps)
            data, results = _neutral_part(data, priors, *own)
        results |= {"monitored_id": np.zeros(0, str), "rhat": np.zeros(0), "ess": np.zeros(0)}
        if omega is None or pi_prior is None:
            chains = [Chain(data, priors, seed, number) for number in range(CHAINS)]
            tolerance = TOLERANCE / math.sqrt(max(effort, 1))
            for kept in _stretches(chains, pool, max_sweeps, keep_draws):
                _check_not_degenerate(chains, moments)
                draws = np.array([stretch.last_covariance for own in kept for stretch in own])
                error, between = monte_carlo_errors(np.array([_halves(own) for own in kept]), draws)
                state = f"a Monte Carlo error of {error:.2f} SDs, which must fall to {tolerance:.2g}"
                if progress:
                    progress(f"{chains[0].sweeps:,} sweeps, {state}")
                if error <= tolerance:
                    break
            else:
                raise ConvergenceError(
                    f"the first pass did not converge within max_sweeps = {max_sweeps:,}: Ω has {state}. "
                    f"Raise max_sweeps. The chains differ most for {_least_settled(chains, populations)}"
                )
            results |= _moments(kept) | _diagnostics(kept, priors)
            attrs |= {
                "sweeps": chains[0].sweeps,
                "chains": CHAINS,
                "error": error,
                "error_between_chains": between,
            }
    if priors.structured:
        attrs["factors"] = chains[0].factors
    given: dict[str, Any] = {"omega": priors.omega, "pi_prior": priors.pi_prior}
    given["precision"] = None if priors.omega is None else np.linalg.inv(priors.omega)
    for name, value in given.items():
        if value is not None:
            results |= {name: value, f"{name}_sd": np.zeros_like(value)}
    return labelled(results, **attrs)


def _neutral_part(
    data: Observations, priors: Priors, segments: NDArray[np.intp], weights: NDArray
) -> tuple[Observations, dict[str, Any]]:
    """A draw of the neutral SNPs, thinned by their linkage weights, and the arrays on any patterns."""
    # Which SNPs are kept and whether a pattern exists must not hang on the user's seed.
    seed = 0
    # The structured form is quicker, and serves as well to fill in missing counts.
    chain = Chain(data, replace(priors, structured=True), seed, 1)
    chain.advance(ADAPTING_SWEEPS, keep_draws=False)
    random = np.random.default_rng([seed, Stream.PATTERNS])
    frequencies = completed_frequencies(data, unpack(chain.state.frequency, len(data)), random)
    # Linkage is everywhere, so only SNPs with less weight than is usual among independent ones are thinned.
    weights = np.minimum(weights * weights.sum() / (weights @ weights), 1)
    found = learn_patterns(frequencies, segments, weights)
    arrays = {} if found is None else {"selected_probability": found.membership}
    if found is not None and found.share < MOST_SHARE:
        arrays |= {"patterns": found.directions, "held_out_patterns": found.held_out}
        weights = weights * (1 - found.membership)
    return data.take(draw_neutral(1 - weights, random)), arrays


def _stretches(
    chains: list[Chain], pool: ThreadPoolExecutor, max_sweeps: int, keep_draws: bool
) -> Iterator[list[list[Stretch]]]:
    """Run the chains for ever longer stretches, and yield each chain's that follow its first quarter."""
    kept: list[list[Stretch]] = [[] for _ in chains]
    list(pool.map(Chain.advance, chains, repeat(ADAPTING_SWEEPS), repeat(False)))
    while (sweeps := chains[0].sweeps) < max_sweeps:
        length = min(max(ADAPTING_SWEEPS, sweeps // 8), max_sweeps - sweeps)
        new = pool.map(Chain.advance, chains, repeat(length), repeat(keep_draws))
        kept = [[*own, stretch] for own, stretch in zip(kept, new, strict=True)]
        while sum(len(stretch.trace) for stretch in kept[0]) > 0.75 * chains[0].sweeps:
            kept = [own[1:] for own in kept]
        if chains[0].sweeps >= min(FIRST_CHECK, max_sweeps):
            yield kept


def _check_not_degenerate(chains: list[Chain], moments: Moments) -> None:
    """With too few SNPs a free Ω has a second mode, in which every population's drift is total."""
    drift = max(np.diag(chain.form.omega).min() for chain in chains)
    if moments.are_too_few() and chains[0].priors.omega is None and drift > TOTAL_DRIFT:
        raise ConvergenceError(
            f"Ω ran away: {chains[0].snps:,} SNPs are too few for {len(chains[0].form.omega)} populations. "
            "Use more SNPs, or give pi_prior or omega"
        )


def monte_carlo_errors(halves: NDArray[np.float64], draws: NDArray[np.float64]) -> tuple[float, float]:
    """Two standard errors of a covariance's posterior mean, over its posterior SD, pooled over its entries.

    halves: its means (chains, 2, J, J) over half chains. draws: some of its draws (draws, J, J).
    The first error compares each chain's halves, and falls as the chains grow. The second compares the
    chains, and stays larger if they sit in separate modes.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(halves.mean(axis=(0, 1))))
    halves, draws = (whitening @ each @ whitening.T for each in (halves, draws))
    within = halves.var(axis=1, ddof=1).mean(axis=0).sum() / 2
    between = halves.mean(axis=1).var(axis=0, ddof=1).sum()
    scale = len(halves) * draws.var(axis=0, ddof=1).sum() + 1e-300
    return math.sqrt(within / scale), math.sqrt(between / scale)


def _halves(stretches: list[Stretch]) -> list[NDArray[np.float64]]:
    """A chain's mean `covariance` over the earlier and the later of its half stretches."""
    sums = np.concatenate([stretch.covariances for stretch in stretches])
    draws = np.array(
        [np.divmod(len(stretch.trace) + np.array([1, 0]), 2)[0] for stretch in stretches]
    ).ravel()
    return [part.sum(axis=0) / n.sum() for part, n in zip(np.split(sums, 2), np.split(draws, 2), strict=True)]


def _least_settled(chains: list[Chain], populations: Sequence[str] | None) -> str:
    j = int(np.log([np.diag(chain.covariance()) for chain in chains]).var(axis=0).argmax())
    return f"population {j + 1}" if populations is None else populations[j]


def _moments(kept: list[list[Stretch]]) -> dict[str, Any]:
    results: dict[str, Any] = {}
    stretches = [stretch for own in kept for stretch in own]
    draws = sum(len(stretch.trace) for stretch in stretches)
    for name in stretches[0].sums:
        mean, square = np.sum([stretch.sums[name] for stretch in stretches], axis=0) / draws
        results |= {name: (mean + mean.T) / 2, f"{name}_sd": np.sqrt((square - mean**2).clip(min=0))}
    if stretches[0].omegas:
        results["omega_draws"] = np.concatenate([stretch.omegas for stretch in stretches])
    return results


def _diagnostics(kept: list[list[Stretch]], priors: Priors) -> dict[str, Any]:
    """Rank-normalised split R-hat and bulk effective sample size of the estimated quantities."""
    draws = np.array([np.concatenate([stretch.trace for stretch in own]) for own in kept])
    names = np.array(["a", "b", "log det Ω", *(f"Ω[{j}, {j}]" for j in range(1, draws.shape[2] - 2))])
    estimated = np.where(np.arange(len(names)) < 2, priors.pi_prior is None, priors.omega is None)
    rhat, ess = rhat_and_ess(draws[..., estimated])
    return {"monitored_id": names[estimated], "rhat": rhat, "ess": ess}


def rhat_and_ess(draws: NDArray[np.floating]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Rank-normalised split R-hat and bulk ESS of each quantity in `draws` (chains, draws, quantities).

    A quantity that never varies has no Monte Carlo error, and counts as converged.
    """
    varies = np.ptp(draws, axis=(0, 1)) > 1e-9 * np.abs(draws).max(axis=(0, 1))
    rhat, ess = np.ones(len(varies)), np.full(len(varies), float(draws[..., 0].size))
    rhat[varies] = array_stats.rhat(draws[..., varies], chain_axis=0, draw_axis=1)
    ess[varies] = array_stats.ess(draws[..., varies], chain_axis=0, draw_axis=1)
    return rhat, ess
