"""One sweep of the latent-path sampler, and where a chain starts."""

from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from grnjax.engine.lanes import spread, taken
from grnjax.methods.path.design import Calibration, PathModel
from grnjax.methods.path.moves import kinetics
from grnjax.methods.path.moves.edges import redraw_edges
from grnjax.methods.path.moves.pooled import redraw_pooled
from grnjax.methods.path.proposal import Proposal, Tally, adapted
from grnjax.methods.path.randomness import split
from grnjax.methods.path.unknowns import Unknowns

_WALK_ACCEPTANCE = 0.55


class State(NamedTuple):
    unknowns: Unknowns
    calibration: Calibration
    proposal: Proposal
    sweeps: Int[Array, ""]
    network_from: Int[Array, ""]
    """Before this sweep, no gene may take a regulator that is not fixed."""
    link_log_likelihood: Float[Array, ""]
    """Of this chain's link, summed over the warm-up's spans until the link is chosen."""
    walk_step_size: Float[Array, "kinds genes"]
    """With the sign of the next step."""
    tally: Tally
    """Summed over the sweeps of this round."""
    earlier_inclusion_sum: Float[Array, "genes sources"]
    """`inclusion_sum` of the round before."""
    acceptance_rate: Float[Array, ""]
    log_density: Float[Array, ""]
    """Of the data and the kinetics at their last move, less a constant."""

    @property
    def inclusion_sum(self) -> Float[Array, "*chains genes sources"]:
        return self.tally[..., 0, :]


class PathKernel(eqx.Module):
    """Its model's calibration only starts the chains; each state carries its own."""

    model: PathModel
    centre: Unknowns
    proposal: Proposal
    warmup: Int[np.ndarray, ""]
    timing_stride: Int[np.ndarray, ""]
    alternate_from: Int[np.ndarray, ""]
    """From this sweep on, the kinetics move in every other one."""

    def start(self, key: Array) -> State:
        unknowns = jax.tree.map(jnp.asarray, self.centre)
        scatter = 0.3 * jax.random.normal(key, unknowns.kinetics.shape)
        scatter *= np.arange(scatter.shape[1]) < len(unknowns.pooled.log_spread)
        unseen = self.model.narrowed(jnp.zeros(self.model.knowledge.allowed.shape))
        return State(
            unknowns._replace(kinetics=unknowns.kinetics + scatter),
            self.model.calibration,
            self.proposal,
            sweeps=jnp.zeros((), int),
            network_from=jnp.zeros((), int),
            link_log_likelihood=jnp.zeros(()),
            walk_step_size=kinetics.first_step_sizes(*scatter.shape),
            tally=jnp.stack([unseen] * 4, axis=1),
            earlier_inclusion_sum=unseen,
            acceptance_rate=jnp.zeros(()),
            log_density=jnp.zeros(()),
        )

    def step(self, key: Array, state: State) -> State:
        model = replace(self.model, calibration=state.calibration)
        keys, stride = split(key, 3), 1 + (state.sweeps >= self.alternate_from)

        known = model.knowledge
        is_stimulus = np.arange(known.allowed.shape[1]) >= model.regulator_count
        begun = is_stimulus | known.required | (state.sweeps >= state.network_from)
        so_far = replace(model, knowledge=known._replace(allowed=known.allowed & begun))
        with_timing = state.sweeps % self.timing_stride == 1
        now, tally = redraw_edges(keys[0], so_far, state.unknowns, state.proposal, with_timing)

        def with_new_kinetics(state: State) -> State:
            kinds = kinetics.kinds_in(state.sweeps // stride, now.kinetics.shape[1])
            size = state.walk_step_size[kinds]
            moved, walked, density = kinetics.redraw_kinetics(keys[1], model, now, kinds, size)
            rate = (state.sweeps < self.warmup) * 2 * (state.sweeps + 10.0) ** -0.5
            size *= jnp.where(walked, 1, -1) * jnp.exp(rate * (walked - _WALK_ACCEPTANCE))
            used = np.arange(len(state.walk_step_size))[:, None] == kinds
            sizes = jnp.where(used.any(1)[:, None], size[used.argmax(1)], state.walk_step_size)
            return state._replace(
                unknowns=moved,
                walk_step_size=sizes,
                acceptance_rate=walked.mean(dtype=float),
                log_density=density,
            )

        state = state._replace(unknowns=now)
        state = jax.lax.cond(
            state.sweeps % stride == 0, with_new_kinetics, lambda same: same, state
        )
        return state._replace(
            unknowns=state.unknowns._replace(pooled=redraw_pooled(keys[2], model, state.unknowns)),
            sweeps=state.sweeps + 1,
            tally=state.tally + tally,
        )

    def record(self, state: State) -> dict[str, object]:
        figures = {"acceptance_rate": state.acceptance_rate, "log_density": state.log_density}
        return state.unknowns._asdict() | figures


def next_round(model: PathModel, states: State, sweeps: int) -> State:
    """After a round of so many sweeps, from which all chains learn what to propose."""
    proposal = adapted(model, taken(states.proposal, 0), np.mean(states.tally, axis=0) / sweeps)
    return states._replace(
        proposal=spread(states.proposal, proposal),
        earlier_inclusion_sum=states.inclusion_sum.copy(),
        tally=0 * states.tally,
    )
