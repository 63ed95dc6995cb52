"""From the regulators' activities and the stimuli to the set point that each gene relaxes to."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from grnjax.methods.path.design import Activity, Field, PathModel, Rows
from grnjax.methods.path.unknowns import Edges, Response
from grnjax.models.hill import hill_of_log
from grnjax.models.kalman import Relaxation
from grnjax.models.link import Link

Lagged = Float[Array, "nodes delays lanes regulators"]


class SetPoint(NamedTuple):
    regulated: Field
    """At the nodes, and straight between them."""
    held: Field
    """Throughout the step."""


class Readers(NamedTuple):
    """Hill functions, each of one of the `Rows`."""

    row: Int[Array, "*slots genes"]
    log_threshold: Float[Array, "*slots genes 1"]
    hill: Float[Array, "*slots genes 1"]


def lags(model: PathModel) -> Relaxation:
    return Relaxation.over(model.design.gap[:, None] / model.design.delays[:, None, None])


def lagged(model: PathModel, activity: Activity) -> Lagged:
    """Each regulator's activity after each first-order delay, which starts caught up."""
    lag = lags(model)
    return lag.follow(lag.forcing(activity[:, None]))


def acting_rows(model: PathModel, delayed: Lagged) -> Rows:
    """The logarithm of the concentration that targets feel, in the regulator's typical level."""
    design, scale = model.design, model.calibration.scale
    knee, unit = scale.knee[design.regulators], scale.unit[design.regulators]
    left = jnp.log(jnp.maximum(design.activity_left, 1e-30))
    logs = Link(knee).log_inverse(unit * delayed) + left[:, None]
    # Or a CPU's compiler folds the logarithms into the transposition, unvectorised.
    logs = jax.lax.optimization_barrier(logs)
    return logs.transpose(3, 1, 0, 2).reshape(-1, design.gap.size)


def as_field(model: PathModel, rows: Float[Array, "*slots genes points"]) -> Array:
    """[..., nodes, lanes, genes]"""
    return rows.swapaxes(-1, -2).reshape(*rows.shape[:-2], *model.design.gap.shape[:2], -1)


def hill_parameters(
    model: PathModel, regulator: Int[Array, "*edges"], response: Response
) -> tuple[Float[Array, "*edges"], Float[Array, "*edges"]]:
    """The threshold, in the regulator's typical level, and the Hill coefficient."""
    scale, gene = model.calibration.scale, model.design.regulators[regulator]
    low, high = jnp.sqrt(scale.threshold_range)[:, regulator]
    state = (low + (high - low) * jax.nn.sigmoid(response.threshold_log_odds)) ** 2
    threshold = Link(scale.knee[gene]).inverse(state * scale.unit[gene])
    return threshold, jnp.exp(response.log_hill) * scale.steepness[regulator]


def readers_of(
    model: PathModel, regulator: Int[Array, "genes slots"], response: Response
) -> Readers:
    threshold, hill = hill_parameters(model, regulator.T, jax.tree.map(jnp.transpose, response))
    delays = len(model.design.delays)
    row = jnp.maximum(regulator, 0) * delays + jnp.clip(response.delay, 0, delays - 1)
    return Readers(row.T, *(model.narrowed(each)[..., None] for each in (jnp.log(threshold), hill)))


def occupancy(acting: Rows, slot: Readers) -> Float[Array, "genes points"]:
    """Callers loop over the slots: taken all at once, they compile to far slower code on a CPU."""
    return hill_of_log(acting[slot.row], slot.log_threshold, slot.hill)


def set_point(model: PathModel, edges: Edges, acting: Rows) -> SetPoint:
    regulated, _ = jax.lax.scan(
        lambda total, slot: (total + slot[1] * occupancy(acting, slot[0]), None),
        jnp.zeros((len(edges.weight), acting.shape[1]), acting.dtype),
        (
            readers_of(model, edges.regulator, edges.response),
            model.narrowed(edges.weight.T)[..., None],
        ),
    )
    stimulated = jnp.matmul(
        model.design.doses, model.narrowed(edges.stimulus_weight).T, precision="highest"
    )
    return SetPoint(as_field(model, regulated), stimulated + model.narrowed(edges.intercept))


def knockdown(model: PathModel) -> tuple[Field, Field]:
    """The factor on each set point, and what is added to it."""
    factor, shift = model.link.knockdown(model.design.synthesis_left)
    return factor, shift / model.calibration.scale.unit


def forcing(model: PathModel, relaxation: Relaxation, set_point: SetPoint) -> Field:
    """What the set point adds to the state in each step."""
    factor, shift = knockdown(model)
    held = (1 - relaxation.persistence) * (factor * set_point.held + shift)
    return factor * relaxation.forcing(set_point.regulated) + held
