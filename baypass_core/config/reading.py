"""Config files, and messages that say where in one a setting is wrong."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from baypass_core.config.run import Config, KeyConflict
from baypass_core.errors import InputError

MAX_SIZE = 250_000
MAX_DEPTH = 20

OTHER_TOOLS_WORDS = {
    **dict.fromkeys(["vcf", "sync", "bfile", "gfile", "counts", "input"], "genotypes"),
    **dict.fromkeys(["popmap", "strata", "individuals"], "samples"),
    **dict.fromkeys(["efile", "environment"], "covariates"),
    **dict.fromkeys(["gff", "gtf", "genes"], "annotation"),
    "maf": "filters: {min_maf: …}",
    "output": "outdir",
}


def load_config(path: Path) -> Config:
    """The checked settings in a YAML file."""
    config = parse_config(read_settings(path), [path])
    genes = config.phylo.genes.values() if config.phylo else ()
    for file in [*config.files, *(file for gene in genes for file in (gene.alignment, gene.tree))]:
        if not file.exists() and (path.parent / file).exists():
            cause = f"is not in the working directory, where relative paths start. Run from {path.parent}"
            raise InputError(cause, file)
    return config


def read_settings(path: Path) -> dict[str, Any]:
    """A config file's content, not yet checked."""
    try:
        settings = yaml.safe_load(_bounded_text(path))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(f"this is not valid YAML: {error.problem}", path, line) from error
    except yaml.YAMLError as error:
        raise InputError("a config is YAML text, saved as UTF-8, and this is not", path) from error
    except InputError:
        raise
    except (ValueError, KeyError, AttributeError) as error:  # such as the date 2024-13-01, or !!bool 7
        raise InputError(f"a value cannot be read ({str(error)[:80]}); put it in quotes", path) from error
    if not isinstance(settings, dict):
        raise InputError("a config is a list of lines like `genotypes: counts.txt`", path)
    return settings


def _bounded_text(path: Path) -> bytes:
    """The file's bytes, unless its size, nesting or aliases would make it too costly to load."""
    with path.open("rb") as file:
        text = file.read(MAX_SIZE + 1)
    if len(text) > MAX_SIZE:
        raise InputError(f"this is too large for a config: the limit is {MAX_SIZE:,} bytes", path)
    size, sizes = 0, dict[str | None, int]()
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text):
        if isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, size))
            sizes[event.anchor] = MAX_SIZE  # an alias within its own anchor never ends
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = size - before
        if len(unclosed) > MAX_DEPTH:
            raise InputError(f"this is nested too deeply: the limit is {MAX_DEPTH} levels", path)
        if size > MAX_SIZE:
            raise InputError(f"its aliases repeat too much: the limit is {MAX_SIZE:,} characters", path)
    return text


def parse_config(settings: Mapping[str, Any], files: Sequence[Path] = ()) -> Config:
    """Check settings. `files` are where they were written, the last one counting most."""
    places = {key: (path, line) for path in files for key, line in _key_lines(path).items()}
    try:
        return Config.model_validate(_expand_user(settings))
    except ValidationError as error:
        # A misspelt key is the cause of the missing one.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        cause = fault.get("ctx", {}).get("error")
        location = (cause.key,) if isinstance(cause, KeyConflict) else fault["loc"]
        # Pydantic adds list indices and the names of types.
        keys = tuple(str(key) for key in location if key in _known_keys() or key == location[-1])
        written = [keys[:length] for length in range(len(keys), 0, -1) if keys[:length] in places]
        path, line = places[written[0]] if written else (None, None)
        raise InputError(_explained(fault, keys, cause), path or "the config", line) from None


def _explained(fault: Any, keys: tuple[str, ...], cause: Exception | None) -> str:
    if fault["type"] == "extra_forbidden":
        return "; ".join(filter(None, [f"unknown key {'.'.join(keys)}", _hint(keys[-1])]))
    name = ".".join(key for key in keys if key in _known_keys())
    if fault["type"] == "missing":
        return f"{name} is missing" if keys[-1] in _known_keys() else f"{name} needs two values"
    return f"{name}: {cause}" if cause else f"{name}: {fault['msg'].lower()}, not {fault['input']!r:.200}"


def _hint(key: str) -> str:
    for section, field in Config.model_fields.items():
        if key in getattr(field.annotation, "model_fields", ()):
            return f"it belongs under {section}"
    if ":" in key:
        return "YAML needs a space after the colon"
    if "pool" in key.lower():
        return "pool sizes go in the populations table, in a column pool_size"
    spellings = {known: known for known in _known_keys() - {key}} | OTHER_TOOLS_WORDS
    return next(
        (f"did you mean {spellings[word]}?" for word in get_close_matches(key.lower(), spellings)), ""
    )


@cache
def _known_keys() -> set[str]:
    schema = Config.model_json_schema()
    return {key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())}


def _expand_user(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _expand_user(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_expand_user(inner) for inner in value]
    return str(Path(value).expanduser()) if isinstance(value, str) and value.startswith("~/") else value


def _key_lines(path: Path) -> dict[tuple[str, ...], int]:
    """The line of every key. YAML would silently let the second of two equal keys win."""
    lines: dict[tuple[str, ...], int] = {}

    def visit(node: yaml.Node | None, parents: tuple[str, ...]) -> None:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            keys, line = (*parents, str(key.value)), key.start_mark.line + 1
            if keys in lines:
                raise InputError(f"{'.'.join(keys)} is already set on line {lines[keys]}", path, line)
            lines[keys] = line
            visit(value, keys)

    visit(yaml.compose(_bounded_text(path)), ())
    return lines
