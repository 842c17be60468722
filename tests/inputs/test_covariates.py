"""Patterns, ranks, principal components and chosen groups, against independent calculations."""

import shutil
import subprocess

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from baypass_core.config.reading import load_config
from baypass_core.config.sections import SummarySettings
from baypass_core.errors import InputError
from baypass_core.inputs.checking import checked_study, preview
from baypass_core.inputs.tables.covariates import loadings_table
from baypass_core.inputs.tables.future import read_scenarios
from tests.inputs.files import lines

RNG = np.random.default_rng(1)
CLIMATE = (RNG.normal(size=(4, 2)) @ RNG.normal(size=(2, 8)) + RNG.normal(0, 0.2, (4, 8))).round(2)
CLIMATE *= [[1], [10], [100], [1000]]
COLUMNS = {f"bio{k}": row for k, row in enumerate(CLIMATE, 1)} | {
    "span": CLIMATE[2] - CLIMATE[0] + 5,
    "height [m]": [10, 30, 30, "NA", 20, 50, 1010, 40],
    "habitat": ["dune", "marsh", "bog", "Dune", "NA", "heath", "marsh", "bog"],
    "year": [1990, 2010, 2020, 1990, 2010, 2020, 1990, 2010],
    "farmed": [0, 1] * 4,
    "pool_size": [20, 40] * 4,
}


def table_text(columns):
    return lines([["population", *columns], *zip("abcdefgh", *columns.values(), strict=True)], ",")


def read_change(path, study):
    return read_scenarios(SummarySettings(future_covariates=path), study)[0].change


@pytest.fixture
def config(folder):
    def load(**settings):
        files = {
            "genotypes": str(folder.write("counts.txt", "1 2 " * 8)),
            "populations": str(folder.write("sites.csv", table_text(COLUMNS))),
        }
        return load_config(folder.write("config.yaml", yaml.safe_dump(files | settings)))

    return load


def test_patterns_take_columns_in_the_order_of_the_table(config):
    study = checked_study(config(covariates=["bio3", "BIO?", "*[m]", "*p*"]))
    assert study.covariate_names == ["bio3", "bio1", "bio2", "bio4", "height [m]", "span"]
    assert_allclose(study.covariates[:4], CLIMATE[[2, 0, 1, 3]])


def test_ranks_now_and_in_the_future(config, folder):
    study = checked_study(config(covariates=[{"rank": ["height*", "bio1"]}]))
    assert study.covariate_names == ["height [m]_rank", "bio1_rank"]
    ranks = rankdata([[10, 30, 30, np.nan, 20, 50, 1010, 40], CLIMATE[0]], axis=1, nan_policy="omit")
    assert_array_equal(study.covariates, ranks)
    future = table_text(COLUMNS | {"height [m]": [15, 30, 40, 10, -490, 50, 2010, "NA"]})
    change = read_change(folder.write("future.csv", future), study) * np.nanstd(ranks, 1, ddof=1)[:, None]
    assert_allclose(change, [[0.5, 0, 1.5, np.nan, -4, 0, 6, np.nan], [0] * 8])


def test_components_are_the_eigenvectors_of_the_correlations(config, folder):
    settings = config(covariates=[{"pca": "bio*"}])
    study = checked_study(settings)
    variances, vectors = (found[..., ::-1] for found in np.linalg.eigh(np.corrcoef(CLIMATE)))
    assert variances[0] < 0.9 * 4 < variances[:2].sum()
    assert study.covariate_names == ["PC1", "PC2"]
    table = loadings_table(study.covariate_definitions)
    loadings = table["loading"].to_numpy().reshape(2, 4)
    assert table["column"].to_list() == ["bio1", "bio2", "bio3", "bio4"] * 2
    assert_allclose(np.abs(loadings @ vectors), np.eye(2, 4), atol=1e-9)
    assert (loadings.max(axis=1) > -loadings.min(axis=1)).all()
    assert_allclose(table["variance_share"][::4], variances[:2] / 4)
    assert_allclose(np.cov(study.covariates), np.diag(variances[:2]), atol=1e-9)
    assert f"PC1 holds {variances[0] / 4:.0%} of the variance" in preview(settings)

    warmer = folder.write("future.csv", table_text(COLUMNS | {"bio2": CLIMATE[1] + CLIMATE[1].std(ddof=1)}))
    assert_allclose(read_change(warmer, study).T, [loadings[:, 1] / np.sqrt(variances[:2])] * 8)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_components_equal_those_of_r_without_an_incomplete_population(config, folder):
    study = checked_study(config(covariates=[{"pca": ["bio*", "height*"], "count": 3, "name": "climate"}]))
    script = "x <- na.omit(read.csv('sites.csv')[c(2:5, 7)]); cat(prcomp(x, scale. = TRUE)$x[, 1:3])"
    printed = subprocess.check_output(["Rscript", "-e", script], cwd=folder.path, text=True)
    expected = np.insert(np.array(printed.split(), float).reshape(3, 7), 3, np.nan, axis=1)
    assert study.covariate_names == ["climate1", "climate2", "climate3"]
    assert_allclose(study.covariates, expected * np.sign(expected * study.covariates)[:, :1], rtol=1e-5)


def test_only_exact_collinearity_is_refused_and_only_under_std(config):
    with pytest.raises(InputError, match="span is collinear with bio1, bio3; std fits"):
        checked_study(config(covariates=["bio*", "span"], models="std"))
    assert len(checked_study(config(covariates=["bio*", "span"])).covariates) == 5
    assert np.corrcoef(CLIMATE[2], COLUMNS["span"])[0, 1] > 0.9999
    assert len(checked_study(config(covariates=["bio3", "span"], models="std")).covariates) == 2


def test_contrasts_of_chosen_groups(config):
    entries = [
        {"habitat": ["dune", "marsh"]},
        {"habitat": [["marsh", "bog"], "heath"]},
        {"year": [2020, 1990]},
    ]
    study = checked_study(config(contrasts=[*entries, "farmed"]))
    assert study.contrasts.tolist() == [
        [1, -1, 0, 1, 0, 0, -1, 0],
        [0, 1, 1, 0, 0, -1, 1, 1],
        [-1, 0, 1, -1, 0, 1, -1, 0],
        [-1, 1] * 4,
    ]
    assert [(name, study.levels[name]) for name in study.contrast_names] == [
        ("habitat_dune_vs_marsh", ["marsh", "dune"]),
        ("habitat_marsh+bog_vs_heath", ["heath", "marsh+bog"]),
        ("year_2020_vs_1990", ["1990", "2020"]),
        ("farmed", ["0", "1"]),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariates": "rain*"}, r"no column fits rain\*; the columns are population, bio1"),
        ({"covariates": {"pca": ["bio*", "span"], "count": 5}}, "count is 5, but .* only 4 components"),
        ({"covariates": [{"pca": "bio*"}, {"pca": "span"}]}, "two would be called PC1; give each set"),
        ({"covariates": {"pca": "bio*", "count": 0}}, r"line \d: covariates.count: input should be greater"),
        ({"covariates": {"ranks": "bio1"}}, "unknown key covariates.ranks; did you mean rank"),
        ({"covariates": ["bio*", {"rank": "bio*"}], "models": "std"}, "8 populations can tell 7 covariates"),
        ({"contrasts": "habitat"}, r"choose two, as in \{habitat: \[dune, marsh\]\}"),
        ({"contrasts": {"habitat": ["dune", "fen"]}}, "no scanned population has the habitat fen"),
        ({"contrasts": {"habitat": ["dune", ["bog", "Dune"]]}}, "habitat has dune in both groups"),
        ({"contrasts": {"habitat": ["dune"]}}, "contrasts needs two values"),
        ({"contrasts": {"habitat": ["dune", "bog", "heath"]}}, "contrasts: .* at most 2 items"),
    ],
)
def test_what_cannot_be_tested_is_refused(config, settings, message):
    with pytest.raises(InputError, match=message):
        checked_study(config(**settings))
