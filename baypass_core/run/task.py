"""What a stage's code is given: its settings, the results before it, and a place to write its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from baypass_core import sources
from baypass_core.errors import UserError
from baypass_core.files import drafted
from baypass_core.run.ledger import Entry
from baypass_core.run.outdir import Folder, Recipe, fingerprint, read_json
from baypass_core.run.stages import STAGES
from baypass_core.stores.store import Store, StoreError, Writer, create


class Task:
    """One job of the stage `name`, by the plan in `folder`."""

    def __init__(self, folder: Folder, name: str, threads: int = 1) -> None:
        self.folder, self.name, self.threads = folder, name, threads
        self.plan = read_json(folder.plan_path)
        if name not in self.plan.get("recipes", ()):
            raise UserError(f"{folder.plan_path} changed during the run; run again")
        self.recipe: Recipe = self.plan["recipes"][name]
        self.settings: dict[str, Any] = self.recipe["settings"]
        self.fingerprint = fingerprint(self.recipe)
        for file, checksum in self.recipe["code"].items():
            path = sources.PACKAGE / file
            if not path.exists() or sources.checksum(path) != checksum:
                raise UserError(f"{path} is not the code that the run started with; run again")

    def open(self, stage: str) -> Store:
        """The store of an earlier stage, provided that it is the one that this stage builds on."""
        store = Store(self.folder.root / STAGES[stage].store)
        if store.attrs.get("fingerprint") != self.recipe["after"][stage]:
            raise StoreError(f"{store.path} comes from other inputs or settings. Delete it and run again.")
        return store

    @contextmanager
    def results(self) -> Iterator[Path]:
        """A folder to fill as if it were `outdir`. Its files are published if all goes well."""
        with drafted(self.folder.records / self.name) as draft:
            draft.mkdir()
            yield draft
            if Task(self.folder, self.name).fingerprint != self.fingerprint:
                raise UserError(f"a later run with other settings has taken over {self.folder.root}")
            pieces = [name for name in STAGES[self.name].after.split() if STAGES[name].in_pieces]
            recipes = {
                name: recipe for name, recipe in self.plan["recipes"].items() if name in (*pieces, self.name)
            }
            self.entry(self.name).publish(draft, recipes)

    @contextmanager
    def store(self, attrs: dict[str, Any]) -> Iterator[Writer]:
        """Write the stage's store."""
        with self.results() as draft:
            path = draft / STAGES[self.name].store
            with create(path, attrs | {"fingerprint": self.fingerprint}) as writer:
                yield writer

    def entry(self, stage: str) -> Entry:
        return Entry(self.folder, stage, self.plan["inputs"])
