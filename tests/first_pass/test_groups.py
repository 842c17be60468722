"""Each group of contigs has its own Ω and null, and all share the q-values."""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal
from scipy.stats import false_discovery_control

import baypass_core
from baypass_core.errors import InputError
from baypass_core.stores.store import Store
from benchmarks.groups import OMEGA, TEMPERATURE, genome
from tests.report.study import table
from tests.run import studies

pytestmark = pytest.mark.xdist_group("groups")
DATA = genome(seed=1, autosomes=2)
SETTINGS = {"covariates": ["temperature"], "null_snps": 4000}


@pytest.fixture(scope="module")
def detected():
    return baypass_core.find_candidates(**DATA.arguments(), **SETTINGS, threads=1)


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """The workflow's stages on the same study, with X as a BED file, and chunks that straddle its start."""
    folder, given = tmp_path_factory.mktemp("groups"), DATA.arguments()
    np.savetxt(folder / "counts.txt", DATA.counts.reshape(len(DATA.counts), -1), fmt="%d")
    for name in ("populations", "positions"):
        pl.DataFrame(given[name]).write_csv(folder / f"{name}.tsv", separator="\t")
    (folder / "x.bed").write_text("chrX\t0\t100000000\n")
    studies.configure(folder, **SETTINGS, contrasts=None, chunk_size=1100, contig_groups={"X": "x.bed"})
    with chdir(folder):
        studies.run_here()
    return folder / "results"


def test_a_faster_x_gives_no_candidates_and_the_sweep_still_does(detected):
    rows = detected.candidates["row"].to_numpy() - 1
    assert (DATA.contigs[rows] == "chrX").sum() <= 1
    assert DATA.is_swept[rows].sum() >= 20
    # Three standard errors of a share of a tenth among 1,000 SNPs.
    assert (detected.snps.filter(contig="chrX")["xtx_p"] < 0.1).mean() == pytest.approx(0.1, abs=0.03)
    assert [caution for caution in detected.cautions if caution.startswith("Contig groups: chrX")]


def test_each_omega_is_close_to_the_truth(named):
    """The mean of 12 variances from 1,000 SNPs has a relative error of about 2%."""
    for name, scale in (("omega.tsv", 1), ("omega.X.tsv", 2.5)):
        omega = table(named, name).drop("population").to_numpy()
        drift, expected = (np.diag(each).mean() - each.mean() for each in (omega, scale * OMEGA))
        assert drift == pytest.approx(expected, rel=0.1)
    report = (named / "report.html").read_text()
    assert "omega.X.tsv" in report and "A separate Ω, prior and null were used for X." in report


def test_a_group_is_scanned_under_its_own_omega(detected):
    arrays = detected.arrays
    rows = arrays["row"].values[on_x := arrays["variant_group"].values == 1]
    assert set(DATA.contigs[rows - 1]) == {"chrX"}
    model = {"omega": arrays["group_omega"][1], "pi_prior": arrays["group_pi_prior"][1]}
    alone = baypass_core.scan(DATA.counts[rows - 1], **model, rows=rows, covariates=[TEMPERATURE], threads=1)
    for name in ("xtx", "bf_db"):
        np.testing.assert_array_equal(arrays[name][on_x], studies.as_stored(alone[name]))


@pytest.mark.parametrize("test", ["xtx_{}", "bf_{}.temperature", "overall_{}"])
def test_q_values_are_over_the_whole_genome(detected, test):
    """The table gives a covariate's p in three digits and its q in four: off by up to 0.5% and 0.05%."""
    tested = detected.snps.filter(detected.snps["minor_copies"] >= 10)
    p, q = (tested[test.format(letter)].to_numpy() for letter in "pq")
    np.testing.assert_allclose(q, false_discovery_control(p), rtol=6e-3 if "." in test else 1e-12)


def test_a_named_group_has_the_digits_of_a_detected_one(detected, named):
    stored = Store(named / "scan.zarr")
    for name in ("xtx", "bf_db", "overall_p", "overall_q", "group_omega"):
        np.testing.assert_array_equal(stored[name][:], detected.arrays[name])
    assert_frame_equal(table(named, "loci.tsv")[["start", "end"]], detected.loci[["start", "end"]])


def test_the_omega_of_a_group_that_is_gone_is_deleted(named, tmp_path):
    shutil.copytree(named.parent, tmp_path, dirs_exist_ok=True)
    with chdir(tmp_path):
        config = yaml.safe_load(Path("config.yaml").read_text()) | {"contig_groups": False, "null_snps": 1000}
        Path("config.yaml").write_text(yaml.safe_dump(config | {"neutral_omega": False, "covariates": []}))
        studies.run_here(without=["baypass_files", "findings", "finish"])
    assert [path.name for path in tmp_path.glob("results/omega*")] == ["omega.tsv"]
    assert (studies.table(tmp_path).filter(contig="chrX")["xtx_p"] < 0.1).mean() > 0.2


def test_groups_may_cover_the_genome_and_have_their_own_pools():
    rng, sizes = np.random.default_rng(2), {"A": 60, "X": 8}
    parts = [
        baypass_core.simulate(600, omega=0.05 * np.eye(6), depths=80, pool_sizes=[size] * 6, seed=rng).counts
        for size in sizes.values()
    ]
    results = baypass_core.find_candidates(
        np.concatenate(parts),
        {"population": list("abcdef"), "pool_size": [60] * 6, "pool_size_X": [8] * 6},
        positions={"contig": np.repeat(["2", "chrX"], 600), "position": np.arange(1, 1201)},
        contig_groups={"A": 2, "X": "chrX"},
        pi_prior=(1, 1),
        diagonal_omega=True,
        neutral_omega=False,
        null_snps=1000,
        threads=1,
    )
    assert results.arrays["group_id"].values.tolist() == ["A", "X"]
    # With pools of 60, the sampling of 8 chromosomes would add 0.11 to X's drift.
    for omega in results.arrays["group_omega"].values:
        assert np.diag(omega).mean() == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"X": ["X"]}, "contig_groups.X: no site lies on X; the contigs are chr1, chr2, chrX"),
        ({"X": "chrX", "B": ["chr2", "chrX"]}, "X and B share SNPs"),
        ({"inv": "few.bed"}, r"inv has \d\d kept SNPs, but needs 100"),
        ({"inv": "absent.bed"}, "absent.bed"),
        ({"../X": "chrX"}, "part of a file's name"),
        ({"X": "chrX", "x": "chr1"}, "x names two groups"),
        ({"X": []}, "a group needs contigs"),
        ({"X": {"contig": "chrX"}}, "unknown key .*contig; did you mean contigs"),
        (["chrX"], "give each group a name"),
    ],
)
def test_what_is_refused(tmp_path, monkeypatch, groups, message):
    monkeypatch.chdir(tmp_path)
    Path("few.bed").write_text("chr1\t0\t50000\n")
    with pytest.raises(InputError, match=message):
        baypass_core.find_candidates(**DATA.arguments(), contig_groups=groups)
