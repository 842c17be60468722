"""The first pass: Ω and the Beta prior of π from the full core model, by chains that run until they agree."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from baypass_core.errors import ConvergenceError, InputError
from baypass_core.inference.chains import start, thread_count, unpack, with_parameters
from baypass_core.inference.diagnostics import rhat_and_ess
from baypass_core.inference.hyperparameters import (
    draw_diagonal_precision,
    draw_pi_prior,
    draw_precision,
    moment_estimates,
)
from baypass_core.inference.observations import Observations, checked_omega, checked_pi_prior, observe
from baypass_core.inference.posterior import Stream
from baypass_core.inference.scan import labelled
from baypass_core.kernels.cpu import sweep_once
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.state import work_rows, zeros

CHAINS = 4
MAX_RHAT = 1.05
MIN_ESS = 100
ADAPTING_SWEEPS = 60
FIRST_CHECK = 200
KEPT_PER_STRETCH = 64
# Ω follows the squares of the frequencies' deviations, which a mirrored proposal would hardly change.
SCATTER = np.float32(0.6)
OVER_RELAXATION = -0.95


@dataclass
class Stretch:
    """What one chain gave in the sweeps between two checks."""

    trace: NDArray[np.float64]  # (sweeps, monitored)
    sums: dict[str, Any]  # the sum and the sum of squares of each estimated quantity
    omegas: list[NDArray[np.float64]]


@dataclass(frozen=True)
class Priors:
    """A given value stands for a prior that leaves no doubt."""

    omega: NDArray[np.float64] | None
    pi_prior: NDArray[np.float64] | None
    rho: float
    diagonal: bool


class Chain:
    def __init__(self, data: Observations, priors: Priors, seed: int, number: int) -> None:
        self.priors, self.snps, self.sweeps = priors, len(data), 0
        self.random = np.random.default_rng([seed, Stream.FIT, number])
        omega, shapes = moment_estimates(data)
        if priors.diagonal:
            omega = np.diag(np.diag(omega).clip(max=0.6))
        # Starts on both sides of the rough estimate, so that agreement between chains means something.
        factor = 1.5 ** (2 * number / (CHAINS - 1) - 1)
        self.omega = omega * factor if priors.omega is None else priors.omega
        self.shapes = shapes * factor if priors.pi_prior is None else priors.pi_prior
        self.precision = np.linalg.inv(self.omega)
        sampler = start(data, self.omega, self.shapes, seed)
        self.model, self.state = sampler.model, sampler.packed(Stream.FIT, number)
        self.first_variance = np.mean(sampler.chains.pi * (1 - sampler.chains.pi))
        self.scratch = zeros((1, work_rows(data.populations, 0), LANES))
        self.deviations = zeros((data.populations, len(self.state.pi), LANES))

    def step(self) -> None:
        rate = 3 / (self.sweeps + 8) if self.sweeps < ADAPTING_SWEEPS else 0.0
        self.model = with_parameters(self.model, self.precision, self.shapes)
        sweep_once(
            self.model, self.state, self.scratch, self.deviations, self.sweeps, SCATTER, np.float32(rate)
        )
        self.sweeps += 1
        # a and b mix ten times faster than Ω.
        if self.priors.pi_prior is None and (self.priors.omega is not None or self.sweeps % 4 == 0):
            self.shapes = draw_pi_prior(self.shapes, unpack(self.state.pi, self.snps), self.random)
        if self.priors.omega is None:
            flat = self.deviations.reshape(len(self.omega), -1)[:, : self.snps].astype(np.float64)
            if self.priors.diagonal:
                self.precision = draw_diagonal_precision(
                    self.precision, (flat**2).sum(axis=1), self.snps, self.random
                )
            else:
                scatter = flat @ flat.T + self.priors.rho * np.eye(len(flat))
                freedom, memory = self.snps + self.priors.rho, 0.0 if rate else OVER_RELAXATION
                self.precision = draw_precision(self.precision, scatter, freedom, memory, self.random)
            self.omega = np.linalg.inv(self.precision)

    def check_not_collapsed(self) -> None:
        """With few SNPs per population the model has a second mode: every π at a bound, and Ω huge."""
        pi = unpack(self.state.pi, self.snps)
        size = np.median(np.diag(self.omega))
        if self.priors.omega is None and size > 10 and np.mean(pi * (1 - pi)) < self.first_variance / 3:
            raise ConvergenceError(
                f"Ω ran away to a diagonal of {size:.0f}: {self.snps:,} SNPs are too few for "
                f"{len(self.omega)} populations. Use more SNPs, or give pi_prior or omega"
            )

    def monitored(self) -> list[float]:
        values = list(self.shapes) if self.priors.pi_prior is None else []
        if self.priors.omega is None:
            values += [np.linalg.slogdet(self.omega)[1], *np.diag(self.omega)]
        return values

    def advance(self, sweeps: int, keep_draws: bool) -> Stretch:
        trace, omegas = [], []
        sums: dict[str, Any] = dict.fromkeys(("omega", "precision", "pi_prior"), 0.0)
        for number in range(sweeps):
            self.step()
            trace.append(self.monitored())
            for name, value in zip(sums, (self.omega, self.precision, self.shapes), strict=True):
                sums[name] += np.array([value, value * value])
            if keep_draws and number % math.ceil(sweeps / KEPT_PER_STRETCH) == 0:
                omegas.append(self.omega)
        self.check_not_collapsed()
        return Stretch(np.array(trace), sums, omegas)


def fit(
    counts: ArrayLike,
    *,
    pool_sizes: ArrayLike | None = None,
    likelihoods: ArrayLike | None = None,
    omega: ArrayLike | None = None,
    pi_prior: ArrayLike | None = None,
    rho: float = 1,
    diagonal: bool = False,
    seed: int = 1,
    threads: int | None = None,
    max_sweeps: int = 200_000,
    effort: float = 1.0,
    keep_draws: bool = False,
    progress: Callable[[str], object] | None = None,
) -> xr.Dataset:
    """Posterior means of Ω and of π's prior from all of `counts` (SNPs, populations, 2).

    omega, pi_prior: what is given is not estimated.
    rho: the degrees of freedom of the Wishart prior on Ω's inverse. diagonal: Nicholson's Ω instead.
    max_sweeps: of each chain; reaching it raises `ConvergenceError`. effort: multiplies the ESS to reach.
    keep_draws: also return thinned draws of Ω. progress: called with a line of text at each check.
    """
    data = observe(counts, pool_sizes, likelihoods)
    priors = Priors(
        None if omega is None else checked_omega(omega, data.populations),
        None if pi_prior is None else checked_pi_prior(pi_prior),
        rho,
        diagonal,
    )
    names = ["a", "b"] if pi_prior is None else []
    if omega is None:
        if rho < 1 or (not diagonal and len(data) + rho <= data.populations + 3):
            raise InputError(
                f"Ω cannot be estimated for {data.populations} populations from {len(data)} SNPs with "
                f"rho = {rho}: rho must be at least 1, and SNPs + rho must exceed populations + 3"
            )
        names += ["log det Ω", *(f"Ω[{j}, {j}]" for j in range(1, data.populations + 1))]

    results: dict[str, Any] = {
        "monitored_id": np.array(names, dtype=str),
        "rhat": np.zeros(0),
        "ess": np.zeros(0),
    }
    sweeps = 0
    if names:
        with threadpool_limits(1), ThreadPoolExecutor(min(thread_count(threads), CHAINS)) as pool:
            chains = [Chain(data, priors, seed, number) for number in range(CHAINS)]
            results |= _converge(
                chains, pool, names, max_sweeps, MIN_ESS * max(effort, 1), keep_draws, progress
            )
        sweeps = chains[0].sweeps
    given: dict[str, Any] = {"omega": priors.omega, "pi_prior": priors.pi_prior}
    given["precision"] = None if priors.omega is None else np.linalg.inv(priors.omega)
    for name, value in given.items():
        if value is not None:
            results |= {name: value, f"{name}_sd": np.zeros_like(value)}
    return labelled(results, sweeps=sweeps, chains=CHAINS if names else 0, snps=len(data))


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
    sweeps, dropped, state = 0, 0, "too few to judge"
    while sweeps < max_sweeps:
        length = min(max(ADAPTING_SWEEPS, sweeps // 6), max_sweeps - sweeps)
        kept.append(list(pool.map(Chain.advance, chains, [length] * CHAINS, [keep_draws] * CHAINS)))
        sweeps += length
        while kept and dropped < sweeps / 4:
            dropped += len(kept.pop(0)[0].trace)
        if sweeps < FIRST_CHECK or not kept:
            continue

        rhat, ess = rhat_and_ess(
            np.concatenate([[each.trace for each in stretch] for stretch in kept], axis=1)
        )
        worst, slowest = np.argmax(rhat), np.argmin(ess)
        state = f"R-hat up to {rhat[worst]:.3f} ({names[worst]}), "
        state += f"ESS down to {ess[slowest]:.0f} ({names[slowest]})"
        if progress:
            progress(f"{sweeps:,} sweeps: {state}")
        if rhat[worst] < MAX_RHAT and ess[slowest] >= least_ess:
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
