"""One sweep: ω by NumPyro's NUTS or fixed-length HMC, then λ by adapted Metropolis steps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpyro.infer.hmc import HMCState, hmc
from numpyro.infer.util import ParamInfo

from grnjax.methods.slope.model import Curves, SlopeModel
from grnjax.methods.slope.problem import Problem
from grnjax.methods.slope.start import Start, start_of

# The best rate of acceptance for a random walk in one dimension.
_SMOOTHING_ACCEPTANCE = 0.44
# Beside NUTS, λ would be the slowest parameter with fewer. Algorithm 1 takes one.
_SMOOTHING_STEPS = 4


class State(NamedTuple):
    omega: HMCState
    log_odds: Float[Array, ""]
    curves: Curves
    step_size: Float[Array, ""]
    proposal_sd: Float[Array, ""]
    smoothing_acceptance: Float[Array, ""]


class SlopeKernel(eqx.Module):
    model: SlopeModel
    origin: Start
    step_range: Float[np.ndarray, " 2"] | None
    """Algorithm 1's own step sizes; with them, nothing about ω's sampler is adapted."""
    momentum_scale: float = eqx.field(static=True)
    warmup: int = eqx.field(static=True)
    leapfrog_steps: int | None = eqx.field(static=True)
    """None for NUTS."""
    target_accept: float = eqx.field(static=True)
    max_tree_depth: int = eqx.field(static=True)

    def start(self, key: Array) -> State:
        position = self.origin.draw(key)
        curves = self.model.curves(position[-1])
        omega = self._hamiltonian(self._with_gradient(curves, position[:-1]), curves)[0]
        return State(omega, position[-1], curves, jnp.zeros(()), jnp.full((), 0.5), jnp.zeros(()))

    def step(self, key: Array, state: State) -> State:
        omega_key, smoothing_key = jax.random.split(key)
        return self.move_smoothing(smoothing_key, self.move_omega(omega_key, state))

    def record(self, state: State) -> dict[str, Array]:
        omega = state.omega
        return {
            "position": jnp.append(omega.z, state.log_odds),
            "diverging": omega.diverging,
            "energy": omega.energy,
            "n_steps": omega.num_steps,
            "acceptance_rate": omega.accept_prob,
            "step_size": state.step_size,
            "smoothing_acceptance_rate": state.smoothing_acceptance,
        }

    def move_omega(self, key: Array, state: State) -> State:
        key, size_key = jax.random.split(key)
        omega = state.omega._replace(rng_key=jax.random.key_data(key))
        current = ParamInfo(omega.z, omega.potential_energy, omega.z_grad)
        transition = self._hamiltonian(current, state.curves)[1]
        size = omega.adapt_state.step_size
        if self.leapfrog_steps is not None:
            low, high = (size / 2, size) if self.step_range is None else self.step_range
            size = jax.random.uniform(size_key, minval=low, maxval=high)
        moved = transition(
            omega._replace(adapt_state=omega.adapt_state._replace(step_size=size)), (state.curves,)
        )
        if self.leapfrog_steps is not None:
            # After warm-up NumPyro hands back the step size it was given, which would shrink it.
            kept = jnp.where(
                omega.i < self.warmup, moved.adapt_state.step_size, omega.adapt_state.step_size
            )
            moved = moved._replace(adapt_state=moved.adapt_state._replace(step_size=kept))
        return state._replace(omega=moved, step_size=size)

    def move_smoothing(self, key: Array, state: State) -> State:
        def walk(here: tuple, draws: tuple[Array, Array]) -> tuple[tuple, Array]:
            log_odds = here[0] + state.proposal_sd * draws[0]
            curves = self.model.curves(log_odds)
            energy = self._potential(curves)(state.omega.z)
            chance = jnp.nan_to_num(jnp.minimum(jnp.exp(here[1] - energy), 1))
            there = log_odds, energy, curves
            return jax.tree.map(partial(jnp.where, draws[1] < chance), there, here), chance

        steps = _SMOOTHING_STEPS if self.leapfrog_steps is None else 1
        proposal_key, accept_key = jax.random.split(key)
        (log_odds, _, curves), chances = jax.lax.scan(
            walk,
            (state.log_odds, state.omega.potential_energy, state.curves),
            (jax.random.normal(proposal_key, (steps,)), jax.random.uniform(accept_key, (steps,))),
        )
        acceptance = chances.mean()
        # NumPyro caches the potential and its gradient, and both change with λ.
        _, energy, gradient = self._with_gradient(curves, state.omega.z)
        sweeps = state.omega.i
        gain = jnp.where(sweeps <= self.warmup, sweeps**-0.6, 0)
        return state._replace(
            omega=state.omega._replace(potential_energy=energy, z_grad=gradient),
            log_odds=log_odds,
            curves=curves,
            proposal_sd=state.proposal_sd * jnp.exp(gain * (acceptance - _SMOOTHING_ACCEPTANCE)),
            smoothing_acceptance=acceptance,
        )

    def _potential(self, curves: Curves) -> Callable[[Array], Array]:
        return lambda omega: -self.model.log_density_given(curves, omega)

    def _with_gradient(self, curves: Curves, omega: Array) -> ParamInfo:
        return ParamInfo(omega, *jax.value_and_grad(self._potential(curves))(omega))

    def _hamiltonian(self, point: ParamInfo, curves: Curves) -> tuple[HMCState, Callable]:
        """A fresh state and the transition; NumPyro sets the one up while it makes the other."""
        algorithm = "NUTS" if self.leapfrog_steps is None else "HMC"
        initialise, transition = hmc(potential_fn_gen=self._potential, algo=algorithm)
        adapts = self.step_range is None
        state = initialise(
            point,
            self.warmup,
            step_size=0.05,
            inverse_mass_matrix=jnp.full(len(point.z), self.momentum_scale**-2),
            adapt_step_size=adapts,
            adapt_mass_matrix=adapts,
            target_accept_prob=self.target_accept,
            max_tree_depth=self.max_tree_depth,
            num_steps=self.leapfrog_steps,
            trajectory_length=None,
            model_args=(curves,),
            # Plain numbers, unlike a typed key, can go into a checkpoint.
            rng_key=jnp.zeros(2, jnp.uint32),
        )
        return state, transition


def kernel_of(problem: Problem) -> SlopeKernel:
    settings = problem.settings
    return SlopeKernel(
        problem.model,
        start_of(problem),
        None if settings.step_size is None else np.sort(np.array(settings.step_size, float)),
        float(settings.momentum_scale),
        int(settings.warmup),
        int(settings.leapfrog_steps) if settings.sampler == "hmc" else None,
        float(settings.target_accept),
        int(settings.max_tree_depth),
    )
