"""The slope-matching posterior, as a density over one unconstrained vector."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.slope.splines import Splines
from grnjax.models.hill import hill_of_log
from grnjax.models.priors import cusp_free, gamma_log_density, lq_penalty

_SMALLEST_LEVEL = 1e-30


class Parameters(NamedTuple):
    synthesis: Float[Array, " genes"]
    decay: Float[Array, " genes"]
    weight: Float[Array, "genes slots"]
    """The slots are the regulators, then the stimuli."""
    threshold: Float[Array, " regulators"]
    hill: Float[Array, ""]


class Curves(NamedTuple):
    """All that depends on λ alone, so that it is computed once per λ and not per gradient."""

    levels: Float[Array, "genes points"]
    slopes: Float[Array, "genes points"]
    log_acting: Float[Array, "regulators points"]
    log_likelihood: Float[Array, ""]
    log_prior: Float[Array, ""]
    log_jacobian: Float[Array, ""]


class Evaluation(NamedTuple):
    parameters: Parameters
    log_posterior: Float[Array, ""]
    """Of the parameters and λ themselves, up to a constant."""
    log_jacobian: Float[Array, ""]
    slope_squares: Float[Array, " genes"]


class EdgePriors(NamedTuple):
    """One entry per candidate edge."""

    target: Int[np.ndarray, " edges"]
    slot: Int[np.ndarray, " edges"]
    positive_scale: Float[np.ndarray, " edges"]
    negative_scale: Float[np.ndarray, " edges"]
    fixed_sign: Int[np.ndarray, " edges"] | None


class SlopeModel(eqx.Module):
    """ω is laid out as synthesis, decay, edge weights, thresholds, Hill coefficient."""

    splines: Splines
    regulators: Int[np.ndarray, " regulators"]
    doses: Float[np.ndarray, "stimuli points"]
    synthesis_left: Float[np.ndarray, "genes points"]
    activity_left: Float[np.ndarray, "regulators points"]
    point_weight: Float[np.ndarray, "genes points"]
    """How many observations each grid point counts as."""
    data_variance: Float[np.ndarray, ""] | None
    slope_variance: Float[np.ndarray, " genes"]
    """σ2², or the least that it can be if it is learned."""
    edges: EdgePriors
    gamma_priors: dict[str, Float[np.ndarray, " 2 *each"]]
    smoothing_prior: Float[np.ndarray, " 2"]
    decay_width: Float[np.ndarray, " genes"]
    """Roughly the sd of a decay rate, given all else."""
    q: float = eqx.field(static=True)
    learns_slope_variance: bool = eqx.field(static=True)
    reparameterize: bool = eqx.field(static=True)

    @property
    def sizes(self) -> tuple[int, ...]:
        genes = len(self.decay_width)
        return genes, genes, len(self.edges.target), len(self.regulators), 1

    def split(self, omega: Float[Array, " omega"]) -> list[Array]:
        return jnp.split(omega, np.cumsum(self.sizes[:-1]))

    def log_density(self, position: Float[Array, " omega+1"]) -> Float[Array, ""]:
        """Of ω followed by logit λ, with the Jacobian."""
        return self.log_density_given(self.curves(position[-1]), position[:-1])

    def log_density_given(self, curves: Curves, omega: Float[Array, " omega"]) -> Float[Array, ""]:
        evaluation = self.evaluate(curves, omega)
        return evaluation.log_posterior + evaluation.log_jacobian

    def curves(self, log_odds: Float[Array, ""]) -> Curves:
        levels, slopes = self.splines.curves(log_odds)
        acting = jnp.maximum(levels[self.regulators] * self.activity_left, _SMALLEST_LEVEL)
        if self.data_variance is None:
            fit = self.splines.evidence(log_odds).sum()
        else:
            fit = -self.splines.misfit(log_odds).sum() / (2 * self.data_variance)
        logs = jax.nn.log_sigmoid(jnp.stack([log_odds, -log_odds]))
        prior = jnp.sum((self.smoothing_prior - 1) * logs)
        return Curves(levels, slopes, jnp.log(acting), fit, prior, logs.sum())

    def occupancy(self, curves: Curves, threshold: Array, hill: Array) -> Float[Array, "slots p"]:
        """What each slot's weight multiplies, up to the constant of an inhibitor."""
        bound = hill_of_log(curves.log_acting, jnp.log(threshold)[:, None], hill)
        return jnp.concatenate([bound, self.doses])

    def evaluate(self, curves: Curves, omega: Float[Array, " omega"]) -> Evaluation:
        free_synthesis, free_decay, free_weight, log_threshold, log_hill = self.split(omega)
        synthesis, synthesis_jacobian = self.positive(free_synthesis)
        edge_weight, weight_jacobian = self.edge_weights(free_weight)
        threshold, hill = jnp.exp(log_threshold), jnp.exp(log_hill[0])
        regulators = len(self.regulators)
        weight = jnp.zeros((len(synthesis), regulators + len(self.doses)))
        weight = weight.at[self.edges.target, self.edges.slot].set(edge_weight, unique_indices=True)

        unrepressed = synthesis + jnp.maximum(-weight[:, :regulators], 0).sum(axis=1)
        regulated = jnp.matmul(weight, self.occupancy(curves, threshold, hill), precision="highest")
        to_remove = self.synthesis_left * (unrepressed[:, None] + regulated) - curves.slopes
        decay, decay_jacobian = self._decay(free_decay, to_remove, curves.levels)
        squares = jnp.sum(self.point_weight * (to_remove - decay[:, None] * curves.levels) ** 2, 1)

        parameters = Parameters(synthesis, decay, weight, threshold, hill)
        log_prior = sum(
            gamma_log_density(getattr(parameters, name), shape, rate).sum()
            for name, (shape, rate) in self.gamma_priors.items()
        ) - jnp.sum(lq_penalty(edge_weight, self.q, self._scale(edge_weight > 0)))
        jacobians = (synthesis_jacobian, decay_jacobian, weight_jacobian, log_threshold, log_hill)
        return Evaluation(
            parameters,
            curves.log_likelihood + curves.log_prior + self._slope_fit(squares) + log_prior,
            curves.log_jacobian + sum(part.sum() for part in jacobians),
            squares,
        )

    def positive(self, free: Array) -> tuple[Array, Array]:
        """Softplus leaves the model's linear ridges straight, where a logarithm would bend them."""
        if self.reparameterize:
            return jax.nn.softplus(free), jax.nn.log_sigmoid(free)
        return jnp.exp(free), free

    def edge_weights(self, free: Float[Array, " edges"]) -> tuple[Array, Array]:
        jacobian = jnp.zeros_like(free)
        if (sign := self.edges.fixed_sign) is not None:
            jacobian = jnp.where(sign != 0, jax.nn.log_sigmoid(free), 0)
            free = jnp.where(sign != 0, sign * jax.nn.softplus(free), free)
        if not self.reparameterize:
            return free, jacobian
        weight, stretch = cusp_free(free, self.q, self._scale(free > 0))
        return weight, jacobian + stretch

    def slope_variance_posterior(self, squares: Array) -> tuple[Array, Array]:
        """The shape and scale of a learned σ2², whose prior is flat in its logarithm.

        The spline's own error adds to the misfit, so σ2 cannot collapse on a lucky fit.
        """
        count = jnp.sum(self.point_weight, axis=1)
        return count / 2, (squares + count * self.slope_variance) / 2

    def _slope_fit(self, squares: Array) -> Array:
        if not self.learns_slope_variance:
            return -jnp.sum(squares / (2 * self.slope_variance))
        shape, scale = self.slope_variance_posterior(squares)
        return -jnp.sum(shape * jnp.log(scale))

    def _scale(self, positive: Bool[Array, " edges"]) -> Array:
        return jnp.where(positive, self.edges.positive_scale, self.edges.negative_scale)

    def _decay(self, free: Array, to_remove: Array, levels: Array) -> tuple[Array, Array]:
        """Decay is measured from its least-squares value given all else.

        The data fix the balance of synthesis and decay far better than either, and this takes
        that narrow ridge out of the posterior. The Jacobian stays triangular.
        """
        if not self.reparameterize:
            return self.positive(free)
        weighted = self.point_weight * levels
        best = jnp.sum(weighted * to_remove, 1) / (jnp.sum(weighted * levels, 1) + _SMALLEST_LEVEL)
        decay, jacobian = self.positive(best / self.decay_width + free)
        return decay * self.decay_width, jacobian + jnp.log(self.decay_width)
