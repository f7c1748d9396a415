"""Each fast building block against NumPy."""

import numpy as np
import pytest

from consensac.numerics.algebra import null_space
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDTH, copysign, maximum, minimum, splat, sqrt, total, where
from consensac.numerics.least_squares import solve_damped
from consensac.numerics.memory import load, scratch, store
from consensac.numerics.random import below, uniform
from consensac.numerics.roots import cubic_roots


@kernel
def mix(a, b, out):
    x, y = load(a, 0), load(b, 0)
    store(out, 0, where((x < y) & ~(x < -1), sqrt(abs(x)) / 3, copysign(minimum(x, 0.5), y) - maximum(-y, x) * 2))
    return total(y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arithmetic(dtype):
    x, y = np.random.default_rng(0).normal(size=(2, 64 // dtype().itemsize)).astype(dtype)
    out = np.empty_like(x)
    assert mix(x, y, out) == pytest.approx(y.sum(), rel=1e-5)
    other = np.copysign(np.minimum(x, 0.5), y) - np.maximum(-y, x) * 2
    np.testing.assert_allclose(out, np.where((x < y) & ~(x < -1), abs(x) ** 0.5 / 3, other), rtol=1e-6)


@kernel
def cubics(coefficients, out):
    roots = cubic_roots(load(coefficients[0], 0), load(coefficients[1], 0), load(coefficients[2], 0))
    for index in range(3):
        store(out[index], 0, roots[index])


def test_cubic_roots():
    rng, found = np.random.default_rng(0), np.empty((3, WIDTH))
    for scale in np.geomspace(1e-3, 1e3, 100):
        coefficients = rng.normal(size=(3, WIDTH)) * scale ** np.array([[1], [2], [3]])
        cubics(coefficients, found)
        for ours, cubic in zip(found.T, coefficients.T, strict=True):
            roots = np.roots([1, *cubic])
            np.testing.assert_allclose(
                np.sort(ours[~np.isnan(ours)]), np.sort(roots[roots.imag == 0].real), atol=1e-6 * scale
            )


@kernel
def null_spaces(matrices, out):
    A, basis = scratch(splat(out, 0), 5, 9), scratch(splat(out, 0), 4, 9)
    for i in range(5):
        for j in range(9):
            A[i, j] = load(matrices[i, j], 0)
    null_space(A, basis)
    for i in range(4):
        for j in range(9):
            store(out[i, j], 0, basis[i, j])


def test_null_space_is_orthonormal_even_with_a_zero_row():
    matrices, bases = np.random.default_rng(0).normal(size=(5, 9, WIDTH)), np.empty((4, 9, WIDTH))
    matrices[2, :, 0] = 0
    null_spaces(matrices, bases)
    for A, basis in zip(np.moveaxis(matrices, 2, 0), np.moveaxis(bases, 2, 0), strict=True):
        np.testing.assert_allclose(A @ basis.T, 0, atol=1e-12)
        np.testing.assert_allclose(basis @ basis.T, np.eye(4), atol=1e-12)


@kernel
def solve(system, step):
    return solve_damped(system, 0.0, scratch(0.0, len(step) + 1, len(step) + 1), step)


def test_normal_equations():
    rows, step = np.random.default_rng(0).normal(size=(30, 7)), np.empty(6)
    decrease = solve((rows.T @ rows)[np.tril_indices(7)], step)
    expected, left, _, _ = np.linalg.lstsq(rows[:, :6], -rows[:, 6])
    np.testing.assert_allclose(step, expected)
    assert decrease == pytest.approx(rows[:, 6] @ rows[:, 6] - left[0])


@kernel
def draws(out):
    for index in range(out.shape[1]):
        out[0, index], out[1, index] = int(10 * uniform(1, index)), below(2, index, 10)


def test_random_numbers_are_uniform_and_streams_independent():
    out = np.empty((2, 100_000), np.int64)
    draws(out)
    counts = np.bincount(10 * out[0] + out[1])
    assert len(counts) == 100
    assert ((counts - 1000) ** 2 / 1000).sum() < 140
