"""Run several chains until they agree."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from baypass_core.config.phylo import CHAINS, MIN_SWEEPS, Method
from baypass_core.errors import ConvergenceError
from baypass_core.first_pass.fit import rhat_and_ess
from baypass_core.phylo.chains import Chain, stack
from baypass_core.phylo.kernels.state import Data, Floats
from baypass_core.threads import thread_count

WARM_UP = 150
# Asked of every site and branch. An ESS of 200 puts a mean's Monte Carlo error at 7% of the posterior SD.
MAX_RHAT, MIN_ESS = 1.05, 200
QUIET_SECONDS = 60

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Posterior:
    """The draws of all chains, with their convergence diagnostics."""

    draws: dict[str, Floats]  # (chains, draws, size) for each quantity of `Chain.draw`
    rhat: dict[str, Floats]  # (size,)
    ess: dict[str, Floats]
    profiles: Floats  # the mean: (1 or sites, 20)
    sweeps: int  # of each chain, after its warm-up

    def mean(self, name: str) -> Floats:
        return self.draws[name].mean(axis=(0, 1), dtype=float)

    @property
    def failing(self) -> list[str]:
        return [
            name
            for name in self.draws
            if not ((self.rhat[name] <= MAX_RHAT) & (self.ess[name] >= MIN_ESS)).all()
        ]

    def __str__(self) -> str:
        rhat, ess = (np.concatenate(list(values.values())) for values in (self.rhat, self.ess))
        return (
            f"{CHAINS} chains of {self.sweeps:,} sweeps: "
            f"R-hat at most {rhat.max():.3f}, ESS at least {ess.min():.0f}"
        )


def sample_posterior(
    data: Data, method: Method, *, seed: int = 1, threads: int | None = None, progress: Progress | None = None
) -> Posterior:
    """Sample until R-hat and ESS pass. The result depends on the seed, not on the threads.

    Chains double in length and keep every other draw, so memory stays the same.
    """
    say = progress or (lambda text: None)
    chains = [Chain(data, method, rng) for rng in np.random.default_rng(seed).spawn(CHAINS)]
    kept: list[dict[str, Floats]] = []
    profile_sum, summed, spacing = np.zeros_like(chains[0].state.profiles), 0, 1
    last_said = time.monotonic()
    with threadpool_limits(1), ThreadPoolExecutor(thread_count(threads)) as pool:
        for _ in range(WARM_UP):
            list(pool.map(partial(Chain.advance, sweeps=1, tuning=True), chains))
        while True:
            while len(kept) < MIN_SWEEPS:
                step = stack(pool.map(partial(Chain.draw, sweeps=spacing), chains))
                kept.append({name: values.astype(np.float32) for name, values in step.items()})
                profile_sum += sum(chain.state.profiles for chain in chains)
                summed += CHAINS
                if time.monotonic() > last_said + QUIET_SECONDS:
                    say(f"Sweep {spacing * len(kept):,} of {spacing * MIN_SWEEPS:,}")
                    last_said = time.monotonic()
            posterior = _diagnose(stack(kept), profile_sum / summed, spacing * MIN_SWEEPS)
            say(str(posterior))
            if not posterior.failing:
                return posterior
            if 2 * posterior.sweeps > method.max_sweeps:
                raise ConvergenceError(
                    f"the chains disagree on {', '.join(posterior.failing)} after {posterior}, where "
                    f"{MAX_RHAT} and {MIN_ESS} are needed; allow more with max_sweeps (--max-sweeps)"
                )
            kept, spacing = kept[1::2], 2 * spacing


def _diagnose(steps: dict[str, Floats], profiles: Floats, sweeps: int) -> Posterior:
    draws = {name: values.swapaxes(0, 1) for name, values in steps.items()}
    rhat, ess = {}, {}
    for name, values in draws.items():
        rhat[name], ess[name] = rhat_and_ess(values)
    return Posterior(draws, rhat, ess, profiles, sweeps)
