"""Whole runs, from files to report: their CPU time, wall time, largest process and disk.

python -m benchmarks.whole_runs SCRATCH STUDY... [--beside COMMAND] [--through NAME...] [--with NAME...]

A study is named in studies_on_disk.py, or is the folder of a genome of benchmarks.linked. It is written to
SCRATCH once. COMMAND is the `baypass-scan` of another version. The kernels should be in the cache.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.studies_on_disk import STUDIES, Config, linked

SNAKEFILE = Path(__file__).resolve().parents[1] / "Snakefile"
CALL = "import json, baypass_core; baypass_core.find_candidates(**json.load(open('config.yaml')))"
INTERFACES = {
    "command": ["baypass-scan", "run", "config.yaml"],
    "snakemake": ["snakemake", "--snakefile", str(SNAKEFILE), "--configfile", "config.yaml"],
    "dask": ["baypass-scan", "run", "config.yaml", "--profile", "dask"],
    "find_candidates": [sys.executable, "-c", CALL],
    "n_baypass": ["n_baypass", "-gfile", "counts.txt", "-efile", "efile.txt", "-outprefix", "results/run"],
}
# Each feature's settings, and the flags of n_baypass for it, if it has any.
FEATURES: dict[str, tuple[Config, list[str] | None]] = {
    "defaults": ({}, []),
    "std": ({"models": ["std"]}, ["-covmcmc"]),
    "aux": ({"models": ["aux"], "ising": 0.5}, ["-auxmodel", "-isingbeta", "0.25"]),
    "joint_aux": ({"models": ["aux"], "joint_aux": True}, ["-auxmodel"]),
    "replicates": ({"replicates": "replicate", "contrasts": ["side"]}, None),
    "offset": ({"future_covariates": "future.tsv"}, None),
    "all_files": ({"all_figures": True, "baypass_files": "all"}, None),
}


def prepared(study: str, scratch: Path) -> Path:
    """The study's folder, with its config in study.json."""
    folder = scratch / Path(study).name
    if not (folder / "study.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        config = STUDIES.get(study, partial(linked, Path(study)))(folder)
        if config["populations"].endswith(".tsv"):
            _add_feature_inputs(folder, config["covariates"])
        (folder / "study.json").write_text(json.dumps(config))
    return folder


def _add_feature_inputs(folder: Path, covariates: list[str]) -> None:
    table, number = pl.read_csv(folder / "populations.tsv", separator="\t"), pl.int_range(pl.len())
    table = table.with_columns(replicate=number // 2, side=number % 2)
    table.write_csv(folder / "populations.tsv", separator="\t")
    table.with_columns(pl.col(covariates) + 0.5).write_csv(folder / "future.tsv", separator="\t")
    np.savetxt(folder / "efile.txt", table[covariates].to_numpy().T)


def measured(command: list[str], folder: Path, settings: Config) -> str:
    """A fresh run, as the cells of a table's row. The times include all processes that it starts."""
    for name in ("results", ".snakemake"):
        shutil.rmtree(folder / name, ignore_errors=True)
    (folder / "config.yaml").write_text(
        json.dumps(json.loads((folder / "study.json").read_text()) | settings)
    )
    with (folder / "log").open("w") as log:
        start, process = time.monotonic(), subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    wall, said = time.monotonic() - start, (folder / "log").read_text()
    if status:
        raise SystemExit(said)
    disk = sum(file.stat().st_size for file in folder.glob("results/**/*")) / 1e6
    estimate = re.findall(r"roughly (.*) of CPU time", said) or ["none"]
    cpu, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3
    return f"{cpu:,.1f} | {wall:,.1f} | {memory:,.0f} | {disk:,.0f} | {estimate[0]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("studies", nargs="+", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--beside", type=shlex.split, metavar="COMMAND")
    parser.add_argument("--through", nargs="*", choices=INTERFACES, default=["command"])
    parser.add_argument("--with", nargs="+", choices=FEATURES, default=["defaults"], dest="features")
    given = parser.parse_args()
    commands = {name: INTERFACES[name] for name in given.through}
    commands |= {"beside": [*given.beside, "run", "config.yaml"]} if given.beside else {}
    print("| Study | Feature | Through | CPU s | Wall s | Largest process, MB | Disk, MB | Its estimate |")
    for study in given.studies:
        folder = prepared(study, given.scratch.resolve())
        for feature in given.features:
            settings, flags = FEATURES[feature]
            for name, command in commands.items():
                only_workflow = settings.keys() & {"future_covariates", "all_figures"}
                if (name == "n_baypass" and flags is None) or (name == "find_candidates" and only_workflow):
                    continue
                cells = measured(command + (flags or []) * (name == "n_baypass"), folder, settings)
                print(f"| {folder.name} | {feature} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
