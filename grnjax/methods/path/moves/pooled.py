"""Redraws what the genes share.

Shares and odds come from their conjugate conditionals. The scalars take random-walk Metropolis
steps side by side, as each has terms of the density to itself, and so does the trust in each
source of evidence.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jaxtyping import Array, Float

from grnjax.methods.path import priors
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.randomness import GAMMA_TRIES, log_gamma, normal, uniforms
from grnjax.methods.path.unknowns import KINETICS, SCALARS, Pooled, Unknowns

_STEPS = 6


def redraw_pooled(key: Array, model: PathModel, unknowns: Unknowns) -> Pooled:
    pooled, count = unknowns.pooled, model.regulator_count
    for_scalars, for_trust, for_gammas = uniforms(
        key,
        (3, 1 + _STEPS, len(pooled.log_scalars)),
        (2, 1 + _STEPS, *pooled.trust.shape),
        (3, GAMMA_TRIES, 2 * count + 2 + len(pooled.delay_share)),
    )
    edges, open_edges = unknowns.edges, priors.open_edges(model)
    learned = (edges.regulator >= 0) & jnp.take_along_axis(open_edges, edges.regulator, axis=1)
    held = jnp.where(learned, edges.regulator, -1).reshape(-1, 1) == np.arange(count)
    hits, trials = held.sum(axis=0), open_edges.sum(axis=0)
    pooled = _redraw_scalars(for_scalars, model, unknowns, hits, trials)

    first, second = priors.hub_shapes(model, pooled.log_scalars)
    signs = jnp.stack([jnp.sum(learned & (side * edges.weight > 0)) for side in (1, -1)])
    delay = jnp.where(edges.regulator >= 0, edges.response.delay, -1)
    shapes = (
        first + hits,
        second + trials - hits,
        signs + priors.SIGN_COUNT,
        jnp.sum(delay.reshape(-1, 1) == np.arange(len(pooled.delay_share)), axis=0)
        + priors.delay_share_prior(model).concentration,
    )
    present, absent, by_sign, by_delay = jnp.split(
        log_gamma(for_gammas, jnp.concatenate(shapes)),
        np.cumsum([len(each) for each in shapes[:-1]]),
    )
    return Pooled(
        pooled.log_scalars,
        pooled.log_spread,
        present - absent,
        jax.nn.softmax(by_sign)[0],
        jax.nn.softmax(by_delay),
        _redraw_trust(for_trust, model, unknowns) if model.has_evidence else pooled.trust,
    )


def _redraw_scalars(
    uniform: Array, model: PathModel, unknowns: Unknowns, hits: Array, trials: Array
) -> Pooled:
    """And the spreads. Each regulator has `hits` edges among `trials` that could be there."""
    edges, pooled = unknowns.edges, unknowns.pooled
    weights, without_spread = edges.weights[:, :-1], (0, len(SCALARS) - len(KINETICS))
    of_stimulus = np.arange(weights.shape[1]) >= model.slots
    number, squares = jnp.stack([weights != 0, weights**2]).sum(axis=1) @ np.eye(2)[1 * of_stimulus]
    # The three Gamma functions of a Beta function, in one call. The first column is the prior's.
    counts = jnp.pad(jnp.stack([hits, trials - hits, trials]), ((0, 0), (1, 0)))

    def with_scalars(both: Float[Array, "2 scalars"]) -> Pooled:
        return pooled._replace(log_scalars=both[0], log_spread=both[1, : len(KINETICS)])

    def log_density(both: Float[Array, "2 scalars"]) -> Float[Array, " scalars"]:
        now = with_scalars(both)
        of_kinetics = priors.kinetics_prior(model, now).log_prob(unknowns.kinetics).sum(axis=0)
        of_spreads = priors.log_density_of_log(priors.spread_prior(), now.log_spread)
        log_sd = jnp.stack([now.log("weight_sd"), now.log("stimulus_sd")])
        of_weights = -number * log_sd - squares * jnp.exp(-2 * log_sd) / 2
        # The regulators' own odds are integrated out, and drawn afterwards.
        first, second = priors.hub_shapes(model, now.log_scalars)
        shapes = jnp.stack([first, second, first + second])[:, None]
        gammas = gammaln(shapes + counts)
        of_hubs = jnp.sum(np.array([[1], [1], [-1]]) * (gammas - gammas[:, :1]))
        fit = jnp.hstack([of_kinetics[: len(KINETICS)] + of_spreads, of_weights, of_hubs])
        return fit + priors.scalar_log_prior(model, now.log_scalars)

    genes = model.design.is_gene.sum()
    size = 2 / jnp.sqrt(
        jnp.array([*[genes + 4] * (len(SCALARS) - 1), model.regulator_count / 2 + 4])
    )
    # A centre and its spread move together, and the size of a step depends on neither.
    size *= np.array(
        [np.pad(priors.USUAL_SPREAD, without_spread, constant_values=1), np.full(len(SCALARS), 0.6)]
    )
    start = jnp.stack([pooled.log_scalars, jnp.pad(pooled.log_spread, without_spread)])
    steps = size * normal(uniform[:2].swapaxes(0, 1))
    return with_scalars(_walk(log_density, start, steps, uniform[2]))


def _redraw_trust(uniform: Array, model: PathModel, unknowns: Unknowns) -> Array:
    (target, source), edges = model.knowledge.flexible, unknowns.edges
    weights = jnp.column_stack([edges.weight, edges.stimulus_weight])[target]
    weight = jnp.sum(
        (priors.with_stimuli(model, edges.regulator)[target] == source[:, None]) * weights, 1
    )
    kinds = 1 + np.arange(unknowns.pooled.trust.shape[1])
    members = model.knowledge.evidence[target, source][:, None] == kinds

    def log_density(trust: Array) -> Array:
        log_odds, positive = priors.trusted(model, trust, target, source)
        of_edges = jax.nn.log_sigmoid(jnp.where(weight != 0, log_odds, -log_odds))
        terms = jnp.stack([of_edges, priors.sign_log_factor(weight, positive)])
        fit = jnp.where(members, terms[..., None], 0).sum(axis=1)
        return fit + priors.trust_log_prior(trust)

    steps = 2 / jnp.sqrt(members.sum(axis=0) + 3.0) * normal(uniform[0])
    return _walk(log_density, unknowns.pooled.trust, steps, uniform[1])


def _walk(
    log_density: Callable[[Array], Array], start: Array, steps: Array, tosses: Array
) -> Array:
    """`log_density` has a term for each toss of a step, which depends on its own elements alone."""

    def step(carry: tuple[Array, Array], item: tuple[Array, Array]) -> tuple[tuple, None]:
        proposed = carry[0] + item[0]
        after = log_density(proposed)
        accepted = jnp.log(item[1]) < after - carry[1]
        return (jnp.where(accepted, proposed, carry[0]), jnp.where(accepted, after, carry[1])), None

    # The first step only finds the present density.
    first = start, jnp.full_like(tosses[0], -jnp.inf)
    return jax.lax.scan(step, first, (steps.at[0].set(0), tosses))[0][0]
