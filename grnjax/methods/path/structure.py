"""Redraws every gene's regulators, their Hill shapes and delays, and its stimuli."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from grnjax.methods.path.grams import grams_of
from grnjax.methods.path.kalman import Filter
from grnjax.methods.path.model import INTERCEPT_SD, Knowledge, PathModel, Pooled, Unknowns, Wiring
from grnjax.methods.path.offer import RESHAPED, Offer, offer_of, offer_randomness, offered_count
from grnjax.methods.path.randomness import uniforms
from grnjax.methods.path.regression import Columns, Regression, redraw_weights, replace_column

_FEWEST_VISITS = 12


class Tally(NamedTuple):
    """One sweep's estimates of the chance that an edge is present."""

    source: Int[Array, "*genes columns"]
    chance: Float[Array, "*genes columns"]


def redraw_wiring(
    key: Array,
    model: PathModel,
    unknowns: Unknowns,
    kalman: Filter,
    appeal: Float[Array, "genes regulators"],
    genes_at_once: int,
) -> tuple[Wiring, Tally, Float[Array, "genes columns+1 columns+1"]]:
    """The new wiring, a tally, and the Gram matrices cut down to the new edges.

    `appeal` is each regulator's chance to be offered. It changes the mixing, not the target.
    """
    wiring, pooled, known = unknowns.wiring, unknowns.pooled, model.knowledge
    genes, stimuli = wiring.stimulus_gain.shape
    total = model.slots + stimuli
    visits = min(total, max(_FEWEST_VISITS, total // 2))
    shapes = (total,), (RESHAPED + visits, 3), (total + 4,), *offer_randomness(model)
    draws = uniforms(key, *((genes, *shape) for shape in shapes))
    offer = jax.vmap(partial(offer_of, model, pooled))(draws[3:], wiring, appeal)
    grams = grams_of(model, unknowns.activity, offer, kalman, genes_at_once)
    return jax.vmap(partial(_redraw_gene, model, pooled, most_edges(wiring)))(
        draws[:3], wiring, known, offer, appeal, grams
    )


def most_edges(wiring: Wiring) -> Int[Array, ""]:
    return jnp.max(jnp.sum(wiring.regulator >= 0, 1) + jnp.sum(wiring.stimulus_gain != 0, 1))


def regression_of(
    model: PathModel, pooled: Pooled, known: Knowledge, wiring: Wiring, offered: Array
) -> tuple[Int[Array, " columns"], Columns, Float[Array, " columns"], Int[Array, " slots"]]:
    """One gene's sources, priors and weights by column, and the columns of its edges.

    The columns are the intercept, the offered regulators with its own first, and the stimuli.
    """
    regulators, stimuli = len(model.regulators), len(wiring.stimulus_gain)
    source = jnp.concatenate([jnp.zeros(1, int), offered, regulators + jnp.arange(stimuli)])
    regulates = (jnp.arange(len(source)) > 0) & (source < regulators)
    columns = Columns(
        precision=pooled.gain_sd[jnp.where(regulates, 0, 1)].at[0].set(INTERCEPT_SD) ** -2,
        regulates=regulates,
        positive_share=known.positive_share[source].at[0].set(0.5),
    )
    between = jnp.zeros(len(offered) - model.slots)
    weight = jnp.concatenate([wiring.intercept[None], wiring.gain, between, wiring.stimulus_gain])
    return source, columns, weight, _first(weight.at[0].set(0) != 0, model.slots + stimuli)


def _redraw_gene(
    model: PathModel,
    pooled: Pooled,
    edges: Int[Array, ""],
    draws: list[Array],
    wiring: Wiring,
    known: Knowledge,
    offer: Offer,
    appeal: Float[Array, " regulators"],
    gram: Array,
) -> tuple[Wiring, Tally, Array]:
    source, columns, weight, held = regression_of(model, pooled, known, wiring, offer.regulator)
    index, regulates = jnp.arange(len(source)), columns.regulates
    first_stimulus = len(index) - len(wiring.stimulus_gain)
    fit = redraw_weights(draws[2], columns, gram, weight, jnp.append(0, held), 1 + edges)

    log_odds = jnp.where(known.informed, known.log_odds, pooled.source_log_odds)[source]
    log_odds -= jnp.where(regulates, jnp.log(appeal[source]), 0)
    log_odds = jnp.where(known.allowed[source] & (index > 0), log_odds, -jnp.inf)
    fit, chance = _redraw_slots(
        draws, model, columns, source, log_odds, known.required[source], offer.reshaped, held, fit
    )
    column = _first(fit.present & regulates, model.slots)
    kept = jnp.concatenate([index[:1], column, jnp.arange(first_stimulus, len(gram))])
    wiring = Wiring(
        regulator=jnp.where(column >= 0, source[column], -1),
        gain=jnp.where(column >= 0, fit.weight[column], 0),
        shape=offer.shape[jnp.maximum(column - 1, 0)],
        delay=offer.delay[jnp.maximum(column - 1, 0)],
        stimulus_gain=fit.weight[first_stimulus:],
        intercept=fit.weight[0],
    )
    return wiring, Tally(source, chance), gram[kept][:, kept]


def _first(chosen: Array, count: int) -> Int[Array, " count"]:
    """The places of the chosen, and then -1."""
    place = jnp.sum(jnp.cumsum(chosen) <= jnp.arange(count)[:, None], axis=1)
    return jnp.where(place < len(chosen), place, -1)


def _redraw_slots(
    draws: list[Array],
    model: PathModel,
    columns: Columns,
    source: Int[Array, " columns"],
    log_odds: Float[Array, " columns"],
    required: Array,
    reshaped: Int[Array, " reshaped"],
    held: Int[Array, " slots"],
    fit: Regression,
) -> tuple[Regression, Float[Array, " columns"]]:
    """First the reshaped regulators choose among their variants, then random slots are redrawn."""
    total, index, offered = len(held), jnp.arange(len(source)), offered_count(model)
    is_variant = columns.regulates & (index > offered)
    variant_of = reshaped[(index - offered - 1) % RESHAPED]
    visits = len(draws[1]) - RESHAPED

    def move(carry: tuple[Regression, Array, Array, Array], plan: tuple[Array, ...]) -> tuple:
        fit, held, standing, surplus = carry
        slot, reshapes, move_draws = plan
        old = jnp.where(slot >= 0, held[slot], -1)
        others = fit.present & (index != old) & (index > 0)
        regulators = jnp.sum(others & columns.regulates)
        others_held = jnp.where((held >= 0) & (held != old), source[held], -1)
        open_ = standing & ~jnp.any(others_held[:, None] == source, axis=0)
        # An edge could stand in any free slot, and at any free place of the offer.
        per_slot, per_place = -jnp.log(jnp.stack([total - others.sum(), offered - regulators]))
        open_ &= ~columns.regulates | (regulators < model.slots)
        prior = jnp.where(open_, log_odds + per_slot + columns.regulates * per_place, -jnp.inf)

        stays = (old >= 0) & required[old]
        family = jnp.where(
            reshapes,
            (old >= 0) & ((index == old) | (is_variant & (variant_of == slot))),
            standing & (index > 0) & (source == source[old]),
        )
        prior = jnp.where(reshapes | stays, jnp.where(family, 0, -jnp.inf), prior)
        may_vanish = (old < 0) | ~(reshapes | stays)
        fit, new, chance = replace_column(move_draws, columns, fit, old, prior, may_vanish)
        held = jnp.where(jnp.arange(total) == slot, new, held)
        standing = jnp.where(reshapes & family, index == new, standing)
        return (fit, held, standing, surplus + ~reshapes * (chance - (index == new))), None

    # A random order stands for a random place of each edge among the slots.
    order = jnp.argsort(draws[0].astype(jnp.float32))[:visits]
    plan = jnp.append(reshaped, order), jnp.arange(len(draws[1])) < RESHAPED, draws[1]
    start = fit, held, ~is_variant, jnp.zeros(len(source))
    (fit, _, _, surplus), _ = jax.lax.scan(move, start, plan)
    return fit, (fit.present & (index > 0)) + surplus
