"""The public data sets with BayPass's estimates of Ω and (a, b), and the converged values that hold for them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

RUNS = {"sunflower": "core", "hgdp": "core_s1", "cichlid": "is", "littorina": "is"}


@dataclass(frozen=True)
class Reference:
    folder: Path

    @property
    def counts_file(self):
        return self.folder / ("reads.txt" if self.pool_sizes is not None else "counts.txt")

    @property
    def omega_file(self):
        return self.folder / "baypass" / f"{RUNS[self.folder.name]}_mat_omega.out"

    @property
    def pool_sizes(self):
        path = self.folder / "poolsizes.txt"
        return np.loadtxt(path, dtype=int) if path.exists() else None

    @property
    def counts(self):
        table = np.loadtxt(self.counts_file, dtype=int)
        return table.reshape(len(table), -1, 2)

    @property
    def covariates(self):
        return pl.read_csv(self.folder / "populations.tsv", separator="\t").drop(
            "population", "pool_size", strict=False
        )

    @property
    def fixed(self):
        """The arguments of `scan` under which the converged values hold."""
        shapes = self.folder / "baypass" / f"{RUNS[self.folder.name]}_summary_beta_params.out"
        return {
            "omega": np.loadtxt(self.omega_file),
            "pi_prior": np.loadtxt(shapes, skiprows=1, usecols=1),
            "pool_sizes": self.pool_sizes,
        }

    def converged(self, statistic):
        return pl.read_csv(self.folder / f"converged_{statistic}.tsv", separator="\t")


def rms(values):
    return float(np.sqrt(np.mean(np.square(np.asarray(values)))))
