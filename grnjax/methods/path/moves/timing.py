"""Moves each gene's decay together with its delays and all its weights.

A slower decay, a longer delay and larger weights give much the same course, so each holds the
others in place. The decay and the delays take a symmetric step, and the weights are then proposed
from their normal conditional. What is left of the acceptance ratio is that of the densities with
the weights integrated out, times that of the signs' priors.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from grnjax.methods.path import likelihood, priors, regulation
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.moves.regression import regressions
from grnjax.methods.path.randomness import normal, uniforms
from grnjax.methods.path.unknowns import KINETICS, Unknowns
from grnjax.models.sweep import swept

_DELAY_CHANCE, _MOST_COMPENSATION = 0.25, 1.0


def redraw_timing(key: Array, model: PathModel, unknowns: Unknowns) -> Unknowns:
    edges, count = unknowns.edges, len(unknowns.kinetics)
    weight = jnp.column_stack([edges.weight, edges.stimulus_weight, edges.intercept])
    for_noise, for_prior, for_steps, for_slots = uniforms(
        key,
        (count, model.design.gap.size),
        weight.shape,
        (6, count),
        edges.weight.shape,
        dtype=model.design.values.dtype,
    )
    size, step, way, compensation, scope, toss = for_steps.astype(float)
    way = (way < _DELAY_CHANCE).astype(int) - (way > 1 - _DELAY_CHANCE)
    # A longer delay goes with a faster decay.
    shift = 0.7 * 0.1**size * normal(step) + way * _MOST_COMPENSATION * compensation**2
    delayed = (edges.regulator >= 0) & ((scope[:, None] < 0.5) | (for_slots < 0.5))
    kinetics = unknowns.kinetics.at[:, KINETICS.index("decay")].add(shift)
    response = edges.response._replace(delay=edges.response.delay + way[:, None] * delayed)

    measured = likelihood.measured_states(model, unknowns.kinetics, unknowns.loading)
    acting = regulation.acting_rows(model, unknowns.activity)
    sd, positive = priors.of_columns(model, unknowns.pooled, edges.regulator)

    def integrated(state: tuple) -> tuple[Array, Array]:
        kinetics, response = state
        genes = likelihood.filter_of(model, kinetics)
        mean, squares = likelihood.node_means(model, genes, measured.states)
        log_evidence, drawn = regressions(
            *(model, genes, mean, acting, edges.regulator, response, normal(for_noise)),
            *(_regressed, weight != 0, sd, normal(for_prior)),
        )
        rest = model.calibration.power * squares.sum(axis=0) + genes.log_determinant
        of_responses = priors.response_log_prior(model, unknowns.pooled, response)
        log_prior = jnp.where(edges.regulator >= 0, of_responses, 0).sum(axis=1)
        log_prior += priors.kinetics_prior(model, unknowns.pooled).log_prob(kinetics).sum(axis=1)
        return log_evidence - rest.sum(axis=0, dtype=float) / 2 + log_prior, drawn

    both = jax.tree.map(
        lambda *each: jnp.stack(each), (unknowns.kinetics, edges.response), (kinetics, response)
    )
    log_density, (_, drawn) = jax.lax.map(integrated, both)
    new, old = (priors.sign_log_factor(each, positive).sum(axis=1) for each in (drawn, weight))
    accepted = jnp.log(toss) < log_density[1] - log_density[0] + new - old
    kinetics, response, weight = jax.tree.map(
        lambda new, old: jnp.where(accepted[:, None], new, old),
        (kinetics, response, drawn),
        (unknowns.kinetics, edges.response, weight),
    )
    return unknowns._replace(
        edges=edges.with_weights(weight)._replace(response=response), kinetics=kinetics
    )


def _regressed(
    gram: Float[Array, "columns+1 columns+2"],
    present: Bool[Array, " columns"],
    sd: Float[Array, " columns"],
    prior_noise: Float[Array, " columns"],
) -> tuple[Float[Array, ""], Float[Array, " columns"]]:
    """The log evidence, less terms of the prior alone, and a draw of the weights."""
    width = len(present)
    gram = gram.at[:width, -1].add(prior_noise / sd)
    gram += jnp.eye(width + 1, width + 2) * jnp.append(sd**-2, 0)[:, None]
    gram, pivots = jax.lax.scan(
        lambda now, column: (swept(now, column), now[column, column]),
        gram,
        jnp.where(present, np.arange(width), -1),
    )
    log_determinant = jnp.log(jnp.where(present, pivots, 1)).sum()
    drawn = jnp.where(present, gram[:width, -2] + gram[:width, -1], 0)
    return -(gram[-1, -2] + log_determinant) / 2, drawn
