"""The tables and figures of a real run."""

import pytest

from baypass_core.config.reading import load_config
from baypass_core.findings.findings import Findings
from baypass_core.inputs.study import read_study
from baypass_core.run.steps.findings import write_findings
from baypass_core.stores import store
from tests.report.study import CONTIGS, COVARIATES, GENE, HABITAT, PLANTED, table

PLANTED_POSITIONS = {1 + 100 * index for index in PLANTED}
TESTS = {"xtx": "xtx_q", f"contrast.{HABITAT}": f"contrast_q.{HABITAT}"}
TESTS |= {f"{kind}.{name}": f"{kind}_q.{name}" for kind in ("bf", "cline") for name in COVARIATES}


def test_candidates_are_the_rows_of_the_scan_that_pass(reported):
    scan, candidates = (table(reported / "results", name) for name in ("scan.tsv.gz", "candidates.tsv"))
    passing = scan.filter(scan["overall_q"] <= 0.05)
    passed = [{key for key, q in TESTS.items() if row[q] <= 0.05} for row in passing.to_dicts()]
    assert candidates[scan.columns].equals(passing)
    assert [set(tests.split(",")) for tests in candidates["tests"]] == passed


def test_planted_snps_are_found_and_get_their_gene(reported):
    candidates = table(reported / "results", "candidates.tsv")
    found = candidates.filter(candidates["position"].is_in(PLANTED_POSITIONS), contig=CONTIGS[0])
    assert len(found) >= 10
    assert len(candidates) - len(found) <= 3
    # The apostrophe keeps a spreadsheet from running the name.
    assert set(found["gene"]) == {f"'{GENE}"}
    assert found["gene_distance"].to_list() == [max(position - 30_500, 0) for position in found["position"]]


def test_the_local_score_finds_the_planted_region_in_unsorted_input(reported):
    regions = table(reported / "results", "windows.tsv").filter(
        test=f"bf.{COVARIATES[0]}", method="local_score"
    )
    best = regions.sort("p").row(0, named=True)
    assert (best["contig"], best["genes"]) == (CONTIGS[0], f"'{GENE}")
    assert (best["start"], best["end"]) == pytest.approx((30_001, 31_101), abs=300)
    assert best["snps"] == (best["end"] - best["start"]) / 100 + 1
    assert best["peak_position"] in PLANTED_POSITIONS


def test_figures_are_saved_twice_under_plain_names(reported):
    names = {path.name for path in (reported / "results/figures").glob("[!.]*")}
    stems = {"omega", "pca", "confounding", "xtx_against_bf", "best_hits", "genetic_offset", "manhattan_xtx"}
    stems |= {"manhattan_bf_1_img_src_x_onerror_document_title_1", "manhattan_bf_2_touch_made"}
    stems |= {"manhattan_contrast_1_7_7", "manhattan_contrast_cline_1_7_7"}
    loci = {
        f"locus_{locus}.pdf" for locus in table(reported / "results", "loci.tsv").filter("passes")["locus"]
    }
    assert names == loci | {f"{stem}.{ending}" for stem in stems for ending in ("png", "pdf")}
    assert not list(reported.rglob("made"))


def test_without_positions_or_candidates_the_tables_have_headers_and_the_report_says_so(
    reported, tmp_path, monkeypatch, open_report
):
    monkeypatch.chdir(reported)
    scan, counts, fitted = (store.Store(f"results/{name}.zarr") for name in ("scan", "counts", "fit"))
    with store.create(tmp_path / "scan.zarr", scan.attrs) as writer:
        writer.write(scan.read(set(scan) - {"variant_contig", "variant_position", "contig_id"}))
    changes = {"fdr": 1e-200, "annotation": None, "future_covariates": None, "sampler": "paper"}
    config = load_config(reported / "config.yaml").model_copy(update=changes)
    scan = store.Store(tmp_path / "scan.zarr")
    write_findings(tmp_path, Findings(scan, counts, fitted, read_study(config), config))
    for name in ("candidates.tsv", "windows.tsv"):
        header = (reported / "results" / name).read_text("utf-8").splitlines()[0]
        assert (tmp_path / name).read_text("utf-8") == f"{header}\n"
    page = open_report(tmp_path)
    assert page.inner_text("h1").startswith("No loci")
    assert "These come closest. Regions need the SNPs' positions" in page.inner_text("#loci")
    for section in ("#loci", "#snps"):
        assert page.locator(f"{section} td:first-child .aside").all_inner_texts() == ["not significant"] * 10
    # The paper's sampler looks for no patterns, so the page must not say that it found none.
    assert page.locator("#patterns").count() == 0
    assert "No pattern was found" in (reported / "results/report.html").read_text("utf-8")
    assert page.inner_text("#verdict") == "Not significant"
    assert page.is_hidden("#region") and page.is_visible("#frequencies canvas")
