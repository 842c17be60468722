"""The steps that turn scan.zarr into files for people. Each imports its own libraries."""

import numpy as np

from baypass_core.pipeline.folder import Folder
from baypass_core.store import Store


def tables(folder: Folder, threads: int) -> None:
    from baypass_core.outputs.tables import write_omega, write_scan_table

    scan = Store(folder.store_path("merge"))
    write_scan_table(scan, folder.root / "scan.tsv.gz")
    write_omega(scan["omega"][:], scan["sample_id"][:].tolist(), folder.root / "omega.tsv")


def baypass_files(folder: Folder, threads: int) -> None:
    import xarray as xr

    from baypass_core.pipeline.baypass_files import write_baypass_files

    recipe = folder.recipe("baypass")
    fitted = folder.open("fit", recipe)
    fitted.verify()
    write_baypass_files(
        folder.open("merge", recipe).path,
        xr.open_zarr(fitted.path, chunks=None),
        folder.root / "baypass",
        covariates=recipe["covariates"] and np.array(recipe["covariates"]),
        inclusion_prior=tuple(recipe["inclusion_prior"]),
        per_population=recipe["per_population"],
    )


def findings(folder: Folder, threads: int) -> None:
    from baypass_core.config.run import Config
    from baypass_core.inputs.study import read_study
    from baypass_core.pipeline.reporting import write_findings

    recipe = folder.recipe("findings")
    config = Config.model_validate(recipe["config"])
    write_findings(
        folder.root,
        scan=folder.open("merge", recipe),
        counts=folder.open("import", recipe),
        fitted=folder.open("fit", recipe),
        study=read_study(config),
        config=config,
    )
