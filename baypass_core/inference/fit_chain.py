"""One chain of the first pass, in which Ω and the prior of π move with the SNPs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.errors import ConvergenceError
from baypass_core.inference.chains import start, with_parameters
from baypass_core.inference.hyperparameters import (
    draw_diagonal_precision,
    draw_pi_prior,
    draw_precision,
    moment_estimates,
)
from baypass_core.inference.observations import Observations
from baypass_core.inference.packing import unpack
from baypass_core.inference.posterior import Stream
from baypass_core.kernels.cpu import sweep_once
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.state import work_rows, zeros

CHAINS = 4
ADAPTING_SWEEPS = 60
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
