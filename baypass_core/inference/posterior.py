"""Posterior means of one model from chains that go on, SNP by SNP, until XtX is precise enough."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core.inference.chains import Sampler
from baypass_core.kernels.controls import BATCHES
from baypass_core.kernels.sampling import Record

WARM_UP = 48
DRAWS = 192
# XtX's standard error may be this share of √(J + XtX), which is about its SD under the null.
ERROR_TARGET = 0.045
# Further chains for the SNPs that miss it, in first chains.
LENGTHS = (3, 12, 48)


class Stream(IntEnum):
    """Keeps the random numbers of different purposes apart."""

    FIT = 1
    CORE = 2
    BAYES_FACTOR = 3
    STD = 4
    JOINT = 5
    PATTERNS = 6


def draws_for(effort: float) -> int:
    """The draws of a SNP's first chain, which are a whole number of batches."""
    return BATCHES * max(round(DRAWS * effort / BATCHES), 4)


@dataclass
class Posterior:
    """Means over each SNP's draws. Those that hold squares are named for it."""

    draws: NDArray[np.float64]
    means: dict[str, NDArray[np.float64]]

    def moments(self, name: str, source: str | None = None) -> dict[str, NDArray[np.float64]]:
        mean, square = self.means[source or name], self.means[f"{source or name}²"]
        return {name: mean, f"{name}_sd": np.sqrt((square - mean**2).clip(min=0))}

    @property
    def xtx_error(self) -> NDArray[np.float64]:
        return np.sqrt(self.means["variance per draw"] / self.draws)

    def add(self, chosen: NDArray[np.int64], other: "Posterior") -> None:
        self.draws[chosen] += other.draws
        share = other.draws / self.draws[chosen]
        for name, mean in self.means.items():
            mean[chosen] += ((other.means[name] - mean[chosen]).T * share).T


def _read(sampler: Sampler, record: Record, draws: int) -> Posterior:
    summary, by_population, copies, beta = map(
        sampler.download, (record.summary, record.by_population, record.copies, record.beta)
    )
    means: dict[str, Any] = {
        "controlled xtx": summary[:, 4],
        "variance per draw": summary[:, 5] * draws,
        "score": by_population[:, 2::4],
        "inside": by_population[:, 3::4],
    }
    for name, mean, squares in [
        ("pi", summary[:, 0], summary[:, 1]),
        ("xtx", summary[:, 2], summary[:, 3]),
        ("frequency", by_population[:, 0::4], by_population[:, 1::4]),
        ("pool_count", copies[:, 0::2], copies[:, 1::2]),
        ("beta", beta[:, 0::2], beta[:, 1::2]),
    ]:
        means[name], means[f"{name}²"] = mean, mean**2 + squares / draws
    return Posterior(np.full(len(sampler), float(draws)), means)


def sample_posterior(
    sampler: Sampler, stream: Stream, effort: float, wanted: tuple[str, ...] = ()
) -> tuple[Posterior, Record]:
    """The means, and the first round's record with its `wanted` fields. That round leaves `sampler` warm."""
    draws, warm_up = draws_for(effort), round(WARM_UP * max(effort, 1) ** 0.5)
    summed = ("summary", "by_population", *({"copies"} & set(wanted)))
    record = sampler.run((stream, 0), warm_up, draws, (*summed, *wanted))
    posterior = _read(sampler, record, draws)

    for number, length in enumerate(LENGTHS, start=1):
        spread = np.sqrt((len(sampler.model.totals) + posterior.means["xtx"]) / effort)
        noisy = np.flatnonzero(posterior.xtx_error > ERROR_TARGET * spread)
        if not len(noisy):
            break
        copies = sampler.take(noisy)
        more = copies.run((stream, number), warm_up, length * draws, summed)
        posterior.add(noisy, _read(copies, more, length * draws))
    return posterior, record
