"""From the regulators' activities and the stimuli to the set point that each gene relaxes to."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from grnjax.methods.path.design import Field, PathModel
from grnjax.methods.path.unknowns import Activity, Edges, Response
from grnjax.models.hill import hill_of_log
from grnjax.models.kalman import Relaxation
from grnjax.models.link import Link

Lagged = Float[Array, "nodes delays lanes regulators"]
Rows = Float[Array, "regulators*delays points"]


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


def log_acting(model: PathModel, delayed: Lagged) -> Lagged:
    """The logarithm of the concentration that targets feel, in the regulator's typical level."""
    design, scale = model.design, model.calibration.scale
    knee, unit = scale.knee[design.regulators], scale.unit[design.regulators]
    link, left = Link(knee), jnp.log(jnp.maximum(design.activity_left, 1e-30))
    # Node by node, or a CPU's compiler folds this into the next transposition, unvectorised.
    return jax.lax.map(lambda node: link.log_inverse(unit * node[0]) + node[1], (delayed, left))


def as_rows(delayed: Lagged) -> Rows:
    return delayed.transpose(3, 1, 0, 2).reshape(-1, delayed.shape[0] * delayed.shape[2])


def acting_rows(model: PathModel, activity: Activity) -> Rows:
    return as_rows(log_acting(model, lagged(model, activity)))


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
    return hill_of_log(_taken(acting, slot.row), slot.log_threshold, slot.hill)


def summed_by_row(
    values: Float[Array, "genes points"], row: Int[Array, " genes"], rows: int
) -> Rows:
    """A GPU would add scattered values in any order, and a seed would no longer fix the draws."""
    return jax.lax.platform_dependent(
        cpu=lambda: jax.ops.segment_sum(values, row, rows),
        default=lambda: summed_by_product(values, row, rows),
    )


def summed_by_product(
    values: Float[Array, "genes points"], row: Int[Array, " genes"], rows: int
) -> Rows:
    return jnp.matmul(jax.nn.one_hot(row, rows, dtype=values.dtype).T, values, precision="highest")


@jax.custom_vjp
def _taken(table: Rows, row: Int[Array, " genes"]) -> Float[Array, "genes points"]:
    return table[row]


_taken.defvjp(
    lambda table, row: (table[row], (table[:, :0], row)),
    lambda kept, slopes: (summed_by_row(slopes, kept[1], len(kept[0])), None),
)


def set_point(model: PathModel, edges: Edges, activity: Activity) -> SetPoint:
    return set_point_after_delays(model, edges, lagged(model, activity))


def set_point_after_delays(model: PathModel, edges: Edges, delayed: Lagged) -> SetPoint:
    acting = as_rows(log_acting(model, delayed))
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
