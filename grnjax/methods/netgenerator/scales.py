"""What the joint search learns from all genes together (empirical Bayes)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from grnjax.methods.netgenerator.refit import Refit, Scales, Setting
from grnjax.methods.netgenerator.submodel import Fitted

USUAL_NOISE = 0.05
SMALLEST_VARIANCE = 0.005**2
PRIOR_STRENGTH = 5.0
# How many residuals' worth of trust a gene puts in the noise of the others.
SHARED_NOISE = 10.0
# Half-lives of transcripts differ by a factor of about two either way. This spread counts for as
# much as that of two genes in the data.
USUAL_SPREAD, USUAL_GENES = 0.7, 2.0


def first_scales(fitted: Fitted, setting: Setting) -> Scales:
    """From the heuristic's sub-models."""
    count = setting.problem.measured.counts
    freedom = jnp.sum(count > 0, axis=(0, 1)) - fitted.model.connected.sum(axis=1) - 1
    variance = _noise(fitted.error * count.sum(axis=(0, 1)), jnp.maximum(freedom, 1), setting)
    return Scales(
        variance,
        fitted.model.log_time.mean(),
        jnp.full((), USUAL_SPREAD, float),
        _prior_strength(variance, setting),
    )


def learnt_scales(fit: Refit, setting: Setting, scales: Scales) -> Scales:
    """From a refit under `scales`."""
    genes, count = len(fit.deviation), setting.problem.measured.counts
    leverage = jnp.sum(fit.jacobian @ fit.covariance * fit.jacobian, axis=1).reshape(count.shape)
    freedom = jnp.sum((count > 0) - leverage, axis=(0, 1))
    squares = scales.variance * jnp.sum(fit.residuals.reshape(count.shape) ** 2, axis=(0, 1))
    variance = _noise(squares, freedom, setting)
    centre, doubt = fit.model.log_time.mean(), jnp.diag(fit.covariance).reshape(genes, -1)[:, 0]
    scatter = jnp.sum((fit.model.log_time - centre) ** 2 + doubt) + USUAL_GENES * USUAL_SPREAD**2
    return Scales(
        variance,
        centre,
        jnp.sqrt(scatter / (genes - 1 + USUAL_GENES)),
        _prior_strength(variance, setting),
    )


def _noise(squares: Array, freedom: Array, setting: Setting) -> Array:
    """Each gene's residual variance, drawn towards the others' and never below its replicates'."""
    measured = setting.problem.measured
    replicated = measured.replicate_variance > 0
    unit = jnp.where(replicated, measured.replicate_variance, USUAL_NOISE**2)
    squares /= unit
    informative = jnp.abs(setting.courses).max(axis=(0, 1)) > 0

    def shrink(_: Array, ratio: Array) -> Array:
        # Weighted so that a gene which is all noise does not raise the level for the rest.
        weight = informative / ratio
        shared = (weight @ squares + 1e-9) / (weight @ freedom + 1e-9)
        return (squares + SHARED_NOISE * shared) / (freedom + SHARED_NOISE)

    learnt = unit * jnp.maximum(jax.lax.fori_loop(0, 5, shrink, jnp.ones_like(unit)), replicated)
    given = setting.problem.rules.allowed_error * _replicates(setting)
    return jnp.maximum(jnp.where(setting.problem.learn_noise, learnt, given), SMALLEST_VARIANCE)


def _replicates(setting: Setting) -> Array:
    count = setting.problem.measured.counts
    return count.sum(axis=(0, 1)) / jnp.maximum(jnp.sum(count > 0, axis=(0, 1)), 1)


def _prior_strength(variance: Array, setting: Setting) -> Array:
    measurements = setting.problem.measured.counts.sum(axis=(0, 1))
    given = setting.problem.rules.prior_weight * measurements / (2 * variance)
    return jnp.where(setting.problem.learn_prior_weight, PRIOR_STRENGTH, given)
