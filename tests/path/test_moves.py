"""Each move leaves the model's density invariant, and a move that is slightly wrong does not."""

import itertools
from dataclasses import replace
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy.special import softmax

from grnjax.engine.lanes import taken
from grnjax.engine.programs import NO_OPTIMISATION
from grnjax.methods.path import priors
from grnjax.methods.path.model import log_density, sample
from grnjax.methods.path.moves import kinetics
from grnjax.methods.path.moves.edges import redraw_edges
from grnjax.methods.path.moves.pooled import redraw_pooled
from grnjax.methods.path.proposal import first_proposal
from tests.path.small import FIXED, KNOWN, TAME, small_problem, with_values

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("x64", "narrow_intercepts")]
DRAWS = 12_000
UNEVEN = np.array([[0, 0], [0.5, 0], [0.9, 0.01]])


def edges_move(key, model, now, sweep, proposal):
    """Every other one moves the timing too."""
    return redraw_edges(key, model, now, proposal, sweep % 2 == 1)[0]


def uneven_proposal(model):
    """It recalls responses that are far from the usual ones."""
    tally = np.zeros((3, 4, 2), np.float32)
    tally[1:, :, 0] = [1, 1.5, 0.4, 1], [0.5, -0.5, 0.6, 0.1]
    return first_proposal(model, UNEVEN)._replace(tally=tally)


def kinetics_move(key, model, now, sweep, _):
    kinds = kinetics.kinds_in(sweep, now.kinetics.shape[1])
    for_signs, key = jax.random.split(key)
    size = 0.4 * jax.random.rademacher(for_signs, (len(kinds), 3))
    return kinetics.redraw_kinetics(key, model, now, kinds, size)[0]


def pooled_move(key, model, now, *_):
    return now._replace(pooled=redraw_pooled(key, model, now))


def unoptimised(function):
    """For what runs too little to repay the compiler's work."""
    return jax.jit(function, compiler_options=NO_OPTIMISATION)


def statistics(model, now):
    """Unknowns and their squares, and two that tie them to the data and to each other."""
    weight, filled = priors.dense_weights(model, now.edges), now.edges.regulator >= 0
    responses = [jnp.sum(filled * each, axis=1) for each in now.edges.response]
    parts = weight != 0, weight > 0, weight, now.edges.intercept, responses, now[1:]
    values = jnp.concatenate([jnp.ravel(each) * 1.0 for each in jax.tree.leaves(parts)])
    values = jnp.arcsinh(values)
    joint = (
        # One draw in ten thousand lies so far out that it would hide every change.
        jnp.maximum(log_density(model, now), -200),
        priors.edge_log_prior(model, now.pooled, now.edges).sum(),
    )
    return jnp.concatenate([values, values**2, jnp.stack(joint)])


def with_power(model, power):
    return replace(model, calibration=model.calibration._replace(model_error=3 * (1 / power - 1)))


@cache
def draws_of(fixed):
    """A model, draws of it, and their statistics as a function."""
    model = small_problem(KNOWN + FIXED * fixed, log_scale=True).model
    draw = unoptimised(jax.vmap(lambda key: sample(model, key, free=False)))
    measure = jax.vmap(lambda now, values: statistics(with_values(model, values), now))
    return model, *draw(jax.random.split(jax.random.key(0), DRAWS)), unoptimised(measure)


@pytest.mark.parametrize(
    ("move", "fixed"),
    [(edges_move, False), (edges_move, True), (kinetics_move, False), (pooled_move, False)],
    ids=["edges and timing", "fixed edges", "kinetics", "pooled"],
)
def test_a_move_keeps_the_joint_distribution_of_unknowns_and_data(move, fixed):
    """Draws of the model are exact posterior draws for their own data, and must stay so."""
    model, before, data, measure = draws_of(fixed)
    proposal = uneven_proposal(model)

    def moved(key, start, values, power):
        seen = with_power(with_values(model, values), power)

        def step(sweep, now):
            return move(jax.random.fold_in(key, sweep), seen, now, sweep, proposal)

        return jax.lax.fori_loop(0, 6, step, start)

    run = jax.jit(jax.vmap(moved, (0, 0, 0, None)))

    def largest_z(power):
        after = run(jax.random.split(jax.random.key(1), DRAWS), before, data, power)
        changes = np.asarray(measure(after, data) - measure(before, data))
        changes = changes[:, np.mean(np.abs(changes) > 1e-9, axis=0) > 0.01]
        assert changes.shape[1] > 20
        return np.abs(changes.mean(axis=0) / changes.std(axis=0) * np.sqrt(len(changes))).max()

    assert largest_z(1.0) < 4.5
    assert largest_z(0.8) > 6


def test_tempered_sweeps_follow_the_tempered_density():
    """Stein's identities along chains on fixed data: they hold means and variances alike."""
    model = small_problem(log_scale=True, power=0.5).model
    proposal, starts = uneven_proposal(model), draws_of(False)[1]
    moves, sweeps = (edges_move, kinetics_move), 400

    def chain(key, start, misfit):
        seen = replace(model, calibration=model.calibration._replace(misfit=misfit))

        def sweep(now, index):
            keys = jax.random.split(jax.random.fold_in(key, index), len(moves))
            for move, own in zip(moves, keys, strict=True):
                now = move(own, seen, now, index, proposal)
            free = now.kinetics, now.edges.intercept

            def density(free):
                edges = now.edges._replace(intercept=free[1])
                return log_density(model, now._replace(kinetics=free[0], edges=edges))

            value, score = (
                jnp.concatenate(list(map(jnp.ravel, each)))
                for each in (free, jax.grad(density)(free))
            )
            return now, jnp.append(score, jnp.where(score != 0, value * score + 1, 0))

        return jax.lax.scan(sweep, start, jnp.arange(sweeps))[1][sweeps // 2 :].mean(axis=0)

    run = jax.jit(jax.vmap(chain, (0, 0, None)))

    def largest_z(misfit):
        keys = jax.random.split(jax.random.key(2), 100)
        means = np.asarray(run(keys, taken(starts, slice(100)), misfit))
        means = means[:, means.any(axis=0)]
        return np.abs(means.mean(axis=0) / means.std(axis=0) * np.sqrt(len(means))).max()

    assert largest_z(model.calibration.misfit) < 4.5
    # A power of 0.6 in place of 0.5.
    assert largest_z(model.calibration.misfit - 1 / 3) > 6


def test_inclusion_probabilities_are_those_of_enumeration():
    """Of C's sources, under a tempered likelihood and with one slot for two regulators."""
    sharp = {name: dist.LogNormal(0.5, 1e-4) for name in ("hill", "threshold_odds")}
    model = small_problem(
        KNOWN[:1], power=0.6, delays=(0,), max_regulators=1, priors=TAME | sharp
    ).model
    now, values = unoptimised(lambda key: sample(model, key, free=False))(jax.random.key(3))
    pooled = now.pooled._replace(
        positive_share=jnp.array(0.5), source_log_odds=jnp.array([0.3, -0.4])
    )
    model, now = with_values(model, values), now._replace(pooled=pooled)

    def density(free, regulator):
        edges = now.edges._replace(
            regulator=now.edges.regulator.at[2].set(regulator),
            weight=now.edges.weight.at[2].set(free[0]),
            stimulus_weight=now.edges.stimulus_weight.at[2].set(free[1]),
            intercept=now.edges.intercept.at[2].set(free[2]),
        )
        response = priors.response_log_prior(model, pooled, edges.response)[2, 0]
        return log_density(model, now._replace(edges=edges)) - (regulator >= 0) * response

    expand = unoptimised(
        lambda *at: (density(*at), jax.grad(density)(*at), jax.hessian(density)(*at))
    )
    cases, evidence = list(itertools.product((-1, 0, 1), (False, True))), []
    for regulator, stimulated in cases:
        used = np.array([regulator >= 0, stimulated, True])
        value, gradient, hessian = jax.device_get(expand(0.1 * used, regulator))
        gradient, precision = gradient[used], -hessian[np.ix_(used, used)]
        # The density is a normal one in the weights, so Laplace's formula is exact.
        peak = value + gradient @ np.linalg.solve(precision, gradient) / 2
        evidence.append(peak - np.linalg.slogdet(precision / (2 * np.pi))[1] / 2)
    expected = softmax(evidence) @ [[each == 0, each == 1, on] for each, on in cases]
    assert np.all((expected > 0.02) & (expected < 0.98))

    def chain(key, proposal):
        def step(edges, own):
            start = now._replace(edges=edges)
            (edges, *_), tally = redraw_edges(own, model, start, proposal, jnp.array(False))
            return edges, jnp.stack([tally[2, 0], priors.dense_weights(model, edges)[2] != 0])

        return jax.lax.scan(step, now.edges, jax.random.split(key, 120))[1][20:].mean(axis=0)

    run = jax.jit(jax.vmap(chain, (0, None)))

    def largest_z(proposal):
        means = np.asarray(run(jax.random.split(jax.random.key(4), 200), proposal))
        return np.abs((means.mean(axis=0) - expected) / means.std(axis=0) * np.sqrt(200)).max()

    proposal = first_proposal(model, UNEVEN)
    assert largest_z(proposal) < 4.5
    # The last regulator is then proposed more often than the move believes.
    assert largest_z(proposal._replace(regulator=0.8 * proposal.regulator)) > 6
