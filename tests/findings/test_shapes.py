"""The last step on the smallest and the widest studies, with statistics drawn directly."""

import numpy as np
import polars as pl
import pytest

from baypass_core import store
from baypass_core.config.run import Config
from baypass_core.inputs.study import read_study
from baypass_core.pipeline.steps.findings import write_findings
from baypass_core.summary.calibration import calibrate
from tests.findings.study import table


def drawn(snps, populations, covariates, rng):
    arrays = {name: rng.random(snps) / 2 for name in ("xtx", "xtx_mcse", "sample_maf", "effective_depth")}
    if covariates:
        arrays |= {name: rng.random((snps, covariates)) for name in ("bf_db", "bf_mcse", "beta", "beta_sd")}
    return arrays | {"standardised": rng.standard_normal((snps, populations))}


@pytest.mark.parametrize(
    ("snps", "populations", "covariates", "contigs", "unplaced"),
    [
        (1, 2, 0, 1, 0),
        (1, 2, 0, 1, 1),
        (40, 2, 1, 40, 5),
        pytest.param(30_000, 300, 50, 3_000, 0, marks=pytest.mark.slow),
    ],
)
def test_every_shape_gets_a_report_of_modest_size(tmp_path, snps, populations, covariates, contigs, unplaced):
    rng = np.random.default_rng(1)
    names, headings = [f"pop{j}" for j in range(populations)], [f"bio{k}" for k in range(covariates)]
    columns = {"population": names} | {heading: rng.random(populations) for heading in headings}
    pl.DataFrame(columns).write_csv(tmp_path / "populations.csv")
    (tmp_path / "counts.txt").write_text("5 5 " * populations)
    files = {"genotypes": tmp_path / "counts.txt", "populations": tmp_path / "populations.csv"}
    config = Config.model_validate(files | {"covariates": headings})

    arrays = drawn(snps, populations, covariates, rng)
    arrays["xtx"][0] = 100
    calibration = calibrate(
        arrays, drawn(1_000, populations, covariates, rng) | {"null_weight": np.ones(1_000)}
    )
    filters = {"min_maf": 0, "min_count": 1, "error_rate": 0, "max_missing": 1}
    attrs = {
        "calibration": calibration.summary(),
        "records": snps,
        "snps": snps,
        "dropped": {},
        "filters": filters,
    }
    with store.create(tmp_path / "scan.zarr", attrs) as writer:
        index, axes = np.arange(snps), rng.normal(0, 0.1, (populations, 3))
        writer.write(
            arrays | calibration.significance(arrays) | ({"covariate_id": headings} if headings else {})
        )
        writer.write({"row": index + 1, "variant_contig": index % contigs, "variant_id": index.astype(str)})
        writer.write({"variant_position": np.where(index < unplaced, -1, index + 1)})
        writer.write({"contig_id": [f"scaffold{i}" for i in range(contigs)], "pi_prior": [1, 1]})
        writer.write({"omega": axes @ axes.T + 0.02 * np.eye(populations)})
        writer.write({"omega_sd": np.zeros((populations, populations)), "null_drift": [0, 1]})
        writer.write({"patterns": axes.T[:2]} if covariates else {})
        writer.write({"call_AD": rng.integers(0, 9, (snps, populations, 2))})
    scan = store.Store(tmp_path / "scan.zarr")
    write_findings(tmp_path, scan=scan, counts=scan, fitted=scan, study=read_study(config), config=config)

    assert table(tmp_path, "candidates.tsv")["row", "id", "position"].row(0) == (
        1,
        0,
        None if unplaced else 1,
    )
    assert (tmp_path / "report.html").stat().st_size < 15e6
