"""The map from samples to populations."""

from collections.abc import Collection, Sequence

from baypass_core.errors import InputError
from baypass_core.inputs.layout import trimmed
from baypass_core.inputs.sheets import POPULATION_HEADINGS, SAMPLE_HEADINGS, Sheet, find_heading
from baypass_core.inputs.tables import data_columns, lists_samples
from baypass_core.names import folded, listing


def _usual(sheet: Sheet, spellings: Sequence[str], place: int) -> int | None:
    """The column with one of these headings; in a map of two columns or no header, the one at this place."""
    headed = find_heading(sheet.headings, spellings)
    is_bare = not sheet.headings or len(trimmed(sheet.headings)) == 2
    return place if headed is None and is_bare and place < len(sheet.columns) else headed


def sample_column(sheet: Sheet, genotyped: Collection[str]) -> int:
    """The column of the genotypes' samples. If they have no names, it is the first that repeats none."""
    names = set(map(folded, genotyped))
    usual = _usual(sheet, SAMPLE_HEADINGS, 0)
    # Where samples are numbered, so are plates and sites, but those repeat.
    groups = {
        i for i in range(len(sheet.columns)) if not (sheet.is_distinct(i) or sheet.is_text(i) or i == usual)
    }
    column = sheet.find_names([names], usual, "sample", skip=groups)
    if not names:
        return next(filter(sheet.is_distinct, range(len(sheet.columns))), 0) if column is None else column
    if column is None or names.isdisjoint(sheet.names(column)):
        raise InputError(f"names none of the genotypes' samples, which are {listing(genotyped)}", sheet.path)
    return column


def population_column(sheet: Sheet, sample: int, tables: Sequence[Sheet], used: Collection[str]) -> int:
    """The column of the map that holds the names of the tables of populations, of which it may be one."""
    usual = _usual(sheet, POPULATION_HEADINGS, place=int(sample == 0))
    if usual != find_heading(sheet.headings, POPULATION_HEADINGS) and usual in data_columns(sheet, used):
        usual = None
    tables = [table for table in tables if table != sheet] or tables  # in itself, every column matches
    known = [
        table.names(column) for table in tables for column in _key_columns(table, sheet.columns[sample], used)
    ]
    column = sheet.find_names(known, usual, "population", skip={sample} - {usual})
    if column is None:
        paths = listing(table.path for table in tables)
        raise InputError(f"no column is headed population, or holds the populations of {paths}", sheet.path)
    return column


def _key_columns(table: Sheet, samples: Collection[str], used: Collection[str]) -> list[int]:
    """The columns of a table that could name its populations."""
    columns = set(range(len(table.columns))) - data_columns(table, used)
    distinct = set(filter(table.is_distinct, columns))
    if lists_samples(table, samples):
        words = {i for i in columns if table.is_text(i) and table.heading(i) not in used}
        columns, distinct = words, words - distinct
    headed = find_heading(table.headings, POPULATION_HEADINGS)
    return sorted((distinct or columns) | ({headed} if headed is not None else set()))


def read_members(sheet: Sheet, sample: int, population: int) -> dict[str, str]:
    """Each sample's population, in the order of the map."""
    members: dict[str, str] = {}
    for row, name, home in zip(sheet.rows, sheet.columns[sample], sheet.columns[population], strict=True):
        if not (name and home):
            raise InputError("expected a sample and its population", sheet.path, row.line)
        if name in members:
            raise InputError(f"sample {name} is listed twice", sheet.path, row.line)
        members[name] = home
    homes = set(members.values())
    for home in sorted(homes):
        if (stem := home.rstrip(".,;")) != home and stem in homes:
            raise InputError(f"it has both {stem!r} and {home!r}; spell a population in one way", sheet.path)
    return members
