"""Redraws the activities by Hamiltonian Monte Carlo, with the paths integrated out."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from numpyro.infer.hmc_util import IntegratorState, velocity_verlet

from grnjax.methods.path.kalman import Filter, Noise, draw_path, filter_of, log_likelihood
from grnjax.methods.path.model import Field, PathModel, Unknowns, Wiring, goal_function, hill_shape
from grnjax.methods.path.randomness import normal, uniforms
from grnjax.models.hill import hill

# The three-stage integrator of Blanes, Casas and Sanz-Serna (2014), as leapfrog steps with a kick
# after each. The first has length zero and finds the gradient, which then is compiled only once.
_DRIFT, _KICK = 0.29619504, 0.11888011
_STEPS = np.array([0, _DRIFT, 1 - 2 * _DRIFT, _DRIFT])
_KICKS = (_DRIFT / 2 - _KICK) * np.array([-1, 1, 1, -1])


def redraw_activity(
    key: Array,
    model: PathModel,
    unknowns: Unknowns,
    kalman: Filter,
    step_size: Float[Array, " experiments"],
) -> tuple[Field, Float[Array, " experiments"], Float[Array, ""]]:
    """The new activities, each experiment's chance of acceptance, and the new log likelihood.

    Experiments are independent given the rest. One trajectory of NumPyro's integrator moves them
    all, each with its own step size, and each is accepted or refused on its own energy.
    """
    start, goal = unknowns.activity, goal_function(model, unknowns.wiring)
    kicks, (jitter, accept) = uniforms(key, start.shape, (2, len(step_size)), dtype=start.dtype)
    length = (step_size * (1 + jitter) / 2).astype(start.dtype)
    stride = length[:, None] / jnp.sqrt(_rough_precision(model, unknowns.wiring, kalman.noise))

    def potential(position: tuple[Array, Array]) -> Array:
        """The gradient by the experiments' weights, which stay 1, is each one's own potential."""
        activity = start + stride * position[0]
        fit = log_likelihood(kalman, activity, goal(activity))
        return -jnp.sum(position[1] * fit.sum(axis=1))

    def kinetic(momentum: Field) -> Float[Array, " experiments"]:
        return jnp.sum(momentum**2, axis=0).sum(axis=1, dtype=float) / 2

    _, leapfrog = velocity_verlet(potential, lambda _, momentum: kinetic(momentum[0]).sum())

    def advance(state: IntegratorState, plan: Array) -> tuple[IntegratorState, Array]:
        state = leapfrog(plan[0], None, state)
        momentum = state.r[0] - plan[1] * state.z_grad[0], state.r[1]
        return state._replace(r=momentum), state.z_grad[1]

    here, momentum = (jnp.zeros_like(start), jnp.ones(len(step_size))), normal(kicks)
    first = IntegratorState(here, (momentum, here[1]), jnp.zeros(()), here)
    last, potentials = jax.lax.scan(advance, first, np.c_[_STEPS, _KICKS].astype(start.dtype))
    gained = potentials[-1] + kinetic(last.r[0]) - potentials[0] - kinetic(momentum)
    chance = jnp.nan_to_num(jnp.exp(-jnp.maximum(gained, 0)))
    accepted = accept < chance
    fit = -jnp.sum(jnp.where(accepted, potentials[-1], potentials[0]))
    return jnp.where(accepted[:, None], start + stride * last.z[0], start), chance, fit


def idle_genes(model: PathModel, wiring: Wiring) -> Bool[Array, " genes"]:
    """Those without a target, whose activity no other gene reads."""
    read = jnp.any(wiring.regulator[..., None] == jnp.arange(len(model.regulators)), axis=(0, 1))
    return jnp.ones(len(wiring.regulator), bool).at[model.regulators].set(~read)


def redraw_levels(
    key: Array, model: PathModel, unknowns: Unknowns, goal: Field, idle: Bool[Array, " genes"]
) -> tuple[Field, Field]:
    """All paths, and the activities with those of idle genes drawn anew about their paths."""
    activity, kalman = unknowns.activity, filter_of(model, unknowns.traits, idle)
    for_path, for_activity = jax.random.normal(key, (2, *activity.shape), activity.dtype)
    path = draw_path(for_path, kalman, activity, goal)
    fresh = path + jnp.sqrt(kalman.noise.activity) * for_activity
    return path, jnp.where(idle & model.design.real[..., None], fresh, activity)


def _rough_precision(model: PathModel, wiring: Wiring, noise: Noise) -> Field:
    """The mass matrix. It reads the data's guess, for it must not depend on the activities."""
    design, guess = model.design, jnp.asarray(model.design.guess)
    seen = design.counts.sum(axis=2) / noise.measurement
    step = noise.process + 1 / (seen + 1 / noise.activity)
    neighbours = 1 / step + jnp.roll(noise.memory**2 / step, -1, axis=0)
    own = 1 / (noise.activity + 1 / (seen + neighbours))

    def rows(field: Array) -> Float[Array, "last points"]:
        return field.reshape(design.gap.size, -1).T

    gene = jnp.asarray(model.regulators)[wiring.regulator]
    threshold, coefficient, gain = (
        each[..., None].astype(guess.dtype)
        for each in (*hill_shape(model, wiring.regulator, wiring.shape), wiring.gain)
    )
    level = jnp.maximum(rows(guess)[gene], threshold / 4)
    bound = hill(level, threshold, coefficient)
    sensitivity = gain * coefficient * bound * (1 - bound) / level
    felt = rows(jnp.roll((1 - noise.memory) ** 2 / step, -1, axis=0))[:, None] * sensitivity**2
    directness = rows(jnp.sum(design.filters**2, axis=0).transpose(2, 0, 1))[wiring.delay]
    total = rows(own).at[gene].add(felt * directness).T.reshape(guess.shape)
    return jnp.where(design.real[..., None], total, 1)
