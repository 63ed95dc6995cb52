"""Runs a compiled function on many draws of many experiments, in blocks whose shapes repeat."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from grnjax.engine.hardware import on_accelerator, usable_cores
from grnjax.engine.lanes import in_threads
from grnjax.engine.programs import compiled_call
from grnjax.engine.progress import progress_bar

# The most numbers in one field of a block. On a CPU it should stay in the cache.
_CPU_BLOCK, _ACCELERATOR_BLOCK = 2**15, 2**22
_PATIENT_SECONDS = 3.0

shows_progress = ContextVar("shows_progress", default=True)


class Task(NamedTuple):
    """`work(draw, *shared)` gives padded rows of genes, for each of `draws`."""

    draws: tuple[Any, ...]
    """The first, such as their dynamics, decides how many make a block."""
    shared: tuple[Any, ...]
    rows: Int[np.ndarray, " rows"]
    """Those to keep."""


def by_draw(
    work: Callable[..., Any], tasks: Sequence[Task], genes: int, label: str
) -> Float[np.ndarray, "draws rows genes"]:
    """The first `genes` columns of the tasks' rows, one task after another."""
    leaves = jax.tree.leaves(tasks[0].draws[0])
    count, block = len(leaves[0]), _block_size(leaves)
    ends = np.cumsum([len(task.rows) for task in tasks])
    outcome = np.empty((count, ends[-1], genes))

    def run(piece: tuple[int, int]) -> None:
        number, first = piece
        (draws, shared, rows), end = tasks[number], ends[number]
        lanes = np.minimum(first + np.arange(block), count - 1)
        some = jax.tree.map(lambda leaf: leaf[lanes], draws)
        padded = computed(_in_lockstep, work, some, shared)
        outcome[first : first + block, end - len(rows) : end] = padded[
            : count - first, rows, :genes
        ]

    pieces = [(number, first) for number in range(len(tasks)) for first in range(0, count, block)]
    run(pieces[0])  # It compiles for the others.
    finished = in_threads(run, pieces[1:], 1 if on_accelerator() else usable_cores())
    with closing(finished), progress_if_slow(label, len(pieces) - 1) as advance:
        for _ in finished:
            advance()
    return outcome


def computed(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, compiled and in double precision, as NumPy arrays."""
    with jax.enable_x64(True):
        return jax.device_get(compiled_call(function, *arguments))


def _block_size(leaves: list[np.ndarray]) -> int:
    """There are few sizes, so that another number of draws seldom needs another compilation."""
    count, size = len(leaves[0]), max(leaf[0].size for leaf in leaves)
    room = (_ACCELERATOR_BLOCK if on_accelerator() else _CPU_BLOCK) // size
    sizes = (1, 8, 32, 2048) if on_accelerator() else (1, 8, 32)
    fitting = [each for each in sizes if each <= max(room, 1)]
    return next((each for each in fitting if each >= count), fitting[-1])


def _in_lockstep(work: Callable[..., Any], draws: Any, shared: tuple[Any, ...]) -> Any:
    return jax.vmap(lambda draw: work(draw, *shared))(draws)


@contextmanager
def progress_if_slow(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each step. A bar appears once the rest looks slow."""
    began, done = time.monotonic(), 0
    moves: Callable[[float], None] | None = None
    with ExitStack() as stack:

        def advance() -> None:
            nonlocal done, moves
            done, spent = done + 1, time.monotonic() - began
            if moves:
                moves(1)
            elif spent > 1 and spent * (total - done) / done > _PATIENT_SECONDS:
                bar = progress_bar(label, total - done, shows_progress.get())
                moves = stack.enter_context(bar)

        yield advance


@contextmanager
def progress_shown(show: bool) -> Iterator[None]:
    token = shows_progress.set(show)
    try:
        yield
    finally:
        shows_progress.reset(token)


def padded(rows: np.ndarray, mode: Any = "constant", least: int = 32, **fill: Any) -> np.ndarray:
    """Lengthened to a power of two, so that similar lengths share one compilation."""
    length = max(least, 1 << (len(rows) - 1).bit_length())
    return np.pad(rows, [(0, length - len(rows))] + [(0, 0)] * (rows.ndim - 1), mode, **fill)
