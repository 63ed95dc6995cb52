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
_SHARED_STEPS = 3


def first_step_sizes(genes: int, columns: int) -> Float[Array, "kinds genes"]:
    sizes = np.repeat([0.4, 0.5 / np.sqrt(genes)], [columns + len(_TRADES), len(KINETICS)])
    return jnp.tile(sizes[:, None], genes)


def kinds_in(sweep: Int[Array, ""], columns: int) -> Int[Array, " steps"]:
    """A step of kind k moves column k, gene by gene.

    The next kinds trade one noise for another. The last shift a column in all genes at once, with
    its centre, which would otherwise creep. They take turns.
    """
    others = columns + len(_TRADES)
    some = -(-others // 2)
    own = (sweep * some + jnp.arange(some)) % others
    shared = others + (_SHARED_STEPS * sweep + jnp.arange(_SHARED_STEPS)) % len(KINETICS)
    return jnp.concatenate([own, shared])


def redraw_kinetics(
    key: Array,
    model: PathModel,
    unknowns: Unknowns,
    kinds: Int[Array, " steps"],
    step_size: Float[Array, "steps genes"],
) -> tuple[Unknowns, Bool[Array, "steps genes"], Float[Array, ""]]:
    """Also returns which steps were taken, and the log density of the data and the kinetics.

    A step size's sign is its direction, which the caller must turn where the step was refused.
    """
    columns, shared_from = unknowns.kinetics.shape[1], unknowns.kinetics.shape[1] + len(_TRADES)
    set_point = regulation.set_point(model, unknowns.edges, model.calibration.acting)
    unbatched = likelihood.measured_states(model, unknowns.kinetics)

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
        moved = jnp.where(shared, kind - shared_from, kind)
        shift = jnp.where(shared, shift[0] * model.design.is_gene, shift)
        proposed = jnp.where(
            (kind >= columns) & ~shared,
            _traded(kinetics, jnp.asarray(_TRADES)[(kind - columns) % len(_TRADES)], shift),
            kinetics + shift[:, None] * (np.arange(columns) == moved),
        )
        centres = log_scalars + shared * shift[0] * (np.arange(len(log_scalars)) == moved)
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


def _traded(kinetics: Kinetics, pair: Int[Array, " 2"], shift: Array) -> Kinetics:
    """The data fix the sum of two variances far better than their ratio, so this keeps the sum."""
    first, second = 2 * kinetics[:, pair[0]], 2 * kinetics[:, pair[1]]
    excess = (jnp.logaddexp(first + 2 * shift, second) - jnp.logaddexp(first, second)) / 2
    along = np.arange(kinetics.shape[1]) == pair[:, None]
    return kinetics + (shift - excess)[:, None] * along[0] - excess[:, None] * along[1]
