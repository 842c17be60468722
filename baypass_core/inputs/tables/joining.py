"""Which population each column of the genotypes belongs to, and which populations are scanned."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from baypass_core.config.inputs import InputSettings
from baypass_core.errors import UNREADABLE, InputError
from baypass_core.inputs.blocks import Header
from baypass_core.inputs.formats.registry import OF_INDIVIDUALS, OF_POPULATIONS, Format
from baypass_core.inputs.tables import numbers, populations
from baypass_core.inputs.tables.layout import Row, trimmed
from baypass_core.inputs.tables.populations import (
    POOL_SIZE,
    ROW_NUMBER,
    Table,
    data_columns,
    join_sheets,
    lists_samples,
    name_column,
)
from baypass_core.inputs.tables.sheets import (
    POPULATION_HEADINGS,
    SAMPLE_HEADINGS,
    Sheet,
    find_heading,
    plain,
    read_sheet,
)
from baypass_core.model.parameters import MAX_POPULATIONS
from baypass_core.names import folded, listing, match_names, repeated


@dataclass
class Join:
    """The table of populations, and how the genotypes' columns were matched to it."""

    table: Table
    # For each file, the population that each column is said to belong to, or None.
    memberships: list[list[str | None]]
    samples: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    name_columns: list[str] = field(default_factory=list)
    # The sample map, and for each file the row that each of its columns has there; −1 for none.
    sheet: Sheet | None = None
    rows: list[list[int]] = field(default_factory=list)


def _distinct(names: Iterable[str | None]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name is not None]


def _read_sheets(settings: InputSettings, known: Iterable[str] = ()) -> list[Sheet]:
    names = set(known)
    first, *others = (
        read_sheet(path, names, [POOL_SIZE, *settings.used_columns]) for path in settings.populations
    )
    # The first line of a bare list is a name if it is a number, or if another table has it.
    if len(top := trimmed(first.headings)) == 1 and len(first.columns) == 1:
        held = (other.names(column) for other in others for column in range(len(other.columns)))
        if numbers.is_number(top[0]) or folded(top[0]) in chain(*held):
            first = Sheet(first.path, [], [Row(first.rows[0].line - 1, top), *first.rows])
    return [first, *others]


def _numbered(sheet: Sheet) -> Sheet:
    """A table of individuals that has no names for them, with a first column of the rows' numbers."""
    rows = [Row(line, [str(number), *cells]) for number, (line, cells) in enumerate(sheet.rows, 1)]
    return replace(sheet, headings=sheet.headings and [ROW_NUMBER, *sheet.headings], rows=rows)


def possible_names(settings: InputSettings) -> set[str]:
    """The names that the tables hold, by which a header of numbers is told from a row of counts."""
    sheets = [read_sheet(settings.samples)] if settings.samples else _read_sheets(settings)
    return {
        name
        for sheet in sheets
        for column in set(range(len(sheet.columns))) - data_columns(sheet, settings.used_columns)
        if sheet.is_distinct(column)
        for name in sheet.columns[column]
    }


def join_columns(settings: InputSettings, kind: Format, headers: list[Header]) -> Join:
    """Match the genotype files' columns to the populations."""
    if settings.samples:
        join = _join_samples(settings, settings.samples, kind, headers)
    else:
        join = _join_populations(settings, kind, headers)
    for sheet, key, _ in join.table.parts:
        join.name_columns.append(f"In {sheet.path}, {sheet.label(key)} names the populations.")
    return join


def _join_samples(settings: InputSettings, path: Path, kind: Format, headers: list[Header]) -> Join:
    for file, header in zip(settings.genotypes, headers, strict=True):
        if header.names is None and kind in OF_POPULATIONS:
            cause = f"samples is given, but this {kind.name} file names no samples"
            raise InputError(f"{cause}; a bare table of 0, 1 and 2 must end in .lfmm", file)
        if twice := repeated(header.names or []):
            raise InputError(f"sample {twice[0]} is listed twice", file)
    genotyped = _distinct(name for header in headers for name in header.names or [])
    sheet = read_sheet(path, genotyped)
    may_name = len(sheet.columns) > 1 and (
        not sheet.headings or find_heading(sheet.headings, SAMPLE_HEADINGS) is not None
    )
    lacks_names = not (genotyped or may_name or any(map(sheet.is_distinct, range(len(sheet.columns)))))
    sheet = _numbered(sheet) if lacks_names else sheet
    sample = 0 if lacks_names else sample_column(sheet, genotyped)
    others = (cell for i, cells in enumerate(sheet.columns) if i != sample for cell in cells)
    sheets = [sheet if lacks_names and one.path == path else one for one in _read_sheets(settings, others)]
    population = population_column(sheet, sample, sheets, settings.used_columns)
    members = read_members(sheet, sample, population)
    table = join_sheets(sheets, _distinct(members.values()), settings.used_columns, members)
    spellings = match_names(members.values(), table.names, merge=True)

    join, places = Join(table, [], sheet=sheet), {name: row for row, name in enumerate(members)}
    for file, header in zip(settings.genotypes, headers, strict=True):
        names = header.names or _in_order(list(members), "samples", path, file, header)
        mapped = match_names(names, members)
        join.rows.append([places[mapped[name]] if name in mapped else -1 for name in names])
        homes = {name: spellings.get(members[found], members[found]) for name, found in mapped.items()}
        # Beside mapped individuals, a pool may go by its population's name.
        pools = {name: found for name, found in match_names(names, table.names).items() if name not in mapped}
        sizes = populations.pool_sizes(table, list(pools.values()))
        homes |= {name: pools[name] for name, size in zip(pools, sizes, strict=True) if size}
        join.samples |= homes
        join.memberships.append([homes.get(name) for name in names])
    unmapped = [name for name in genotyped if name not in join.samples]
    listed = set(chain(*join.rows))
    ungenotyped = [name for name, row in places.items() if row not in listed]
    if unmapped:
        _check_readable(ungenotyped, path)
    join.left_out = {
        "samples that are not in the sample map": unmapped,
        "samples without genotypes": ungenotyped,
    }
    where = f"{sheet.label(sample)} names the samples and {sheet.label(population)} their populations"
    join.name_columns.append(f"In {path}, {where}.")
    return join


def _join_populations(settings: InputSettings, kind: Format, headers: list[Header]) -> Join:
    """Without a sample map, a column is a population or belongs to its PLINK family."""
    used = settings.used_columns
    labels = [header.names or [] for header in headers]
    families = [header.families or [] for header in headers]
    sheets = _read_sheets(settings, (name for names in labels + families for name in names))
    key = name_column(sheets[0], families[0], used) if families[0] else None
    by_family = key is not None and not sheets[0].names(key).isdisjoint(map(folded, families[0]))
    if key is not None and not sheets[0].is_distinct(key):  # a table of individuals, which has their families
        by_family = by_family and name_column(sheets[0], labels[0], used) == key
    labels = families if by_family else labels
    known = _distinct(name for names in labels for name in names)
    advice = "set samples to a table of sample and population"
    if known and name_column(sheets[0], known, used) is None:
        cause = f"none of its names ({listing(known)}) is a population of {sheets[0].path}; {advice}"
        cause += _about_prefixes(known, sheets[0])
        raise InputError(cause, settings.genotypes[0])
    if kind in OF_INDIVIDUALS and name_column(sheets[0], known, used) is None:
        sheets[0] = _numbered(sheets[0])
    join = Join(table := join_sheets(sheets, known, used), [])

    for file, header, names in zip(settings.genotypes, headers, labels, strict=True):
        names = names or _in_order(list(table.parts[0].rows), "populations", sheets[0].path, file, header)
        if not by_family and (twice := repeated(names)):
            raise InputError(f"{twice[0]} is listed twice", file)
        if not (spellings := match_names(names, table.names, merge=by_family)):
            there = f"{table.label} ({listing(table.names)})"
            cause = f"none of its names ({listing(_distinct(names))}) is a population of {there}; {advice}"
            raise InputError(cause, file)
        join.memberships.append([spellings.get(name, name) for name in names])
    return join


def _in_order(names: list[str], what: str, table: Path, file: Path, header: Header) -> list[str]:
    if header.columns != len(names):
        cause = (
            f"the table has {len(names)} {what}, but {file} has {header.columns}; "
            f"that file has no names, so the table must list exactly its {what}, in their order"
        )
        raise InputError(cause, table)
    return names


def _check_readable(names: Iterable[str], path: Path | str) -> None:
    if spoiled := [name for name in names if UNREADABLE in name]:
        raise InputError(f"the name {spoiled[0]} cannot be read", path)


def check_individuals(table: Table, header: Header, names: list[str]) -> None:
    """Without a sample map, refuse a VCF whose samples may be pools that lack their size."""
    sheet, key, _ = table.parts[0]
    sizes = populations.pool_sizes(table, names)
    may_be_pools = header.has_reads and re.search("pop|pool|site", plain(sheet.heading(key)))
    if not sizes.all() and (sizes.any() or may_be_pools):
        unsized = listing(name for name, size in zip(names, sizes, strict=True) if not size)
        hint = "" if sizes.any() else f"; to scan each individual by itself, head {sheet.label(key)} sample"
        cause = f"give a pool_size for {unsized} if they are pools"
        raise InputError(f"{cause}, or set samples if the VCF holds individuals{hint}", table.label)


def choose_populations(settings: InputSettings, join: Join) -> list[str]:
    """The populations to scan, in the table's order. Those left out are added to `join`."""
    table = join.table
    genotyped = dict.fromkeys(_distinct(chain(*join.memberships)))
    asked = settings.filters.exclude_populations
    spellings = match_names(asked, [*table.names, *genotyped], merge=True)
    if unknown := [name for name in asked if name not in spellings]:
        cause = f"there is no population {listing(unknown)}; the table has {listing(table.names)}"
        raise InputError(f"filters.exclude_populations: {cause}")
    excluded = _distinct(spellings.values())
    only_table = [name for name in table.names if name not in genotyped and name not in excluded]
    accounted = {*table.names, *excluded}
    only_genotypes = [name for name in genotyped if name not in accounted]
    source = settings.samples or settings.genotypes[0]
    if only_table and only_genotypes:
        cause = (
            f"names do not match: only this table has {listing(only_table)}, and only "
            f"{source} has {listing(only_genotypes)}; "
            "correct the spelling, or list them under filters.exclude_populations"
        )
        raise InputError(cause, table.label)
    join.left_out |= {
        "populations without genotypes": only_table,
        "populations that are not in the table": only_genotypes,
        "populations excluded by the config": excluded,
    }
    names = [name for name in table.names if name in genotyped and name not in excluded]
    _check_readable(names, table.label)
    _check_readable(only_genotypes, source)
    if not 2 <= len(names) <= MAX_POPULATIONS:
        cause = f"a scan takes 2 to {MAX_POPULATIONS:,} populations with genotypes, not {len(names):,}"
        raise InputError(cause, table.label)
    return names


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
        cause = f"names none of the genotypes' samples, which are {listing(genotyped)}"
        raise InputError(cause + _about_prefixes(genotyped, sheet), sheet.path)
    return column


def _about_prefixes(names: Collection[str], sheet: Sheet) -> str:
    ends = tuple({f"_{cell}" for cells in sheet.columns for cell in cells})
    advice = ". They seem to have PLINK's family prefix: add it in the table, or export with id-paste=iid"
    return advice if all(name.endswith(ends) for name in names) else ""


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
