"""The reader of lines that all text formats share."""

import tracemalloc

import numpy as np
import pytest

from baypass_core.errors import InputError
from baypass_core.inputs.tables.text import MAX_LINE, read_batches, read_lines


@pytest.mark.parametrize("seed", range(20))
def test_batches_of_any_size_hold_the_numbered_lines(folder, seed):
    rng = np.random.default_rng(seed)
    lines = ["x" * length for length in rng.integers(0, 9, 40)]
    path = folder.write("file", ["\n", "\r\n", "\r"][seed % 3].join(lines))
    first = int(rng.integers(1, 20))
    batches = read_batches(path, first, int(rng.integers(1, 60)), longest=8)
    found = [pair for batch in batches for pair in zip(*batch, strict=True)]
    assert found == [(i, line) for i, line in enumerate(lines, 1) if line and i >= first]


def test_a_long_line_is_refused_without_being_held(folder):
    lines = read_lines(folder.write("file", "short\n" + "x" * 40 * MAX_LINE))
    tracemalloc.start()
    assert next(lines) == (1, "short")
    with pytest.raises(InputError, match="line 2: this line is too long: the limit is 1,000,000"):
        next(lines)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * MAX_LINE


def test_a_byte_that_is_not_utf8_spoils_only_itself(folder):
    assert list(read_lines(folder.write("file", "café\t1\n".encode("cp1252")))) == [(1, "caf\ufffd\t1")]
