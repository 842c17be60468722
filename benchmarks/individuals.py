"""A whole run on one diploid at each of 300 sites, with clines: python -m benchmarks.individuals FOLDER"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from baypass_core import simulate
from benchmarks.first_pass import isolation_by_distance

SITES, SNPS, CLINES, EFFECT = 300, 10_000, 100, 0.15

if __name__ == "__main__":
    folder, rng = Path(sys.argv[1]), np.random.default_rng(1)
    folder.mkdir(parents=True)
    sites, omega = isolation_by_distance(SITES, rng)
    heat = sites[:, 0] + 0.3 * rng.standard_normal(SITES)
    beta = EFFECT * (np.arange(SNPS) < CLINES)[:, None]
    counts = simulate(SNPS, omega=omega, depths=2, covariates=[heat], beta=beta, seed=rng).counts
    np.savetxt(folder / "counts.txt", counts.reshape(SNPS, -1), fmt="%d")
    names = [f"site{number}" for number in range(SITES)]
    pl.DataFrame({"population": names, "heat": heat}).write_csv(folder / "sites.csv")
    (folder / "config.yaml").write_text("genotypes: counts.txt\npopulations: sites.csv\ncovariates: heat\n")
    subprocess.run(["baypass-scan", "run", "config.yaml"], cwd=folder, check=True)

    rows = pl.read_csv(folder / "results/candidates.tsv", separator="\t", columns=["row"])["row"]
    print(f"{(rows <= CLINES).sum()} of {CLINES} clines found, and {(rows > CLINES).sum()} other SNPs")
    print(f"{os.times().children_user + os.times().children_system:.0f} CPU s")
