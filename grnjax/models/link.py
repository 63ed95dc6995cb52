"""The scale on which a gene relaxes, from the concentration itself to its logarithm."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

LINEAR_KNEE = 1e6
"""In typical levels. So far up, a knee leaves the identity, in code that must serve both."""


class Link(NamedTuple):
    """g(x) = √(1 + knee²) asinh(x / knee): linear below the knee and logarithmic above it.

    Levels and the knee are in units of the gene's typical level, at which the slope is 1.
    """

    knee: Float[Array, "*genes"] | None
    """None makes the link the identity."""

    def of(self, genes: Any) -> "Link":
        return self if self.knee is None else Link(self.knee[genes])

    def forward(self, level: ArrayLike) -> Array:
        if self.knee is None:
            return jnp.asarray(level)
        return jnp.hypot(1, self.knee) * jnp.arcsinh(level / self.knee)

    def inverse(self, state: ArrayLike) -> Array:
        if self.knee is None:
            return jnp.asarray(state)
        # A wild draw stays finite in single precision, squared too.
        return self.knee * jnp.sinh(jnp.clip(state / jnp.hypot(1, self.knee), -30, 30))

    def log_inverse(self, state: Array) -> Array:
        """The level's logarithm. States at or below zero count as a very faint level."""
        assert self.knee is not None
        return jnp.log(self.knee) + _log_sinh(jnp.maximum(state, 1e-4) / jnp.hypot(1, self.knee))

    def slope(self, level: ArrayLike) -> Array:
        if self.knee is None:
            return jnp.ones_like(level)
        return jnp.hypot(1, self.knee) / jnp.hypot(level, self.knee)

    def knockdown(self, left: ArrayLike) -> tuple[Array, Array]:
        """A set point z becomes `factor` z + `shift` when the share `left` of synthesis remains.

        This is the tangent of g(left g⁻¹(z)) at the typical level. It is exact for a knockout, and
        where the link is linear or logarithmic throughout.
        """
        factor = self.slope(left) * left
        return factor, self.forward(left) - factor * self.forward(1.0)


def _log_sinh(x: Array) -> Array:
    return x + jnp.log(-jnp.expm1(-2 * x) / 2)
