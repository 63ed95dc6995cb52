"""The density of each gene's measurements, with its path integrated out."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from grnjax.methods.path import regulation
from grnjax.methods.path.design import Field, Measurements, PathModel
from grnjax.methods.path.unknowns import KINETICS, Kinetics, column
from grnjax.models import kalman
from grnjax.models.noise import process_growth

INPUT_LIFETIME = 8.0
_DECAY_EDGE = 0.25
_QUIETEST = 1e-3


class Filter(NamedTuple):
    """All that the kinetics decide, before any value is seen."""

    transition: kalman.Transition
    gain: kalman.Gain
    variance: Measurements
    """Before the measurements' weights."""
    precision: Measurements
    log_determinant: Float[Array, "lanes genes"]


class Measured(NamedTuple):
    states: Measurements
    log_jacobian: Float[Array, "lanes genes"]


def decay(model: PathModel, kinetics: Kinetics) -> Float[Array, " genes"]:
    """Bent to stay within what the sampling can show."""
    free, (low, high) = column(kinetics, "decay"), model.design.log_decay_range
    below, above = jax.nn.softplus(jnp.stack([low - free, free - high]) / _DECAY_EDGE)
    return jnp.exp(free + _DECAY_EDGE * (below - above))


def relative_noise(model: PathModel, kinetics: Kinetics) -> Float[Array, "*genes"]:
    return model.calibration.scale.most_relative * jax.nn.sigmoid(column(kinetics, "relative_odds"))


def noise_sd(kinetics: Kinetics) -> Float[Array, "*genes"]:
    """In typical levels. The floor keeps noise-free data within single precision."""
    return _QUIETEST + jnp.exp(column(kinetics, "noise_sd"))


def diffusion(model: PathModel, kinetics: Kinetics) -> Float[Array, "*genes"]:
    """`process_sd` is what builds up in one unit of time, which the data fix whatever the decay."""
    variance = jnp.exp(2 * column(kinetics, "process_sd"))
    return variance / kalman.lasting(2 * decay(model, kinetics), 1.0)


def transition_of(model: PathModel, kinetics: Kinetics) -> kalman.Transition:
    design, calibration = model.design, model.calibration
    rate, relative = (
        model.narrowed(decay(model, kinetics)),
        model.narrowed(relative_noise(model, kinetics)),
    )
    own, initial = (
        model.narrowed(jnp.exp(2 * column(kinetics, name))) for name in ("input_sd", "initial_sd")
    )
    growth = process_growth(design.rough_level / calibration.scale.typical, relative, model.link)
    process = model.narrowed(diffusion(model, kinetics)) * growth
    transition = kalman.Transition.over(
        design.gap, rate, process, own * calibration.volatility, INPUT_LIFETIME
    )
    # A gene may have been knocked out long before the first sample, or just then.
    initial = jnp.where(
        design.at_rest, transition.state_variance, initial + (design.synthesis_left < 1)
    )
    return transition._replace(
        state_variance=jnp.where(design.starts, initial, transition.state_variance)
    )


def filter_of(model: PathModel, kinetics: Kinetics) -> Filter:
    design, calibration = model.design, model.calibration
    level, typical = design.rough_level[:, :, None], calibration.scale.typical
    in_states = model.observation.normal_variance / calibration.scale.unit**2
    variance = in_states * model.observation.state_variance(
        model.link,
        level / typical,
        model.narrowed(noise_sd(kinetics)),
        model.narrowed(relative_noise(model, kinetics)),
        typical * design.peak * design.depth,
    )
    precision = design.share * calibration.measurement_weight / variance
    transition, of_mean = transition_of(model, kinetics), precision.sum(axis=2)
    gain = kalman.gains(transition, of_mean)
    # Replicates that have one variance need one logarithm.
    share = design.share.sum(axis=2, keepdims=True) if variance.shape[2] == 1 else design.share
    total = _over_nodes(
        lambda node: jnp.sum(node[0] * jnp.log(node[1]), axis=1) + jnp.log(1 + node[2]),
        (share, variance, of_mean * gain.predicted_variance),
    )
    return Filter(transition, gain, variance, precision, calibration.power * total)


def _over_nodes(term: Callable[[Any], Array], fields: Any) -> Float[Array, "lanes genes"]:
    """A sum. As a loop it is vectorised on a CPU, which a sum of logarithms is not."""
    return jax.lax.map(term, fields).sum(axis=0)


def measured_states(model: PathModel, kinetics: Kinetics) -> Measured:
    """The measurements on the link's scale, less their samples' loading and batch."""
    log_factor, offset = _sample_terms(model, kinetics)
    level = (model.design.values - offset) * jnp.exp(-log_factor)
    log_jacobian = _over_nodes(
        lambda node: jnp.sum(node[0] * (jnp.log(model.slope_at(node[1])) - node[2]), axis=1),
        (model.design.share, level, log_factor),
    )
    return Measured(model.state_of(level), log_jacobian)


def measured_values(model: PathModel, kinetics: Kinetics, states: Measurements) -> Measurements:
    """The inverse of `measured_states`."""
    log_factor, offset = _sample_terms(model, kinetics)
    return model.level_of(states) * jnp.exp(log_factor) + offset


def _sample_terms(model: PathModel, kinetics: Kinetics) -> tuple[Array, Array | float]:
    loading = model.calibration.loading[..., None]
    if not model.design.batch.shape[-1]:
        return loading, 0.0
    contrasts = model.narrowed(kinetics[:, len(KINETICS) :])
    batch = jnp.matmul(model.design.batch, contrasts.T, precision="highest")
    return (loading + batch, 0.0) if model.batches_multiply else (loading, batch)


def node_means(genes: Filter, states: Measurements) -> tuple[Field, Field]:
    """The weighted mean of a node's measurements, and the weighted squares about it."""
    total = genes.precision.sum(axis=2)
    mean = jnp.sum(genes.precision * states, axis=2) / jnp.where(total > 0, total, 1)
    return mean, jnp.sum(genes.precision * (states - mean[:, :, None]) ** 2, axis=2)


def log_likelihood(
    model: PathModel, genes: Filter, measured: Measured, set_point: regulation.SetPoint
) -> Float[Array, "lanes genes"]:
    mean, squares = node_means(genes, measured.states)
    forcing = regulation.forcing(model, genes.transition.relaxation, set_point)
    innovations = kalman.innovations(genes.transition, genes.gain, forcing, mean)
    distance = jnp.sum(genes.gain.precision * innovations**2 + squares, axis=0)
    tempered = model.calibration.power * (measured.log_jacobian - distance / 2)
    return (tempered - genes.log_determinant / 2).astype(float)


def smoothed_path(
    model: PathModel, genes: Filter, mean: Field, set_point: regulation.SetPoint
) -> tuple[Field, Field]:
    """The posterior means of the path, and of the innovations of the gene's own input."""
    transition = genes.transition
    expected = transition.relaxation.follow(
        regulation.forcing(model, transition.relaxation, set_point)
    )
    normals = kalman.smoothed(transition, genes.gain, mean - expected)
    return expected + kalman.disturbed(transition, normals), normals[1]
