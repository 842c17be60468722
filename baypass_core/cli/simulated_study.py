"""A simulated study as a folder of files: the data, a config that scans them, and the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
import yaml
from numpy.typing import NDArray

from baypass_core.errors import InputError
from baypass_core.files import published
from baypass_core.inputs.tables import populations
from baypass_core.inputs.tables.matrices import in_order, read_omega, read_omega_file
from baypass_core.inputs.tables.populations import Table
from baypass_core.model.parameters import spread
from baypass_core.model.simulate import draw_effects, simulate
from baypass_core.names import repeated
from baypass_core.report.tables import write_matrix
from baypass_core.report.tsv import write_tsv
from baypass_core.stores.store import Store

BLOCK_CELLS = 2**20
# Of a fit's SNPs, this many lend their depths.
DEPTH_SNPS = 10_000


@dataclass(frozen=True)
class Design:
    """The populations to simulate."""

    names: list[str]
    omega: NDArray
    pi_prior: Sequence[float]
    pool_sizes: NDArray  # (populations,), 0 where a population is not a pool
    depths: NDArray  # (any, populations): each SNP takes one of these rows
    covariates: dict[str, NDArray] = field(default_factory=dict)


def design_of_run(outdir: Path) -> Design:
    """The fitted parameters of a run, with its pools, depths and missing data."""
    if not (outdir / "fit.zarr").is_dir():
        raise InputError("this is not the outdir of a run: it has no fit.zarr", outdir)
    fitted, counts = Store(outdir / "fit.zarr"), Store(outdir / "counts.zarr")
    return Design(
        counts["sample_id"][:].tolist(),
        fitted["omega"][:],
        fitted["pi_prior"][:].tolist(),
        counts["pool_size"][:],
        counts["call_AD"][spread(counts.snps, DEPTH_SNPS)].sum(axis=-1),
    )


def given_design(omega_file: Path | None, table: Table | None, count: int, fst: float, depth: int) -> Design:
    """Populations as the table or Ω has them, or else `count` of them; without Ω they drift independently."""
    names, omega = read_omega_file(omega_file) if omega_file else (None, None)
    if table and omega_file:
        if names is None or omega is None:
            omega = read_omega(omega_file, len(table.names))
        else:
            omega = in_order(omega, names, table.names, omega_file)
    count = count if omega is None else len(omega)
    names = table.names if table else names or [f"pop{number}" for number in range(1, count + 1)]
    return Design(
        names,
        fst * np.eye(len(names)) if omega is None else omega,
        (1.0, 1.0),
        populations.pool_sizes(table, names) if table else np.zeros(len(names), int),
        np.full((1, len(names)), depth),
    )


def with_covariates(design: Design, table: Table, headings: Sequence[str]) -> Design:
    """The design with these columns of `table` as its covariates."""
    if twice := repeated(["population", "pool_size", *headings]):
        raise InputError(f"{twice[0]} would head two columns of populations.tsv")
    values = {heading: populations.covariate(table, heading, design.names) for heading in headings}
    return replace(design, covariates=values)


def write_simulation(
    folder: Path, design: Design, snps: int, associated: float, beta_range: tuple[float, float], seed: int
) -> None:
    """Fill a new folder. If SNPs are associated and the design has no covariate, one is made up."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("this already exists; choose a new or empty folder", folder)
    rng = np.random.default_rng(seed)
    if associated and not design.covariates:
        design = replace(design, covariates={"environment": rng.standard_normal(len(design.names)).round(3)})

    table: dict[str, object] = {"population": design.names, **design.covariates}
    if design.pool_sizes.any():
        table["pool_size"] = [int(size) or None for size in design.pool_sizes]
    config = {
        "genotypes": str(folder.resolve() / "counts.txt"),
        "populations": str(folder.resolve() / "populations.tsv"),
        "covariates": list(design.covariates),
        "outdir": str(folder.resolve() / "results"),
    }
    with published(folder / "counts.txt") as draft, draft.open("wb") as counts:
        write_tsv(_blocks(design, snps, associated, beta_range, rng, counts), folder / "truth.tsv.gz")
    write_tsv(pl.DataFrame(table).fill_nan(None), folder / "populations.tsv")
    write_matrix(design.omega, design.names, folder / "omega.tsv")
    truth = f"# The truth: omega.tsv, truth.tsv.gz, and pi_prior: {list(design.pi_prior)}\n"
    text = truth + yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
    (folder / "config.yaml").write_text(text, encoding="utf-8")


def _blocks(
    design: Design,
    snps: int,
    associated: float,
    beta_range: tuple[float, float],
    rng: np.random.Generator,
    counts: BinaryIO,
) -> Iterator[pl.DataFrame]:
    """Write each block's counts, and yield its truth."""
    covariates = list(design.covariates.values())
    size = BLOCK_CELLS // len(design.names)
    for start in range(0, snps, size):
        rows = np.arange(start, min(start + size, snps)) + 1
        block = simulate(
            len(rows),
            omega=design.omega,
            pi_prior=design.pi_prior,
            depths=rng.choice(design.depths, len(rows)),
            pool_sizes=design.pool_sizes,
            covariates=covariates or None,
            beta=draw_effects(len(rows), len(covariates), associated, rng, beta_range)
            if covariates
            else None,
            seed=rng,
        )
        flat = block.counts.reshape(len(rows), -1)
        pl.DataFrame(flat, orient="row").write_csv(counts, separator=" ", include_header=False)
        truth = {"pi": block.pi}
        truth |= {f"beta.{name}": beta for name, beta in zip(design.covariates, block.beta.T, strict=True)}
        truth |= {f"frequency.{name}": one for name, one in zip(design.names, block.frequency.T, strict=True)}
        yield pl.DataFrame({"row": rows} | truth).cast({pl.Float64: pl.Float32})
