"""Tables and matrices as people save them."""

import re

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from baypass_core.errors import InputError
from baypass_core.inputs.formats.counts import read_all
from baypass_core.inputs.tables import matrices, populations
from baypass_core.inputs.tables.covariates import whole_column
from baypass_core.inputs.tables.matrices import read_omega, read_omega_file
from baypass_core.inputs.tables.populations import read_table
from tests.inputs.files import study_of

NAMES = ["007", "7", "NA"]
CLEAN = "population\tpool_size\ttemp\n007\t40\t1.125\n7\t60\t-2.5\nNA\t80\tNA\n"
SEMICOLONS = CLEAN.replace("\t", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "commas, CRLF and a byte-order mark": "\ufeff" + CLEAN.replace("\t", ",").replace("\n", "\r\n"),
    "decimal commas": SEMICOLONS,
    "decimal commas and tabs": CLEAN.replace(".", ","),
    "padded": CLEAN.replace("\t", "   "),
    "blank and empty rows": "\n" + SEMICOLONS.replace("\n", ";\n \n;;;\n"),
    "title": "Population data, 2024; final\nPopulations:\t3\n\n" + CLEAN,
    "title above commas": "Population\n" + CLEAN.replace("\t", ","),
    "headings of two words": CLEAN.replace("\n", "\t9\n").replace("temp\t9", "temp\tsample size"),
    "group names": "\tdesign\tclimate\n" + CLEAN,
    "comments": "# made by hand\n#" + CLEAN + "# the end\n",
    "letter case": CLEAN.replace("population\tpool_size\ttemp", "POPULATION \tPool Size\tTemp"),
    "write.csv2": '"";"pool_size";"temp"\n"007";40;1,125\n"7";60;-2,5\n"NA";80;NA\n',
    "write.csv": '"","pop","pool_size","temp"\n"1","007",40,1.125\n"2","7",6e1,-2.5\n"3","NA",80.0,\n',
    "write.table": '"population" "pool_size" "temp"\n"1" "007" 40 1.125\n"2" "7" 60 -2.5\n"3" "NA" 80 NA\n',
    "subset": '"population" "pool_size" "temp"\n"2" "007" 40 1.125\n"9" "7" 60 -2.5\n"4" "NA" 80 NA',
    "write.table with row names": '"pool_size" "temp"\n"007" 40 1.125\n"7" 60 -2.5\n"NA" 80 NA\n',
    "notes": 'temp,note,population,pool_size\n1.125,"a; b,\nc",007,40\n-2.5,d;e,7,60\nn/a,f;g,NA,80\n',
}


def assert_is_clean(path, small=-2.5, known=()):
    table = read_table(path, known)
    assert table.names == NAMES
    assert populations.pool_sizes(table, NAMES).tolist() == [40, 60, 80]
    assert_array_equal(populations.covariate(table, "temp", NAMES), [1.125, small, np.nan])


@pytest.mark.parametrize("known", [(), NAMES])
@pytest.mark.parametrize("form", FORMS)
def test_population_tables(folder, form, known):
    assert_is_clean(folder.write("table.txt", FORMS[form]), known=known)


@pytest.mark.parametrize("form", FORMS)
def test_population_tables_under_another_heading(folder, form):
    assert_is_clean(
        folder.write("table.txt", re.sub("population|pop|POPULATION", "Site", FORMS[form])), known=NAMES
    )


def test_a_table_beyond_the_limit_is_refused(folder):
    with pytest.raises(InputError, match="a table may have 200,000 rows"):
        read_table(folder.write("table.txt", "a\n" * 200_001))


def test_workbook(folder):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the", "field season"])
    sheet = workbook.create_sheet()
    rows = [["Sites"], [], [None, "Population", "pool_size", "temp"], [None, "007", 40, 1.125]]
    for row in [*rows, [None, 7, 60.0, 1.23456789012e-11], [], [None, "NA", "80"]]:
        sheet.append(row)
    workbook.save(folder.path / "table.XLSX")
    assert_is_clean(folder.path / "table.XLSX", small=1.23456789012e-11)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("site,temp\n1,1\n2,2\n", "population or holds distinct words; the table starts with 'site', 'temp'"),
        ("population,temp\n", "a header but no rows"),
        ("population,temp\na,1\na,2\n", "line 3: population a is listed twice, here and on line 2"),
        ("population,temp\na,1,5\nb,2,5\n", "line 2: this row has 3 cells, but the header has 2"),
        ("population,temp\n1,1,5\n2,2,5\n", "line 2: this row has 3 cells, but the header has 2"),
        ("population rain temp\na 1 2\nb 3\n", "line 3: this row has 2 cells"),
        ("population\t\ttemp\na\t\t1\nb\t2\t\n", "line 3: column 2 holds '2' but has no heading"),
        ("population,temp\n,°C\na,1\n", "line 2: this row has no population name"),
        ('population,temp,note\na,1,"x\nb,2,y\n', "line 2: a quotation mark is never closed"),
        ("population,temp,temp\na,1,2\nb,2,3\n", "2 columns are headed temp"),
        ("population,rain\na,1\nb,2\n", "there is no column temp; the columns are population, rain"),
        ("population,temp\na,1\nb,ca. 2\n", "line 3: temp of population b: 'ca. 2' is not a number"),
        ("population,temp\na,1\nb,1e999\n", "line 3: .* is not a number"),
        ("population\ttemp\na\t1,234\nb\t900\n", "line 2: .*1,234 is ambiguous"),
        ("population;temp\na;1.234\nb;0,5\n", "line 2: .*1.234 is ambiguous"),
        ("population,temp\na,1\nb,1.0\nc,NA\n", "temp is constant"),
        ("population,temp\na,\nb,\n", "temp has no value"),
        ("population,temp\na,hot\nb,cold\nc,mild\n", "numbers or two different words"),
        ("population,temp\na,hot\nb,Hot\n", "numbers or two different words"),
        (
            "population,temp,pool_size\na,1,40.5\nb,2,40\n",
            "line 2: pool_size of population a: 40.5 is not a whole",
        ),
        ("population,temp,pool_size\na,1,0\nb,2,40\n", "line 2: .* 0 is below 1"),
        ("population,temp,pool_size\na,1,40\nb,2,20000\n", "line 3: .* the limit is 10,000"),
        ("population,temp,haploid pool size\na,1,40\nb,2,40\n", "head one column pool_size"),
        ("population,temp\nQuébec,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_tables_are_refused(folder, content, message):
    with pytest.raises(InputError, match=message):
        table = read_table(folder.write("table.txt", content))
        populations.pool_sizes(table, table.names)
        populations.covariate(table, "temp", table.names)


def test_words_and_numbers_as_contrasts(folder):
    content = "population,shore,flag,signs,depth\na,wave,0,1,1\nb,crab,1,0,2\nc,,1,-1,3\nd,wave,NA,1,4\n"
    table = read_table(folder.write("table.csv", content))
    assert_array_equal(populations.covariate(table, "shore", "abcd"), [1, 0, np.nan, 1])
    found = [whole_column(table, heading, "abcd").signs.tolist() for heading in ("shore", "flag", "signs")]
    assert found == [[1, -1, 0, 1], [-1, 1, 1, 0], [1, 0, -1, 1]]
    with pytest.raises(InputError, match="the contrast depth needs two values"):
        whole_column(table, "depth", "abcd")


def mapped(folder, content):
    calls, table = folder.vcf(["s1", "2"], ["1 A G GT 0/0 0/1"]), folder.table("ab")
    return study_of(genotypes=calls, populations=table, samples=folder.write("map.txt", content)).samples


@pytest.mark.parametrize(
    "content",
    [
        "s1\ta\n2\tb",
        "lost a\ns1 a\n2 b\n",
        "S1 A\n2 b\n",
        "s1 a b\n2 b a\n",
        "s1 s1 a\n2 2 b\n",
        "Plate,Well,Specimen,Locality\np1,A1,s1,a\np1,A2,2,b\n",
        "sample,population,garden\ns1,a,b\n2,b,a\n",
        "id,population,tube,code\n1,Marsh,s1,a\n3,Ridge,2,b\n",
        "a s1\nb 2\n",
        "s1 a 0,5\r\n2\tb 1,5\r\n",
        "Samples\n\nINDIVIDUALS;STRATA\ns1;a\n2;b\n",
        "Pop,sex,Sample ID\na,F,s1\nb,M,2\n",
        '"sample" "population"\n"1" "s1" "a"\n"2" "2" "b"\n',
        '"","sample","population"\n"1","s1","a"\n"2","2","b"\n',
    ],
)
def test_sample_maps(folder, content):
    assert mapped(folder, content) == {"s1": "a", "2": "b"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("s1 a\n2 b\ns1 b\n", "line 3: sample s1 is listed twice"),
        (
            "fish,origin,garden\ns1,a,b\n2,b,a\n",
            "column origin and column garden both hold names of populations",
        ),
        ("fish,mate,site\ns1,2,a\n2,s1,b\n", "column fish and column mate both hold names of samples"),
        ("fish,sex,site\ns1,F,x\n2,M,y\n", "no column is headed population, or holds the populations of"),
        ("s1 a\n2 b\nsé b\n".replace("s1", "s3").encode("cp1252"), "the name s. cannot be read .* not UTF-8"),
        ("s1 a\n2 b\n3 b.\n", r"it has both 'b' and 'b\.'"),
        ("s1 a\n2\n", "line 2: expected a sample and its population"),
        ("x a\ny b\n", "names none of the genotypes' samples, which are s1, 2"),
    ],
)
def test_bad_sample_maps_are_refused(folder, content, message):
    with pytest.raises(InputError, match=message):
        mapped(folder, content)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("    0.500000   -0.100000\n   -0.100000    0.200000\n", None),
        ("Omega\r\n0,5;-0,1\r\n-0,1;0,2", None),
        ("population\t1\t2\n1\t0.5\t-0.1\n2\t-0.1\t0.2\n", ["1", "2"]),
        ('"a" "b"\n"b" -0.1 0.2\n"a" 0.5 -0.1\n', ["a", "b"]),
        ("A,B,site,note\n-0.1,0.2,b,x\n0.5,-0.1,a,y\n", ["a", "b"]),
        (",'=a,b\n'=a,0.5,-0.1\nb,-0.1,0.2\n", ["=a", "b"]),
    ],
)
def test_omega_files(folder, content, names):
    found, omega = read_omega_file(folder.write("omega.txt", content))
    assert (found, omega.tolist()) == (names, [[0.5, -0.1], [-0.1, 0.2]])


def test_baypass_rows(folder):
    covariates = matrices.read_covariates(folder.write("e", "1,5 NA -2\r\n\r\n1\t2\t3\t"), 3)
    assert_array_equal(covariates, [[1.5, np.nan, -2], [1, 2, 3]])
    assert matrices.read_contrasts(folder.write("c", "1,0,-1\n"), 3).tolist() == [[1, 0, -1]]
    for content in "40 60 80", "40\n60\n80\n":
        assert matrices.read_pool_sizes(folder.write("p", content), 3).tolist() == [40, 60, 80]
    assert read_all(folder.write("g", "1 0 2 0\n0 0 0 0")).tolist() == [
        [[1, 0], [2, 0]],
        [[0, 0], [0, 0]],
    ]


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_omega, "1 0.5\n0.2 1\n", "file: Ω is not symmetric: row 1, column 2"),
        (read_omega, "1 2\n2 1\n", "file: Ω is not positive definite"),
        (read_omega, "1 0\n0 x\n", "line 2: 'x' is not a number"),
        (read_omega, "1 0 0\n0 1 0\n", "line 1: Ω must be square"),
        (read_omega, "1 0 0\n0 1 0\n0 0 1\n", "Ω has 3 rows, but there are 2 populations"),
        (read_omega, "p a b\na 1 0\nb 0\n", "line 3: this row has 2 cells, not 3"),
        (read_omega, "a b\na 1 0\nc 0 1\n", "line 1: expected only numbers, or the same population"),
        (matrices.read_covariates, "1 2\n3 3\n", "line 2: this covariate is constant"),
        (matrices.read_covariates, "1 2 3\n", "line 1: this row has 3 values, but there are 2 populations"),
        (matrices.read_covariates, "1\n2\n", "must be the columns of this file"),
        (matrices.read_contrasts, "1 0\n", "line 1: .* needs both"),
        (matrices.read_pool_sizes, "40 40 40\n", "3 pool sizes, but 2 pools"),
        (matrices.read_pool_sizes, "40 -4\n", "line 1: -4 is negative"),
    ],
)
def test_bad_matrices_are_refused(folder, reader, content, message):
    with pytest.raises(InputError, match=message):
        reader(folder.write("file", content), 2)
