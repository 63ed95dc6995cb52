"""What the edge move proposes. It is learned between rounds, and changes the mixing alone.

A regulator is proposed the more often the likelier it is. A strong edge fits only with nearly the
right response, so most of its proposals lie near the mean of those that were tried, weighted by how
well they did. That finds an edge's response even if no chain has held the edge yet.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm
from jaxtyping import Array, Float, Int

from grnjax.methods.path import priors
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.randomness import normal
from grnjax.methods.path.unknowns import Pooled, Response

# A response near a recalled one has half the usual sds, and mostly the same delay.
_RECALLED_SHARE, _SAME_DELAY = 0.6, 0.7
# The share of a tally that an update keeps, and the least weight for which it is recalled.
_MEMORY, _LEAST_WEIGHT = 0.6, 0.02

Tally = Float[Array, "genes 4 sources"]
"""Conditional probabilities of edges, and the same times each of the three fields of `Response`."""


class Proposal(NamedTuple):
    regulator: Float[Array, "genes regulators"]
    tally: Float[Array, "genes 4 regulators"]
    usual: Float[Array, "2 2"]
    """The priors' medians and sds of the threshold's log odds and the log Hill coefficient."""


def first_proposal(model: PathModel, probability: np.ndarray) -> Proposal:
    regulator: Any = _regulator_shares(model, probability)
    tally: Any = np.zeros((len(regulator), 4, regulator.shape[1]), np.float32)
    moments = [priors.log_moments(model.priors[name]) for name in ("threshold_odds", "hill")]
    usual: Any = np.transpose(moments)
    return Proposal(regulator, tally, usual)


def adapted(model: PathModel, before: Proposal, tally: np.ndarray) -> Proposal:
    """`tally` is the mean over the chains and their sweeps since the last update."""
    regulator = (2 * before.regulator + _regulator_shares(model, tally[:, 0])) / 3
    kept = _MEMORY * before.tally + tally[..., : model.regulator_count]
    return Proposal(regulator, kept, before.usual)


def _regulator_shares(model: PathModel, probability: np.ndarray) -> np.ndarray:
    allowed = np.asarray(model.knowledge.allowed)[:, : model.regulator_count]
    chance = 2 / np.maximum(allowed.sum(axis=1, keepdims=True), 1)
    favour = allowed * (np.sqrt(probability[:, : allowed.shape[1]]) + chance) + 1e-12
    return (favour / favour.sum(axis=1, keepdims=True)).astype(model.design.values.dtype)


def proposed(
    pooled: Pooled, proposal: Proposal, uniform: Float[Array, "5 genes edges"]
) -> tuple[Int[Array, "genes edges"], Response]:
    total = proposal.regulator.cumsum(axis=1)[:, None, :-1]
    below = total < uniform[0, ..., None].astype(total.dtype)
    regulator = below.sum(axis=2, dtype=jnp.int32).astype(int)
    recalled = _recalled(proposal, regulator)
    near = (recalled[2] >= 0) & (uniform[4] < _RECALLED_SHARE)
    centre, sd = proposal.usual[..., None, None]
    shape = jnp.where(near, recalled[:2], centre) + (1 - near / 2) * sd * normal(uniform[2:4])
    same = near & (uniform[4] < _RECALLED_SHARE * _SAME_DELAY)
    delay = jnp.where(same, recalled[2].astype(int), priors.sample_delay(pooled, uniform[1]))
    return regulator, Response(shape[0], shape[1], delay)


def log_proposal(
    pooled: Pooled, proposal: Proposal, regulator: Int[Array, "genes edges"], response: Response
) -> Float[Array, "genes edges"]:
    recalled, (centre, sd) = _recalled(proposal, regulator), proposal.usual[..., None, None]
    shape, of_delay = jnp.stack(response[:2]), pooled.delay_share[response.delay]
    fresh = norm.logpdf(shape, centre, sd).sum(axis=0)
    near = norm.logpdf(shape, recalled[:2], sd / 2).sum(axis=0)
    near_delay = of_delay + _SAME_DELAY * ((response.delay == recalled[2]) - of_delay)
    recall = _RECALLED_SHARE * (recalled[2] >= 0)
    mixed = jnp.logaddexp(
        fresh + jnp.log((1 - recall) * of_delay), near + jnp.log(recall * near_delay)
    )
    return mixed + jnp.log(jnp.take_along_axis(proposal.regulator, regulator, axis=1))


def _recalled(proposal: Proposal, regulator: Array) -> Float[Array, "3 genes edges"]:
    """The mean `Response`, whose delay is -1 if there is none to recall."""
    tally = jax.vmap(lambda table, chosen: table[:, chosen], out_axes=1)(proposal.tally, regulator)
    mean = tally[1:] / jnp.maximum(tally[0], _LEAST_WEIGHT)
    delay = jnp.where(tally[0] > _LEAST_WEIGHT, jnp.round(mean[2]), -1)
    return jnp.concatenate([mean[:2], delay[None]])
