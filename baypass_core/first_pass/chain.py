"""One chain of the first pass, in which Ω and the prior of π move with the SNPs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.first_pass.hyperparameters import Moments, draw_pi_prior
from baypass_core.first_pass.omega_score import ScoreTerms
from baypass_core.first_pass.omega_steps import FactorOmega, FreeOmega
from baypass_core.inference.chains import SCATTER, slow_directions, start, with_parameters
from baypass_core.inference.observations import Observations
from baypass_core.inference.packing import unpack
from baypass_core.inference.posterior import Stream
from baypass_core.kernels.cpu import sweep_once
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.omega_score import PI_FIELDS, score_rows
from baypass_core.kernels.state import work_rows, zeros
from baypass_core.model.parameters import TOTAL_DRIFT

CHAINS = 4
ADAPTING_SWEEPS = 30
KEPT_PER_STRETCH = 64
# Where an allele is lost, no count holds α*, and it moves slowly along the main axes of drift.
MAIN_AXES = 3


@dataclass
class Stretch:
    """What one chain gave in the sweeps between two checks."""

    trace: NDArray[np.float64]  # (sweeps, 3 + J): a, b, log det Ω and the diagonal of Ω
    covariances: NDArray[np.float64]  # (2, J, J): the sums of `Chain.covariance` over its two halves
    last_covariance: NDArray[np.float64]
    sums: dict[str, Any]  # the sum and the sum of squares of each estimated quantity
    omegas: list[NDArray[np.float64]]


@dataclass(frozen=True)
class Priors:
    """The priors of Ω and of (a, b). One that is given as a value is not estimated."""

    omega: NDArray[np.float64] | None
    pi_prior: NDArray[np.float64] | None
    rho: float
    diagonal: bool
    structured: bool = False
    least_pi_variance: float = 0.0


class Chain:
    """Sweeps over the SNPs, each followed by a step of (a, b) and one of Ω."""

    def __init__(self, data: Observations, priors: Priors, seed: int, number: int) -> None:
        self.priors, self.snps, self.sweeps = priors, len(data), 0
        self.random = np.random.default_rng([seed, Stream.FIT, number])
        moments = Moments.of(data)
        omega, shapes = moments.omega(), moments.pi_prior()
        self.noise = 1 / data.effective_sizes.mean(axis=0).clip(min=1e-6)
        # Starts on both sides of the rough estimate, so that agreement between chains means something.
        factor = 1.5 ** (2 * number / (CHAINS - 1) - 1)
        self.shapes = shapes * factor if priors.pi_prior is None else priors.pi_prior
        self.form: FreeOmega | FactorOmega
        if priors.omega is not None:
            self.form = FreeOmega(priors.omega, priors.rho)
        elif priors.diagonal:
            self.form = FactorOmega(omega[:, :0], np.diag(omega).clip(max=0.6) * factor, None)
        elif priors.structured:
            loadings, variances = moments.factors()
            self.form = FactorOmega(loadings * factor**0.5, variances * factor, priors.rho)
        else:
            self.form = FreeOmega(omega * factor, priors.rho)
        # With more free entries than SNPs, Ω's steps are too long for the SNPs to follow in a straight line.
        self.follows = isinstance(self.form, FactorOmega) or math.comb(len(omega) + 1, 2) <= self.snps
        sampler = start(data, self.form.omega, self.shapes, seed)
        self.model, self.state = sampler.model, sampler.packed(Stream.FIT, number)
        self.is_small = np.quantile(data.effective_sizes, 0.25, axis=0) <= 2
        height = score_rows(data.populations)
        self.scratch = zeros((1, work_rows(data.populations, 0) + height, LANES))
        self.terms = zeros((height, len(self.state.pi), LANES))
        self.shifts = zeros((data.populations + PI_FIELDS, len(self.state.pi), LANES))

    @property
    def pi(self) -> NDArray[np.float32]:
        return unpack(self.state.pi, self.snps)

    @property
    def factors(self) -> int:
        return self.form.loadings.shape[1] if isinstance(self.form, FactorOmega) else len(self.form.omega)

    def block_directions(self) -> NDArray[np.floating]:
        """(directions, J): those of the scan's block moves, and the main axes of Ω."""
        main = np.linalg.eigh(self.form.omega)[1].T[-MAIN_AXES:]
        return np.vstack([slow_directions(self.form.precision), main])

    def step(self) -> None:
        warming = self.sweeps < ADAPTING_SWEEPS
        # Step sizes follow the state often at first, and then only as the chain's length doubles.
        adapting = self.sweeps % 3 == 0 if warming else (self.sweeps + 2).bit_count() == 1
        slow = self.block_directions() if adapting else self.model.slow[:, 0]
        self.model = with_parameters(self.model, self.form.precision, self.shapes, slow)
        rate = np.float32(3 / (self.sweeps + 8) if warming else 0)
        # SNPs that stay behind need independent proposals to catch up with Ω.
        scatter = SCATTER if self.follows else np.float32(1)
        sweep_once(
            self.model,
            self.state,
            self.scratch,
            self.terms,
            self.shifts,
            self.is_small,
            self.sweeps,
            scatter,
            rate,
        )
        self.sweeps += 1
        if self.priors.pi_prior is None:
            self.shapes = draw_pi_prior(self.shapes, self.pi, self.priors.least_pi_variance, self.random)
        if self.priors.omega is None:
            rows, shifts = (array.reshape(len(array), -1) for array in (self.terms, self.shifts))
            terms = ScoreTerms(rows[:, : self.snps], len(self.form.omega))
            precision = self.form.precision
            if adapting:
                self.regression = terms.regression(precision)
            coefficients = terms.coefficients(precision, self.regression)
            if adapting:
                self.form.adapt(terms, coefficients)
            # Ω gathers pace during the warm-up, while the SNPs' own chains settle.
            pace = min(self.sweeps / ADAPTING_SWEEPS, 1) ** 2
            change = self.form.step(terms.score(precision, coefficients), pace, self.random)
            if self.follows and self.form.omega.max() > TOTAL_DRIFT:
                # No count bounds such a population's α*, so they and Ω could grow together for ever.
                self.follows, shifts[:] = False, 0
            if self.follows:
                np.matmul((-coefficients.T @ change).astype(np.float32), rows[: len(change)], out=shifts)

    def covariance(self) -> NDArray[np.float64]:
        """What the scan takes from this draw: the scaled covariance of a SNP's observed frequencies.

        It sums drift, sampling and the variance of π, so it stays the same as these trade places.
        """
        # The data cannot tell total drift from more, so such a population's variance counts only that far.
        scales = np.sqrt(np.diag(self.form.omega) / TOTAL_DRIFT).clip(min=1)
        return self.form.omega / np.outer(scales, scales) + np.diag(self.noise) + 1 / self.shapes.sum()

    def advance(self, sweeps: int, keep_draws: bool) -> Stretch:
        trace, omegas, covariances = [], [], np.zeros((2, *self.form.omega.shape))
        sums: dict[str, Any] = dict.fromkeys(("omega", "precision", "pi_prior"), 0.0)
        for number in range(sweeps):
            self.step()
            trace.append([*self.shapes, np.linalg.slogdet(self.form.omega)[1], *np.diag(self.form.omega)])
            covariances[2 * number // sweeps] += self.covariance()
            for name, value in zip(sums, (self.form.omega, self.form.precision, self.shapes), strict=True):
                sums[name] += np.array([value, value * value])
            if keep_draws and number % math.ceil(sweeps / KEPT_PER_STRETCH) == 0:
                omegas.append(self.form.omega)
        return Stretch(np.array(trace), covariances, self.covariance(), sums, omegas)
