"""Exact moves in one gene's regression on a table of columns, with no negative synthesis.

A move lets the other weights give way as a least-squares fit would. Without constraints, that is
the same as integrating them out. The sweep operator (Goodnight 1979) keeps that fit at hand.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.path.randomness import normal, truncated_normal

_FAR = 1e12

Vector = Float[Array, " columns"]


class Columns(NamedTuple):
    """Column 0 is the intercept. The prior of a weight is normal, reweighted by its sign."""

    precision: Vector
    regulates: Bool[Array, " columns"]
    positive_share: Vector

    @property
    def gives_way(self) -> Bool[Array, " columns"]:
        """A weight whose sign is fixed does not, or it would often cross zero."""
        return (self.positive_share > 0) & (self.positive_share < 1)


class Table(NamedTuple):
    """The normal equations, swept on the present weights that give way."""

    matrix: Float[Array, "columns columns"]
    """Among those weights, minus their covariance; between one and another column, how far it gives
    way to that column; and on another column's diagonal, the precision of its weight."""
    response: Vector
    """For those weights, their mean; for another column, its best weight times that precision."""


class Regression(NamedTuple):
    present: Bool[Array, " columns"]
    weight: Vector
    """Zero where absent."""
    table: Table


def redraw_weights(
    uniforms: Float[Array, " most+3"],
    columns: Columns,
    gram: Float[Array, "columns+1 columns+1"],
    weight: Vector,
    listed: Int[Array, " most"],
    count: Int[Array, ""],
) -> Regression:
    """All weights that give way, jointly, and then the intercept, which is never refused.

    The present columns are among the first `count` of `listed`, where -1 stands for none.
    """
    index = jnp.arange(len(weight))
    present = jnp.any(listed[:, None] == index, axis=0)
    plain = _unswept(columns, gram)
    scores = normal(uniforms[3:])

    def admit(k: Array, carry: tuple[Table, Array, Array]) -> tuple[Table, Array, Array]:
        table, swept, scatter = carry
        here = (index == listed[k]) & columns.gives_way
        row = table.matrix[listed[k]]
        direction = jnp.where(here, 1, -row * swept)
        scatter += jnp.where(here.any(), direction * scores[k] * row[listed[k]] ** -0.5, 0)
        return _swept(columns, table, listed[k], weight[listed[k]], 1), swept | here, scatter

    table, free, scatter = jax.lax.fori_loop(
        0, count, admit, (plain, jnp.zeros_like(present), jnp.zeros_like(weight))
    )
    mean = jnp.where(free, table.response, weight)
    basal_draw, accept, intercept_draw = uniforms[:3]

    # With the signs of the mean, the constraint is a half-space that contains the true one.
    in_basal = _in_basal(columns, mean)
    along = -_row_sum(table, in_basal & free) * free
    sd = jnp.sqrt(jnp.sum(in_basal * along))
    score, _ = truncated_normal(basal_draw, -jnp.sum(in_basal * mean) / sd, _FAR)
    drawn = mean + scatter + along * (score * sd - jnp.sum(in_basal * scatter)) / sd**2
    log_ratio = _log_allowed(columns, drawn) - _log_allowed(columns, weight)
    weight = jnp.where(jnp.log(accept) < log_ratio, drawn, weight)

    root = jnp.sqrt(plain.matrix[0, 0])
    best = (plain.response[0] - jnp.sum(plain.matrix[0, 1:] * weight[1:])) / root**2
    least = weight[0] - jnp.sum(_in_basal(columns, weight) * weight)
    score, _ = truncated_normal(intercept_draw, (least - best) * root, _FAR)
    return Regression(present, weight.at[0].set(jnp.maximum(best + score / root, least)), table)


def carried_over(
    columns: Columns,
    grams: Float[Array, "2 columns+1 columns+1"],
    weight: Vector,
    listed: Int[Array, " most"],
    count: Int[Array, ""],
) -> tuple[Vector, Float[Array, ""]]:
    """From one regression to a second, the weights move as their best fit does, keeping volume.

    Also gives the change in their log density.
    """

    def best(gram: Array) -> Vector:
        def admit(k: Array, table: Table) -> Table:
            return _swept(columns, table, listed[k], weight[listed[k]], 1)

        return jax.lax.fori_loop(0, count, admit, _unswept(columns, gram)).response

    def log_density(gram: Array, weight: Vector) -> Array:
        errors = jnp.append(weight, -1)
        squares = jnp.sum(errors[:, None] * gram * errors) + jnp.sum(columns.precision * weight**2)
        return _log_allowed(columns, weight) - squares / 2

    fits = jax.vmap(best)(grams)
    free = jnp.any(listed[:, None] == jnp.arange(len(weight)), axis=0) & columns.gives_way
    moved = weight + jnp.where(free, fits[1] - fits[0], 0)
    densities = jax.vmap(log_density)(grams, jnp.stack([weight, moved]))
    return moved, densities[1] - densities[0]


def replace_column(
    uniforms: Float[Array, " 3"],
    columns: Columns,
    fit: Regression,
    old: Int[Array, ""],
    log_odds: Vector,
    may_vanish: Bool[Array, ""],
) -> tuple[Regression, Int[Array, ""], Vector]:
    """Puts a column, or none (-1), in the place of `old`, given each one's prior odds against none.

    Also gives the column, and an unbiased estimate of each one's chance to be it.
    """
    index = jnp.arange(len(log_odds))
    others = fit.present & (index != old)
    free = others & columns.gives_way
    table = _swept(columns, fit.table, old, fit.weight[old], -1)

    # Column c with weight β leaves the others at `without` - β × table[c].
    old_weight = (old >= 0) * fit.weight[old]
    without = others * fit.weight + free * table.matrix[old] * old_weight
    precision = jnp.maximum(table.matrix[index, index], columns.precision)
    best = table.response / precision

    in_basal = _in_basal(columns, without)
    basal = jnp.sum(in_basal * without)
    low, high = _bounds(columns, basal, _row_sum(table, in_basal & free))
    root = jnp.sqrt(precision)
    below, above = (low - best) * root, (high - best) * root
    # A cheap stand-in for the normal mass between the bounds; the Metropolis ratio mends it.
    outside = jnp.clip(0, below, above)
    rough = (above * jax.lax.rsqrt(1 + above**2) - below * jax.lax.rsqrt(1 + below**2)) / 2
    rough = jnp.maximum(rough, 1e-30) * jnp.maximum(
        _sign_odds(columns, jnp.clip(best, low, high)), 1e-3
    )
    log_fit = jnp.append(
        jnp.where(low < high, log_odds + ((best * root) ** 2 - outside**2) / 2, -jnp.inf),
        jnp.where((basal >= 0) & may_vanish, 0, -jnp.inf),
    )
    chance = jnp.exp((log_fit - log_fit.max()).astype(jnp.float32)) * jnp.append(
        rough * jnp.sqrt(columns.precision) / root, 1
    )
    running = jnp.cumsum(chance)
    pick = jnp.sum(running <= uniforms[0] * running[-1])
    new = jnp.where(pick < len(best), pick, -1)

    pair = jnp.stack([new, old])
    score, log_mass = truncated_normal(uniforms[1], below[pair], above[pair])
    beta = jnp.where(new >= 0, best[new] + score[0] / root[new], 0)
    proposed = without + beta * jnp.where(index == new, 1, -table.matrix[new] * free)

    shortfall = log_mass + outside[pair] ** 2 / 2 - jnp.log(rough[pair])
    shortfall = jnp.where(pair >= 0, shortfall, 0)
    log_ratio = (
        shortfall[0]
        - shortfall[1]
        + _log_allowed(columns, proposed)
        - _log_allowed(columns, fit.weight)
    )
    accepted = (jnp.log(uniforms[2]) < log_ratio) & (running[-1] > 0)
    held = jnp.where(accepted, new, old)
    estimate = jnp.nan_to_num(chance[:-1] / running[-1]) + (index == held) - (index == new)
    weight = jnp.where(accepted, proposed, fit.weight)
    table = _swept(columns, table, held, weight[held], 1)
    return Regression(others | (index == held), weight, table), held, estimate


def _unswept(columns: Columns, gram: Float[Array, "columns+1 columns+1"]) -> Table:
    return Table(gram[:-1, :-1] + jnp.diag(columns.precision), gram[-1, :-1])


def _swept(
    columns: Columns, table: Table, column: Int[Array, ""], weight: Array, direction: int
) -> Table:
    """With a column, or none (-1), taken into the fit (1) or out of it (-1)."""
    row, pull = table.matrix[column], table.response[column]
    yields = (column >= 0) & columns.gives_way[column]
    here = yields & (jnp.arange(len(row)) == column)
    scaled = jnp.where(yields, row / row[column], 0)
    edge = jnp.where(here, -1 / row[column], direction * scaled)
    inner = table.matrix - jnp.outer(row, scaled)
    taken = jnp.where(yields, pull * scaled, (column >= 0) * direction * weight * row)
    return Table(
        jnp.where(here[:, None], edge, jnp.where(here, edge[:, None], inner)),
        jnp.where(here, direction * pull / row[column], table.response - taken),
    )


def _row_sum(table: Table, chosen: Bool[Array, " columns"]) -> Vector:
    return jnp.matmul(chosen.astype(float), table.matrix, precision="highest")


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


def _in_basal(columns: Columns, weight: Vector) -> Bool[Array, " columns"]:
    """The weights that add up to the basal level: the intercept and the inhibitors'."""
    return (jnp.arange(len(weight)) == 0) | (columns.regulates & (weight < 0))


def _sign_odds(columns: Columns, weight: Vector) -> Vector:
    share = columns.positive_share
    return 2 * jnp.where(columns.gives_way, jnp.where(weight > 0, share, 1 - share), 1)


def _log_allowed(columns: Columns, weight: Vector) -> Array:
    """What the prior adds to the normal one: the odds of the signs, and the constraint."""
    share = columns.positive_share
    signs = jnp.where(weight != 0, 2 * jnp.where(weight > 0, share, 1 - share), 1)
    basal = jnp.sum(_in_basal(columns, weight) * weight)
    return jnp.where(basal >= -1e-12, jnp.log(jnp.prod(signs)), -jnp.inf)
