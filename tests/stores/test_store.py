import json
import warnings

import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st

from baypass_core.stores import store


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_CHUNK_SNPS", 4)
    with store.create(tmp_path / "counts.zarr", {"seed": 7}) as writer:
        writer.write({"sample_id": ["007", "Ålesund, the long name"]})
        writer.append({"row": np.arange(1, 11), "call_AD": np.zeros((10, 2, 2), int)})
        writer.append({"variant_allele": np.array([["A", "T"]] * 10, dtype=object)})
    return tmp_path / "counts.zarr"


def test_opens_in_xarray_without_a_warning(path):
    with warnings.catch_warnings(action="error"):
        dataset = xr.open_zarr(path).load()
    assert dataset.call_AD.dims == ("variants", "samples", "alleles")
    assert dataset.call_AD.dtype == np.int32
    assert dataset.sample_id.values.tolist() == ["007", "Ålesund, the long name"]
    assert dataset.attrs["seed"] == 7


@given(sizes=st.lists(st.integers(0, 11), min_size=1, max_size=5))
def test_blocks_of_any_size_read_back(tmp_path_factory, sizes):
    path = tmp_path_factory.mktemp("store") / "scan.zarr"
    values = np.arange(sum(sizes) * 9, dtype=np.float32).reshape(-1, 9)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "MAX_CHUNK_SNPS", 4)
        with store.create(path) as writer:
            for block in np.split(values, np.cumsum(sizes)[:-1]):
                writer.append({"bf_db": block})
        stored = store.Store(path)
        streamed = [block["bf_db"] for block in stored.blocks(["bf_db", "pip"])]
    np.testing.assert_array_equal(np.concatenate([values[:0], *streamed]), values)
    np.testing.assert_array_equal(stored["bf_db"][:, 8], values[:, 8])
    np.testing.assert_array_equal(stored["bf_db"][np.arange(0, len(values), 3)], values[::3])


@pytest.mark.parametrize(
    "damage",
    [
        lambda chunk: chunk.unlink(),
        lambda chunk: chunk.write_bytes(b""),
        lambda chunk: chunk.write_bytes(chunk.read_bytes()[:-5]),
        lambda chunk: chunk.write_bytes(b"\xff" + chunk.read_bytes()[1:]),
    ],
    ids=["deleted", "emptied", "truncated", "corrupted"],
)
def test_a_damaged_chunk_of_zeros_is_named(path, damage):
    damage(path / "call_AD" / "c.1.0.0")
    assert not store.Store(path)["call_AD"][:4].any()
    with pytest.raises(store.StoreError, match=r"counts\.zarr is damaged in call_AD"):
        store.Store(path).verify()


def test_a_lost_chunk_is_noticed_by_synchronous_reads(path):
    if not hasattr(zarr.core.codec_pipeline, "FusedCodecPipeline"):
        pytest.skip("this version of zarr reads only asynchronously")
    (path / "call_AD" / "c.1.0.0").unlink()
    with zarr.config.set({"codec_pipeline.path": "zarr.core.codec_pipeline.FusedCodecPipeline"}):
        assert not store.Store(path)["call_AD"][:4].any()
        with pytest.raises(store.StoreError, match=r"its chunk call_AD/c\.1\.0\.0 is missing"):
            store.Store(path).verify()


def test_an_unknown_format_is_refused(path):
    metadata = json.loads((path / "zarr.json").read_text())
    metadata["attributes"]["format_version"] = 99
    (path / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(store.FormatError, match="format version 99"):
        store.Store(path)


def test_an_overflow_is_refused_and_leaves_the_old_store(path):
    with pytest.raises(store.StoreError, match="does not fit"), store.create(path) as writer:
        writer.append({"call_AD": np.full((1, 2, 2), 2**31)})
    assert list(path.parent.iterdir()) == [path]
    assert store.Store(path).snps == 10
