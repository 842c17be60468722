"""The screen against chains, on simulated pairs of SNP and covariate. Exits non-zero if a limit is missed.

python -m benchmarks.screen [--pairs 1200000] [--data FOLDER]

Chains for a million pairs take hours. They are run where a loss is conceivable: for every pair that the
screen puts under 8 dB but within 3 dB or SUSPECT errors of 10. They are also run for a random sample.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baypass_core import scan, simulate
from baypass_core.inference.aux import inclusion
from baypass_core.inference.bayes_factors import Ladder
from baypass_core.inference.chains import start
from baypass_core.inference.observations import observe
from baypass_core.inference.posterior import DRAWS, WARM_UP, Stream
from baypass_core.model.parameters import BETA_RANGE, standardise
from tests.inference.reference import Reference, rms
from tests.inference.test_screen import sequenced

COVARIATES = 20
SUSPECT = 8
# The sampled pairs of each design: their number in each range of the screen's values.
SAMPLED = {(-np.inf, 0): 800, (0, 5): 200, (5, 15): 100, (15, np.inf): 30}
AUX_SNPS = 1500
# The largest of thousands of differences is mostly a chain's own error, so the worst get longer chains.
WORST_PAIRS, LONG_EFFORT = 25, 40


def designs(folder: Path, snps: int, random: np.random.Generator) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each has rare alleles, a tenth of its cells missing, and an effect at one SNP in fifty."""
    sunflower, hgdp = (Reference(folder / name).fixed["omega"] for name in ("sunflower", "hgdp"))
    line = np.exp(-np.abs(np.subtract.outer(*[np.arange(30)] * 2)) / 6)
    for name, omega, prior, depth, pools in [
        ("20 small samples", sunflower, (0.3, 0.8), 12, None),
        ("13 of hgdp", hgdp[::4, ::4], (0.5, 0.5), 40, None),
        ("16 with little drift", 0.004 * np.eye(16) + 0.006 * line[:16, :16], (0.2, 1.0), 60, None),
        ("14 pools", sunflower[:14, :14], (0.3, 0.3), 50, random.choice([20, 60, 200], 14)),
        ("30 individuals", 0.1 * line + 0.15 * np.eye(30), (0.6, 0.9), 2, None),
        ("14 with likelihoods", sunflower[:14, :14], (0.3, 0.8), 2, None),
    ]:
        shape = snps, len(omega)
        z = random.normal(size=(COVARIATES, len(omega)))
        z[::4] = np.exp(z[::4])
        beta = random.uniform(-0.2, 0.2, (snps, 1)) * (random.random((snps, 1)) < 0.02)
        depths = (random.poisson(depth, shape) if depth > 2 else depth) * (random.random(shape) > 0.1)
        model = {"omega": omega, "pi_prior": prior, "pool_sizes": pools, "covariates": standardise(z)}
        effects = beta * (np.arange(COVARIATES) < 1)
        drawn = simulate(snps, **model, depths=depths, beta=effects, seed=random)
        if name.endswith("likelihoods"):  # ten diploids, each read about twice
            yield name, model | sequenced(drawn.frequency, depths, 10, random)
        else:
            yield name, model | {"counts": drawn.counts}


def by_chains(design: dict[str, Any], wanted: NDArray[np.bool_], effort: int = 1) -> NDArray[np.float64]:
    """Bayes factors and their errors (2, SNPs, covariates), NaN where they are not `wanted`."""
    found = np.full((2, *wanted.shape), np.nan)
    snps = wanted.any(axis=1)
    data = observe(design["counts"], design["pool_sizes"], design.get("likelihoods")).take(snps)
    sampler = start(data, design["omega"], design["pi_prior"], seed=2)
    sampler.run((Stream.CORE,), WARM_UP, DRAWS, ())
    found[:, wanted] = Ladder(sampler, design["covariates"], BETA_RANGE, effort).estimate(wanted[snps])[:2]
    return found


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1_200_000)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    given, random, passed = parser.parse_args(), np.random.default_rng(2), True
    print("Differences in dB, the chains' own errors included. Lost: over 10 dB, but put under 8.")
    print("design                 over 10  checked  lost  ≥ 5 dB  < 5 dB largest   ratio  P screen  P chains")
    for name, design in designs(given.data, given.pairs // (6 * COVARIATES), random):
        result = scan(**design, threads=1)
        value, error = result.bf_db.values, result.bf_mcse.values
        sampled = np.zeros(value.shape, bool)
        for (low, high), count in SAMPLED.items():
            inside = np.flatnonzero((low < value) & (value <= high))
            sampled.flat[random.permutation(inside)[:count]] = True
        wanted = sampled | ((value < 8) & (value + np.maximum(SUSPECT * error, 3) > 10))
        wanted[:AUX_SNPS, 0] |= value[:AUX_SNPS, 0] < 15
        exact, exact_error = by_chains(design, wanted)

        difference, strong = (value - exact)[sampled], value[sampled] >= 5
        gaps = np.nan_to_num(np.abs(value - exact))
        longer = by_chains(design, gaps >= np.sort(gaps, axis=None)[-WORST_PAIRS], LONG_EFFORT)[0]
        errors = rms(difference[strong]), rms(difference[~strong]), np.nanmax(np.abs(value - longer))
        ratio = rms(difference) / rms(np.hypot(error, exact_error)[sampled])
        lost = ((exact > 10) & (value < 8)).sum()
        rates = [inclusion(each[:AUX_SNPS, 0]).mean for each in (value, np.where(wanted, exact, value))]
        passed &= not lost and all(np.less(errors, [0.5, 1, 3]))
        counts = f"{(value > 10).sum():8,} {wanted.sum():8,} {lost:5}"
        print(
            f"{name:21} {counts}",
            *(f"{each:7.2f}" for each in (*errors, ratio)),
            *(f"{r:9.5f}" for r in rates),
        )
    return passed


if __name__ == "__main__":
    raise SystemExit(0 if main() else "an error is beyond its limit")
