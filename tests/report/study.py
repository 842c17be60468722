"""The truth of the study behind the `reported` fixture, and studies whose statistics are drawn."""

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control

from baypass_core.config.run import Config
from baypass_core.findings.findings import Findings
from baypass_core.inputs.study import read_study
from baypass_core.pvalues.calibration import calibrate
from baypass_core.run.steps.findings import write_findings
from baypass_core.stores import store

SNPS = 1_200
PLANTED = list(range(300, 312))
POPULATIONS = ["<b>bold</b>", r"$\frac{$", "=1+1", "007", "Ås & Ö", "東京", "_hidden", "x" * 200]
COVARIATES = ["<img src=x onerror=document.title=1>", "../$(touch made) ^.*$"]
HABITAT = "{{ 7 * 7 }}"
CONTIGS = ["</td><i>chr$1$", "@chr2"]
GENE = "=</script>$g^$"


def with_q_values(p_values):
    return p_values | {f"{name[:-1]}q": false_discovery_control(p) for name, p in p_values.items()}


def drawn(snps, populations, covariates, rng):
    """Statistics of neutral SNPs, of which only the ranks mean anything."""
    arrays = {name: rng.random(snps) / 2 for name in ("xtx", "xtx_mcse", "sample_maf")}
    arrays |= {"effective_depth": 20 + rng.random(snps), "minor_copies": np.full(snps, 50)}
    if covariates:
        arrays |= {name: rng.random((snps, covariates)) for name in ("bf_db", "bf_mcse", "beta", "beta_sd")}
        arrays["cline"] = rng.standard_normal((snps, covariates))
    return arrays | {"standardised": rng.standard_normal((snps, populations))}


def write_drawn_findings(folder, arrays, contigs, unplaced=0, prefix="bio", dropped=(), **settings):
    """Run the last step on drawn statistics. The SNPs take turns on the named contigs."""
    rng, (snps, populations) = np.random.default_rng(2), arrays["standardised"].shape
    covariates = arrays["beta"].shape[1] if "beta" in arrays else 0
    names, headings = [f"pop{j}" for j in range(populations)], [f"{prefix}{k}" for k in range(covariates)]
    columns = {"population": names} | {
        name: 60 * rng.random(populations) for name in (*headings, "Lat", "Long")
    }
    pl.DataFrame(columns).write_csv(folder / "populations.csv")
    (folder / "counts.txt").write_text("5 5 " * populations)
    files = {"genotypes": folder / "counts.txt", "populations": folder / "populations.csv"}
    config = Config.model_validate(files | {"covariates": headings} | settings)

    null = drawn(1_000, populations, covariates, rng) | {"null_weight": np.ones(1_000)}
    calibration = calibrate(arrays, null)
    filters = {"min_maf": 0, "min_count": 1, "error_rate": 0, "max_missing": 1}
    attrs = {
        "calibration": calibration.summary(),
        "records": snps,
        "snps": snps,
        "dropped": dict(dropped),
        "filters": filters,
    }
    with store.create(folder / "scan.zarr", attrs) as writer:
        index, axes = np.arange(snps), rng.normal(0, 0.1, (populations, 3))
        writer.write(
            arrays
            | with_q_values(calibration.p_values(arrays))
            | ({"covariate_id": headings} if headings else {})
        )
        writer.write({"row": index + 1, "variant_id": [f"rs{i}" for i in index], "pi_prior": [1, 1]})
        if contigs:
            writer.write({"contig_id": contigs, "variant_contig": index % len(contigs)})
            writer.write({"variant_position": np.where(index < unplaced, -1, 100 * index + 1)})
            writer.write({"variant_allele": np.tile(["A", "G"], (snps, 1))})
        writer.write({"omega": axes @ axes.T + 0.02 * np.eye(populations)})
        writer.write({"omega_sd": np.zeros((populations, populations)), "null_drift": [0, 1, 0]})
        writer.write({"linkage_weight": np.ones(snps), "linkage_axes": np.eye(populations)[:, :4]})
        writer.write({"frequency": np.full((snps, populations), 0.5)})
        writer.write({"patterns": axes.T[:2]} if covariates else {})
        writer.write({"call_AD": rng.integers(0, 9, (snps, populations, 2))})
    scan = store.Store(folder / "scan.zarr")
    write_findings(folder, Findings(scan, scan, scan, read_study(config), config))


def table(folder, name):
    return pl.read_csv(folder / name, separator="\t", null_values="NA", infer_schema_length=None)
