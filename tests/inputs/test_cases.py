"""Small studies that are easily misread, each beside its right values or what its refusal `mentions`.

A `calls.vcz.zip` is what bio2zarr 0.2.1 made of the VCF: `vcf2zarr convert -l 2`.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from baypass_core.config.reading import load_config
from baypass_core.errors import InputError
from baypass_core.inputs.checking import preview

CASES = Path(__file__).parent / "cases"
STORES = sorted(CASES.glob("*/calls.vcz.zip"))


def assert_right(folder, monkeypatch, config, **changes):
    monkeypatch.chdir(config.parent)
    result = folder.imported(**yaml.safe_load(config.read_text()) | changes)
    found = {
        "position": [position if position > 0 else None for position in result.variant_position.tolist()],
        "contig": result.contig_id[result.variant_contig].tolist(),
        "dropped_total": sum(result.dropped.values()),
        "covariates": result.study.covariates.tolist(),
    }
    expected = json.loads(Path("expected.json").read_text())
    rule = expected.pop("right")
    assert {
        key: found[key] if key in found else getattr(result, key).tolist() for key in expected
    } == expected, rule


@pytest.mark.parametrize("config", sorted(CASES.glob("*/config*.yaml")), ids=lambda path: path.parent.name)
def test_case(folder, monkeypatch, config):
    monkeypatch.chdir(config.parent)
    if words := json.loads(Path("expected.json").read_text()).get("mentions"):
        with pytest.raises(InputError) as refusal:
            preview(load_config(config))
        assert [word for word in words if word not in str(refusal.value)] == []
    else:
        assert "No fault found" in preview(load_config(config))
        assert_right(folder, monkeypatch, config)


@pytest.mark.parametrize("archive", STORES, ids=lambda path: path.parent.name)
def test_case_as_vcf_zarr(folder, monkeypatch, archive):
    shutil.unpack_archive(archive, folder.path / "calls.vcz")
    for genotypes in (archive, folder.path / "calls.vcz"):
        assert_right(folder, monkeypatch, archive.with_name("config.yaml"), genotypes=genotypes)


@pytest.mark.parametrize("damage", [Path.unlink, lambda chunk: chunk.write_bytes(chunk.read_bytes()[:5])])
def test_a_damaged_vcf_zarr_is_refused(folder, monkeypatch, damage):
    shutil.unpack_archive(STORES[0], folder.path / "calls.vcz")
    damage(folder.path / "calls.vcz" / "variant_allele" / "1.0")
    with pytest.raises(InputError, match=r"lost its chunk|cannot be read as VCF Zarr"):
        assert_right(
            folder, monkeypatch, STORES[0].with_name("config.yaml"), genotypes=folder.path / "calls.vcz"
        )


@pytest.mark.parametrize("archive", STORES, ids=lambda path: path.parent.name)
def test_case_as_bcf(folder, monkeypatch, archive):
    bcftools = shutil.which("bcftools") or pytest.skip("bcftools is not installed")
    text = archive.with_name("calls.vcf").read_text()
    subprocess.run([bcftools, "view", "-Ob", "-o", folder.path / "x.bcf"], input=text, text=True, check=True)
    assert_right(folder, monkeypatch, archive.with_name("config.yaml"), genotypes=folder.path / "x.bcf")


def test_a_vcf_zarr_that_may_hold_pools_needs_their_sizes(folder):
    archive = CASES / "uncalled_as_reference" / "calls.vcz.zip"
    names = [line.split()[0] for line in archive.with_name("samples.tsv").read_text().splitlines()[1:]]
    with pytest.raises(InputError, match="give a pool_size"):
        folder.imported(archive, folder.table(names))
