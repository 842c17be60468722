"""`baypass-scan init`."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from baypass_core.cli.bundled import BUNDLED
from baypass_core.errors import InputError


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
