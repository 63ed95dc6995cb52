"""On a CPU, the genes take their turn in blocks that stay in its cache."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from jaxtyping import Array, PyTree

_CPU_BLOCK = 64


def in_blocks(work: Callable[..., PyTree], items: tuple, axes: tuple[int, ...]) -> PyTree:
    """`work(*items)`, whose outcome has the genes first.

    Each item has the genes along its own axis, or broadcasts there.
    """
    count = jax.tree.leaves(items[-1])[0].shape[axes[-1]]
    blocks = -(-count // _CPU_BLOCK)
    if blocks <= 2:
        return work(*items)
    size = 8 * -(-count // (8 * blocks))
    # The last block may overlap the one before.
    starts = np.minimum(size * np.arange(blocks), count - size)
    block = np.arange(count) // size
    place = block, np.arange(count) - starts[block]

    def cut(start: Array, axis: int, leaf: Array) -> Array:
        shared = leaf.shape[axis] < count
        return leaf if shared else jax.lax.dynamic_slice_in_dim(leaf, start, size, axis)

    def of_block(start: Array) -> PyTree:
        pairs = zip(items, axes, strict=True)
        return work(*(jax.tree.map(partial(cut, start, axis), item) for item, axis in pairs))

    return jax.lax.platform_dependent(
        cpu=lambda: jax.tree.map(lambda leaf: leaf[place], jax.lax.map(of_block, starts)),
        default=lambda: work(*items),
    )
