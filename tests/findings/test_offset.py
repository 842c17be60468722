"""Genetic offset: its tables, its arithmetic, its interval, and how it ranks a known loss of fitness."""

import numpy as np
import pytest

from baypass_core.config.run import Config
from baypass_core.errors import InputError
from baypass_core.findings.effects import Deviations
from baypass_core.findings.offset import genetic_offset
from baypass_core.inputs.checking import checked_study
from baypass_core.inputs.study import read_study
from baypass_core.inputs.tables.future import read_scenarios
from benchmarks.offset import Landscape
from tests.report.study import COVARIATES, POPULATIONS, table

FUTURE = "population\theat\tsoil\nA\t12\tsand\nB\t12\tsand\nC\t13\tNA\n"


@pytest.fixture
def configure(tmp_path):
    (tmp_path / "counts.txt").write_text("1 2 3 4 5 6\n")
    (tmp_path / "populations.tsv").write_text(
        "population\theat\tsoil\nA\t10\tclay\nB\t12\tsand\nC\t14\tsand\n"
    )

    def configured(future=FUTURE, **settings):
        (tmp_path / "future.csv").write_text(future)
        files = {
            "genotypes": "counts.txt",
            "populations": "populations.tsv",
            "future_covariates": "future.csv",
        }
        given = {key: tmp_path / name for key, name in files.items()} | {"covariates": ["heat", "soil"]}
        config = Config.model_validate(given | settings)
        return config, read_study(config)

    return configured


@pytest.mark.parametrize(
    "future", [FUTURE, "soil;Population;heat\r\n;C;13,0\r\nsand;Z;1\r\nsand;B;12\r\nsand;A;12"]
)
def test_the_change_is_matched_by_name_and_scaled_by_the_present(configure, future):
    config, study = configure(future)
    np.testing.assert_allclose(read_scenarios(config, study)[0].change, [[1, 0, -0.5], [3**0.5, 0, np.nan]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"future": FUTURE.replace("B", "D")}, "no row for B, to give heat; the rows are A, D, C"),
        ({"future": FUTURE.replace("heat", "warmth")}, "no column heat"),
        (
            {"future": FUTURE.replace("NA", "loam")},
            "line 4: soil of population C: 'loam' is neither clay nor sand",
        ),
        ({"covariates": []}, "future_covariates: needs covariates"),
        ({"future_covariates": None, "unsampled_sites": "sites.tsv"}, "needs future_covariates"),
        ({"annotation": "genes.bed"}, "annotation: needs positions"),
        ({"window_size": 500}, "window_size: needs positions"),
    ],
)
def test_what_would_fail_late_or_be_ignored_is_refused_at_once(configure, settings, message):
    with pytest.raises(InputError, match=message):
        checked_study(configure(**settings)[0])


def test_scenarios_are_named_and_reach_sites_that_were_not_sampled(configure, tmp_path):
    (sites := tmp_path / "sites.csv").write_text("site,heat,soil\nb,0,clay\nhill,20,Clay\n")
    (hot := tmp_path / "hot.tsv").write_text(FUTURE.replace("12", "16") + "Hill\t26\tsand\n")
    config, study = configure(
        FUTURE + "hill\t20\tclay\n", future_covariates=[tmp_path / "future.csv", hot], unsampled_sites=sites
    )
    mild, warm = read_scenarios(config, study)
    assert mild.sites.row(0) == ("A", "future", True)
    assert warm.sites.rows()[2:] == [("C", "hot", True), ("hill", "hot", False)]
    np.testing.assert_allclose(mild.change[:, 3], 0)
    np.testing.assert_allclose(warm.change[:, [0, 3]], [[3, 3], [3**0.5, 3**0.5]])
    with pytest.raises(InputError, match="no row for hill"):
        read_scenarios(*configure(unsampled_sites=sites))
    for given, names in (({2070: hot}, ["2070"]), (["a/x.tsv", "b/x.tsv"], ["a/x.tsv", "b/x.tsv"])):
        assert list(configure(future_covariates=given)[0].scenarios) == names


def planted(landscape, rng, snps=2_000):
    """Frequencies and β. A twentieth of the SNPs follow the first covariate less the second."""
    beta = np.zeros((snps, len(landscape.covariates)))
    beta[::20, :2] = rng.normal(0, 0.07, (snps // 20, 1)) * [1, -1]
    drift = rng.normal(0, 0.05, (snps, len(landscape.closeness)))
    return (0.5 + drift + beta @ landscape.covariates).clip(0, 1), beta


@pytest.fixture(scope="module")
def landscape():
    return Landscape.draw(25, 6, np.random.default_rng(1))


def test_it_recovers_the_offset_of_the_true_effects(landscape):
    frequencies, beta = planted(landscape, np.random.default_rng(2))
    found, moves = landscape.offsets(frequencies), beta @ landscape.change
    for name, truth in (("offset", np.square(moves).mean(axis=0)), ("rona", np.abs(moves).mean(axis=0))):
        np.testing.assert_allclose(found[name], truth, atol=0.15 * truth.max())
    assert np.isnan(found["offset_candidates"]).all()


def test_copied_and_collinear_covariates_count_once(landscape):
    frequencies, _ = planted(landscape, np.random.default_rng(2))
    mixing = np.vstack([np.eye(6), np.eye(6)[[0, 0, 0]], [1, 1, 0, 0, 0, 0], [0, 1, -2, 0, 0, 0]])
    mixing /= (mixing @ landscape.covariates).std(axis=1, ddof=1, keepdims=True)
    wider = landscape._replace(covariates=mixing @ landscape.covariates, change=mixing @ landscape.change)
    expected = landscape.offsets(frequencies)["offset"]
    np.testing.assert_allclose(wider.offsets(frequencies)["offset"], expected, atol=0.03 * expected.max())


def test_the_columns_are_weighted_means_over_the_snps(landscape):
    rng = np.random.default_rng(3)
    frequencies, _ = planted(landscape, rng, 3_000)
    weights, passes = rng.integers(1, 4, 3_000), rng.random(3_000) < 0.1
    change = np.column_stack([landscape.change[:, 0], np.zeros(6), [np.nan, 1, 1, 1, 1, 1]])
    found = genetic_offset(frequencies, landscape.covariates, change, np.arange(3_000) % 2, passes, weights)
    data = Deviations.of(frequencies, landscape.covariates)
    beta, selected = data.effects(weights)
    # Only RONA over more than RONA_SNPS is taken from a sample; among the candidates it is exact too.
    for name, power, error in (("offset", 2, 1e-6), ("rona", 1, 0.002)):
        moves = np.abs(beta @ change[:, 0]) ** power
        assert found[name][0] == pytest.approx(np.average(selected * moves, weights=weights), rel=error)
        assert found[f"{name}_candidates"][0] == pytest.approx(np.average(moves, weights=weights * passes))
    for values in found.values():
        np.testing.assert_array_equal(values[1:], [0, np.nan])


def test_the_interval_is_as_wide_as_the_spread_between_genomes(landscape):
    runs = [
        landscape.offsets(planted(landscape, np.random.default_rng(seed), 1_000)[0]) for seed in range(16)
    ]
    offset, high = (np.sqrt([run[name] for run in runs]) for name in ("offset", "offset_high"))
    # The quantile of Student's t with 19 degrees of freedom. The SD of 16 runs has an error of 18%.
    errors = np.sqrt(np.square((high - offset) / 2.093).mean(axis=0))
    assert np.median(errors / offset.std(axis=0, ddof=1)) == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize(("snps", "populations", "covariates"), [(1, 2, 1), (5, 30, 40), (200, 3, 9)])
@pytest.mark.parametrize("frequency", [None, 0.0, 0.5])
def test_small_or_empty_studies_give_numbers(snps, populations, covariates, frequency):
    rng = np.random.default_rng(4)
    frequencies = (
        rng.random((snps, populations)) if frequency is None else np.full((snps, populations), frequency)
    )
    found = Landscape.draw(populations, covariates, rng).offsets(frequencies)
    assert ((found["offset"] >= 0) & (found["offset"] < 10)).all()


def test_it_ranks_the_loss_of_fitness_far_better_than_environmental_distance():
    rng = np.random.default_rng(10)
    *others, ours = Landscape.draw(30, 19, rng).rank_correlations(1_000, rng)
    assert max(others) < 0.6
    assert ours > 0.8


def test_a_run_puts_the_offset_on_the_covariate_that_acts(reported):
    offsets, present = table(reported / "results", "genetic_offset.tsv"), table(reported, "populations.tsv")
    assert offsets.columns[:5] == ["population", "offset", "rona", "offset_candidates", "rona_candidates"]
    assert len(offsets) == len(POPULATIONS)
    # Twelve SNPs of 1,200 have an effect of 0.25.
    expected = np.square(0.25 * np.arange(8) / present[COVARIATES[0]].std())
    expected[3] = np.nan
    np.testing.assert_allclose(offsets["offset_candidates"].to_numpy(), expected, rtol=0.4)
    np.testing.assert_allclose(offsets["offset"].to_numpy(), expected / 100, rtol=0.4)
    assert (offsets["offset_low"] <= offsets["offset"]).all()
    assert (offsets["offset_high"] >= offsets["offset"]).all()
