"""Write the files that follow from the code: the config's JSON schema and three pages of the reference.

Run it from the clone, as `python -m docs.generate`.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer
from tabulate import tabulate

from baypass_core.cli.main import app
from baypass_core.config.inputs import InputSettings
from baypass_core.config.run import EXECUTION_KEYS, Config
from baypass_core.config.sections import SummarySettings
from baypass_core.model.arrays import ARRAYS
from baypass_core.report import tables

REPOSITORY = Path(__file__).parent.parent
SCHEMA = Config.model_json_schema()

Schema = dict[str, Any]

# The columns of scan.tsv.gz that say which SNP a row is. All the others are arrays.
IDENTITIES = {
    "row": "Record of the input, counted from 1 and on through several files. Dropped sites leave gaps",
    "contig": "Name of the contig",
    "position": "Position on it; NA for an unplaced SNP",
    "ref": "The first allele, which all frequencies and effects refer to",
    "alt": "The second allele",
    "id": "The VCF's ID or the .bim's name",
}


def page(title: str, source: str, *blocks: str) -> str:
    notice = f"<!-- Written by `python -m docs.generate`. Edit {source}, not this page. -->"
    return "\n\n".join([f"# {title}", notice, *blocks]) + "\n"


def table(headers: str, rows: Iterable[Iterable[str]]) -> str:
    return tabulate(rows, headers.split(), tablefmt="github", disable_numparse=True)


def values_of(schema: Schema) -> str:
    """What a key accepts, in a few words."""
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(filter(None, map(values_of, choices))))
    if "const" in schema:
        return f"`{json.dumps(schema['const'])}`"
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    if "prefixItems" in schema:
        return "two numbers"
    match schema.get("type", "object"):
        case "array":
            return f"list of {values_of(schema['items'])}"
        case "integer" | "number" as kind:
            signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
            limits = [f"{sign} {schema[bound]:,}" for bound, sign in signs.items() if bound in schema]
            return " ".join([kind, ", ".join(limits)]).strip()
        case kind:
            words = {"boolean": "`true` or `false`", "object": "mapping", "string": "text", "null": ""}
            return schema.get("format", words[kind])


def key_table(section: Schema, keys: Iterable[str]) -> str:
    def row(key: str) -> list[str]:
        schema = section["properties"][key]
        default = schema.get("default")
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`".replace('"', "")
        required = key in section.get("required", ())
        return [f"`{key}`", values_of(schema), "required" if required else shown, schema["description"]]

    return table("Key Values Default Meaning", map(row, keys))


def sections() -> Iterator[tuple[str, Schema]]:
    """The keys whose value is a mapping of further keys, with the schema of that mapping."""
    for key, schema in SCHEMA["properties"].items():
        for choice in schema.get("anyOf", [schema]):
            if "$ref" in choice:
                yield key, SCHEMA["$defs"][choice["$ref"].rpartition("/")[2]]


def config_page() -> str:
    nested = dict(sections())
    groups: dict[str, list[str]] = {"Inputs": [], "Models and sampling": [], "Findings": [], "Running": []}
    titles = (
        dict.fromkeys(InputSettings.model_fields, "Inputs")
        | dict.fromkeys(SummarySettings.model_fields, "Findings")
        | dict.fromkeys(EXECUTION_KEYS, "Running")
    )
    for key in SCHEMA["properties"]:
        if key not in nested:
            groups[titles.get(key, "Models and sampling")].append(key)
    return page(
        "The config",
        "the descriptions in baypass_core/config/",
        "A study is one YAML file, in which only `genotypes` and `populations` are needed. "
        "[Set up a study](../how-to/study.md) has examples.\n"
        "A list of one entry needs no brackets. Editors can check a config against "
        "`workflow/schemas/config.schema.json`.",
        *(f"## {title}\n\n{key_table(SCHEMA, keys)}" for title, keys in groups.items()),
        *(
            f"## `{key}`\n\n{section['description']}\n\n{key_table(section, section['properties'])}"
            for key, section in nested.items()
        ),
    )


def columns_page() -> str:
    def described(names: Iterable[str], suffix: str = "") -> list[tuple[str, str]]:
        return [(f"`{name}{suffix}`", IDENTITIES.get(name) or ARRAYS[name].meaning) for name in names]

    per_snp = [*IDENTITIES, *tables.SNP_COLUMNS, *tables.LATER_COLUMNS, *tables.LAST_COLUMNS]
    named = {label: (*names, *tables.CLINE_COLUMNS[label]) for label, names in tables.NAMED_COLUMNS.items()}
    columns = set(per_snp).union(*named.values())
    # Arrays that follow from another by their name get no row of their own.
    variants = {f"{prefix}{name}" for name in ARRAYS for prefix in ("std_", "group_")}
    listed = [name for name in ARRAYS if name not in columns | variants]
    deviations = {f"{name}_sd" for name in listed}
    others = (
        (
            ", ".join(f"`{each}`" for each in (name, f"{name}_sd") if each in ARRAYS),
            ", ".join(ARRAYS[name].dimensions),
            ARRAYS[name].meaning,
        )
        for name in listed
        if name not in deviations
    )
    grouped = ", ".join(f"`{name}`" for name in ARRAYS if name in variants and name.startswith("group_"))
    return page(
        "Columns and arrays",
        "baypass_core/model/arrays.py",
        "These are the columns of `scan.tsv.gz`. Each statistic is also an array of `scan.zarr`. Those named "
        "`std_*` need the STD model, `pip*`\nthe AUX model and `joint_*` its joint form. "
        "[Read the findings](../how-to/findings.md) says how to interpret them.",
        "## For each SNP",
        table("Column Meaning", described(per_snp)),
        *(
            f"## For each {label.removesuffix('_id')}\n\n{table('Column Meaning', described(names, '.NAME'))}"
            for label, names in named.items()
        ),
        "## Other arrays",
        "These are in [the stores](results.md#the-stores), or in what the Python API returns. The dimension "
        "`samples` runs over the populations,\nand `*_sd` is a posterior SD. The STD model has its own "
        "`std_*` version of the arrays on π, XtX, frequencies, pool counts and deviance.\n"
        f"With groups of contigs, {grouped} have a row for each group.",
        table("Array Dimensions Meaning", others),
    )


def usage_and_options(name: str, command: Any) -> tuple[str, list[tuple[str, str]]]:
    """A command with its arguments, and a row for each of its options."""
    context = typer.Context(command)
    options = (each.get_help_record(context) for each in command.params if each.param_type_name == "option")
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    words = [each.metavar or (each.name if each.required else f"[{each.name}]").upper() for each in arguments]
    rows = [(f"`{usage}`".replace("|", "/"), meaning.replace("  ", " ")) for usage, meaning in options]
    return f"`baypass-scan {name} {' '.join(words)}`", rows


def commands_page() -> str:
    summary, details = [], []
    for name, command in typer.main.get_command(app).commands.items():
        usage, options = usage_and_options(name, command)
        summary.append((usage, " ".join(command.help.split())))
        if options:
            details.append(f"## baypass-scan {name}\n\n{table('Option Meaning', options)}")
    return page(
        "Commands",
        "the help texts in baypass_core/cli/",
        "Each command takes `--help`. [n_baypass](n_baypass.md) has a page of its own.",
        table("Command Purpose", summary),
        *details,
    )


def generated() -> dict[Path, str]:
    """Each generated file, with the text that it should have."""
    texts = {
        "workflow/schemas/config.schema.json": json.dumps(SCHEMA, indent=2, ensure_ascii=False) + "\n",
        "docs/reference/config.md": config_page(),
        "docs/reference/columns.md": columns_page(),
        "docs/reference/commands.md": commands_page(),
    }
    return {REPOSITORY / name: text for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
