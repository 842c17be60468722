"""When X drifts faster than the autosomes: `python -m benchmarks.groups candidates`, or `detection`."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate

from baypass_core import find_candidates, simulate
from baypass_core.first_pass.contig_groups import departing_contigs

POPULATIONS = 12
OMEGA = 0.03 * np.eye(POPULATIONS) + 0.02 * np.kron(np.eye(3), np.ones((4, 4)))
TEMPERATURE = np.array([1, 9, 2, 7, 4, 12, 3, 10, 11, 5, 8, 6.0])
CHOICES = {"`false`": False, "not set": {}, "`{X: [chrX]}`": {"X": ["chrX"]}}


class Genome(NamedTuple):
    counts: NDArray[np.int32]
    contigs: NDArray[np.str_]
    is_swept: NDArray[np.bool_]

    def arguments(self) -> dict[str, Any]:
        """For `find_candidates`."""
        names = [f"pop{j}" for j in range(POPULATIONS)]
        return {
            "genotypes": self.counts,
            "populations": {"population": names, "temperature": TEMPERATURE},
            "positions": {"contig": self.contigs, "position": 1 + 1000 * np.arange(len(self.counts))},
        }


def genome(seed: int, faster: float = 2.5, autosomes: int = 5, snps: int = 1000, swept: int = 30) -> Genome:
    """Contigs of equally many SNPs. X is neutral, and in the middle of chr1 a sweep follows temperature."""
    rng = np.random.default_rng(seed)
    contigs = np.repeat([*(f"chr{number + 1}" for number in range(autosomes)), "chrX"], snps)
    is_swept = np.isin(np.arange(len(contigs)), (snps - swept) // 2 + np.arange(swept))
    beta = 0.25 * is_swept[:-snps, None] * rng.choice([-1, 1], (autosomes * snps, 1))
    model: dict[str, Any] = {"pi_prior": (2, 2), "depths": 60, "seed": rng}
    rest = simulate(autosomes * snps, omega=OMEGA, covariates=[TEMPERATURE], beta=beta, **model)
    x = simulate(snps, omega=faster * OMEGA, **model)
    return Genome(np.concatenate([rest.counts, x.counts]), contigs, is_swept)


def candidates() -> Iterator[list[Any]]:
    yield [
        "Seed",
        "`contig_groups`",
        "False on X",
        "False elsewhere",
        "Swept, of 30",
        "X with `xtx_p` < 0.01",
    ]
    for seed in (1, 2, 3):
        data = genome(seed)
        for label, groups in CHOICES.items():
            results = find_candidates(
                **data.arguments(), covariates="temperature", contig_groups=groups, threads=1
            )
            found = results.candidates["row"].to_numpy() - 1
            on_x, swept = (data.contigs[found] == "chrX").sum(), data.is_swept[found].sum()
            below = (results.snps.filter(contig="chrX")["xtx_p"] < 0.01).mean()
            yield [seed, label, on_x, len(found) - on_x - swept, swept, f"{below:.1%}"]


def departing(
    last: Callable[..., list[NDArray]],
    populations: int = 12,
    seed: int = 1,
    pool_sizes: NDArray | None = None,
) -> list[int]:
    """The departing ones of five ordinary contigs and a sixth, which `last` makes with their `draw`."""
    rng = np.random.default_rng(seed)
    omega = 0.03 * np.eye(populations) + 0.02 * np.equal.outer(*[np.arange(populations) % 2] * 2)

    def draw(snps: int = 1000, scale: float = 1, depths: int = 60, effect: float = 0) -> NDArray:
        cline = {"covariates": [np.arange(populations)], "beta": effect * rng.choice([-1, 1], (snps, 1))}
        model = {"omega": scale * omega, "pi_prior": (2, 2), "depths": depths, "pool_sizes": pool_sizes}
        return simulate(snps, **model, **cline, seed=rng).counts

    counts = np.concatenate([draw(5000), *last(draw)])
    return departing_contigs(counts, pool_sizes, np.arange(len(counts)) // 1000)


def detection() -> Iterator[list[Any]]:
    contigs = {
        "Ordinary": lambda draw: [draw()],
        "A quarter of the depth": lambda draw: [draw(depths=15)],
        "Five times the drift over 60% of its length": lambda draw: [draw(200), draw(600, 5), draw(200)],
        "All SNPs follow one cline": lambda draw: [draw(effect=0.25)],
        "Half the drift": lambda draw: [draw(scale=0.5)],
        "4/3 of the drift": lambda draw: [draw(scale=4 / 3)],
        "Twice the drift": lambda draw: [draw(scale=2)],
    }
    yield ["The contig", "2 populations", 4, 12, 40]
    for label, last in contigs.items():
        yield [
            label,
            *(sum(5 in departing(last, size, seed) for seed in range(10, 30)) for size in (2, 4, 12, 40)),
        ]


if __name__ == "__main__":
    table = {"candidates": candidates, "detection": detection}[sys.argv[1]]()
    print(tabulate(table, headers="firstrow", tablefmt="github"))
