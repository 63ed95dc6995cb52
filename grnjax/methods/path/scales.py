"""Redraws each gene's rates and noise, and all that the genes share."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import betaln
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.path.kalman import filter_of, log_likelihood
from grnjax.methods.path.model import (
    LOG_NOISE,
    LOG_PROCESS,
    POOLED_TRAITS,
    TRAIT_CENTRE,
    TRAIT_CENTRE_SD,
    TRAIT_SPREAD,
    WEIGHT_SD,
    Field,
    PathModel,
    Pooled,
    Unknowns,
    Wiring,
    trait_log_prior,
)
from grnjax.methods.path.randomness import GAMMA_TRIES, log_gamma, normal, uniforms

# Learned variances have inverse-gamma priors of this shape, centred on the model's typical values.
VARIANCE_SHAPE = 3.0
HUB_PRIOR_SD = np.array([0.7, 1.0])
_HUB_STRIDES = np.array([0.15, 0.4, 1.0])


def redraw_traits(
    key: Array,
    model: PathModel,
    unknowns: Unknowns,
    goal: Field,
    unseen: Bool[Array, " genes"],
    moves: Int[Array, " made"],
    stride: Float[Array, "made genes"],
) -> tuple[Unknowns, Float[Array, "made genes"]]:
    """Metropolis steps, with the activities of the `unseen` genes integrated out."""
    traits = unknowns.traits.shape[1]

    def fit(values: Array) -> Float[Array, " genes"]:
        kalman = filter_of(model, values, unseen)
        return log_likelihood(kalman, unknowns.activity, goal).sum(axis=0)

    def move(carry: tuple, plan: tuple[Array, ...]) -> tuple[tuple, Array]:
        values, centre, old_fit = carry
        number, shift, uniform = plan
        together = number > traits
        along = jnp.arange(traits) == number % (traits + 1)
        shift = jnp.where(together, shift[0], shift)
        new_values = jnp.where(
            number == traits, _traded(values, shift), values + shift[:, None] * along
        )
        new_centre = centre + together * shift[0] * along[:POOLED_TRAITS]
        new_fit = fit(new_values)
        pooled = unknowns.pooled._replace(trait_centre=centre)
        alone = trait_log_prior(new_values, pooled) - trait_log_prior(values, pooled)
        jointly = jnp.sum(new_fit - old_fit) + _centre_prior(new_centre) - _centre_prior(centre)
        log_ratio = jnp.where(together, jointly, new_fit - old_fit + alone)
        # The first pass only finds the present fit, which saves compiling the filter twice.
        accepted = (jnp.log(jnp.where(together, uniform[0], uniform)) < log_ratio) | (number < 0)
        return (
            jnp.where(accepted[:, None], new_values, values),
            jnp.where(accepted[0], new_centre, centre),
            jnp.where(accepted, new_fit, old_fit),
        ), jnp.nan_to_num(jnp.exp(jnp.minimum(log_ratio, 0)))

    kicks, accepts = uniforms(key, stride.shape, (len(stride) + 1, stride.shape[1]))
    shifts = jnp.pad(stride * normal(kicks), ((1, 0), (0, 0)))
    (values, centre, _), chances = jax.lax.scan(
        move,
        (unknowns.traits, unknowns.pooled.trait_centre, jnp.zeros(stride.shape[1])),
        (jnp.append(-1, moves), shifts, accepts),
    )
    pooled = unknowns.pooled._replace(trait_centre=centre)
    return unknowns._replace(traits=values, pooled=pooled), chances[1:]


def first_strides(genes: int, traits: int) -> Float[Array, "moves genes"]:
    strides = np.repeat([0.3, 0.3 / np.sqrt(genes)], [traits + 1, POOLED_TRAITS])
    return jnp.tile(strides[:, None], genes)


def trait_moves(sweep: Int[Array, ""], traits: int) -> Int[Array, " made"]:
    """Gene by gene, one in each trait and one that trades process for measurement noise.

    Then one pooled trait moves in all genes at once, with its centre, which would otherwise creep.
    """
    return jnp.append(jnp.arange(traits + 1), traits + 1 + sweep % POOLED_TRAITS)


def _traded(traits: Array, shift: Float[Array, " genes"]) -> Array:
    """The data fix the sum of the two variances far better than their ratio. This keeps volume."""
    process, noise = traits[:, LOG_PROCESS], traits[:, LOG_NOISE]
    excess = jnp.logaddexp(process + shift, noise) - jnp.logaddexp(process, noise)
    return traits.at[:, LOG_PROCESS].add(shift - excess).at[:, LOG_NOISE].add(-excess)


def _centre_prior(centre: Array) -> Array:
    return -jnp.sum(((centre - TRAIT_CENTRE) / TRAIT_CENTRE_SD) ** 2) / 2


def redraw_pooled(key: Array, model: PathModel, unknowns: Unknowns) -> Pooled:
    wiring, pooled = unknowns.wiring, unknowns.pooled
    gammas = POOLED_TRAITS + 2 + 2 * len(pooled.source_log_odds) + len(pooled.delay_log_share)
    for_centre, for_hubs, for_gammas = uniforms(
        key, (POOLED_TRAITS,), (len(_HUB_STRIDES), 2, 3), (3, GAMMA_TRIES, gammas)
    )
    traits = unknowns.traits[:, :POOLED_TRAITS]
    precision = len(traits) / pooled.trait_spread**2 + TRAIT_CENTRE_SD**-2
    pull = traits.sum(axis=0) / pooled.trait_spread**2 + TRAIT_CENTRE / TRAIT_CENTRE_SD**2
    centre = (pull + jnp.sqrt(precision) * normal(for_centre)) / precision

    gains = wiring.gain, wiring.stimulus_gain
    counts = jnp.array([len(traits)] * POOLED_TRAITS + [jnp.sum(gain != 0) for gain in gains])
    squares = jnp.append(
        jnp.sum((traits - centre) ** 2, axis=0), jnp.array([jnp.sum(gain**2) for gain in gains])
    )
    typical = np.append(TRAIT_SPREAD, [WEIGHT_SD, WEIGHT_SD])

    open_ = model.knowledge.allowed & ~model.knowledge.informed
    hits, trials = jnp.sum(present_edges(model, wiring) & open_, axis=0), jnp.sum(open_, axis=0)
    kind = (np.arange(len(hits)) >= len(model.regulators)).astype(int)
    hub_prior = _redraw_hub_prior(for_hubs, model, pooled.hub_prior, kind, hits, trials)
    first, second = _beta_shapes(hub_prior)

    delay = jnp.where(wiring.regulator >= 0, wiring.delay, -1).ravel()
    delays = jnp.sum(delay[:, None] == jnp.arange(len(pooled.delay_log_share)), axis=0)
    shapes = (
        VARIANCE_SHAPE + counts / 2,
        first[kind] + hits,
        second[kind] + trials - hits,
        1 + delays,
    )
    for_variances, for_hits, for_misses, for_delays = jnp.split(
        log_gamma(for_gammas, jnp.concatenate(shapes)),
        np.cumsum([len(shape) for shape in shapes[:-1]]),
    )
    sds = jnp.sqrt((VARIANCE_SHAPE * typical**2 + squares / 2) / jnp.exp(for_variances))
    return Pooled(
        trait_centre=centre,
        trait_spread=sds[:POOLED_TRAITS],
        gain_sd=sds[POOLED_TRAITS:],
        hub_prior=hub_prior,
        source_log_odds=for_hits - for_misses,
        delay_log_share=jax.nn.log_softmax(for_delays),
    )


def present_edges(model: PathModel, wiring: Wiring) -> Bool[Array, "genes sources"]:
    held = wiring.regulator[..., None] == jnp.arange(len(model.regulators))
    return jnp.concatenate([held.any(axis=1), wiring.stimulus_gain != 0], axis=1)


def hub_prior_centre(model: PathModel) -> Float[Array, "2 2"]:
    return jnp.stack([model.expected_log_odds, jnp.log(jnp.array([1.5, 3.0]))], axis=1)


def _beta_shapes(hub_prior: Float[Array, "2 2"]) -> tuple[Array, Array]:
    """The smaller the first, the more the edges gather at a few sources."""
    return jnp.exp(hub_prior[:, 1]), jnp.exp(hub_prior[:, 1] - hub_prior[:, 0])


def _redraw_hub_prior(
    draws: Array, model: PathModel, start: Array, kind: np.ndarray, hits: Array, trials: Array
) -> Array:
    """Metropolis steps with the sources' own rates integrated out."""

    def log_density(hub_prior: Array) -> Float[Array, " 2"]:
        first, second = (shape[kind] for shape in _beta_shapes(hub_prior))
        fit = betaln(first + hits, second + trials - hits) - betaln(first, second)
        scores = (hub_prior - hub_prior_centre(model)) / HUB_PRIOR_SD
        return jnp.zeros(2).at[kind].add(fit) - jnp.sum(scores**2, axis=1) / 2

    def move(now: Array, plan: tuple[Array, Array]) -> tuple[Array, None]:
        densities = jax.vmap(log_density)(jnp.stack([now, now + plan[0]]))
        return now + (jnp.log(plan[1]) < densities[1] - densities[0])[:, None] * plan[0], None

    shifts = _HUB_STRIDES[:, None, None] * HUB_PRIOR_SD * normal(draws[..., :2])
    return jax.lax.scan(move, start, (shifts, draws[..., 2]))[0]
