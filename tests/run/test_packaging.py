"""The workflow away from the clone: from a wheel, and as another lab's module."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
import xarray as xr

from tests.run import studies
from tests.run.studies import REPOSITORY, call

SNAKEMAKE = [sys.executable, "-m", "snakemake"]
LAB = """
configfile: "config.yaml"

module baypass:
    snakefile: {snakefile!r}
    config: dict(config, genotypes="made/counts.txt", outdir="scan")

use rule * from baypass as baypass_*

rule make_counts:
    input: "counts.txt"
    output: "made/counts.txt"
    shell: "head -n 50 {{input}} > {{output}}"

rule use_counts:
    input: "scan/counts.zarr"
    output: "used.json"
    shell: "cp {{input}}/row/zarr.json {{output}}"
"""


def test_lint():
    assert "good condition" in call([*SNAKEMAKE, "--lint", "--snakefile", "workflow/Snakefile"], REPOSITORY)


def test_snakefmt():
    call([sys.executable, "-m", "snakefmt", "--check", "Snakefile", "workflow"], REPOSITORY)


@pytest.mark.parametrize("target", ["scan/counts.zarr", pytest.param("baypass_all", marks=pytest.mark.slow)])
def test_as_a_module_whose_input_another_rule_makes(tmp_path, target):
    studies.write_study(tmp_path, positions=None)
    (tmp_path / "Snakefile").write_text(LAB.format(snakefile=str(REPOSITORY / "workflow/Snakefile")))
    call([*SNAKEMAKE, target, "--cores", "1"], tmp_path)
    assert xr.open_zarr(tmp_path / "scan/counts.zarr").sizes["variants"] == 49
    assert (tmp_path / "scan/report.html").exists() == (target == "baypass_all")


def test_a_change_reaches_the_rule_that_uses_a_modules_result(tmp_path):
    def snps_used():
        call([*SNAKEMAKE, "used.json", "--cores", "1"], tmp_path)
        return json.loads((tmp_path / "used.json").read_text())["shape"][0]

    studies.write_study(tmp_path, positions=None)
    (tmp_path / "Snakefile").write_text(LAB.format(snakefile=str(REPOSITORY / "workflow/Snakefile")))
    assert snps_used() == 49
    assert "Nothing to be done" in call([*SNAKEMAKE, "used.json", "--cores", "1"], tmp_path)
    studies.configure(tmp_path, positions=None, filters={"min_maf": 0.3})
    assert 10 < snps_used() < 49


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a wheel in a folder that is mounted read-only, as modes do not bind root."""
    folder = tmp_path_factory.mktemp("wheel")
    call([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], REPOSITORY)
    site = folder / "site"
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(site)
    mounted = not subprocess.run(["mount", "--bind", "-o", "ro", site, site], capture_output=True).returncode
    if not mounted:
        call(["chmod", "-R", "a-w", site], folder)
    yield os.environ | {"PYTHONPATH": str(site)}
    call(["umount", site] if mounted else ["chmod", "-R", "u+w", site], folder)


def test_the_wheel_carries_the_workflow_and_its_profiles(installed, tmp_path):
    call([*studies.COMMAND, "init", "study"], tmp_path, env=installed)
    assert "exists already" in call(
        [*studies.COMMAND, "init", "study"], tmp_path, env=installed, succeeds=False
    )
    terminal = studies.run(tmp_path / "study", "results/counts.zarr", "--profile=dask", env=installed)
    assert f"{installed['PYTHONPATH']}/baypass_core/bundled/profiles/dask" in terminal
    assert xr.open_zarr(tmp_path / "study/results/counts.zarr").sizes["samples"] == 16


@pytest.mark.slow
def test_init_then_run_ends_with_the_report(installed, tmp_path):
    call([*studies.COMMAND, "init"], tmp_path, env=installed)
    assert "Start with results/report.html" in studies.run(tmp_path, env=installed)
