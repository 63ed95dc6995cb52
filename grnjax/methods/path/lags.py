"""Trades a gene's delays against its decay, while its weights give way.

A longer delay with a faster decay fits much like a shorter one with a slower decay, but either
change alone fits far worse. A chain that is caught with the wrong pair mends it with a false edge.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.path.grams import grams_of
from grnjax.methods.path.kalman import Filter, filter_of
from grnjax.methods.path.model import (
    LOG_DECAY,
    Knowledge,
    PathModel,
    Pooled,
    Unknowns,
    Wiring,
    trait_log_prior,
)
from grnjax.methods.path.randomness import normal, uniforms
from grnjax.methods.path.regression import carried_over
from grnjax.methods.path.structure import most_edges, regression_of

_MOVED_SHARE = 0.75
# What one step up the ladder of delays adds to the log decay: the mean, and the spread too.
_DECAY_SHIFT = 0.2


def redraw_lags(
    key: Array,
    model: PathModel,
    unknowns: Unknowns,
    kalman: Filter,
    unseen: Bool[Array, ""],
    grams: Float[Array, "genes columns+1 columns+1"],
    genes_at_once: int,
) -> Unknowns:
    """One Metropolis step for each gene. `grams` are those of its present edges under `kalman`."""
    _, wiring, traits, pooled = unknowns
    rungs, filled = len(pooled.delay_log_share), wiring.regulator >= 0
    (way, shift, accept), moved = uniforms(key, (3, len(traits)), filled.shape)
    way = jnp.where(way < 0.5, -1, 1)
    wanted = wiring.delay + way[:, None] * (filled & (moved < _MOVED_SHARE) & (rungs > 1))
    delay = jnp.clip(wanted, 0, rungs - 1)
    new_traits = traits.at[:, LOG_DECAY].add(way * _DECAY_SHIFT * (1 + normal(shift)))
    new_kalman, new = filter_of(model, new_traits, unseen), wiring._replace(delay=delay)
    new_grams = grams_of(model, unknowns.activity, new, new_kalman, genes_at_once)
    new, log_ratio = jax.vmap(partial(_refitted, model, pooled, most_edges(wiring)))(
        new, model.knowledge, jnp.stack([grams, new_grams], axis=1)
    )

    log_ratio += jnp.sum(new_kalman.log_rest - kalman.log_rest, axis=(0, 1))
    log_ratio += trait_log_prior(new_traits, pooled) - trait_log_prior(traits, pooled)
    log_ratio += jnp.sum(pooled.delay_log_share[delay] - pooled.delay_log_share[wiring.delay], 1)
    accepted = (jnp.log(accept) < log_ratio) & jnp.all(delay == wanted, axis=1)
    wiring, traits = jax.tree.map(
        partial(jax.vmap(jnp.where), accepted), (new, new_traits), (wiring, traits)
    )
    return unknowns._replace(wiring=wiring, traits=traits)


def _refitted(
    model: PathModel,
    pooled: Pooled,
    edges: Int[Array, ""],
    wiring: Wiring,
    known: Knowledge,
    grams: Float[Array, "2 columns+1 columns+1"],
) -> tuple[Wiring, Float[Array, ""]]:
    _, columns, weight, held = regression_of(model, pooled, known, wiring, wiring.regulator)
    weight, log_ratio = carried_over(columns, grams, weight, jnp.append(0, held), 1 + edges)
    gain, stimulus_gain = jnp.split(weight[1:], [model.slots])
    return wiring._replace(intercept=weight[0], gain=gain, stimulus_gain=stimulus_gain), log_ratio
