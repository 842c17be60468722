"""Chains on the Python side: started from the data, and run on a device.

Their state stays on the device, in lanes, and only what a caller downloads comes back.
"""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.errors import InputError
from baypass_core.inference.latent_tables import latent_tables
from baypass_core.inference.observations import Observations
from baypass_core.inference.packing import into_blocks, pack, unpack
from baypass_core.kernels import cpu
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.random import BEST_STRIDE, streams
from baypass_core.kernels.sampling import Plan, Record, sample_at, scratch_rows
from baypass_core.kernels.state import Chains, Model
from baypass_core.model.parameters import PI_BOUND

# How far the proposal for α* strays from the mirror image of the current value, as a share of all quantiles.
SCATTER = np.float32(0.25)
SMALL_SAMPLE, SLOW_SHARE, MOST_SLOW_DIRECTIONS = 10, 0.04, 32


def device_named(name: str) -> ModuleType:
    """The module that holds arrays and launches kernels there."""
    if name == "cpu":
        return cpu
    if name != "cuda":
        raise InputError(f"device must be 'cpu' or 'cuda', not {name!r}")
    from baypass_core.kernels import gpu

    gpu.require_device()
    return gpu


def slow_directions(precision: NDArray[np.floating]) -> NDArray[np.floating]:
    """Directions u (directions, J) that updating one population at a time explores slowly.

    It covers the share u′(Λ + N)u / u′diag(Λ + N)u of the way in a sweep; N is that of small samples.
    """
    own = np.diag(precision) + SMALL_SAMPLE
    if SMALL_SAMPLE / own.max() > SLOW_SHARE:
        return np.empty((0, len(own)))
    shares, vectors = np.linalg.eigh(
        (precision + SMALL_SAMPLE * np.eye(len(own))) / np.sqrt(np.outer(own, own))
    )
    return vectors.T[shares < SLOW_SHARE][:MOST_SLOW_DIRECTIONS] / np.sqrt(own)


def independent_axes(
    covariates: NDArray[np.floating], precision: NDArray[np.floating], width: float
) -> NDArray[Any]:
    """Lower triangular combinations of β that are about uncorrelated, however alike the covariates are."""
    centred = covariates - covariates.mean(axis=1, keepdims=True)
    root = np.linalg.cholesky(centred @ precision @ centred.T + 12 / width**2 * np.eye(len(centred)))
    return np.tril(np.linalg.inv(root / np.diag(root)))


def with_parameters(
    model: Model, precision: NDArray[np.floating], pi_prior: Any, slow: NDArray[np.floating]
) -> Model:
    """The model with another Ω⁻¹ (J, J), prior (a, b) and directions of block moves (directions, J)."""
    return model._replace(
        precision=np.ascontiguousarray(precision, dtype=np.float32),
        totals=precision.sum(axis=1).astype(np.float32),
        slow=np.stack([slow, slow @ precision], axis=1).astype(np.float32, order="C"),
        a=np.float32(pi_prior[0]),
        b=np.float32(pi_prior[1]),
    )


@dataclass(frozen=True)
class Sampler:
    """The chains of some SNPs under one model. The arrays of both are on the device."""

    model: Model
    chains: Chains
    rows: NDArray[np.int64]
    seed: int
    device: ModuleType = cpu

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: NDArray[np.integer]) -> "Sampler":
        """Copies of the chosen chains."""
        places = into_blocks(chosen)
        chains = Chains(*(self.device.gather(array, places) for array in self.chains))
        return replace(self, chains=chains, rows=self.rows[chosen])

    def with_effects(
        self,
        covariates: NDArray[np.float64],
        order: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        certain: int,
        log_odds: ArrayLike = 0.0,
        axes: NDArray[np.float64] | None = None,
    ) -> "Sampler":
        """The same chains with effects of `covariates` (orders, effects, populations).

        Each chain takes the covariates in its `order`. The ends of β's priors and the odds broadcast to
        (chains, effects). See `Model` for `certain` and `axes`.
        """
        shape = len(self), covariates.shape[1]
        low, high, log_odds = (np.broadcast_to(values, shape) for values in (low, high, log_odds))
        beta = np.where(np.arange(shape[1]) < certain, np.clip(0.0, low, high), 0.0)
        table = self.upload(covariates.reshape(len(covariates), -1))
        chains = self.chains._replace(
            beta=self.upload(beta),
            beta_steps=self.upload(np.zeros(shape)),
            low=self.upload(low),
            high=self.upload(high),
            log_odds=self.upload(log_odds),
            covariates=self.device.gather(table, into_blocks(np.broadcast_to(order, len(self)))),
        )
        axes = self.device.upload(
            np.ascontiguousarray(np.eye(shape[1]) if axes is None else axes, np.float32)
        )
        return replace(self, model=self.model._replace(axes=axes, certain=certain), chains=chains)

    def upload(self, values: NDArray[Any]) -> Any:
        """(chains, rows) to lanes on the device."""
        return self.device.upload(pack(values))

    def download(self, array: Any) -> NDArray[np.float64]:
        """Lanes on the device to (chains, rows)."""
        return unpack(self.device.download(array), len(self)).astype(np.float64)

    def packed(self, *stream: ArrayLike) -> Chains:
        """The chains with random numbers that depend only on the seed, the row and `stream`."""
        return self.chains._replace(random=self.upload(streams(self.seed, self.rows, *stream)))

    def run(self, stream: tuple[ArrayLike, ...], warm_up: int, draws: int, wanted: tuple[str, ...]) -> Record:
        """Advance the chains. The record has the `wanted` fields, and is on the device."""
        populations, effects, blocks = len(self.model.totals), len(self.model.axes), len(self.chains.pi)
        heights = {
            "beta": 2 * effects,
            "summary": 6,
            "by_population": 4 * populations,
            "copies": 2 * populations,
            "slopes": 2 * draws,
            "frequencies": draws * populations,
            "deviations": draws * populations,
        }
        kept = {"beta", *wanted}
        record = Record(
            *(self.device.zeros((blocks, heights[name] * (name in kept), LANES)) for name in Record._fields)
        )
        arguments = self.model, Plan(warm_up, draws, SCATTER), self.packed(*stream), record
        self.device.launch(sample_at, blocks, scratch_rows(populations, effects), *arguments)
        return record


def start(
    data: Observations, omega: NDArray[np.float64], pi_prior: Any, seed: int, device: ModuleType = cpu
) -> Sampler:
    """Core-model chains, each at a rough estimate from its own counts."""
    hidden, latent = latent_tables(data)
    precision = np.linalg.inv(omega)
    first, second = latent.counts[..., 0], latent.counts[..., 1]
    sizes = first + second
    # No population counts for more than its drift allows, however deeply it was sampled.
    worth = sizes / (1 + sizes * np.diag(omega))
    pi = ((worth * first / sizes.clip(min=1)).sum(axis=1) + 0.5) / (worth.sum(axis=1) + 1)
    pi = pi.clip(10 * PI_BOUND, 1 - 10 * PI_BOUND)[:, None]
    information = pi * (1 - pi) * np.column_stack([np.full(len(pi), precision.sum()), sizes.sum(axis=1)])

    none = np.zeros((len(data), 0), np.float32)
    chains = Chains(
        first=first,
        second=second,
        frequency=(first + 2 * pi) / (sizes + 2),
        pi=pi,
        pi_steps=BEST_STRIDE / np.sqrt(1 + information),
        random=none,
        tables=latent.tables.reshape(len(data), -1),
        limits=latent.limits.reshape(len(data), -1),
        strides=latent.strides.reshape(len(data), -1),
        **dict.fromkeys(("beta", "beta_steps", "low", "high", "log_odds", "covariates"), none),
    )
    model = Model(
        none, none, none, np.float32(1), np.float32(1), hidden, latent.weights, axes=none[:0], certain=0
    )
    model = with_parameters(model, precision, pi_prior, slow_directions(precision))
    return Sampler(device.upload(model), device.upload(Chains(*map(pack, chains))), data.rows, seed, device)
