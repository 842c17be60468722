"""`baypass-scan compare`, on runs whose differences are known."""

import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import pearsonr, spearmanr
from typer.testing import CliRunner

from baypass_core.cli.main import app
from baypass_core.errors import InputError
from baypass_core.report.comparison import Comparison, Run, omega_distance
from baypass_core.stores import store
from tests.report.study import table

SNPS = 60
OMEGA = np.diag([0.02, 0.05, 0.1, 0.2]) + 0.03
PER_SNP = {"variant_contig": np.arange(SNPS) % 2, "variant_position": np.arange(SNPS) // 2 + 1}


def write_run(folder, arrays, snps, passing, **others):
    """A run of the SNPs at these indices, in that order. Those in `passing` are its candidates."""
    folder.mkdir()
    rows = np.arange(1, len(snps) + 1)
    shared = {"sample_id": list("wxyz"), "omega": OMEGA, "contig_id": ["chr1", "chr2"], "row": rows}
    with store.create(folder / "scan.zarr") as writer:
        writer.write(shared | {name: values[snps] for name, values in arrays.items()} | others)
    pl.DataFrame({"row": rows[np.isin(snps, passing)]}).write_csv(folder / "candidates.tsv")
    (folder / "provenance.json").write_text("{}")
    return folder


def drawn(seed):
    xtx, contrast = np.random.default_rng(seed).random((2, SNPS)) + np.linspace(0, 2, SNPS)
    arrays = {"xtx": xtx, "xtx_p": np.exp(-(xtx**2)), "contrast": contrast[:, None]}
    return arrays | {"contrast_p": np.full((SNPS, 1), 0.5)}


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False).output


def test_the_distance_is_that_of_forstner_and_moonen():
    other = np.cov(np.random.default_rng(1).normal(size=(4, 30)))
    expected = np.sqrt(np.square(np.log(np.linalg.eigvals(np.linalg.inv(OMEGA) @ other))).sum())
    assert (omega_distance(OMEGA, other), omega_distance(other, OMEGA)) == pytest.approx((expected, expected))


def test_runs_are_joined_by_position_and_name_whatever_their_order(tmp_path):
    first, second = drawn(1), drawn(2)
    a = write_run(tmp_path / "a [1]", first | PER_SNP, np.arange(50), [2, 20, 30, 31], contrast_id=["shore"])
    # It lacks one population and has another, its contigs and SNPs come in another order, and Ω is doubled.
    omega = np.eye(4)
    omega[1:, 1:] = 2 * OMEGA[2::-1, 2::-1]
    others = {
        "sample_id": list("vyxw"),
        "omega": omega,
        "contig_id": ["chr2", "chr1"],
        "contrast_id": ["dune"],
    }
    swapped = PER_SNP | {"variant_contig": 1 - PER_SNP["variant_contig"]}
    b = write_run(tmp_path / "b", second | swapped, np.arange(59, 9, -1), [30, 31, 40, 55], **others)
    text = compare(a, b, "--out", tmp_path / "out")

    assert "They share 40 SNPs, joined by position" in text
    assert f"is {np.sqrt(3) * np.log(2):.3f}, over 3 shared populations" in text
    assert "Only A tests contrast.shore.\nOnly B tests contrast.dune." in text
    assert "2 kept, 2 gained (1 not scanned in A), 2 lost (1 not scanned in B)." in text
    changes = table(tmp_path / "out", "changes.tsv")
    assert changes["contig", "position", "change", "row_a", "row_b"].rows() == [
        ("chr1", 2, "lost", 3, None),
        ("chr1", 11, "lost", 21, 40),
        ("chr1", 16, "kept", 31, 30),
        ("chr1", 21, "gained", 41, 20),
        ("chr2", 16, "kept", 32, 29),
        ("chr2", 28, "gained", None, 5),
    ]
    assert changes["test_a", "p_a", "p_b"].row(3) == ("xtx", first["xtx_p"][40], second["xtx_p"][40])
    x, y = first["xtx"][10:50], second["xtx"][10:50]
    expected = ("xtx", pearsonr(x, y)[0], spearmanr(x, y)[0], pearsonr(x**2, y**2)[0])
    assert table(tmp_path / "out", "agreement.tsv").rows() == [pytest.approx(expected)]
    assert (tmp_path / "out" / "comparison.png").stat().st_size > 10_000


def test_snps_without_a_position_are_joined_by_name_or_row(tmp_path):
    plain = {"xtx": np.arange(4.0), "xtx_p": np.full(4, 0.5)}
    placed = plain | {"variant_contig": np.zeros(4), "variant_position": np.array([7, 7, -1, -1])}
    named = placed | {"variant_id": np.array(["a", "b", "c", "d"])}
    cases = [(named, named, [0, 1, 3, 2]), (named, placed, [0, 1, 2, 3]), (named, plain, [0, 1, 2, 3])]
    for number, (first, second, expected) in enumerate(cases):
        a = Run.open(write_run(tmp_path / f"a{number}", first, [0, 1, 2, 3], []))
        comparison = Comparison.of(a, Run.open(write_run(tmp_path / f"b{number}", second, [0, 1, 3, 2], [])))
        assert comparison.in_b.tolist() == expected
        assert comparison.candidates.is_empty()


def test_what_cannot_be_compared_is_named(tmp_path):
    arrays, snps = drawn(1) | PER_SNP, np.arange(SNPS)
    a = write_run(tmp_path / "a", arrays, snps, [], contrast_id=["shore"])
    b = write_run(tmp_path / "b", arrays, snps, [], contrast_id=["shore"], contig_id=["1", "2"])
    c = write_run(tmp_path / "c", arrays, snps, [], contrast_id=["shore"], sample_id=list("abcd"))
    with pytest.raises(InputError, match="share no SNP: their contigs are chr1, chr2, and 1, 2"):
        compare(a, b)
    with pytest.raises(InputError, match="not the outdir of a finished run"):
        compare(a, tmp_path)
    assert "Their Ω cannot be compared" in compare(a, c, "--out", tmp_path)
    with pytest.raises(InputError, match="choose another --out"):
        compare(a, c, "--out", tmp_path / "changes.tsv")


def test_it_reads_a_run_of_the_first_release_and_one_of_today(reported, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "run/data/study_0.1.0.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    for run, snps in ((tmp_path / "results", "40"), (reported / "results", "1,200")):
        text = compare(run, run, "--out", tmp_path / "out")
        assert f"They share {snps} SNPs" in text
        assert f"{len(table(run, 'candidates.tsv'))} kept, 0 gained, 0 lost" in text
        assert table(tmp_path / "out", "agreement.tsv")["pearson"].min() == pytest.approx(1)
