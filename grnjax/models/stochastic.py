"""Hill dynamics with process noise: random paths, and a filter that follows measured ones."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from grnjax.data.design import Conditions
from grnjax.models.hill import HillDynamics, HillState
from grnjax.models.noise import Noise, lasting


class Legs(NamedTuple):
    """Stretches of time, one after another, in each of which the doses hold."""

    duration: Float[Array, " legs"]
    steps: Int[Array, " legs"]
    doses: Float[Array, "legs stimuli"]


def advance(
    dynamics: HillDynamics, state: HillState, doses: Array, conditions: Conditions, step: Array
) -> HillState:
    """An exponential midpoint step: of second order, and stable at any decay rate or delay."""
    rates = HillState(dynamics.decay, lag_rates(dynamics))
    middle = jax.tree.map(
        lambda now, slope, rate: now + slope * lasting(rate, step / 2),
        *(state, dynamics.velocity(state, doses, conditions), rates),
    )
    return jax.tree.map(
        lambda now, half, slope, rate: now + (slope + rate * (half - now)) * lasting(rate, step),
        *(state, middle, dynamics.velocity(middle, doses, conditions), rates),
    )


def lag_rates(dynamics: HillDynamics) -> Float[Array, "genes slots"] | None:
    delay = dynamics.delay
    return None if delay is None else (delay > 0) / jnp.where(delay > 0, delay, 1)


def random_path(
    draw: tuple[HillDynamics, Noise, Float[Array, " genes"], Array],
    conditions: Conditions,
    legs: Legs,
) -> Float[Array, "legs genes"]:
    """The levels at the end of each leg, for a draw's dynamics, noise, start and random key."""
    dynamics, noise, initial, key = draw
    dynamics = replace(dynamics, rough=True)

    def travel(state: HillState, item: tuple[Legs, Array]) -> tuple[HillState, Array]:
        leg, number = item
        step, leg_key = leg.duration / jnp.maximum(leg.steps, 1), jax.random.fold_in(key, number)

        def shaken(index: Array, state: HillState) -> HillState:
            state = advance(dynamics, state, leg.doses, conditions, step)
            variance = noise.process_variance(dynamics.levels(state), dynamics.decay, step)
            normal = jax.random.normal(jax.random.fold_in(leg_key, index), variance.shape)
            kick = jnp.sqrt(variance) * normal / dynamics.level_unit
            return state._replace(genes=state.genes + kick)

        state = jax.lax.fori_loop(0, leg.steps, shaken, state)
        return state, dynamics.levels(state)

    start = dynamics.start(initial, conditions)
    return jax.lax.scan(travel, start, (legs, jnp.arange(len(legs.steps))))[1]


def forecasts(
    draw: tuple[HillDynamics, Noise, Float[Array, "legs genes"]],
    conditions: Conditions,
    legs: Legs,
    weights: Float[Array, " legs"],
) -> tuple[Float[Array, "legs genes"], Float[Array, "legs genes"]]:
    """The mean and variance of the measurement at each leg's end, given the earlier ones.

    A draw is its dynamics, noise and the measurements, NaN where there is none. Each gene starts
    at its typical level, give or take as much. The filter keeps one variance per gene and no
    covariances, so its cost grows with the edges alone.
    """
    dynamics, noise, measurements = draw
    dynamics = replace(dynamics, rough=True)
    unit, decay, rates = dynamics.level_unit, dynamics.decay, lag_rates(dynamics)

    def travel(
        belief: tuple[HillState, Array], item: tuple[Legs, Array, Array, Array]
    ) -> tuple[tuple[HillState, Array], tuple[Array, Array]]:
        (before, variance), (leg, measured, weight, at_start) = belief, item
        step = leg.duration / jnp.maximum(leg.steps, 1)
        state = jax.lax.fori_loop(
            0, leg.steps, lambda _, now: advance(dynamics, now, leg.doses, conditions, step), before
        )
        mean, doubt = dynamics.levels(state), jnp.sqrt(variance) / unit
        above, below = (
            dynamics.effects(level[dynamics.regulator], leg.doses, conditions)
            for level in (before.genes + doubt, before.genes - doubt)
        )
        reach = conditions.synthesis_left * lasting(decay, leg.duration)
        variance = (
            jnp.exp(-2 * decay * leg.duration) * variance
            + reach**2 * jnp.sum(((above - below) / 2) ** 2, axis=1)
            + noise.process_variance((mean + dynamics.levels(before)) / 2, decay, leg.duration)
        )
        error = noise.measurement_variance(jnp.sqrt(mean**2 + variance))
        seen = ~jnp.isnan(measured)
        trust = seen * weight * variance / (weight * variance + error)
        correction, delayed = trust * jnp.where(seen, measured - mean, 0) / unit, state.delayed
        if delayed is not None and rates is not None:
            # A lag takes the correction in as if it had built up evenly along the leg.
            caught_up = jnp.where(at_start, 1, 1 - lasting(rates * leg.duration, jnp.ones(())))
            delayed += caught_up * correction[dynamics.regulator]
        corrected = HillState(state.genes + correction, delayed)
        return (corrected, (1 - trust) * variance), (mean, variance + error)

    start = dynamics.start(noise.typical, conditions), noise.typical**2
    at_start = jnp.cumsum(legs.duration) == 0
    return jax.lax.scan(travel, start, (legs, measurements, weights, at_start))[1]
