import shutil

import numpy as np
import polars as pl
import pytest
import yaml
from playwright.sync_api import sync_playwright

from baypass_core.model.simulate import simulate
from tests.report.crowded import write_crowded
from tests.report.study import CONTIGS, COVARIATES, GENE, HABITAT, PLANTED, POPULATIONS, SNPS
from tests.run.studies import run


@pytest.fixture(scope="session")
def reported(made_once):
    """A folder with one real run of a study whose every name means something to HTML, TeX or a shell."""
    return made_once("reported", run_study)


@pytest.fixture(scope="session")
def crowded(made_once):
    return made_once("crowded", write_crowded)


def run_study(folder):
    rng = np.random.default_rng(1)
    covariates = np.array([[1, 9, 2, 7, 4, 12, 3, 10], [3, 1, 4, np.nan, 5, 9, 2, 6]])
    beta = np.zeros((SNPS, 2))
    beta[PLANTED, 0] = 0.25
    omega = 0.02 * np.eye(8) + 0.03 * np.kron(np.eye(2), np.ones((4, 4)))
    counts = simulate(SNPS, omega=omega, pi_prior=(8, 8), depths=80, covariates=covariates, beta=beta).counts
    # The input is in no order, so regions must sort it.
    shuffled = rng.permutation(SNPS)
    np.savetxt(folder / "counts.txt", counts[shuffled].reshape(SNPS, -1), fmt="%d")
    (folder / "positions.tsv").write_text(
        "".join(f"{CONTIGS[i // 600]}\t{1 + i % 600 * 100}\n" for i in shuffled)
    )
    (folder / "genes.bed").write_text(
        f"{CONTIGS[0]}\t30000\t30500\t{GENE}\n{CONTIGS[0]}\t50000\t51000\tfar\n"
    )
    for name, values in (("populations", covariates), ("future", covariates + np.arange(8))):
        table = {"population": POPULATIONS, HABITAT: ["<u>dry", "$wet$"] * 2 + ["$wet$", "<u>dry"] * 2}
        table |= dict(zip(COVARIATES, values, strict=True))
        table |= {"Latitude": np.arange(8) - 20, "Longitude": [178, 179, -179, -178] * 2}
        pl.DataFrame(table, nan_to_null=True).write_csv(
            folder / f"{name}.tsv", separator="\t", null_value="NA"
        )
    settings = {"genotypes": "counts.txt", "populations": "populations.tsv", "positions": "positions.tsv"}
    settings |= {"annotation": "genes.bed", "future_covariates": "future.tsv", "null_snps": 4_000}
    settings |= {"covariates": COVARIATES, "contrasts": [HABITAT], "all_figures": True}
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    run(folder)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a folder's report, offline and alone. Any error or request of the page fails the test."""
    permissions, problems = ["clipboard-read", "clipboard-write"], []
    context = browser.new_context(offline=True, permissions=permissions, has_touch=True)
    context.set_default_timeout(120_000)
    context.on("weberror", lambda error: problems.append(error.error.message))
    context.on("console", lambda message: message.type == "error" and problems.append(message.text[:300]))
    alone = tmp_path / "alone.html"
    own = (alone.as_uri(), "data:", "blob:")
    context.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))

    def opened(folder, address="", width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(shutil.copy(folder / "report.html", alone).as_uri() + address)
        page.wait_for_selector("body[aria-busy=false]")
        return page

    yield opened
    context.close()
    assert problems == []
