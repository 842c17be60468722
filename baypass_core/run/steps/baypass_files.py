"""The workflow's `baypass/` folder: the whole genome in BayPass's files, streamed from scan.zarr."""

from pathlib import Path

import xarray as xr
from numpy.typing import NDArray

from baypass_core.files import published
from baypass_core.inference.scaled import scaled_statistics
from baypass_core.model.parameters import INCLUSION_PRIOR, standardise
from baypass_core.report.baypass import BayPassFiles, under_std
from baypass_core.run.progress import Meter
from baypass_core.run.task import Task
from baypass_core.stores.arguments import arguments, covariates_as_tested
from baypass_core.stores.store import Store


def run(task: Task) -> None:
    """Write the folder baypass/."""
    settings, fitted = task.settings, task.open("fit")
    with task.results() as draft, Meter("Writing BayPass's files"):
        write_baypass_files(
            task.open("merge").path,
            xr.open_zarr(fitted.path, chunks=None),
            draft / "baypass",
            **arguments(settings, "covariates") | covariates_as_tested(fitted),
            inclusion_prior=tuple(settings["inclusion_prior"]),
            per_population=settings["baypass_files"] == "all",
        )


def write_baypass_files(
    scan_zarr: Path,
    fitted: xr.Dataset,
    folder: Path,
    *,
    covariates: NDArray | None = None,
    inclusion_prior: tuple[float, float] = INCLUSION_PRIOR,
    per_population: bool = False,
) -> None:
    """Write the core model's files, and those of STD and AUX under the prefixes `std` and `aux`.

    MRK is the record of the input, as `row` is in scan.tsv.gz, so dropped SNPs leave gaps.
    """
    scan = Store(scan_zarr)
    arrays = {name: scan[name] for name in scan}
    with published(folder) as draft:
        draft.mkdir()
        core = BayPassFiles(draft)
        core.omega(fitted)
        core.pi_prior(fitted)
        core.frequencies(arrays, per_population)
        if "c2" in arrays:
            core.contrasts(arrays)
        if covariates is not None:
            core.covariates(standardise(covariates))
            core.one_at_a_time(arrays)
        if "std_beta" in arrays:
            std = BayPassFiles(draft, "std")
            std.frequencies(under_std(arrays) | scaled_statistics(arrays["std_standardised"]), per_population)
            std.std(arrays)
        if "pip" in arrays:
            BayPassFiles(draft, "aux").aux(arrays, inclusion_prior)
