"""The scan: given Ω and the prior of π, every SNP is a problem of its own."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit
from threadpoolctl import threadpool_limits

from baypass_core.errors import InputError
from baypass_core.inference import extras as extra
from baypass_core.inference.bayes_factors import BayesFactors, Ladder
from baypass_core.inference.chains import Sampler, device_named, independent_axes, start
from baypass_core.inference.observations import Observations, observe
from baypass_core.inference.packing import row_products
from baypass_core.inference.posterior import Posterior, Stream, draws_for, sample_posterior
from baypass_core.inference.scores import cline_scores, contrast_scores, pattern_scores
from baypass_core.inference.screen import screened
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.sampling import Record, scratch_rows
from baypass_core.model.arrays import ARRAYS, Arrays
from baypass_core.model.checks import (
    checked_contrasts,
    checked_covariates,
    checked_omega,
    checked_patterns,
    checked_pi_prior,
    checked_segments,
)
from baypass_core.model.datasets import labelled
from baypass_core.model.formulas import two_sided_score
from baypass_core.model.parameters import BETA_RANGE, MAX_EFFORT, slices
from baypass_core.threads import thread_count

# What each extra needs the chain to keep.
EXTRAS = {"correlations": "deviations", "pool_counts": "copies", "deviance": "frequencies"}


def scan(
    counts: ArrayLike,
    *,
    omega: ArrayLike,
    pi_prior: ArrayLike,
    covariates: ArrayLike | None = None,
    contrasts: ArrayLike | None = None,
    patterns: ArrayLike | None = None,
    segments: ArrayLike | None = None,
    pool_sizes: ArrayLike | None = None,
    likelihoods: ArrayLike | None = None,
    rows: ArrayLike | None = None,
    seed: int = 1,
    threads: int | None = None,
    beta_range: tuple[float, float] = BETA_RANGE,
    scale_covariates: bool = True,
    std: bool = False,
    joint_inclusion: ArrayLike | None = None,
    extras: Collection[str] = (),
    effort: float = 1.0,
    bf_effort: float | None = None,
    device: str = "cpu",
    progress: Callable[[int], object] | None = None,
) -> xr.Dataset:
    """XtX, frequencies, Bayes factors and clines of `counts` (SNPs, populations, 2).

    covariates: (covariates, populations), NaN where missing. contrasts: (contrasts, populations) of −1, 0, 1.
    patterns: the `held_out_patterns` of a fit. segments: each SNP's, as they were given to that fit.
    pool_sizes: chromosomes per pool, 0 for a population whose counts are not reads.
    likelihoods: (SNPs, populations, copies) log likelihoods of each allele count, NaN where unused.
    rows: the key of each SNP's random numbers, by default 1, 2, …. A SNP's digits depend on no other SNP.
    std: also fit all covariates in one regression.
    joint_inclusion: each covariate's P, for Bayes factors that allow for the other covariates.
    extras: any of "correlations", "pool_counts" and "deviance".
    effort: 4 halves the Monte Carlo errors.
    bf_effort: the same for `bf_db` and `beta` alone, if different; 0 leaves out those and `cline`.
    progress: called with the number of SNPs just finished.
    """
    data = observe(counts, pool_sizes, likelihoods, rows)
    analysis = Analysis(
        checked_omega(omega, data.populations),
        checked_pi_prior(pi_prior),
        checked_covariates(covariates, data.populations, scale_covariates),
        checked_contrasts(contrasts, data.populations),
        checked_patterns(patterns, data.populations),
        (float(beta_range[0]), float(beta_range[1])),
        std,
        None if joint_inclusion is None else np.asarray(joint_inclusion, dtype=np.float64),
        frozenset(extras),
        effort,
        effort if bf_effort is None else bf_effort,
        seed,
        device_named(device),
    )
    own = checked_segments(segments, data.rows)
    workers = max(thread_count(threads), analysis.device.LEAST_WORKERS)
    batches = list(analysis.batches(len(data), workers))
    results: Arrays = {}
    # One BLAS thread, as more could change the order of its sums.
    with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
        for batch, found in zip(
            batches, pool.map(lambda snps: analysis.run(data.take(snps), own[snps]), batches), strict=True
        ):
            for name, values in found.items():
                if name not in results:
                    results[name] = np.empty((len(data), *values.shape[1:]), ARRAYS[name].dtype)
                results[name][batch] = values
            if progress:
                progress(len(found["pi"]))
    return labelled(results)


def _by_populations(takes_part: NDArray[np.bool_]) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """Each distinct set of populations among the rows (tests, J), and the tests that use it."""
    sets, set_of = np.unique(takes_part, axis=0, return_inverse=True)
    return ((present, set_of == number) for number, present in enumerate(sets))


@dataclass(frozen=True)
class Analysis:
    """The settings of a scan, applied to one batch of SNPs at a time."""

    omega: NDArray[np.float64]
    pi_prior: NDArray[np.float64]
    covariates: NDArray[np.float64]
    contrasts: NDArray[np.float64]
    patterns: NDArray[np.float64]
    beta_range: tuple[float, float]
    std: bool
    joint_inclusion: NDArray[np.float64] | None
    extras: frozenset[str]
    effort: float
    bf_effort: float
    seed: int
    device: ModuleType

    def __post_init__(self) -> None:
        if not -1e3 < self.beta_range[0] < self.beta_range[1] < 1e3:
            raise InputError(f"beta_range must go from a lower to a higher number, not {self.beta_range}")
        for number, z in enumerate(self.covariates, start=1):
            if (
                np.ptp(self.beta_range) * np.nanstd(z) < 1e-5
                or np.abs(self.beta_range).max() * np.nanmax(np.abs(z)) > 1e4
            ):
                raise InputError(f"covariate {number} is on a scale far from that of beta_range; scale it")
        if unknown := self.extras - EXTRAS.keys():
            raise InputError(f"unknown extras {sorted(unknown)}; there are {sorted(EXTRAS)}")
        if not (0 < self.effort <= MAX_EFFORT and 0 <= self.bf_effort <= MAX_EFFORT):
            raise InputError(
                f"effort must be above 0, bf_effort at least 0, and neither above {MAX_EFFORT:,}"
            )
        rates = self.joint_inclusion
        if self.std or rates is not None:
            if not len(self.covariates):
                raise InputError("the STD and joint AUX models need covariates")
            if self.complete.sum() < 2:
                raise InputError("fitting covariates together needs two populations that have all of them")
        if rates is not None and (
            rates.shape != (len(self.covariates),) or not ((rates > 0) & (rates < 1)).all()
        ):
            raise InputError("joint_inclusion must hold one probability per covariate, above 0 and below 1")

    @property
    def complete(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.covariates).any(axis=0))

    @property
    def kept(self) -> tuple[str, ...]:
        return tuple(EXTRAS[name] for name in sorted(self.extras))

    def batches(self, snps: int, workers: int) -> Iterator[slice]:
        """Equal batches that fit the device's memory, in a number that keeps every worker busy."""
        populations, covariates = len(self.omega), len(self.covariates)
        traced = len(self.extras - {"pool_counts"}) * populations * (1 + self.std)
        in_draws = draws_for(self.effort) * traced
        in_state = populations * (60 + 4 * self.patterns.shape[1] + 2 * covariates * self.std)
        in_state += 20 * covariates + scratch_rows(populations, 0)
        largest = np.clip(self.device.BATCH_FLOATS // (in_draws + in_state), LANES, self.device.BATCH_SNPS)
        count = workers * -(-snps // (largest * workers))
        size = LANES * -(-snps // (count * LANES))
        return slices(snps, size)

    def run(self, data: Observations, segments: NDArray[np.intp]) -> Arrays:
        posterior, record, warm = self._core(data, np.ones(data.populations, bool), self.kept)
        results = self._describe(data, self.omega, posterior, record)
        if len(self.contrasts):
            results["contrast"], results["contrast_cline"] = self._contrasts(data, posterior)
        if self.patterns.size:
            results["pattern"] = pattern_scores(data, self.omega, self.patterns[segments], posterior)
        if "correlations" in self.extras:
            deviations = self.device.download(record.deviations)
            results |= extra.correlations(deviations, len(data), self.omega, self.covariates, self.contrasts)

        if self.bf_effort and len(self.covariates):
            results |= self._one_at_a_time(data, posterior, warm)
        if self.std or self.joint_inclusion is not None:
            chains = warm if self.complete.all() else self._core(data, self.complete)[2]
            results |= self._together(data, chains)
        return results

    def _contrasts(self, data: Observations, of_all: Posterior) -> NDArray[np.float64]:
        """Their scores and clines (2, SNPs, contrasts), each from a chain without the populations coded 0."""
        scores = np.empty((2, len(data), len(self.contrasts)))
        for present, chosen in _by_populations(self.contrasts != 0):
            own, omega = data.take(populations=present), self.omega[np.ix_(present, present)]
            posterior = of_all if present.all() else self._core(data, present)[0]
            given = own, omega, self.contrasts[chosen][:, present], posterior
            scores[..., chosen] = contrast_scores(*given), cline_scores(*given)
        return scores

    def _one_at_a_time(self, data: Observations, of_all: Posterior, warm: Sampler) -> Arrays:
        """Each covariate's Bayes factors and cline, from the populations that have it and their part of Ω."""
        names = *BayesFactors._fields, "cline"
        found = np.empty((len(names), len(data), len(self.covariates)))
        for present, chosen in _by_populations(~np.isnan(self.covariates)):
            own, omega = data.take(populations=present), self.omega[np.ix_(present, present)]
            posterior, _, chains = (of_all, None, warm) if present.all() else self._core(data, present)
            z = self.covariates[chosen][:, present]
            ladder = Ladder(chains, z, self.beta_range, self.bf_effort)
            factors = screened(own, posterior, ladder, max(self.effort, self.bf_effort))
            found[..., chosen] = *factors, cline_scores(own, omega, z, posterior)
        return dict(zip(names, found, strict=True))

    def _core(
        self, data: Observations, present: NDArray[np.bool_], kept: tuple[str, ...] = ()
    ) -> tuple[Posterior, Record, Sampler]:
        """The core model of the populations `present`, and its warm chains."""
        own, omega = data.take(populations=present), self.omega[np.ix_(present, present)]
        sampler = start(own, omega, self.pi_prior, self.seed, self.device)
        return *sample_posterior(sampler, Stream.CORE, self.effort, kept), sampler

    def _describe(
        self, data: Observations, omega: NDArray[np.float64], posterior: Posterior, record: Record
    ) -> Arrays:
        results = posterior.moments("pi") | posterior.moments("xtx") | posterior.moments("frequency")
        results["xtx"], results["xtx_mcse"] = posterior.means["controlled xtx"], posterior.xtx_error
        results["standardised"] = row_products(posterior.means["score"], np.linalg.cholesky(omega).T)
        if "pool_counts" in self.extras:
            results |= posterior.moments("pool_count")
        if "deviance" in self.extras:
            results |= extra.deviance(self.device.download(record.frequencies), data, results["frequency"])
        return results

    def _together(self, data: Observations, warm: Sampler) -> Arrays:
        """The models that hold all covariates at once, on the populations that have them all."""
        results: Arrays = {}
        present = self.complete
        z = self.covariates[:, present]
        if self.joint_inclusion is not None:
            every = np.ones((len(data), len(z)), bool)
            joint = Ladder(warm, z, self.beta_range, self.effort, logit(self.joint_inclusion)).estimate(every)
            results |= {f"joint_{name}": each.reshape(every.shape) for name, each in joint._asdict().items()}
        if self.std:
            omega = self.omega[np.ix_(present, present)]
            axes = independent_axes(z, np.linalg.inv(omega), np.ptp(self.beta_range))
            sampler = warm.with_effects(z[None], 0, *self.beta_range, certain=len(z), axes=axes)
            # Twice the draws: β's mean and SD have no control variates.
            posterior, record = sample_posterior(sampler, Stream.STD, 2 * self.effort, self.kept)
            found = self._describe(data.take(populations=present), omega, posterior, record)
            if "correlations" in self.extras:
                deviations = self.device.download(record.deviations)
                found |= extra.correlations(deviations, len(data), omega, z[:0], z[:0])
            found |= posterior.moments("beta")
            found["ebp"] = two_sided_score(found["beta"] / found["beta_sd"])
            for name, values in found.items():
                if "samples" in ARRAYS[f"std_{name}"].dimensions:
                    results[f"std_{name}"] = np.full((len(data), len(present)), np.nan)
                    results[f"std_{name}"][:, present] = values
                else:
                    results[f"std_{name}"] = values
        return results
