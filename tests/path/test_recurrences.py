"""Both ways of running the filter, against dense linear algebra."""

import numpy as np
import pytest

from grnjax.methods.path import recurrences

LENGTHS = pytest.mark.parametrize("nodes", [1, 2, 21, 33])


def transfer(carry):
    return np.linalg.inv(np.eye(len(carry)) - np.diag(carry[1:], -1))


@LENGTHS
@pytest.mark.parametrize("sums", [recurrences._sums_in_turn, recurrences._sums_by_doubling])
def test_sums_solve_the_bidiagonal_system(sums, nodes):
    carry, inputs = np.random.default_rng(nodes).uniform(0, 1, (2, nodes)).astype(np.float32)
    np.testing.assert_allclose(sums(carry, inputs), transfer(carry) @ inputs, rtol=1e-5)


@LENGTHS
@pytest.mark.parametrize(
    "variances", [recurrences._variances_in_turn, recurrences._variances_by_doubling]
)
def test_variances_are_those_of_gaussian_conditioning_even_in_single_precision(variances, nodes):
    rng = np.random.default_rng(nodes)
    memory, process = rng.uniform(0, 1, nodes), 10 ** rng.uniform(-7, 0, nodes)
    seen = 10 ** rng.uniform(-7, 6, nodes)
    prior = transfer(memory) * process @ transfer(memory).T
    expected = [
        prior[k, k] - prior[k, :k] @ np.linalg.solve((prior + np.diag(seen))[:k, :k], prior[k, :k])
        for k in range(nodes)
    ]
    found = variances(*(each.astype(np.float32) for each in (memory, process, seen)))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
