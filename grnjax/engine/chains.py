"""Runs a batch of Markov chains in chunks, through one compiled function."""

import time
from collections.abc import Callable
from typing import Any, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Int, PyTree, UInt32

from grnjax.engine.batch import in_threads, on_accelerator, stacked
from grnjax.engine.progress import progress_bar

_CHUNK_SECONDS = 1.0
_CHUNK_DRAWS = 100


class Kernel(Protocol):
    """A pytree whose arrays are the problem's constants and whose methods are pure."""

    def start(self, key: Array) -> PyTree:
        """The state of one new chain."""

    def step(self, key: Array, state: PyTree) -> PyTree:
        """One transition."""

    def record(self, state: PyTree) -> PyTree:
        """What is kept of a state as a draw."""


def _start(kernel: Kernel, seed: UInt32[ArrayLike, " 2"]) -> PyTree:
    state = kernel.start(jax.random.fold_in(jax.random.wrap_key_data(jnp.asarray(seed)), 0))
    # Strong types from the start, or the first chunk would be compiled separately.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)


def _chunk(
    kernel: Kernel, seed: UInt32[ArrayLike, " 2"], state: PyTree, plan: Int[np.ndarray, " 3"]
) -> tuple[PyTree, PyTree]:
    """The plan is traced, so that chunks of any length share one compilation."""
    steps_done, draws, thin = plan
    key = jax.random.wrap_key_data(jnp.asarray(seed))

    def step(index: Array, state: PyTree) -> PyTree:
        return kernel.step(jax.random.fold_in(key, index + 1), state)

    def draw(index: Array, carry: tuple[PyTree, PyTree]) -> tuple[PyTree, PyTree]:
        first = steps_done + index * thin
        state = jax.lax.fori_loop(first, first + thin, step, carry[0])
        return state, jax.tree.map(
            lambda kept, new: kept.at[index].set(new), carry[1], kernel.record(state)
        )

    empty = jax.tree.map(
        lambda leaf: jnp.zeros((_CHUNK_DRAWS, *leaf.shape), leaf.dtype),
        jax.eval_shape(lambda: kernel.record(state)),
    )
    return jax.lax.fori_loop(0, draws, draw, (state, empty))


_start_one, _chunk_one = eqx.filter_jit(_start), eqx.filter_jit(_chunk)


@eqx.filter_jit
def _start_all(kernel: Kernel, seeds: np.ndarray) -> PyTree:
    return jax.vmap(lambda seed: _start(kernel, seed))(seeds)


@eqx.filter_jit
def _chunk_all(
    kernel: Kernel, seeds: np.ndarray, states: PyTree, plan: np.ndarray
) -> tuple[PyTree, PyTree]:
    return jax.vmap(lambda seed, state: _chunk(kernel, seed, state, plan))(seeds, states)


class Chains:
    """Chains of one kernel. A chain's draws depend on the seed alone, not on chunks or cores."""

    def __init__(
        self,
        kernel: Kernel,
        *,
        chains: int,
        seed: int,
        progress: bool = False,
        lockstep: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.steps = 0
        self._progress = progress
        self._lockstep = on_accelerator() if lockstep is None else lockstep
        self._seeds = np.asarray(
            jax.random.key_data(jax.random.split(jax.random.key(seed), chains))
        )
        if self._lockstep:
            self._states = _start_all(kernel, self._seeds)
        else:
            self._states = [_start_one(kernel, chain_seed) for chain_seed in self._seeds]

    @property
    def states(self) -> Any:
        """The present states as NumPy arrays, chains first."""
        return jax.device_get(self._states) if self._lockstep else stacked(self._states)

    def discard(self, steps: int, label: str = "Warm-up") -> None:
        self._run(steps, 1, label, lambda records: None)

    def sample(self, draws: int, thin: int = 1, label: str | None = "Sampling") -> Any:
        """The next records as NumPy arrays, [chain, draw, ...]. No label, no progress bar."""
        chunks: list[PyTree] = []
        self._run(draws, thin, label, chunks.append)
        return jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *chunks)

    def _run(
        self, draws: int, thin: int, label: str | None, keep: Callable[[PyTree], None]
    ) -> None:
        length = 1
        with progress_bar(label or "", draws, self._progress and label is not None) as advance:
            while draws:
                length = min(length, draws, _CHUNK_DRAWS)
                began = time.perf_counter()
                records = self._advance(np.array([self.steps, length, thin]))
                keep(jax.tree.map(lambda leaf, n=length: leaf[:, :n].copy(), records))
                self.steps += length * thin
                draws -= length
                advance(length)
                length = max(1, int(length * _CHUNK_SECONDS / (time.perf_counter() - began)))

    def _advance(self, plan: np.ndarray) -> PyTree:
        if self._lockstep:
            self._states, records = _chunk_all(self.kernel, self._seeds, self._states, plan)
            return jax.device_get(records)
        outcomes = in_threads(
            lambda index: _chunk_one(self.kernel, self._seeds[index], self._states[index], plan),
            range(len(self._seeds)),
        )
        self._states = [state for state, _ in outcomes]
        return stacked([records for _, records in outcomes])
