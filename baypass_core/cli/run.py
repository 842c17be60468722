"""`baypass-scan run`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from baypass_core.cli.bundled import BUNDLED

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
    for index, word in enumerate(words):
        is_profile = index > 0 and words[index - 1] == "--profile"
        if is_profile and word in ("slurm", "dask") and not any(Path(word).glob("*.yaml")):
            words[index] = str(PROFILES / word)
    # On this machine the steps speak for themselves. On a cluster only Snakemake can say why a job ended.
    talkative = any(word.startswith(("--profile", "--executor", "-e", "--dry", "-n")) for word in words)
    return [
        *([] if talkative else ["--quiet", "rules", "progress", "host"]),
        *("--configfile", str(config.resolve())),
        *("--snakefile", str(BUNDLED / "workflow" / "Snakefile")),
        *("--workflow-profile", str(PROFILES / "default")),
        *words,
    ]
