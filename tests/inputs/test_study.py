"""Joining by name, refusing what would be ignored, and the check command."""

import numpy as np
import pytest
from pydantic import ValidationError

from baypass_core.cli.commands import check
from baypass_core.config.inputs import InputSettings
from baypass_core.errors import InputError
from baypass_core.inputs.importing import import_identity
from baypass_core.inputs.study import read_study
from baypass_core.report.tables import write_matrix
from tests.inputs.files import study_of

TABLE = "population,temp,shore\nc,3,wave\nunsampled,9,mud\na,1,crab\nb,,wave\n"


@pytest.fixture
def files(folder):
    return {
        "genotypes": folder.vcf(["a1", "b1", "stray", "c1", "a2"], ["1 A G GT 0/0 0/1 1/1 1/1 0/0"]),
        "populations": folder.write("table.csv", TABLE),
        "samples": folder.write("map.txt", "a2 a\nlost b\nc1 c\nb1 b\na1 a\n"),
    }


def test_everything_follows_the_names(folder, files):
    result = folder.imported(**files, covariates="temp", contrasts="shore")
    assert result.sample_id.tolist() == ["c", "a", "b"]
    assert result.call_AD.tolist() == [[[0, 2], [4, 0], [1, 1]]]
    np.testing.assert_array_equal(result.study.covariates, [[3, 1, np.nan]])
    assert result.study.contrasts.tolist() == [[1, -1, 1]]
    assert sorted(result.study.left_out.values()) == [["lost"], ["stray"], ["unsampled"]]


def test_check_prints_what_it_understood(folder, files, capsys):
    keys = files | {"covariates": "temp", "contrasts": "shore"}
    check(folder.write("config.yaml", "".join(f"{key}: {value}\n" for key, value in keys.items())))
    printed = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {
        "population data samples temp contrast shore",
        "a allele counts 2 1 -1",
        "b allele counts 1 NA 1",
        "shore compares wave (+) with crab (−).",
        "temp is tested without b.",
        "Left out, samples that are not in the sample map (1): stray",
    } <= set(printed)


def test_a_misspelt_population_is_refused(folder, files):
    folder.write("table.csv", TABLE.replace("unsampled,9,mud\na,", "aa,"))
    with pytest.raises(InputError, match=r"only this table has aa, and only .*map.txt has a"):
        study_of(**files)
    assert study_of(**files, filters={"exclude_populations": "a"}).populations == ["c", "b"]


def test_numeric_names_that_were_respelled_are_not_read_as_counts(folder):
    counts = folder.write("c.txt", "20.0 20.0 10.0 10.0\n1 2 3 4\n")
    with pytest.raises(InputError, match=r"none of its names \(20.0, 10.0\)"):
        study_of(genotypes=counts, populations=folder.table([10, 20]))


def test_accents_match_however_they_are_encoded(folder):
    counts = folder.write("c.txt", "Gaspe\u0301 Gaspe\u0301 b b\n1 2 3 4\n")
    assert study_of(genotypes=counts, populations=folder.table(["b", "Gaspé"])).populations == ["b", "Gaspé"]


def test_leaving_out_a_column_without_a_name_shifts_nothing(folder):
    counts, omega = folder.write("c.txt", "1 2 3 4 5 6\n"), folder.write("omega", "1 0 .1\n0 2 0\n.1 0 3\n")
    result = folder.imported(
        counts, folder.table([10, 20, 30]), filters={"exclude_populations": [20]}, omega=omega
    )
    assert result.call_AD.tolist() == [[[1, 2], [5, 6]]]
    assert result.study.omega.tolist() == [[1, 0.1], [0.1, 3]]


def test_a_written_omega_is_joined_by_name(folder, files):
    path = folder.path / "omega.tsv"
    write_matrix(np.diag([1.0, 2, 9, 3]) + 0.25, ["a", "b", "=z", "c"], path)
    assert (study_of(**files, omega=path).omega == np.diag([3, 1, 2]) + 0.25).all()
    write_matrix(np.eye(3), ["a", "b", "=z"], path)
    with pytest.raises(InputError, match="Ω lacks c; its populations are a, b, =z"):
        study_of(**files, omega=path)


def test_a_bare_omega_is_refused_when_two_orders_are_possible(folder):
    counts, omega = folder.write("c.txt", "b b a a\n1 2 3 4\n"), folder.write("omega", "1 0\n0 2\n")
    with pytest.raises(InputError, match="order the populations differently"):
        study_of(genotypes=counts, populations=folder.table("ab"), omega=omega)


def test_the_import_depends_on_populations_and_not_on_covariates(folder, files):
    def identity(**more):
        settings = InputSettings(**files, **more)
        return import_identity(settings, read_study(settings))

    before = identity()
    folder.write("table.csv", TABLE.replace("3,wave", "4,crab"))
    assert identity(covariates="temp", fit_snps={"count": 5}) == before
    assert identity(filters={"min_maf": 0.1}) != before
    folder.write("map.txt", "a2 b\nc1 c\nb1 b\na1 a\n")
    assert identity() != before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": None}, "set samples to a table of sample and population"),
        ({"positions": "map.txt"}, "positions: a VCF file has its own"),
        ({"likelihoods": True}, "the VCF has neither PL nor GL"),
        ({"likelihoods": ["z"]}, "z is not among the populations of individuals"),
        ({"filters": {"error_rate": 0.01}}, "no population has a pool_size"),
        ({"filters": {"exclude_populations": ["z"]}}, "there is no population z"),
        ({"filters": {"exclude_populations": ["a", "b"]}}, "a scan takes 2 to 1,000 populations"),
        ({"filters": {"regions": "absent.bed"}}, "absent.bed: cannot be read: No such file"),
        ({"genotypes": ["calls.vcf", "c.txt"]}, "must share one format"),
        ({"genotypes": ["calls.vcf", "few.vcf"]}, "few.vcf: this file has no sample of c"),
        ({"populations": "pools.csv"}, "the VCF has no read counts"),
        ({"genotypes": "c.txt"}, "names no samples"),
        ({"genotypes": "c.sync", "samples": None}, "give a pool_size for c, unsampled, a, b"),
        ({"genotypes": "c.txt", "samples": None, "likelihoods": True}, "only a VCF holds them"),
        ({"genotypes": "c.txt", "samples": None, "filters": {"contigs": 1}}, "need positions"),
        ({"genotypes": "c.txt", "samples": None, "fit_snps": {"spacing": 9}}, "spacing needs positions"),
        (
            {"genotypes": "c.txt", "samples": None, "filters": {"keep_failed": True}},
            "only a VCF has a FILTER",
        ),
    ],
)
def test_settings_that_do_not_fit_the_files_are_refused(folder, files, monkeypatch, change, message):
    monkeypatch.chdir(folder.path)
    folder.write("c.txt", "1 2 3 4 5 6 7 8\n")
    folder.write("c.sync", "c\t1\tA" + "\t1:1:0:0:0:0" * 4)
    folder.write("pools.csv", "population,pool_size\na,9\nb,9\nc,9\n")
    folder.vcf(["a1", "b1"], ["1 A G GT 0/0 0/1"], "few.vcf")
    with pytest.raises(InputError, match=message):
        study_of(**files | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"covariates": ["temp", "temp"]}, "temp is listed twice"),
        ({"filters": {"min_depth": 9, "max_depth": 5}}, "min_depth is above max_depth"),
        ({"filters": {"max_depth": 0.99}}, "quantile: 0.99"),
        ({"filters": {"maf": 0.1}}, "Extra inputs"),
    ],
)
def test_impossible_settings_are_refused(files, change, message):
    with pytest.raises(ValidationError, match=message):
        InputSettings(**files, **change)
