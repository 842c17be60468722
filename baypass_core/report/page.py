"""report.html: one file that holds its own data, figures and scripts, and so works offline."""

import base64
import gzip
import json
import tomllib
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from PIL import Image

from baypass_core import __version__
from baypass_core.config.run import EXECUTION_KEYS
from baypass_core.findings.drivers import SURE
from baypass_core.findings.findings import Findings
from baypass_core.findings.regions import count_places
from baypass_core.pvalues.discoveries import LEAST_COPIES
from baypass_core.report.cautions import Check
from baypass_core.report.excerpt import Excerpt
from baypass_core.report.figures.selection import save_figures
from baypass_core.report.numbers import typeset
from baypass_core.report.page_data import MAX_FEATURES, report_data
from baypass_core.stores.groups import groups_of

TEMPLATES = Path(__file__).parent / "templates"
# The browser's libraries, as a package and a file of it. Neither package is imported.
LIBRARIES = {
    "bokeh": ("bokeh", "server/static/js/bokeh.min.js"),
    "bokeh_api": ("bokeh", "server/static/js/bokeh-api.min.js"),
    "datatables": ("itables", "html/dt_bundle.js"),
    "datatables_style": ("itables", "html/dt_bundle.css"),
}


def write_report(outdir: Path, findings: Findings, loci: pl.DataFrame, checks: list[Check]) -> None:
    """Write figures/ and report.html. `loci` is loci.tsv."""
    config, fitted, offsets = findings.config, findings.fitted, findings.offsets
    excerpt = Excerpt.of(findings, loci)
    figures = save_figures(findings, excerpt, outdir / "figures")
    settings = config.model_dump(mode="json", exclude=EXECUTION_KEYS)
    data = json.dumps(report_data(findings, excerpt), separators=(",", ":"), allow_nan=False)
    libraries = {
        name: Path(str(distribution(package).locate_file(f"{package}/{file}")))
        for name, (package, file) in LIBRARIES.items()
    }
    modules = {script.stem: script for script in sorted(TEMPLATES.glob("*.js"))}
    modules["datatables"] = libraries["datatables"]
    page = _template().render(
        version=__version__,
        config=config,
        settings=yaml.safe_dump(settings, allow_unicode=True, sort_keys=False),
        findings=findings,
        study=findings.study,
        groups=groups_of(findings.scan),
        excerpt=excerpt,
        tests=_tests(findings, excerpt),
        checks=checks,
        passing=loci.filter("passes"),
        drivers=_drivers(findings),
        selected=fitted["selected_probability"][:].mean() if "selected_probability" in fitted else 0,
        drift=fitted["null_drift"][:],
        least_copies=LEAST_COPIES,
        variables=_variables(findings),
        offsets=None if offsets is None else offsets.filter("sampled").to_dicts(),
        fit=fitted.attrs,
        imported=findings.counts.attrs,
        figures=figures,
        bibliography=Bibliography(TEMPLATES / "references.toml"),
        max_genes=MAX_FEATURES,
        data=base64.b64encode(gzip.compress(data.encode(), compresslevel=5, mtime=0)).decode(),
        libraries=libraries,
        modules={name: _inlined(file) for name, file in modules.items()},
    )
    (outdir / "report.html").write_text(page, encoding="utf-8")


def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("baypass_core.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": typeset, "inlined": _inlined, "picture": _picture}
    return environment.get_template("report.html")


def _inlined(file: Path) -> str:
    """A script or a style sheet as a data URL."""
    kind = {".js": "javascript", ".css": "css"}[file.suffix]
    return f"data:text/{kind};charset=utf-8;base64,{base64.b64encode(file.read_bytes()).decode()}"


def _picture(png: Path) -> str:
    """A figure as a data URL. In 256 colours it takes a quarter of the room."""
    with Image.open(png) as image:
        image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(buffer := BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _tests(findings: Findings, excerpt: Excerpt) -> list[dict[str, Any]]:
    """The rows of the table of tests."""
    return [
        {"title": one.title, "passing": one.passing, "best_p": one.p[0]}
        | {"regions": count_places(one.among(findings.regions)) if findings.genome else None}
        for one in excerpt.tracks[1:]
    ]


def _drivers(findings: Findings) -> list[dict[str, Any]]:
    """The rows of the table of drivers: each one's loci, and the others that it cannot be told from."""
    by_driver = findings.drivers.drop_nulls("driver").group_by("driver")
    rivals = pl.col("rival").drop_nulls().unique(maintain_order=True).str.join(", ").replace("", None)
    table = by_driver.agg(rivals, loci=pl.len(), sure=(pl.col("driver_probability") >= SURE).sum())
    return table.sort("loci", "driver", descending=[True, False]).to_dicts()


def _variables(findings: Findings) -> list[dict[str, Any]]:
    """The rows of the table on confounding."""
    names, rows = list(findings.variables), []
    for index, (name, values) in enumerate(findings.variables.items()):
        information, with_axes, with_others = (column[index] for column in findings.confounding)
        likeness = np.where(np.arange(len(names)) == index, -1, np.nan_to_num(np.abs(with_others)))
        other, axis = int(likeness.argmax()), int(np.nan_to_num(np.abs(with_axes)).argmax())
        rows.append(
            {
                "name": name,
                "populations": int(np.isfinite(values).sum()),
                "information": information,
                "axis": f"PC{axis + 1}",
                "with_axis": with_axes[axis],
                "nearest": names[other] if other != index else None,
                "correlation": with_others[other] if other != index else None,
            }
        )
    return rows


class Reference(NamedTuple):
    """An entry of templates/references.toml."""

    key: str
    # As BibTeX has them: "Gautier, M.", and "others" last for et al.
    author: list[str]
    title: str
    year: int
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


class Bibliography:
    """Collects the works that a template cites, so that the list of references holds exactly those."""

    def __init__(self, path: Path) -> None:
        self._known = tomllib.loads(path.read_text("utf-8").replace("VERSION", __version__))
        self.cited: dict[str, Reference] = {}

    def cite(self, key: str) -> str:
        """The citation in running text: "Günther and Coop 2013"."""
        return self.cited.setdefault(key, Reference(key, **self._known[key])).in_text
