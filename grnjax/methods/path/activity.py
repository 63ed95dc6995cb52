"""Redraws the activities by Hamiltonian Monte Carlo, with the paths integrated out."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from numpyro.infer.hmc_util import IntegratorState, euclidean_kinetic_energy, velocity_verlet

from grnjax.methods.path.kalman import filter_of, log_likelihood, noise_of
from grnjax.methods.path.model import Field, PathModel, Unknowns, goal_function, hill_shape
from grnjax.methods.path.randomness import normal, uniforms
from grnjax.models.hill import hill

LEAPFROG_STEPS = 4


def redraw_activity(
    key: Array, model: PathModel, unknowns: Unknowns, step_size: Float[Array, " experiments"]
) -> tuple[Field, Float[Array, " experiments"]]:
    """The new activities, and each experiment's chance of acceptance.

    Experiments are independent given the rest. One trajectory of NumPyro's integrator moves them
    all, each with its own step size, and each is accepted or refused on its own energy.
    """
    start, goal = unknowns.activity, goal_function(model, unknowns.wiring)
    kicks, (jitter, accept) = uniforms(key, start.shape, (2, len(step_size)))
    stride = (step_size * (1 + jitter) / 2)[:, None] / jnp.sqrt(_rough_precision(model, unknowns))

    def potentials(shift: Array) -> Float[Array, " experiments"]:
        activity = start + stride * shift.reshape(start.shape)
        kalman = filter_of(model, unknowns.traits, activity)
        return -log_likelihood(kalman, goal(activity)).sum(axis=1)

    _, leapfrog = velocity_verlet(lambda shift: potentials(shift).sum(), euclidean_kinetic_energy)

    def advance(state: IntegratorState, size: Array) -> tuple[IntegratorState, None]:
        return leapfrog(size, jnp.ones(start.size), state), None

    # A first step of length zero finds the gradient, which then is compiled only once.
    here = jnp.zeros(start.size)
    first = IntegratorState(here, normal(kicks).ravel(), jnp.zeros(()), here)
    last, _ = jax.lax.scan(advance, first, jnp.append(0.0, jnp.ones(LEAPFROG_STEPS)))

    def energies(point: tuple[Array, Array]) -> Float[Array, " experiments"]:
        return potentials(point[0]) + jnp.sum(point[1].reshape(start.shape) ** 2, (0, 2)) / 2

    before, after = jax.lax.map(energies, (jnp.stack([here, last.z]), jnp.stack([first.r, last.r])))
    chance = jnp.nan_to_num(jnp.exp(jnp.minimum(before - after, 0)))
    moved = start + stride * last.z.reshape(start.shape)
    return jnp.where((accept < chance)[:, None], moved, start), chance


def _rough_precision(model: PathModel, unknowns: Unknowns) -> Field:
    """The mass matrix. It reads the data's guess, for it must not depend on the activities."""
    design, wiring = model.design, unknowns.wiring
    guess = jnp.asarray(design.guess)
    noise = noise_of(model, unknowns.traits, guess)
    seen = design.counts.sum(axis=2) / noise.measurement
    step = noise.process + 1 / (seen + 1 / noise.activity)
    neighbours = 1 / step + jnp.roll(noise.memory**2 / step, -1, axis=0)
    own = 1 / (noise.activity + 1 / (seen + neighbours))

    gene = jnp.asarray(model.regulators)[wiring.regulator]
    threshold, coefficient = hill_shape(model, wiring.regulator, wiring.shape)
    level = jnp.maximum(guess[..., gene], threshold / 4)
    bound = hill(level, threshold, coefficient)
    sensitivity = wiring.gain * coefficient * bound * (1 - bound) / level
    felt = jnp.roll((1 - noise.memory) ** 2 / step, -1, axis=0)[..., None] * sensitivity**2
    directness = jnp.sum(design.filters**2, axis=0).transpose(2, 0, 1)[..., wiring.delay]
    return jnp.where(design.real[..., None], own.at[..., gene].add(felt * directness), 1)
