import numba

from baypass_core.kernels.compiler import announcing_compilation


def test_compiling_is_announced_once_and_running_is_not():
    said = []
    double, halve = numba.njit(lambda x: 2 * x), numba.njit(lambda x: x / 2)
    for _ in range(2):
        with announcing_compilation(said.append):
            assert halve(double(3)) == 3
    assert len(said) == 1
