"""Moves each gene's decay together with its delays and all its weights.

A slower decay, a longer delay and larger weights give much the same course, so each holds the
others in place. The decay and the delays take a symmetric step, and the weights are then proposed
from their normal conditional. What is left of the acceptance ratio is that of the densities with
the weights integrated out, times that of the signs' priors.

The regression that this ends with is the one on which the edges are redrawn.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.path import likelihood, priors
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.moves.regression import Gram, Prior, drawn_weights, swept_grams
from grnjax.methods.path.randomness import normal
from grnjax.methods.path.unknowns import KINETICS, Kinetics, Response, Unknowns

_DELAY_CHANCE, _MOST_COMPENSATION = 0.25, 1.0


class Regression(NamedTuple):
    kinetics: Kinetics
    response: Response
    gram: Gram
    weight: Float[Array, "genes sites"]
    log_density: Float[Array, " genes"]


def retimed(
    model: PathModel,
    unknowns: Unknowns,
    regulator: Int[Array, "genes hills"],
    response: Response,
    slot: Int[Array, "genes hills"],
    prior: Prior,
    positive_share: Float[Array, "genes sites"],
    noise: Float[Array, "genes points"],
    uniform: Float[Array, "genes 6+slots"],
    moves: Bool[Array, ""],
) -> Regression:
    """Only the present regression, unless it `moves`.

    `slot` is that of the edge which each Hill function is, or is a variant of; else -1.
    """
    edges, slots = unknowns.edges, model.slots
    size, step, way, compensation, scope, toss = uniform[:, :6].T
    way = (way < _DELAY_CHANCE).astype(int) - (way > 1 - _DELAY_CHANCE)
    # A longer delay goes with a faster decay.
    shift = 0.7 * 0.1**size * normal(step) + way * _MOST_COMPENSATION * compensation**2
    delayed = (scope[:, None] < 0.5) | (jnp.take_along_axis(uniform[:, 6:], slot, axis=1) < 0.5)
    measured = likelihood.measured_states(model, unknowns.kinetics)

    def tried(proposed: Array, before: Regression) -> Regression:
        kinetics = unknowns.kinetics.at[:, KINETICS.index("decay")].add(proposed * shift)
        later = proposed * way[:, None] * (delayed & (slot >= 0))
        now = response._replace(delay=response.delay + later)
        genes = likelihood.filter_of(model, kinetics)
        mean, squares = likelihood.node_means(genes, measured.states)
        gram, log_evidence = swept_grams(model, genes, mean, regulator, now, prior, noise)
        weight = jnp.where(proposed, jax.vmap(drawn_weights)(gram, prior.present), before.weight)

        rest = model.calibration.power * squares.sum(axis=0) + genes.log_determinant
        of_delays = priors.delay_log_prior(unknowns.pooled, now.delay[:, :slots])
        terms = (
            jnp.where(edges.regulator >= 0, of_delays, 0),
            priors.kinetics_prior(model, unknowns.pooled).log_prob(kinetics),
            priors.sign_log_factor(weight, positive_share),
            -rest.T.astype(float) / 2,
        )
        log_density = log_evidence + jnp.concatenate(terms, axis=1).sum(axis=1)
        accepted = (proposed == 0) | (jnp.log(toss) < log_density - before.log_density)
        return jax.tree.map(
            lambda new, old: jnp.where(accepted.reshape(-1, *(1,) * (new.ndim - 1)), new, old),
            Regression(kinetics, now, gram, weight, log_density),
            before,
        )

    count, width = prior.sd.shape
    gram = jnp.zeros((count, width, width + 2))
    start = Regression(unknowns.kinetics, response, gram, edges.weights, jnp.zeros(count))
    # As one loop, the regression is compiled once.
    return jax.lax.fori_loop(0, 1 + moves.astype(int), tried, start)
