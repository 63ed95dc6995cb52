"""Refits the assembled system to the measured points, and scores its structure.

The score is the Laplace approximation of the log posterior probability of the structure.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.netgenerator import problem as limits
from grnjax.methods.netgenerator import system
from grnjax.methods.netgenerator.marquardt import Parameters, descend
from grnjax.methods.netgenerator.problem import Courses, Layout, Measurements, Model, Problem, Rules

# Every course is scaled to reach 1, so gains are of order one, and a tiny one is no regulation.
GAIN_SD = 1.0
NEGLIGIBLE_GAIN = 0.3
EXPECTED_CONNECTIONS = 2.0
# The log odds against each further lag in a chain.
ORDER_PENALTY = 3.0
_SIGMOID_SD = (1.0, 1.5)
# Of the Jacobian at a time. More would outgrow a CPU's cache.
_MOST_COLUMNS = 40


class Scales(NamedTuple):
    """What is learnt from all genes together."""

    variance: Float[Array, " genes"]
    """Of one measurement about the model."""
    log_time_mean: Float[Array, ""]
    log_time_sd: Float[Array, ""]
    prior_strength: Float[Array, " genes"]
    """The log odds against contradicting a flexible edge of strength 1."""


class Setting(NamedTuple):
    """One data set, and for each gene the sources among which the joint search chooses."""

    problem: Problem
    courses: Courses
    pool: Int[Array, "genes pool"]

    def pooled(self, matrix: Array) -> Array:
        return jnp.take_along_axis(matrix, self.pool, axis=1)

    def spread(self, pooled: Array) -> Array:
        place = self.pool[..., None] == jnp.arange(self.problem.rules.allowed.shape[1])
        return jnp.sum(place * pooled[..., None], axis=1).astype(pooled.dtype)

    @property
    def rules(self) -> Rules:
        return Rules(
            *(self.pooled(each) if each.ndim == 2 else each for each in self.problem.rules)
        )


class Refit(NamedTuple):
    """A gene's parameters are its log time, any of its sigmoid, and its pool's gains."""

    model: Model
    score: Float[Array, ""]
    converged: Bool[Array, ""]
    residuals: Float[Array, " rows"]
    jacobian: Float[Array, "rows genes*parameters"]
    deviation: Float[Array, "genes parameters"]
    """From the prior's mean."""
    covariance: Float[Array, "genes*parameters genes*parameters"]
    """Zero for absent connections."""


def misfit(levels: Courses, courses: Courses, measured: Measurements) -> tuple[Array, Array]:
    """Independent residuals at the measured points, and the shift of the rest level they imply.

    Centring puts the noise of the first sample into every later one; this takes it out again.
    """
    gap = jnp.take_along_axis(levels - courses, measured.node[..., None], axis=0)
    total = measured.counts.sum(axis=0)
    mean = jnp.sum(measured.counts * gap, axis=0) / jnp.maximum(total, 1e-12)
    trust = measured.start_count / (measured.start_count + total)
    return jnp.sqrt(measured.counts) * (gap - (1 - jnp.sqrt(trust)) * mean), (trust - 1) * mean


def residuals_of(model: Model, setting: Setting, scales: Scales, stages: int) -> Array:
    levels = system.simulate(model, setting.problem.grid, setting.courses, stages)[:, 0]
    gaps, _ = misfit(levels, setting.courses, setting.problem.measured)
    return (gaps / jnp.sqrt(scales.variance)).ravel()


def edge_log_odds(
    rules: Rules, odds: Array, strength: Array, gain: Array, variance: Array
) -> Array:
    """The prior log odds of connections with these estimated gains, against their absence."""
    size = gain**2 + variance
    present = jnp.ones(gain.shape, bool)
    distance = limits.disagreement(rules, present, gain) - limits.disagreement(
        rules, ~present, gain
    )
    return odds + jnp.log(size / (size + NEGLIGIBLE_GAIN**2)) - strength * distance


def base_log_odds(rules: Rules) -> Float[Array, " genes"]:
    """Of a connection about which nothing is known."""
    share = jnp.minimum(EXPECTED_CONNECTIONS / jnp.maximum(rules.allowed.sum(axis=1), 1), 0.5)
    return jax.scipy.special.logit(share)


def refit(start: Model, setting: Setting, scales: Scales, layout: Layout) -> Refit:
    """Fits the structure of `start` within the bounds, through stable systems only."""
    genes, extra = start.sigmoid.shape
    connected = setting.pooled(start.connected)

    def packed(log_time: object, sigmoid: object, gain: object) -> Array:
        blocks = (
            jnp.broadcast_to(jnp.asarray(log_time)[..., None], (genes, 1)),
            jnp.broadcast_to(jnp.asarray(sigmoid)[..., :extra], (genes, extra)),
            jnp.broadcast_to(jnp.asarray(gain), connected.shape),
        )
        return jnp.concatenate(blocks, axis=1).ravel()

    def unpacked(point: Array) -> Model:
        rows = point.reshape(genes, -1)
        gain = setting.spread(rows[:, 1 + extra :])
        return start._replace(log_time=rows[:, 0], sigmoid=rows[:, 1 : 1 + extra], gain=gain)

    active = packed(True, (True, True), connected)
    mean = packed(scales.log_time_mean, limits.SIGMOID_USUAL, 0.0)
    precision = packed(scales.log_time_sd, _SIGMOID_SD, GAIN_SD) ** -2
    quickest, slowest = limits.log_time_range(setting.problem.grid)
    lowest, highest = limits.gain_range(setting.rules)
    low = packed(quickest, limits.SIGMOID_LOW, lowest)
    high = packed(slowest, limits.SIGMOID_HIGH, highest)

    parameters = Parameters(active, low, high, mean, precision)

    def within_bounds(model: Model) -> Array:
        return parameters.clip(packed(model.log_time, model.sigmoid, setting.pooled(model.gain)))

    (point, value, residuals, jacobian), converged = descend(
        lambda at: residuals_of(unpacked(at), setting, scales, layout.stages),
        lambda at: system.is_stable(unpacked(at), layout.stages),
        within_bounds(system.stabilised(unpacked(within_bounds(start)), layout.stages)),
        parameters,
        rows=setting.problem.measured.counts.size,
        chunk=min(genes * (4 + extra), len(active), _MOST_COLUMNS),
    )
    factor = parameters.curvature(jacobian, active, 0.0)
    covariance = jax.scipy.linalg.cho_solve(factor, jnp.diag(active.astype(float)))
    occam = jnp.log(precision).sum() / 2 - jnp.log(jnp.diag(factor[0])).sum()
    model = unpacked(point)
    edges = edge_log_odds(
        setting.rules,
        base_log_odds(setting.problem.rules)[:, None],
        scales.prior_strength[:, None],
        setting.pooled(model.gain),
        jnp.diag(covariance).reshape(genes, -1)[:, 1 + extra :],
    )
    structure = jnp.sum(jnp.where(connected, edges, 0)) - ORDER_PENALTY * jnp.sum(model.order - 1)
    deviation = (point - mean).reshape(genes, -1)
    score = occam - value + structure
    return Refit(model, score, converged, residuals, jacobian, deviation, covariance)
