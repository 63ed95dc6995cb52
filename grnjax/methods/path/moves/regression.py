"""Given its regulators' activities, a gene is a regression whose columns the Kalman filter whitens.

The columns are Hill functions of regulators, then the stimuli and the intercept.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from grnjax.methods.path import likelihood, regulation
from grnjax.methods.path.design import Field, PathModel
from grnjax.methods.path.unknowns import Response
from grnjax.models import kalman

# So many genes' columns stay in a CPU's cache.
_CPU_BLOCK = 64


def regressions(
    model: PathModel,
    genes: likelihood.Filter,
    mean: Field,
    acting: regulation.Rows,
    regulator: Int[Array, "genes hills"],
    response: Response,
    noise: Float[Array, "genes points"],
    solve: Callable[..., PyTree],
    *by_gene: PyTree,
) -> PyTree:
    """`solve(gram, *by_gene)` for each gene."""
    readers, count = regulation.readers_of(model, regulator, response), len(regulator)
    fields = genes.transition, genes.gain, regulation.knockdown(model), mean

    def solved(start: Array | int, size: int) -> PyTree:
        def cut(tree: PyTree, axis: int) -> PyTree:
            def of_leaf(leaf: Array) -> Array:
                shared = leaf.shape[axis] < count
                return leaf if shared else jax.lax.dynamic_slice_in_dim(leaf, start, size, axis)

            return jax.tree.map(of_leaf, tree)

        gram = _grams(model, cut(fields, 2), acting, cut(readers, 1), cut(noise, 0))
        return jax.vmap(solve)(gram, *cut(by_gene, 0))

    blocks = -(-count // _CPU_BLOCK)
    if blocks <= 2:
        return solved(0, count)
    size = 8 * -(-count // (8 * blocks))
    # The last block may overlap the one before.
    starts = np.minimum(size * np.arange(blocks), count - size)
    block = np.arange(count) // size
    place = block, np.arange(count) - starts[block]

    def in_blocks() -> PyTree:
        return jax.tree.map(
            lambda leaf: leaf[place], jax.lax.map(partial(solved, size=size), starts)
        )

    return jax.lax.platform_dependent(cpu=in_blocks, default=lambda: solved(0, count))


def _grams(
    model: PathModel,
    fields: Any,
    acting: regulation.Rows,
    readers: regulation.Readers,
    noise: Float[Array, "genes points"],
) -> Float[Array, "genes columns+1 columns+2"]:
    """The products of the whitened columns and data with themselves and with white noise."""
    bound = jax.lax.map(partial(regulation.occupancy, acting), readers)
    held = jnp.pad(model.design.doses, ((0, 0), (0, 0), (0, 1)), constant_values=1)

    # Columns lie along the second axis, and the data are the last of them.
    transition, gain, (factor, shift), mean = jax.tree.map(lambda field: field[:, None], fields)
    relaxation, closed = transition.relaxation, 1 - transition.relaxation.persistence
    forcing = (
        -factor * relaxation.forcing(regulation.as_field(model, bound).swapaxes(0, 1)),
        -factor * closed * held.swapaxes(1, 2)[..., None],
        closed * shift,
    )
    width = len(bound) + held.shape[2]
    is_data = (np.arange(width + 1) == width)[:, None, None]
    whitened = jnp.sqrt(model.calibration.power * gain.precision) * kalman.innovations(
        transition, gain, jnp.concatenate(forcing, axis=1), is_data * mean
    )
    return _products(whitened.swapaxes(1, 2).reshape(-1, width + 1, len(noise)), noise)


def _products(
    columns: Float[Array, "points columns genes"], noise: Float[Array, "genes points"]
) -> Float[Array, "genes columns columns+1"]:
    """Summed in single precision, which is too coarse for what columns share with the intercept.

    That part is taken out first, and put back in double precision.
    """
    level = columns[:, -2:-1]
    along = jnp.sum(columns * level, axis=0)
    size = along[-2]
    along /= jnp.where(size > 0, size, 1)
    # The barriers keep a CPU's compiler from redoing the transposition, unvectorised, in each use.
    rest = jax.lax.optimization_barrier(columns - along * level)
    rest = jax.lax.optimization_barrier(rest.transpose(2, 1, 0))
    products = [
        jnp.matmul(rest, each, precision="highest")
        for each in (rest.swapaxes(1, 2), noise[..., None])
    ]
    along = along.T.astype(float)
    of_level = jnp.column_stack([size[:, None] * along, jnp.sum(level[:, 0] * noise.T, axis=0)])
    return jnp.concatenate(products, axis=2) + along[:, :, None] * of_level[:, None]
