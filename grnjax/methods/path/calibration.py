"""What warm-up learns from the residuals of all chains together.

These are point estimates, found by stochastic expectation-maximisation: each draw that is looked at
moves them part of the way to what it suggests. The chains then sample the density that they define.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from grnjax.methods.path import likelihood, regulation
from grnjax.methods.path.design import Calibration, Design, Field, PathModel, Scale
from grnjax.methods.path.unknowns import Unknowns
from grnjax.models import kalman

FIRST_MODEL_ERROR = 0.5
_VOLATILITY_FREEDOM, _FORECAST_PASSES = 4.0, 4
# Loadings follow Student's t, whose scale is learned. This one counts as one more sample's.
_LOADING_FREEDOM, _USUAL_LOADING = 3.0, 0.02
# So many explained squares halve a gene's power. One time point counts for at most `_CLEAREST`.
_HALVING_SQUARES, _CLEAREST, _MOST_MISFIT = 750.0, 9.0, 4.0
# An own input of this share of a gene's signal is the error of its activities, and no hidden cause.
_NEGLIGIBLE_INPUT = 0.005


def first_calibration(design: Design, scale: Scale, loading: np.ndarray) -> Calibration:
    """No target reads an activity before the first update."""
    field, activity = np.zeros(design.rough_level.shape), np.zeros(design.activity_left.shape)
    fields: dict[str, Any] = {
        "path": field,
        "path_variance": field,
        "activity": activity,
        "acting": np.zeros((len(design.regulators) * len(design.delays), design.gap.size)),
        "loading": loading,
        "loading_variance": _USUAL_LOADING**2 + np.median(loading[design.share.any(axis=-1)] ** 2),
        "measurement_weight": np.ones(design.share.shape),
        "volatility": np.ones(design.gap.shape),
        "model_error": FIRST_MODEL_ERROR,
        "misfit": np.zeros(len(design.peak)),
    }
    return Calibration(scale, **fields)


def recalibrated(
    model: PathModel, before: Calibration, unknowns: Unknowns, rate: Float[Array, ""]
) -> tuple[Calibration, Float[Array, ""]]:
    """Goes the share `rate` of the way. Also returns the draw's log likelihood."""
    untempered = before._replace(model_error=model.narrowed(0), misfit=model.narrowed(0))
    model = replace(model, calibration=untempered)
    genes = likelihood.filter_of(model, unknowns.kinetics)
    measured = likelihood.measured_states(model, unknowns.kinetics)
    mean, _ = likelihood.node_means(genes, measured.states)
    set_point = regulation.set_point(model, unknowns.edges, before.acting)
    path, inputs = likelihood.smoothed_path(model, genes, mean, set_point)
    variance, input_squares = kalman.posterior_spread(genes.transition, genes.precision.sum(axis=2))

    forcing = regulation.forcing(model, genes.transition.relaxation, set_point)
    innovations = kalman.innovations(genes.transition, genes.gain, forcing, mean)

    seen = genes.precision.sum(axis=2) > 0
    squares = ((measured.states - path[:, :, None]) ** 2 + variance[:, :, None]) / genes.variance
    # The smoothed innovations of the genes' own inputs: in the data, and as the model expects them.
    found, expected = (each.sum(axis=-1, keepdims=True) for each in (inputs**2, input_squares))
    clarity = _signal_to_noise(model, genes, set_point)
    explained = jnp.minimum(clarity, _CLEAREST) * seen.sum(axis=(0, 1), dtype=clarity.dtype)
    suggested = Calibration(
        before.scale,
        path,
        variance + (1 - rate) * (path - before.path) ** 2,
        model.of_regulators(path + model.design.felt_noise * seen * (mean - path)),
        before.acting,
        *_loadings(model, unknowns, genes, path, variance),
        model.observation.weight(squares),
        (_VOLATILITY_FREEDOM + before.volatility * found) / (_VOLATILITY_FREEDOM + expected),
        _model_error(model, unknowns, genes, mean - innovations, set_point, clarity),
        jnp.minimum(explained / _HALVING_SQUARES, _MOST_MISFIT),
    )
    after = jax.tree.map(
        lambda old, new: model.narrowed(old + rate * (new - old)), before, suggested
    )
    acting = regulation.acting_rows(model, regulation.lagged(model, after.activity))

    fit = likelihood.log_likelihood(model, genes, measured, set_point).sum()
    if np.isfinite(freedom := model.observation.degrees_of_freedom):
        tails = model.design.share * jnp.log(before.measurement_weight)
        fit += (freedom + 1) * jnp.sum(tails, dtype=float) / 2
    return after._replace(acting=acting), fit


def _loadings(
    model: PathModel, unknowns: Unknowns, genes: likelihood.Filter, path: Field, variance: Field
) -> tuple[Float[Array, "nodes lanes replicates"], Float[Array, ""]]:
    """A Newton step for each with the paths integrated out, and their prior's squared scale."""
    design, before = model.design, model.calibration

    def log_likelihood(loading: Array) -> Array:
        at = replace(model, calibration=before._replace(loading=loading))
        states, log_jacobian = likelihood.measured_states(at, unknowns.kinetics)
        return log_jacobian.sum() - jnp.sum(genes.precision * (states - path[:, :, None]) ** 2) / 2

    # The curvature's diagonal. The filter's would miss the later samples, and overshoot at a start.
    per_state = genes.precision * jnp.maximum(1 - genes.precision * variance[:, :, None], 0)
    sensitivity = design.rough_level * model.slope_at(design.rough_level)

    def heavy_tailed(squares: Array) -> Array:
        return (_LOADING_FREEDOM + 1) / (_LOADING_FREEDOM * before.loading_variance + squares)

    of_prior = heavy_tailed(before.loading**2)
    precision = jnp.sum(per_state * sensitivity[:, :, None] ** 2, axis=-1) + of_prior

    step = (jax.grad(log_likelihood)(before.loading) - of_prior * before.loading) / precision
    loading = before.loading + jnp.clip(step, -0.5, 0.5)
    # Loading jumps from sample to sample. A smooth one would be a small panel's own biology.
    jumps = (loading - loading.ravel()[design.previous]) ** 2 / 2
    sampled = design.share.any(axis=-1)
    squares = sampled * heavy_tailed(jumps) * before.loading_variance * (jumps + 1 / precision)
    return loading, (squares.sum() + _USUAL_LOADING**2) / (sampled.sum() + 1)


def _signal_to_noise(
    model: PathModel, genes: likelihood.Filter, set_point: regulation.SetPoint
) -> Float[Array, " genes"]:
    """The variance that a gene's sources explain, over that of what they leave.

    Stimuli count too, or the power would depend on which of two explanations the chains held.
    """
    seen = genes.gain.precision > 0
    count = jnp.maximum(seen.sum(axis=(0, 1)), 1)
    (factor, _), relaxation = regulation.knockdown(model), genes.transition.relaxation
    held = set_point.held - jnp.sum(seen * sum(set_point), axis=(0, 1)) / count
    forcing = factor * (
        relaxation.forcing(set_point.regulated) + (1 - relaxation.persistence) * held
    )
    signal = kalman.innovations(genes.transition, genes.gain, forcing, 0 * forcing)
    return jnp.sum(genes.gain.precision * signal**2, axis=(0, 1)) / count


def _model_error(
    model: PathModel,
    unknowns: Unknowns,
    genes: likelihood.Filter,
    predicted: Field,
    set_point: regulation.SetPoint,
    signal_to_noise: Float[Array, " genes"],
) -> Float[Array, ""]:
    """The share of a one-step forecast's error variance that is not noise: the genes' own inputs,
    and what their regulators do within the step that the model could not foresee."""
    transition, precision = genes.transition, genes.precision.sum(axis=2)
    without = kalman.gains(transition._replace(input_variance=0 * precision), precision)
    hindsight = _hindsight(model, unknowns, transition.relaxation, predicted, set_point)
    # A sample at rest is no forecast, and counts only if there is nothing else.
    seen = (precision > 0) & ~(model.design.at_rest & model.design.has_courses)
    gained = jnp.sum(seen * hindsight**2 * genes.gain.precision, axis=(0, 1)) / jnp.maximum(
        seen.sum(axis=(0, 1)), 1
    )
    of_noise = genes.gain.precision / without.precision + _NEGLIGIBLE_INPUT * signal_to_noise
    share = 1 - jnp.minimum(of_noise, 1) / (1 + gained)
    return jnp.where(seen, share, 0).sum() / seen.sum()


def _hindsight(
    model: PathModel,
    unknowns: Unknowns,
    relaxation: kalman.Relaxation,
    predicted: Field,
    set_point: regulation.SetPoint,
) -> Field:
    """How far each prediction moves if the regulators' states at the step's end are forecasts too.

    Genes that a hidden cause moves alike can explain each other within a step, but not foresee it.
    """
    activity, within = model.calibration.activity, ~model.design.starts | model.design.at_rest
    delayed, reach = regulation.lagged(model, activity), regulation.lags(model).end

    def improved(forecast: Array, _: None) -> tuple[Array, Field]:
        guessed = delayed + reach * (within * (forecast - activity))[:, None]
        other = regulation.set_point(model, unknowns.edges, regulation.acting_rows(model, guessed))
        shift = (
            regulation.knockdown(model)[0]
            * relaxation.end
            * (other.regulated - set_point.regulated)
        )
        return model.of_regulators(predicted + shift), shift

    return jax.lax.scan(improved, jnp.roll(activity, 1, axis=0), length=_FORECAST_PASSES)[1][-1]
