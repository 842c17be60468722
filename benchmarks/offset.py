"""How well genetic offset ranks the loss of fitness in a forward simulation: python -m benchmarks.offset

Demes on a square exchange migrants with their neighbours. Two additive traits are under stabilising
selection, with the first two of many correlated covariates as their optima. The other covariates do nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from baypass_core.findings.offset import BLOCKS, genetic_offset
from baypass_core.model.parameters import standardise
from benchmarks.calibration import print_table

CHROMOSOMES, SAMPLED, MIGRATION, GENERATIONS = 400, 40, 0.02, 150
LOCI_PER_TRAIT, ALLELE_EFFECT = 30, 0.12
REPLICATES = 6


class Landscape(NamedTuple):
    closeness: NDArray  # (demes, demes)
    covariates: NDArray  # (covariates, demes), standardised
    change: NDArray

    @classmethod
    def draw(cls, demes: int, covariates: int, rng: np.random.Generator) -> "Landscape":
        """The covariates are smooth in space, and share four factors."""
        sites = rng.random((demes, 2))
        distances = np.linalg.norm(sites[:, None] - sites, axis=2)
        smoothing = np.linalg.cholesky(0.7 * np.exp(-distances / 0.4) + 0.3 * np.eye(demes)).T
        shared = rng.normal(size=(covariates, 4)) @ rng.normal(size=(4, demes))
        values = standardise((shared + rng.normal(size=shared.shape)) @ smoothing)
        return cls(np.exp(-distances / 0.2) - np.eye(demes), values, rng.normal(0.3, 0.5, values.shape))

    def evolved(self, snps: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        """Sample frequencies (SNPs, demes), and each deme's loss of log fitness under the change."""
        sources = self.closeness / self.closeness.sum(axis=0)
        p = rng.uniform(0.1, 0.9, (snps, 1)).repeat(len(sources), axis=1)
        effects = np.zeros((2, snps))
        effects[[[0], [1]], rng.choice(snps, (2, LOCI_PER_TRAIT), replace=False)] = ALLELE_EFFECT
        optima = self.covariates[:2] + 2 * effects @ p
        for _ in range(GENERATIONS):
            p += p * (1 - p) * (effects.T @ (optima - 2 * effects @ p)) + MIGRATION * (p @ sources - p)
            p = rng.binomial(CHROMOSOMES, p.clip(0, 1)) / CHROMOSOMES
        lag = optima - 2 * effects @ p
        return rng.binomial(SAMPLED, p) / SAMPLED, ((lag + self.change[:2]) ** 2 - lag**2).sum(axis=0) / 2

    def offsets(self, frequencies: NDArray) -> dict[str, NDArray]:
        snps = np.arange(len(frequencies))
        blocks, weights = snps * BLOCKS // len(snps), np.ones(len(snps))
        return genetic_offset(frequencies, self.covariates, self.change, blocks, snps < 0, weights)

    def rank_correlations(self, snps: int, rng: np.random.Generator) -> list[float]:
        """With the loss of fitness: of distance, of two least-squares offsets, and of ours."""
        (frequencies, loss), z = self.evolved(snps, rng), self.covariates
        alone, together = frequencies @ z.T / (z.shape[1] - 1), frequencies @ np.linalg.pinv(z)
        others = [np.square(beta @ self.change).mean(axis=0) for beta in (np.eye(len(z)), alone, together)]
        return [spearmanr(each, loss).statistic for each in (*others, self.offsets(frequencies)["offset"])]


def rows() -> Iterator[list[str]]:
    yield ["Populations", "Covariates", "Distance", "One at a time", "Least squares", "Offset", "Its worst"]
    for demes, covariates in ((12, 5), (12, 19), (30, 19), (30, 60)):
        generators = map(np.random.default_rng, range(REPLICATES))
        found = np.array(
            [Landscape.draw(demes, covariates, rng).rank_correlations(2_000, rng) for rng in generators]
        )
        yield [str(demes), str(covariates), *(f"{r:.2f}" for r in (*found.mean(axis=0), found[:, -1].min()))]


if __name__ == "__main__":
    print_table(rows())
