"""The report as a reader uses it, in Chromium, against the result files."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from polars.testing import assert_frame_equal

from baypass_core import __version__
from baypass_core.inputs.blocks import Reason
from baypass_core.report import excerpt
from baypass_core.stores.store import Store
from tests.model.test_replicates import TABLE, experiment
from tests.report import study
from tests.report.study import drawn, table, write_drawn_findings
from tests.run import studies

CONTIGS = ["chr1", "chr10", "NC_052499.1", "NC_052500.1"]
FLOOD, ROOM = 120, 150
LONG_CONTIG, LONG_GENE = "HiC_scaffold_1234_arrow_pilon_unlocalized", "ENSGACG00000012345_like_2_of_3"
TIED = [502, 1_502, 2_502]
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
    page.wait_for_timeout(110)  # Chromium drops the eleventh download within a second
    with page.expect_download() as download:
        page.click(f"#{section} .download")
    path = download.value.path()
    return table(path.parent, path.name)


def pixel(page, plot, x, y):
    # The page scrolls to a locus once it is drawn.
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    page.locator(f"#{plot}").scroll_into_view_if_needed()
    return page.evaluate(PIXEL, [plot, x, y])


def zoom_to(page, text):
    page.fill("#zoom-to input", text)
    page.press("#zoom-to input", "Enter")
    return drawn_in(page, "manhattan")["range"]


def limit(page, name):
    return page.locator("#snps").get_by_label(name, exact=True)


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
    arrays["cline"] = arrays["beta"].copy()
    # These have the smallest p that there is, and their XtX is in the opposite order to their rows.
    arrays["xtx"][TIED] = 1e5 * np.arange(1, 4)
    genes = {"sox1": 100_101, "sox10": 3_301, "sox14": 16_501}
    (folder / "genes.bed").write_text(
        "".join(f"chr10\t{at - 1}\t{at}\t{name}\n" for name, at in genes.items())
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(excerpt, "LISTED_SNPS", ROOM)
        write_drawn_findings(folder, arrays, CONTIGS, annotation=folder / "genes.bed")
    return folder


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


def test_a_locus_shows_its_region_and_its_leads_frequencies_on_a_map(reported, open_report):
    results = reported / "results"
    page, lead = open_report(results), table(results, "loci.tsv").row(0, named=True)
    counts = np.loadtxt(reported / "counts.txt")[lead["row"] - 1].reshape(-1, 2)
    [dots], [sites] = glyphs(page, "frequencies", "Scatter"), glyphs(page, "frequency-map", "Scatter")
    assert dots["x"] == table(reported, "populations.tsv")[study.COVARIATES[0]].to_list()
    assert dots["y"] == sites["value"][::-1] == pytest.approx(counts[:, 0] / counts.sum(axis=1))
    # The map is not cut at the date line.
    assert sites["x"][::-1] == [178, 179, 181, 182] * 2
    [coast] = glyphs(page, "frequency-map", "Line")
    shores = np.array(coast["x"], float)
    assert 90 < np.nanmin(shores) < 178 < 182 < np.nanmax(shores) < 270
    assert np.nanmax(np.abs(np.diff(shores))) < 5
    facts = page.inner_text("#locus")
    assert f"The first allele rises with {study.COVARIATES[0]}, by {lead['effect']:.3f} per SD" in facts
    assert f"{lead['driver']}, with a probability of {lead['driver_probability']:.3f}" in facts
    assert f"Credible set\n{lead['credible_snps']} SNP" in facts and f"Genes\n{study.GENE}" in facts
    [line] = glyphs(page, "frequencies", "Line")
    slope = np.diff(line["y"]) / np.diff(line["x"]) * np.std(dots["x"], ddof=1)
    assert slope.item() == pytest.approx(lead["effect"], rel=1e-4)
    assert f"Without {lead['driver_loo_population'].removeprefix(chr(39))}" in facts

    points = glyphs(page, "region", "Scatter")[0]
    near = table(results, "scan.tsv.gz").filter(
        pl.col("position").is_between(lead["start"] - 20_000, lead["end"] + 20_000), contig=lead["contig"]
    )
    p = near.select(pl.col(r"^(xtx|association|contrast|contrast_cline)_p(\..*)?$")).to_numpy()
    np.testing.assert_allclose(np.sort(points["y"]), np.sort(-np.log10(p), axis=None), atol=0.0051)

    offsets = table(results, "genetic_offset.tsv")["offset"].to_numpy()
    page.select_option("#map-layer", "Genetic offset: future")
    np.testing.assert_allclose(glyphs(page, "map", "Scatter")[0]["value"][::-1], offsets, rtol=1e-5)
    page.select_option("#map-layer", f"{study.HABITAT} (contrast)")
    groups = page.locator("#map-legend > span").all_inner_texts()
    shown = [groups[int(value)] for value in glyphs(page, "map", "Scatter")[0]["value"][::-1]]
    assert shown == table(reported, "populations.tsv")[study.HABITAT].to_list()


def test_a_peak_names_itself_and_opens_its_locus_whose_link_can_be_shared(crowded, open_report):
    page, loci = open_report(crowded), table(crowded, "loci.tsv")
    assert drawn_in(page, "manhattan")["ticks"] == CONTIGS
    page.select_option("#manhattan-test", "Association with bio1")
    start, end = zoom_to(page, "chr10:90-110kb")
    assert end - start == 20_000
    page.locator("#manhattan").scroll_into_view_if_needed()
    points = glyphs(page, "manhattan", "Scatter")[0]
    y, x = max((y, x) for x, y in zip(points["x"], points["y"], strict=True) if start < x < end)
    at = page.evaluate(PIXEL, ["manhattan", x, y])
    page.mouse.move(*at)
    expect(page.locator("#manhattan .tip")).to_contain_text("rs1001chr10:100,101")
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


def test_a_name_at_the_edge_of_a_plot_is_whole(crowded, open_report):
    page, lead = open_report(crowded), table(crowded, "loci.tsv").row(0, named=True)
    start, _ = zoom_to(page, f"{lead['contig']}:{lead['position'] - 1}-{lead['position'] + 5_000}")
    names = glyphs(page, "manhattan", "Text")[0]
    left, middle = (pixel(page, "manhattan", x, 0)[0] for x in (start, names["x"][0]))
    # Its characters are 5 to 8 pixels wide.
    assert 2.5 <= (middle - left) / len(names["text"][0]) <= 4


def test_the_table_of_snps_searches_filters_sorts_and_gives_every_test_room(crowded, open_report):
    page = open_report(crowded)
    everything = downloaded(page, "snps")
    searches = {
        "chr1": pl.col("contig") == "chr1",
        "CHR10:100,101-200000": (pl.col("contig") == "chr10")
        & pl.col("position").is_between(100_101, 200_000),
        "chr10:0.1Mb - .2Mb": (pl.col("contig") == "chr10") & pl.col("position").is_between(100_000, 200_000),
        "rs2002": pl.col("row") == 2_003,
        "SOX1": pl.col("gene") == "sox1",
        "sox": pl.col("gene").is_in(["sox1", "sox10", "sox14"]),
    }
    for text, fits in searches.items():
        page.fill("#snps [type=search]", text)
        assert 0 < len(expected := everything.filter(fits)["row"]) < len(everything)
        assert downloaded(page, "snps")["row"].equals(expected)
    assert {"sox1", "sox10", "sox14"} <= set(everything["gene"])
    page.fill("#snps [type=search]", "chr1:1.6-1.7")
    expect(page.locator("#snps output.caution")).to_contain_text("cannot be read")
    page.fill("#snps [type=search]", "")

    page.select_option("#snps-test", "Differentiation (XtX)")
    tied = downloaded(page, "snps").head(3)
    assert tied["p"].n_unique() == 1 and tied["row"].to_list() == [snp + 1 for snp in TIED[::-1]]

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
    passing = (Store(crowded / "scan.zarr")["association_q"][:, 0] <= 0.05).sum()
    assert f"Of the {passing} SNPs that pass, this table has room for {len(shown)}" in page.inner_text(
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


def test_filtered_rows_are_those_of_the_result_files(reported, open_report):
    results, page = reported / "results", open_report(reported / "results")
    candidates, loci = table(results, "candidates.tsv"), table(results, "loci.tsv")
    strongest = candidates.select(
        "row", "xtx", p="overall_p", bf_db=pl.max_horizontal(pl.col(r"^bf_db\..*$"))
    )
    strongest = strongest.with_columns(contrast=candidates.get_column(f"contrast.{study.HABITAT}"))
    assert_frame_equal(downloaded(page, "snps")[strongest.columns].sort("row"), strongest, rel_tol=1e-5)

    page.click("#snps summary")
    xtx, bf = (round(strongest[name].quantile(0.3), 1) for name in ("xtx", "bf_db"))
    limit(page, "XtX at least").fill(str(xtx))
    limit(page, "Bayes factor (dB) at least").fill(str(bf))
    expected = strongest.filter(pl.col("xtx") >= xtx, pl.col("bf_db") >= bf)["row"].to_list()
    assert 0 < len(expected) < len(candidates)
    assert sorted(downloaded(page, "snps")["row"]) == expected

    # The filters outlive another test, being folded away and printing, and are said all the while.
    page.select_option("#snps-test", "Differentiation (XtX)")
    page.click("#snps summary")
    page.emulate_media(media="print")
    assert f"XtX at least {xtx:g}; Bayes factor (dB) at least {bf:g}" in page.inner_text("#snps")
    page.emulate_media(media="screen")
    page.select_option("#snps-test", "All tests as one")
    assert sorted(downloaded(page, "snps")["row"]) == expected

    page.uncheck("#loci [type=checkbox]")
    page.click("#loci summary")
    page.locator("#loci").get_by_label("p at most", exact=True).fill("5%")
    expected = loci.filter(pl.col("overall_p") <= 0.05)
    assert loci["passes"].sum() < len(expected) < len(loci)
    assert_frame_equal(downloaded(page, "loci"), expected, rel_tol=1e-5, check_dtypes=False)

    # A number is read as it was meant, or said to be unreadable.
    page.click("#snps summary")
    readings = {"1.1e−10": "1.1e−10", "10^-10": "1e−10", "2 × 10⁻⁸": "2e−8", "−3": "−3", "1,200": "1200"}
    for text, meant in readings.items():
        limit(page, "p at most").fill(text)
        assert page.inner_text("#snps .active").endswith(f"; p at most {meant}.")
    for text in ("0,05", "0,001", "1e", "small"):
        limit(page, "p at most").fill(text)
        assert "p at most" not in page.inner_text("#snps .active")
        assert f"“{text}” is not applied" in page.inner_text("#snps output.caution")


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


def test_the_address_and_the_search_never_show_something_else_in_silence(crowded, open_report):
    page = open_report(crowded, "#locus=999")
    assert "no locus 999" in page.inner_text("#not-found")
    page.click("#next")
    expect(page.locator("#not-found")).to_be_empty()
    page.click("nav >> text=Map")
    page.reload()
    page.wait_for_selector("body[aria-busy=false]")
    assert page.inner_text("#locus-title").startswith("Locus 2:")
    expect(page.locator("#geography")).to_be_in_viewport()

    start, end = zoom_to(page, "rs2002")
    assert glyphs(page, "manhattan", "Scatter")[1]["x"] == [(start + end) / 2]
    page.click("#found a")
    expect(page.locator("#locus-title")).to_have_text("SNP rs2002")

    # Text, plot and map speak of one allele, even if it falls.
    page.goto(f"{page.url.partition('#')[0]}#snp=1002")
    expect(page.locator("#facts")).to_contain_text("A falls with bio1")
    assert page.inner_text("#frequency-map-title") == "Frequency of A"
    [line] = glyphs(page, "frequencies", "Line")
    assert line["y"][0] > line["y"][1]

    # Among points that overlap, a click opens the one that hovering names.
    zoom_to(page, "")
    points = glyphs(page, "manhattan", "Scatter")[0]
    for index, delay in ((0, 0), (1_000, 0), (3_000, 500)):
        at = pixel(page, "manhattan", points["x"][index], points["y"][index] + 1)
        page.mouse.move(*at)
        named = page.locator("#manhattan .tip div").first.inner_text()
        page.mouse.click(*at, delay=delay)
        expect(page.locator("#facts dd").nth(1)).to_have_text(named)


def test_a_finger_names_a_population_and_zooms(crowded, open_report):
    page = open_report(crowded, width=390)
    [sites] = glyphs(page, "map", "Scatter")
    page.touchscreen.tap(*pixel(page, "map", sites["x"][-1], sites["y"][-1]))
    expect(page.locator("#map .tip")).to_contain_text("pop0")

    start, end = drawn_in(page, "manhattan")["range"]
    (left, y), (right, _) = (
        pixel(page, "manhattan", start + share * (end - start), 9) for share in (0.2, 0.7)
    )
    finger = page.context.new_cdp_session(page)
    for index, x in enumerate(np.linspace(left, right, 8)):
        kind = "touchMove" if index else "touchStart"
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(
        f"(wide) => ({SHOWN})('manhattan').range.reduce((a, b) => b - a) < wide", arg=0.6 * (end - start)
    )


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


def test_an_experiment_shows_each_line_from_the_founder(tmp_path, open_report):
    counts = experiment(300, snps=1_000)[0]
    np.savetxt(tmp_path / "counts.txt", counts.reshape(len(counts), -1), fmt="%d")
    pl.DataFrame(TABLE).write_csv(tmp_path / "populations.tsv", separator="\t")
    studies.configure(tmp_path, covariates=["generation"], replicates="line", positions=None, contrasts=None)
    studies.run(tmp_path)
    page, lead = open_report(tmp_path / "results"), table(tmp_path / "results", "loci.tsv")["row"][0]
    frequencies = counts[lead - 1, :, 0] / 200
    lines = glyphs(page, "frequencies", "Line")
    assert [line["x"] for line in lines] == [[0, 10, 20, 40]] * 3
    np.testing.assert_allclose(
        [line["y"] for line in lines], frequencies[[[0, 1, 2, 3], [0, 4, 5, 6], [0, 7, 8, 9]]]
    )
    text = page.inner_text("body")
    assert "moves the same way in 3 of 3" in text and "taken to have diverged independently" in text
    assert "each replicate left out" in text and "one population" not in text
