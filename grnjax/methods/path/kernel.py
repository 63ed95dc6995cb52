"""One sweep of the latent-path sampler."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from grnjax.methods.path.activity import idle_genes, redraw_activity, redraw_levels
from grnjax.methods.path.kalman import filter_of
from grnjax.methods.path.lags import redraw_lags
from grnjax.methods.path.model import (
    POOLED_TRAITS,
    TRAIT_CENTRE,
    TRAIT_SPREAD,
    WEIGHT_SD,
    PathModel,
    Pooled,
    Unknowns,
    Wiring,
    goal_function,
)
from grnjax.methods.path.offer import appeal_of
from grnjax.methods.path.randomness import normal, uniforms
from grnjax.methods.path.scales import (
    first_strides,
    hub_prior_centre,
    redraw_pooled,
    redraw_traits,
    trait_moves,
)
from grnjax.methods.path.structure import redraw_wiring

_HMC_ACCEPTANCE, _WALK_ACCEPTANCE = 0.75, 0.44
_LOOSE_SHARE = 0.75


class State(NamedTuple):
    unknowns: Unknowns
    sweeps: Int[Array, ""]
    step_size: Float[Array, " experiments"]
    trait_stride: Float[Array, "moves genes"]
    appeal: Float[Array, "genes regulators"]
    chance_sum: Float[Array, "genes sources"]
    """Each edge's conditional probability, summed over the sweeps of this round."""
    earlier_chance_sum: Float[Array, "genes sources"]
    """The same for the round before."""
    acceptance: Float[Array, ""]
    log_likelihood: Float[Array, ""]
    initial: Float[Array, "experiments genes"]


class PathKernel(eqx.Module):
    model: PathModel
    warmup: Int[np.ndarray, ""]
    genes_at_once: int = eqx.field(static=True)

    def start(self, key: Array) -> State:
        experiments = self.model.design.guess.shape[1]
        unknowns = _scattered_start(key, self.model)
        unseen = jnp.zeros(self.model.knowledge.allowed.shape)
        return State(
            unknowns,
            sweeps=jnp.zeros((), int),
            step_size=jnp.full(experiments, 1.0),
            trait_stride=first_strides(*unknowns.traits.shape),
            appeal=appeal_of(self.model, unseen),
            chance_sum=unseen,
            earlier_chance_sum=unseen,
            acceptance=jnp.zeros(()),
            log_likelihood=jnp.zeros(()),
            initial=unknowns.activity[0],
        )

    def step(self, key: Array, state: State) -> State:
        model, now = self.model, state.unknowns
        keys = jax.random.split(key, 6)
        kalman = filter_of(model, now.traits)
        activity, acceptance, fit = redraw_activity(keys[0], model, now, kalman, state.step_size)
        now = now._replace(activity=activity)

        # A gene's own activity was drawn under its present edges, and speaks up for them. Early
        # in warm-up it is not heard, so that the scattered start is soon forgotten.
        loose = state.sweeps < _LOOSE_SHARE * self.warmup
        loosened = filter_of(model, now.traits, loose)
        wiring, tally, grams = redraw_wiring(
            keys[1], model, now, loosened, state.appeal, self.genes_at_once
        )
        now = now._replace(wiring=wiring)
        now = redraw_lags(keys[5], model, now, loosened, loose, grams, self.genes_at_once)
        goal, idle = goal_function(model, now.wiring)(activity), idle_genes(model, wiring)
        moves = trait_moves(state.sweeps, now.traits.shape[1])
        stride = state.trait_stride[moves]
        now, walked = redraw_traits(keys[2], model, now, goal, idle, moves, stride)
        path, redrawn = redraw_levels(keys[3], model, now, goal, idle)
        now = now._replace(activity=redrawn)
        now = now._replace(pooled=redraw_pooled(keys[4], model, now))

        warming = state.sweeps < self.warmup
        gain = warming * 2 * (state.sweeps + 10.0) ** -0.5
        targets = jnp.arange(len(tally.source))[:, None]
        return state._replace(
            unknowns=now,
            sweeps=state.sweeps + 1,
            step_size=state.step_size * jnp.exp(gain / 2 * (acceptance - _HMC_ACCEPTANCE)),
            trait_stride=state.trait_stride.at[moves].set(
                stride * jnp.exp(gain * (walked - _WALK_ACCEPTANCE))
            ),
            chance_sum=state.chance_sum.at[targets, tally.source].add(tally.chance),
            acceptance=acceptance.mean(),
            log_likelihood=fit,
            initial=path[0],
        )

    def record(self, state: State) -> dict[str, object]:
        return {
            "wiring": state.unknowns.wiring,
            "traits": state.unknowns.traits,
            "pooled": state.unknowns.pooled,
            "initial": state.initial,
            "acceptance_rate": state.acceptance,
            "joint_log_likelihood": state.log_likelihood,
        }


def _usual_log_odds(model: PathModel) -> Float[Array, " sources"]:
    is_stimulus = np.arange(model.knowledge.allowed.shape[1]) >= len(model.regulators)
    return jnp.asarray(model.expected_log_odds)[is_stimulus.astype(int)]


def _scattered_start(key: Array, model: PathModel) -> Unknowns:
    """Every chain gets its own noisy activities, its own rates and a random regulator per gene."""
    known, guess, regulators = model.knowledge, model.design.guess, len(model.regulators)
    genes, sources = known.allowed.shape
    for_choice, for_shape, for_traits, for_activity = uniforms(
        key, (genes, sources), (genes, model.slots, 2), (genes, POOLED_TRAITS), guess.shape
    )
    sign = jnp.where(known.positive_share >= 0.5, 1, -1)

    urgency = known.allowed * for_choice + known.required
    urgency, regulator = jax.lax.top_k(urgency[:, :regulators], model.slots)
    filled = (urgency >= 1) | ((urgency > 0) & (jnp.arange(model.slots) == 0))
    gain = 0.05 * filled * jnp.take_along_axis(sign, regulator, axis=1)
    wiring = Wiring(
        regulator=jnp.where(filled, regulator, -1).astype(int),
        gain=gain,
        shape=normal(for_shape),
        delay=jnp.zeros((genes, model.slots), int),
        stimulus_gain=0.05 * (known.required * sign)[:, regulators:],
        intercept=model.typical_level - jnp.minimum(gain, 0).sum(axis=1),
    )
    traits = TRAIT_CENTRE + TRAIT_SPREAD * normal(for_traits) / 2
    delays = model.design.filters.shape[2]
    pooled = Pooled(
        trait_centre=jnp.asarray(TRAIT_CENTRE),
        trait_spread=jnp.asarray(TRAIT_SPREAD),
        gain_sd=jnp.full(2, WEIGHT_SD),
        hub_prior=hub_prior_centre(model),
        source_log_odds=_usual_log_odds(model),
        delay_log_share=jnp.full(delays, -jnp.log(delays)),
    )
    return Unknowns(
        model.narrowed(guess + 0.03 * model.typical_level * normal(for_activity)),
        wiring,
        jnp.pad(traits, ((0, 0), (0, model.batch_contrasts.shape[1]))),
        pooled,
    )
