"""`baypass-scan init`, `check`, `run` and `compare`: the commands on a study."""

import atexit
import gc
import re
import shlex
import shutil
import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from baypass_core.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a clone has them beside it.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
PROFILES = BUNDLED / "profiles"


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Made if it is not there.")] = Path(),
) -> None:
    """Write a commented config and the example into a folder."""
    copies = {folder / "config.yaml": BUNDLED / "config" / "config.yaml"}
    copies |= {folder / "example" / file.name: file for file in sorted((BUNDLED / "example").iterdir())}
    for target in copies:
        if target.exists():
            raise InputError("it exists already, and nothing was written; choose another folder", target)
    try:
        (folder / "example").mkdir(parents=True, exist_ok=True)
        for target, source in copies.items():
            # Without the permissions, which in a read-only installation would forbid editing.
            shutil.copyfile(source, target)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", folder) from error
    change = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    print(f"Wrote config.yaml and the example. Scan it with:\n\n  {change}baypass-scan run config.yaml")


def check(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The config file of a run.")],
) -> None:
    """Show how the inputs are understood, without running anything."""
    from baypass_core.config.reading import load_config
    from baypass_core.inputs.checking import preview

    print(preview(load_config(config)))


def run(
    context: typer.Context,
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The study's YAML file.")],
) -> None:
    """Run a scan, or go on with one that was interrupted.

    Further options go to Snakemake: --profile slurm, --profile dask, --cores 4, --config seed=2.
    """
    from baypass_core.config.reading import load_config, read_settings

    if str(config).startswith("-"):
        raise InputError(
            "give the config first, and then any options: baypass-scan run config.yaml --cores 4"
        )
    # The workflow checks the config too, but only once it runs, and amid Snakemake's own messages.
    partial = any(word.startswith(("--config", "-C", "phylo")) for word in context.args)
    (read_settings if partial else load_config)(config)
    # At the default threshold, collecting garbage adds a third to Snakemake's start, and more to its end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from snakemake.cli import main as snakemake

    # The default profile reads the command line too.
    sys.argv = ["snakemake", *snakemake_arguments(config, context.args)]
    snakemake()


def snakemake_arguments(config: Path, options: list[str]) -> list[str]:
    """Snakemake's arguments for the bundled workflow, followed by the user's checked options."""
    words = [
        part for word in options for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    words = [_profile(word) if before == "--profile" else word for before, word in pairwise(["", *words])]
    if words:
        _check(words)
    return [
        *("--configfile", str(config.resolve())),
        *("--snakefile", str(BUNDLED / "workflow" / "Snakefile")),
        *("--workflow-profile", str(PROFILES / "default")),
        *words,
    ]


def _profile(name: str) -> str:
    """A bundled profile by its name, unless the working directory has one that is called the same."""
    is_bundled = name in ("slurm", "dask") and not any(Path(name).glob("*.yaml"))
    return str(PROFILES / name) if is_bundled else name


def _check(words: list[str]) -> None:
    """Refuse wrong options in one line, where Snakemake gives a traceback or a hundred lines of usage."""
    from snakemake.cli import get_argument_parser, get_profile_dir

    given, others = get_argument_parser().parse_known_args(words)
    if unknown := [word for word in others if word.startswith("-")]:
        raise InputError(f"there is no option {unknown[0]}; to change a setting, add --config KEY=VALUE")
    if malformed := [entry for entry in given.config or () if not re.match(r"\w+=", entry)]:
        cause = f"--config takes KEY=VALUE for the config's outermost keys, not {malformed[0]}"
        raise InputError(f"{cause}; put any target before it")
    if absent := [name for name in given.profile or () if name != "none" and not get_profile_dir(name)]:
        raise InputError(f"there is no profile {absent[0]}; give slurm, dask, or the folder of your own")


def compare(
    a: Annotated[Path, Argument(metavar="A", help="The outdir of a finished run.")],
    b: Annotated[Path, Argument(metavar="B", help="That of another.")],
    out: Annotated[Path, Option(help="Folder for the tables and the figure.")] = Path("comparison"),
) -> None:
    """Compare two runs: their Ω, their statistics, and the candidates gained and lost from A to B."""
    from baypass_core.report.comparison import Comparison, Run, comparison_text, write_comparison

    comparison = Comparison.of(Run.open(a), Run.open(b))
    print(comparison_text(comparison))
    try:
        write_comparison(comparison, out)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}; choose another --out", out) from None
    print(f"Wrote changes.tsv, agreement.tsv and comparison.png to {out}.")
