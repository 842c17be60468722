"""Which files in a protein's output folder are results, and may be replaced."""

from collections.abc import Iterable
from pathlib import Path

from baypass_core.run.ledger import Entry, survey
from baypass_core.run.outdir import Folder

PLOT = "rates"
FILES = ("sites.tsv", "parameters.tsv", "tree.nwk", f"{PLOT}.png", f"{PLOT}.pdf")


def claim(outdir: Path, inputs: Iterable[str | Path]) -> Entry:
    """Check that no file of the user's is in the way, rename any edited result, and return the ledger."""
    entry = Entry(Folder(outdir), "phylo", list(map(str, inputs)))
    parameters = outdir / "parameters.tsv"
    # Version 0.1.0 kept no ledger, so its results are known by a header.
    if not entry.is_known and parameters.is_file() and parameters.read_bytes().startswith(b"parameter\tof\t"):
        entry.files = survey(outdir, FILES, {})
    entry.check_replaceable(FILES)
    entry.set_aside(entry.damaged())
    return entry
