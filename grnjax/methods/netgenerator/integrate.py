"""A fixed-grid exponential integrator for diffrax, which no stiffness can upset.

Time is counted in steps, so experiments with different grids share one solve. Every switch of a
stimulus is a node, so no pulse is skipped. Lanes of a batch never wait for each other.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import diffrax
import jax.numpy as jnp
from jaxtyping import Array, Float

Velocity = Callable[[Array, Array], Array]
Increment = Callable[[Array, Array, Array], Array]


class ExponentialEuler(diffrax.AbstractSolver):
    """y ← y + φ₁(J) f(y), with φ₁(J) = (e^J - 1) / J, which is exact for a linear system.

    `increment` applies φ₁ to the velocity, since only the model knows how its Jacobian is built.
    """

    increment: Increment

    term_structure: ClassVar = diffrax.ODETerm
    interpolation_cls: ClassVar = diffrax.LocalLinearInterpolation

    def init(self, terms: Any, t0: Any, t1: Any, y0: Any, args: Any) -> None:
        return None

    def func(self, terms: Any, t0: Any, y0: Any, args: Any) -> Any:
        return terms.vf(t0, y0, args)

    def step(
        self, terms: Any, t0: Any, t1: Any, y0: Any, args: Any, solver_state: None, made_jump: Any
    ) -> Any:
        y1 = y0 + self.increment(_index(t0), y0, terms.vf(t0, y0, args))
        return y1, None, {"y0": y0, "y1": y1}, None, diffrax.RESULTS.successful


def integrate(
    velocity: Velocity, increment: Increment, start: Float[Array, "*state"], steps: int
) -> Float[Array, "nodes ..."]:
    """The state at every node. A failed solve is NaN throughout, so that no fit can accept it."""
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(lambda time, state, _: velocity(_index(time), state)),
        ExponentialEuler(increment),
        0.0,
        float(steps),
        1.0,
        start,
        saveat=diffrax.SaveAt(t0=True, steps=True),
        adjoint=diffrax.ForwardMode(),
        max_steps=steps,
        throw=False,
    )
    states = jnp.asarray(solution.ys)
    return jnp.where(solution.result == diffrax.RESULTS.successful, states, jnp.nan)


def _index(time: Any) -> Array:
    return jnp.round(time).astype(int)
