"""The `baypass-scan` command."""

import io
import sys
from typing import Annotated

import typer

from baypass_core import __version__
from baypass_core.cli.commands import check, compare, init, run
from baypass_core.cli.phylo import phylo
from baypass_core.cli.simulate import simulate
from baypass_core.errors import UserError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(init)
app.command()(check)
app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})(run)
app.command()(compare)
app.command()(simulate)
app.command()(phylo)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Genome scans for selection and environmental association with the models of BayPass."""


def main() -> None:
    """Run the command, and turn a `UserError` into one line and a non-zero exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may take only ASCII
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="baypass-scan")
    except UserError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
