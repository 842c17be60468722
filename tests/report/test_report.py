"""The report as a whole in Chromium: its text against the result files, its controls, and its layout."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from baypass_core import __version__
from baypass_core.inputs.blocks import Reason
from tests.report import study
from tests.report.browsing import PIXEL, column, downloaded, drawn_in, glyphs
from tests.report.study import drawn, table, write_drawn_findings

LONG_CONTIG, LONG_GENE = "HiC_scaffold_1234_arrow_pilon_unlocalized", "ENSGACG00000012345_like_2_of_3"


def test_the_summary_and_the_tables_give_the_counts_of_the_files(reported, open_report):
    results, page = reported / "results", open_report(reported / "results")
    scan, candidates, loci = (table(results, name) for name in ("scan.tsv.gz", "candidates.tsv", "loci.tsv"))
    passing, name = loci.filter("passes"), study.COVARIATES[0]
    assert re.fullmatch(f"{len(passing)} loc(us|i) at a false discovery rate of 5%", page.inner_text("h1"))
    driven = passing["driver"].drop_nulls().value_counts().cast(pl.String).rows()
    assert name in dict(driven)
    headings = "Covariate or contrast", "Loci that it drives"
    assert set(zip(*(column(page, "drivers", heading) for heading in headings), strict=True)) == set(driven)
    assert f"{len(candidates)} SNPs are candidates" in page.inner_text("header")
    subject, r, axis = re.search(
        r"structure is (.*), with a correlation of (\S+) with (PC\d)", page.inner_text("#checks")
    ).groups()
    headings = "Covariate or contrast", "r with it", "Closest axis"
    assert (subject, r, axis) in zip(*(column(page, "variables", one) for one in headings), strict=True)
    for part in ("Convergence", "Monte Carlo error", "Calibration", "1,200 of 1,200"):
        assert part in page.inner_text("header")
    assert sorted(downloaded(page, "snps")["row"]) == candidates["row"].to_list()

    page.select_option("#snps-test", f"Association with {name}")
    shown, passing = downloaded(page, "snps").sort("row"), scan.filter(scan[f"association_q.{name}"] <= 0.05)
    assert column(page, "tests", "SNPs that pass it")[1] == str(len(passing)) == str(len(shown))
    for own, stored in {
        "bf_db": "bf_db",
        "beta": "beta",
        "cline": "cline",
        "p": "association_p",
        "q": "association_q",
    }.items():
        np.testing.assert_allclose(shown[own], passing.get_column(f"{stored}.{name}"), rtol=1e-5)

    paragraph, references = page.inner_text("#paragraph"), page.locator("#references li").all_inner_texts()
    assert "4,000 null SNPs that were drawn" in paragraph and f"baypass-scan {__version__}" in paragraph
    assert references[0].startswith("Gautier M (2015)") and f"version {__version__}" in references[1]
    assert all(re.search(r" \(\d{4}\)\. ", reference) for reference in references)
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
    expect(page.locator("#frequencies .tip")).to_contain_text(study.POPULATIONS[0])
    assert page.locator("b, u, td i, img:not([alt])").count() == 0
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == 11 and min(widths) > 400


def test_every_button_does_something(crowded, open_report):
    page = open_report(crowded, "#locus=2")
    for plot in ("manhattan", "region", "frequency-map", "map"):

        def width(plot=plot):
            return np.ptp(drawn_in(page, plot)["range"])

        whole, tools = width(), page.locator(f"#{plot} :is(.bk-ClickButton, .bk-OnOffButton)")
        widths = {}
        for tool in tools.all():
            name = tool.get_attribute("title").split(" (")[0]
            if name == "Reset":
                tools.nth(3).press("Enter")  # Zoom In, so that there is something to undo
            before = tool.get_attribute("class"), width()
            tool.press("Enter")  # Bokeh tells clicks apart by their timing, which a busy machine upsets
            widths[name] = width()
            assert (tool.get_attribute("class"), widths[name]) != before, name
        assert len(widths) == 6
        assert widths["Zoom In"] < widths["Zoom Out"] and widths["Reset"] == pytest.approx(whole)

    page.fill("#zoom-to input", "rs1001")
    page.uncheck("#loci [type=checkbox]")
    downloads = []
    page.on("download", downloads.append)
    for summary in page.locator("summary").all():
        summary.click()
    assert page.locator("details:not([open])").count() == 0
    for button in page.locator("main button:not(.dt-paging-button)").all():
        if button.evaluate("(button) => button.getRootNode() !== document"):
            continue  # Bokeh's
        page.evaluate("navigator.clipboard.writeText('')")
        before = page.inner_text("#locus-title"), page.inner_text("#found"), "", len(downloads)
        button.click()
        for _ in range(600):
            copied = page.evaluate("navigator.clipboard.readText()")
            if (page.inner_text("#locus-title"), page.inner_text("#found"), copied, len(downloads)) != before:
                break
            page.wait_for_timeout(100)
        else:
            pytest.fail(f"{button.inner_text()} did nothing")
    assert len(downloads) == 3
    for section in ("loci", "snps"):
        for name, first in (("Next", 11), ("Previous", 1), ("2", 11)):
            page.locator(f"#{section} .dt-paging").get_by_role("link", name=name, exact=True).click()
            expect(page.locator(f"#{section} .dt-info")).to_contain_text(f"{first} to {first + 9} of")


def test_long_names_leave_every_value_whole_and_the_methods_give_every_reason(open_report, tmp_path):
    arrays, dropped = (
        drawn(200, 8, 2, np.random.default_rng(1)),
        {one.name.lower(): 100 + one for one in Reason if one},
    )
    arrays["bf_db"][:20], arrays["xtx"][:20] = 200, 150
    (genes := tmp_path / "genes.bed").write_text(f"{LONG_CONTIG}\t0\t900\t{LONG_GENE}\n")
    prefix = "mean_temperature_of_the_warmest_quarter_"
    write_drawn_findings(tmp_path, arrays, [LONG_CONTIG], prefix=prefix, dropped=dropped, annotation=genes)
    page = open_report(tmp_path)
    assert all(name in page.inner_text("#snps table") for name in (LONG_CONTIG, LONG_GENE, f"{prefix}0"))
    boxes = page.locator("html, .scroll, .dt-layout-table, td")
    for media in ("screen", "print"):
        page.emulate_media(media=media)
        assert boxes.evaluate_all("(all) => all.every((one) => one.scrollWidth <= one.clientWidth + 1)")
    sentence = re.search(r"we removed (.*?)\. [A-Z]", page.inner_text("#paragraph"))[1]
    assert re.findall(r"(1\d\d) [a-z]", sentence) == [str(count) for count in dropped.values()]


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
    cells = page.locator("#snps td.number, #loci td.number").all_inner_texts()
    numbers = [cell.partition("\n")[0] for cell in cells]
    assert any("e−" in number for number in numbers)
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    assert set(filter(None, numbers)) <= set(words(tmp_path / "report.pdf").split())
    figure = words(reported / "results/figures/locus_1.pdf")
    assert "Locus 1" in figure and study.GENE in figure
