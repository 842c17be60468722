"""The map from samples to populations."""

from collections.abc import Collection
from pathlib import Path

from baypass_core.errors import InputError
from baypass_core.inputs.layout import read_rows, trimmed
from baypass_core.inputs.tables import POPULATION_HEADINGS, find_heading, has_unheaded_row_names
from baypass_core.names import listing

SAMPLE_HEADINGS = (
    "sample",
    "samples",
    "sampleid",
    "samplename",
    "individual",
    "individuals",
    "ind",
    "indv",
    "id",
    "iid",
)


def read_samples(path: Path, known: Collection[str]) -> dict[str, str]:
    """Each sample's population. `known`, the genotypes' samples, tells a header from a first row."""
    rows = read_rows(path, lambda cells: len(cells) > 1 and any(cell in known for cell in cells))
    first = next((i for i, row in enumerate(rows) if any(cell in known for cell in row.cells)), None)
    if first is None:
        cause = f"names none of the genotypes' samples, which are {listing(known)}"
        raise InputError(cause, path)
    sample, population = 0, 1
    width = len(trimmed(rows[first].cells))
    if width == 2 and not any(row.cells[0] in known for row in rows):
        sample, population = 1, 0
    for i, row in reversed(list(enumerate(rows[:first]))):
        headed = (
            find_heading(row.cells, SAMPLE_HEADINGS),
            find_heading(row.cells, (*POPULATION_HEADINGS, "strata")),
        )
        if headed[0] is not None and headed[1] is not None:
            shift = has_unheaded_row_names(trimmed(row.cells), rows[i + 1 :])
            sample, population = headed[0] + shift, headed[1] + shift
        if headed != (None, None) or len(trimmed(row.cells)) < min(width, 2):
            rows = rows[i + 1 :]
            break

    members: dict[str, str] = {}
    for line, cells in rows:
        if len(cells) <= max(sample, population) or not (cells[sample] and cells[population]):
            raise InputError("expected a sample and its population", path, line)
        if cells[sample] in members:
            raise InputError(f"sample {cells[sample]} is listed twice", path, line)
        members[cells[sample]] = cells[population]
    return members
