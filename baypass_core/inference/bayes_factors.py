"""Bayes factors by bridge sampling along a ladder of priors.

Rung λ is the model whose prior on β is the user's range scaled by λ: rung 0 is the null, and rung 1 the
alternative. The log Bayes factor is the sum of the log evidence ratios over the spans between neighbouring
rungs, each from chains of its own. Every SNP starts with the single span (0, 1). A span whose chains overlap
too little is split, and the others get more draws until the standard error is small enough for the value.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.inference.chains import Sampler
from baypass_core.inference.packing import pack, unpack
from baypass_core.inference.posterior import Stream, draws_for
from baypass_core.kernels.controls import BATCHES
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.state import zeros
from baypass_core.model.formulas import DECIBANS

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
DRAWS_PER_LAUNCH = 2**21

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
    """Each is (SNPs, covariates)."""

    bf_db: NDArray[np.float64]
    bf_mcse: NDArray[np.float64]
    beta: NDArray[np.float64]
    beta_sd: NDArray[np.float64]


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
    """`sampler` holds warm core chains. With `log_odds`, other covariates may act beside the tested one."""

    sampler: Sampler
    covariates: NDArray[np.float64]
    beta_range: tuple[float, float]
    effort: float
    log_odds: NDArray[np.float64] | None = None

    @property
    def first_draws(self) -> int:
        # Other covariates enter and leave the model slowly.
        return draws_for(self.effort * (1 if self.log_odds is None else 2))

    def climb(self, null_slopes: NDArray[np.float32] | None = None) -> BayesFactors:
        """`null_slopes`, the `probe_slopes` of a core chain, save running rung 0 again for each covariate."""
        shape = len(self.sampler), len(self.covariates)
        spans = _spans(np.arange(np.prod(shape)), 0.0, 1.0)
        if null_slopes is None or null_slopes.shape[1] < self.first_draws * (shape[1] + 1):
            self._add_draws(spans, np.ones(len(spans)))
        else:
            self._first_round(spans, null_slopes)

        for _ in range(MOST_ROUNDS):
            spans = self._split_poor(spans)
            fresh = spans["draws"] == 0
            needed = fresh.astype(np.float64)
            settled = ~np.isin(spans["test"], spans["test"][fresh])
            needed[settled] = self._missing_draws(spans[settled])
            if not needed.any():
                break
            self._add_draws(spans, needed)

        ratio, variance = (np.bincount(spans["test"], values).reshape(shape) for values in _estimates(spans))
        top = spans[spans["wide"] == 1.0]
        top = top[np.argsort(top["test"])].reshape(shape)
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
        value, error, total_spread = (
            np.bincount(spans["test"], values)[spans["test"]] for values in (ratio, variance, spread)
        )
        error = np.sqrt(error)
        target = np.interp(DECIBANS * (value + error), *ERROR_TARGETS) / DECIBANS / np.sqrt(self.effort)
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
            step = max(DRAWS_PER_LAUNCH // (draws * self._cost_per_draw), self.sampler.device.LEAST_CHAINS)
            for at in range(0, len(owners), step):
                part, number = owners[at : at + step], pair[at : at + step]
                narrow, _ = self._run(spans[part], "narrow", number, draws)
                self._bridge(spans, part, narrow, *self._run(spans[part], "wide", number, draws))

    @property
    def _cost_per_draw(self) -> int:
        """Floats that a chain holds, over those of its draws, so that launches stay small in memory."""
        effects = 1 if self.log_odds is None else len(self.covariates)
        return 1 + (effects + 8) * self.covariates.shape[1] // self.first_draws

    def _first_round(self, spans: NDArray[Any], null_slopes: NDArray[np.float32]) -> None:
        count = len(self.covariates)
        null = null_slopes.reshape(len(null_slopes), -1, count + 1, LANES)[:, -self.first_draws :]
        for k, z in enumerate(self.covariates):
            narrow = zeros((len(null), self.first_draws, 2, LANES))
            narrow[:, :, 0] = null[:, :, k]
            narrow[:, :, 1] = null[:, :, count] * np.float32(z @ self.sampler.model.precision @ z)
            part = np.arange(k, len(spans), count)
            wide = self._run(spans[part], "wide", np.zeros(len(part)), self.first_draws)
            self._bridge(spans, part, narrow.reshape(len(null), -1, LANES), *wide)

    def _run(self, spans: NDArray[Any], end: str, pair: Any, draws: int) -> tuple[Any, Any]:
        """The slopes and β's moments from a chain at one end of each span."""
        count = len(self.covariates)
        snp, tested = np.divmod(spans["test"], count)
        order = (tested[:, None] + np.arange(1 if self.log_odds is None else count)) % count
        scale = np.ones(order.shape)
        scale[:, 0] = spans[end]
        low, high = (bound * scale for bound in self.beta_range)
        odds = 0.0 if self.log_odds is None else self.log_odds[order]
        sampler = self.sampler.take(snp).with_effects(self.covariates[order], low, high, 1, odds)
        # The covariate is no part of the key, so adding one changes nothing for the others.
        rungs = (spans[name].copy().view(np.uint64) for name in ("narrow", "wide"))
        purpose = Stream.BAYES_FACTOR if self.log_odds is None else Stream.JOINT
        _, record = sampler.run((purpose, *rungs, end == "wide", pair), draws // 8, draws, ("slopes",))
        return record.slopes, unpack(record.beta, len(spans))[:, :2].astype(np.float64)

    def _bridge(
        self, spans: NDArray[Any], part: NDArray[np.int64], narrow: Any, wide: Any, beta: Any
    ) -> None:
        draws, result = narrow.shape[1] // 2, zeros((len(narrow), BATCHES, LANES))
        ranges = np.hstack([np.outer(spans[name][part], self.beta_range) for name in ("narrow", "wide")])
        self.sampler.device.bridge(narrow, wide, pack(ranges), result)
        ratio, variance, overlap = unpack(result[:, :3], len(part)).T.astype(np.float64)
        mean, squares = beta.T
        means = 1 / draws, 1, ratio, ratio**2, draws * variance, overlap, mean, mean**2 + squares / draws
        for name, values in zip(SUMS, means, strict=True):
            np.add.at(spans[name], part, draws * values)
