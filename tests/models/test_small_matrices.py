import numpy as np
import pytest

from grnjax.models.small_matrices import cholesky, inverse


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("size", [1, 7])
def test_they_match_numpy(size):
    columns = np.random.default_rng(0).normal(3, 1, (20, size))
    matrix = columns.T @ columns
    np.testing.assert_allclose(cholesky(matrix), np.linalg.cholesky(matrix), atol=1e-10)
    np.testing.assert_allclose(inverse(matrix), np.linalg.inv(matrix), atol=1e-10)
