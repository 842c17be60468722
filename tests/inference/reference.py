"""The public data sets with BayPass's estimates of Ω and (a, b), and the converged values for them."""

from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from baypass_core import scan

RUNS = {"sunflower": "core", "hgdp": "core_s1", "cichlid": "is", "littorina": "is"}
XTX_LIMITS = {"sunflower": 0.3, "hgdp": 0.6, "cichlid": 0.075, "littorina": 0.3}


def chains_only():
    """Within this, no approximation is good enough, and every Bayes factor comes from chains."""
    return patch("baypass_core.inference.screen.error_target", return_value=0.0)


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

    def xtx_errors(self, **settings):
        """A scan of the rows that have converged values: its errors in XtX, and the scan itself."""
        truth = self.converged("xtx")
        result = scan(self.counts[truth["row"].to_numpy() - 1], **self.fixed | settings)
        return result.xtx.values - truth["xtx"].to_numpy(), result

    def bayes_factors(self, repeats=4, **settings):
        """The converged values by column, and ours as (repeats, rows) from independent chains."""
        truth = self.converged("bf")
        columns = [self.covariates.columns.index(name) for name in truth["covariate"]]
        counts = np.tile(self.counts[truth["row"].to_numpy() - 1], (repeats, 1, 1))
        result = scan(counts, **self.fixed, covariates=self.covariates.to_numpy().T, **settings)
        found = {
            name: result[name].values.reshape(repeats, len(truth), -1)[:, range(len(truth)), columns]
            for name in ("bf_db", "bf_mcse", "beta", "beta_sd")
        }
        return {column.name: column.to_numpy() for column in truth}, found


def rms(values):
    return float(np.sqrt(np.mean(np.square(np.asarray(values)))))
