"""The first pass: Ω and the Beta prior of π from the full core model, by chains that run until they agree."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from baypass_core.errors import ConvergenceError, InputError
from baypass_core.first_pass.chain import ADAPTING_SWEEPS, CHAINS, Chain, DegenerateOmega, Priors, Stretch
from baypass_core.first_pass.hyperparameters import Moments
from baypass_core.first_pass.patterns import completed_frequencies, draw_neutral, learn_patterns
from baypass_core.inference.observations import Observations, observe
from baypass_core.inference.packing import unpack
from baypass_core.inference.posterior import Stream
from baypass_core.model.checks import checked_omega, checked_pi_prior, checked_segments
from baypass_core.model.datasets import labelled
from baypass_core.model.parameters import MAX_RHAT, MAX_SWEEPS, MIN_ESS
from baypass_core.threads import thread_count

FIRST_CHECK = 120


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
    populations: their names, for messages.
    max_sweeps: of each chain; reaching it raises `ConvergenceError`. effort: multiplies the ESS to reach.
    keep_draws: also return thinned draws of Ω. progress: called with a line of text at each check.
    """
    data = observe(counts, pool_sizes, likelihoods)
    size, snps = data.populations, len(data)
    priors = Priors(
        None if omega is None else checked_omega(omega, size),
        None if pi_prior is None else checked_pi_prior(pi_prior),
        rho,
        diagonal,
        omega is None
        and not diagonal
        and (Moments.of(data).are_too_few() if structured is None else structured),
    )
    if omega is None and (rho < 1 or (not diagonal and snps + rho <= size + 3)):
        raise InputError(
            f"Ω cannot be estimated for {size} populations from {snps} SNPs with "
            f"rho = {rho}: rho must be at least 1, and SNPs + rho must exceed populations + 3"
        )
    results: dict[str, Any] = {}
    attrs = {"snps": snps, "sweeps": 0, "chains": 0}
    with threadpool_limits(1), ThreadPoolExecutor(min(thread_count(threads), CHAINS)) as pool:
        if neutral_omega:
            data, results = _neutral_part(data, priors, checked_segments(segments, data.rows))
        names = ["a", "b"] if pi_prior is None else []
        names += ["log det Ω", *(f"Ω[{j}, {j}]" for j in range(1, size + 1))] if omega is None else []
        results |= {"monitored_id": np.array(names, dtype=str), "rhat": np.zeros(0), "ess": np.zeros(0)}
        if omega is None and populations is not None:
            names[-size:] = [f"the drift of {name}" for name in populations]
        while names and not attrs["chains"]:
            chains = [Chain(data, priors, seed, number) for number in range(CHAINS)]
            least_ess = MIN_ESS * max(effort, 1)
            try:
                results |= _converge(chains, pool, names, max_sweeps, least_ess, keep_draws, progress)
                attrs |= {"sweeps": chains[0].sweeps, "chains": CHAINS}
            except DegenerateOmega:
                if priors.structured or structured is not None:
                    raise
                priors = replace(priors, structured=True)
    if priors.structured:
        attrs["factors"] = chains[0].factors
    given: dict[str, Any] = {"omega": priors.omega, "pi_prior": priors.pi_prior}
    given["precision"] = None if priors.omega is None else np.linalg.inv(priors.omega)
    for name, value in given.items():
        if value is not None:
            results |= {name: value, f"{name}_sd": np.zeros_like(value)}
    return labelled(results, **attrs)


def _neutral_part(
    data: Observations, priors: Priors, segments: NDArray[np.intp]
) -> tuple[Observations, dict[str, Any]]:
    """A posterior draw of the neutral SNPs, and the arrays that describe the patterns, if there are any."""
    # Whether a pattern exists is a yes or a no, which must not hang on the user's seed.
    seed = 0
    # The structured form cannot run away, and serves as well to fill in missing cells.
    chain = Chain(data, replace(priors, structured=True), seed, 1)
    chain.advance(ADAPTING_SWEEPS, keep_draws=False)
    random = np.random.default_rng([seed, Stream.PATTERNS])
    frequencies = completed_frequencies(data, unpack(chain.state.frequency, len(data)), random)
    found = learn_patterns(frequencies, segments)
    if found is None:
        return data, {}
    return data.take(draw_neutral(found.membership, random)), {
        "patterns": found.directions,
        "held_out_patterns": found.held_out,
        "selected_probability": found.membership,
    }


def _converge(
    chains: list[Chain],
    pool: ThreadPoolExecutor,
    names: list[str],
    max_sweeps: int,
    least_ess: float,
    keep_draws: bool,
    progress: Callable[[str], object] | None,
) -> dict[str, Any]:
    """Run ever longer stretches, dropping the first quarter or so, until the rest has converged."""
    kept: list[list[Stretch]] = []
    slowest: list[NDArray[np.intp]] = []
    sweeps, dropped, state, began = 0, 0, "too few to judge", time.monotonic()

    def report(needed: float) -> None:
        if progress:
            seconds = (time.monotonic() - began) * max(needed / sweeps - 1, 0)
            progress(f"{sweeps:,} sweeps, about {timedelta(seconds=round(seconds))} left: {state}")

    while sweeps < max_sweeps:
        length = min(max(ADAPTING_SWEEPS, sweeps // 8), max_sweeps - sweeps)
        kept.append(list(pool.map(Chain.advance, chains, [length] * CHAINS, [keep_draws] * CHAINS)))
        sweeps += length
        while kept and dropped < sweeps / 4:
            dropped += len(kept.pop(0)[0].trace)
        if sweeps < FIRST_CHECK or not kept:
            report(FIRST_CHECK)
            continue

        draws = np.concatenate([[each.trace for each in stretch] for stretch in kept], axis=1)
        # An error that long chains still have comes from separate modes, and more sweeps will not lower it.
        allowance = np.sqrt(sweeps / (2 * FIRST_CHECK)) * (sweeps > 2 * FIRST_CHECK)
        negligible = allowance * chains[0].negligible_errors(draws.mean(axis=(0, 1)))
        # The slowest value of the last check usually fails again, and then the others need no look.
        everything = np.arange(len(names))
        for values in (*(slowest if sweeps < max_sweeps else ()), everything):
            rhat, ess = rhat_and_ess(draws[..., values])
            counted = draws[..., values].std(axis=(0, 1)) / np.sqrt(ess) >= negligible[values]
            # The ESS grows in step with the chains, and R-hat's excess over 1 shrinks so.
            needed = sweeps * counted * np.array([(rhat - 1) / (MAX_RHAT - 1), least_ess / ess])
            if needed.max() > sweeps:
                break
        slowest, (worst, least) = [values[[needed.max(axis=0).argmax()]]], needed.argmax(axis=1)
        state = f"R-hat up to {rhat[worst]:.3f} ({names[values[worst]]}), "
        state += f"ESS down to {ess[least]:.0f} ({names[values[least]]})"
        report(needed.max())
        if needed.max() <= sweeps:
            stretches = [each for stretch in kept for each in stretch]
            return {"rhat": rhat, "ess": ess} | _moments(stretches, CHAINS * (sweeps - dropped))
    raise ConvergenceError(
        f"the first pass did not converge within max_sweeps = {max_sweeps:,}: {state}, where R-hat must "
        f"be below {MAX_RHAT} and ESS at least {least_ess:.0f}. Raise max_sweeps, or look for populations "
        "with very little data"
    )


def _moments(stretches: list[Stretch], draws: int) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for name in stretches[0].sums:
        mean, square = np.sum([stretch.sums[name] for stretch in stretches], axis=0) / draws
        results |= {name: (mean + mean.T) / 2, f"{name}_sd": np.sqrt((square - mean**2).clip(min=0))}
    if stretches[0].omegas:
        results["omega_draws"] = np.concatenate([stretch.omegas for stretch in stretches])
    return results


def rhat_and_ess(draws: NDArray[np.floating]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Rank-normalised split R-hat and bulk ESS of each quantity in `draws` (chains, draws, quantities).

    A quantity that never varies has no Monte Carlo error, and counts as converged.
    """
    varies = np.ptp(draws, axis=(0, 1)) > 1e-9 * np.abs(draws).max(axis=(0, 1))
    rhat, ess = np.ones(len(varies)), np.full(len(varies), float(draws[..., 0].size))
    rhat[varies] = array_stats.rhat(draws[..., varies], chain_axis=0, draw_axis=1)
    ess[varies] = array_stats.ess(draws[..., varies], chain_axis=0, draw_axis=1)
    return rhat, ess
