"""The latent-path model: its unknowns, their density, and a draw from it.

A gene's state is its level on the link's scale. It relaxes to a set point that the stimuli and Hill
functions of its regulators' activities decide, plus an input of its own that nothing measured
explains, and is shaken by process noise. Given the activities each gene is linear and Gaussian, so
a Kalman filter integrates its path out:

    prior × Π_genes p(measurements | the regulators' activities)^power

Model error lowers the power below 1, and puts a penalty on each edge.

The density is cut: an activity is estimated in warm-up from its own gene's measurements and
regulators, and its targets have no say in it. One that adapted to its targets would hold on to
them, and the chains would not mix.
"""

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jaxtyping import Array, Float

from grnjax.data.candidates import MOST_EVIDENCE
from grnjax.methods.path import likelihood, priors, regulation
from grnjax.methods.path.design import Field, Measurements, PathModel, Rows
from grnjax.methods.path.unknowns import Edges, Pooled, Response, Unknowns
from grnjax.models import kalman


def log_density(model: PathModel, unknowns: Unknowns) -> Float[Array, ""]:
    """Up to a constant. Positive unknowns are held as logarithms, and the density is of those."""
    edges, kinetics, pooled = unknowns
    log_prior = (
        priors.pooled_log_prior(model, pooled)
        + priors.edge_log_prior(model, pooled, edges).sum()
        + priors.kinetics_prior(model, pooled).log_prob(kinetics).sum()
    )
    log_likelihood = likelihood.log_likelihood(
        model,
        likelihood.filter_of(model, kinetics),
        likelihood.measured_states(model, kinetics),
        regulation.set_point(model, edges, model.calibration.acting),
    )
    penalty = (priors.dense_weights(model, edges) != 0) * priors.edge_penalty(model)
    return log_prior - penalty.sum() + log_likelihood.sum()


def sample(model: PathModel, key: Array, *, free: bool = True) -> tuple[Unknowns, Measurements]:
    """Unknowns from the prior, and the measurements that they give, without model error.

    Targets read their regulators' new paths if `free`, and else the activities of the density.
    """
    keys = jax.random.split(key, 5)
    pooled = _sample_pooled(model, keys[0])
    edges = _sample_edges(model, pooled, keys[1])
    kinetics = priors.kinetics_prior(model, pooled).sample(keys[2])

    genes, shape = likelihood.filter_of(model, kinetics), model.design.rough_level.shape
    disturbance = kalman.disturbed(genes.transition, jax.random.normal(keys[3], (2, *shape)))

    def path_under(acting: Rows) -> Field:
        relaxation, set_point = (
            genes.transition.relaxation,
            regulation.set_point(model, edges, acting),
        )
        return disturbance + relaxation.follow(regulation.forcing(model, relaxation, set_point))

    def step(_: Array, path: Field) -> Field:
        delayed = regulation.lagged(model, model.of_regulators(path))
        return path_under(regulation.acting_rows(model, delayed))

    path = path_under(model.calibration.acting)
    if free:
        # Each pass settles one more layer of the network, or one more node of a loop.
        path = jax.lax.fori_loop(0, model.regulator_count + shape[0], step, path)
    noise = jax.random.normal(keys[4], genes.precision.shape) * _sd(genes.precision)
    values = likelihood.measured_values(model, kinetics, path[:, :, None] + noise)
    return Unknowns(edges, kinetics, pooled), values


def _sd(precision: Array) -> Array:
    return jnp.where(precision > 0, precision**-0.5, 0)


def _sample_pooled(model: PathModel, key: Array) -> Pooled:
    keys = jax.random.split(key, 6)
    scalars = priors.scalar_priors(model)
    draws = zip(scalars, jax.random.split(keys[0], len(scalars)), strict=True)
    log_scalars = jnp.log(jnp.stack([prior.sample(own) for prior, own in draws]))
    first, second = priors.hub_shapes(model, log_scalars)
    both = jax.random.loggamma(keys[1], jnp.stack([first, second]), (model.regulator_count, 2))
    return Pooled(
        log_scalars=log_scalars,
        log_spread=jnp.log(priors.spread_prior().sample(keys[2])),
        source_log_odds=both[:, 0] - both[:, 1],
        positive_share=jax.random.beta(keys[3], priors.SIGN_COUNT, priors.SIGN_COUNT),
        delay_share=priors.delay_share_prior(model).sample(keys[4]),
        trust=1 - dist.HalfNormal(priors.TRUST_SD).sample(keys[5], (2, MOST_EVIDENCE)),
    )


def _sample_edges(model: PathModel, pooled: Pooled, key: Array) -> Edges:
    """A gene that draws more regulators than it has slots keeps some at random."""
    keys, known, count = jax.random.split(key, 9), model.knowledge, model.regulator_count
    log_odds, share = priors.edge_prior(model, pooled, priors.all_sources(model))
    present = jax.random.bernoulli(keys[0], jax.nn.sigmoid(log_odds))
    positive = jax.random.bernoulli(keys[1], share)
    size = dist.HalfNormal(priors.weight_sd(model, pooled)).sample(keys[2], (len(present),))
    weight = (present | known.required) * jnp.where(positive, size, -size)
    order = (weight != 0) * (1 + known.required + jax.random.uniform(keys[3], weight.shape))
    order, regulator = jax.lax.top_k(order[:, :count], model.slots)
    # Every arrangement over the slots is equally likely.
    regulator = jax.random.permutation(keys[4], jnp.where(order > 0, regulator, -1), 1, True)
    return Edges(
        regulator=regulator.astype(int),
        weight=(regulator >= 0) * jnp.take_along_axis(weight, regulator, axis=1),
        response=Response(
            jnp.log(model.priors["threshold_odds"].sample(keys[7], regulator.shape)),
            jnp.log(model.priors["hill"].sample(keys[8], regulator.shape)),
            priors.sample_delay(pooled, jax.random.uniform(keys[5], regulator.shape)),
        ),
        stimulus_weight=weight[:, count:],
        intercept=priors.INTERCEPT_SD * jax.random.normal(keys[6], (len(weight),)),
    )
