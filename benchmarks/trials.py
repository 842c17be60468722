"""A scan and its calibration with the default settings, in one process, for trials on simulated data."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from baypass_core import store
from baypass_core.config.run import Config
from baypass_core.genome_scan.first_pass import write_fit
from baypass_core.genome_scan.null_scan import scan_null
from baypass_core.genome_scan.null_size import null_totals
from baypass_core.genome_scan.real_scan import scan_real
from baypass_core.inputs.filters import AlleleRules, keeps_alleles
from baypass_core.model.parameters import FIT_SNPS
from baypass_core.summary.calibration import calibrate

DEFAULTS = Config(genotypes="counts", populations="populations", contig_groups=False).model_dump()


class Trial(NamedTuple):
    kept: NDArray[np.intp]
    fitted: xr.Dataset
    observed: dict[str, NDArray]
    null: dict[str, NDArray]
    rescale_null: bool = True

    def calibrated(self) -> dict[str, NDArray]:
        calibration = calibrate(self.observed, self.null, self.rescale_null)
        return self.observed | with_q_values(calibration.p_values(self.observed))


def with_q_values(p_values: dict[str, NDArray]) -> dict[str, NDArray]:
    """The arrays xtx_p, bf_p and so on of a whole scan, with xtx_q, bf_q and so on."""
    return p_values | {f"{name[:-1]}q": false_discovery_control(p) for name, p in p_values.items()}


def run_trial(
    counts: NDArray,
    covariates: NDArray | None = None,
    contrasts: NDArray | None = None,
    *,
    pool_sizes: NDArray | None = None,
    likelihoods: NDArray | None = None,
    places: tuple[NDArray, NDArray] | None = None,
    min_maf: float = 0,
    fit_snps: int = FIT_SNPS,
    nulls: int | None = None,
    rescale_null: bool = True,
    seed: int = 1,
    **changes: Any,
) -> Trial:
    """`places` holds each SNP's contig and position. `changes` are settings, such as `omega`."""
    rules = AlleleRules(min_maf=min_maf)
    kept = np.flatnonzero(keeps_alleles(counts, pool_sizes, rules))
    contig, position = places or (None, None)
    per_snp = {"row": np.arange(1, len(counts) + 1), "call_AD": counts, "call_likelihood": likelihoods}
    per_snp |= {"variant_contig": contig, "variant_position": position}
    tests = {"covariates": covariates, "contrasts": contrasts}
    settings = DEFAULTS | {
        name: rows if rows is None else np.atleast_2d(rows) for name, rows in tests.items()
    }
    settings |= {"seed": seed, "fit_snps": {"count": fit_snps}, "null_snps": nulls, "std": False}
    settings |= {"rescale_null": rescale_null} | changes
    with TemporaryDirectory() as folder:
        with store.create(Path(folder, "counts.zarr"), {"allele_rules": asdict(rules)}) as writer:
            writer.write({name: values[kept] for name, values in per_snp.items() if values is not None})
            sizes = np.zeros(counts.shape[1]) if pool_sizes is None else pool_sizes
            writer.write({"pool_size": sizes, "sample_id": [f"pop{j + 1}" for j in range(len(sizes))]})
        stored = store.Store(Path(folder, "counts.zarr"))
        with store.create(Path(folder, "fit.zarr")) as writer:
            write_fit(writer, stored, settings, threads=1)
        given = stored, (fitted := store.Store(Path(folder, "fit.zarr"))), settings
        null = scan_null(*given, slice(0, *null_totals(*given)), threads=1)
        observed = scan_real(*given, slice(None), threads=1)
        return Trial(kept, xr.open_zarr(fitted.path, chunks=None).load(), observed, null, rescale_null)


def subsets(scan: dict[str, NDArray]) -> dict[str, NDArray]:
    """All SNPs, the fifth with the rarest alleles, and the fifth with the lowest depths."""
    snps = len(scan["xtx"])
    fifths = {"rarest": scan["sample_maf"], "shallowest": scan["effective_depth"]}
    return {"all": np.arange(snps)} | {
        name: np.argsort(values, kind="stable")[: snps // 5] for name, values in fifths.items()
    }
