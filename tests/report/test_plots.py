"""The report's plots and maps in Chromium: what they draw, and where pointing and zooming lead."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.model.test_replicates import TABLE, experiment
from tests.report import study
from tests.report.browsing import PIXEL, SHOWN, drawn_in, glyphs, pixel, zoom_to
from tests.report.crowded import CONTIGS
from tests.report.study import table
from tests.run import studies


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
