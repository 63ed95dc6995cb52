"""The latent-path model's unknowns, in working units."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

KINETICS = ("decay", "noise_sd", "process_sd", "input_sd", "relative_odds", "initial_sd")
"""What each gene has of its own, as logarithms. Its batch contrasts follow them."""
SCALARS = (*KINETICS, "weight_sd", "stimulus_sd", "hub_shape")
"""What the genes share: first the centres of their kinetics."""

Kinetics = Float[Array, "genes kinetics+contrasts"]


class Response(NamedTuple):
    """How a target responds to one regulator."""

    threshold_log_odds: Float[Array, "*edges"]
    """Of the threshold's place within the regulator's range."""
    log_hill: Float[Array, "*edges"]
    delay: Int[Array, "*edges"]


class Edges(NamedTuple):
    """A weight is what an edge adds to its target's set point, and exactly 0 if it is absent."""

    regulator: Int[Array, "*genes slots"]
    """-1 for an empty slot."""
    weight: Float[Array, "*genes slots"]
    response: Response
    stimulus_weight: Float[Array, "*genes stimuli"]
    intercept: Float[Array, "*genes"]

    @property
    def weights(self) -> Float[Array, "genes slots+stimuli+1"]:
        return jnp.column_stack([self.weight, self.stimulus_weight, self.intercept])

    def with_weights(self, weight: Float[Array, "genes slots+stimuli+1"]) -> "Edges":
        slots = self.weight.shape[1]
        return self._replace(
            weight=weight[:, :slots], stimulus_weight=weight[:, slots:-1], intercept=weight[:, -1]
        )


class Pooled(NamedTuple):
    log_scalars: Float[Array, " scalars"]
    log_spread: Float[Array, " kinetics"]
    source_log_odds: Float[Array, " regulators"]
    """Of an edge from each regulator. Their spread lets hubs form."""
    positive_share: Float[Array, ""]
    delay_share: Float[Array, " delays"]
    trust: Float[Array, "2 evidence"]
    """In the prior's edges and in their signs, by source of evidence. It multiplies the log odds
    that they add: 1 takes the user's strengths as they are, and 0 ignores them."""

    def log(self, name: str) -> Array:
        return self.log_scalars[..., SCALARS.index(name)]


class Unknowns(NamedTuple):
    edges: Edges
    kinetics: Kinetics
    pooled: Pooled


def column(kinetics: Float[Array, "*genes kinetics"], name: str) -> Float[Array, "*genes"]:
    return kinetics[..., KINETICS.index(name)]
