"""Improves the assembled system as a whole: refit, rewire, and learn the noise, in turn."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from grnjax.methods.netgenerator import rewire
from grnjax.methods.netgenerator.heuristic import Assembly
from grnjax.methods.netgenerator.lbfgs import choose
from grnjax.methods.netgenerator.problem import Courses, Layout, Model, Problem, rank_of
from grnjax.methods.netgenerator.refit import Refit, Scales, Setting, refit

POOL = 10
SMALLEST_VARIANCE = 0.005**2
PRIOR_STRENGTH = 5.0
# How many residuals' worth of trust a gene puts in the noise of the others, and how many genes'
# worth goes to a spread of time constants by a factor of e.
SHARED_NOISE = 10.0
USUAL_SPREAD = 2.0
_FIRST, _FROM_ALL, _AGAIN, _LAST, _TYPICAL = range(5)


class _Climb(NamedTuple):
    fit: Refit
    proposals: rewire.Proposals
    trial: Model
    changed: Bool[Array, " genes"]
    refused: Bool[Array, " genes"]
    moves: Array


def improve(
    assembly: Assembly, problem: Problem, courses: Courses, layout: Layout
) -> tuple[Refit, Scales]:
    """Climbs from the heuristic's network and from a fully connected one, and keeps the better.

    The rounds are turns of one loop, so that the refit is compiled once.
    """
    model, rules = assembly.fitted.model, problem.rules
    priority = jnp.where(model.connected, -2, jnp.where(rules.belief > 0, -1, assembly.promise))
    size = min(max(POOL, layout.slots), rules.allowed.shape[1] - 1)
    pool = jnp.argsort(jnp.where(rules.allowed, priority, jnp.inf), axis=1)[:, :size]
    setting = Setting(problem, courses, pool)
    everything = setting.spread(setting.rules.allowed)

    def one_round(number: Array, state: tuple[Refit, Model, Scales]) -> tuple[Refit, Model, Scales]:
        kept, earlier, scales = state
        start = choose(number == _AGAIN, earlier, kept.model)
        dense = start._replace(connected=everything, order=jnp.ones_like(start.order))
        start = choose(number == _FROM_ALL, dense, start)
        found = _climb(start, kept, setting, scales, layout, number == _TYPICAL)
        found = choose((number == _AGAIN) & (kept.score > found.score), kept, found)
        learnt = _learnt(found, setting, scales)
        return found, kept.model, choose((number == _FIRST) | (number == _AGAIN), learnt, scales)

    scales = _first_scales(assembly, setting)
    genes, rows = len(pool), problem.measured.count.size
    width = 1 + model.sigmoid.shape[1] + size
    blank = Refit(
        model,
        jnp.full((), -jnp.inf, float),
        jnp.array(False),
        jnp.zeros(rows),
        jnp.zeros((rows, genes * width)),
        jnp.zeros((genes, width)),
        jnp.zeros((genes * width, genes * width)),
    )
    fit, _, scales = jax.lax.fori_loop(0, _TYPICAL + 1, one_round, (blank, model, scales))
    return fit, scales


def _climb(
    start: Model, blank: Refit, setting: Setting, scales: Scales, layout: Layout, typical: Array
) -> Refit:
    """Takes the proposals that a refit confirms, several at once for as long as that works.

    With `typical` it makes one move only, to the sub-models that agree best with their rivals.
    """
    genes, most = len(start.order), setting.problem.rules.most_connections

    def move(state: _Climb) -> _Climb:
        fit = refit(state.trial, setting, scales, layout)
        oversized = fit.model.connected.sum(axis=1) > most
        fit = fit._replace(score=jnp.where(oversized.any(), -jnp.inf, fit.score))
        slack = jnp.where(typical, rewire.PLAUSIBLE * state.changed.sum(), 0)
        better = (state.moves == 0) | (fit.score > state.fit.score - slack)
        fit = choose(better, fit, state.fit)
        proposals = jax.lax.cond(
            better, lambda: rewire.propose(fit, setting, scales, layout), lambda: state.proposals
        )
        tried = state.changed.sum()
        refused = state.refused | (state.changed & ~better & (tried == 1))
        advantage = jnp.where(refused, 0, proposals.advantage)
        rank = rank_of(-advantage)
        at_once = jnp.where(better, 1 + genes // 8, jnp.maximum(tried // 2, 1))
        changed = (advantage > 0.05) & (rank < at_once)
        changed = jnp.where(oversized.any(), True, changed)
        atypical = (proposals.typical.connected != fit.model.connected).any(axis=1)
        changed = jnp.where(typical, atypical & (state.moves == 0), changed)
        trial = choose(changed, choose(typical, proposals.typical, proposals.likeliest), fit.model)
        return _Climb(fit, proposals, trial, changed, refused, state.moves + 1)

    def unfinished(state: _Climb) -> Array:
        return state.changed.any() & (state.moves < 30)

    nobody = jnp.zeros(genes, bool)
    none_yet = rewire.Proposals(start, jnp.zeros(genes), start)
    first = _Climb(blank, none_yet, start, ~nobody, nobody, jnp.array(0))
    return jax.lax.while_loop(unfinished, move, first).fit


def _first_scales(assembly: Assembly, setting: Setting) -> Scales:
    fitted, count = assembly.fitted, setting.problem.measured.count
    freedom = jnp.sum(count > 0, axis=(0, 1)) - fitted.model.connected.sum(axis=1) - 1
    squares = fitted.error * count.sum(axis=(0, 1))
    variance = _noise(squares, jnp.maximum(freedom, 1), setting)
    centre = fitted.model.log_time.mean()
    return Scales(variance, centre, jnp.ones(()), _prior_strength(variance, setting))


def _learnt(fit: Refit, setting: Setting, scales: Scales) -> Scales:
    """One step of empirical Bayes."""
    genes, count = len(fit.deviation), setting.problem.measured.count
    leverage = jnp.sum(fit.jacobian @ fit.covariance * fit.jacobian, axis=1).reshape(count.shape)
    freedom = jnp.sum((count > 0) - leverage, axis=(0, 1))
    squares = scales.variance * jnp.sum(fit.residuals.reshape(count.shape) ** 2, axis=(0, 1))
    variance = _noise(squares, freedom, setting)
    doubt = jnp.diag(fit.covariance).reshape(genes, -1)[:, 0]
    centre = fit.model.log_time.mean()
    scatter = jnp.sum((fit.model.log_time - centre) ** 2 + doubt)
    spread = jnp.sqrt((scatter + USUAL_SPREAD) / (genes - 1 + USUAL_SPREAD))
    return Scales(variance, centre, spread, _prior_strength(variance, setting))


def _noise(squares: Array, freedom: Array, setting: Setting) -> Array:
    """Each gene's residual variance, drawn towards the others' and never below its replicates'."""
    measured = setting.problem.measured
    replicated = measured.replicate_variance > 0
    unit = jnp.where(replicated, measured.replicate_variance, 0.05**2)
    squares /= unit
    informative = jnp.abs(setting.courses).max(axis=(0, 1)) > 0

    def shrink(_: Array, ratio: Array) -> Array:
        # Weighted so that a gene which is all noise does not raise the level for the rest.
        weight = informative / ratio
        shared = (weight @ squares + 1e-9) / (weight @ freedom + 1e-9)
        return (squares + SHARED_NOISE * shared) / (freedom + SHARED_NOISE)

    learnt = unit * jnp.maximum(jax.lax.fori_loop(0, 5, shrink, jnp.ones_like(unit)), replicated)
    given = setting.problem.rules.allowed_error * _replicates(setting)
    return jnp.maximum(jnp.where(setting.problem.learn_noise, learnt, given), SMALLEST_VARIANCE)


def _replicates(setting: Setting) -> Array:
    count = setting.problem.measured.count
    return count.sum(axis=(0, 1)) / jnp.maximum(jnp.sum(count > 0, axis=(0, 1)), 1)


def _prior_strength(variance: Array, setting: Setting) -> Array:
    measurements = setting.problem.measured.count.sum(axis=(0, 1))
    given = setting.problem.rules.prior_weight * measurements / (2 * variance)
    return jnp.where(setting.problem.learn_prior_weight, PRIOR_STRENGTH, given)
