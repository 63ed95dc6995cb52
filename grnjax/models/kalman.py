"""The Kalman filter of one gene, whose state relaxes to a set point plus an input of its own.

The input is an Ornstein-Uhlenbeck process. Arrays have the nodes first, and broadcast over the
rest. A node stands for the step that ends at it.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Series = Float[Array, "nodes *lanes"]


def lasting(rate: Array, duration: Array | float) -> Array:
    """∫ exp(-rate t) dt over `duration`: what is left of a steady inflow of one."""
    safe = jnp.where(rate == 0, 1, rate)
    return jnp.where(rate == 0, duration, -jnp.expm1(-safe * duration) / safe)


class Relaxation(NamedTuple):
    """x' = persistence x + start u + end u', which is exact if u goes straight to u'."""

    persistence: Array
    start: Array
    end: Array

    @staticmethod
    def over(lifetimes: Array) -> "Relaxation":
        """For a step of this many mean lifetimes. After an infinite one, x is at rest at u'."""
        closed = -jnp.expm1(-lifetimes)
        end = jnp.where(lifetimes < 1e-3, closed / 2, 1 - closed / jnp.maximum(lifetimes, 1e-3))
        return Relaxation(1 - closed, closed - end, end)

    def forcing(self, set_point: Series) -> Series:
        return self.start * jnp.roll(set_point, 1, axis=0) + self.end * set_point

    def follow(self, forcing: Series) -> Series:
        return _accumulated(self.persistence, forcing)


class Transition(NamedTuple):
    relaxation: Relaxation
    input_persistence: Array
    state_variance: Array
    input_variance: Array

    @staticmethod
    def over(
        duration: Array, decay: Array, diffusion: Array, input_variance: Array, input_lifetime: Any
    ) -> "Transition":
        """`diffusion` is a variance per unit of time, and `input_variance` the stationary one."""
        return Transition(
            Relaxation.over(decay * duration),
            jnp.exp(-duration / input_lifetime),
            diffusion * lasting(2 * decay, duration),
            input_variance * -jnp.expm1(-2 * duration / input_lifetime),
        )

    @property
    def input_carry(self) -> Array:
        """What the input at a step's start adds to the state at its end."""
        return self.relaxation.start + self.relaxation.end * self.input_persistence


class Covariance(NamedTuple):
    state: Array
    cross: Array
    input: Array


class Gain(NamedTuple):
    """The Kalman gains of the state and the input."""

    state: Array
    input: Array
    precision: Array
    """Of the innovation; 0 where nothing is observed."""
    predicted_variance: Array


def covariance_step(
    before: Covariance, step: Transition, precision: Array
) -> tuple[Covariance, Gain]:
    """One step, then an observation of the state with this precision."""
    kept, carry, end = step.relaxation.persistence, step.input_carry, step.relaxation.end
    shared = kept * before.cross + carry * before.input
    state = kept * (kept * before.state + carry * before.cross) + carry * shared
    state += end**2 * step.input_variance + step.state_variance
    cross = step.input_persistence * shared + end * step.input_variance
    own = step.input_persistence**2 * before.input + step.input_variance
    left = 1 / (1 + precision * state)
    gain = Gain(state * precision * left, cross * precision * left, precision * left, state)
    return Covariance(state * left, cross * left, jnp.maximum(own - cross * gain.input, 0)), gain


def gains(transition: Transition, precision: Series) -> Gain:
    nothing = jnp.zeros_like(precision[0])
    return jax.lax.scan(
        lambda before, step: covariance_step(before, *step),
        Covariance(nothing, nothing, nothing),
        (transition, precision),
    )[1]


def innovations(transition: Transition, gain: Gain, forcing: Series, observed: Series) -> Series:
    """Each observation less its prediction from the earlier ones. Linear in the last two."""

    def step(mean: tuple[Array, Array], item: tuple[Array, ...]) -> tuple[tuple, Array]:
        kept, carry, input_kept, state_gain, input_gain, push, seen = item
        predicted = kept * mean[0] + carry * mean[1] + push
        innovation = seen - predicted
        corrected = predicted + state_gain * innovation
        return (corrected, input_kept * mean[1] + input_gain * innovation), innovation

    nothing = jnp.zeros_like(forcing[0] + observed[0] + gain.state[0])
    moves = transition.relaxation.persistence, transition.input_carry, transition.input_persistence
    items = *moves, gain.state, gain.input, forcing, observed
    return jax.lax.scan(step, (nothing, nothing), items)[1]


def disturbed(transition: Transition, normals: Float[Array, "2 nodes *lanes"]) -> Series:
    """What process noise and the gene's own input add to its path, from standard normals."""
    relaxation = transition.relaxation
    own = _accumulated(transition.input_persistence, transition.input_variance**0.5 * normals[1])
    return relaxation.follow(relaxation.forcing(own) + transition.state_variance**0.5 * normals[0])


def smoothed(
    transition: Transition, gain: Gain, residual: Series
) -> Float[Array, "2 nodes *lanes"]:
    """The posterior mean of `disturbed`'s normals, given the observations less the mean path.

    With residual = J normals + noise of covariance Σ in all, that mean is Jᵀ Σ⁻¹ residual.
    """

    def misfit(normals: Array) -> Array:
        rest = residual - disturbed(transition, normals)
        return jnp.sum(gain.precision * innovations(transition, gain, 0 * rest, rest) ** 2) / 2

    return -jax.grad(misfit)(jnp.zeros((2, *residual.shape), residual.dtype))


def posterior_spread(transition: Transition, precision: Series) -> tuple[Series, Series]:
    """The state's posterior variance, and the mean square that `smoothed` has for the input's
    normals if the model is right. Both are slopes of the observations' log determinant."""

    def log_determinant(precision: Series, input_variance: Series) -> Array:
        gain = gains(transition._replace(input_variance=input_variance), precision)
        return jnp.sum(jnp.log1p(precision * gain.predicted_variance))

    of_state, of_input = jax.grad(log_determinant, (0, 1))(precision, transition.input_variance)
    return jnp.maximum(of_state, 0), jnp.maximum(of_input, 0) * transition.input_variance


def _accumulated(persistence: Series, inflow: Series) -> Series:
    def step(level: Array, item: tuple[Array, Array]) -> tuple[Array, Array]:
        level = item[0] * level + item[1]
        return level, level

    return jax.lax.scan(step, jnp.zeros_like(inflow[0] * persistence[0]), (persistence, inflow))[1]
