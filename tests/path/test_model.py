"""`log_density` against dense algebra, and `sample` against `log_density`."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy.integrate import quad
from scipy.stats import kstest, loggamma, multivariate_normal, norm

from grnjax.methods.path import likelihood, regulation
from grnjax.methods.path.model import log_density, sample
from grnjax.methods.path.randomness import GAMMA_TRIES, log_gamma
from grnjax.models import kalman
from tests.path.small import FIXED, KNOWN, TAME, small_problem, with_values

pytestmark = pytest.mark.usefixtures("x64", "narrow_intercepts", "unoptimised")


def dense_path(gaps, rate, regulated, held, process, initial, input_variance, volatility):
    """One experiment's path as a normal vector, with each step's integrals done by quadrature."""
    count = len(gaps)
    mean, from_kicks, own = (
        np.zeros(count),
        np.zeros((count, 2 * count)),
        np.zeros((count, 2 * count)),
    )
    own[0, count] = np.sqrt(input_variance * volatility[0])
    mean[0], from_kicks[0] = regulated[0] + held[0], own[0]
    from_kicks[0, 0] = np.sqrt(initial)
    for k, gap in enumerate(gaps[1:], 1):
        kept, lasted = np.exp(-rate * gap), np.exp(-gap / likelihood.INPUT_LIFETIME)
        own[k] = lasted * own[k - 1]
        own[k, count + k] = np.sqrt(input_variance * volatility[k] * (1 - lasted**2))
        end = quad(lambda t, gap=gap: rate * np.exp(-rate * (gap - t)) * t / gap, 0, gap)[0]
        start = 1 - kept - end
        mean[k] = kept * mean[k - 1] + start * regulated[k - 1] + end * regulated[k]
        mean[k] += (1 - kept) * held[k]
        from_kicks[k] = kept * from_kicks[k - 1] + start * own[k - 1] + end * own[k]
        from_kicks[k, k] = np.sqrt(process[k] * (1 - kept**2) / (2 * rate))
    return mean, from_kicks @ from_kicks.T


def test_on_the_linear_link_a_level_of_zero_keeps_a_tenth_of_the_noise():
    model = small_problem().model
    share = likelihood.relative_noise(model, jnp.full((1, 7), 50.0))
    assert model.observation.variance(0.0, 1.0, share, 1.0) ** 0.5 == pytest.approx(0.1)


@pytest.mark.parametrize("log_scale", [False, True])
def test_the_likelihood_is_the_stated_normal_density(log_scale):
    """For B in the first experiment. It has replicates and a missing value."""
    model, power, gene = small_problem(log_scale=log_scale, power=0.6).model, 0.6, 1
    design, calibration = jax.device_get((model.design, model.calibration))

    @jax.jit
    def drawn(key):
        unknowns, values = sample(model, key)
        seen = with_values(model, values)
        genes = likelihood.filter_of(seen, unknowns.kinetics)
        measured = likelihood.measured_states(seen, unknowns.kinetics)
        set_point = regulation.set_point(seen, unknowns.edges, seen.calibration.acting)
        found = likelihood.log_likelihood(seen, genes, measured, set_point)
        jacobian = jax.grad(
            lambda each: likelihood.measured_states(
                with_values(model, each), unknowns.kinetics
            ).states.sum()
        )(values)
        rates = (f(model, unknowns.kinetics) for f in (likelihood.decay, likelihood.diffusion))
        return found, unknowns, measured.states, jacobian, set_point, *rates

    def difference(seed):
        found, unknowns, states, jacobian, set_point, rate, diffusion = jax.device_get(
            drawn(jax.random.key(seed))
        )
        _, noise, _, own, odds, initial, _ = np.exp(unknowns.kinetics[gene])
        typical, knee, unit = (each[gene] for each in calibration.scale[:3])
        level = design.rough_level[:, 0, gene] / typical
        relative = (0.9999 if log_scale else 0.99) * odds / (1 + odds)
        slope = np.sqrt((1 + knee**2) / (level**2 + knee**2))
        growth = 1 - relative + relative * level**2
        mean, covariance = dense_path(
            design.gap[:, 0, 0],
            rate[gene],
            *(each[:, 0, gene] for each in set_point),
            diffusion[gene] * np.sqrt(growth) * slope,
            initial**2,
            own**2,
            calibration.volatility[:, 0, 0],
        )
        variance = 1.5 * (noise + 1e-3) ** 2 * growth * (slope / unit) ** 2
        node, replicate = np.nonzero(design.share[:, 0, :, gene])
        at = node, 0, replicate, gene
        of_data = covariance[np.ix_(node, node)]
        of_data += np.diag(variance[node] / calibration.measurement_weight[at])
        data = multivariate_normal(mean[node], of_data).logpdf(states[at])
        return found[0, gene] - power * (data + np.log(jacobian[at]).sum())

    constants = [difference(seed) for seed in range(4)]
    assert np.ptp(constants) < 1e-6


def test_the_smoothers_spread_is_that_of_dense_algebra():
    """With a missing value, at which the state has a variance all the same."""
    gaps, volatility = np.array([1e30, 0.5, 1, 2, 0.3]), np.array([1, 3, 0.5, 1, 2.0])
    precision, nothing = np.array([4, 50, 0, 1e4, 9.0]), np.zeros(5)
    steps = kalman.Transition.over(gaps, 0.7, 0.04, 0.3 * volatility, likelihood.INPUT_LIFETIME)
    variance, squares = jax.jit(kalman.posterior_spread)(steps, precision)

    def prior(volatility):
        process = np.full(5, 0.04)
        return dense_path(gaps, 0.7, nothing, nothing, process, 0.04 / 1.4, 0.3, volatility)[1]

    posterior = np.linalg.inv(np.linalg.inv(prior(volatility)) + np.diag(precision))
    assert variance == pytest.approx(np.diag(posterior), rel=1e-5)
    of_data = np.diag(precision) - precision[:, None] * posterior * precision
    of_inputs = [prior(volatility * (1 + one)) - prior(volatility) for one in np.eye(5)]
    assert squares == pytest.approx([np.sum(of_data * each) for each in of_inputs], rel=1e-5)


@pytest.mark.slow
def test_draws_follow_the_density():
    """Stein's identities: the score has mean 0, and its covariance with the value is -1."""
    model = small_problem(log_scale=True).model

    def stein(key, inflated):
        unknowns, values = sample(model, key, free=False)

        def placed(free):
            kinetics, scalars, spread, odds, intercept, hill = free
            edges = unknowns.edges._replace(
                intercept=intercept, response=unknowns.edges.response._replace(log_hill=hill)
            )
            pooled = unknowns.pooled._replace(
                log_scalars=scalars, log_spread=spread, source_log_odds=odds
            )
            return type(unknowns)(edges, kinetics, pooled)

        edges, *free, pooled = unknowns
        free = (*free, *pooled[:3], edges.intercept, edges.response.log_hill)
        seen = with_values(model, values * inflated)
        score = jax.grad(lambda each: log_density(seen, placed(each)))(free)
        value, score = (jnp.concatenate(list(map(jnp.ravel, each))) for each in (free, score))
        return jnp.append(score, jnp.where(score != 0, value * score + 1, 0))

    run = jax.jit(jax.vmap(stein, (0, None)))

    def largest_z(inflated):
        terms = np.asarray(run(jax.random.split(jax.random.key(0), 20_000), inflated))
        terms = terms[:, terms.any(axis=0)]
        return np.abs(terms.mean(axis=0) / terms.std(axis=0) * np.sqrt(len(terms))).max()

    assert largest_z(1.0) < 4.5
    assert largest_z(1.05) > 6


def test_a_sample_at_rest_has_the_stationary_variance_of_the_process():
    model = small_problem().model
    kinetics = np.log([[0.7, 0.2, 0.1, 0.3, 1e-9, 5.0, 1]] * 3)
    variance = likelihood.filter_of(model, kinetics).gain.predicted_variance
    rate, rest = likelihood.decay(model, kinetics), np.asarray(model.design.at_rest[..., 0])
    own = 0.3**2 * model.calibration.volatility[rest]
    np.testing.assert_allclose(variance[rest], 0.1**2 / -np.expm1(-2 * rate) + own, rtol=1e-6)
    assert variance[0, 0].min() > 5.0**2


def test_a_free_draw_is_one_whose_targets_read_the_new_paths():
    """With next to no noise, the measurements are the paths, and so the activities."""
    faint = {"noise_sd": dist.LogNormal(-30.0, 0.1), "relative_odds": dist.LogNormal(-30.0, 0.1)}
    model = small_problem(KNOWN + FIXED, priors=TAME | faint).model
    model = replace(model, design=model.design._replace(share=1 + 0 * model.design.share))

    @jax.jit
    def both(key):
        unknowns, values = sample(model, key)
        states = likelihood.measured_states(with_values(model, values), unknowns.kinetics).states
        delayed = regulation.lagged(model, model.of_regulators(states[:, :, 0]))
        calibration = model.calibration._replace(acting=regulation.acting_rows(model, delayed))
        given = (replace(model, calibration=calibration), model)
        return values, *(sample(each, key, free=False)[1] for each in given)

    free, same, other = both(jax.random.key(1))
    assert np.abs(free - same).max() < 0.01 < np.abs(free - other).max() / 5


@pytest.mark.parametrize("shape", [0.05, 1.0, 30.0])
def test_gamma_draws_have_the_right_distribution(shape):
    uniform = np.random.default_rng(0).random((3, GAMMA_TRIES, 20_000))
    drawn = log_gamma(uniform, np.full(20_000, shape))
    assert kstest(drawn, loggamma(shape).cdf).pvalue > 1e-3
    assert kstest(drawn, norm(drawn.mean(), drawn.std()).cdf).pvalue < 1e-3
