"""A change repeats the stages that depend on it and no others, and ends as a fresh run does."""

import gzip
import os
import re
import shutil
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baypass_core import sources
from baypass_core.config.reading import parse_config
from baypass_core.config.run import EXECUTION_KEYS, Config
from baypass_core.errors import InputError, UserError
from baypass_core.run import sizing
from baypass_core.run.outdir import fingerprint
from baypass_core.run.stages import STAGES
from baypass_core.stores.store import Store
from tests.run import studies

# The columns of the manual's table.
COLUMNS = {
    "Import": {"import_genotypes", "counts"},
    "First pass": {"fit"},
    "Scan": {"scan"},
    "Null": {"null"},
    "Merge, tables": {"merge", "tables", "baypass_files"},
    "Report": {"findings"},
}
MERGED = COLUMNS["Merge, tables"] | COLUMNS["Report"]
EVERYTHING = set().union(*COLUMNS.values())
BASE = {"models": ["aux"], "covariates": ["temperature", "rain"], "chunk_size": None}
# A change for each key, or for the key and what it needs.
CHANGES = {
    "genotypes": "other.txt",
    "positions": "other_positions.tsv",
    "populations": "pools.tsv",
    "filters": {"min_maf": 0.1},
    "seed": 2,
    "effort": 0.5,
    "omega": "omega.txt",
    "pi_prior": [6, 6],
    "rho": 6,
    "diagonal_omega": True,
    "fit_snps": {"count": 300},
    "max_sweeps": 100_000,
    "contig_groups": {"X": ["chr1"]},
    "sampler": "paper",
    "replicates": "river",
    "covariates": ["rain", "temperature"],
    "contrasts": [],
    "beta_range": [-0.2, 0.2],
    "device": "cuda",
    "models": ["aux", "std"],
    "joint_aux": True,
    "extras": ["deviance"],
    "baypass_files": "none",
    "all_figures": True,
    "null_snps": 1500,
    "ising": 1,
    "inclusion_prior": [1, 9],
    "rescale_null": False,
    "neutral_omega": False,
    "fdr": 0.2,
    "window_size": 5000,
    "local_score_xi": 2,
    "annotation": "genes.bed",
    "future_covariates": "future.tsv",
    "chunk_size": 170,
    "slurm": {"partition": "long"},
    "dask": {"workers": 2},
}
# These need individuals' genotypes, another sampler, another key or another folder.
NOT_CHANGED_HERE = {
    "samples",
    "likelihoods",
    "inbred",
    "paper_algorithm",
    "unsampled_sites",
    "outdir",
    "phylo",
}


def write_study(folder):
    counts = studies.write_study(folder, **BASE)
    np.savetxt(folder / "other.txt", counts[::-1].reshape(len(counts), -1), fmt="%d")
    np.savetxt(folder / "omega.txt", studies.OMEGA)
    (folder / "other_positions.tsv").write_text(
        "".join(f"chr{i // 300}\t{7 * i + 1}\n" for i in range(len(counts)))
    )
    (folder / "genes.bed").write_text("chr0\t100\t6000\tgene\n")
    rows = (folder / "populations.tsv").read_text().splitlines()
    table = "".join(f"{row}\t{river}\n" for row, river in zip(rows, ["river", *"aaabbb"], strict=True))
    (folder / "populations.tsv").write_text(table)
    (folder / "future.tsv").write_text(table.replace(".0\t", ".5\t"))
    (folder / "pools.tsv").write_text(table.replace("\n", "\t40\n").replace("\t40", "\tpool_size", 1))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_study(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def repeated_by(change):
    def fingerprints():
        return {name: fingerprint(recipe) for name, recipe in studies.plan(local=False)["recipes"].items()}

    before = fingerprints()
    change()
    after = fingerprints()
    return {name for name in before | after if before.get(name) != after.get(name)} & EVERYTHING


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def manuals_table():
    """The stages that the manual says each key repeats."""
    section = (studies.REPOSITORY / "docs/how-to/run.md").read_text().split("## What a change repeats")[1]
    header, _, *rows = (
        line.split("|")[1:-1] for line in section.split("\n## ")[0].splitlines() if line[:1] == "|"
    )
    return {
        key: set().union(
            *(COLUMNS[title.strip()] for title, mark in zip(header[1:], marks, strict=True) if "●" in mark)
        )
        for keys, *marks in rows
        for key in re.findall(r"`(\w+)`", keys)
    }


def test_every_key_is_in_the_manuals_table_and_is_tried():
    assert set(CHANGES) | NOT_CHANGED_HERE == set(Config.model_fields)
    assert set(manuals_table()) | {"outdir"} == set(Config.model_fields)


def test_every_key_that_can_change_a_digit_belongs_to_a_stage():
    declared = {key for stage in STAGES.values() for key in stage.keys_under({"paper": True})}
    assert set(Config.model_fields) - declared == {*EXECUTION_KEYS, "models"}


@pytest.mark.parametrize("key", CHANGES)
def test_a_changed_key_repeats_what_the_manual_says(folder, key):
    assert (
        repeated_by(lambda: studies.configure(folder, **BASE | {key: CHANGES[key]})) == manuals_table()[key]
    )


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        (lambda: Path("counts.txt").touch(), set()),
        (lambda: edit("populations.tsv", "9.0", "8.0"), {"scan", "null"} | MERGED),
        (lambda: edit("populations.tsv", "river\n", "river\n\n"), MERGED),
        (lambda: edit("populations.tsv", "007", "008"), EVERYTHING),
        (lambda: edit("positions.tsv", "\t51\n", "\t52\n"), EVERYTHING),
    ],
    ids=["touched", "covariate", "only its checksum", "name", "position"],
)
def test_a_changed_file(folder, change, stages):
    assert repeated_by(change) == stages


def test_an_edit_that_keeps_size_and_date(folder):
    def change():
        status = Path("counts.txt").stat()
        edit("counts.txt", "60 0", "0 60")
        os.utime("counts.txt", ns=(status.st_atime_ns, status.st_mtime_ns))

    assert repeated_by(change) == EVERYTHING


def test_a_changed_bim_is_imported_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.bed").write_bytes(bytes([0x6C, 0x1B, 1, 0b11100010, 0b00101110]))
    Path("study.fam").write_text("".join(f"{'ab'[i // 2]} s{i} 0 0 0 -9\n" for i in range(4)))
    Path("populations.tsv").write_text("population\na\nb\n")
    Path("config.yaml").write_text("genotypes: study.bed\npopulations: populations.tsv\n")
    for positions in ([100, 200], [1100, 1200]):
        Path("study.bim.gz").write_bytes(gzip.compress(b"".join(b"1 . 0 %d A C\n" % at for at in positions)))
        studies.run(tmp_path, "results/counts.zarr")
        assert Store("results/counts.zarr")["variant_position"][:].tolist() == positions


@pytest.mark.parametrize(
    ("source", "stages"),
    [
        ("inputs/formats/counts.py", EVERYTHING),
        ("kernels/sweep.py", EVERYTHING - COLUMNS["Import"]),
        ("inference/bayes_factors.py", {"scan", "null"} | MERGED),
        ("report/templates/report.html", {"findings"}),
        ("phylo/inputs.py", set()),
    ],
)
def test_changed_code_repeats_the_stages_that_run_it(folder, monkeypatch, source, stages):
    def change():
        checksum = sources.checksum
        monkeypatch.setattr(sources, "checksum", lambda path: checksum(path) + "!" * path.match(source))

    assert (sources.PACKAGE / source).exists()
    assert repeated_by(change) == stages


def test_a_job_refuses_code_that_changed_during_the_run(folder, monkeypatch):
    part = studies.plan()["parts"][0]
    monkeypatch.setattr(sources, "checksum", lambda path: "pulled")
    with pytest.raises(UserError, match="not the code that the run started with"):
        studies.step("import_genotypes", part=part)


def contents(folder):
    """Every result, byte for byte."""
    files = [path for path in (folder / "results").rglob("*") if path.is_file()]
    names = {str(path.relative_to(folder / "results")): path for path in files}
    kept = {name: path for name, path in names.items() if not re.match(r"\.|work/", name)}
    return {
        name: gzip.decompress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes()
        for name, path in kept.items()
    }


@pytest.mark.parametrize(
    ("seed", "steps"), [(1, 8), *(pytest.param(seed, 30, marks=pytest.mark.slow) for seed in (2, 3))]
)
def test_a_study_changed_step_by_step_ends_like_a_fresh_one(folder, seed, steps):
    """Every key is switched in a random order, unless it would do nothing beside the others."""
    rng = np.random.default_rng(seed)
    keys = rng.permutation([key for key in CHANGES if key not in ("sampler", "device")])
    changed = {"pi_prior"}
    for number, some in enumerate([[], *np.array_split(keys, steps)]):
        for key in map(str, some):
            with suppress(InputError):
                parse_config(studies.SETTINGS | BASE | {key: CHANGES[key] for key in changed ^ {key}})
                changed ^= {key}
        studies.configure(folder, **BASE | {key: CHANGES[key] for key in changed})
        # Most runs stop short of the report, which is slow to draw.
        studies.run_here(without=[] if number == steps // 2 else ["findings", "finish"])
    studies.run_here()
    assert not studies.plan()["stale"]

    with tempfile.TemporaryDirectory() as fresh, chdir(fresh):
        shutil.copytree(folder, fresh, ignore=shutil.ignore_patterns("results"), dirs_exist_ok=True)
        studies.run_here()
        expected, found = contents(Path(fresh)), contents(folder)
    assert [name for name in expected | found if expected.get(name) != found.get(name)] == []


def test_what_only_the_tables_can_refuse(folder):
    studies.configure(folder, extras=["pool_counts"])
    with pytest.raises(InputError, match="pool_counts needs pools"):
        studies.plan()
    studies.configure(folder, models=["std"])
    edit("populations.tsv", "9.0", "NA")
    with pytest.raises(InputError, match="temperature needs a value for every population"):
        studies.plan()


@given(snps=st.integers(1, 10**8), seconds_each=st.floats(1e-6, 1))
def test_default_chunks_are_minutes_long_and_at_most_hundreds(snps, seconds_each):
    size = sizing.chunk_size(snps, seconds_each)
    assert snps / size <= 500
    assert size == snps or size * seconds_each > 60
    need = sizing.chunk(sizing.Workload(20, chunk_seconds=size * seconds_each))
    assert need.runtime * 60 * need.threads > 2 * size * seconds_each
