"""The report as a reader uses it, in Chromium, against the result files."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from baypass_core import __version__
from baypass_core.report import excerpt
from tests.report import study
from tests.report.study import drawn, table, write_drawn_findings

CONTIGS = ["chr1", "chr10", "NC_052499.1", "NC_052500.1"]
FLOOD, ROOM = 120, 150
expect.set_options(timeout=60_000)

# Where a point of a plot lies in the window, and what the plot shows.
VIEW = "(id) => Bokeh.index.roots.find((view) => view.el.parentElement?.id === id)"
PIXEL = f"""([id, x, y]) => {{
  const {{ el, frame }} = ({VIEW})(id), corner = el.getBoundingClientRect();
  return [corner.left + frame.x_scale.compute(x), corner.top + frame.y_scale.compute(y)];
}}"""
SHOWN = f"""(id) => {{
  const {{ x_range, renderers, below }} = ({VIEW})(id).model;
  return {{
    range: [x_range.start, x_range.end],
    ticks: [...(below[0].major_label_overrides.values?.() ?? [])].map((label) => label.text),
    glyphs: renderers.map(({{ glyph, data_source }}) => ({{ type: glyph.type, ...data_source.data }})),
  }};
}}"""


def drawn_in(page, plot):
    expect(page.locator(f"#{plot}")).to_have_attribute("aria-busy", "false")
    return page.evaluate(SHOWN, plot)


def glyphs(page, plot, kind):
    return [glyph for glyph in drawn_in(page, plot)["glyphs"] if glyph["type"] == kind]


def downloaded(page, section):
    with page.expect_download() as download:
        page.click(f"#{section} .download")
    path = download.value.path()
    return table(path.parent, path.name)


def column(page, section, heading):
    index = page.locator(f"#{section} th").all_inner_texts().index(heading)
    return page.locator(f"#{section} td:nth-child({index + 1})").all_text_contents()


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """One covariate has more hits than the table has room for. Another has three weaker ones."""
    folder, arrays = tmp_path_factory.mktemp("crowded"), drawn(4_000, 8, 2, np.random.default_rng(1))
    arrays["bf_db"][: 33 * FLOOD : 33, 0] = 200 + np.arange(FLOOD)
    arrays["sample_maf"][: 33 * FLOOD : 33] = 0.4  # a rare allele cannot have such evidence
    arrays["bf_db"][[1_001, 2_002, 3_003], 1] = 90
    arrays["beta"][1_001, 1] = -0.2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(excerpt, "LISTED_SNPS", ROOM)
        write_drawn_findings(folder, arrays, CONTIGS)
    return folder


def test_the_summary_and_the_tables_give_the_counts_of_the_files(reported, open_report):
    results, page = reported / "results", open_report(reported / "results")
    scan, candidates, loci = (table(results, name) for name in ("scan.tsv.gz", "candidates.tsv", "loci.tsv"))
    assert page.title() == f"Genome scan: {len(candidates)} candidate SNPs"
    assert page.inner_text("h1").startswith(f"{len(candidates)} candidate SNPs in {loci['passes'].sum()} loc")
    for part in ("Convergence", "Monte Carlo error", "Calibration", "1,200 of 1,200"):
        assert part in page.inner_text("header")
    assert downloaded(page, "loci")["locus"].equals(loci.filter("passes")["locus"])
    assert sorted(downloaded(page, "snps")["row"]) == candidates["row"].to_list()

    name = study.COVARIATES[0]
    page.select_option("#snps-test", f"Association with {name}")
    shown, passing = downloaded(page, "snps").sort("row"), scan.filter(scan[f"bf_q.{name}"] <= 0.05)
    assert column(page, "tests", "SNPs that pass it alone")[1] == str(len(passing)) == str(len(shown))
    for own, stored in {"bf_db": "bf_db", "beta": "beta", "p": "bf_p", "q": "bf_q"}.items():
        np.testing.assert_allclose(shown[own], passing.get_column(f"{stored}.{name}"), rtol=1e-5)

    paragraph, references = page.inner_text("#paragraph"), page.locator("#references li").all_inner_texts()
    assert "4,000 null SNPs, drawn" in paragraph and f"baypass-scan {__version__}" in paragraph
    assert references[0].startswith("Gautier M (2015)") and f"version {__version__}" in references[1]
    with page.expect_download() as download:
        page.click("#save-bibtex")
    bibtex = download.value.path().read_text("utf-8")
    dois = re.findall(r"doi = \{(.*)\}", bibtex)
    assert dois == re.findall(r"doi:(\S+)", "\n".join(references))
    assert len(dois) == len(references) - 1 == len(re.findall(r"[a-z.] (?:19|20)\d\d\)", paragraph))
    assert bibtex.count("{") == bibtex.count("}") and f"version {__version__}" in bibtex


def test_names_stay_text_in_the_page_its_plots_and_its_downloads(reported, open_report):
    page = open_report(reported / "results")
    assert page.title().startswith("Genome scan")
    for name in [*study.POPULATIONS, *study.COVARIATES, study.HABITAT, study.CONTIGS[0], study.GENE]:
        assert name in page.inner_text("body")
    assert f"or where {study.HABITAT} is <u>dry." in page.inner_text("#snps")
    assert set(drawn_in(page, "manhattan")["ticks"]) == set(study.CONTIGS)
    assert study.GENE in glyphs(page, "region", "Text")[0]["text"]
    assert f"'{study.GENE}" in downloaded(page, "snps")["gene"]

    page.locator("#frequencies").scroll_into_view_if_needed()
    [dots] = glyphs(page, "frequencies", "Scatter")
    page.mouse.move(*page.evaluate(PIXEL, ["frequencies", dots["x"][0], dots["y"][0]]))
    expect(page.locator(".bk-tooltip-content")).to_contain_text(study.POPULATIONS[0])
    assert page.locator("b, u, td i, img:not([alt])").count() == 0
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == 10 and min(widths) > 400


def test_a_locus_shows_its_region_and_its_leads_frequencies_on_a_map(reported, open_report):
    results = reported / "results"
    page, lead = open_report(results), table(results, "loci.tsv").row(0, named=True)
    counts = np.loadtxt(reported / "counts.txt")[lead["row"] - 1].reshape(-1, 2)
    [dots], [sites] = glyphs(page, "frequencies", "Scatter"), glyphs(page, "frequency-map", "Scatter")
    assert dots["x"] == table(reported, "populations.tsv")[study.COVARIATES[0]].to_list()
    assert dots["y"] == sites["value"][::-1] == pytest.approx(counts[:, 0] / counts.sum(axis=1))
    # The map is not cut at the date line.
    assert sites["x"][::-1] == [178, 179, 181, 182] * 2
    facts = page.inner_text("#facts")
    assert f"The first allele rises with {study.COVARIATES[0]}" in facts
    assert f"without {lead['loo_population'].removeprefix(chr(39))}" in facts

    points = glyphs(page, "region", "Scatter")[0]
    near = table(results, "scan.tsv.gz").filter(
        pl.col("position").is_between(lead["start"] - 20_000, lead["end"] + 20_000), contig=lead["contig"]
    )
    p = near.select(pl.col(r"^(xtx|bf|contrast)_p(\..*)?$")).to_numpy()
    np.testing.assert_allclose(np.sort(points["y"]), np.sort(-np.log10(p), axis=None), atol=0.0051)

    offsets = table(results, "genetic_offset.tsv")["offset"].to_numpy()
    page.select_option("#map-layer", "Genetic offset: future")
    np.testing.assert_allclose(glyphs(page, "map", "Scatter")[0]["value"][::-1], offsets, rtol=1e-5)


def test_a_peak_names_itself_and_opens_its_locus_whose_link_can_be_shared(crowded, open_report):
    page, loci = open_report(crowded), table(crowded, "loci.tsv")
    assert drawn_in(page, "manhattan")["ticks"] == CONTIGS
    page.select_option("#manhattan-test", "Association with bio1")
    page.fill("#zoom-to input", "chr10:90,000-110,000")
    page.press("#zoom-to input", "Enter")
    start, end = drawn_in(page, "manhattan")["range"]
    assert end - start == 20_000
    page.locator("#manhattan").scroll_into_view_if_needed()
    points = glyphs(page, "manhattan", "Scatter")[0]
    y, x = max((y, x) for x, y in zip(points["x"], points["y"], strict=True) if start < x < end)
    at = page.evaluate(PIXEL, ["manhattan", x, y])
    page.mouse.move(*at)
    expect(page.locator(".bk-tooltip-content")).to_contain_text("rs1001chr10:100,101")
    page.mouse.click(*at)
    locus = loci.filter(pl.col("start") <= 100_101, pl.col("end") >= 100_101, contig="chr10")["locus"].item()
    expect(page.locator("#locus-title")).to_contain_text(f"Locus {locus}: chr10:")

    page.click("#share")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link.endswith(f"alone.html#locus={locus}")
    other = open_report(crowded, link[link.index("#") :])
    assert other.inner_text("#locus") == page.inner_text("#locus")
    expect(other.locator("#locus-title")).to_be_in_viewport()

    page.bring_to_front()
    page.locator("#manhattan").scroll_into_view_if_needed()
    page.mouse.move(*page.evaluate(PIXEL, ["manhattan", start + 5_000, 2]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(PIXEL, ["manhattan", start + 10_000, 3]), steps=3)
    page.mouse.up()
    assert drawn_in(page, "manhattan")["range"] == pytest.approx([start + 5_000, start + 10_000], abs=100)


def test_the_table_of_snps_searches_filters_sorts_and_gives_every_test_room(crowded, open_report):
    page = open_report(crowded)
    everything = downloaded(page, "snps")
    searches = {
        "chr1": pl.col("contig") == "chr1",
        "CHR10:100,101-200000": (pl.col("contig") == "chr10")
        & pl.col("position").is_between(100_101, 200_000),
        "rs2002": pl.col("row") == 2_003,
    }
    for text, fits in searches.items():
        page.fill("#snps [type=search]", text)
        assert 0 < len(expected := everything.filter(fits)["row"]) < len(everything)
        assert downloaded(page, "snps")["row"].equals(expected)
    page.fill("#snps [type=search]", "")

    page.select_option("#snps-test", "Association with bio1")
    shown = downloaded(page, "snps").sort("row")
    assert shown["row", "alleles", "rising_allele"].rows() == [
        (1_002, "A/G", "G"),
        (2_003, "A/G", "A"),
        (3_004, "A/G", "A"),
    ]
    page.select_option("#snps-test", "Association with bio0")
    shown = downloaded(page, "snps")
    assert ROOM / 4 <= len(shown) < FLOOD
    assert f"Of the {FLOOD} SNPs that pass, this table has room for {len(shown)}" in page.inner_text(
        "#snps-count"
    )

    page.click("#snps summary")
    page.get_by_label("Bayes factor (dB) at least").fill("300")
    page.get_by_label("Bayes factor (dB) at most").fill("311")
    assert sorted(downloaded(page, "snps")["bf_db"]) == list(range(300, 312))
    for descending in (False, True):
        page.locator("#snps th", has_text="β (per SD)").click()
        betas = [
            f"{beta:.3f}"
            for beta in shown.filter(pl.col("bf_db").is_between(300, 311))["beta"].sort(descending=descending)
        ]
        expect(page.locator("#snps tbody tr").first).to_contain_text(betas[0])
        assert column(page, "snps", "β (per SD)") == betas[:10]
        assert len(set(betas[:10])) > 5


def test_a_narrow_window_and_the_keyboard_reach_everything(crowded, open_report):
    page = open_report(crowded, width=390)
    page.evaluate("for (const details of document.querySelectorAll('#loci details')) details.open = true")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    controls = "main :is(a, button:enabled:not(.disabled), input, select, summary, th [role=button])"
    page.evaluate("addEventListener('focusin', ({ target }) => (target.dataset.reached = ''))")
    page.focus("#manhattan-test")
    while not page.evaluate("Boolean(document.activeElement.closest('#snps'))"):
        page.keyboard.press("Tab")
    missed = f":is(#zoom-to, #locus, #loci) :is({controls}):not([data-reached]):visible"
    assert page.locator(missed).all_inner_texts() == []

    page.locator("#loci th [role=button]").first.focus()
    for _ in range(2):
        page.keyboard.press("Enter")
    last = table(crowded, "loci.tsv").filter("passes")["locus"].max()
    expect(page.locator("#loci td a").first).to_have_text(str(last))
    page.locator("#loci td a").first.press("Enter")
    expect(page.locator("#locus-title")).to_be_focused()
    expect(page.locator("#locus-title")).to_contain_text(f"Locus {last}:")


def test_print_and_the_figure_of_a_locus_keep_every_value_whole(reported, open_report, tmp_path):
    pdftotext = shutil.which("pdftotext") or pytest.skip("needs pdftotext")

    def words(pdf):
        return subprocess.run(
            [pdftotext, "-layout", pdf, "-"], capture_output=True, check=True, text=True
        ).stdout

    page = open_report(reported / "results")
    page.select_option("#snps .dt-length select", "25")
    numbers = page.locator("#snps td.number, #loci td.number").all_inner_texts()
    assert any("e−" in number for number in numbers)
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    assert set(filter(None, numbers)) <= set(words(tmp_path / "report.pdf").split())
    figure = words(reported / "results/figures/locus_1.pdf")
    assert "Locus 1" in figure and study.GENE in figure
