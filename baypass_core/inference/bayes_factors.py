"""Bayes factors by bridge sampling along a ladder of priors.

Rung λ is the model whose prior on β is the user's range scaled by λ: rung 0 is the null, and rung 1 the
alternative. The log Bayes factor is the sum of the log evidence ratios over the spans between neighbouring
rungs, each from chains of its own. Every test starts with the single span (0, 1). A span whose chains overlap
too little is split, and the others get more draws until the standard error is small enough for the value.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.inference.chains import Sampler
from baypass_core.inference.packing import into_blocks
from baypass_core.inference.posterior import Stream, draws_for
from baypass_core.kernels.bridge import bridge_at
from baypass_core.kernels.controls import BATCHES
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.sampling import Record
from baypass_core.model.formulas import DECIBANS
from baypass_core.model.parameters import slices

# The standard error to reach by the value, both in dB, and linear in between.
ERROR_TARGETS = ([0.0, 5.0, 1e3, 1e9], [0.65, 0.33, 0.33, 0.33e6])
# Below this overlap two half spans reach a given error sooner than the whole one does.
LEAST_OVERLAP = 0.09
# As a share of the wide rung: float32 cannot tell closer ones apart.
SHORTEST_SPAN = 1e-4
# A span's chains are this many times the first ones in length; beyond the last they run side by side.
LENGTHS = (1, 3, 12)
MOST_DRAWS = 400  # of one span, in first chains
# An error from short chains is itself rough, so draws grow at most this much before it is looked at again.
MOST_GROWTH = 5
MOST_ROUNDS = 60

SPAN = np.dtype(
    [
        ("test", np.int64),  # SNP × covariates + covariate
        ("narrow", np.float64),
        ("wide", np.float64),
        # Sums over the span's pairs of chains, each weighted by its draws.
        *[
            (name, np.float64)
            for name in ("pairs", "draws", "ratio", "ratio²", "variance", "overlap", "β", "β²")
        ],
    ]
)
SUMS = SPAN.names[3:]  # type: ignore[index]


class BayesFactors(NamedTuple):
    """Bayes factors and effects, each (SNPs, covariates), or flat if only some of those pairs are meant."""

    bf_db: NDArray[np.float64]
    bf_mcse: NDArray[np.float64]
    beta: NDArray[np.float64]
    beta_sd: NDArray[np.float64]


def error_target(bf_db: NDArray[np.float64], effort: float) -> NDArray[np.float64]:
    """The standard error that is small enough for a value, both in dB."""
    return np.interp(bf_db, *ERROR_TARGETS) / np.sqrt(effort)


def _spans(test: Any, narrow: Any, wide: Any) -> NDArray[Any]:
    spans = np.zeros(len(test), SPAN)
    spans["test"], spans["narrow"], spans["wide"] = test, narrow, wide
    return spans


def _estimates(spans: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each span's log ratio and its squared error, from within the pairs of chains and between them."""
    ratio = spans["ratio"] / spans["draws"]
    within = spans["variance"] / spans["draws"] ** 2
    between = (spans["ratio²"] / spans["draws"] - ratio**2).clip(min=0)
    variance = (4 * within + between) / (3 + spans["pairs"])
    # Chains that do not meet say nothing about their ratio, nor about its error.
    return ratio, np.where(spans["overlap"] < 1e-3 * spans["draws"], ratio**2 + 1, variance)


@dataclass(frozen=True)
class Ladder:
    """The bridge sampler of a batch of SNPs, whose warm core chains are in `sampler`.

    With `log_odds`, other covariates may act beside the tested one.
    """

    sampler: Sampler
    covariates: NDArray[np.float64]
    beta_range: tuple[float, float]
    effort: float
    log_odds: NDArray[np.float64] | None = None

    @property
    def first_draws(self) -> int:
        # Other covariates enter and leave the model slowly.
        return draws_for(self.effort * (1 if self.log_odds is None else 2))

    @property
    def orders(self) -> NDArray[np.int64]:
        """For each tested covariate, those in its model, itself first."""
        count = len(self.covariates)
        return (np.arange(count)[:, None] + np.arange(1 if self.log_odds is None else count)) % count

    def estimate(self, wanted: NDArray[np.bool_]) -> BayesFactors:
        """The results of the tests that are `wanted` (SNPs, covariates), as flat arrays in that order."""
        tests = np.flatnonzero(wanted)
        spans = _spans(tests, 0.0, 1.0)
        for _ in range(MOST_ROUNDS):
            spans = self._split_poor(spans)
            fresh = spans["draws"] == 0
            needed = fresh.astype(np.float64)
            settled = ~np.isin(spans["test"], spans["test"][fresh])
            needed[settled] = self._missing_draws(spans[settled])
            if not needed.any():
                break
            self._add_draws(spans, needed)

        owner = np.searchsorted(tests, spans["test"])
        ratio, variance = (np.bincount(owner, values) for values in _estimates(spans))
        top = spans[spans["wide"] == 1.0]
        top = top[np.argsort(top["test"])]
        beta = top["β"] / top["draws"]
        beta_sd = np.sqrt((top["β²"] / top["draws"] - beta**2).clip(min=0))
        return BayesFactors(DECIBANS * ratio, DECIBANS * np.sqrt(variance), beta, beta_sd)

    def _split_poor(self, spans: NDArray[Any]) -> NDArray[Any]:
        """Cut halfway between the narrow rung and where β was found under the wide one."""
        poor = spans["overlap"] < LEAST_OVERLAP * spans["draws"]
        poor &= spans["wide"] - spans["narrow"] > SHORTEST_SPAN * spans["wide"]
        test, narrow, wide, beta, square, draws = (
            spans[name][poor] for name in ("test", "narrow", "wide", "β", "β²", "draws")
        )
        end = np.abs(np.where(beta < 0, *self.beta_range)).clip(min=1e-30)
        share = (np.sqrt(square / draws) / end - narrow) / (wide - narrow)
        middle = narrow + (wide - narrow) * np.clip(share / 2, 0.1, 0.5)
        return np.concatenate([spans[~poor], _spans(test, narrow, middle), _spans(test, middle, wide)])

    def _missing_draws(self, spans: NDArray[Any]) -> NDArray[np.float64]:
        """What each span lacks, in first chains, with draws shared out in proportion to the SD per draw."""
        ratio, variance = _estimates(spans)
        have = spans["draws"] / self.first_draws
        spread = np.sqrt(variance * have)
        owner = np.unique(spans["test"], return_inverse=True)[1]
        value, error, total_spread = (np.bincount(owner, each)[owner] for each in (ratio, variance, spread))
        error = np.sqrt(error)
        target = error_target(DECIBANS * (value + error), self.effort) / DECIBANS
        # Aim a little lower, so that one more round usually settles it.
        wanted = spread * total_spread / (0.95 * target) ** 2
        wanted = np.minimum(wanted, np.minimum(MOST_GROWTH * have, MOST_DRAWS))
        return np.where(error > target, wanted - have, 0.0).clip(min=0)

    def _add_draws(self, spans: NDArray[Any], needed: NDArray[np.float64]) -> None:
        length_index = np.searchsorted(LENGTHS, needed / 2.5, side="right").clip(min=1) - 1
        for index, length in enumerate(LENGTHS):
            chosen = np.flatnonzero((needed > 0) & (length_index == index))
            copies = np.ceil(needed[chosen] / length).astype(np.int64)
            owners = chosen.repeat(copies)
            pair = (
                spans["pairs"][owners] + np.arange(len(owners)) - (np.cumsum(copies) - copies).repeat(copies)
            )
            draws = length * self.first_draws
            # What two chains hold, in their draws and in their state.
            floats = 2 * (2 * draws + (20 + 5 * self.orders.shape[1]) * self.covariates.shape[1])
            for part in slices(len(owners), max(self.sampler.device.BATCH_FLOATS // floats, LANES)):
                self._bridge(spans, owners[part], pair[part], draws)

    def _run(self, spans: NDArray[Any], pair: NDArray[np.float64], draws: int) -> tuple[Sampler, Record]:
        """Chains at the narrow end of each span in whole blocks, and then as many at the wide end."""
        each = np.tile(into_blocks(np.arange(len(spans))).ravel(), 2)
        spans, is_wide = spans[each], np.arange(len(each)) >= len(each) // 2
        snp, tested = np.divmod(spans["test"], len(self.covariates))
        scale = np.ones((len(spans), self.orders.shape[1]))
        scale[:, 0] = np.where(is_wide, spans["wide"], spans["narrow"])
        low, high = (bound * scale for bound in self.beta_range)
        odds = 0.0 if self.log_odds is None else self.log_odds[self.orders[tested]]
        sampler = self.sampler.take(snp).with_effects(
            self.covariates[self.orders], tested, low, high, 1, odds
        )
        # The covariate is no part of the key, so adding one changes nothing for the others.
        rungs = (spans[name].copy().view(np.uint64) for name in ("narrow", "wide"))
        purpose = Stream.BAYES_FACTOR if self.log_odds is None else Stream.JOINT
        return sampler, sampler.run((purpose, *rungs, is_wide, pair[each]), draws // 8, draws, ("slopes",))

    def _bridge(self, spans: NDArray[Any], part: NDArray[np.int64], pair: Any, draws: int) -> None:
        """Add the `pair`-th pair of chains to each of the spans `part`."""
        sampler, record = self._run(spans[part], pair, draws)
        device, blocks = sampler.device, len(record.slopes) // 2
        ranges = np.hstack([np.outer(spans[name][part], self.beta_range) for name in ("narrow", "wide")])
        result = device.zeros((blocks, 3, LANES))
        device.launch(bridge_at, blocks, BATCHES, record.slopes, sampler.upload(ranges), result)
        ratio, variance, overlap = sampler.download(result)[: len(part)].T
        mean, squares = sampler.download(record.beta)[blocks * LANES :][: len(part), :2].T
        means = 1 / draws, 1, ratio, ratio**2, draws * variance, overlap, mean, mean**2 + squares / draws
        for name, values in zip(SUMS, means, strict=True):
            np.add.at(spans[name], part, draws * values)
