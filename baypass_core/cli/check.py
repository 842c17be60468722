"""`baypass-scan check`."""

from pathlib import Path
from typing import Annotated

import typer


def check(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The config file of a run.")],
) -> None:
    """Show how the inputs are understood, without running anything."""
    from baypass_core.config.reading import load_config
    from baypass_core.pipeline.preview import preview

    print(preview(load_config(config)))
