"""What must hold of any scan: the same digits however it is divided, symmetries, and refusals."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from baypass_core import scan
from baypass_core.errors import InputError
from tests.first_pass.test_fit import draw_counts

OMEGA = 0.04 * np.eye(6) + 0.03 * np.kron(np.eye(2), np.ones((3, 3)))
MODEL = {"omega": OMEGA, "pi_prior": (1.5, 1.5)}
COVARIATES = np.array([[1, 4, 2, 8, 5, 7], [3, 1, np.nan, 1, 5, 9]])
CONTRAST = np.array([[1, -1, 1, -1, 0, 1]])


def neutral(snps, depth=30, seed=3):
    random = np.random.default_rng(seed)
    return draw_counts(random, OMEGA, random.beta(1.5, 1.5, snps), depth)


def test_digits_do_not_depend_on_chunks_or_threads():
    counts = neutral(150)
    counts[7, :, 0], counts[7, :, 1] = [0, 12, 3, 30, 18, 27], [30, 18, 27, 0, 12, 3]
    everything = MODEL | {
        "covariates": COVARIATES,
        "contrasts": CONTRAST,
        "pool_sizes": [0, 0, 10, 40, 400, 0],
        "std": True,
        "joint_inclusion": [0.01, 0.02],
        "extras": ["correlations", "pool_counts", "deviance"],
        "seed": 9,
    }
    whole = scan(counts, threads=1, **everything)
    rows = np.arange(1, 151)
    parts = [
        scan(counts[part], rows=rows[part], threads=3, **everything) for part in np.split(rows - 1, [1, 38])
    ]
    assert whole.identical(xr.concat(parts, "variants"))
    assert (scan(counts, **MODEL, seed=9).xtx != scan(counts, **MODEL, seed=10).xtx).mean() > 0.99


def test_without_covariates_there_are_no_bayes_factors():
    assert "covariates" not in scan(neutral(3), **MODEL).dims


def test_a_covariate_changes_nothing_for_the_others():
    alone = scan(neutral(40), **MODEL, covariates=COVARIATES[0])
    beside = scan(neutral(40), **MODEL, covariates=[[6, 5, 1, 2, 3, 3], COVARIATES[0]])
    assert alone.identical(beside.isel(covariates=[1]))


def test_a_missing_covariate_leaves_its_population_out():
    counts, present = neutral(40), ~np.isnan(COVARIATES[1])
    with_gap = scan(counts, **MODEL, covariates=COVARIATES[1])
    without = scan(
        counts[:, present],
        omega=OMEGA[present][:, present],
        pi_prior=(1.5, 1.5),
        covariates=COVARIATES[1, present],
    )
    np.testing.assert_array_equal(with_gap.bf_db, without.bf_db)


def test_bayes_factors_stay_finite_and_ordered():
    z = np.linspace(-1, 1, 200)
    first = np.round(5000 + 4900 * np.outer([0.1, 0.2, 0.4, 0.7, 1.0], z)).astype(int)
    result = scan(
        np.stack([first, 10_000 - first], axis=2), omega=0.002 * np.eye(200), pi_prior=(1, 1), covariates=z
    )
    values = result.bf_db.values[:, 0]
    assert np.isfinite(values).all()
    assert (np.diff(values) > 0).all()
    assert values[-1] > 10_000


@pytest.mark.parametrize("depth", [8, 200])
def test_the_contrast_has_unit_variance_under_the_null(depth):
    scores = scan(neutral(4000, depth), **MODEL, contrasts=CONTRAST).contrast
    assert abs(scores.mean()) < 4 / np.sqrt(4000)
    assert scores.std() == pytest.approx(1, abs=0.05)


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1), st.permutations(range(6)))
def test_swapping_alleles_and_reordering_populations(seed, order):
    counts = neutral(32, seed=seed)
    plain = scan(counts, **MODEL, covariates=COVARIATES[0], contrasts=CONTRAST, seed=seed)
    changed = scan(
        counts[:, order, ::-1],
        omega=OMEGA[order][:, order],
        pi_prior=(1.5, 1.5),
        covariates=COVARIATES[0, order],
        contrasts=CONTRAST[:, order],
    )
    for name, error in [("xtx", "xtx_mcse"), ("bf_db", "bf_mcse")]:
        assert ((plain[name] - changed[name]) ** 2).mean() < 3 * (
            plain[error] ** 2 + changed[error] ** 2
        ).mean()
    assert np.abs(plain.pi + changed.pi - 1).mean() < 0.02
    assert (np.abs(plain.beta + changed.beta) / plain.beta_sd).mean() < 0.25
    assert np.abs(plain.contrast + changed.contrast).mean() < 0.1


@settings(max_examples=30)
@given(st.data())
def test_any_valid_input_gives_finite_results(data):
    size = st.sampled_from([0, 0, 1, 2, 30, 10_000, 1_000_000])
    counts = np.array(data.draw(st.lists(size, min_size=24, max_size=24))).reshape(4, 3, 2)
    drift = data.draw(st.sampled_from([1e-3, 0.1, 5.0]))
    result = scan(
        counts,
        omega=drift * (np.eye(3) + data.draw(st.sampled_from([0, 20]))),
        pi_prior=data.draw(st.sampled_from([(0.05, 0.05), (1, 1), (20, 0.5)])),
        pool_sizes=data.draw(st.lists(st.sampled_from([0, 2, 100]), min_size=3, max_size=3)),
        covariates=[1, 2, 4],
        contrasts=[1, -1, 0],
        extras=["correlations", "pool_counts", "deviance"],
        effort=0.1,
        threads=1,
    )
    for name, values in result.items():
        assert np.isfinite(values).all(), name
    assert ((result.frequency >= 0) & (result.frequency <= 1)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": np.ones((3, 12))}, "shaped"),
        ({"counts": np.full((3, 6, 2), -12)}, r"counts\[0, 0, 0\] is -12"),
        ({"counts": np.full((3, 6, 2), 1.5)}, "is 1.5"),
        ({"counts": np.ones((1, 1001, 2))}, "2 to 1,000 populations"),
        ({"omega": np.eye(5)}, "Ω has 5 rows"),
        ({"omega": np.tri(6)}, "not symmetric"),
        ({"omega": np.ones((6, 6))}, "not positive definite"),
        ({"omega": np.ones((6, 6)) + 1e-8 * np.eye(6)}, "all but singular"),
        ({"covariates": np.arange(6) * 1e6, "scale_covariates": False}, "scale it"),
        ({"likelihoods": np.where(np.arange(3)[:, None, None], np.zeros((3, 6, 31)), np.nan)}, "every SNP"),
        ({"pi_prior": (0, 1)}, "two positive numbers"),
        ({"covariates": [2] * 6}, "at least two values"),
        ({"contrasts": [1, 1, 0, 0, 0, 0]}, "both −1 and 1"),
        ({"pool_sizes": [10] * 5}, "5 pool sizes"),
        ({"std": True}, "need covariates"),
        ({"extras": ["everything"]}, "unknown extras"),
        ({"device": "tpu"}, "'cpu' or 'cuda'"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        scan(**({"counts": neutral(3)} | MODEL | change))
