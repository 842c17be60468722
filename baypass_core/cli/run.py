"""`baypass-scan run`."""

import os
import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from baypass_core.cli.bundled import BUNDLED
from baypass_core.errors import InputError

PROFILES = BUNDLED / "profiles"


def run(
    context: typer.Context, config: Annotated[Path, typer.Argument(help="The study's YAML file.")]
) -> None:
    """Run a scan, or go on with one that was interrupted.

    Further options go to Snakemake: --profile slurm, --profile dask, --cores 4, --config seed=2, --dry-run.
    """
    from baypass_core.config.reading import load_config, read_settings

    # The workflow checks the config too, but only once it runs, and amid Snakemake's own messages.
    partial = any(word.startswith(("--config", "-C", "phylo")) for word in context.args)
    (read_settings if partial else load_config)(config)
    command = [sys.executable, "-P", "-m", "snakemake", *snakemake_arguments(config, context.args)]
    os.execv(sys.executable, command)


def snakemake_arguments(config: Path, options: list[str]) -> list[str]:
    words = [
        part for word in options for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    return [
        *("--configfile", str(config.resolve())),
        *("--snakefile", str(BUNDLED / "workflow" / "Snakefile")),
        *("--workflow-profile", str(PROFILES / "default")),
        *(_profile(word) if before == "--profile" else word for before, word in pairwise(["", *words])),
    ]


def _profile(name: str) -> str:
    """A bundled profile by its name, unless the working directory has one that is called the same."""
    if name in ("slurm", "dask") and not any(Path(name).glob("*.yaml")):
        return str(PROFILES / name)

    from snakemake.cli import get_profile_dir

    if name != "none" and not get_profile_dir(name):
        raise InputError(
            f"there is no profile {name}; give slurm, dask, or a folder with a profile of your own"
        )
    return name
