"""Measurement noise and process noise, both of which may grow with a gene's level."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float


class Noise(NamedTuple):
    """In the user's units. The standard deviations hold at the level `typical`."""

    measurement_sd: Float[Array, "*draws genes"]
    process_sd: Float[Array, "*draws genes"]
    """Diffusion per square root of the time unit."""
    relative: Float[Array, "*draws genes"]
    """The share of the measurement variance that grows with the level's square."""
    typical: Float[Array, "*draws genes"]

    def measurement_variance(self, levels: Array) -> Array:
        return self.measurement_sd**2 * self._growth(levels)

    def process_variance(self, levels: Array, decay: Array, duration: Array) -> Array:
        """What builds up over `duration` in a gene that forgets at the rate `decay`."""
        return self.process_sd**2 * jnp.sqrt(self._growth(levels)) * lasting(2 * decay, duration)

    def _growth(self, levels: Array) -> Array:
        return 1 - self.relative + self.relative * (levels / self.typical) ** 2


def lasting(rate: Array, duration: Array) -> Array:
    """∫ exp(-rate t) dt over `duration`: what is left of a steady inflow of one."""
    safe = jnp.where(rate == 0, 1, rate)
    return jnp.where(rate == 0, duration, -jnp.expm1(-safe * duration) / safe)
