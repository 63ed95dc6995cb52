"""The regulators, shapes and delays that a gene can choose from in one sweep.

A gene is offered its present regulators and some drawn at random, with shapes and delays from the
prior. So shapes need no grid, and a sweep's cost per gene does not grow with the number of
regulators.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from grnjax.methods.path.model import PathModel, Pooled, Wiring
from grnjax.methods.path.randomness import Shape, normal

NEWCOMERS = 10
RESHAPED, _VARIANTS = 2, 2
# However little a regulator has shown, it keeps its part of this share of the offers.
_EVEN_SHARE = 0.15


class Offer(NamedTuple):
    """The offered regulators, present ones first, and then variants of those in `reshaped`."""

    regulator: Int[Array, "*genes entries"]
    shape: Float[Array, "*genes entries 2"]
    delay: Int[Array, "*genes entries"]
    reshaped: Int[Array, "*genes reshaped"]
    """Filled slots, or -1."""


def offered_count(model: PathModel) -> int:
    return model.slots + NEWCOMERS


def column_count(model: PathModel) -> int:
    """Of a gene's Gram matrix, with the intercept, the stimuli and the response."""
    return offered_count(model) + RESHAPED * _VARIANTS + model.design.doses.shape[-1] + 2


def appeal_of(
    model: PathModel, probability: Float[Array, "genes sources"]
) -> Float[Array, "genes regulators"]:
    """Each regulator's chance to be offered: the more in doubt its edge is, the greater."""

    def shares(weights: Array | float) -> Array:
        allowed = (model.knowledge.allowed * weights)[:, : len(model.regulators)] + 1e-12
        return allowed / allowed.sum(axis=1, keepdims=True)

    doubt = (probability * (1 - probability)).clip(1e-4)
    return _EVEN_SHARE * shares(1.0) + (1 - _EVEN_SHARE) * shares(doubt)


def offer_randomness(model: PathModel) -> tuple[Shape, ...]:
    """The shapes of the uniform draws that one gene's offer takes."""
    offered = offered_count(model)
    return (offered,), (offered + (1 + _VARIANTS) * RESHAPED, 3), (2, RESHAPED), (2,)


def offer_of(
    model: PathModel,
    pooled: Pooled,
    uniforms: list[Array],
    wiring: Wiring,
    appeal: Float[Array, " regulators"],
) -> Offer:
    """For one gene."""
    for_regulators, for_entries, (reach, keeps_delay), for_pair = uniforms
    offered, filled = offered_count(model), jnp.sum(wiring.regulator >= 0)
    shapes = normal(for_entries[:, :2])
    delays = _choice(for_entries[:, 2], jnp.exp(pooled.delay_log_share))
    slot = jnp.arange(offered)
    keeps, own = slot < filled, slot % model.slots
    regulator = jnp.where(keeps, wiring.regulator[own], _choice(for_regulators, appeal))
    shape = jnp.where(keeps[:, None], wiring.shape[own], shapes[:offered])
    delay = jnp.where(keeps, wiring.delay[own], delays[:offered])

    first, onward = (for_pair * jnp.stack([filled, filled - 1])).astype(int)
    varied = jnp.stack([first, first + 1 + onward]) % jnp.maximum(filled, 1)
    # Variants scatter about a centre that scatters about the entry, by a move that keeps the
    # prior. That makes them exchangeable with it, so that the likelihood alone chooses.
    stride = jnp.exp(-3 * reach)[:, None]
    noise, shrink = stride * shapes[offered:].reshape(-1, RESHAPED, 2), jnp.sqrt(1 - stride**2)
    variant_shapes = shrink * (shrink * shape[varied] + noise[0]) + noise[1:]
    other_delays = delays[offered:].reshape(-1, RESHAPED)[1:]
    variant_delays = jnp.where(keeps_delay < 0.5, delay[varied], other_delays)
    return Offer(
        jnp.concatenate([regulator, jnp.tile(regulator[varied], _VARIANTS)]),
        jnp.concatenate([shape, variant_shapes.reshape(-1, 2)]),
        jnp.concatenate([delay, variant_delays.ravel()]),
        jnp.where(jnp.arange(RESHAPED) < filled, varied, -1),
    )


def _choice(uniform: Float[Array, " draws"], chances: Float[Array, " choices"]) -> Array:
    return jnp.sum(uniform[:, None] > jnp.cumsum(chances)[:-1], axis=1)
