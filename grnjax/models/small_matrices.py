"""Factors and inverses of small positive definite matrices, for use under `vmap`.

JAX's own hand a large batch to the CPU's thread pool and wait for it. With a chain running on
every core no thread is left to do that work, and the run hangs.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def cholesky(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    index = jnp.arange(len(matrix))

    def eliminate(rest: Array, k: Array) -> tuple[Array, Array]:
        column = jnp.where(index >= k, rest[k] / jnp.sqrt(rest[k, k]), 0)
        return rest - jnp.outer(column, column), column

    return jax.lax.scan(eliminate, matrix, index)[1].T


def inverse(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """By sweeping each pivot in turn, which keeps the matrix symmetric."""
    index = jnp.arange(len(matrix))

    def sweep(swept: Array, k: Array) -> tuple[Array, None]:
        here, pivot = index == k, swept[k, k]
        row = jnp.where(here, -1, swept[k])
        kept = jnp.where(here[:, None] | here, 0, swept - jnp.outer(row, row) / pivot)
        return kept + (here[:, None] * row + here * (row * ~here)[:, None]) / pivot, None

    return -jax.lax.scan(sweep, matrix, index)[0]
