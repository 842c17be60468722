"""The works that the methods paragraph cites, as text and as BibTeX."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from baypass_core import __version__


class Reference(NamedTuple):
    """An entry of templates/references.toml."""

    key: str
    # As BibTeX has them: "Gautier, M.", and "others" last for et al.
    author: list[str]
    title: str
    year: int | None = None
    journal: str = ""
    volume: int | None = None
    pages: str = ""
    doi: str = ""
    note: str = ""

    @property
    def in_text(self) -> str:
        first, *others = (name.split(",")[0] for name in self.author)
        rest = "" if not others else f" and {others[0]}" if len(others) == 1 else " et al."
        return f"{first}{rest} {self.year}"

    @property
    def authors(self) -> str:
        names = (name.replace(". ", "").replace(".", "").replace(",", "") for name in self.author)
        return ", ".join(names).replace(", others", " et al.")

    @property
    def bibtex(self) -> str:
        authors = (name if "," in name or name == "others" else f"{{{name}}}" for name in self.author)
        # Braces keep a style from changing the capitals, and from splitting a group's name.
        spelled = {
            "author": " and ".join(authors),
            "title": f"{{{self.title}}}",
            "pages": self.pages.replace("–", "--"),
        }
        fields = {
            name: value for name, value in (self._asdict() | spelled).items() if value and name != "key"
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        return f"@{'article' if self.journal else 'misc'}{{{self.key},\n{lines}}}\n"


SOFTWARE = Reference(
    "baypass_scan",
    ["The baypass-scan contributors"],
    "baypass-scan: genome scans for selection and environmental association",
    note=f"Software, version {__version__}",
)


class Bibliography:
    """Collects the works that a template cites, so that the list of references holds exactly those."""

    def __init__(self, path: Path) -> None:
        self._known = tomllib.loads(path.read_text("utf-8"))
        self._cited: dict[str, Reference] = {}

    def cite(self, key: str) -> str:
        """The citation in running text: "Günther and Coop 2013"."""
        return self._cited.setdefault(key, Reference(key, **self._known[key])).in_text

    @property
    def references(self) -> list[Reference]:
        """The model's paper, which is cited first, this software, and the rest."""
        first, *others = self._cited.values()
        return [first, SOFTWARE, *others]
