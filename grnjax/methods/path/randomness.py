"""Random numbers in bulk. Each call of JAX's generator takes a fifth of a second to compile."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Shape = tuple[int, ...]
# A gamma proposal is refused less than one time in twenty, so this many all fail once in 10^13.
GAMMA_TRIES = 10


def uniforms(key: Array, *shapes: Shape) -> list[Array]:
    """Arrays of the given shapes, strictly between 0 and 1, on a grid of 2^-23."""
    sizes = [math.prod(shape) for shape in shapes]
    flat = jax.random.uniform(key, (sum(sizes),), jnp.float32, minval=2.0**-24)
    pieces = jnp.split(flat.astype(float), np.cumsum(sizes[:-1]))
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def split(key: Array, count: int) -> list[Array]:
    """Any different keys give independent streams, so this needs no call of the generator.

    Splitting one of these keys again would give its neighbours.
    """
    data, kind = jax.random.key_data(key), jax.random.key_impl(key)
    return [jax.random.wrap_key_data(data + np.uint32(1 + k), impl=kind) for k in range(count)]


def normal(uniform: Array) -> Array:
    """Through single precision, whose quantile function is a fifth as long to compile."""
    score = math.sqrt(2) * jax.lax.erf_inv(2 * uniform.astype(jnp.float32) - 1)
    return score.astype(uniform.dtype)


def log_gamma(uniform: Float[Array, "3 tries count"], shape: Float[Array, " count"]) -> Array:
    """Logarithms of gamma variates, by Marsaglia and Tsang's method for shape + 1."""
    offset, score = shape + 2 / 3, normal(uniform[0])
    root = 1 + score / jnp.sqrt(9 * offset)
    log_cube = 3 * jnp.log(jnp.maximum(root, 1e-30))
    accepted = jnp.log(uniform[1]) < score**2 / 2 + offset * (1 - root**3 + log_cube)
    first = jnp.take_along_axis(log_cube, jnp.argmax(accepted & (root > 0), axis=0)[None], 0)[0]
    return jnp.log(offset) + first + jnp.log(uniform[2, 0]) / shape
