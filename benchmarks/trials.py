"""A scan and its calibration with the default settings, in one process, for trials on simulated data."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core import store
from baypass_core.inference.fit import fit
from baypass_core.inference.scan import scan
from baypass_core.inputs.filters import AlleleRules, keeps_alleles
from baypass_core.model.parameters import FIT_SNPS, spread
from baypass_core.pipeline.null_snps import null_block, null_snps
from baypass_core.pipeline.sampling import arrays_of
from baypass_core.summary.calibration import calibrate
from baypass_core.summary.strata import describe


class Trial(NamedTuple):
    kept: NDArray[np.intp]
    observed: dict[str, NDArray]
    null: dict[str, NDArray]

    def calibrated(self, rescale_null: bool = True) -> dict[str, NDArray]:
        calibration = calibrate(self.observed, self.null, rescale_null)
        return self.observed | calibration.significance(self.observed)


def run_trial(
    counts: NDArray,
    covariate: NDArray,
    contrast: NDArray,
    *,
    pool_sizes: NDArray | None = None,
    likelihoods: NDArray | None = None,
    min_maf: float = 0,
    fit_snps: int = FIT_SNPS,
) -> Trial:
    rules = AlleleRules(min_maf=min_maf)
    kept = np.flatnonzero(keeps_alleles(counts, pool_sizes, rules))
    counts, likelihoods = counts[kept], None if likelihoods is None else likelihoods[kept]
    chosen = spread(len(kept), fit_snps)
    fitted = fit(
        counts[chosen],
        pool_sizes=pool_sizes,
        likelihoods=None if likelihoods is None else likelihoods[chosen],
        threads=1,
    )
    parameters = {"omega": fitted.omega.values, "pi_prior": fitted.pi_prior.values}
    arrays = {"call_AD": counts, "pool_size": pool_sizes, "call_likelihood": likelihoods}
    with TemporaryDirectory() as folder:
        with store.create(Path(folder, "counts.zarr"), {"allele_rules": asdict(rules)}) as writer:
            writer.write({name: values for name, values in arrays.items() if values is not None})
        total = null_snps(len(kept))
        null = null_block(store.Store(Path(folder, "counts.zarr")), total, 0, total, seed=1, **parameters)

    def scanned(counts: NDArray, likelihoods: NDArray | None, rows: NDArray) -> dict[str, NDArray]:
        result = scan(
            counts,
            covariates=covariate[None],
            contrasts=contrast[None],
            pool_sizes=pool_sizes,
            likelihoods=likelihoods,
            rows=rows,
            threads=1,
            **parameters,
        )
        return arrays_of(result) | describe(counts, pool_sizes, likelihoods)

    return Trial(kept, scanned(counts, likelihoods, kept + 1), scanned(null["call_AD"], None, null["row"]))


def subsets(scan: dict[str, NDArray]) -> dict[str, NDArray]:
    """All SNPs, the fifth with the rarest alleles, and the fifth with the lowest depths."""
    snps = len(scan["xtx"])
    fifths = {"rarest": scan["sample_maf"], "shallowest": scan["effective_depth"]}
    return {"all": np.arange(snps)} | {
        name: np.argsort(values, kind="stable")[: snps // 5] for name, values in fifths.items()
    }
