"""Published data from start to finish, on this machine and under SLURM."""

import shutil

import numpy as np
import polars as pl
import pytest
import yaml
from scipy.linalg import eigh

from tests.run import studies

STUDIES = {
    "sunflower": {
        "genotypes": "counts.txt",
        "positions": "positions.txt",
        "covariates": ["coverage", "NO3-N"],
    },
    "littorina": {"genotypes": "reads.txt", "covariates": ["ecotype"], "contrasts": ["ecotype"]},
}
BAYPASS_OMEGA = {"sunflower": "core_mat_omega.out", "littorina": "is_mat_omega.out"}


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_both_passes_agree_with_baypass(shared_data, tmp_path, slurm, name):
    data, here = shared_data / name, tmp_path
    settings = {"populations": "populations.tsv", "neutral_omega": False} | STUDIES[name]
    for value in filter(lambda value: isinstance(value, str), settings.values()):
        shutil.copy(data / value, here)
    (here / "config.yaml").write_text(yaml.safe_dump(settings))
    snakemake = [*studies.clone(here), "--configfile", "config.yaml"]
    there = slurm.take(here)
    studies.call(snakemake, here)
    with slurm.running([*snakemake, "--profile", "slurm"], there) as process:
        assert process.wait(900) == 0
    assert studies.digits(here) == studies.digits(there)

    omega = pl.read_csv(here / "results/omega.tsv", separator="\t").drop("population").to_numpy()
    ratios = eigh(omega, np.loadtxt(data / "baypass" / BAYPASS_OMEGA[name]), eigvals_only=True)
    distance = np.sqrt(np.sum(np.log(ratios) ** 2))
    both = studies.table(here).join(pl.read_csv(data / "converged_xtx.tsv", separator="\t"), on="row")
    error = np.sqrt(np.mean((both["xtx"] - both["xtx_right"]).to_numpy() ** 2))
    print(
        f"{name}: Förstner-Moonen distance {distance:.2f}, RMS error of XtX {error:.2f} on {len(both)} SNPs"
    )
    assert distance < 0.7
    assert error < 0.4
