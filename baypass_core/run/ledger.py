"""Which files in `outdir` a run wrote, and by which recipe. No other file is ever removed or replaced."""

import hashlib
import re
import shutil
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from baypass_core.errors import InputError
from baypass_core.run.outdir import Folder, Recipe, fingerprint, read_json, write_json

# Each file's "stamp" and "sha256", by its name.
Survey = dict[str, dict[str, Any]]
# What Snakemake and file browsers leave in folders.
LITTER = {".snakemake_timestamp", ".DS_Store", "Thumbs.db"}
_IN_STORE = r"/((\w+/)?zarr\.json|\w+/c[.\d]*)"
_SUMMARIES = "lda_omega|beta_params|pi_xtx|pij|yij_pij|betai|betai_reg|contrast|Pdelta"
_FIGURES = r"omega|pca|confounding|xtx_against_bf|best_hits|genetic_offset|manhattan_(xtx|[a-z]+_\d+\w*)"
# What 0.1.0 wrote, by stage. Later versions list their results in provenance.json.
_FIRST_VERSION = {
    "counts": rf"counts\.zarr{_IN_STORE}",
    "fit": rf"fit\.zarr{_IN_STORE}",
    "joint_inclusion": rf"work/joint\.zarr{_IN_STORE}",
    "merge": rf"scan\.zarr{_IN_STORE}",
    "tables": r"scan\.tsv\.gz|omega\.tsv",
    "baypass_files": rf"baypass/(std_|aux_)?((summary_({_SUMMARIES})|mat_omega|DIC)\.out|covariate\.std)",
    "findings": rf"report\.html|(candidates|windows)\.tsv|figures/({_FIGURES})\.(png|pdf)",
    "finish": r"provenance\.json",
}


def files_in(path: Path) -> list[Path]:
    """The files at any depth in a folder, or the file itself."""
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if file.is_file() and file.name not in LITTER]


def stamp(path: Path) -> str:
    """What changes whenever a file or a folder's content does, even if its date is then set back."""
    found = [file.stat() for file in files_in(path)]
    return fingerprint([(file.st_size, file.st_mtime_ns, file.st_ctime_ns) for file in found])


def _sha256(path: Path) -> str:
    if path.is_dir():
        listed = "".join(f"{_sha256(file)}  {file.relative_to(path)}\n" for file in files_in(path))
        return hashlib.sha256(listed.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def survey(root: Path, names: Iterable[str], known: Survey) -> Survey:
    """Those of the named files that exist. Only the ones touched since they were `known` are read."""

    def look_at(name: str) -> dict[str, Any]:
        now, last = stamp(root / name), known.get(name, {})
        return last if last.get("stamp") == now else {"stamp": now, "sha256": _sha256(root / name)}

    present = [name for name in names if (root / name).exists()]
    with ThreadPoolExecutor(4) as pool:
        return dict(zip(present, pool.map(look_at, present), strict=True))


def results_of(files: Iterable[str]) -> list[str]:
    """The results that these files make up, in which a store counts once."""
    return list(dict.fromkeys(re.sub(r"(?<=\.zarr)/.*", "", file) for file in files))


class Entry:
    """One stage's files, by their paths in `outdir`, and its recipe with those of the pieces it joined."""

    def __init__(self, folder: Folder, stage: str, inputs: Collection[str] = ()) -> None:
        self._root, self._path = folder.root, folder.records / f"{stage}.json"
        self._inputs = {Path(name).resolve() for name in inputs}
        stored = read_json(self._path)
        self.is_known = bool(stored)
        self.recipes: dict[str, Recipe] = stored.get("recipes", {})
        self.files: Survey = stored.get("files", {})

    def save(self) -> None:
        write_json(self._path, {"recipes": self.recipes, "files": self.files})

    def is_input(self, name: str) -> bool:
        path = (self._root / name).resolve()
        return not self._inputs.isdisjoint((path, *path.parents))

    def check_replaceable(self, names: Iterable[str]) -> None:
        for name in names:
            if self.is_input(name) or (name not in self.files and (self._root / name).exists()):
                raise in_the_way(self._root / name, self.is_input(name))

    def damaged(self) -> list[str]:
        """The files that are gone, or no longer as they were written."""
        now = survey(self._root, self.files, self.files)
        intact = {name: found for name, found in now.items() if found["sha256"] == self.files[name]["sha256"]}
        self.files |= intact
        return [name for name in self.files if name not in intact]

    def set_aside(self, damaged: Iterable[str]) -> dict[Path, Path]:
        """Rename changed files, which may hold someone's work. Returns their new paths by their old."""
        renamed = {}
        for name in damaged:
            path = self._root / name
            if path.is_file() and ".zarr/" not in name and not self.is_input(name):
                renamed[path] = path.rename(path.with_name(f"changed-{_sha256(path)[:6]}.{path.name}"))
        return renamed

    def publish(self, draft: Path, recipes: dict[str, Recipe]) -> None:
        """Put the files in the folder `draft` in place of the stage's earlier ones."""
        # Deepest first, so that a store gets the metadata that declare it finished last.
        paths = sorted(files_in(draft), key=lambda path: -len(path.parts))
        new = survey(draft, (str(path.relative_to(draft)) for path in paths), {})
        self.check_replaceable(new)
        self.withdraw()
        # On record before they are moved, so that a run that is killed here leaves no file without an owner.
        self.files |= new
        self.save()
        for name in new:
            (self._root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft / name, self._root / name)
            self.files[name]["stamp"] = stamp(self._root / name)
        self.recipes = recipes
        self.save()

    def withdraw(self) -> None:
        """Delete the stage's files, except any that the run reads, and the folders that this empties."""
        self.set_aside(self.damaged())
        kept = {name: file for name, file in self.files.items() if self.is_input(name)}
        gone = [Path(name) for name in self.files if name not in kept]
        for path in gone:
            (self._root / path).unlink(missing_ok=True)
        for parent in sorted({parent for path in gone for parent in path.parents[:-1]}, reverse=True):
            (self._root / parent / ".snakemake_timestamp").unlink(missing_ok=True)
            with suppress(OSError):
                (self._root / parent).rmdir()
        self.recipes, self.files = {}, kept
        self.save()


def in_the_way(path: Path, is_input: bool) -> InputError:
    """The error for a user's file that lies where a result would go."""
    if is_input:
        return InputError("this run would overwrite it; copy it elsewhere, or change outdir", path)
    return InputError("no run made this, and this one would replace it; move it, or change outdir", path)


def _patterns(record: dict[str, Any]) -> dict[str, str]:
    """For each stage, a regular expression for the files of the run that left this record."""
    if "outputs" in record:
        return {
            stage: "|".join(re.escape(name) + _IN_STORE * name.endswith(".zarr") for name in names)
            for stage, names in record["outputs"].items()
        }
    offset = r"|genetic_offset\.tsv" if record["config"].get("future_covariates") else ""
    return _FIRST_VERSION | {"findings": _FIRST_VERSION["findings"] + offset}


def recognise_results(folder: Folder, entries: dict[str, Entry]) -> bool:
    """Fill the entries that the ledger lacks with the files that a scan wrote here, if one did."""
    finished = folder.root / "provenance.json"
    records = map(read_json, (finished, folder.plan_path, folder.work / "recipes/run.json"))
    record = next((record for record in records if {"inputs", "config"} <= set(record)), None)
    for stage, pattern in _patterns(record).items() if record else ():
        if stage not in entries or entries[stage].is_known:
            continue
        places = ("*", "*/*", "*.zarr/*/*", "work/*.zarr/**/*")
        found = (str(path.relative_to(folder.root)) for place in places for path in folder.root.glob(place))
        entries[stage].files = survey(folder.root, filter(re.compile(pattern).fullmatch, found), {})
        for name in entries[stage].files if finished.exists() else ():
            if (folder.root / name).stat().st_mtime > finished.stat().st_mtime:
                entries[stage].files[name] = {"sha256": "edited since"}
    return record is not None
