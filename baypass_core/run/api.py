"""From genotypes to candidates in one call: the workflow's stages, run in this process."""

import os
from contextlib import redirect_stderr
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
import xarray as xr

from baypass_core.config.reading import parse_config
from baypass_core.config.run import EXECUTION_KEYS, Config
from baypass_core.errors import InputError
from baypass_core.findings.findings import Findings
from baypass_core.model.checks import whole_numbers
from baypass_core.model.parameters import MAX_COUNT
from baypass_core.report.candidates import candidate_tables, genes_table, loci_table
from baypass_core.report.cautions import all_checks
from baypass_core.report.tables import scan_table
from baypass_core.run.outdir import Folder
from baypass_core.run.planning import plan
from baypass_core.run.stages import STAGES, step_module
from baypass_core.run.steps import split
from baypass_core.run.steps.findings import gather
from baypass_core.run.steps.scan_chunk import compute_unless_sound
from baypass_core.run.task import Task
from baypass_core.threads import thread_count

# These keys only concern the workflow's jobs and files.
WORKFLOW_KEYS = {*EXECUTION_KEYS, "baypass_files", "all_figures", "future_covariates", "unsampled_sites"}


@dataclass(frozen=True, repr=False)
class Results:
    """What a run would write, in memory."""

    candidates: pl.DataFrame  # candidates.tsv
    loci: pl.DataFrame  # loci.tsv
    windows: pl.DataFrame  # windows.tsv
    snps: pl.DataFrame  # scan.tsv.gz
    arrays: xr.Dataset  # scan.zarr
    cautions: list[str]  # those that open the report
    genes: pl.DataFrame  # genes.tsv, which has no rows without an annotation

    def __repr__(self) -> str:
        snps = f"{len(self.candidates):,} candidates of {len(self.snps):,} SNPs"
        return "\n".join([f"{self.loci['passes'].sum():,} loci pass; {snps}", *self.cautions])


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
        given = settings | {"genotypes": genotypes, "populations": populations}
        try:
            config = parse_config(_with_files(given, folder) | {"outdir": folder / "results"})
            with redirect_stderr(StringIO()):  # the jobs' logs
                outdir = run_stages(config, thread_count(threads), "merge")
            return _results(gather(Task(outdir, "findings")))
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


def run_stages(config: Config, threads: int, last: str) -> Folder:
    """Bring `outdir` up to date as far as the stage `last`: the workflow's jobs, one after another."""
    planned, folder = plan(config), Folder(config.outdir)
    for name in filter(planned["stale"].__contains__, [*STAGES[last].ancestors, last]):
        task = Task(folder, name, threads)
        if name == "import_genotypes":
            for part in planned["parts"]:
                step_module(name).run(task, part)
        if name == "merge":
            split.run(task, timed=False)
            for chunk in folder.chunks():
                compute_unless_sound(folder, chunk, threads)
        if not STAGES[name].in_pieces:
            step_module(name).run(task)
    return folder


def _results(findings: Findings) -> Results:
    failed = [check for check in all_checks(findings) if check.caution]
    return Results(
        candidates=pl.concat(candidate_tables(findings)),
        loci=loci_table(findings),
        windows=findings.regions,
        snps=scan_table(findings.scan),
        arrays=xr.open_zarr(findings.scan.path, chunks=None).load(),
        cautions=[f"{check.topic}: {check.finding} {check.caution}" for check in failed],
        genes=genes_table(findings),
    )
