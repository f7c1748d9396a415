import numpy as np
import pytest

from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDTH, splat
from consensac.numerics.memory import load, scratch, store
from consensac.numerics.sturm import real_roots


@kernel
def solve(coefficients, out):
    polynomial, roots = scratch(splat(out, 0), len(coefficients)), scratch(splat(out, np.nan), len(out))
    for power in range(len(coefficients)):
        polynomial[power] = load(coefficients[power], 0)
    real_roots(polynomial, roots)
    for index in range(len(out)):
        store(out[index], 0, roots[index])


@pytest.mark.parametrize("degree", [1, 4, 7, 10])
def test_real_roots_agree_with_numpy(degree):
    rng = np.random.default_rng(degree)
    for _ in range(20):
        coefficients, found = rng.normal(size=(degree + 1, WIDTH)), np.empty((degree, WIDTH))
        coefficients[:, 0] = np.poly(rng.standard_cauchy(degree))  # all real, and of many sizes
        solve(coefficients, found)
        for polynomial, roots in zip(coefficients.T, found.T, strict=True):
            expected = np.roots(polynomial)
            assert roots[~np.isnan(roots)] == pytest.approx(np.sort(expected[expected.imag == 0].real), rel=1e-6)
