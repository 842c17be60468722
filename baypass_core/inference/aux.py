"""The AUX model: which SNPs are associated, when each is with a probability P that the whole genome shares.

Given the Bayes factors no chain is needed. The likelihood of P is Π (1 − P + P × BFᵢ), or with an Ising prior
that of a hidden Markov chain, and P is integrated out on a grid.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit

from baypass_core.errors import InputError
from baypass_core.inference.scan import scan
from baypass_core.kernels.ising import backward, forward
from baypass_core.model.arrays import Arrays, ArraySource
from baypass_core.model.formulas import DECIBANS
from baypass_core.model.parameters import INCLUSION_PRIOR, MAX_ISING

GRID_POINTS, MOST_GRID_POINTS = 64, 1000
NEGLIGIBLE = 25.0  # nats below the posterior's peak
# A larger Bayes factor says no more about P or the neighbours, so its excess is only added to its own odds.
LARGEST_DB = 1000.0
# The other covariates' rates need only be right to a factor that moves their odds by a deciban or two.
SETTLED, MOST_JOINT_ROUNDS, JOINT_EFFORT = 1.5, 4, 1 / 3
MIXED = ("pi", "xtx", "frequency", "standardised", "pool_count", "deviance", "deviance_at_mean", "log_cpo")


class Inclusion(NamedTuple):
    """Each SNP's posterior inclusion probability and odds (SNPs,), and the posterior of the rate P."""

    pip: NDArray[np.float64]
    odds_db: NDArray[np.float64]  # still ordered where pip rounds to 1
    mean: float  # of P
    sd: float


def _grid(
    log_density: Callable[[float], float], reach: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Even points in logit P that cover the posterior, found by zooming in, and the log density at each."""
    low, high, size = -reach, reach, GRID_POINTS // 2
    while True:
        points = np.linspace(low, high, size)
        values = np.array([log_density(point) for point in points])
        first, last = np.flatnonzero(values > values.max() - NEGLIGIBLE)[[0, -1]]
        # The trapezoid rule is all but exact once the step is below the SD of every peak that matters.
        sharpest = np.max(-np.diff(values, 2)[values[1:-1] > values.max() - NEGLIGIBLE / 3], initial=0)
        if size >= MOST_GRID_POINTS or (size > GRID_POINTS // 2 and sharpest < 1):
            return points, values
        low, high = points[max(first - 1, 0)], points[min(last + 1, size - 1)]
        if last - first > size // 4:
            size = max(2 * size, round(2 * (high - low)))


def inclusion(
    bf_db: ArrayLike,
    *,
    prior: tuple[float, float] = INCLUSION_PRIOR,
    ising: float = 0.0,
    contigs: ArrayLike | None = None,
) -> Inclusion:
    """Inclusion probabilities from one covariate's Bayes factors, for all SNPs in the order of the genome.

    prior: the Beta prior of P. ising: b in the weight eᵇ for each pair of neighbours on a contig that agree.
    """
    values = np.asarray(bf_db, dtype=np.float64)
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise InputError("bf_db must hold one finite Bayes factor per SNP")
    if min(prior) <= 0 or abs(ising) > MAX_ISING:
        raise InputError(f"the prior of P must be positive, and the Ising parameter within ±{MAX_ISING:g}")
    bounded = values.clip(-LARGEST_DB, LARGEST_DB)
    factors, agreement, left = np.exp(bounded / DECIBANS), np.exp(ising), np.empty(len(values))
    linked = np.arange(len(values)) < len(values) - 1
    if contigs is not None:
        linked[:-1] = np.asarray(contigs)[1:] == np.asarray(contigs)[:-1]

    def log_density(point: float) -> float:
        weight = forward(factors, linked, np.exp(point), agreement, left)
        return prior[0] * log_expit(point) + (prior[1] + len(values)) * log_expit(-point) + weight

    # Beyond this, the likelihood is flat or negligible, and the prior's tails are exponential in logit P.
    reach = np.log(1e7 * len(values)) + 2 * abs(ising)
    points, densities = _grid(log_density, reach)
    widths = np.full(len(points), points[1] - points[0])
    widths[[0, -1]] = widths[0] / 2 + (np.abs(points[[0, -1]]) == reach) / np.array(prior)
    weights = widths * np.exp(densities - densities.max())
    weights /= weights.sum()

    shares = np.zeros((2, len(values)))
    for odds, weight in zip(np.exp(points), weights, strict=True):
        forward(factors, linked, odds, agreement, left)
        backward(factors, linked, odds, agreement, left, weight, shares)
    odds_db = DECIBANS * np.log(shares[1] / shares[0]) + (values - bounded)
    mean = weights @ expit(points)
    return Inclusion(
        expit(odds_db / DECIBANS), odds_db, float(mean), float(np.sqrt(weights @ (expit(points) - mean) ** 2))
    )


def inclusion_arrays(results: ArraySource, order: Any = slice(None), **options: Any) -> Iterator[Arrays]:
    """For each covariate of a scan's `results`, its column of pip, pip_odds_db, inclusion and inclusion_sd.

    `order` sorts the SNPs along the genome, and `options` go to `inclusion`.
    """
    evidence = results["joint_bf_db" if "joint_bf_db" in results else "bf_db"]
    for column in range(evidence.shape[1]):
        found, per_snp = inclusion(evidence[:, column][order], **options), np.empty((2, len(evidence)))
        per_snp[:, order] = found.pip, found.odds_db
        rates = {"inclusion": np.array(found.mean), "inclusion_sd": np.array(found.sd)}
        yield {"pip": per_snp[0], "pip_odds_db": per_snp[1]} | rates


def fit_joint_inclusion(
    counts: ArrayLike, *, prior: tuple[float, float] = INCLUSION_PRIOR, **settings: Any
) -> NDArray[np.float64]:
    """Each covariate's P when all may act together, for `scan`'s `joint_inclusion`. `settings` are `scan`'s.

    It starts from the covariates one at a time, then updates each P given the others.
    """

    def rates_from(factors: Any) -> NDArray[np.float64]:
        return np.array([inclusion(column, prior=prior).mean for column in factors.values.T])

    settings["effort"] = settings.get("effort", 1.0) * JOINT_EFFORT
    rates = rates_from(scan(counts, **settings).bf_db)
    for _ in range(MOST_JOINT_ROUNDS):
        before = rates
        rates = rates_from(scan(counts, joint_inclusion=rates, bf_effort=0, **settings).joint_bf_db)
        if np.abs(np.log(rates / before)).max() < np.log(SETTLED):
            break
    return rates


def under_aux(arrays: Arrays) -> Arrays:
    """The frequencies, XtX and deviance of the core and STD models, mixed by the chance of an association.

    With one covariate these are AUX's means and SDs. With more, STD stands for every subset of them.
    """
    chance = (1 - np.prod(1 - arrays["pip"], axis=1)).astype(np.float32)
    mixed = dict(arrays)
    for name in arrays.keys() & MIXED:
        weight = chance if arrays[name].ndim == 1 else chance[:, None]
        gap = arrays[f"std_{name}"] - arrays[name]
        mixed[name] = arrays[name] + weight * gap
        if (sd := f"{name}_sd") in arrays:
            within = (1 - weight) * arrays[sd] ** 2 + weight * arrays[f"std_{sd}"] ** 2
            mixed[sd] = np.sqrt(within + weight * (1 - weight) * gap**2)
    return mixed
