"""Each gene's regression on what it is offered, as a Gram matrix."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from grnjax.methods.path.kalman import Filter, observed
from grnjax.methods.path.model import Field, PathModel, Wiring, log_acting, readers_of
from grnjax.methods.path.offer import Offer
from grnjax.methods.path.recurrences import accumulate
from grnjax.models.hill import hill_of_log


def grams_of(
    model: PathModel, activity: Field, offer: Offer | Wiring, kalman: Filter, genes_at_once: int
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
    row, *shape = readers_of(model, offer.regulator, offer.shape, offer.delay)
    row = jnp.concatenate([others[:, -1:], row, others], axis=1)
    index = jnp.arange(row.shape[1])
    is_hill, is_response = (index > 0) & (index <= offer.regulator.shape[1]), index == index[-1]

    def gram(gene: tuple[Array, ...]) -> Array:
        row, log_threshold, coefficient, carry, pull, root, seen, news = gene
        raw = rows[..., row]
        goal = jnp.where(is_hill, hill_of_log(raw, log_threshold, coefficient), raw)
        predicted = accumulate(carry, jnp.where(is_response, news, pull * goal))
        table = root * jnp.where(is_response, seen - predicted, predicted)
        # Similar regulators differ only in the late digits of these products.
        table = table.reshape(-1, len(row)).astype(float)
        return jnp.matmul(table.T, table, precision="highest")

    padded = [jnp.pad(each, ((0, 0), (1, stimuli + 1))) for each in shape]
    fields = kalman.carry, kalman.pull, jnp.sqrt(kalman.precision), *observed(kalman, activity)
    by_gene = [jnp.moveaxis(field, -1, 0)[..., None] for field in fields]
    return _in_blocks(gram, (row, *padded, *by_gene), genes_at_once)


def _in_blocks(work: Callable[[PyTree], Array], genes: PyTree, most: int) -> Array:
    """The last block is filled up with repeats; `lax.map` would compile a remainder separately."""
    count = len(jax.tree.leaves(genes)[0])
    blocks = -(-count // most)
    lanes = np.resize(np.arange(count), (blocks, -(-count // blocks)))
    outcomes = jax.lax.map(jax.vmap(work), jax.tree.map(lambda leaf: leaf[lanes], genes))
    return outcomes.reshape(lanes.size, *outcomes.shape[2:])[:count]
