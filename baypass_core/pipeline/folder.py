"""A run's output folder, and the recipes in it that tell each stage what to do."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from baypass_core import __version__
from baypass_core.files import published
from baypass_core.store import Store, StoreError

Recipe = dict[str, Any]


def fingerprint(content: Any) -> str:
    """A short name for JSON-able content under this version of the product."""
    return hashlib.sha256(json.dumps([__version__, content], sort_keys=True).encode()).hexdigest()[:16]


def stamp(path: Path) -> list[int]:
    """What changes whenever a file does, even if its date is then set back."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def write_json(path: Path, content: Any) -> None:
    """Publish JSON. A file that already says the same keeps its date, so that nothing is rerun over it."""
    text = (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode()
    if not path.exists() or path.read_bytes() != text:
        with published(path) as draft:
            draft.write_bytes(text)


class Chunk(NamedTuple):
    """Real ("scan") or simulated ("null") SNPs from `start` up to `stop`, under a recipe's fingerprint."""

    stage: str
    fingerprint: str
    start: int
    stop: int

    @classmethod
    def named(cls, name: str) -> "Chunk":
        stage, digest, start, stop = name.split("-")
        return cls(stage, digest, int(start), int(stop))

    @property
    def name(self) -> str:
        return f"{self.stage}-{self.fingerprint}-{self.start}-{self.stop}"

    @property
    def snps(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Folder:
    """workflow/rules names the same paths, since it cannot import them."""

    root: Path

    @property
    def work(self) -> Path:
        return self.root / "work"

    def store_path(self, stage: str) -> Path:
        names = {"import": "counts", "fit": "fit", "joint": "work/joint", "merge": "scan"}
        return self.root / f"{names[stage]}.zarr"

    def part_path(self, digest: str) -> Path:
        return self.work / "parts" / f"{digest}.zarr"

    def chunk_path(self, chunk: Chunk) -> Path:
        return self.work / "chunks" / f"{chunk.name}.zarr"

    def write_recipe(self, stage: str, **recipe: Any) -> str:
        """Record all that a stage depends on, and return its fingerprint."""
        digest = fingerprint(recipe)
        write_json(self.work / "recipes" / f"{stage}.json", {"fingerprint": digest} | recipe)
        return digest

    def recipe(self, stage: str) -> Recipe:
        return json.loads((self.work / "recipes" / f"{stage}.json").read_bytes())

    def decide(self, checkpoint: str, **decision: Any) -> None:
        """Tell the workflow what a checkpoint found."""
        write_json(self.work / f"{checkpoint}.json", decision)

    def decision(self, checkpoint: str) -> dict[str, Any]:
        return json.loads((self.work / f"{checkpoint}.json").read_bytes())

    def chunks(self) -> list[Chunk]:
        return [Chunk.named(Path(path).stem) for path in self.decision("split")["chunks"]]

    def open(self, stage: str, recipe: Recipe) -> Store:
        """The store of an earlier stage, provided that it is the one that `recipe` builds on."""
        store = Store(self.store_path(stage))
        if store.attrs.get("fingerprint") != recipe[stage]:
            raise StoreError(f"{store.path} comes from other inputs or settings. Delete it and run again.")
        return store

    def shared(self, recipe: Recipe) -> dict[str, Any]:
        """The genome-wide estimates that a recipe builds on, as arguments of a sampler."""
        estimates = self.open("fit", recipe).read(["omega", "pi_prior"])
        if recipe.get("joint"):
            estimates["joint_inclusion"] = self.open("joint", recipe)["inclusion"][:]
        return estimates

    def chunk_fingerprint(self, recipe: Recipe) -> str:
        """The estimates count by value, as a fit that is repeated on another type of CPU has other digits."""
        return fingerprint([recipe, [values.tolist() for values in self.shared(recipe).values()]])

    def relative(self, path: Path) -> str:
        return str(path.relative_to(self.root))
