"""Each gene's path, integrated out: given the activities it is a linear Gaussian process."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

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

_LEAST_VARIANCE = 1e-7


class Noise(NamedTuple):
    """A step keeps the share `memory` of the level; the rest are variances."""

    memory: Field
    process: Field
    measurement: Field
    activity: Field


class Filter(NamedTuple):
    """The level predicted at a node is `carry` × the one before + `pull` × goal + `news`."""

    carry: Field
    pull: Field
    news: Field
    seen: Field
    """The measurements and the activity, merged into one observation."""
    precision: Field
    """Of `seen` about the prediction; zero at padding."""
    predicted_variance: Field
    log_rest: Field
    """The part of the log likelihood that the goal does not enter."""


def noise_of(model: PathModel, traits: Array, activity: Field) -> Noise:
    """Noise grows with the gene's own activity, never with the measurement that it explains."""
    relative, decay = relative_share(traits), jnp.exp(traits[:, LOG_DECAY])
    growth = 1 - relative + relative * (activity / model.typical_level) ** 2
    growth_before = _before(growth, 1.0)
    memory = jnp.exp(-decay * model.design.gap[..., None]).at[0].set(0)
    per_unit_time = jnp.exp(traits[:, LOG_PROCESS]) + _LEAST_VARIANCE
    process = per_unit_time * jnp.sqrt(growth_before) * (1 - memory**2) / -jnp.expm1(-2 * decay)
    variance = jnp.exp(traits[:, LOG_NOISE]) + _LEAST_VARIANCE
    return Noise(
        memory,
        process.at[0].set(INITIAL_SD**2),
        variance * growth,
        variance * growth_before * model.activity_noise,
    )


def filter_of(model: PathModel, traits: Array, activity: Field) -> Filter:
    noise = noise_of(model, traits, activity)
    count, mean, scatter, log_jacobian = without_batches(model, traits)
    # The gap between the measurements and the activity is independent of their merged value.
    joint = noise.measurement + count * noise.activity
    seen_variance = noise.activity * noise.measurement / joint
    seen = activity + (mean - activity) * count * noise.activity / joint
    squares = count * (mean - activity) ** 2 / joint + scatter / noise.measurement

    def predict(posterior: Array, node: tuple[Array, ...]) -> tuple[Array, Array]:
        memory, process, variance = node
        predicted = memory**2 * posterior + process
        return predicted * variance / (predicted + variance), predicted

    inputs = noise.memory, noise.process, seen_variance
    predicted = jax.lax.scan(predict, jnp.zeros_like(seen[0]), inputs)[1]
    total = predicted + seen_variance
    trust = _before(predicted / total, 0.0)
    rest = jnp.log(total * joint) + (count - 1) * jnp.log(noise.measurement) + squares
    real = model.design.real[..., None]
    return Filter(
        carry=noise.memory * (1 - trust),
        pull=((1 - noise.memory) * model.design.synthesis_left).at[0].set(0),
        news=(noise.memory * trust * _before(seen, 0.0)).at[0].set(INITIAL_MEAN),
        seen=seen,
        precision=real / total,
        predicted_variance=predicted,
        # A padded activity is standard normal, and touches nothing else.
        log_rest=jnp.where(real, log_jacobian - rest / 2, -(activity**2) / 2),
    )


def without_batches(model: PathModel, traits: Array) -> tuple[Array, ...]:
    """Count, mean and scatter over all batches once their offsets are out, and its Jacobian."""
    counts, means, scatter = map(
        jnp.asarray, (model.design.counts, model.design.means, model.design.scatter)
    )
    if counts.shape[2] == 1:
        return counts[:, :, 0], means[:, :, 0], scatter[:, :, 0], jnp.zeros(())
    offset, log_jacobian = batch_offsets(model, traits), jnp.zeros(())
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


def accumulate(carry: Array, inputs: Array) -> Array:
    """y[k] = carry[k] × y[k - 1] + inputs[k], along the nodes."""

    def step(before: Array, node: tuple[Array, Array]) -> tuple[Array, Array]:
        now = node[0] * before + node[1]
        return now, now

    return jax.lax.scan(step, jnp.zeros_like(inputs[0]), (carry, inputs))[1]


def surprises(kalman: Filter, goal: Field) -> Field:
    return kalman.seen - accumulate(kalman.carry, kalman.pull * goal + kalman.news)


def log_likelihood(kalman: Filter, goal: Field) -> Float[Array, "experiments genes"]:
    """Of the measurements and the activities together."""
    return jnp.sum(kalman.log_rest - kalman.precision * surprises(kalman, goal) ** 2 / 2, axis=0)


def draw_path(normals: Field, kalman: Filter, memory: Field, goal: Field) -> Field:
    """The levels themselves, drawn backwards from the filter's last node."""
    surprise = surprises(kalman, goal)
    trust = kalman.predicted_variance * kalman.precision
    predicted, variance = kalman.seen - surprise, kalman.predicted_variance * (1 - trust)
    following = jnp.roll(memory, -1, axis=0)
    link = following * variance / jnp.roll(kalman.predicted_variance, -1, axis=0)
    spread = jnp.sqrt(jnp.maximum(variance * (1 - link * following), 0))
    own = predicted + trust * surprise - link * jnp.roll(predicted, -1, axis=0)
    return accumulate(link[::-1], (own + spread * normals)[::-1])[::-1]


def _before(field: Field, first: float) -> Field:
    return jnp.concatenate([jnp.full_like(field[:1], first), field[:-1]])
