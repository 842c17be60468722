"""Each model's settings reach its sampler, and its results reach the files."""

import numpy as np
import polars as pl
import pytest
import xarray as xr

from baypass_core.errors import ConvergenceError, UserError
from baypass_core.first_pass.fit import fit
from baypass_core.inference.aux import inclusion
from baypass_core.inference.scan import scan
from tests.run import studies

GIVEN = {"omega": "omega.txt", "pi_prior": [6, 6]}
RAIN = [3, 1, 4, 1, 5, 9]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("omega.txt", studies.OMEGA)
    return lambda **changes: np.delete(studies.write_study(tmp_path, **changes), 2, axis=0)


def scanned():
    studies.prepare()
    studies.scan_and_merge()
    return xr.open_zarr("results/scan.zarr").load()


def test_pools_under_std_and_joint_aux(write, tmp_path):
    settings = {"models": ["std", "aux"], "joint_aux": True, "covariates": ["temperature", "rain"]}
    settings |= {"beta_range": [-0.4, 0.4], "effort": 0.5, "seed": 5, "extras": "deviance"}
    counts = write(pools=True, **GIVEN, **settings, baypass_files="all", fit_snps={"count": 100})
    result = scanned()
    np.testing.assert_array_equal(result.omega, studies.OMEGA)
    direct = scan(
        counts[:20],
        rows=result.row.values[:20],
        omega=studies.OMEGA,
        pi_prior=(6, 6),
        pool_sizes=[40] * 6,
        covariates=[studies.TEMPERATURE, RAIN],
        joint_inclusion=xr.open_zarr("results/work/joint.zarr").inclusion.values,
        std=True,
        beta_range=(-0.4, 0.4),
        effort=0.5,
        seed=5,
        extras=("deviance", "pool_counts", "correlations"),
    )
    for name in direct.data_vars:
        np.testing.assert_array_equal(result[name][:20], studies.as_stored(direct[name], name), err_msg=name)
    pip = inclusion(result.joint_bf_db.values[:, 1]).pip
    np.testing.assert_array_equal(result.pip[:, 1], pip)
    assert {"std_xtx", "std_beta.rain", "pip.rain", "joint_bf_db.rain"} < set(studies.table(tmp_path).columns)
    studies.step("baypass_files")
    assert {"DIC.out", "aux_summary_betai.out"} < {path.name for path in tmp_path.glob("results/baypass/*")}


def test_ising_follows_the_contigs_whatever_the_order_of_the_rows(write, tmp_path):
    write(**GIVEN, models="aux", ising=1.5, inclusion_prior=[1, 9], chunk_size=101)
    places = np.random.default_rng(1).permutation(studies.SNPS)
    (tmp_path / "positions.tsv").write_text("".join(f"c{place // 200}\t{place + 1}\n" for place in places))
    result = scanned().sortby("variant_position")
    contigs = result.variant_contig.values
    expected = inclusion(result.bf_db.values[:, 0], prior=(1, 9), ising=1.5, contigs=contigs)
    np.testing.assert_allclose(result.pip[:, 0], expected.pip, rtol=1e-5)
    np.testing.assert_allclose(result.inclusion, [expected.mean], rtol=1e-5)


@pytest.mark.parametrize(
    ("keys", "arguments"), [({"rho": 8}, {"rho": 8}), ({"diagonal_omega": True}, {"diagonal": True})]
)
def test_the_first_pass_gets_its_options(write, keys, arguments):
    counts = write(**keys, fit_snps={"contigs": "chr1"})
    studies.prepare()
    np.testing.assert_array_equal(
        xr.open_zarr("results/fit.zarr").omega, fit(counts[399:], **arguments).omega
    )


def test_a_first_pass_that_reaches_its_cap_fails(write, tmp_path):
    write(max_sweeps=100, effort=100)
    with pytest.raises(ConvergenceError):
        studies.prepare()
    assert not (tmp_path / "results/fit.zarr").exists()


def test_cuda_without_a_gpu_is_refused_before_the_import(write, tmp_path):
    write(device="cuda")
    studies.plan(local=False)
    try:
        studies.plan()
    except UserError as error:
        assert "cuda" in str(error).lower()
    else:
        pytest.skip("this machine has a GPU")


@pytest.mark.slow
def test_the_papers_sampler_agrees_through_the_workflow(write, tmp_path, finished):
    write(sampler="paper", chunk_size=None, models="aux")
    studies.run(tmp_path)
    paper, fast = studies.table(tmp_path), studies.table(finished)
    assert paper.select(fast.columns[:5]).equals(fast.select(fast.columns[:5]))
    assert np.corrcoef(paper["xtx"], fast["xtx"])[0, 1] > 0.98
    assert paper.filter(pl.col("row").is_in(np.add(studies.PLANTED, 1)))["pip.temperature"].mean() > 0.5
