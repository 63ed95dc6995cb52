"""Runs a batch of Markov chains in chunks, through one compiled function."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PyTree, UInt32

from grnjax.engine.checkpoint import Checkpoint
from grnjax.engine.job import Job
from grnjax.engine.lanes import Lanes, joined, taken
from grnjax.engine.processes import from_first_process
from grnjax.engine.programs import NO_OPTIMISATION, packed

# A chunk is long enough for all three, so that moving the states in and out costs little.
_CHUNK_SECONDS, _LANE_SECONDS, _STATE_BYTES_PER_SECOND = 1.5, 0.3, 50e6
# What one chain may record in one chunk.
_CHUNK_DRAWS, _CHUNK_BYTES = 250, 500_000
_NEVER = 2**30


class Kernel(Protocol):
    """A pytree whose arrays are the problem's constants and whose methods are pure."""

    def start(self, key: Array) -> PyTree:
        """The state of one new chain."""

    def step(self, key: Array, state: PyTree) -> PyTree:
        """One transition."""

    def record(self, state: PyTree) -> PyTree:
        """What is kept of a state as a draw."""


def _no_records(kernel: Kernel, state: PyTree) -> PyTree:
    record = jax.eval_shape(lambda: kernel.record(state))
    return jax.tree.map(lambda leaf: jnp.zeros((0, *leaf.shape), leaf.dtype), record)


def _room(records: PyTree) -> int:
    """For how many such draws a chunk has room."""
    size = sum(math.prod(leaf.shape[1:]) * leaf.dtype.itemsize for leaf in jax.tree.leaves(records))
    return int(np.clip(_CHUNK_BYTES // size, 1, _CHUNK_DRAWS))


def _start(
    kernel: Kernel, seed: UInt32[Array, ""], chain: UInt32[Array, ""]
) -> tuple[UInt32[Array, " 2"], PyTree, PyTree]:
    """The chain's own seed, its first state, and its records so far."""
    key = jax.random.fold_in(jax.random.key(seed), chain)
    state = kernel.start(jax.random.fold_in(key, 0))
    return jax.random.key_data(key), state, _no_records(kernel, state)


def _chunk(
    shared: tuple[Kernel, Int[Array, " 4"]], seed: UInt32[Array, " 2"], state: PyTree
) -> tuple[PyTree, PyTree]:
    """The plan is traced, so that chunks of any length share one compilation."""
    kernel, (first, last, thin, into_draw) = shared
    key = jax.random.wrap_key_data(seed)

    def step(index: Array, carry: tuple[PyTree, PyTree]) -> tuple[PyTree, PyTree]:
        state = kernel.step(jax.random.fold_in(key, index + 1), carry[0])
        # Each step overwrites its draw, so that the last of `thin` steps stays.
        draw = jax.lax.div(index - first + into_draw, thin)
        put = partial(jax.lax.dynamic_update_index_in_dim, index=draw, axis=0)
        return state, jax.tree.map(put, carry[1], kernel.record(state))

    none = _no_records(kernel, state)
    blank = jax.tree.map(lambda leaf: jnp.zeros((_room(none), *leaf.shape[1:]), leaf.dtype), none)
    return jax.lax.fori_loop(first, last, step, (state, blank))


class Chains:
    """Chains of one kernel, with their states and records as NumPy arrays, chains first.

    The draws depend on the seed alone, not on chunks, cores or interruptions. A resumed run makes
    the same calls of `reach`, and does what lies between two calls only if the first returns True.
    While nothing is recorded, `states` may change to any number of chains up to `chains`.
    """

    def __init__(
        self,
        kernel: Kernel,
        job: Job,
        *,
        chains: int,
        at_once: int | None = None,
        **cpu_options: Any,
    ) -> None:
        self._lanes = Lanes(chains, at_once or chains)
        self._kernel = self._lanes.shared(packed(kernel))
        self._chunk = self._lanes.compiled(_chunk, **cpu_options)
        start = self._lanes.compiled(_start, **cpu_options | NO_OPTIMISATION)
        numbers = np.full(chains, job.seed, np.uint32), np.arange(chains, dtype=np.uint32)
        self._seeds, states, none = self._lanes.map(
            lambda lane: start(self._kernel, *lane), numbers
        )
        self._seconds = max(
            _CHUNK_SECONDS,
            _LANE_SECONDS * chains / self._lanes.width,
            sum(leaf.nbytes for leaf in jax.tree.leaves(states)) / _STATE_BYTES_PER_SECOND,
        )
        self._room = _room(taken(none, 0))
        self._checkpoint = Checkpoint(job.checkpoint)
        fresh = np.zeros((), int), states, none
        steps, self.states, self.records = self._checkpoint.restored(fresh)
        self.steps, self._reached, self._length = int(steps), 0, 1

    @property
    def records(self) -> Any:
        """[chain, draw, ...]"""
        if len(self._records) > 1:
            self._records: list[PyTree] = [joined(self._records, axis=1)]
        return self._records[0]

    @records.setter
    def records(self, kept: Any) -> None:
        self._records = [kept]

    def reach(
        self,
        steps: int,
        *,
        thin: int = _NEVER,
        advance: Callable[[float], None] = lambda steps: None,
    ) -> bool:
        """Runs on to `steps` in all, recording every `thin`th. False if resumed past that."""
        origin, self._reached = self._reached, steps
        advance(min(self.steps, steps) - origin)
        while self.steps < steps:
            began, into_draw = time.perf_counter(), (self.steps - origin) % thin
            length = min(self._length, steps - self.steps, self._room * thin - into_draw)
            self._run(length, thin, into_draw)
            advance(length)
            fitting = int(length * self._seconds / (time.perf_counter() - began))
            self._length = int(from_first_process(np.array(max(fitting, 1))))
            self._checkpoint.save_if_due(
                self._progress, last=self.steps == steps and thin != _NEVER
            )
        return self.steps == steps

    def _run(self, length: int, thin: int, into_draw: int) -> None:
        plan = self._lanes.shared(np.array([self.steps, self.steps + length, thin, into_draw]))
        seeds = self._seeds[: len(jax.tree.leaves(self.states)[0])]
        draws = (into_draw + length) // thin

        def run_lane(lane: PyTree) -> tuple[PyTree, PyTree]:
            state, records = self._chunk((self._kernel, plan), *lane)
            return state, records if draws else None

        self.states, records = self._lanes.map(run_lane, (seeds, self.states))
        if draws:
            self._records = [taken(each, slice(len(seeds))) for each in self._records]
            self._records.append(jax.tree.map(lambda leaf: leaf[:, :draws].copy(), records))
        self.steps += length

    def _progress(self) -> PyTree:
        return np.array(self.steps), self.states, self.records
