"""Redraws every gene's regulators, their Hill shapes and delays, and its stimuli."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from grnjax.methods.path.kalman import Filter
from grnjax.methods.path.model import INTERCEPT_SD, Knowledge, PathModel, Pooled, Unknowns, Wiring
from grnjax.methods.path.offer import Offer, grams_of, offer_of, offer_randomness, offered_count
from grnjax.methods.path.randomness import uniforms
from grnjax.methods.path.regression import (
    Columns,
    Regression,
    redraw_slot,
    redraw_weights,
    regression_of,
)


class Tally(NamedTuple):
    """One sweep's estimates of the chance that an edge is present."""

    source: Int[Array, "*genes columns"]
    chance: Float[Array, "*genes columns"]


def redraw_wiring(
    key: Array, model: PathModel, unknowns: Unknowns, kalman: Filter, genes_at_once: int
) -> tuple[Wiring, Tally]:
    wiring, pooled, known = unknowns.wiring, unknowns.pooled, model.knowledge
    genes, stimuli = wiring.stimulus_gain.shape
    total = model.slots + stimuli
    shapes = (total,), (model.slots + total, 3), (total + 4,), *offer_randomness(model)
    draws = uniforms(key, *((genes, *shape) for shape in shapes))
    offer = jax.vmap(partial(offer_of, model, pooled))(draws[3:], wiring, known.allowed)
    grams = grams_of(model, unknowns.activity, offer, kalman, genes_at_once)
    return jax.vmap(partial(_redraw_gene, model, pooled))(draws[:3], wiring, known, offer, grams)


def _redraw_gene(
    model: PathModel,
    pooled: Pooled,
    draws: list[Array],
    wiring: Wiring,
    known: Knowledge,
    offer: Offer,
    gram: Array,
) -> tuple[Wiring, Tally]:
    regulators, stimuli = len(model.regulators), len(wiring.stimulus_gain)
    # The columns are the intercept, the offer and the stimuli.
    source = jnp.concatenate([jnp.zeros(1, int), offer.regulator, regulators + jnp.arange(stimuli)])
    index = jnp.arange(len(source))
    regulates = (index > 0) & (source < regulators)
    columns = Columns(
        gram=gram[:-1, :-1],
        moment=gram[:-1, -1],
        precision=pooled.gain_sd[jnp.where(regulates, 0, 1)].at[0].set(INTERCEPT_SD) ** -2,
        regulates=regulates,
        positive_share=known.positive_share[source].at[0].set(0.5),
    )
    filled = jnp.concatenate([wiring.regulator >= 0, wiring.stimulus_gain != 0])
    home = jnp.concatenate([1 + jnp.arange(model.slots), index[len(index) - stimuli :]])
    fit = regression_of(
        columns,
        jnp.append(0, jnp.where(filled, home, -1)),
        jnp.concatenate([wiring.intercept[None], wiring.gain, wiring.stimulus_gain]),
    )
    fit, chance = _redraw_slots(draws, model, pooled, known, columns, source, fit)
    weight = redraw_weights(draws[2], columns, fit)

    holds_regulator = (fit.column >= 0) & regulates[fit.column]
    held = jnp.argsort(~holds_regulator, stable=True)[: model.slots]
    entry, kept = fit.column[held] - 1, holds_regulator[held]
    return Wiring(
        regulator=jnp.where(kept, offer.regulator[entry], -1),
        gain=jnp.where(kept, weight[held], 0),
        shape=offer.shape[entry],
        delay=offer.delay[entry],
        stimulus_gain=jnp.sum((fit.column == home[model.slots :, None]) * weight, axis=1),
        intercept=weight[0],
    ), Tally(source, chance)


def _redraw_slots(
    draws: list[Array],
    model: PathModel,
    pooled: Pooled,
    known: Knowledge,
    columns: Columns,
    source: Int[Array, " columns"],
    fit: Regression,
) -> tuple[Regression, Float[Array, " columns"]]:
    """First each present regulator chooses among its variants, then every slot is redrawn."""
    slots, total, index = model.slots, len(fit.column) - 1, jnp.arange(len(source))
    log_odds = jnp.where(known.informed, known.log_odds, pooled.source_log_odds)[source]
    allowed = known.allowed[source] & (index > 0)
    choices = jnp.sum(known.allowed[: len(model.regulators)])
    offered = jnp.minimum(choices, offered_count(model))
    is_variant = columns.regulates & (index > offered_count(model))

    def move(carry: tuple[Regression, Array, Array], plan: tuple[Array, ...]) -> tuple:
        fit, standing, tally = carry
        slot, among_variants, move_draws = plan
        own = fit.column[slot]
        others = fit.column.at[0].set(-1).at[slot].set(-1)
        taken = jnp.any(others[:, None] == index, axis=0)
        regulators = jnp.sum(taken & columns.regulates)
        for_offer = jnp.log((choices - regulators) / jnp.maximum(offered - regulators, 1))
        open_ = standing & allowed & ~taken & (~columns.regulates | (regulators < slots))
        log_prior = log_odds + columns.regulates * for_offer - jnp.log(total - taken.sum())

        bound = among_variants | ((own >= 0) & known.required[source[own]])
        family = (own >= 0) & (source == source[own]) & (index > 0)
        family &= among_variants | (index == own)
        log_prior = jnp.where(
            bound, jnp.where(family, 0, -jnp.inf), jnp.where(open_, log_prior, -jnp.inf)
        )
        log_empty = jnp.where(bound & (own >= 0), -jnp.inf, 0)
        fit, chance = redraw_slot(move_draws, columns, fit, slot, log_prior, log_empty)
        standing = jnp.where(among_variants & family, index == fit.column[slot], standing)
        return (fit, standing, tally + ~among_variants * chance), None

    # A random order stands for a random place of each edge among the slots.
    order = jnp.argsort(draws[0])
    plan = (
        1 + jnp.concatenate([jnp.arange(slots), order]),
        jnp.arange(slots + total) < slots,
        draws[1],
    )
    (fit, _, tally), _ = jax.lax.scan(move, (fit, ~is_variant, jnp.zeros(len(source))), plan)
    return fit, tally
