"""n_baypass from its command line to its files."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from baypass_core.cli.n_baypass import main
from baypass_core.inference.aux import inclusion
from baypass_core.inference.scan import scan
from baypass_core.inputs.formats.phreds import read_likelihoods
from tests.baypass_compat.files import read
from tests.model.studies import CONTRASTS, COVARIATES, OMEGA, PI_PRIOR, study

SNPS = 120
FIXED = "-omegafile omega -setpibetapar -betapiprior 2 1.5"
CORE = {"baypass.log", "summary_pi_xtx.out", "summary_pij.out", "DIC.out"}


@pytest.fixture(autouse=True)
def counts(tmp_path, monkeypatch):
    """A study's files in the working folder. Row 2 is monomorphic and row 3 wholly missing."""
    monkeypatch.chdir(tmp_path)
    counts = study("counts", SNPS, share=0.2)[0]["counts"]
    counts[1], counts[2] = [20, 0], 0
    np.savetxt("counts", counts.reshape(SNPS, -1), fmt="%d")
    for name, values in {
        "omega": OMEGA,
        "both": COVARIATES,
        "one": COVARIATES[:1],
        "signs": CONTRASTS,
    }.items():
        np.savetxt(name, values, fmt="%g")
    return counts


def n_baypass(line, prefix="out"):
    """The tables that were written, and the names of all files."""
    main([*line.split(), "-outprefix", prefix, "-nthreads", "1"])
    paths = {path.name.removeprefix(f"{prefix}_"): path for path in Path().glob(f"{prefix}_*")}
    tables = {name: read(path) for name, path in paths.items() if "summary" in name or "DIC" in name}
    for name, table in tables.items():
        assert all(np.isfinite(column).all() for header, column in table.items() if header != "PARAM"), name
    return tables, set(paths)


def library(counts, **options):
    return scan(counts, omega=OMEGA, pi_prior=PI_PRIOR, seed=5001, **options)


def assert_same_xtx(tables, expected, name="xtx"):
    gap = tables["summary_pi_xtx.out"]["M_XtX"] - expected[name].values
    assert (np.abs(gap) < 6 * expected[f"{name}_mcse"].values).all()


def test_a_first_run_writes_every_file_with_a_row_for_every_snp(capsys):
    tables, files = n_baypass("-gfile counts -efile both -contrastfile signs -npilot 5 -d0pi 0.1")
    fitted = {"mat_omega.out", "summary_lda_omega.out", "summary_beta_params.out"}
    assert files == CORE | fitted | {"covariate.std", "summary_betai_reg.out", "summary_contrast.out"}
    assert tables["summary_pi_xtx.out"]["MRK"].tolist() == list(range(1, SNPS + 1))
    assert len(tables["summary_betai_reg.out"]["MRK"]) == 2 * SNPS
    assert capsys.readouterr().out.count("-npilot -d0pi") == 1
    # The second run of a lab's script reads the Ω of the first.
    assert n_baypass("-gfile counts -omegafile out_mat_omega.out", "next")[1] == CORE | {
        "summary_beta_params.out"
    }


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_reads_the_names_that_scripts_use():
    n_baypass(f"-gfile counts {FIXED} -efile both")
    script = (
        "t <- read.table('out_summary_betai_reg.out', h=T); cat(dim(t), names(t)[7:8], is.numeric(t$BF.dB.))"
    )
    assert subprocess.check_output(["Rscript", "-e", script], text=True) == "240 10 BF.dB. Beta_is TRUE"


@pytest.mark.parametrize("flags", ["", "-nocovscaling -minbeta -0.1 -maxbeta 0.2"])
def test_covariates_are_scaled_unless_that_is_turned_off(counts, flags):
    np.savetxt("wide", 3 * COVARIATES[:1] + 1)
    tables, files = n_baypass(f"-gfile counts {FIXED} -efile wide {flags}")
    options = {"scale_covariates": False, "beta_range": (-0.1, 0.2)} if flags else {}
    expected = library(counts, covariates=3 * COVARIATES[:1] + 1, **options)
    gap = tables["summary_betai_reg.out"]["Beta_is"] - expected["beta"].values[:, 0]
    # Each of the two means is worth at least 50 independent draws.
    assert np.sqrt(np.mean((gap / expected["beta_sd"].values[:, 0]) ** 2)) < np.sqrt(2 / 50)
    assert ("covariate.std" in files) == (not flags)


def test_std_corrects_xtx_and_labels_its_columns_rightly(counts):
    tables, files = n_baypass(f"-gfile counts {FIXED} -efile both -covmcmc")
    expected = library(counts, covariates=COVARIATES, std=True)
    assert files == CORE | {"covariate.std", "summary_betai.out"}
    assert tables["summary_betai.out"]["SD_Beta"] == pytest.approx(
        expected["std_beta_sd"].values.T.ravel(), rel=0.2
    )
    assert_same_xtx(tables, expected, "std_xtx")


def test_isingbeta_has_the_programs_scale(counts):
    tables, _ = n_baypass(f"-gfile counts {FIXED} -efile one -auxmodel -isingbeta 0.4 -auxPbetaprior 1 4")
    expected = inclusion(
        library(counts, covariates=COVARIATES[:1])["bf_db"].values[:, 0], prior=(1, 4), ising=0.8
    )
    table = tables["summary_betai.out"]
    assert table["PIP"] == pytest.approx(expected.pip, abs=0.05)
    assert table["BF(dB)"] == pytest.approx(expected.odds_db + 10 * np.log10(4), abs=2)
    assert tables["summary_Pdelta.out"]["M_P"] == pytest.approx([expected.mean], rel=0.05)


def test_aux_fits_covariates_jointly_so_that_a_copy_shares_the_credit():
    np.savetxt("twins", [COVARIATES[0], COVARIATES[0] + [0.01, 0, 0, 0, 0, 0]])
    alone, twins = (
        n_baypass(f"-gfile counts {FIXED} -efile {name} -auxmodel -auxPbetaprior 20 180", name)[0]
        for name in ("one", "twins")
    )
    pip = alone["summary_betai.out"]["PIP"]
    assert pip.max() > 0.9
    assert twins["summary_betai.out"]["PIP"].reshape(2, -1)[:, pip.argmax()].min() < pip.max() - 0.1


def test_combined_data_are_numbered_pools_then_counts_then_likelihoods(counts):
    np.savetxt("reads", counts[:, :3].reshape(SNPS, -1), fmt="%d")
    np.savetxt("called", counts[:, 3:5].reshape(SNPS, -1), fmt="%d")
    Path("sizes").write_text("20 30 40\n")
    Path("phred").write_text("1 1 1\n" + "0,12,60 20,0,20 0,30\n" * SNPS)
    tables, files = n_baypass(
        f"-countdatafile called -gldatafile phred -pooldatafile reads -poolsizefile sizes {FIXED}"
    )
    assert files == {"baypass.log", "summary_pi_xtx.out", "summary_yij_pij.out"}
    best, logs = read_likelihoods(Path("phred"))
    expected = library(
        np.concatenate([counts[:, :5], best], axis=1),
        pool_sizes=[20, 30, 40, 0, 0, 0],
        likelihoods=np.concatenate([np.full((SNPS, 5, 6), np.nan, np.float32), logs], axis=1),
    )
    assert_same_xtx(tables, expected)
    assert np.array_equal(tables["summary_yij_pij.out"]["M_Y"].reshape(SNPS, 6)[:, 3], counts[:, 3, 0])


def test_the_nicholson_prior_has_its_own_layout():
    tables, _ = n_baypass("-gfile counts -nicholsonprior -print_omega_samples")
    draws = np.loadtxt("out_omegasamples.out").reshape(-1, 6, 6)
    assert draws.mean(axis=0) == pytest.approx(np.loadtxt("out_mat_omega.out"), rel=0.1)
    assert list(tables["summary_lda_omega.out"]) == ["POP", "M_cj", "SD_cj", "DELTA_C", "ACC_C"]
    assert np.loadtxt("out_mat_omega.out") == pytest.approx(np.diag(tables["summary_lda_omega.out"]["M_cj"]))


@pytest.mark.parametrize(
    ("line", "text", "cause"),
    [
        ("-gfile bad", "1 2 3 4\n5 6 60 -12\n", "bad, line 2: population 2"),
        ("-gfile counts -efile bad", "1 2 3 4 5 6\n1 2 3 4 5\n", "bad, line 2: this row has 5 values"),
        ("-gfile counts -omegafile bad", "1 0\n0 1\n", "bad: Ω has 2 rows"),
        (
            "-countdatafile counts -gldatafile bad",
            "1 1\n0,3,9 0,3,9\n",
            "bad: there are 1 SNPs here, but 120",
        ),
        ("-gfile counts -efile bad -covmcmc", "1 2 NA 4 5 6\n", "bad: covariate 1 lacks population 3"),
        ("-gfile counts -npop 5", "", "counts: -npop is 5"),
        ("-gfile absent", "", "absent: cannot be read"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(line, text, cause):
    Path("bad").write_text(text)
    with pytest.raises(SystemExit, match=cause):
        n_baypass(line)
    assert not list(Path().glob("out_*"))


def test_the_installed_command_exits_with_1_and_no_traceback():
    done = subprocess.run(
        [Path(sys.executable).with_name("n_baypass"), "-gfil", "x"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "n_baypass: unknown flag -gfil; did you mean -gfile?\n")
