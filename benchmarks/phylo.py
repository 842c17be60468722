"""Decorrelation time of both protein samplers in CPU seconds, for the six models.

python -m benchmarks.phylo ALIGNMENT TREE [--seconds 150] [--only gtr-max]

A Gibbs run supplies independent draws from the posterior, which start the chains of both samplers.
Neither warm-up, tuning nor compilation is counted.
"""

import argparse
import copy
import time
from itertools import product
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from baypass_core.config.phylo import Exchangeabilities, Method, Profiles
from baypass_core.phylo.chains import Chain, stack
from baypass_core.phylo.kernels.metropolis import ACCEPTED, TRIED
from baypass_core.phylo.kernels.state import Data, State
from baypass_core.phylo.protein import read_protein
from benchmarks.decorrelation import decorrelation_sweeps

GIBBS_CHAINS, GIBBS_SWEEPS = 16, 100
METROPOLIS_CHAINS, METROPOLIS_SWEEPS = 8, 150
TUNING_SWEEPS = 20
# A chain must be this many decorrelation times long for the estimate to be more than a lower bound.
LONG_ENOUGH = 5


class Timing(NamedTuple):
    sweeps: int
    seconds_per_sweep: float
    decorrelation: dict[str, float]  # in sweeps

    def seconds(self, quantity: str) -> float:
        return self.decorrelation[quantity] * self.seconds_per_sweep

    def mark(self, quantity: str) -> str:
        return "≥" if self.sweeps < LONG_ENOUGH * self.decorrelation[quantity] else ""

    @property
    def slowest(self) -> str:
        return max(self.decorrelation, key=self.seconds)


def measure(chains: list[Chain], most_sweeps: int, most_seconds: float) -> Timing:
    start, steps = time.process_time(), []
    while len(steps) < most_sweeps and (len(steps) < 2 or time.process_time() - start < most_seconds):
        steps.append(stack(chain.draw() for chain in chains))
    cost = (time.process_time() - start) / (len(steps) * len(chains))
    times = {name: decorrelation_sweeps(draws.swapaxes(0, 1)) for name, draws in stack(steps).items()}
    return Timing(len(steps), cost, times)


def posterior_states(data: Data, method: Method, rng: np.random.Generator) -> list[State]:
    chain, states = Chain(data, method, rng), []
    chain.advance(100)
    for _ in range(GIBBS_CHAINS):
        chain.advance(40)
        states.append(copy.deepcopy(chain.state))
    return states


def tuned_chains(data: Data, method: Method, rng: np.random.Generator, starts: list[State]) -> list[Chain]:
    """Chains that share one table of steps, and so one tally of acceptances."""
    pilot, *chains = (Chain(data, method, rng, start) for start in starts[: METROPOLIS_CHAINS + 1])
    pilot.advance(TUNING_SWEEPS, tuning=True)
    for table in pilot.moves[:-1]:
        table[:, [TRIED, ACCEPTED]] = 0
    for chain in chains:
        chain.moves = pilot.moves
    return chains


def compare(data: Data, method: Method, seconds: float) -> None:
    rng = np.random.default_rng(1)
    starts = posterior_states(data, method, rng)
    fast = measure([Chain(data, method, rng, start) for start in starts], GIBBS_SWEEPS, np.inf)
    chains = tuned_chains(data, method.model_copy(update={"sampler": "metropolis"}), rng, starts)
    slow = measure(chains, METROPOLIS_SWEEPS, seconds)

    print(f"\n{method.model}-{method.profiles}")
    for name, timing in (("Gibbs", fast), ("Metropolis", slow)):
        print(f"  {name}: {timing.sweeps} sweeps a chain, {1000 * timing.seconds_per_sweep:.1f} ms each")
    tables = zip(chains[0].moves._fields, chains[0].moves[:-1], strict=False)
    accepted = {kind: t[:, ACCEPTED].sum() / t[:, TRIED].sum() for kind, t in tables if t[:, TRIED].any()}
    print("  accepted:", ", ".join(f"{kind} {share:.2f}" for kind, share in accepted.items()))
    print(f"  {'CPU seconds':<18}{'Gibbs':>10}{'Metropolis':>12}{'gain':>8}")
    rows = [(name, name, name) for name in fast.decorrelation] + [
        ("slowest of each", fast.slowest, slow.slowest)
    ]
    for label, ours, theirs in rows:
        gain = slow.seconds(theirs) / fast.seconds(ours)
        print(
            f"  {label:<18}{fast.mark(ours) + format(fast.seconds(ours), '.3g'):>10}"
            f"{slow.mark(theirs) + format(slow.seconds(theirs), '.3g'):>12}"
            f"{('?' if fast.mark(ours) else slow.mark(theirs)) + format(gain, '.0f'):>8}",
            flush=True,
        )


def main() -> None:
    models = {
        f"{model}-{profiles}": Method(model=model, profiles=profiles)
        for model, profiles in product(get_args(Exchangeabilities), get_args(Profiles))
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alignment", type=Path)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--seconds", type=float, default=150, help="CPU cap on each Metropolis-Hastings run")
    parser.add_argument("--only", nargs="+", choices=models, default=list(models))
    options = parser.parse_args()
    data = read_protein(options.alignment, options.tree).data
    with threadpool_limits(1):
        for name in options.only:
            compare(data, models[name], options.seconds)


if __name__ == "__main__":
    main()
