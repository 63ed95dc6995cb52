"""Edge probabilities against brute force: every subset, with its integral done by Monte Carlo."""

import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, ndtr

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.path.kalman import filter_of, log_likelihood
from grnjax.methods.path.model import INTERCEPT_SD
from grnjax.methods.path.problem import problem_of
from grnjax.methods.path.randomness import GAMMA_TRIES, log_gamma, truncated_normal
from grnjax.methods.path.scales import present_edges
from grnjax.methods.path.structure import redraw_wiring
from tests.path.dense import DECAY, dense_gaussian, small_case
from tests.support import z_scores

pytestmark = pytest.mark.usefixtures("x64")


def test_the_kalman_likelihood_is_the_dense_normal_one():
    model, unknowns = small_case()
    goal = np.random.default_rng(0).random(unknowns.activity.shape)
    ours = log_likelihood(filter_of(model, unknowns.traits), unknowns.activity, goal)[0]
    for gene in range(4):
        values, from_goal, covariance = dense_gaussian(model, unknowns.activity, gene)
        expected = stats.multivariate_normal(from_goal @ goal[:, 0, gene], covariance).logpdf(
            values
        )
        assert ours[gene] == pytest.approx(expected + len(values) * np.log(2 * np.pi) / 2)


def test_an_unseen_gene_has_the_likelihood_of_its_measurements_alone():
    model, unknowns = small_case()
    goals = np.random.default_rng(0).random((2, *unknowns.activity.shape))
    kalman = filter_of(model, unknowns.traits, unseen=True)
    ours = [log_likelihood(kalman, unknowns.activity, goal)[0, 1] for goal in goals]
    values, from_goal, covariance = dense_gaussian(model, unknowns.activity, 1)
    measured = slice(6)
    errors = values[measured] - goals[:, :, 0, 1] @ from_goal[measured].T
    expected = stats.multivariate_normal(cov=covariance[measured, measured]).logpdf(errors)
    assert np.diff(ours) == pytest.approx(np.diff(expected), abs=1e-4)


@pytest.mark.parametrize("variance", [1e-2, 1e-6])
def test_single_precision_gives_the_same_likelihood_ratios(variance):
    """On 100 genes, between nearby activities and goals, in noisy and in very clear data."""
    rng, times = np.random.default_rng(0), np.arange(21.0)
    course = 1 - np.exp(-DECAY * times)[:, None] * rng.uniform(0.2, 1, 100)
    table = pd.DataFrame(rng.normal(course, variance**0.5)).add_prefix("G").assign(time=times)
    data = grnjax.read(table, scale="linear")
    problem = problem_of(grnjax.LatentPath(substeps=1), data, candidates(data))
    traits = np.tile([*np.log([DECAY, variance, variance]), 0], (100, 1))
    noise = variance**0.5 * rng.normal(size=(2, 2, 21, 1, 100))
    activities = problem.model.design.guess + noise[0]
    goals = 1 / problem.units.level + noise[1]

    def log_ratio(model):
        kalman = filter_of(model, traits)
        fits = jax.vmap(log_likelihood, (None, 0, 0))(
            kalman, model.narrowed(activities), model.narrowed(goals)
        )
        return np.diff(fits.sum(axis=(1, 2))).item()

    exact = log_ratio(problem.model)
    assert abs(exact) > 1
    assert 0 < abs(log_ratio(problem.model.in_single_precision()) - exact) < 0.02


def enumerated(model, unknowns, gene, samples=600_000):
    rng, pooled = np.random.default_rng(0), unknowns.pooled
    values, from_goal, covariance = dense_gaussian(model, unknowns.activity, gene)
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    felt = np.einsum("sdn,nr->rds", model.design.filters[:, 0], unknowns.activity[:, 0])
    effects, inhibition = {}, {}
    for source in set(range(4)) - {gene}:
        low, high = np.sqrt(model.threshold_range[:, source])
        threshold = (low + (high - low) * rng.random((samples, 1))) ** 2
        coefficient = 1 + 1.5 * np.exp(0.7 * rng.normal(size=(samples, 1)))
        level = np.maximum(felt[source, rng.integers(2, size=samples)], 1e-3)
        gain = rng.normal(0, pooled.gain_sd[0], samples)
        effects[source] = gain[:, None] / (1 + (threshold / level) ** coefficient)
        inhibition[source] = np.minimum(gain, 0)
    effects[4] = rng.normal(0, pooled.gain_sd[1], (samples, 1)) * model.design.doses[:, 0, 0]
    inhibition[4] = 0

    constant = whiten @ from_goal.sum(axis=1)
    precision = constant @ constant + INTERCEPT_SD**-2
    mass = {}
    for size in range(4):
        for subset in itertools.combinations(effects, size):
            if len(set(subset) - {4}) > model.slots:
                continue
            goal = sum((effects[k] for k in subset), np.zeros((1, len(from_goal.T))))
            rest = (values - goal @ from_goal.T) @ whiten.T
            best = rest @ constant / precision
            # The intercept's integral over the side on which synthesis is never negative.
            allowed = ndtr((best + sum(inhibition[k] for k in subset)) * np.sqrt(precision))
            fit = np.exp((precision * best**2 - np.sum(rest**2, axis=1)) / 2) * allowed
            mass[subset] = fit.mean() * np.exp(pooled.source_log_odds[list(subset)].sum())
    return [sum(m for s, m in mass.items() if k in s) / sum(mass.values()) for k in range(5)]


@pytest.mark.slow
def test_inclusion_probabilities_match_enumeration():
    model, unknowns = small_case()

    @jax.jit
    def chain(model, unknowns):
        kalman = filter_of(model, unknowns.traits)
        appeal = jax.numpy.tile(np.array([0.4, 0.05, 0.25, 0.3]), (4, 1))

        def sweep(wiring, key):
            now = unknowns._replace(wiring=wiring)
            wiring, tally, _ = redraw_wiring(key, model, now, kalman, appeal, 4)
            chance = (
                jax.numpy.zeros((4, 5)).at[np.arange(4)[:, None], tally.source].add(tally.chance)
            )
            return wiring, (present_edges(model, wiring), chance)

        return jax.lax.scan(sweep, unknowns.wiring, jax.random.split(jax.random.key(0), 20_000))[1]

    present, chance = (np.array(each, float)[200:] for each in chain(model, unknowns))
    exact = np.array([enumerated(model, unknowns, gene) for gene in range(4)])
    allowed = model.knowledge.allowed
    assert np.ptp(exact[allowed]) > 0.3
    assert np.abs(z_scores(present[None, :, allowed], exact[allowed])).max() < 4
    np.testing.assert_allclose(chance.mean(axis=0), exact, atol=0.015)
    wrong_odds = expit(np.log(exact[allowed] / (1 - exact[allowed])) + 0.3)
    assert np.abs(z_scores(present[None, :, allowed], wrong_odds)).max() > 8


@pytest.mark.parametrize("shape", [0.05, 1.0, 300.0])
def test_gamma_variates_follow_scipys_distribution(shape):
    uniforms = np.random.default_rng(0).random((3, GAMMA_TRIES, 20_000))
    draws = log_gamma(uniforms, np.full(20_000, shape))
    assert stats.kstest(draws, stats.loggamma(shape).cdf).pvalue > 1e-3


@pytest.mark.parametrize("bounds", [(-1.0, 2.0), (8.0, 1e12), (-60.0, -50.0), (3.0, 3.001)])
def test_truncated_normals_follow_scipys_distribution(bounds):
    low, high = (np.full(20_000, bound) for bound in bounds)
    draws, log_mass = truncated_normal(np.random.default_rng(0).random(20_000), low, high)
    expected = stats.truncnorm(*bounds)
    assert stats.kstest(draws, expected.cdf).pvalue > 1e-3
    middle = expected.median()
    assert log_mass[0] == pytest.approx(stats.norm.logpdf(middle) - expected.logpdf(middle))
