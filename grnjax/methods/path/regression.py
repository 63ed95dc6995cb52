"""Exact moves in one gene's regression on a table of columns, with no negative synthesis.

A slot's move lets the other weights give way as a least-squares fit would. Without constraints,
that is the same as integrating them out.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.path.randomness import normal, truncated_normal
from grnjax.models.small_matrices import cholesky, inverse

_FAR = 1e12


class Columns(NamedTuple):
    """Column 0 is the intercept. The prior of a weight is normal, reweighted by its sign."""

    gram: Float[Array, "columns columns"]
    moment: Float[Array, " columns"]
    precision: Float[Array, " columns"]
    regulates: Bool[Array, " columns"]
    positive_share: Float[Array, " columns"]


class Regression(NamedTuple):
    """Slot 0 holds the intercept; an empty slot has column -1 and weight 0."""

    column: Int[Array, " slots"]
    weight: Float[Array, " slots"]
    covariance: Float[Array, "slots slots"]
    """Of the weights that give way; zero elsewhere. One whose sign is fixed does not."""


def regression_of(columns: Columns, column: Array, weight: Array) -> Regression:
    free = (column >= 0) & _gives_way(columns)[column]
    both = free[:, None] & free
    precision = columns.gram[column][:, column] + jnp.diag(columns.precision[column])
    return Regression(
        column, weight, both * inverse(jnp.where(both, precision, jnp.eye(len(free))))
    )


def redraw_slot(
    uniforms: Float[Array, " 3"],
    columns: Columns,
    fit: Regression,
    slot: Int[Array, ""],
    log_prior: Float[Array, " columns"],
    log_empty: Float[Array, ""],
) -> tuple[Regression, Float[Array, " columns"]]:
    """Redraws what a slot holds. Also gives an unbiased estimate of each column's chance in it."""
    here, old = jnp.arange(len(fit.column)) == slot, fit.column[slot]
    pivot = fit.covariance[slot]
    covariance = fit.covariance - jnp.outer(pivot, pivot) / jnp.where(
        pivot[slot] > 0, pivot[slot], 1
    )
    covariance = jnp.where(here[:, None] | here, 0, covariance)
    rows = columns.gram[fit.column]
    give = jnp.matmul(covariance, rows, precision="highest")

    # Column c with weight β leaves the others at `without` - β × give[:, c].
    without = jnp.where(here, 0, fit.weight + give[:, old] * fit.weight[slot])
    pull = columns.moment - jnp.sum(without[:, None] * rows, axis=0)
    own_pull = pull[fit.column] - columns.precision[fit.column] * without
    precision = columns.precision + jnp.maximum(jnp.diag(columns.gram) - jnp.sum(rows * give, 0), 0)
    best = (pull - jnp.sum(own_pull[:, None] * give, axis=0)) / precision

    in_basal = _in_basal(columns, fit.column, without)
    basal = jnp.sum(in_basal * without)
    low, high = _bounds(columns, basal, jnp.sum(in_basal[:, None] * give, axis=0))
    root = jnp.sqrt(precision)
    below, above = (low - best) * root, (high - best) * root
    # A cheap stand-in for the normal mass between the bounds; the Metropolis ratio mends it.
    outside = jnp.clip(0, below, above)
    rough = (above * jax.lax.rsqrt(1 + above**2) - below * jax.lax.rsqrt(1 + below**2)) / 2
    rough = jnp.maximum(rough, 1e-30) * jnp.maximum(
        _sign_odds(columns, jnp.clip(best, low, high)), 1e-3
    )
    log_fit = log_prior + ((best * root) ** 2 - outside**2) / 2
    log_fit = jnp.append(
        jnp.where(low < high, log_fit, -jnp.inf), jnp.where(basal >= 0, log_empty, -jnp.inf)
    )
    chance = jnp.exp(log_fit - log_fit.max()) * jnp.append(
        rough * jnp.sqrt(columns.precision) / root, 1
    )
    running = jnp.cumsum(chance)
    pick = jnp.sum(running <= uniforms[0] * running[-1])
    new = jnp.where(pick < len(best), pick, -1)

    pair = jnp.stack([new, old])
    score, log_mass = truncated_normal(uniforms[1], below[pair], above[pair])
    beta = jnp.where(new >= 0, best[new] + score[0] / root[new], 0)
    direction = jnp.where(here, 1, -give[:, new])
    grows = (new >= 0) & _gives_way(columns)[new]
    proposal = Regression(
        jnp.where(here, new, fit.column),
        without + beta * direction,
        covariance + grows * jnp.outer(direction, direction) / precision[new],
    )

    shortfall = log_mass + outside[pair] ** 2 / 2 - jnp.log(rough[pair])
    shortfall = jnp.where(pair >= 0, shortfall, 0)
    log_ratio = (
        shortfall[0] - shortfall[1] + _log_allowed(columns, proposal) - _log_allowed(columns, fit)
    )
    accepted = (jnp.log(uniforms[2]) < log_ratio) & (running[-1] > 0)

    index = jnp.arange(len(best))
    undone = jnp.where(accepted, 0.0, (index == old) * 1.0 - (index == new))
    estimate = jnp.nan_to_num(chance[:-1] / running[-1]) + undone
    return jax.tree.map(lambda a, b: jnp.where(accepted, a, b), proposal, fit), estimate


def redraw_weights(
    uniforms: Float[Array, " slots+3"], columns: Columns, fit: Regression
) -> Float[Array, " slots"]:
    """All weights that give way, jointly, and then the intercept, which is never refused."""
    rows = columns.gram[fit.column][:, fit.column]
    precision = columns.precision[fit.column]
    pull = columns.moment[fit.column] - jnp.sum(rows * fit.weight, 1) - precision * fit.weight
    mean = fit.weight + jnp.sum(fit.covariance * pull, 1)
    free = jnp.diag(fit.covariance) > 0
    factor = cholesky(fit.covariance + jnp.diag(~free)) * free
    scatter = jnp.sum(factor * normal(uniforms[3:]), 1)
    basal_draw, accept, intercept_draw = uniforms[:3]

    # With the signs of the mean, the constraint is a half-space that contains the true one.
    in_basal = _in_basal(columns, fit.column, mean)
    along = jnp.sum(fit.covariance * in_basal, 1)
    sd = jnp.sqrt(jnp.sum(in_basal * along))
    score, _ = truncated_normal(basal_draw, -jnp.sum(in_basal * mean) / sd, _FAR)
    drawn = mean + scatter + along * (score * sd - jnp.sum(in_basal * scatter)) / sd**2
    log_ratio = _log_allowed(columns, fit._replace(weight=drawn)) - _log_allowed(columns, fit)
    weight = jnp.where(jnp.log(accept) < log_ratio, drawn, fit.weight)

    root = jnp.sqrt(rows[0, 0] + precision[0])
    best = (columns.moment[0] - jnp.sum(rows[0, 1:] * weight[1:])) / root**2
    least = weight[0] - jnp.sum(_in_basal(columns, fit.column, weight) * weight)
    score, _ = truncated_normal(intercept_draw, (least - best) * root, _FAR)
    return weight.at[0].set(jnp.maximum(best + score / root, least))


def _bounds(columns: Columns, basal: Array, cost: Array) -> tuple[Array, Array]:
    """The weights β with basal - β × cost + min(β, 0) ≥ 0, and of a sign that the prior allows.

    This takes the other weights to keep their signs, so it holds all that is truly allowed.
    """
    low, high = jnp.full_like(cost, -_FAR), jnp.full_like(cost, _FAR)
    for rate in (cost, cost - columns.regulates):
        limit = basal / jnp.where(rate == 0, 1 / _FAR, rate)
        low = jnp.where(rate < 0, jnp.maximum(low, limit), low)
        high = jnp.where(rate >= 0, jnp.minimum(high, limit), high)
    low = jnp.where(columns.positive_share == 1, jnp.maximum(low, 0), low)
    return low, jnp.where(columns.positive_share == 0, jnp.minimum(high, 0), high)


def _in_basal(columns: Columns, column: Array, weight: Array) -> Bool[Array, " slots"]:
    """The weights that add up to the basal level: the intercept and the inhibitors'."""
    return (column == 0) | (columns.regulates[column] & (weight < 0))


def _gives_way(columns: Columns) -> Bool[Array, " columns"]:
    return (columns.positive_share > 0) & (columns.positive_share < 1)


def _sign_odds(columns: Columns, weight: Array) -> Array:
    share = columns.positive_share
    return 2 * jnp.where(_gives_way(columns), jnp.where(weight > 0, share, 1 - share), 1)


def _log_allowed(columns: Columns, fit: Regression) -> Array:
    """What the prior adds to the normal one: the odds of the signs, and the constraint."""
    share = columns.positive_share[fit.column]
    signs = jnp.where(fit.column >= 0, 2 * jnp.where(fit.weight > 0, share, 1 - share), 1)
    basal = jnp.sum(_in_basal(columns, fit.column, fit.weight) * fit.weight)
    return jnp.where(basal >= -1e-12, jnp.log(jnp.prod(signs)), -jnp.inf)
