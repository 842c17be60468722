"""Chains on the Python side: started from the data, and run on a device.

Outside the kernels every array of a `Chains` is (chains, rows).
"""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baypass_core.errors import InputError
from baypass_core.inference.latent_tables import latent_tables
from baypass_core.inference.observations import Observations
from baypass_core.inference.packing import pack, unpack
from baypass_core.kernels import cpu
from baypass_core.kernels.lanes import LANES
from baypass_core.kernels.random import BEST_STRIDE, streams
from baypass_core.kernels.sampling import Plan, Record
from baypass_core.kernels.state import Chains, Model, zeros
from baypass_core.model.parameters import PI_BOUND

# How far the proposal for α* strays from the mirror image of the current value, as a share of all quantiles.
SCATTER = np.float32(0.25)
SMALL_SAMPLE, SLOW_SHARE, MOST_SLOW_DIRECTIONS = 10, 0.04, 32


def device_named(name: str) -> ModuleType:
    """The module whose `sample` and `bridge` run the kernels there."""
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
    return model._replace(
        precision=np.ascontiguousarray(precision, dtype=np.float32),
        totals=precision.sum(axis=1).astype(np.float32),
        slow=np.stack([slow, slow @ precision], axis=1).astype(np.float32, order="C"),
        a=np.float32(pi_prior[0]),
        b=np.float32(pi_prior[1]),
    )


@dataclass(frozen=True)
class Sampler:
    """The chains of some SNPs under one model."""

    model: Model
    chains: Chains
    rows: NDArray[np.int64]
    seed: int
    device: ModuleType = cpu

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: NDArray[np.integer]) -> "Sampler":
        return replace(self, chains=Chains(*(array[chosen] for array in self.chains)), rows=self.rows[chosen])

    def with_effects(
        self, covariates: ArrayLike, low: ArrayLike, high: ArrayLike, certain: int, log_odds: ArrayLike = 0.0
    ) -> "Sampler":
        """`covariates` broadcasts to (chains, effects, populations), and the others to (chains, effects)."""
        z = np.asarray(covariates, dtype=np.float32)
        shape = len(self), z.shape[-2]
        low, high, log_odds = (np.broadcast_to(values, shape) for values in (low, high, log_odds))
        together = z.ndim == 2 and certain == len(z)
        axes = (
            independent_axes(z.astype(float), self.model.precision, np.ptp([low[0], high[0]]))
            if together
            else np.eye(shape[1])
        )
        chains = self.chains._replace(
            beta=np.where(np.arange(shape[1]) < certain, np.clip(0.0, low, high), 0.0),
            beta_steps=np.zeros(shape),
            low=low,
            high=high,
            log_odds=log_odds,
            covariates=np.broadcast_to(z, (*shape, z.shape[-1])).reshape(len(self), -1),
        )
        return replace(
            self,
            model=self.model._replace(axes=axes.astype(np.float32, order="C"), certain=certain),
            chains=chains,
        )

    def packed(self, *stream: ArrayLike) -> Chains:
        """The chains in lanes, with random numbers that depend only on the seed, the row and `stream`."""
        return Chains(*map(pack, self.chains._replace(random=streams(self.seed, self.rows, *stream))))

    def run(
        self,
        stream: tuple[ArrayLike, ...],
        warm_up: int,
        draws: int,
        wanted: tuple[str, ...],
        probes: NDArray[np.float64] | None = None,
    ) -> tuple[Chains, Record]:
        """The final state and the `wanted` fields of the record, both still in lanes."""
        populations = len(self.model.totals)
        probes = np.empty((0, populations)) if probes is None else probes
        heights = {
            "beta": 2 * len(self.model.axes),
            "summary": 6,
            "cells": 4 * populations,
            "copies": 2 * populations,
            "slopes": 2 * draws,
            "probe_slopes": draws * (len(probes) + 1) if len(probes) else 0,
            "frequencies": draws * populations,
            "deviations": draws * populations,
        }
        chains, kept = self.packed(*stream), {"beta", "probe_slopes", *wanted}
        record = Record(
            *(zeros((len(chains.pi), heights[name] if name in kept else 0, LANES)) for name in Record._fields)
        )
        plan = Plan(warm_up, draws, SCATTER, np.ascontiguousarray(probes, dtype=np.float32))
        self.device.sample(self.model, plan, chains, record)
        return chains, record

    def resumed(self, packed: Chains) -> "Sampler":
        return replace(self, chains=Chains(*(unpack(array, len(self)) for array in packed)))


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
    return Sampler(model, chains, data.rows, seed, device)
