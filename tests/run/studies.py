"""A small simulated study, and two ways to scan it: as a user does, and step by step in this process."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from baypass_core.config.reading import load_config
from baypass_core.model.simulate import simulate
from baypass_core.run import __main__ as steps
from baypass_core.run import planning
from baypass_core.run.outdir import Chunk, Folder

REPOSITORY = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "baypass_core.cli.main"]

POPULATIONS = ["Ås", "007", "=cmd()", "d e", "f", "g"]
TEMPERATURE = [1.0, 9.0, 2.0, 7.0, 4.0, 12.0]
OMEGA = 0.04 * np.eye(6) + 0.02 * np.kron(np.eye(2), np.ones((3, 3)))
SNPS = 600
PLANTED = [100, 101, 102, 400]
SETTINGS = {
    "genotypes": "counts.txt",
    "populations": "populations.tsv",
    "positions": "positions.tsv",
    "covariates": ["temperature"],
    "contrasts": ["ecotype"],
    "null_snps": 1000,
    "chunk_size": 300,
    "baypass_files": "summaries",
}


def write_study(folder, pools=False, **changes):
    """Write the inputs and config.yaml, and return the counts. Row 3 is monomorphic."""
    folder.mkdir(parents=True, exist_ok=True)
    beta = np.zeros((SNPS, 1))
    beta[PLANTED] = 0.3
    sizes = [40] * 6 if pools else None
    counts = simulate(
        SNPS, omega=OMEGA, pi_prior=(6, 6), depths=60, pool_sizes=sizes, covariates=[TEMPERATURE], beta=beta
    ).counts
    counts[2] = [60, 0]
    np.savetxt(folder / "counts.txt", counts.reshape(SNPS, -1), fmt="%d")
    table = {"population": POPULATIONS, "temperature": TEMPERATURE, "rain": [3, 1, 4, 1, 5, 9]}
    table |= {"ecotype": ["crab", "wave"] * 3} | ({"pool_size": sizes} if pools else {})
    pl.DataFrame(table).write_csv(folder / "populations.tsv", separator="\t")
    (folder / "positions.tsv").write_text(
        "".join(f"chr{i // 400}\t{1 + i % 400 * 50}\n" for i in range(SNPS))
    )
    configure(folder, **changes)
    return counts


def configure(folder, **changes):
    """Write config.yaml. None takes a key out."""
    settings = {key: value for key, value in (SETTINGS | changes).items() if value is not None}
    (folder / "config.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))


def run(folder, *options, succeeds=True, env=None):
    """`baypass-scan run`; returns what the terminal shows."""
    return call([*COMMAND, "run", "config.yaml", *options], folder, succeeds=succeeds, env=env)


def clone(folder):
    """What the workflow needs of a clone, without the results that a developer's may hold."""
    for name in ("Snakefile", "workflow", "config", "example", "profiles", "slurm", "dask"):
        (folder / name).symlink_to(REPOSITORY / name)
    return [sys.executable, "-m", "snakemake"]


def call(command, folder, succeeds=True, env=None):
    done = subprocess.run(
        command,
        cwd=folder,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1500,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def snakemake_log(folder):
    """Snakemake's own account of the last run."""
    return max(folder.glob(".snakemake/log/*.log")).read_text()


def step(name, threads=1, **wildcards):
    """One step, on `results` in the working directory."""
    steps.run(name, "results", threads, **wildcards)


RESULTS = Folder(Path("results"))


def plan(**options):
    return planning.plan(load_config(Path("config.yaml")), **options)


def prepare():
    """Those of the steps up to the chunks that are out of date."""
    planned = plan()
    for part in planned["parts"]:
        if "counts" in planned["stale"] and not RESULTS.part_path(part).exists():
            step("import_genotypes", part=part)
    for name in ("counts", "fit", "joint_inclusion"):
        if name in planned["stale"]:
            step(name)
    step("split")
    return planned


def scan_and_merge(threads=1):
    for chunk in RESULTS.chunks():
        if not RESULTS.chunk_path(chunk.name).exists():
            step("scan_chunk", threads, chunk=chunk.name)
    step("merge")
    step("tables")


def run_here(without=()):
    """All stages that are out of date, in this process. Returns why each was."""
    stale = prepare()["stale"]
    for chunk in RESULTS.chunks() if "merge" in stale else ():
        if not RESULTS.chunk_path(chunk.name).exists():
            step("scan_chunk", chunk=chunk.name)
    for name in ("merge", "tables", "baypass_files", "findings", "finish"):
        if name in stale and name not in without:
            step(name)
    return stale


def digits(folder):
    return gzip.decompress((folder / "results" / "scan.tsv.gz").read_bytes())


def table(folder):
    return pl.read_csv(digits(folder), separator="\t", null_values="NA")


def written(folder, pattern):
    """When each store that matches was written."""
    found = filter(Path.is_file, folder.glob(f"results/{pattern}/zarr.json"))
    return {path.parent.name: path.stat().st_mtime_ns for path in found}


def chunks(folder):
    return written(folder, "work/chunks/[sn]*.zarr")


def real_chunks(folder):
    """The folders of the chunks that are not null, in order."""
    paths = folder.glob("results/work/chunks/scan-*.zarr")
    return sorted(paths, key=lambda path: Chunk.named(path.stem).start)


def as_stored(values, name=""):
    """Results for each SNP and population or covariate keep 13 significant bits, and their errors 7."""
    (mantissa, exponent), steps = (
        np.frexp(np.asarray(values)),
        2 ** (7 if name.endswith(("_sd", "_mcse")) else 13),
    )
    return np.ldexp(np.rint(mantissa * steps) / steps, exponent) if values.ndim == 2 else values
