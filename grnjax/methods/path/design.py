"""The latent-path model's constants: the data on their grid, prior knowledge, and calibration.

Experiments lie end to end in lanes of one length. A node stands for the step that ends at it, and
that step is as good as endless where an experiment starts. Levels are in units of each gene's peak.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int
from numpyro.distributions import Distribution

from grnjax.models.link import Link
from grnjax.models.observation import Observation

Field = Float[Array, "nodes lanes genes"]
Measurements = Float[Array, "nodes lanes replicates genes"]
Activity = Float[Array, "nodes lanes regulators"]
Rows = Float[Array, "regulators*delays points"]
ENDLESS = 1e30
"""An infinite step would make NaN of a product with zero."""


class Design(NamedTuple):
    gap: Float[Array, "nodes lanes 1"]
    real: Bool[Array, "nodes lanes 1"]
    """False where a lane is padded."""
    at_rest: Bool[Array, "nodes lanes 1"]
    """For samples without a time."""
    doses: Float[Array, "nodes lanes stimuli"]
    synthesis_left: Field
    activity_left: Float[Array, "nodes lanes regulators"]
    values: Measurements
    share: Measurements
    """1 for a measurement, less for one that experiments share, and 0 where there is none."""
    previous: Int[Array, "nodes lanes replicates"]
    """The flat index of the sample before, by experiment and time."""
    batch: Float[Array, "nodes lanes replicates contrasts"]
    depth: Float[Array, "nodes lanes replicates 1"]
    rough_level: Field
    """The data, smoothed. Noise that grows with the level reads it here, so that it does not
    depend on the path, which the filter integrates out."""
    peak: Float[Array, " genes"]
    """In the data's units."""
    regulators: Int[Array, " regulators"]
    delays: Float[Array, " delays"]
    log_decay_range: Float[Array, "2 genes"]
    known_log_decay: Float[Array, " genes"]
    """NaN where no half-life was given."""
    pairwise_doubt: Float[Array, "genes sources"]
    """What an edge costs at a serious model error. It is least for genes that go together."""
    regulon_support: Float[Array, "genes sources"]
    """The log odds that an edge gains if its target moves like the regulator's known ones."""
    felt_noise: Float[Array, ""]
    """The share of a measurement's distance from the path that the gene's targets feel."""
    is_gene: Bool[Array, " genes"]
    """False for padding."""

    @property
    def starts(self) -> Bool[Array, "nodes lanes 1"]:
        return self.gap > ENDLESS / 2

    @property
    def has_courses(self) -> Bool[Array, ""]:
        return (self.real & ~self.at_rest).any()


class Knowledge(NamedTuple):
    """By target and source, the regulators coming before the stimuli."""

    allowed: Bool[Array, "genes sources"]
    required: Bool[Array, "genes sources"]
    informed: Bool[Array, "genes sources"]
    """These edges have the odds and the sign share below, in place of the learned ones."""
    log_odds: Float[Array, "genes sources"]
    positive_share: Float[Array, "genes sources"]
    usual_log_odds: Float[Array, " sources"]
    """Before anything is known."""
    evidence: Int[Array, "genes sources"]
    """Which trust applies to an edge, from 1; 0 for none."""
    flexible: Int[Array, "2 edges"]
    """The edges that have one."""

    @property
    def expected_log_odds(self) -> Float[Array, ""]:
        """Of an edge from a regulator."""
        return self.usual_log_odds[0]


class Scale(NamedTuple):
    """All that depends on whether genes relax on the linear or the logarithmic scale."""

    typical: Float[Array, " genes"]
    knee: Float[Array, " genes"]
    """In typical levels."""
    unit: Float[Array, " genes"]
    """The working unit of a gene's state, on the link's scale."""
    threshold_range: Float[Array, "2 regulators"]
    """As states."""
    steepness: Float[Array, " regulators"]
    """Multiplies Hill coefficients, so that they suit the regulator's range."""
    most_relative: Float[Array, ""]
    """The largest share of a gene's noise that can be multiplicative."""


class Calibration(NamedTuple):
    """What warm-up learns from all chains together, and then holds fixed."""

    scale: Scale
    path: Field
    path_variance: Field
    activity: Activity
    acting: Rows
    """What targets read: the logarithm of each activity's concentration, after each delay."""
    loading: Float[Array, "nodes lanes replicates"]
    """The logarithm of the factor by which a whole sample is too high."""
    loading_variance: Float[Array, ""]
    measurement_weight: Measurements
    """Multiplies a measurement's precision. Below 1 for an outlier."""
    volatility: Float[Array, "nodes lanes 1"]
    """Multiplies the variance that every gene's own input gains in a step."""
    model_error: Float[Array, ""]
    """0 if noise accounts for all that the network leaves, about 1 if unmeasured causes do."""

    misfit: Float[Array, " genes"]
    """No gene follows a sum of Hill functions exactly, and what it misses grows with the signal.
    Taken as evidence, that would add false edges, and trap the chains in them."""

    @property
    def power(self) -> Float[Array, " genes"]:
        """Of each gene's likelihood."""
        return 1 / (1 + self.model_error / 3 + self.misfit)


class PathModel(eqx.Module):
    design: Design
    knowledge: Knowledge
    calibration: Calibration
    priors: dict[str, Distribution]
    observation: Observation = eqx.field(static=True)
    slots: int = eqx.field(static=True)
    batches_multiply: bool = eqx.field(static=True)
    fixed_signs: bool = eqx.field(static=True)
    """Whether any edge must be there with a given sign."""
    has_evidence: bool = eqx.field(static=True)
    """Whether any edge has a flexible prior."""
    signed_stimuli: bool = eqx.field(static=True)
    """Whether prior knowledge gives a sign to any stimulus's edge."""

    @property
    def regulator_count(self) -> int:
        return len(self.design.regulators)

    @property
    def link(self) -> Link:
        return Link(self.calibration.scale.knee)

    def narrowed(self, values: Any) -> Array:
        """In the design's precision, which is that of all arrays along the paths."""
        return jnp.asarray(values, self.design.values.dtype)

    def of_regulators(self, by_gene: Array) -> Array:
        everyone = self.regulator_count == by_gene.shape[-1]
        return by_gene if everyone else by_gene[..., self.design.regulators]

    def state_of(self, level: Array) -> Array:
        scale = self.calibration.scale
        return self.link.forward(level / scale.typical) / scale.unit

    def level_of(self, state: Array) -> Array:
        scale = self.calibration.scale
        return self.link.inverse(state * scale.unit) * scale.typical

    def slope_at(self, level: Array) -> Array:
        """d state / d level"""
        scale = self.calibration.scale
        return self.link.slope(level / scale.typical) / (scale.typical * scale.unit)
