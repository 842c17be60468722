"""The report's tables in Chromium: searching, filtering, sorting and downloads, against the result files."""

import polars as pl
from playwright.sync_api import expect
from polars.testing import assert_frame_equal

from baypass_core.stores.store import Store
from tests.report import study
from tests.report.browsing import column, downloaded, limit
from tests.report.crowded import FLOOD, ROOM, TIED
from tests.report.study import table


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
