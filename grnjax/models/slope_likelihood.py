"""The likelihood of Mazur et al. 2009 (equation 4), for use in models of one's own."""

import jax.numpy as jnp
from jax.scipy.stats import norm
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from grnjax.models.hill import hill_slope
from grnjax.models.spline import SplineBasis, smoothing_spline


def slope_log_likelihood(
    basis: SplineBasis,
    values: Float[ArrayLike, "times genes"],
    *,
    smoothing: ArrayLike,
    synthesis: Float[Array, " genes"],
    decay: Float[Array, " genes"],
    weight: Float[Array, "genes genes"],
    threshold: Float[Array, " genes"],
    coefficient: ArrayLike,
    data_variance: ArrayLike,
    slope_variance: ArrayLike,
) -> Float[Array, ""]:
    """How well the spline fits the values, and the Hill ODE its slopes on the basis's grid."""
    levels, slopes = smoothing_spline(basis, values, smoothing)
    penalty = (1 - jnp.asarray(smoothing)) * basis.roughness
    # The basis is orthonormal, so the residuals' squares can be summed there.
    removed = (penalty / (smoothing + penalty))[:, None] * jnp.matmul(
        basis.projection, values, precision="highest"
    )
    predicted = hill_slope(levels, synthesis, decay, weight, threshold, coefficient)
    return (
        norm.logpdf(removed, scale=jnp.sqrt(data_variance)).sum()
        + norm.logpdf(slopes, predicted, jnp.sqrt(slope_variance)).sum()
    )
