"""Solves one model of any `Dynamics` to a tight tolerance, with diffrax."""

import diffrax
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from grnjax.data.design import Conditions
from grnjax.models.dynamics import Dynamics

_MOST_STEPS = 20_000


def solve(
    dynamics: Dynamics,
    initial: Float[Array, " genes"],
    conditions: Conditions,
    start: Float[Array, ""],
    times: Float[Array, " times"],
) -> tuple[Float[Array, "times genes"], Bool[Array, ""]]:
    """The levels at the ascending `times`, and whether the solve succeeded."""
    conditions = jax.tree.map(jnp.asarray, conditions)
    switches, doses = conditions.schedule

    def velocity(time: Array, state: PyTree, _: None) -> PyTree:
        return dynamics.velocity(state, doses[jnp.sum(switches <= time)], conditions)

    controller: diffrax.AbstractStepSizeController = diffrax.PIDController(rtol=1e-7, atol=1e-9)
    if len(switches):
        # Without the jumps, an adaptive step can pass over a short pulse and report success.
        controller = diffrax.ClipStepSizeController(controller, jump_ts=switches)
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(velocity),  # type: ignore[arg-type]
        diffrax.Tsit5(),
        start,
        times[-1],
        None,
        dynamics.start(initial, conditions),
        saveat=diffrax.SaveAt(ts=times, fn=lambda _, state, __: dynamics.levels(state)),
        stepsize_controller=controller,
        adjoint=diffrax.ForwardMode(),
        max_steps=_MOST_STEPS,
        throw=False,
    )
    levels = jnp.asarray(solution.ys)
    return levels, (solution.result == diffrax.RESULTS.successful) & jnp.isfinite(levels).all()
