"""The whole inference for one set of courses as compiled functions, and batches of it."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from grnjax.engine import batch
from grnjax.methods.netgenerator import heuristic, joint, refit, system
from grnjax.methods.netgenerator.heuristic import Assembly
from grnjax.methods.netgenerator.problem import Courses, Layout, Model, Problem

_BATCH_BYTES = 8e9
_QUICK_COMPILATION: dict[str, Any] = {
    "xla_cpu_use_fusion_emitters": False,
    "xla_backend_optimization_level": 1,
    "xla_llvm_disable_expensive_passes": True,
}


class Refinement(NamedTuple):
    model: Model
    variance: Float[Array, " genes"]
    converged: Bool[Array, ""]
    solved: Bool[Array, ""]


class Outcome(NamedTuple):
    model: Model
    included_as: Int[Array, " genes"]
    submodel_error: Float[Array, " genes"]
    """Equation 9 as the heuristic left it, with global feedbacks fed by the data."""
    error: Float[Array, " genes"]
    """Equation 9 for the freely running system."""
    variance: Float[Array, " genes"]
    """Of one measurement, as the joint refit learnt it; 0 without one."""
    rest_shift: Float[Array, "experiments genes"]
    first_state: Float[Array, "stages experiments genes"]
    """The state at each experiment's first sample."""
    converged: Bool[Array, ""]
    solved: Bool[Array, ""]


def _improve(
    problem: Problem, courses: Courses, assembly: Assembly, *, layout: Layout
) -> Refinement:
    fit, scales = joint.improve(assembly, problem, courses, layout)
    return Refinement(fit.model, scales.variance, fit.converged, jnp.isfinite(fit.score))


def _replay(
    problem: Problem,
    courses: Courses,
    assembly: Assembly,
    refined: Refinement | None,
    *,
    layout: Layout,
) -> Outcome:
    fitted, measured = assembly.fitted, problem.measured
    model, variance, converged, solved = refined or Refinement(
        fitted.model, 0 * fitted.error, fitted.converged.all(), jnp.isfinite(fitted.error).all()
    )
    states = system.simulate(model, problem.grid, courses, layout.stages)
    shift = refit.misfit(states[:, 0], courses, measured)[1] if refined else 0 * courses[0]
    error = jnp.sum(measured.weight * (states[:, 0] + shift - courses) ** 2, axis=(0, 1))
    first = jnp.take_along_axis(states, problem.grid.first_sample[None, None, :, None], axis=0)[0]
    return Outcome(
        model,
        assembly.included_as,
        fitted.error,
        error,
        variance,
        shift,
        first,
        converged & solved,
        solved,
    )


@cache
def _compiled(stage: Callable[..., Any], layout: Layout, lockstep: bool) -> Callable[..., Any]:
    def run(problem: Problem, *lanes: Any) -> Any:
        on_lane = partial(stage, problem, layout=layout)
        return (jax.vmap(on_lane) if lockstep else on_lane)(*lanes)

    return jax.jit(run, compiler_options=None if lockstep else _quick_compilation())


@cache
def _quick_compilation() -> dict[str, Any]:
    """On a CPU, compiling the search's many small kernels takes longer than all its runs."""
    accepted = {}
    for name, value in _QUICK_COMPILATION.items():
        with suppress(jax.errors.JaxRuntimeError):  # The options differ between versions of XLA.
            jax.jit(jnp.negative).lower(0.0).compile({name: value})
            accepted[name] = value
    return accepted


def search(
    problem: Problem, courses: Array, layout: Layout, *, jointly: bool, lockstep: bool
) -> Outcome:
    """One set of courses, or with `lockstep` a batch. Nothing returns to the host in between."""
    assembly = _compiled(heuristic.assemble, layout, lockstep)(problem, courses)
    improve = _compiled(_improve, layout, lockstep)
    refined = improve(problem, courses, assembly) if jointly else None
    return jax.device_get(_compiled(_replay, layout, lockstep)(problem, courses, assembly, refined))


def lanes_per_batch(problem: Problem, layout: Layout, wanted: int) -> int:
    """The size of equal batches that fit an accelerator's memory."""
    nodes, experiments, genes = problem.measured.weight.shape
    sources = problem.rules.allowed.shape[1]
    pool = joint.pool_size(layout, sources)
    choices = sum(math.comb(pool, size) for size in range(layout.slots + 1))
    parameters = genes * (pool + 3)
    numbers = (
        3 * parameters * nodes * layout.stages * experiments * genes
        + 8 * parameters**2
        + 3 * genes * choices * (layout.slots + layout.stages + 1) ** 2
        + 100 * genes * sources * (nodes * experiments + sources + (layout.slots + 1) ** 2)
    )
    batches = math.ceil(wanted / max(1, _BATCH_BYTES // (8 * numbers)))
    return math.ceil(wanted / batches)


def search_all(
    problem: Problem,
    courses: Float[np.ndarray, "draws nodes experiments genes"],
    layout: Layout,
    advance: Callable[[float], None],
    *,
    jointly: bool,
    lanes: int | None,
) -> Outcome:
    """Outcomes along a leading axis: in lockstep batches of `lanes`, or else a thread per core."""
    on_device = jax.device_put(problem)

    def run(part: np.ndarray, count: int = 1) -> Outcome:
        outcome = search(
            on_device, jax.device_put(part), layout, jointly=jointly, lockstep=lanes is not None
        )
        advance(count)
        return outcome

    if lanes is None:
        return batch.stacked(batch.in_threads(run, courses))
    parts = []
    for start in range(0, len(courses), lanes):
        count = min(lanes, len(courses) - start)
        # Copies fill a short batch, since another shape would be compiled anew.
        parts.append(run(courses[start + np.minimum(np.arange(lanes), count - 1)], count))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[: len(courses)], *parts)
