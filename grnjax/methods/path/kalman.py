"""Each gene's path, integrated out: given the activities it is a linear Gaussian process."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from grnjax.methods.path.model import (
    INITIAL_MEAN,
    INITIAL_SD,
    LOG_DECAY,
    LOG_NOISE,
    LOG_PROCESS,
    POOLED_TRAITS,
    Field,
    PathModel,
    relative_share,
)
from grnjax.methods.path.recurrences import accumulate, before, predicted_variances

_LEAST_VARIANCE = 1e-7
_UNSEEN_VARIANCE = 1e6


class Noise(NamedTuple):
    """A step keeps the share `memory` of the level; the rest are variances."""

    memory: Field
    process: Field
    measurement: Field
    activity: Field


class Filter(NamedTuple):
    """The level predicted at a node is `carry` × the one before + `pull` × goal + news.

    The measurements and the activity are merged into one observation of the level.
    """

    noise: Noise
    carry: Field
    pull: Field
    heed: Field
    """How much of the observation before a node is news for it."""
    measured: Field
    blend: Field
    """The share of the measurements in the observation."""
    gap_precision: Field
    """Of the activity about the measurements. That gap is independent of the observation."""
    precision: Field
    """Of the observation about the prediction; zero at padding."""
    predicted_variance: Field
    seen_variance: Field
    log_rest: Field
    """The part of the log likelihood that neither goal nor activity enters."""


def noise_of(model: PathModel, traits: Array) -> Noise:
    traits = model.narrowed(traits)
    relative, decay = relative_share(traits), jnp.exp(traits[:, LOG_DECAY])
    growth = 1 - relative + relative * model.design.loudness
    during = jnp.sqrt((before(growth, 1.0) + growth) / 2)
    memory = jnp.exp(-decay * model.design.gap[..., None])
    per_unit_time = jnp.exp(traits[:, LOG_PROCESS]) + _LEAST_VARIANCE
    process = per_unit_time / -jnp.expm1(-2 * decay) * during * (1 - memory**2)
    variance = (jnp.exp(traits[:, LOG_NOISE]) + _LEAST_VARIANCE) * growth
    return Noise(
        _starting(memory, 0.0),
        _starting(process, INITIAL_SD**2),
        variance,
        variance * model.narrowed(model.activity_noise),
    )


def filter_of(
    model: PathModel, traits: Array, unseen: Bool[Array, " #genes"] | bool = False
) -> Filter:
    """The activities of `unseen` genes are integrated out too, up to a constant factor."""
    noise, real = noise_of(model, traits), model.design.real[..., None]
    count, mean, scatter, log_jacobian = without_batches(model, traits)
    blur = jnp.where(unseen, _UNSEEN_VARIANCE, noise.activity)
    joint = noise.measurement + count * blur
    seen_variance = blur * noise.measurement / joint
    predicted = predicted_variances(noise.memory, noise.process, seen_variance)
    total = predicted + seen_variance
    trust = before(predicted / total, 0.0)
    rest = jnp.log(total * joint) + (count - 1) * jnp.log(noise.measurement)
    return Filter(
        noise,
        carry=noise.memory * (1 - trust),
        pull=_starting((1 - noise.memory) * model.design.synthesis_left, 0.0),
        heed=noise.memory * trust,
        measured=mean,
        blend=count * blur / joint,
        # A padded activity is standard normal, and touches nothing else.
        gap_precision=jnp.where(real, count / joint, 1),
        precision=real / total,
        predicted_variance=predicted,
        seen_variance=seen_variance,
        log_rest=real * (log_jacobian - (rest + scatter / noise.measurement) / 2),
    )


def without_batches(model: PathModel, traits: Array) -> tuple[Array, ...]:
    """Count, mean and scatter over all batches once their offsets are out, and its Jacobian."""
    counts, means, scatter = map(
        jnp.asarray, (model.design.counts, model.design.means, model.design.scatter)
    )
    log_jacobian = jnp.zeros((), counts.dtype)
    if counts.shape[2] == 1:
        return counts[:, :, 0], means[:, :, 0], scatter[:, :, 0], log_jacobian
    offset = model.narrowed(batch_offsets(model, traits))
    if model.batches_multiply:
        means, scatter = means * jnp.exp(-offset), scatter * jnp.exp(-2 * offset)
        log_jacobian = -jnp.sum(counts * offset, axis=2)
    else:
        means = means - offset
    count = counts.sum(axis=2)
    mean = jnp.sum(counts * means, axis=2) / jnp.where(count > 0, count, 1)
    between = counts * (means - mean[:, :, None]) ** 2
    return count, mean, jnp.sum(scatter + between, axis=2), log_jacobian


def batch_offsets(model: PathModel, traits: Array) -> Float[Array, "batches genes"]:
    return jnp.matmul(model.batch_contrasts, traits[:, POOLED_TRAITS:].T, precision="highest")


def observed(kalman: Filter, activity: Field) -> tuple[Field, Field]:
    """The observations and the news."""
    seen = activity + (kalman.measured - activity) * kalman.blend
    return seen, _starting(kalman.heed * before(seen, 0.0), INITIAL_MEAN)


def log_likelihood(
    kalman: Filter, activity: Field, goal: Field
) -> Float[Array, "experiments genes"]:
    """Of the measurements and the activities together."""
    seen, news = observed(kalman, activity)
    surprise = seen - accumulate(kalman.carry, kalman.pull * goal + news)
    squares = kalman.precision * surprise**2
    squares += kalman.gap_precision * (kalman.measured - activity) ** 2
    return jnp.sum(kalman.log_rest - squares / 2, axis=0).astype(float)


def draw_path(normals: Field, kalman: Filter, activity: Field, goal: Field) -> Field:
    """The levels themselves, drawn backwards from the filter's last node."""
    seen, news = observed(kalman, activity)
    predicted = accumulate(kalman.carry, kalman.pull * goal + news)
    trust = kalman.predicted_variance * kalman.precision
    variance = jnp.where(trust > 0, trust * kalman.seen_variance, kalman.predicted_variance)
    following = jnp.roll(kalman.noise.memory, -1, axis=0)
    link = following * variance / jnp.roll(kalman.predicted_variance, -1, axis=0)
    spread = jnp.sqrt(jnp.maximum(variance * (1 - link * following), 0))
    own = predicted + trust * (seen - predicted) - link * jnp.roll(predicted, -1, axis=0)
    return accumulate(link[::-1], (own + spread * normals)[::-1])[::-1]


def _starting(field: Field, first: float) -> Field:
    return jnp.where(jnp.arange(len(field))[:, None, None] == 0, first, field)
