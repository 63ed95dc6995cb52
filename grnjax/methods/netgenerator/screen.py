"""Ranks candidate structures without fitting them.

With its rate and order fixed, a linear sub-model is linear in its gains. So one solve of every
source's response over a ladder of rates turns each candidate into small least-squares problems.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.netgenerator import problem
from grnjax.methods.netgenerator.problem import Grid, Layout, Model, Rules
from grnjax.methods.netgenerator.submodel import Drive, Target, chain_response

_RATES = 32


class Responses(NamedTuple):
    rates: Float[Array, " rates"]
    """Of a single lag."""
    paths: Float[Array, "nodes stages experiments sources+1 rates"]
    """At unit static gain. The last is the decay from a start at 1."""


class Estimate(NamedTuple):
    model: Model
    error: Float[Array, ""]
    cost: Float[Array, ""]


def responses(grid: Grid, drive: Drive, stages: int) -> Responses:
    rates = jnp.geomspace(stages * problem.SLOWEST_DECAY, grid.fastest_decay, _RATES)
    early, late = (jnp.pad(end, ((0, 0), (0, 0), (0, 1)))[..., None] for end in drive)
    start = jnp.zeros(early.shape[2:]).at[-1].set(1)
    lengths = grid.steps[..., None, None] * rates
    return Responses(rates, chain_response(lengths, early, late, start, stages))


def products(paths: Array, target: Target) -> Float[Array, "stages sources+1 sources+1 rates"]:
    """Weighted inner products of the responses and, last, what they have to explain."""
    unexplained = target.course[:, None, :, None] - paths[..., -1, :] * target.course[0, :, None]
    columns = paths.at[..., -1, :].set(unexplained)
    return jnp.einsum("noeir,ne,noejr->oijr", columns, target.weight, columns)


def sweep(matrix: Float[Array, "n n *lanes"], pivots: int) -> tuple[Array, Array]:
    """Regresses out the first `pivots` columns of Gram matrices; also their log determinants.

    Afterwards the leading block holds minus its inverse, the block beside it the coefficients, and
    the trailing block the residuals' products.
    """
    position = jnp.arange(len(matrix)).reshape(-1, *(1,) * (matrix.ndim - 2))

    def eliminate(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        matrix, determinant = state
        pivot, here = matrix[k, k], position == k
        row = jnp.where(here, -1, matrix[k])
        rest = jnp.where(here[:, None] | here[None], 0, matrix)
        return rest - row[:, None] * (row / pivot)[None], determinant * pivot

    swept, determinant = jax.lax.fori_loop(
        0, pivots, eliminate, (matrix, jnp.ones_like(matrix[0, 0]))
    )
    return swept, jnp.log(determinant)


def estimate(
    connected: Bool[Array, " sources"],
    order: Int[Array, ""],
    gram: Array,
    rates: Array,
    rules: Rules,
    layout: Layout,
) -> Estimate:
    """The best linear sub-model of this structure on the ladder of rates."""
    slots = problem.slots_of(connected, layout.slots)
    used, columns = (
        jnp.append(slots.any(axis=1), True),
        jnp.append(slots @ jnp.arange(len(connected)), len(connected)),
    )
    block = gram[order - 1, columns[:, None], columns] * (used[:, None] & used)[..., None]
    swept, _ = sweep(block + jnp.diag(jnp.where(used, 1e-10, 1))[..., None], layout.slots)
    decays = rates / order
    gains = swept[:-1, -1] * decays / (1 + decays)
    errors = swept[-1, -1]
    best = jnp.argmin(errors)
    # A parabola through the best rung and its neighbours finds the minimum between them.
    middle = jnp.clip(best, 1, len(rates) - 2)
    left, centre, right = errors[middle - 1], errors[middle], errors[middle + 1]
    dip = (right - left) ** 2 / (8 * jnp.maximum(left + right - 2 * centre, 1e-30))
    error = jnp.maximum(errors[best] - jnp.where(best == middle, dip, 0), 0)
    gain = jnp.sum(slots * gains[:, best, None], axis=0)
    sigmoid = jnp.array(problem.SIGMOID_USUAL)[: 2 * layout.sigmoid]
    return Estimate(
        Model(connected, order, -jnp.log1p(decays[best]), gain, sigmoid),
        error,
        error + rules.prior_weight * problem.disagreement(rules, connected, gain).sum(),
    )
