"""The manual against the product. `make docs` checks the links within it."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
import typer
import yaml

from baypass_core.cli.commands import snakemake_arguments
from baypass_core.cli.main import app
from baypass_core.config.reading import parse_config
from baypass_core.config.run import Config
from docs.generate import REPOSITORY, generated
from tests.inputs.files import Folder

PAGES = sorted(REPOSITORY.glob("docs/**/*.md"))
NEEDED = {"genotypes": "counts.txt", "populations": "populations.tsv"}


def blocks_in(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def configs_in(page):
    return [yaml.safe_load(block) for block in blocks_in(page, "yaml")]


def code_in_the_manual(start):
    """Every indented line, line after a prompt, or span of code that starts with this pattern."""
    pattern = rf"(?:^    |^\$ |`)({start}[^`\n]*)"
    texts = (page.read_text(encoding="utf-8") for page in (*PAGES, REPOSITORY / "README.md"))
    found = {code.split(" #")[0] for text in texts for code in re.findall(pattern, text, re.MULTILINE)}
    assert found
    return sorted(found)


def test_the_generated_files_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run python -m docs.generate"


def test_the_citation_and_the_changelog_have_the_packages_version():
    project, citation, changelog = (
        (REPOSITORY / name).read_text(encoding="utf-8")
        for name in ("pyproject.toml", "CITATION.cff", "CHANGELOG.md")
    )
    version = tomllib.loads(project)["project"]["version"]
    assert yaml.safe_load(citation)["version"] == version
    assert f"\n## {version}\n" in changelog


@pytest.mark.parametrize("name", ["README.md", "config/README.md"])
def test_links_into_the_manual_lead_to_files(name):
    page = REPOSITORY / name
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert targets
    assert [target for target in targets if not (page.parent / target).is_file()] == []


@pytest.mark.parametrize("page", [page for page in PAGES if configs_in(page)], ids=lambda page: page.stem)
def test_every_config_in_the_manual_is_accepted(page):
    for settings in configs_in(page):
        parse_config(NEEDED | settings)


def test_every_setting_in_the_text_is_accepted():
    others = {"covariates": ["temperature"], "models": ["aux"]}
    for code in code_in_the_manual(f"(?:{'|'.join(Config.model_fields)}): "):
        if code in ("ising: b", "pi_prior: [A, B]"):  # the letters stand for numbers
            continue
        device = {"device": "cuda"} if "gpu_partition" in code else {}
        parse_config(NEEDED | others | device | yaml.safe_load(code))


def test_every_command_in_the_manual_takes_its_options():
    commands = typer.main.get_command(app).commands
    for code in code_in_the_manual(r"baypass-scan \w"):
        _, name, *words = code.split()
        known = {option for parameter in commands[name].params for option in parameter.opts}
        if name == "run":
            snakemake_arguments(Path(words[0]), words[1:])
        else:
            assert {word for word in words if word.startswith("--")} <= known, code


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("example").mkdir()
    for name, lines in (("counts.txt", 500), ("positions.tsv", 501), ("populations.tsv", None)):
        text = (REPOSITORY / "example" / name).read_text(encoding="utf-8")
        Path("example", name).write_text("".join(text.splitlines(keepends=True)[:lines]), encoding="utf-8")
    names = {}
    exec("".join(block for page in PAGES for block in blocks_in(page, "python")), names)
    # The first 500 SNPs hold one planted locus, in rows 421 to 428.
    assert 421 <= names["results"].loci["row"][0] <= 428
    assert 421 <= names["table"]["bf_db"].idxmax() + 1 <= 428


def test_the_tutorials_files_hold_the_examples_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    (settings,) = configs_in(REPOSITORY / "docs/tutorial.md")
    inputs = {
        key: settings[key] for key in ("genotypes", "samples", "populations", "covariates", "contrasts")
    }
    imported = Folder(tmp_path).imported(**inputs)
    counts = np.loadtxt("example/counts.txt", dtype=int).reshape(-1, 16, 2)
    assert len(imported.row) == 4_997
    np.testing.assert_array_equal(imported.call_AD, counts[imported.row - 1])
