"""Bayes factors from the cheapest method that is precise enough for each.

Every pair of SNP and covariate first gets a rough, deterministic approximation with an estimate of its error.
Those that are high or uncertain get closer ones, and those that stay uncertain get chains. The core chain
only says where the grid of π should lie.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, logit

from baypass_core.inference.bayes_factors import BayesFactors, Ladder, error_target
from baypass_core.inference.observations import Observations
from baypass_core.inference.packing import into_blocks, pack, unpack
from baypass_core.inference.posterior import Posterior
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.screen import INTEGRALS, Screen, screen_at, screen_rows
from baypass_core.model.formulas import DECIBANS
from baypass_core.model.frequencies import NO_WEIGHT, binomial_terms, counts_like_reads
from baypass_core.model.parameters import PI_BOUND, slices


class Resolution(NamedTuple):
    """How closely the evidence is integrated."""

    nodes: int  # of π
    reach: float  # of their grid, in SDs of logit π
    skew: float  # how much further it reaches towards the nearer bound, for each such SD
    steps: tuple[int, int]  # of β, where the evidence rises and where it falls
    refits: tuple[int, int]  # of the sites, at each π and at each step of β

    @property
    def error_weights(self) -> tuple[float, float, float]:
        """Of the three signs in `_integrate`, fitted to the errors against chains in eleven designs.

        benchmarks/screen.py checks them on others.
        """
        return (0.0002, 0.15, 15.0) if self.refits[1] else (0.003, 1.0, 4.0)


# The SD of logit π above which an allele is rare. Its evidence is far from normal, and π moves its sites.
WIDEST_COMMON = 0.35
# Every pair starts with one of these. A common allele may need more steps of β.
FOR_COMMON, FOR_RARE = Resolution(5, 3.5, 1.5, (2, 1), (0, 0)), Resolution(7, 4.5, 1.5, (4, 3), (2, 0))
LONGER = Resolution(9, 6.0, 2.5, (7, 2), (0, 0))
# A high value is corrected by the difference that refits along β make at a single π.
AT_ONE_PI = Resolution(1, 1.0, 0.0, (4, 1), (1, 0)), Resolution(1, 1.0, 0.0, (4, 1), (1, 1))
# For the pairs that are still uncertain.
REFITTED = Resolution(13, 7.0, 2.5, (7, 3), (1, 1)), Resolution(33, 16.0, 2.5, (12, 3), (1, 2))
# A value within three errors of this is high, and is refined until its error is this share of the target.
HIGH_DB, HIGH_SHARE = 5.0, 0.6
# The squared error for each deciban that the approximate likelihoods cause at any resolution, for counts
# and for pools.
COUNT_ERROR, POOL_ERROR = 1e-4, 7e-3
# More chromosomes say no more about a frequency that float32 could use.
MOST_COPIES = 1e5


def screened(data: Observations, core: Posterior, ladder: Ladder, effort: float) -> BayesFactors:
    """The Bayes factors of `ladder`'s covariates, from its chains only where no approximation will do.

    None does with a prior that leaves out β = 0. `effort` above 1 asks more of the approximations;
    less asks no less.
    """
    found = np.full((len(BayesFactors._fields), len(data), len(ladder.covariates)), np.nan)
    (bf_db, error), effort = found[:2], max(effort, 1)
    if ladder.beta_range[0] <= 0 <= ladder.beta_range[1]:
        _approximate(Approximation(data, core, ladder), effort, found)
        own_error = POOL_ERROR if data.pool_sizes.any() else COUNT_ERROR
        error[:] = np.sqrt(error**2 + own_error * bf_db.clip(min=0))
    uncertain = ~(error < error_target(bf_db + error, effort))
    found[:, uncertain] = ladder.estimate(uncertain)
    found[2] = found[2].clip(*ladder.beta_range)  # an approximate mean of β can overshoot a limit
    return BayesFactors(*found)


def _approximate(approximation: "Approximation", effort: float, found: NDArray[np.float64]) -> None:
    """Fill `found` (fields of `BayesFactors`, SNPs, covariates), each pair as closely as it needs."""
    bf_db, error = found[:2]

    def is_high() -> NDArray[np.bool_]:
        return np.asarray(bf_db + 3 * error > HIGH_DB)

    def uncertain() -> NDArray[np.bool_]:
        return ~(error < np.where(is_high(), HIGH_SHARE, 1) * error_target(bf_db + error, effort))

    def of_pairs(wanted: NDArray[np.bool_], resolution: Resolution) -> NDArray[np.float64]:
        snps, tested = np.nonzero(wanted)
        return approximation.of(snps, tested[:, None], resolution)[..., 0]

    common = approximation.spread <= WIDEST_COMMON
    for resolution, snps in (FOR_COMMON, np.flatnonzero(common)), (FOR_RARE, np.flatnonzero(~common)):
        found[:, snps] = approximation.of(snps, np.indices(bf_db[snps].shape)[1], resolution)
    wanted = uncertain() & common[:, None]
    found[:, wanted] = of_pairs(wanted, LONGER)

    high = is_high() & ~uncertain()
    plain, refitted = (of_pairs(high, resolution)[0] for resolution in AT_ONE_PI)
    bf_db[high] += refitted - plain
    error[high] = np.hypot(error[high], (refitted - plain) / 2)  # less than half of it remains

    for resolution in REFITTED:
        wanted = uncertain()
        found[:, wanted] = of_pairs(wanted, resolution)


class Approximation:
    """What `kernels.screen` needs of a batch of SNPs, on the device of `ladder`'s chains."""

    def __init__(self, data: Observations, core: Posterior, ladder: Ladder) -> None:
        self.device, model = ladder.sampler.device, ladder.sampler.model
        self.pi_prior = model.a, model.b
        pi, sd = core.moments("pi").values()
        # The SD and mean of logit π, as if the rarer allele's frequency were log-normal.
        self.spread = np.sqrt(np.log1p((sd / (pi * (1 - pi))) ** 2)).clip(min=1e-4)
        self.centre = logit(pi) + self.spread**2 * (pi - 0.5)
        self.counts = ladder.sampler.upload(_terms(data).reshape(len(data), -1))
        drift = np.diag(np.linalg.inv(self.device.download(model.precision).astype(np.float64)))
        tables = (self.device.upload(each.astype(np.float32).ravel()) for each in (drift, ladder.covariates))
        self.shared = model.precision, *tables, *np.array(ladder.beta_range, np.float32)

    def of(
        self, snps: NDArray[np.intp], tested: NDArray[np.intp], resolution: Resolution
    ) -> NDArray[np.float64]:
        """The fields of `BayesFactors`, each shaped like the numbers of covariates `tested` (SNPs, any)."""
        device, settings = self.device, Screen._make((*self.shared, *resolution.steps, *resolution.refits))
        populations, height = len(settings.precision), resolution.nodes * (2 + INTEGRALS * tested.shape[1])
        scratch = screen_rows(populations, settings.beta_refits)
        # Few pairs need refits at each β. With a lane for each π they still fill their blocks.
        lanes = resolution.nodes if settings.beta_refits else 1
        found = np.empty((len(BayesFactors._fields), *tested.shape))
        blocks = max(device.BATCH_FLOATS // (LANES * (4 * height + lanes * scratch)), 1)
        for part in slices(len(snps), blocks * LANES):
            own = snps[part]
            pi, log_masses, is_open = _grid(self.centre[own], self.spread[own], self.pi_prior, resolution)
            grid = pi.reshape(len(own) * lanes, -1)
            counts = device.gather(self.counts, into_blocks(own.repeat(lanes)))
            starts = (tested[part] * populations).astype(np.uint32).repeat(lanes, axis=0)
            result = device.zeros((len(counts), height // lanes, LANES))
            given = counts, device.upload(pack(grid)), device.upload(pack(starts)), result
            device.launch(screen_at, len(counts), scratch, settings, *given)
            rows = unpack(device.download(result), len(grid)).reshape(*pi.shape, -1)
            with np.errstate(all="ignore"):  # what float32 cannot hold becomes NaN, and is left to chains
                log_evidence, variance, beta, beta_sd = _integrate(rows, log_masses, is_open, resolution)
                bf_db = DECIBANS * (log_evidence - np.log(settings.high - settings.low))
                found[:, part] = bf_db, np.sqrt(variance), beta, beta_sd
        return found


def _terms(data: Observations) -> NDArray[np.float64]:
    """(SNPs, populations, terms, 3): each likelihood as a sum of binomial ones, like `binomial_terms`."""
    terms = np.zeros((len(data), data.populations, 3 if data.has_likelihoods.any() else 1, 3))
    terms[:, :, 0, :2], terms[:, :, 1:, 2] = data.counts, NO_WEIGHT
    for j in np.flatnonzero(data.pool_sizes):
        terms[:, j, 0, :2] = counts_like_reads(data.counts[:, j], data.pool_sizes[j])
    for j in np.flatnonzero(data.has_likelihoods):
        terms[:, j] = binomial_terms(data.likelihoods[:, j], data.counts[:, j].sum(axis=1))
    terms[..., :2] /= (terms[..., :2].sum(axis=3, keepdims=True) / MOST_COPIES).clip(min=1)
    return terms


def _grid(
    centre: NDArray[np.float64], spread: NDArray[np.float64], pi_prior: Any, resolution: Resolution
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
    """Each SNP's values of π, their log prior masses, and whether π can go beyond either end of them.

    The points thin out with distance. They reach further towards the nearer bound, where the tail is longer.
    """
    centre, spread, sides = centre[:, None], spread[:, None], np.array([-1, 1])
    reach = resolution.reach * spread * (1 + resolution.skew * spread * (sides * centre > 0))
    bound = -logit(PI_BOUND)
    ends = (centre + sides * reach).clip(-bound, bound)
    start, stop = np.hsplit(np.arcsinh((ends - centre) / (2 * spread)), 2)
    even = start + (stop - start) * (np.arange(resolution.nodes) + 0.5) / resolution.nodes
    logits = centre + 2 * spread * np.sinh(even)
    masses = pi_prior[0] * log_expit(logits) + pi_prior[1] * log_expit(-logits) + np.log(np.cosh(even))
    return expit(logits), masses, np.abs(ends) < bound


def _integrate(
    rows: NDArray[np.float32],
    log_masses: NDArray[np.float64],
    is_open: NDArray[np.bool_],
    resolution: Resolution,
) -> tuple[NDArray[np.float64], ...]:
    """The log integral of the evidence ratio over β, its squared error in dB², and β's mean and SD.

    `rows` are those of `screen_at`, as (SNPs, values of π, rows).
    """

    def over_pi(values: NDArray[Any]) -> NDArray[Any]:
        return reduce(np.add, values.swapaxes(0, 1))  # `sum` would let the other axes decide the order

    log_null = rows[..., :1] + log_masses[..., None]
    log_null -= log_null.max(axis=1, keepdims=True)
    log_null -= np.log(over_pi(np.exp(log_null)))[:, None]
    log_units, *integrals = np.moveaxis(rows[..., 2:].reshape(*rows.shape[:2], -1, INTEGRALS), 3, 0)
    logs = log_null + log_units
    top = logs.max(axis=1)
    weights, null = np.exp(logs - top[:, None]), np.exp(log_null)
    evidence, *others = (over_pi(weights * each) for each in integrals)
    beta, square, curved, unsettled, extrapolated = (each / evidence for each in others)

    # An effect moves π's posterior. The grid is too short if that is to its ends, and too coarse if it is to
    # every other point.
    shift = weights * integrals[0] / evidence[:, None] - null
    outlying = extrapolated + over_pi(shift[:, [0, -1]].clip(min=0) * is_open[..., None])
    variance = 0.05**2 + 2 * (over_pi(shift[:, ::2]) ** 2 + over_pi(null * rows[..., 1:2]) ** 2)
    for weight, sign in zip(resolution.error_weights, (curved, unsettled, outlying**2), strict=True):
        variance += weight * sign
    return top + np.log(evidence), variance, beta, np.sqrt((square - beta**2).clip(min=0))
