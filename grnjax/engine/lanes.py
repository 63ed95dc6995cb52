"""Spreads independent lanes of work, such as chains or refits, over the hardware.

Each process takes an equal share. On devices it runs in batches, sharded over the devices and under
`vmap` within each. On a CPU each lane is its own call of one compiled function, a thread per core.
"""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, partial
from threading import Event
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

from grnjax.engine import hardware, processes, programs

_SPLIT, _WHOLE = PartitionSpec("lanes"), PartitionSpec()
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)
"""In a thread of `in_threads`: set once nobody waits for its outcome."""


class Lanes:
    """Laid out for `count` lanes, with at most `at_once` running on a device."""

    def __init__(self, count: int, at_once: int) -> None:
        devices, share = hardware.usable_devices(), _groups(count, processes.count())
        self._mesh = _mesh() if hardware.in_lockstep() else None
        if self._mesh is None:
            self.width = min(at_once, hardware.usable_cores())
        else:
            per_device = _groups(share, len(devices))
            self.width = _groups(per_device, _groups(per_device, at_once)) * len(devices)

    def shared(self, constants: PyTree) -> PyTree:
        """A copy on every device, which saves sending it with each call."""
        return jax.device_put(constants, self._mesh and NamedSharding(self._mesh, _WHOLE))

    def compiled(self, function: Callable[..., Any], **cpu_options: Any) -> Callable[..., Any]:
        """`function(shared, *lane)` for use within `map`."""
        return _compiled(function, self._mesh, tuple(cpu_options.items()))

    def map(self, work: Callable[[PyTree], PyTree], items: PyTree) -> PyTree:
        """`work` on every item along the leading axis. Each process gets all outcomes."""
        if (abandoned := _abandoned.get()) and abandoned.is_set():
            raise CancelledError
        count, sharing = len(jax.tree.leaves(items)[0]), processes.count()
        if sharing == 1:
            return self._map_here(work, items, np.arange(count))
        own = np.resize(np.arange(count), (sharing, _groups(count, sharing)))
        outcomes = processes.gathered(self._map_here(work, items, own[processes.index()]))
        return jax.tree.map(lambda leaf: np.concatenate(leaf)[:count], outcomes)

    def _map_here(self, work: Callable[[PyTree], PyTree], items: PyTree, own: np.ndarray) -> PyTree:
        if self._mesh is None:
            return stacked(list(in_threads(lambda lane: work(taken(items, lane)), own, self.width)))
        split = NamedSharding(self._mesh, _SPLIT)
        # Repeats fill a short batch, since another shape would be compiled anew.
        batches = np.resize(own, (_groups(len(own), self.width), self.width))
        parts = [jax.device_get(work(jax.device_put(taken(items, b), split))) for b in batches]
        return taken(joined(parts), slice(len(own)))


@cache
def _compiled(
    function: Callable[..., Any], mesh: Mesh | None, cpu_options: tuple[tuple[str, Any], ...]
) -> Callable[..., Any]:
    if mesh is None:
        options = programs.cpu_options(**dict(cpu_options))
        return programs.compiled(function, compiler_options=options)
    return programs.compiled(partial(_in_lockstep, function))


def _in_lockstep(function: Callable[..., Any], shared: PyTree, *lanes: PyTree) -> PyTree:
    def on_device(shared: PyTree, lanes: PyTree) -> PyTree:
        return jax.vmap(partial(function, shared))(*lanes)

    # NumPyro's loops do not declare which of their values vary between devices.
    return jax.shard_map(
        on_device, mesh=_mesh(), in_specs=(_WHOLE, _SPLIT), out_specs=_SPLIT, check_vma=False
    )(shared, lanes)


def _mesh() -> Mesh:
    return Mesh(np.array(hardware.usable_devices()), ("lanes",))


def in_threads(
    work: Callable[[Any], Any], items: Iterable[Any], threads: int
) -> Generator[Any, None, None]:
    """Under the caller's precision and default device, which JAX keeps for each thread."""
    wide, device, abandoned = jax.enable_x64.value, jax.default_device.value, Event()

    def with_settings(item: Any) -> Any:
        _abandoned.set(abandoned)
        with jax.enable_x64(wide), jax.default_device(device):
            return jax.device_get(work(item))

    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(with_settings, items)
    finally:
        # On Ctrl-C, do not start what is still queued, and stop a whole fit at its next chunk.
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _groups(count: int, size: int) -> int:
    return -(-count // size)


def taken(tree: PyTree, index: Any) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def spread(like: PyTree, tree: PyTree) -> PyTree:
    """`tree` in every lane, with the shapes and types of `like`, and without a copy for each."""
    return jax.tree.map(
        lambda old, new: np.broadcast_to(np.asarray(new, old.dtype), old.shape), like, tree
    )


def stacked(trees: list[PyTree]) -> PyTree:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def joined(trees: list[PyTree], axis: int = 0) -> PyTree:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves, axis), *trees)
