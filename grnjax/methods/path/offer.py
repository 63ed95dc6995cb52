"""The regulators, shapes and delays that a gene can choose from in one sweep, as a Gram matrix.

A gene is offered its present regulators and a random choice of others, with shapes and delays
drawn from the prior. So shapes need no grid, and a sweep's cost per gene does not grow with the
number of regulators.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from grnjax.engine.batch import in_blocks
from grnjax.methods.path.kalman import Filter
from grnjax.methods.path.model import Field, PathModel, Pooled, Wiring, log_acting, readers_of
from grnjax.methods.path.randomness import Shape, normal
from grnjax.models.hill import hill_of_log

NEWCOMERS = 18
_VARIANTS = 2


class Offer(NamedTuple):
    """The offered regulators, present ones first, and then variants of the first `slots`."""

    regulator: Int[Array, "*genes entries"]
    shape: Float[Array, "*genes entries 2"]
    delay: Int[Array, "*genes entries"]


def offered_count(model: PathModel) -> int:
    return min(len(model.regulators), model.slots + NEWCOMERS)


def offer_randomness(model: PathModel) -> tuple[Shape, ...]:
    """The shapes of the uniform draws that one gene's offer takes."""
    entries = offered_count(model) + (1 + _VARIANTS) * model.slots
    return (len(model.regulators),), (entries, 3), (2, model.slots)


def offer_of(
    model: PathModel,
    pooled: Pooled,
    uniforms: list[Array],
    wiring: Wiring,
    allowed: Bool[np.ndarray, " sources"],
) -> Offer:
    """For one gene."""
    for_choice, for_entries, (reach, keeps_delay) = uniforms
    regulators, slots, offered = len(model.regulators), model.slots, offered_count(model)
    filled = wiring.regulator >= 0
    urgency = (for_choice + allowed[:regulators]).astype(jnp.float32)
    urgency = urgency.at[wiring.regulator].add(2 * filled * (slots - jnp.arange(slots)))
    regulator = jax.lax.top_k(urgency, offered)[1].astype(int)

    shapes = normal(for_entries[:, :2])
    delays = jnp.sum(for_entries[:, 2:] > jnp.cumsum(jnp.exp(pooled.delay_log_share))[:-1], axis=1)
    shape = jnp.where(filled[:, None], wiring.shape, shapes[:slots])
    delay = jnp.where(filled, wiring.delay, delays[:slots])

    # Variants scatter about a centre that scatters about the entry, by a move that keeps the
    # prior. That makes them exchangeable with it, so that the likelihood alone chooses.
    stride = jnp.exp(-3 * reach)[:, None]
    noise, shrink = stride * shapes[offered:].reshape(-1, slots, 2), jnp.sqrt(1 - stride**2)
    variant_shapes = shrink * (shrink * shape + noise[0]) + noise[1:]
    variant_delays = jnp.where(keeps_delay < 0.5, delay, delays[offered:].reshape(-1, slots)[1:])
    return Offer(
        jnp.concatenate([regulator, jnp.tile(regulator[:slots], _VARIANTS)]),
        jnp.concatenate([shape, shapes[slots:offered], variant_shapes.reshape(-1, 2)]),
        jnp.concatenate([delay, delays[slots:offered], variant_delays.ravel()]),
    )


def grams_of(
    model: PathModel, activity: Field, offer: Offer, kalman: Filter, genes_at_once: int
) -> Float[Array, "genes columns+1 columns+1"]:
    """Products of the intercept, the offer, the stimuli and the response, in that order.

    Each has been through its gene's Kalman filter, which leaves the errors independent.
    """
    (nodes, experiments, stimuli), genes = model.design.doses.shape, len(offer.regulator)
    acting = log_acting(model, activity)
    plain = jnp.concatenate([model.design.doses, jnp.ones((nodes, experiments, 1))], axis=-1)
    by_node = acting.reshape(-1, experiments, nodes).T
    rows = jnp.concatenate([by_node, plain.astype(acting.dtype)], axis=-1)
    others = jnp.tile(len(acting) + jnp.arange(stimuli + 1), (genes, 1))
    row, *shape = readers_of(model, *offer)
    row = jnp.concatenate([others[:, -1:], row, others], axis=1)
    index = jnp.arange(row.shape[1])
    is_hill, is_response = (index > 0) & (index <= offer.regulator.shape[1]), index == index[-1]

    def gram(gene: tuple[Array, Array, Array, Filter]) -> Array:
        row, log_threshold, coefficient, own = gene

        def node(before: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
            raw, carry, pull, news, seen, root = now
            goal = jnp.where(is_hill, hill_of_log(raw, log_threshold, coefficient), raw)
            predicted = carry * before + jnp.where(is_response, news, pull * goal)
            return predicted, root * jnp.where(is_response, seen - predicted, predicted)

        fields = own.carry, own.pull, own.news, own.seen, jnp.sqrt(own.precision)
        raw = rows[..., row]
        table = jax.lax.scan(
            node, jnp.zeros(raw.shape[1:]), (raw, *(field[..., None] for field in fields))
        )[1].reshape(-1, len(row))
        return jnp.matmul(table.T, table, precision="highest")

    padded = [jnp.pad(each, ((0, 0), (1, stimuli + 1))) for each in shape]
    by_gene = jax.tree.map(lambda field: jnp.moveaxis(field, -1, 0), kalman)
    return in_blocks(gram, (row, *padded, by_gene), genes_at_once)
