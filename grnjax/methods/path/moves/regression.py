"""Given its regulators' activities, a gene is a regression whose columns the Kalman filter whitens.

The columns are Hill functions of regulators, then the stimuli and the intercept.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from grnjax.methods.path import likelihood, regulation
from grnjax.methods.path.design import Field, PathModel
from grnjax.methods.path.moves.blocks import in_blocks
from grnjax.methods.path.unknowns import Response
from grnjax.models import kalman
from grnjax.models.sweep import swept

Gram = Float[Array, "genes columns columns+2"]
"""The last two columns are the products with the data and with white noise."""


class Prior(NamedTuple):
    """Of the columns' weights."""

    sd: Float[Array, "*genes columns"]
    normals: Float[Array, "*genes columns"]
    present: Int[Array, "*genes sites"]
    """The columns that are in the regression, and -1s."""


def swept_grams(
    model: PathModel,
    genes: likelihood.Filter,
    mean: Field,
    regulator: Int[Array, "genes hills"],
    response: Response,
    prior: Prior,
    noise: Float[Array, "genes points"],
) -> tuple[Gram, Float[Array, " genes"]]:
    """With the present columns swept in; and the log evidence, less terms of the prior alone."""
    tempered = genes.gain._replace(precision=model.calibration.power * genes.gain.precision)
    fields = genes.transition, tempered, regulation.knockdown(model), mean

    def of_block(fields: Any, readers: regulation.Readers, noise: Array, prior: Prior) -> tuple:
        return jax.vmap(_regressed)(_grams(model, fields, readers, noise), prior)

    readers = regulation.readers_of(model, regulator, response)
    return in_blocks(of_block, (fields, readers, noise, prior), (2, 1, 0, 0))


def drawn_weights(gram: Float[Array, "columns columns+2"], column: Int[Array, " sites"]) -> Array:
    """From their normal conditional: the regression on white noise has just that covariance."""
    return jnp.where(column >= 0, gram[column, -2] + gram[column, -1], 0)


def _regressed(
    gram: Float[Array, "columns+1 columns+2"], prior: Prior
) -> tuple[Float[Array, "columns columns+2"], Float[Array, ""]]:
    precision = jnp.append(prior.sd**-2, 0)[:, None]
    of_noise = jnp.append(prior.normals / prior.sd, 0)[:, None]
    gram += (
        jnp.eye(len(gram), len(gram) + 1) * precision
        + (np.arange(gram.shape[1]) == len(gram)) * of_noise
    )
    gram, pivots = jax.lax.scan(
        lambda now, column: (swept(now, column), now[column, column]), gram, prior.present
    )
    log_determinant = jnp.log(jnp.where(prior.present >= 0, pivots, 1)).sum()
    return gram[:-1], -(gram[-1, -2] + log_determinant) / 2


def _grams(
    model: PathModel,
    fields: Any,
    readers: regulation.Readers,
    noise: Float[Array, "genes points"],
) -> Float[Array, "genes columns+1 columns+2"]:
    """The products of the whitened columns and data with themselves and with white noise."""
    bound = jax.lax.map(partial(regulation.occupancy, model.calibration.acting), readers)
    held = jnp.pad(model.design.doses, ((0, 0), (0, 0), (0, 1)), constant_values=1)

    # Columns lie along the second axis, and the data are the last of them.
    transition, gain, (factor, shift), mean = jax.tree.map(lambda field: field[:, None], fields)
    relaxation, closed = transition.relaxation, 1 - transition.relaxation.persistence
    forcing = (
        -factor * relaxation.forcing(regulation.as_field(model, bound).swapaxes(0, 1)),
        -factor * closed * held.swapaxes(1, 2)[..., None],
        closed * shift,
    )
    width = len(bound) + held.shape[2]
    is_data = (np.arange(width + 1) == width)[:, None, None]
    whitened = jnp.sqrt(gain.precision) * kalman.innovations(
        transition, gain, jnp.concatenate(forcing, axis=1), is_data * mean
    )
    return _products(whitened.swapaxes(1, 2).reshape(-1, width + 1, len(noise)), noise)


def _products(
    columns: Float[Array, "points columns genes"], noise: Float[Array, "genes points"]
) -> Float[Array, "genes columns columns+1"]:
    """Summed in single precision, which is too coarse for what columns share with the intercept.

    That part is taken out first, and put back in double precision.
    """
    level = columns[:, -2:-1]
    along = jnp.sum(columns * level, axis=0)
    size = along[-2]
    along /= jnp.where(size > 0, size, 1)
    # The barriers keep a CPU's compiler from redoing the transposition, unvectorised, in each use.
    rest = jax.lax.optimization_barrier(columns - along * level)
    rest = jax.lax.optimization_barrier(rest.transpose(2, 1, 0))
    products = [
        jnp.matmul(rest, each, precision="highest")
        for each in (rest.swapaxes(1, 2), noise[..., None])
    ]
    along = along.T.astype(float)
    of_level = jnp.column_stack([size[:, None] * along, jnp.sum(level[:, 0] * noise.T, axis=0)])
    return jnp.concatenate(products, axis=2) + along[:, :, None] * of_level[:, None]
