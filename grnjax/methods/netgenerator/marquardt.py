"""Bounded least squares with a normal prior, by Levenberg and Marquardt's method."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from grnjax.methods.netgenerator.lbfgs import choose

_MOST_STEPS = 25
_TOLERANCE = 0.02


class Parameters(NamedTuple):
    active: Bool[Array, " parameters"]
    """The others stay at zero."""
    low: Float[Array, " parameters"]
    high: Float[Array, " parameters"]
    mean: Float[Array, " parameters"]
    precision: Float[Array, " parameters"]

    def clip(self, point: Array) -> Array:
        return self.active * jnp.clip(point, self.low, self.high)

    def curvature(self, jacobian: Array, free: Array, damping: Array | float) -> tuple[Array, bool]:
        """Its Cholesky factor."""
        matrix = jacobian.T @ jacobian * (free[:, None] & free)
        return jax.scipy.linalg.cho_factor(matrix + jnp.diag(self.precision * (1 + damping)))


class Point(NamedTuple):
    point: Float[Array, " parameters"]
    value: Float[Array, ""]
    """Minus the log posterior; infinite if not even the start could be evaluated."""
    residuals: Float[Array, " rows"]
    jacobian: Float[Array, "rows parameters"]


class _Descent(NamedTuple):
    best: Point
    trial: Array
    damping: Array
    steps: Array
    converged: Array
    closing: Array
    done: Array


def descend(
    residuals: Callable[[Array], Float[Array, " rows"]],
    admissible: Callable[[Array], Bool[Array, ""]],
    start: Float[Array, " parameters"],
    parameters: Parameters,
    rows: int,
    chunk: int,
) -> tuple[Point, Bool[Array, ""]]:
    """The lowest point found and whether it converged. No unsolved step is ever accepted.

    Steps need only the active columns of the Jacobian, which are computed `chunk` at a time. One
    closing turn fills in the rest.
    """
    active, low, high, mean, precision = parameters
    nothing = jnp.zeros(rows), jnp.zeros((rows, len(start)))

    def linearised(point: Array, wanted: Array) -> tuple[Array, Array]:
        place = jnp.where(wanted, jnp.cumsum(wanted) - 1, -1)

        def add_columns(number: Array, sofar: tuple[Array, Array]) -> tuple[Array, Array]:
            directions = (place == number * chunk + jnp.arange(chunk)[:, None]).astype(float)
            errors, columns = jax.vmap(
                lambda direction: jax.jvp(residuals, (point,), (direction,)), out_axes=(None, 1)
            )(directions)
            return errors, sofar[1] + columns @ directions

        return jax.lax.fori_loop(0, jnp.maximum(-(-wanted.sum() // chunk), 1), add_columns, nothing)

    def advance(state: _Descent) -> _Descent:
        errors, jacobian = linearised(state.trial, active ^ state.closing)
        value = (errors @ errors + precision @ (state.trial - mean) ** 2) / 2
        lower = (value < state.best.value) & jnp.isfinite(jacobian).all() & ~state.closing
        lower &= admissible(state.trial)
        best = choose(lower, Point(state.trial, value, errors, jacobian), state.best)
        best = best._replace(jacobian=best.jacobian + jnp.where(state.closing, jacobian, 0))
        damping = jnp.where(lower, state.damping / 4, 8 * state.damping + 4)
        gradient = best.residuals @ best.jacobian + precision * (best.point - mean)
        held = ((best.point <= low) & (gradient > 0)) | ((best.point >= high) & (gradient < 0))
        free = active & ~held
        factor = parameters.curvature(best.jacobian, free, damping)
        step = -jax.scipy.linalg.cho_solve(factor, free * gradient)
        level = jnp.isfinite(best.value) & (-gradient @ step / 2 < _TOLERANCE)
        converged = jnp.where(state.closing, state.converged, level)
        closing = converged | (state.steps >= _MOST_STEPS)
        trial = jnp.where(closing, best.point, parameters.clip(best.point + step))
        return _Descent(best, trial, damping, state.steps + 1, converged, closing, state.closing)

    unseen, no = Point(start, jnp.full((), jnp.inf, float), *nothing), jnp.array(False)
    first = _Descent(unseen, start, jnp.ones(()), jnp.array(0), no, no, no)
    last = jax.lax.while_loop(lambda state: ~state.done, advance, first)
    return last.best, last.converged
