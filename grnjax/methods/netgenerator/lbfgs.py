"""Bounded least squares by optax's L-BFGS."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float

MOST_EVALUATIONS = 60
_TOLERANCE = 1e-4


class Minimum(NamedTuple):
    point: Float[Array, " parameters"]
    value: Float[Array, ""]
    """The sum of squares; infinite if no start could be evaluated."""
    converged: Bool[Array, ""]


class _Descent(NamedTuple):
    point: Array
    value: Array
    direction: Array
    slope: Array
    length: Array
    memory: Any
    evaluations: Array
    converged: Array


def least_squares(
    residuals: Callable[[Array], Float[Array, " residuals"]],
    starts: Float[Array, "starts parameters"],
    low: Float[Array, " parameters"],
    high: Float[Array, " parameters"],
) -> Minimum:
    """Descends from the best of `starts`. A point with non-finite residuals is never accepted."""

    # optax has no bounds, and clipping its steps stalls it.
    def bounded(free: Array) -> Array:
        return low + (high - low) * jax.nn.sigmoid(free)

    def linearised(free: Array) -> tuple[Array, Array, Array]:
        jacobian, errors = jax.jacfwd(lambda at: (residuals(bounded(at)),) * 2, has_aux=True)(free)
        value, gradient = errors @ errors, 2 * errors @ jacobian
        usable = jnp.isfinite(value) & jnp.isfinite(gradient).all()
        return jnp.where(usable, value, jnp.inf), gradient, jacobian

    frees = jax.scipy.special.logit(jnp.clip((starts - low) / (high - low), 1e-3, 1 - 1e-3))
    values, _, jacobians = jax.vmap(linearised)(frees)
    origin, jacobian = frees[jnp.argmin(values)], jacobians[jnp.argmin(values)]
    # Regulators are nearly collinear; undoing the curvature at the start saves most iterations.
    identity = jnp.eye(len(origin))
    curvature = 2 * jacobian.T @ jacobian + (1e-9 + 0.05 * values.min()) * identity
    whiten = jax.scipy.linalg.solve_triangular(jnp.linalg.cholesky(curvature), identity, lower=True)
    optimiser = optax.lbfgs(memory_size=6, scale_init_precond=False, linesearch=None)

    def advance(state: _Descent) -> _Descent:
        trial = state.point + state.length * state.direction
        value, gradient, _ = linearised(origin + trial @ whiten)
        gradient = whiten @ gradient
        direction, memory = optimiser.update(gradient, state.memory, trial)
        direction = jnp.where(direction @ gradient < 0, direction, -gradient)
        slope = direction @ gradient
        length = jnp.minimum(1.0, 2 / jnp.max(jnp.abs(direction @ whiten)))
        level = -slope < _TOLERANCE * value + 1e-12
        moved = _Descent(trial, value, direction, slope, length, memory, state.evaluations, level)
        lower = jnp.isfinite(value) & (value <= state.value + 1e-4 * state.length * state.slope)
        state = choose(lower, moved, state._replace(length=0.3 * state.length))
        return state._replace(evaluations=state.evaluations + 1)

    def unfinished(state: _Descent) -> Array:
        return ~state.converged & (state.evaluations < MOST_EVALUATIONS) & (state.length > 1e-8)

    zero, nothing = jnp.zeros_like(origin), jnp.zeros(())
    first = _Descent(
        zero,
        nothing + jnp.inf,
        zero,
        nothing,
        nothing + 1,
        optimiser.init(zero),
        jnp.array(0),
        jnp.array(False),
    )
    last = jax.lax.while_loop(unfinished, advance, first)
    return Minimum(bounded(origin + last.point @ whiten), last.value, last.converged)


def choose(condition: Array, one: Any, other: Any) -> Any:
    """`jnp.where` over two trees; `condition` runs along their leading axes."""

    def where(a: Array, b: Array) -> Array:
        spread = condition.reshape(condition.shape + (1,) * (jnp.ndim(a) - condition.ndim))
        return jnp.where(spread, a, b)

    return jax.tree.map(where, one, other)


def pick(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)
