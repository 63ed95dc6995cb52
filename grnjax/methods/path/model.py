"""The latent-path model's constants and unknowns, all in working units.

Between nodes, a gene relaxes at its decay rate towards a level that its regulators and the stimuli
set, and is shaken by process noise. At each node it is measured, perhaps, and has an *activity*:
its level plus a little noise of its own. Targets read the activity. Given all activities the
genes are therefore independent and linear, and a Kalman filter integrates each one's path out.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, Bool, Float, Int

from grnjax.models.hill import hill_of_log

Field = Float[Array, "nodes experiments genes"]

# The columns of `Unknowns.traits`; batch contrasts follow them.
LOG_DECAY, LOG_PROCESS, LOG_NOISE, RELATIVE_ODDS, POOLED_TRAITS = range(5)
TRAIT_CENTRE = np.array([np.log(0.5), 2 * np.log(0.04), 2 * np.log(0.06), 0.0])
TRAIT_CENTRE_SD = np.array([1.0, 2.0, 2.0, 2.0])
TRAIT_SPREAD = np.array([0.4, 0.8, 0.8, 1.0])
BATCH_SD = 0.3
INTERCEPT_SD = 2.0
WEIGHT_SD = 0.4
INITIAL_MEAN, INITIAL_SD = 0.5, 1.0
_FAINTEST = 1e-3


class Design(NamedTuple):
    """By node and experiment; a node also stands for the step that ends at it."""

    gap: Float[np.ndarray, "nodes experiments"]
    real: Bool[np.ndarray, "nodes experiments"]
    """False where a shorter experiment is padded."""
    doses: Float[np.ndarray, "nodes experiments stimuli"]
    filters: Float[np.ndarray, "nodes experiments delays nodes"]
    counts: Float[np.ndarray, "nodes experiments batches genes"]
    means: Float[np.ndarray, "nodes experiments batches genes"]
    scatter: Float[np.ndarray, "nodes experiments batches genes"]
    synthesis_left: Float[np.ndarray, "1 experiments genes"]
    activity_left: Float[np.ndarray, "1 experiments regulators"]
    loudness: Float[np.ndarray, "nodes experiments genes"]
    """The square of the smoothed level over the gene's typical one. Noise can grow with it."""
    guess: Float[np.ndarray, "nodes experiments genes"]
    """The data, interpolated. It starts and tunes the sampler."""


class Knowledge(NamedTuple):
    """By target and source, the regulators coming before the stimuli."""

    allowed: Bool[np.ndarray, "genes sources"]
    required: Bool[np.ndarray, "genes sources"]
    informed: Bool[np.ndarray, "genes sources"]
    """These edges have odds of their own, in place of their source's."""
    log_odds: Float[np.ndarray, "genes sources"]
    positive_share: Float[np.ndarray, "genes sources"]


class PathModel(eqx.Module):
    design: Design
    knowledge: Knowledge
    regulators: Int[np.ndarray, " regulators"]
    threshold_range: Float[np.ndarray, "2 regulators"]
    typical_level: Float[np.ndarray, " genes"]
    activity_noise: Float[np.ndarray, " genes"]
    batch_contrasts: Float[np.ndarray, "batches contrasts"]
    expected_log_odds: Float[np.ndarray, " 2"]
    """Of an edge from a regulator, and from a stimulus."""
    slots: int = eqx.field(static=True)
    batches_multiply: bool = eqx.field(static=True)

    def narrowed(self, values: Array | np.ndarray) -> Array:
        """In the precision of the design, which is that of every `Field`."""
        return jnp.asarray(values, self.design.guess.dtype)

    def in_single_precision(self) -> "PathModel":
        """Rounding then is still far below any noise. Parameters and long sums stay double."""
        design = jax.tree.map(
            lambda each: each.astype(np.float32) if each.dtype == float else each, self.design
        )
        return replace(self, design=design)


class Wiring(NamedTuple):
    """Weights are gains: what they add to the level that their target relaxes to."""

    regulator: Int[Array, "*genes slots"]
    """Filled slots come first; -1 is empty."""
    gain: Float[Array, "*genes slots"]
    shape: Float[Array, "*genes slots 2"]
    """Standard normal scores of the threshold and the Hill coefficient."""
    delay: Int[Array, "*genes slots"]
    stimulus_gain: Float[Array, "*genes stimuli"]
    """Exactly zero where a stimulus does not act."""
    intercept: Float[Array, "*genes"]
    """The level that the gene relaxes to without regulators or stimuli."""


class Pooled(NamedTuple):
    """What the genes share. Pairs are for regulators, then stimuli."""

    trait_centre: Float[Array, " 4"]
    trait_spread: Float[Array, " 4"]
    gain_sd: Float[Array, " 2"]
    hub_prior: Float[Array, "2 2"]
    """The logarithms of the mean odds, and of the Beta prior's first shape."""
    source_log_odds: Float[Array, " sources"]
    delay_log_share: Float[Array, " delays"]


class Unknowns(NamedTuple):
    activity: Field
    wiring: Wiring
    traits: Float[Array, "genes traits"]
    pooled: Pooled


class Readers(NamedTuple):
    """Hill functions, each of one row of `log_acting`."""

    row: Int[Array, "*slots"]
    log_threshold: Float[Array, "*slots"]
    coefficient: Float[Array, "*slots"]


def hill_shape(
    model: PathModel, regulator: Int[Array, "*slots"], shape: Float[Array, "*slots 2"]
) -> tuple[Float[Array, "*slots"], Float[Array, "*slots"]]:
    """Thresholds are spread over the regulator's range, and Hill coefficients lie around 2.5."""
    low, high = jnp.sqrt(model.threshold_range)[:, regulator]
    return (low + (high - low) * ndtr(shape[..., 0])) ** 2, 1 + 1.5 * jnp.exp(0.7 * shape[..., 1])


def log_acting(model: PathModel, activity: Field) -> Float[Array, "regulators*delays steps"]:
    """What the targets of each regulator feel during each step, the experiments end to end."""
    if len(model.regulators) < activity.shape[-1]:
        activity = activity[..., model.regulators]
    active = activity * model.design.activity_left
    delayed = jnp.einsum("sedn,ner->rdes", model.design.filters, active, precision="highest")
    delayed = delayed.reshape(-1, model.design.gap.size)
    return jnp.log(jnp.maximum(delayed, 0) ** 2 + _FAINTEST**2) / 2


def readers_of(model: PathModel, regulator: Array, shape: Array, delay: Array) -> Readers:
    threshold, coefficient = hill_shape(model, regulator, shape)
    row = jnp.maximum(regulator, 0) * model.design.filters.shape[2] + delay
    return Readers(row, model.narrowed(jnp.log(threshold)), model.narrowed(coefficient))


def goal_function(model: PathModel, wiring: Wiring) -> Callable[[Field], Field]:
    """From the activities to the level that each gene relaxes to during each step."""
    row, log_threshold, coefficient = readers_of(
        model, wiring.regulator, wiring.shape, wiring.delay
    )
    gain, stimulus_gain = model.narrowed(wiring.gain), model.narrowed(wiring.stimulus_gain)
    stimulated = jnp.matmul(model.design.doses, stimulus_gain.T, precision="highest")
    unregulated = model.narrowed(wiring.intercept) + stimulated

    def goal(activity: Field) -> Field:
        acting = log_acting(model, activity)[row]
        bound = hill_of_log(acting, log_threshold[..., None], coefficient[..., None])
        regulated = jnp.einsum("gs,gsn->gn", gain, bound, precision="highest")
        return unregulated + regulated.reshape(unregulated.shape[::-1]).T

    return goal


def basal_level(wiring: Wiring) -> Float[Array, "*genes"]:
    """s / γ: what is left with every activator off and every inhibitor on. Never negative."""
    return wiring.intercept + jnp.minimum(wiring.gain, 0).sum(axis=-1)


def trait_log_prior(traits: Float[Array, "genes traits"], pooled: Pooled) -> Float[Array, " genes"]:
    scores = (traits[:, :POOLED_TRAITS] - pooled.trait_centre) / pooled.trait_spread
    return -(jnp.sum(scores**2, 1) + jnp.sum((traits[:, POOLED_TRAITS:] / BATCH_SD) ** 2, 1)) / 2


def relative_share(traits: Float[Array, "*genes traits"]) -> Float[Array, "*genes"]:
    """The share of a gene's noise, at its typical level, that grows with the level."""
    return 0.999 * jax.nn.sigmoid(traits[..., RELATIVE_ODDS])
