"""The latent-path model's priors, in working units. docs/latent-path.md lists them."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax.scipy.special import betaln, logit, xlogy
from jax.scipy.stats import norm
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from grnjax.errors import listing, require
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.unknowns import KINETICS, SCALARS, Edges, Pooled, Response

# Log-normal, unless the user gives another: the median, and the sd of the logarithm.
DEFAULTS = {
    "decay": (0.8, 0.5),
    "noise_sd": (0.1, 1.0),
    "process_sd": (0.03, 1.0),
    "input_sd": (0.04, 1.2),
    "relative_odds": (2.0, 2.5),
    "initial_sd": (0.1, 1.5),
    "weight_sd": (0.5, 0.1),
    "stimulus_sd": (0.4, 0.3),
    "hub_shape": (0.5, 0.5),
    "hill": (2.5, 0.5),
    "threshold_odds": (1.0, 1.5),
}
USUAL_SPREAD = (0.4, 0.4, 0.4, 0.5, 1.0, 0.3)
"""Of each of the kinetics between genes."""
SIGN_COUNT = 2.0
"""Both shapes of the Beta prior on the share of activating edges."""
INTERCEPT_SD = 10.0
_HALF_LIFE_SPREAD, _BATCH_SD = 0.2, 0.3
# Targets that share an unmeasured cause would make a hub of its best proxy. So the larger the
# model error, the more alike the regulators' odds are held.
_HUB_RESTRAINT, _EVEN_HUB_SHAPE = 3.6, 20.0
_SERIOUS_ERROR = 0.68
TRUST_SD = 0.6


def check_priors(given: Mapping[str, dist.Distribution]) -> None:
    for name, prior in given.items():
        require(name in DEFAULTS, f"priors has no {name!r}. It takes {listing(DEFAULTS, 20)}.")
        require(
            isinstance(prior, dist.Distribution)
            and prior.shape() == ()
            and not prior.is_discrete
            and not np.any(prior.support(np.array([-1e-9, -1.0]))),
            f"priors[{name!r}] must be a NumPyro distribution of one positive number, such as "
            "LogNormal or Gamma.",
        )


def priors_with(
    given: Mapping[str, dist.Distribution], known_hub_shape: float, confusable_share: float
) -> dict[str, dist.Distribution]:
    """Hubs are held back where the known targets are spread evenly, and where regulators move
    alike: one of those would take the targets of all, and be sure of them."""
    least, spread = DEFAULTS["hub_shape"]
    restrained = least * (_EVEN_HUB_SHAPE / least) ** (2 * confusable_share)
    hubs = {"hub_shape": (min(max(known_hub_shape, restrained), _EVEN_HUB_SHAPE), spread)}
    usual = {name: dist.LogNormal(np.log(at), sd) for name, (at, sd) in (DEFAULTS | hubs).items()}
    return {**usual, **given}


def log_moments(prior: dist.Distribution) -> tuple[float, float]:
    """The median and the sd of the logarithm."""
    if isinstance(prior, dist.LogNormal):  # Drawing from it would take a compilation.
        return float(prior.loc), float(prior.scale)
    logs = np.log(prior.sample(jax.random.key(0), (101,)))
    return float(np.median(logs)), float(logs.std())


def log_density_of_log(prior: dist.Distribution, log_value: Array) -> Array:
    if isinstance(prior, dist.LogNormal):  # This compiles faster.
        return norm.logpdf(log_value, prior.loc, prior.scale)
    value = jnp.exp(log_value)
    return jnp.where(prior.support(value), prior.log_prob(value) + log_value, -jnp.inf)


def scalar_priors(model: PathModel) -> list[dist.Distribution]:
    return [model.priors[name] for name in SCALARS]


def scalar_log_prior(model: PathModel, log_scalars: Array) -> Float[Array, " scalars"]:
    each: list[Any] = scalar_priors(model)
    if all(isinstance(prior, dist.LogNormal) for prior in each):  # This compiles faster.
        loc, scale = jnp.stack([one.loc for one in each]), jnp.stack([one.scale for one in each])
        return norm.logpdf(log_scalars, loc, scale)
    return jnp.stack(list(map(log_density_of_log, each, log_scalars)))


def spread_prior() -> dist.Distribution:
    return dist.LogNormal(np.log(USUAL_SPREAD), 0.35)


def severity(model: PathModel) -> Float[Array, ""]:
    """A cube, since true edges that are not yet found look like a little model error."""
    return (model.calibration.model_error / _SERIOUS_ERROR) ** 3


def hub_shapes(model: PathModel, log_scalars: Array) -> tuple[Array, Array]:
    """Of the Beta prior on a regulator's share of targets. The smaller, the more hubs."""
    first = jnp.exp(log_scalars[..., SCALARS.index("hub_shape")])
    first *= jnp.exp(_HUB_RESTRAINT * jnp.minimum(severity(model), 1))
    return first, first * jnp.exp(-model.knowledge.expected_log_odds)


def delay_share_prior(model: PathModel) -> dist.Distribution:
    return dist.Dirichlet(jnp.ones(len(model.design.delays)))


def trust_log_prior(trust: Float[Array, "2 evidence"]) -> Float[Array, "2 evidence"]:
    """Never above the user's strengths, as a false edge with a small weight costs a fit little."""
    return jnp.where(trust <= 1, dist.Normal(1.0, TRUST_SD).log_prob(trust), -jnp.inf)


def pooled_log_prior(model: PathModel, pooled: Pooled) -> Float[Array, ""]:
    first, second = hub_shapes(model, pooled.log_scalars)
    odds = pooled.source_log_odds
    sources = first * jax.nn.log_sigmoid(odds) + second * jax.nn.log_sigmoid(-odds)
    return (
        scalar_log_prior(model, pooled.log_scalars).sum()
        + log_density_of_log(spread_prior(), pooled.log_spread).sum()
        + jnp.sum(sources - betaln(first, second))
        + dist.Beta(SIGN_COUNT, SIGN_COUNT).log_prob(pooled.positive_share)
        + delay_share_prior(model).log_prob(pooled.delay_share)
        + trust_log_prior(pooled.trust).sum()
    )


def kinetics_prior(model: PathModel, pooled: Pooled) -> dist.Distribution:
    """By gene and column of its kinetics."""
    known, contrasts = model.design.known_log_decay[:, None], model.design.batch.shape[-1]
    given = ~jnp.isnan(known) & (np.arange(len(KINETICS) + contrasts) == KINETICS.index("decay"))
    centre = jnp.pad(pooled.log_scalars[: len(KINETICS)], (0, contrasts))
    spread = jnp.pad(jnp.exp(pooled.log_spread), (0, contrasts), constant_values=_BATCH_SD)
    # Padding has no say in what the genes share.
    known, given = jnp.nan_to_num(known), given | ~model.design.is_gene[:, None]
    return dist.Normal(jnp.where(given, known, centre), jnp.where(given, _HALF_LIFE_SPREAD, spread))


def trusted(
    model: PathModel, trust: Float[Array, "2 evidence"], target: ArrayLike, source: ArrayLike
) -> tuple[Array, Array]:
    """The log odds of informed edges and their shares of activation, as far as trusted."""
    known = model.knowledge
    evidence, share = known.evidence[target, source], known.positive_share[target, source]
    of_edge, of_sign = jnp.pad(trust, ((0, 0), (1, 0)), constant_values=1)[:, evidence]
    usual = known.usual_log_odds[source]
    learned = jax.nn.sigmoid(of_sign * logit(jnp.where(evidence > 0, share, 0.5)))
    log_odds = usual + of_edge * (known.log_odds[target, source] - usual)
    return log_odds, jnp.where(evidence > 0, learned, share)


def edge_prior(
    model: PathModel, pooled: Pooled, source: Int[Array, "#genes edges"]
) -> tuple[Float[Array, "genes edges"], Float[Array, "genes edges"]]:
    """The log odds of each gene's edges from these sources, and their shares of activation."""
    known = model.knowledge
    cells = np.arange(len(known.allowed))[:, None], source
    log_odds, share = trusted(model, pooled.trust, *cells)
    learned = pooled.source_log_odds[jnp.minimum(source, model.regulator_count - 1)]
    log_odds = jnp.where(known.informed[cells], log_odds, learned)
    return (
        jnp.where(known.allowed[cells], log_odds, -jnp.inf),
        jnp.where(known.informed[cells], share, pooled.positive_share),
    )


def all_sources(model: PathModel) -> Int[Array, "1 sources"]:
    return jnp.arange(model.knowledge.allowed.shape[1])[None]


def with_stimuli(model: PathModel, regulator: Int[Array, "genes hills"]) -> Int[Array, "genes _"]:
    stimuli = np.arange(model.regulator_count, model.knowledge.allowed.shape[1])
    return jnp.column_stack([regulator, np.tile(stimuli, (len(regulator), 1))])


def of_columns(
    model: PathModel, pooled: Pooled, regulator: Int[Array, "genes hills"]
) -> tuple[Float[Array, "genes columns"], Float[Array, "genes columns"]]:
    """The weights' sds and shares of activation: of these regulators, stimuli and the intercept."""
    source, last = with_stimuli(model, jnp.maximum(regulator, 0)), ((0, 0), (0, 1))
    return (
        jnp.pad(weight_sd(model, pooled)[source], last, constant_values=INTERCEPT_SD),
        jnp.pad(edge_prior(model, pooled, source)[1], last, constant_values=0.5),
    )


def edge_penalty(model: PathModel) -> Float[Array, "genes sources"]:
    """Where unmeasured causes move the genes, any regulator can improve a fit as their proxy.

    So each edge that is present then pays, and the more if it shows only beside other edges.
    """
    return severity(model) * model.design.pairwise_doubt - model.design.regulon_support


def weight_sd(model: PathModel, pooled: Pooled) -> Float[Array, " sources"]:
    of_regulator = np.arange(model.knowledge.allowed.shape[1]) < model.regulator_count
    return jnp.exp(jnp.where(of_regulator, pooled.log("weight_sd"), pooled.log("stimulus_sd")))


def sign_log_factor(weight: Array | float, positive: Array) -> Array:
    """What a weight's sign adds to the log density of a normal about 0."""
    return xlogy(weight != 0, 2 * jnp.where(weight > 0, positive, 1 - positive))


def sample_delay(pooled: Pooled, uniform: Float[Array, "*edges"]) -> Int[Array, "*edges"]:
    return jnp.sum(pooled.delay_share.cumsum()[:-1] < uniform[..., None], axis=-1)


def response_log_prior(model: PathModel, pooled: Pooled, response: Response) -> Array:
    return (
        log_density_of_log(model.priors["threshold_odds"], response.threshold_log_odds)
        + log_density_of_log(model.priors["hill"], response.log_hill)
        + delay_log_prior(pooled, response.delay)
    )


def delay_log_prior(pooled: Pooled, delay: Int[Array, "*edges"]) -> Float[Array, "*edges"]:
    return jnp.log(((delay >= 0) & (delay < len(pooled.delay_share))) * pooled.delay_share[delay])


def dense_weights(model: PathModel, edges: Edges) -> Float[Array, "genes sources"]:
    held = edges.regulator[..., None] == jnp.arange(model.regulator_count)
    return jnp.concatenate([jnp.sum(held * edges.weight[..., None], 1), edges.stimulus_weight], 1)


def open_edges(model: PathModel) -> Bool[Array, "genes regulators"]:
    """Those that the learned odds and sign share speak for."""
    known = model.knowledge
    return (known.allowed & ~known.informed)[:, : model.regulator_count]


def edge_log_prior(model: PathModel, pooled: Pooled, edges: Edges) -> Float[Array, " genes"]:
    """Edges are independent, but that no gene has more regulators than slots."""
    weight = dense_weights(model, edges)
    odds, positive = edge_prior(model, pooled, all_sources(model))
    inclusion = jax.nn.log_sigmoid(jnp.where(weight != 0, odds, -odds))
    size = (weight != 0) * dist.Normal(0, weight_sd(model, pooled)).log_prob(weight)
    by_source = (
        jnp.where(model.knowledge.required, jnp.log(1.0 * (weight != 0)), inclusion)
        + size
        + sign_log_factor(weight, positive)
    )
    by_slot = jnp.where(edges.regulator >= 0, response_log_prior(model, pooled, edges.response), 0)
    return (
        by_source.sum(axis=1)
        + by_slot.sum(axis=1)
        + dist.Normal(0, INTERCEPT_SD).log_prob(edges.intercept)
    )
