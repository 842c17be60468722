"""Files that were copied only in part."""

import gzip
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from baypass_core.errors import InputError
from baypass_core.inputs.tables.text import BGZF_END
from tests.inputs.files import lines

CASE = Path(__file__).parent / "cases" / "uncalled_as_reference"


def write_vcz(folder, calls, chunks, zarr_format):
    """Only genotypes, stored as bio2zarr does: without the chunks of zeros."""
    snps, samples, _ = calls.shape
    names = [f"s{i}" for i in range(samples)]
    group = zarr.open_group(folder.path / "calls.vcz", mode="w", zarr_format=zarr_format)
    arrays = {
        "sample_id": (np.array(names, "T"), "auto"),
        "contig_id": (np.array(["c"], "T"), "auto"),
        "variant_contig": (np.zeros(snps, np.int8), chunks[:1]),
        "variant_position": (np.arange(snps) + 1, chunks[:1]),
        "variant_allele": (np.array([["A", "G"]] * snps, "T"), (chunks[0], 2)),
        "call_genotype": (calls.astype(np.int8), (*chunks, 2)),
    }
    for name, (values, own) in arrays.items():
        group.create_array(name, data=values, chunks=own)
    samples = folder.write("map.txt", lines((name, "ab"[i % 2]) for i, name in enumerate(names)))
    return {"genotypes": folder.path / "calls.vcz", "populations": folder.table("ab"), "samples": samples}


@pytest.mark.parametrize(("zarr_format", "chunk"), [(2, "1.1.0"), (3, "c/1/1/0")])
def test_a_lost_chunk_of_genotypes_is_told_from_one_of_zeros(folder, zarr_format, chunk):
    calls = np.random.default_rng(1).integers(0, 2, (402, 22, 2))
    calls[400:] = calls[:, 20:] = 0
    settings = write_vcz(folder, calls, (200, 10), zarr_format)
    result = folder.imported(**settings, filters={"keep_paralogues": True})
    assert_array_equal(result.call_AD[:, 0, 1], calls[:400, ::2].sum(axis=(1, 2)))
    (settings["genotypes"] / "call_genotype" / chunk).unlink()
    with pytest.raises(InputError, match=f"lost its chunk call_genotype/{chunk}"):
        folder.imported(**settings)


@pytest.mark.parametrize(
    "chunk",
    ["call_genotype/1.0.0", "call_AD/0.0.0", "variant_position/2", "variant_id/0", "variant_allele/1.0"],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_the_rest_of_a_small_store_shows_a_lost_chunk(folder, chunk, zipped):
    store = folder.path / "calls.vcz"
    shutil.unpack_archive(CASE / "calls.vcz.zip", store)
    (store / chunk).unlink()
    genotypes = shutil.make_archive(store, "zip", store) if zipped else store
    with pytest.raises(InputError, match=f"lost its chunk {chunk}"):
        folder.imported(genotypes, CASE / "populations.tsv", samples=CASE / "samples.tsv")


def test_a_bgzipped_vcf_cut_at_the_end_of_a_line_and_a_block_is_refused(folder):
    bcftools = shutil.which("bcftools") or pytest.skip("bcftools is not installed")
    packed = subprocess.run([bcftools, "view", "-Oz", CASE / "calls.vcf"], capture_output=True, check=True)
    file, settings = folder.path / "calls.vcf.gz", {"samples": CASE / "samples.tsv"}
    file.write_bytes(packed.stdout)
    assert folder.imported(file, CASE / "populations.tsv", **settings).records == 5
    file.write_bytes(packed.stdout[: -len(BGZF_END)])
    with pytest.raises(InputError, match="truncated: bgzip's end marker is missing"):
        folder.imported(file, CASE / "populations.tsv", **settings)


def test_data_that_gzip_cannot_decode_are_refused(folder):
    file = folder.path / "counts.txt.gz"
    file.write_bytes(gzip.compress(b"1 2 3 4\n")[:10] + b"\xff" * 50)
    with pytest.raises(InputError, match="cannot be read"):
        folder.imported(file, folder.table("ab"))


def test_a_vcf_zarr_keeps_stacked_mutations(folder):
    settings = write_vcz(folder, np.random.default_rng(1).integers(0, 2, (3, 8, 2)), (2, 8), 3)
    group = zarr.open_group(settings["genotypes"])
    group["variant_position"][:] = 5
    assert folder.imported(**settings).dropped == {"repeated": 2}
    group.create_array(
        "variant_MULTIALLELIC", data=np.ones(3, bool), chunks=(2,), config={"write_empty_chunks": True}
    )
    assert folder.imported(**settings).dropped == {}
