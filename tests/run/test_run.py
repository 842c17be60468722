"""Whole runs on this machine."""

import hashlib
import json
import os
import re
import shutil
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xarray as xr

import baypass_core
from baypass_core.cli.commands import snakemake_arguments
from baypass_core.errors import InputError
from tests.run import studies
from tests.run.studies import REPOSITORY, call, chunks, clone, digits, run, table

COLUMNS = [
    *("row", "contig", "position", "ref", "alt", "pi", "xtx", "xtx_mcse", "xtx_p", "xtx_q", "xtx_st"),
    *(f"{name}.temperature" for name in ("bf_db", "bf_mcse", "beta", "beta_sd", "bf_p", "bf_q")),
    *(f"{name}.ecotype" for name in ("contrast", "contrast_p", "contrast_q", "c2_st")),
    *("id", "pattern", "pattern_p", "pattern_q", "overall_p", "overall_q", "fst", "minor_copies"),
    *(f"{name}.temperature" for name in ("cline", "cline_p", "cline_q", "association_p", "association_q")),
    *(f"contrast_cline{ending}.ecotype" for ending in ("", "_p", "_q")),
]


def test_one_row_per_kept_snp(finished):
    scan = table(finished)
    assert scan.columns == COLUMNS
    assert scan["row"].to_list() == [row for row in range(1, studies.SNPS + 1) if row != 3]
    assert scan.row(-1)[:5] == (600, "chr1", 9951, None, None)
    # These SNPs have no pattern.
    absent = ["pattern", "pattern_p", "pattern_q"]
    assert scan[absent].null_count().row(0) == (len(scan),) * 3
    assert np.isfinite(scan.drop("contig", "ref", "alt", "id", *absent).to_numpy()).all()
    best = scan.top_k(len(studies.PLANTED), by="bf_db.temperature")["row"] - 1
    assert len(set(best) & set(studies.PLANTED)) >= 3


def test_the_workflow_gives_the_digits_of_the_python_api(finished):
    counts, scan = (xr.open_zarr(finished / "results" / name).load() for name in ("counts.zarr", "scan.zarr"))
    fitted = baypass_core.fit(counts.call_AD.values)
    np.testing.assert_allclose(scan.omega, fitted.omega, rtol=1e-9)
    direct = baypass_core.scan(
        counts.call_AD.values,
        omega=scan.omega.values,
        pi_prior=scan.pi_prior.values,
        covariates=[studies.TEMPERATURE],
        rows=counts.row.values,
    )
    for name in ("pi", "xtx", "frequency", "bf_db", "beta"):
        np.testing.assert_array_equal(scan[name], studies.as_stored(direct[name]))
    np.testing.assert_allclose(table(finished)["bf_db.temperature"], scan.bf_db[:, 0], rtol=5.01e-4)
    np.testing.assert_array_equal(table(finished)["xtx"].cast(pl.Float32), direct.xtx)


def test_omega_is_labelled(finished):
    omega = pl.read_csv(finished / "results/omega.tsv", separator="\t")
    names = ["Ås", "007", "'=cmd()", "d e", "f", "g"]
    assert omega.columns == ["population", *names]
    assert omega["population"].to_list() == names
    np.testing.assert_allclose(omega.drop("population").to_numpy(), studies.OMEGA, atol=0.03)


def test_results_say_where_they_come_from(finished):
    checksum = hashlib.sha256((finished / "counts.txt").read_bytes()).hexdigest()
    stores = [xr.open_zarr(path).attrs for path in sorted((finished / "results").glob("*.zarr"))]
    record = json.loads((finished / "results/provenance.json").read_text())
    assert len(stores) == 3
    for attrs in (*stores, record):
        assert (attrs["version"], attrs["inputs"]["counts.txt"]) == (baypass_core.__version__, checksum)
    for attrs in (stores[-1], record):
        assert (attrs["seed"], attrs["config"]["beta_range"]) == (1, [-0.3, 0.3])


def test_the_terminal_tells_the_story(finished):
    terminal = (finished / "terminal.txt").read_text()
    assert "Imported 599 SNPs; dropped 1 monomorphic" in terminal
    assert re.search(r"3 of 3 chunks to scan. The whole run takes roughly \d+ s of CPU time", terminal)
    assert "Start with results/report.html" in terminal
    assert "Warning" not in terminal
    assert "Counts are taken to be chromosomes" in terminal
    assert re.search(
        r"Loci at a false discovery rate of 5%: \d+. Candidate SNPs: \d+. .*small panel", terminal
    )
    assert (
        sum(not re.search("sweeps|Scanning|Compiling|under way", line) for line in terminal.splitlines())
        <= 10
    )
    assert "merge: it has not been made" in studies.snakemake_log(finished)
    for name in ("report.html", "candidates.tsv", "windows.tsv", "baypass/summary_pi_xtx.out"):
        assert (finished / "results" / name).stat().st_size


def test_a_second_run_has_nothing_to_do(finished):
    assert "Nothing to be done" in run(finished, "--dry-run")


def test_a_dry_run_says_what_would_run_and_why_and_writes_nothing(copy):
    def files():
        return {path: path.stat().st_ctime_ns for path in (copy / "results").rglob("*")}

    before = files()
    studies.configure(copy, beta_range=[-0.2, 0.2])
    reasons = dict(re.findall(r"^(\w+): (.*)", run(copy, "--dry-run"), re.MULTILINE))
    assert reasons.keys() == {
        "compile",
        "split",
        "scan",
        "null",
        "merge",
        "tables",
        "baypass_files",
        "findings",
        "finish",
    }
    assert (reasons["scan"], reasons["tables"]) == ("beta_range changed", "it follows merge")
    assert files() == before


def test_a_folder_as_the_target_and_a_forced_stage(copy):
    (copy / "results/baypass/notes.txt").write_text("mine")
    (copy / "results/baypass/mat_omega.out").unlink()
    table_written = (copy / "results/scan.tsv.gz").stat().st_mtime_ns
    run(copy, "results/baypass", "--forcerun", "tables")
    assert (copy / "results/baypass/mat_omega.out").exists()
    assert (copy / "results/baypass/notes.txt").read_text() == "mine"
    assert (copy / "results/scan.tsv.gz").stat().st_mtime_ns > table_written


def test_chunk_size_and_threads_change_no_digit(finished, unscanned):
    studies.configure(unscanned, chunk_size=97)
    studies.plan()
    studies.step("split")
    studies.scan_and_merge(threads=3)
    assert len(studies.real_chunks(unscanned)) == 7
    assert digits(unscanned) == digits(finished)


def test_a_new_filter_repeats_the_first_pass_in_the_same_run(copy):
    studies.configure(copy, filters={"min_maf": 0.3}, chunk_size=None)
    run(copy, "results/scan.tsv.gz")
    assert 100 < len(table(copy)) == xr.open_zarr(copy / "results/fit.zarr").snps < 599


def test_a_changed_setting_reaches_a_named_target_whatever_the_dates_and_snakemakes_records(copy):
    for path in [*copy.glob("results/*"), *copy.glob("results/*.zarr/.snakemake_timestamp")]:
        os.utime(path, (time.time() + 600,) * 2)
    shutil.rmtree(copy / ".snakemake")
    before = chunks(copy)
    studies.configure(copy, models=["aux"])
    run(copy, "results/scan.tsv.gz")
    assert "pip.temperature" in table(copy).columns
    assert chunks(copy) == before


@pytest.mark.parametrize(
    ("line", "option", "message"),
    [
        ("1 2 3 4 5 6 7 8 9 10 11 -12\n", "seed=1", r"counts\.txt, line 601: .*-12"),
        ("", "positions=nowhere.tsv", r"Error: nowhere\.tsv: cannot be read"),
        ("", "sede=1", "unknown key sede; did you mean seed"),
    ],
)
def test_bad_input_ends_the_run_with_its_cause(tmp_path, line, option, message):
    studies.write_study(tmp_path)
    with (tmp_path / "counts.txt").open("a") as file:
        file.write(line)
    terminal = run(tmp_path, "--config", option, succeeds=False)
    assert re.search(message, "\n".join(terminal.splitlines()[-3:]))
    assert terminal.count("Error") == 1
    assert not list(tmp_path.glob("results/*.zarr"))


@pytest.mark.slow
def test_bare_snakemake_finds_the_examples_planted_loci(tmp_path):
    call(clone(tmp_path), tmp_path)
    planted = pl.read_csv(REPOSITORY / "example/planted.tsv", separator="\t")
    for cause, test in {
        "temperature": "bf_q.temperature",
        "habitat": "contrast_q.habitat",
        "local": "xtx_q",
    }.items():
        found = set(table(tmp_path).filter(pl.col(test) < 0.05)["row"])
        truth = set(planted.filter(cause=cause)["row"])
        assert len(found & truth) >= len(truth) / 2
        assert len(found - set(planted["row"])) <= 5
    assert (tmp_path / "results/report.html").exists()


def test_bare_snakemake_takes_the_example(tmp_path):
    assert "16 populations" in call([*clone(tmp_path), "--dry-run"], tmp_path)
    assert not (tmp_path / "results").exists()


def test_the_example_is_not_merged_under_another_config(tmp_path):
    studies.write_study(tmp_path, covariates=None, contrasts=None, positions=None)
    terminal = call([*clone(tmp_path), "results/counts.zarr", "--configfile", "config.yaml"], tmp_path)
    assert "6 populations\n" in terminal
    assert "Provided cores" in studies.snakemake_log(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--profile slrum", "no profile slrum; give slurm, dask"),
        ("--seed 2", "no option --seed; .* --config KEY=VALUE"),
        ("--config seed 2", "--config takes .* not seed"),
        ("--config filters.min_maf=0.1", "--config takes .* not filters.min_maf"),
    ],
)
def test_a_slip_on_the_command_line_is_answered_in_a_line(options, message):
    with pytest.raises(InputError, match=message):
        snakemake_arguments(Path("config.yaml"), options.split())


def test_pdfs_and_baypass_files_come_only_on_request(copy):
    assert {path.suffix for path in copy.glob("results/figures/[!.]*")} == {".png"}
    studies.configure(copy, baypass_files=None, all_figures=True)
    studies.run_here()
    assert {"omega.png", "omega.pdf", "best_hits.pdf", "locus_1.pdf"} < {
        path.name for path in copy.glob("results/figures/*")
    }
    assert not (copy / "results/baypass").exists()
