import json
import math
import os
import platform
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numba
import numpy as np
import pytest
from scipy import integrate, special, stats

from baypass_core import scan
from baypass_core.errors import UserError
from baypass_core.inference.latent_tables import log_stirling_rows
from baypass_core.inference.packing import pack, unpack
from baypass_core.kernels.arithmetic import exp, log_mean_ratio, log_ratio
from baypass_core.kernels.binomial import binomial_quantiles
from baypass_core.kernels.lanes import rows
from baypass_core.kernels.random import streams, uniform


def lanewise(function, *columns):
    @numba.njit
    def run(packed):
        for block in range(len(packed)):
            values = rows(packed, (block,))
            values[0] = function(values)

    packed = pack(np.column_stack(columns))
    run(packed)
    return unpack(packed, len(columns[0]))[:, 0]


def test_log_ratio_and_exp():
    random = np.random.default_rng(1)
    a = np.exp(random.uniform(-60, 30, 2000)).astype(np.float32)
    b = (a * np.exp(random.normal(size=2000) * 10.0 ** random.uniform(-6, 0.5, 2000))).astype(np.float32)
    found = lanewise(numba.njit(lambda v: log_ratio(v[0], v[1])), a, b)
    np.testing.assert_allclose(found, np.log(a.astype(float) / b), rtol=1e-6)
    x = random.uniform(-10, 10, 2000).astype(np.float32)
    np.testing.assert_allclose(
        lanewise(numba.njit(lambda v: exp(v[0])), x), np.exp(x.astype(float)), rtol=2e-6
    )


def test_beta_integrates_out_exactly():
    random = np.random.default_rng(2)
    curvature = 10 ** random.uniform(0, 6, 300)
    slope = curvature * random.normal(0, 0.2, 300)
    high = 0.3 * 10 ** random.uniform(-5, 0, 300)
    low = high * random.choice([-1, 0.3], 300)
    found = lanewise(
        numba.njit(lambda v: log_mean_ratio(v[0], v[1], v[2], v[3])), slope, curvature, low, high
    )
    beta = np.linspace(low, high, 100_001)
    exponent = beta * slope - beta**2 * curvature / 2
    top = exponent.max(axis=0)
    expected = top + np.log(integrate.trapezoid(np.exp(exponent - top), axis=0) / 100_000)
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=1e-5)


def test_streams_are_xoshiro128_plus_and_unrelated():
    @numba.njit
    def draw(states, out):
        for block in range(len(states)):
            for step in range(out.shape[1]):
                rows(out, (block,))[step] = uniform(rows(states, (block,)))

    states, out = streams(1, np.arange(4096)), pack(np.zeros((4096, 20)))
    draw(pack(states), out)
    draws, s = unpack(out, 4096), states[5].tolist()
    for found in draws[5]:
        assert found == (((s[0] + s[3]) % 2**32 >> 9) + 0.5) / 2**23
        shifted = (s[1] << 9) % 2**32
        for target, source in [(2, 0), (3, 1), (1, 2), (0, 3)]:
            s[target] ^= s[source]
        s[2] ^= shifted
        s[3] = (s[3] << 11 | s[3] >> 21) % 2**32
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    assert abs(np.corrcoef(draws[1:].ravel(), draws[:-1].ravel())[0, 1]) < 4 / np.sqrt(draws.size)
    assert len(np.unique(streams(1, np.arange(1_000_000)).view(np.uint64))) == 2_000_000


def test_stirling_numbers_on_both_sides_of_saturation():
    reads = np.array([0, 1, 4, 60, 130, 131, 500])
    for m, row in zip(reads.tolist(), log_stirling_rows(reads, 6), strict=True):
        exact = [special.stirling2(m, k, exact=True) for k in range(min(m, 6) + 1)]
        np.testing.assert_allclose(row, [math.log(value) if value else -np.inf for value in exact], atol=1e-7)


def run_script(name, *arguments, **environment):
    script = Path(__file__).with_name(name)
    done = subprocess.run(
        [sys.executable, script, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86 assembly")
def test_the_sweep_is_vectorised_with_avx2_only():
    assembly = run_script("print_assembly.py", NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")
    packed = len(re.findall(r"\tv(?:div|sqrt|mul|fn?m(?:add|sub)\d+)ps\t.*%ymm", assembly))
    scalar = len(re.findall(r"\tv(?:div|sqrt|mul|fn?m(?:add|sub)\d+)s[sd]\t", assembly))
    assert packed > 2000
    assert scalar < packed / 50
    assert "%zmm" not in assembly
    assert not re.search(r"\b(?:log|exp|pow)f?\b", assembly)


def test_the_cuda_kernels_in_the_simulator():
    results = json.loads(run_script("cuda_checks.py", "simulate", NUMBA_ENABLE_CUDASIM="1"))
    assert results["launched"] == ["bridge_at", "fill_at", "gather_at", "sample_at", "screen_at"]
    assert not results["state or draws downloaded"]
    # The random numbers are the same, so the chains differ only in rounding.
    for name, values in results["cpu"].items():
        np.testing.assert_allclose(results["cuda"][name], values, rtol=1e-2, atol=1e-3, err_msg=name)


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="the optional extra 'cuda' is not installed")
def test_the_cuda_kernels_compile_for_an_h100():
    ptx = run_script("cuda_checks.py", "ptx")
    assert ptx.count(".target sm_90") == ptx.count(".visible .entry") == 7
    assert ptx.count("fma.rn.f32") > 100


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="the optional extra 'cuda' is not installed")
def test_a_second_process_takes_a_cuda_kernel_from_the_cache(tmp_path):
    hits = [int(run_script("cuda_checks.py", "cache", NUMBA_CACHE_DIR=str(tmp_path))) for _ in range(2)]
    assert hits == [0, 1]


def test_cuda_without_a_device_is_a_clear_error():
    from numba import cuda

    if cuda.is_available():
        pytest.skip("this machine has a CUDA device")
    with pytest.raises(UserError, match="device: cuda"):
        scan(np.ones((1, 2, 2)), omega=np.eye(2), pi_prior=(1, 1), device="cuda")


@pytest.mark.parametrize("size", [0, 1, 2, 60, 3_000, 1_000_000])
def test_binomial_quantiles_against_scipy(size):
    random = np.random.default_rng(size)
    chances = np.r_[0, 1, 0.5, 1e-9, random.beta(0.2, 0.2, 396)].reshape(20, 20)
    levels = stats.norm.cdf(random.uniform(-5, 5, chances.shape))
    found = binomial_quantiles(levels, np.full(chances.shape, size), chances)
    # Logarithms of factorials leave a million trials a relative error of 10⁻⁹ in each probability.
    assert np.abs(found - stats.binom.ppf(levels, size, chances)).max() <= (size > 10**5)
