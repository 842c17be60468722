"""A large bgzipped VCF gives the same store in regions as in one piece."""

import gzip
import struct
import zlib

import numpy as np
import pytest

from baypass_core.errors import InputError
from baypass_core.inputs.formats import vcf_regions
from baypass_core.inputs.importing import shares_of
from baypass_core.inputs.tables.text import BGZF_END
from tests.inputs.files import study_of

POOLS = ["a", "b", "c"]


def bgzipped(text, size=200):
    """In blocks of `size` bytes, by the SAM specification, so that a small file has many."""
    blocks = []
    for start in range(0, len(text), size):
        part = text[start : start + size]
        body = zlib.compress(part, wbits=-15)
        blocks += [BGZF_END[:16], struct.pack("<H", len(body) + 25), body]
        blocks.append(struct.pack("<II", zlib.crc32(part), len(part)))
    return b"".join([*blocks, BGZF_END])


def records(seed, count=6_000):
    """Pools in which most records overlap others, as deletions or as split sites. Some are malformed."""
    rng = np.random.default_rng(seed)
    alleles = rng.choice(["A C", "A G", "ACCT A", "AC AT"], count)
    cells = np.char.add(rng.integers(0, 30, (count, 3)).astype(str), rng.choice([",0", ",9"], (count, 3)))
    cells[::997, 0] = "5,5,5"
    places = 1000 + rng.choice([0, 1, 2, 9], count).cumsum()
    return [f"{at} {pair} AD {' '.join(own)}" for at, pair, own in zip(places, alleles, cells, strict=True)]


@pytest.fixture
def packed(folder, monkeypatch):
    """A function that writes records as a file of about `regions` regions, and returns its config."""

    def write(rows, regions, **declared):
        text = folder.vcf(POOLS, rows, **declared).read_bytes()
        half = text.index(b"\nc\t", len(text) // 2)
        data = bgzipped(text[:half] + text[half:].replace(b"\nc\t", b"\nother\t"))
        monkeypatch.setattr(vcf_regions, "REGION_BYTES", len(data) // regions)
        monkeypatch.setattr(vcf_regions, "BYTES_PER_SAMPLE", 1)
        monkeypatch.setattr(vcf_regions, "SEAM", 0.2)
        return {"genotypes": folder.write("calls.vcf.bgz", data), "populations": folder.table(POOLS, 40)}

    return write


@pytest.mark.parametrize(("seed", "regions"), [(1, 2), (2, 7), (3, 20)])
def test_regions_give_the_store_of_the_whole_file(folder, packed, seed, regions):
    whole, divided = (vars(folder.imported(**packed(records(seed), count))) for count in (1, regions))
    assert len(shares_of(divided.pop("study"))) == regions
    assert whole["dropped"]["multi_allelic"] > 500
    assert whole["first_malformed"]
    for name, values in divided.items():
        np.testing.assert_equal(values, whole[name], name)


def test_a_fault_in_a_later_region_is_told_with_its_file_and_line(folder, packed):
    rows = records(1)
    rows[5_000] = rows[5_000].rpartition(" ")[0]
    with pytest.raises(InputError, match=r"calls\.vcf\.bgz, line 5005: this line has 11 columns"):
        folder.imported(**packed(rows, 7))


def test_a_region_of_malformed_records_is_judged_with_the_rest_of_its_file(folder, packed):
    rows = [f"{1000 + 50 * i} A C AD {i % 30},4 3,{i % 7} 8,1{',2' * (i > 2_000)}" for i in range(3_000)]
    assert folder.imported(**packed(rows, 6)).dropped == {"malformed": 999}


def test_plain_gzip_and_reference_blocks_are_not_divided(folder, packed):
    config = packed(records(1), 4)
    plain = folder.write("plain.vcf.gz", gzip.decompress(config["genotypes"].read_bytes()))
    assert len(shares_of(study_of(**config))) == 4
    assert len(shares_of(study_of(**config | {"genotypes": plain}))) == 1
    rows = [row.replace(" AD ", " AD:LEN ") for row in records(1)]
    assert len(shares_of(study_of(**packed(rows, 4, LEN="1,Type=Integer")))) == 1
