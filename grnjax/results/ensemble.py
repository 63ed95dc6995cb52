"""Runs a compiled function on many draws, in blocks whose shapes repeat."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from grnjax.data.design import Conditions, Schedule
from grnjax.engine.hardware import on_accelerator
from grnjax.engine.programs import compiled_call
from grnjax.errors import require
from grnjax.models.dynamics import Dynamics
from grnjax.models.solve import solve
from grnjax.models.stochastic import Legs

# The most numbers in one field of a block. On a CPU it should stay in the cache.
_CPU_BLOCK, _ACCELERATOR_BLOCK = 2**14, 2**22
_MOST_STEPS = 1_000_000


def by_draw(work: Callable[..., Any], draws: Any, *shared: Any) -> Any:
    """`work(draw, *shared)` for every draw, stacked. The first of `draws` is their dynamics."""
    leaves = jax.tree.leaves(draws[0])
    count, size = len(leaves[0]), max(leaf[0].size for leaf in leaves)
    room = (_ACCELERATOR_BLOCK if on_accelerator() else _CPU_BLOCK) // size
    # Few block sizes, so that another number of draws seldom needs another compilation.
    sizes = (1, 8, 64, 2048) if on_accelerator() else (1, 8, 64)
    fitting = [each for each in sizes if each <= max(room, 1)]
    block = next((each for each in fitting if each >= count), fitting[-1])
    blocks = []
    for first in range(0, count, block):
        lanes = np.minimum(first + np.arange(block), count - 1)
        some = jax.tree.map(lambda leaf, lanes=lanes: leaf[lanes], draws)
        blocks.append(jax.device_get(compiled_call(_in_lockstep, work, some, shared)))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *blocks)


def _in_lockstep(work: Callable[..., Any], draws: Any, shared: tuple[Any, ...]) -> Any:
    return jax.vmap(lambda draw: work(draw, *shared))(draws)


def solve_draws(
    batch: Dynamics,
    initial: Float[np.ndarray, "draws genes"],
    conditions: Conditions,
    start: float,
    times: Float[np.ndarray, " times"],
) -> Float[np.ndarray, "draws times genes"]:
    """An explicit solve of every draw, then an implicit one of those that it could not finish.

    `times` ascend. A draw that fails both is NaN.
    """
    shared = _padded_switches(conditions), np.asarray(start, float), padded(times, "edge")
    paths, solved = by_draw(_solve_one, (batch, initial), *shared, False)
    for index in np.flatnonzero(~solved):
        one = jax.tree.map(lambda leaf, k=index: leaf[k : k + 1], (batch, initial))
        path, success = by_draw(_solve_one, one, *shared, True)
        paths[index] = path[0] if success[0] else np.nan
    return paths[:, : len(times)]


def _solve_one(
    draw: tuple[Dynamics, Array], conditions: Conditions, start: Array, times: Array, stiff: bool
) -> tuple[Float[Array, "times genes"], Bool[Array, ""]]:
    return solve(*draw, conditions, start, times, stiff=stiff)


def padded(rows: np.ndarray, mode: Any = "constant", least: int = 32, **fill: Any) -> np.ndarray:
    """Lengthened to a power of two, so that similar lengths share one compilation."""
    length = max(least, 1 << (len(rows) - 1).bit_length())
    return np.pad(rows, [(0, length - len(rows))] + [(0, 0)] * (rows.ndim - 1), mode, **fill)


def _padded_switches(conditions: Conditions) -> Conditions:
    switches, doses = conditions.schedule
    if not doses.size:
        return without_schedule(conditions)
    never = padded(switches, least=4, constant_values=np.inf)
    held = doses[np.minimum(np.arange(len(never) + 1), len(switches))]
    return conditions._replace(schedule=Schedule(never, held))


def without_schedule(conditions: Conditions) -> Conditions:
    """For work that takes its doses from `Legs`, and should not compile anew for each schedule."""
    return conditions._replace(schedule=Schedule(np.zeros(0), conditions.schedule.doses[:1]))


def legs_to(
    times: Float[np.ndarray, " times"], start: float, schedule: Schedule, longest_step: float
) -> tuple[Legs, Int[np.ndarray, " times"]]:
    """Padded legs from `start` through the switches, and the leg that ends at each of `times`."""
    switches = schedule.switches[(schedule.switches > start) & (schedule.switches < times.max())]
    marks = np.append(times, switches)
    order = np.argsort(marks, kind="stable")
    ends = padded(marks[order], "edge")
    duration = np.diff(ends, prepend=start)
    steps = np.ceil(duration / longest_step - 1e-9)
    require(
        steps.sum() <= _MOST_STEPS,
        f"With process noise, a path can be {_MOST_STEPS * longest_step:g} time units long at "
        "most. Simulate a shorter time, or without noise.",
    )
    legs: Any = duration, steps.astype(int), schedule.before(ends)
    return Legs(*legs), np.argsort(order)[: len(times)]
