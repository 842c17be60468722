"""From genotypes to candidates in one call, in this process, with the digits of the workflow."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
import xarray as xr

from baypass_core import store
from baypass_core.config.reading import parse_config
from baypass_core.config.run import EXECUTION_KEYS, Config
from baypass_core.errors import InputError
from baypass_core.genome_scan.arguments import batches
from baypass_core.genome_scan.first_pass import write_fit
from baypass_core.genome_scan.inclusion_rates import inclusion_rates
from baypass_core.genome_scan.merging import write_scan
from baypass_core.genome_scan.null_scan import scan_null
from baypass_core.genome_scan.null_size import null_totals
from baypass_core.genome_scan.real_scan import scan_real
from baypass_core.genome_scan.settings import settings_of
from baypass_core.genome_scan.views import Joined
from baypass_core.inputs import importing
from baypass_core.inputs.checking import checked_study
from baypass_core.inputs.study import Study
from baypass_core.model.arrays import Arrays
from baypass_core.model.checks import whole_numbers
from baypass_core.model.parameters import MAX_COUNT
from baypass_core.outputs.candidates import candidate_tables, loci_table
from baypass_core.outputs.tables import scan_table
from baypass_core.store import Store
from baypass_core.summary.cautions import all_checks
from baypass_core.summary.findings import Findings

# These keys only concern the workflow's jobs and files.
WORKFLOW_KEYS = {*EXECUTION_KEYS, "baypass_files", "future_covariates", "unsampled_sites"}


@dataclass(frozen=True, repr=False)
class Results:
    """What a run would write, in memory."""

    candidates: pl.DataFrame  # candidates.tsv
    loci: pl.DataFrame  # loci.tsv
    windows: pl.DataFrame  # windows.tsv
    snps: pl.DataFrame  # scan.tsv.gz
    arrays: xr.Dataset  # scan.zarr
    cautions: list[str]  # those that open the report

    def __repr__(self) -> str:
        found = f"{len(self.candidates):,} candidates of {len(self.snps):,} SNPs"
        return "\n".join([f"{found}, in {self.loci['passes'].sum():,} loci", *self.cautions])


def find_candidates(
    genotypes: Any, populations: Any = None, *, threads: int | None = None, **settings: Any
) -> Results:
    """Filter, fit, scan and calibrate, as `baypass-scan run` does.

    genotypes: counts (SNPs, populations, 2), or the files that the config's key of this name takes.
    populations: a file, a pandas or polars table, or a dict of columns. Counts follow the order of its rows.
    settings: further keys of the config. `positions` and `samples` may be tables too, and `omega` an array.
    threads: by default all cores. It changes no digit.
    """
    if refused := sorted(WORKFLOW_KEYS & set(settings)):
        raise InputError(f"{refused[0]}: only the workflow takes this key")
    with TemporaryDirectory(prefix="baypass-scan-") as name:
        folder = Path(name)
        given = settings | {"genotypes": genotypes, "populations": populations, "baypass_files": "none"}
        try:
            config = parse_config(_with_files(given, folder))
            study = checked_study(config)
            return _results(Findings.gather(*_run(config, study, folder, threads), study, config))
        except InputError as error:
            # A table in memory is then called by its argument's name.
            raise InputError(str(error).replace(f"{folder}{os.sep}", "")) from None


def _with_files(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with arrays and tables written to files, so that the same readers check them."""
    settings = {key: value for key, value in settings.items() if value is not None}
    for key in ("genotypes", "populations", "positions", "samples", "omega"):
        value, path = settings.get(key), folder / key
        names = value if isinstance(value, list | tuple) else [value]
        if value is None or all(isinstance(name, str | os.PathLike) for name in names):
            continue
        if key == "genotypes":
            counts = whole_numbers("counts", np.asarray(value), MAX_COUNT)
            if counts.ndim != 3 or counts.shape[2] != 2 or not counts.size:
                raise InputError(f"counts must be shaped (SNPs, populations, 2), not {counts.shape}")
            pl.DataFrame(counts.reshape(len(counts), -1), orient="row").write_csv(path, include_header=False)
            if "populations" not in settings and "samples" not in settings:
                settings["populations"] = {"population": [f"pop{j + 1}" for j in range(counts.shape[1])]}
        elif hasattr(value, "to_csv"):  # pandas, whose index may hold the names
            value.to_csv(path, sep="\t", index=bool(value.index.name) or value.index.dtype.kind != "i")
        elif key == "omega":
            np.savetxt(path, value)
        else:
            pl.DataFrame(value, strict=False).fill_nan(None).write_csv(path, separator="\t", null_value="NA")
        settings[key] = path
    return settings


def _run(config: Config, study: Study, folder: Path, threads: int | None) -> tuple[Store, Store, Store]:
    """Run the stages up to the merge in `folder`. Returns the stores of the scan, the counts and the fit."""
    settings = settings_of(config, study)
    parts = [folder / f"part{index}.zarr" for index in range(len(study.sources))]
    for index, part in enumerate(parts):
        importing.import_part(config, study, index, part)
    importing.finalise(config, study, parts, folder / "counts.zarr")
    counts = Store(folder / "counts.zarr")
    with store.create(folder / "fit.zarr") as writer:
        write_fit(writer, counts, settings, threads)
    fitted = Store(folder / "fit.zarr")

    def scanned(name: str, scan: Callable[..., Arrays], total: int, **options: Any) -> Store:
        with store.create(folder / name) as writer:
            for snps in batches(counts, settings, 0, total):
                writer.append(scan(counts, fitted, settings, snps, threads=threads, **options))
        return Store(folder / name)

    null = scanned("null.zarr", scan_null, sum(null_totals(counts, fitted, settings)))
    if settings["paper"]:  # which scans as it fits
        observed: Store = Joined([fitted])
    else:
        rates = inclusion_rates(counts, fitted, settings, threads) if settings["joint"] else None
        observed = scanned("real.zarr", scan_real, counts.snps, joint_inclusion=rates)
    with store.create(folder / "scan.zarr") as writer:
        write_scan(writer, counts, fitted, observed, null, settings)
    return Store(folder / "scan.zarr"), counts, fitted


def _results(findings: Findings) -> Results:
    failed = [check for check in all_checks(findings) if check.caution]
    return Results(
        candidates=pl.concat(candidate_tables(findings)),
        loci=loci_table(findings),
        windows=findings.regions,
        snps=scan_table(findings.scan),
        arrays=xr.open_zarr(findings.scan.path, chunks=None).load(),
        cautions=[f"{check.topic}: {check.finding} {check.caution}" for check in failed],
    )
