"""The writers of BayPass's files, and the statistics that are scaled over the genome."""

import gzip

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from baypass_core.inference.scaled import scaled_statistics
from baypass_core.model.arrays import ARRAYS
from baypass_core.model.formulas import two_sided_score
from baypass_core.report import baypass
from baypass_core.report.baypass import chi_square_score
from baypass_core.run.steps.baypass_files import write_baypass_files
from baypass_core.stores import store
from tests.baypass_compat.files import read

SIZES = {"variants": 50, "samples": 3, "samples_2": 3, "covariates": 2, "contrasts": 2, "shapes": 2}


def random_arrays(names):
    rng = np.random.default_rng(1)
    shapes = {name: [SIZES[dimension] for dimension in ARRAYS[name].dimensions] for name in names}
    return {name: rng.uniform(0.1, 0.9, shape).astype(ARRAYS[name].dtype) for name, shape in shapes.items()}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A store with every result, written in blocks far smaller than it."""
    folder = tmp_path_factory.mktemp("files")
    names = [
        name for name, (dims, dtype, _) in ARRAYS.items() if "float" in dtype and set(dims) <= set(SIZES)
    ]
    arrays = random_arrays(names) | {"row": 2 * np.arange(50) + 3}
    with store.create(folder / "scan.zarr") as writer:
        writer.write(arrays)
    arrays = {name: store.Store(folder / "scan.zarr")[name][:] for name in arrays}
    fitted = xr.Dataset({name: (ARRAYS[name].dimensions, arrays[name]) for name in names})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(baypass, "BLOCK_SNPS", 16)
        covariates = np.array([[1, 2, 3], [4, np.nan, 0]])
        write_baypass_files(
            folder / "scan.zarr", fitted, folder / "out", covariates=covariates, per_population=True
        )
    return arrays, folder / "out"


def test_rows_run_through_snps_within_covariates_and_through_populations_within_snps(written):
    arrays, folder = written
    table = read(folder / "summary_betai_reg.out")
    assert table["COVARIABLE"].tolist() == [1] * 50 + [2] * 50
    assert table["MRK"].tolist() == 2 * arrays["row"].tolist()
    assert table["BF(dB)"] == pytest.approx(arrays["bf_db"].T.ravel(), abs=1e-8)
    table = read(folder / "std_summary_yij_pij.out")
    assert table["POP"].tolist() == [1, 2, 3] * 50
    assert table["MRK"].tolist() == arrays["row"].repeat(3).tolist()
    assert table["M_Y"] == pytest.approx(arrays["std_pool_count"].ravel(), abs=1e-8)
    assert read(folder / "summary_lda_omega.out")["M_lda_ij"] == pytest.approx(arrays["precision"].ravel())
    assert (folder / "covariate.std").read_text().split()[3:] == ["0.707107", "NA", "-0.707107"]


def test_std_columns_hold_what_their_headers_name(written):
    arrays, folder = written
    assert read(folder / "std_summary_betai.out")["SD_Beta"] == pytest.approx(arrays["std_beta_sd"].T.ravel())
    assert read(folder / "std_summary_pi_xtx.out")["M_XtX"] == pytest.approx(arrays["std_xtx"])


def test_aux_describes_the_effect_with_its_zeros(written):
    arrays, folder = written
    table, rng, draws = read(folder / "aux_summary_betai.out"), np.random.default_rng(1), 400_000
    pip, mean, sd, odds_db = (
        arrays[name][0, 0] for name in ("pip", "joint_beta", "joint_beta_sd", "pip_odds_db")
    )
    effect = (rng.random(draws) < pip) * rng.normal(mean, sd, draws)
    assert [table["M_Beta"][0], table["SD_Beta"][0]] == pytest.approx(
        [effect.mean(), effect.std()], abs=0.005
    )
    assert table["BF(dB)"][0] == pytest.approx(odds_db + 10 * np.log10(99))


def test_headers_are_those_of_baypass(written, shared_data):
    originals = {
        "summary_pi_xtx.out": "hgdp/baypass/is_summary_pi_xtx.out.gz",
        "summary_betai_reg.out": "hgdp/baypass/is_summary_betai_reg.out.gz",
        "summary_contrast.out": "hgdp/baypass/contrast_summary_contrast.out.gz",
        "summary_yij_pij.out": "littorina/baypass/is_summary_yij_pij.out.gz",
        "summary_lda_omega.out": "littorina/baypass/is_summary_lda_omega.out",
        "summary_beta_params.out": "hgdp/baypass/is_summary_beta_params.out",
        "DIC.out": "hgdp/baypass/is_DIC.out",
        "aux_summary_Pdelta.out": "cichlid/baypass/aux_summary_Pdelta.out",
    }
    for ours, theirs in originals.items():
        with (gzip.open if theirs.endswith(".gz") else open)(shared_data / theirs, "rt") as file:
            assert (written[1] / ours).read_text().splitlines()[0] == file.readline().rstrip()


def test_xtxst_c2_and_their_p_values_are_those_of_baypass_given_its_frequencies(shared_data):
    folder = shared_data / "littorina"

    def columns(name):
        return np.loadtxt(folder / "baypass" / f"is_summary_{name}.out.gz", skiprows=1).T

    signs = np.loadtxt(folder / "covariates.txt", ndmin=2)
    scaled = scaled_statistics(columns("yij_pij")[6].reshape(-1, 12), signs)
    *_, c2, score = columns("contrast")
    assert scaled["xtx_st"] == pytest.approx(columns("pi_xtx")[5], rel=1e-5)
    assert scaled["c2_st"][:, 0] == pytest.approx(c2, rel=1e-5, abs=1e-6)
    assert two_sided_score(np.sqrt(c2)) == pytest.approx(score, abs=1e-4)
    *_, xtx_st, score = np.loadtxt(shared_data / "hgdp/baypass/is_summary_pi_xtx.out.gz", skiprows=1).T
    printed = score < 10
    assert chi_square_score(xtx_st, 52)[printed] == pytest.approx(score[printed], abs=1e-5)


@given(st.integers(1, 60), st.integers(2, 6), st.integers(6, 100))
def test_scaling_does_not_depend_on_the_blocks(snps, populations, cells):
    values = np.random.default_rng(snps).normal(0.2, 0.7, (snps, populations))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "CHUNK_VALUES", cells)
        found = scaled_statistics(values)["xtx_st"]
    assert found == pytest.approx((stats.zscore(values, axis=None, ddof=1) ** 2).sum(axis=1), rel=1e-6)


@pytest.mark.parametrize(("statistic", "freedom"), [(1300, 3), (2000, 20), (9000, 500), (3, 1000)])
def test_p_values_stay_right_where_they_underflow(statistic, freedom):
    density = stats.chi2(freedom).logpdf
    ends = (statistic, statistic + 200) if statistic > freedom else (0, statistic)
    tail = integrate.quad(lambda x: np.exp(density(x) - density(statistic)), *ends)[0]
    expected = -(np.log(2 * tail) + density(statistic)) / np.log(10)
    assert chi_square_score(np.array([statistic], float), freedom)[0] == pytest.approx(expected, abs=1e-3)
