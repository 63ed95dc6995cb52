import jax
import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline

import grnjax

pytestmark = pytest.mark.usefixtures("x64", "unoptimised")
TIMES = np.array([0, 3, 6, 12, 24, 48, 72, 128, 256, 384.0])
VALUES = np.random.default_rng(0).normal(size=(10, 2))
GRID = np.linspace(0, 384, 57)


@pytest.mark.parametrize("smoothing", [1e-6, 0.01, 0.9, 1.0])
@pytest.mark.parametrize("weights", [None, np.arange(1.0, 11)])
def test_levels_and_slopes_match_scipy(smoothing, weights):
    basis = grnjax.spline_basis(TIMES, GRID, weights)
    levels, slopes = grnjax.smoothing_spline(basis, VALUES, smoothing)
    for gene in range(2):
        expected = make_smoothing_spline(TIMES, VALUES[:, gene], weights, 1 / smoothing - 1)
        np.testing.assert_allclose(levels[:, gene], expected(GRID), atol=1e-6)
        np.testing.assert_allclose(slopes[:, gene], expected(GRID, 1), atol=1e-7)


def test_the_derivative_in_smoothing_matches_finite_differences():
    basis = grnjax.spline_basis(TIMES, GRID)

    def size(smoothing):
        return (grnjax.smoothing_spline(basis, VALUES[:, 0], smoothing)[1] ** 2).sum()

    points = np.array([0.01, 0.3, 0.9])
    expected = [(size(point + 1e-7) - size(point - 1e-7)) / 2e-7 for point in points]
    np.testing.assert_allclose(jax.jit(jax.vmap(jax.grad(size)))(points), expected, rtol=1e-5)


def test_two_points_give_their_line_and_its_ends_are_held():
    basis = grnjax.spline_basis([1.0, 3.0], [0.0, 2.0, 9.0])
    levels, slopes = grnjax.smoothing_spline(basis, np.array([1.0, 5.0]), 0.2)
    np.testing.assert_allclose([levels, slopes], [[1, 3, 5], [0, 2, 0]], atol=1e-12)


def test_repeated_times_are_refused():
    with pytest.raises(grnjax.InputError, match="ascending"):
        grnjax.spline_basis([0.0, 1.0, 1.0])
