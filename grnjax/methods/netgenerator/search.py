"""The whole inference for one set of courses as compiled functions, and the memory it takes."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from grnjax.engine.lanes import Lanes
from grnjax.engine.memory import Needs
from grnjax.engine.programs import QUICK_COMPILATION
from grnjax.methods.netgenerator import heuristic, joint, refit, screen, system
from grnjax.methods.netgenerator.heuristic import Assembly
from grnjax.methods.netgenerator.joint import Refinement
from grnjax.methods.netgenerator.problem import Courses, Layout, Model, Problem

# The most genes that are rewired, and the most genes³ × solver steps that are refitted. Beyond
# either, one fit would take longer than a user can wait for a hundred.
_REWIRED_GENES, _REFITTED_WORK = 15, 1e7

Closing = Callable[[Problem, Courses, Assembly, Layout], Refinement]
"""What becomes of the heuristic's network once its loops are closed."""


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


def closing_of(problem: Problem) -> Closing:
    """As much of the joint stage as the size of the problem allows."""
    genes = problem.measured.weight.shape[2]
    if genes <= _REWIRED_GENES:
        return joint.rewired
    return (
        joint.refitted if genes**3 * problem.grid.steps.size <= _REFITTED_WORK else joint.stabilised
    )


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
def _for_layout(stage: Callable[..., Any], layout: Layout) -> Callable[..., Any]:
    """The same object each time, so that its compilation is found again."""
    return partial(stage, layout=layout)


def searcher(
    problem: Problem, layout: Layout, lanes: Lanes, closing: Closing | None
) -> Callable[[Courses], Outcome]:
    """From courses to their outcome, for `lanes.map`. Nothing returns to the host in between."""
    shared = lanes.shared(problem)

    def compiled(stage: Callable[..., Any]) -> Callable[..., Any]:
        return partial(lanes.compiled(_for_layout(stage, layout), **QUICK_COMPILATION), shared)

    assemble, replay = compiled(heuristic.assemble), compiled(_replay)
    close = compiled(closing) if closing else lambda *_: None

    def search(courses: Courses) -> Outcome:
        assembly = assemble(courses)
        return replay(courses, assembly, close(courses, assembly))

    return search


def needs_of(problem: Problem, layout: Layout, resamples: int, closing: Closing | None) -> Needs:
    nodes, experiments, genes = problem.measured.weight.shape
    sources = problem.rules.allowed.shape[1]
    stages = [
        3 * screen.RATES * sources * (genes * sources + 2 * layout.stages * nodes * experiments)
    ]
    if closing in (joint.rewired, joint.refitted):
        pool = joint.pool_size(layout, sources) if closing is joint.rewired else layout.slots
        choices = sum(math.comb(pool, size) for size in range(layout.slots + 1))
        parameters = genes * (pool + 3)
        stages.append(
            parameters * nodes * layout.stages * experiments * genes
            + 8 * parameters**2
            + 3 * genes * choices * (layout.slots + layout.stages + 1) ** 2
        )
    return Needs(
        lane=8 * max(stages),
        lane_advice="Keep fewer genes (--top), or use the latent-path method.",
        kept=8 * (1 + resamples) * genes * (4 * nodes * experiments + 8 * sources),
        kept_advice="Take fewer resamples (--resamples), or keep fewer genes (--top).",
    )
