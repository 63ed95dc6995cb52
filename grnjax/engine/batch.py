"""Spreads independent lanes of work over the hardware.

An accelerator runs all lanes in lockstep under `vmap`. On a CPU that would use one core and make
every lane wait for the slowest, so there each lane is its own call of one compiled function, and
threads keep the cores busy.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import numpy as np

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def on_accelerator() -> bool:
    return any(device.platform != "cpu" for device in jax.numpy.zeros(()).devices())


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`work` on every item, a thread per core, under the caller's precision and default device."""
    wide, device = jax.numpy.zeros(()).dtype == np.float64, jax.numpy.zeros(()).device

    def with_settings(item: Item) -> Outcome:
        with jax.enable_x64(wide), jax.default_device(device):
            return jax.block_until_ready(work(item))

    pool = ThreadPoolExecutor(usable_cores())
    try:
        return list(pool.map(with_settings, items))
    finally:
        # On Ctrl-C, do not start what is still queued.
        pool.shutdown(cancel_futures=True)


def in_blocks(work: Callable[[Any], Any], items: Any, most: int) -> Any:
    """`vmap` over at most `most` lanes at a time, inside a compiled function.

    The last block is filled up with repeats; `lax.map` would compile the remainder separately.
    """
    count = len(jax.tree.leaves(items)[0])
    blocks = -(-count // most)
    lanes = np.resize(np.arange(count), (blocks, -(-count // blocks)))
    outcomes = jax.lax.map(jax.vmap(work), jax.tree.map(lambda leaf: leaf[lanes], items))
    return jax.tree.map(lambda leaf: leaf.reshape(lanes.size, *leaf.shape[2:])[:count], outcomes)


def stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)
