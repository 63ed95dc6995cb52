"""Metropolis steps in each gene's decay, noise and batch terms, and in the centres of all kinetics.

Each kind of step keeps its direction until it is refused, and then turns (Gustafson 1998), so it
follows a slope where a random walk would dither. The same step in the other direction undoes it and
volume is kept, so it is accepted with the ratio of the densities.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.path import likelihood, priors, regulation
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.randomness import normal, uniforms
from grnjax.methods.path.unknowns import KINETICS, Kinetics, Unknowns

_NOISES = [KINETICS.index(name) for name in ("noise_sd", "process_sd", "input_sd")]
_TRADES = np.array([_NOISES[:2], _NOISES[1:]])
_SHARED_KINDS, _SHARED_STEPS = len(_TRADES) + len(KINETICS), 3


def first_step_sizes(genes: int, columns: int) -> Float[Array, "kinds genes"]:
    sizes = np.repeat([0.4, 0.5 / np.sqrt(genes)], [len(_TRADES) + columns, _SHARED_KINDS])
    return jnp.tile(sizes[:, None], genes)


def kinds_in(sweep: Int[Array, ""], columns: int) -> Int[Array, " steps"]:
    """The first kinds of step trade one noise for another, and the next move a column each.

    The last do the same in all genes at once, with their centres, which would otherwise creep.
    They take turns.
    """
    own = len(_TRADES) + columns
    some = -(-own // 2)
    shared = np.arange(some + _SHARED_STEPS) >= some
    steps, kinds = np.where(shared, [[_SHARED_STEPS], [_SHARED_KINDS]], [[some], [own]])
    return own * shared + (sweep * steps + np.arange(len(shared))) % kinds


def redraw_kinetics(
    key: Array,
    model: PathModel,
    unknowns: Unknowns,
    kinds: Int[Array, " steps"],
    step_size: Float[Array, "steps genes"],
) -> tuple[Unknowns, Bool[Array, "steps genes"], Float[Array, ""]]:
    """Also returns which steps were taken, and the log density of the data and the kinetics
    less a constant.

    A step size's sign is its direction, which the caller must turn where the step was refused.
    """
    columns, shared_from = unknowns.kinetics.shape[1], unknowns.kinetics.shape[1] + len(_TRADES)
    set_point = regulation.set_point(model, unknowns.edges, model.calibration.acting)
    # Only batch terms change the states, and with them the Jacobian.
    unbatched = likelihood.measured_states(model, unknowns.kinetics)
    unbatched = unbatched._replace(log_jacobian=jnp.zeros_like(unbatched.log_jacobian))

    def gene_log_density(kinetics: Kinetics, log_scalars: Array) -> Float[Array, " genes"]:
        genes, measured = likelihood.filter_of(model, kinetics), unbatched
        if columns > len(KINETICS):
            measured = likelihood.measured_states(model, kinetics)
        fit = likelihood.log_likelihood(model, genes, measured, set_point)
        prior = priors.kinetics_prior(model, unknowns.pooled._replace(log_scalars=log_scalars))
        centres = priors.scalar_log_prior(model, log_scalars).sum() / len(kinetics)
        return fit.sum(axis=0) + prior.log_prob(kinetics).sum(axis=1) + centres

    def step(carry: tuple, item: tuple) -> tuple[tuple, Array]:
        (kinetics, log_scalars, before), (kind, shift, uniform) = carry, item
        shared = kind >= shared_from
        shift = jnp.where(shared, shift[0] * model.design.is_gene, shift)
        # The centres move as one more gene would.
        row = jnp.pad(log_scalars[: len(KINETICS)], (0, columns - len(KINETICS)))
        moved = _moved(
            jnp.vstack([kinetics, row]), kind - shared * shared_from, jnp.append(shift, shift[0])
        )
        proposed = moved[:-1]
        centres = jnp.append(moved[-1, : len(KINETICS)], log_scalars[len(KINETICS) :])
        centres = jnp.where(shared, centres, log_scalars)
        after = gene_log_density(proposed, centres)
        log_ratio = jnp.where(shared, jnp.sum(after - before), after - before)
        accepted = (jnp.log(jnp.where(shared, uniform[0], uniform)) < log_ratio) | (kind < 0)
        return (
            jnp.where(accepted[:, None], proposed, kinetics),
            jnp.where(accepted[0], centres, log_scalars),
            jnp.where(accepted, after, before),
        ), accepted

    # The first step only finds the present density, which saves compiling the filter twice.
    step_size = jnp.pad(step_size, ((1, 0), (0, 0)))
    for_shifts, tosses = uniforms(key, step_size.shape, step_size.shape)
    items = jnp.append(-1, kinds), step_size * jnp.abs(normal(for_shifts)), tosses
    start = unknowns.kinetics, unknowns.pooled.log_scalars, jnp.zeros(step_size.shape[1])
    (kinetics, log_scalars, density), taken = jax.lax.scan(step, start, items)
    pooled = unknowns.pooled._replace(log_scalars=log_scalars)
    return unknowns._replace(kinetics=kinetics, pooled=pooled), taken[1:], density.sum()


def _moved(kinetics: Kinetics, kind: Int[Array, ""], shift: Float[Array, " genes"]) -> Kinetics:
    """A trade keeps the sum of two variances, which the data fix far better than their ratio."""
    trades, column = (kind >= 0) & (kind < len(_TRADES)), np.arange(kinetics.shape[1])
    pair = jnp.asarray(_TRADES)[kind]
    first, second = 2 * kinetics[:, pair[0]], 2 * kinetics[:, pair[1]]
    before, after = jnp.logaddexp(jnp.stack([first, first + 2 * shift]), second)
    excess = trades * (after - before)[:, None] / 2
    shifted = column == jnp.where(trades, pair[0], kind - len(_TRADES))
    return kinetics + shift[:, None] * shifted - excess * (shifted | (column == pair[1]))
