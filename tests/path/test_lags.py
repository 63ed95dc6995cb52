"""The move of delay and decay against quadrature.

It keeps the weights' distance from their best fit. Starting at that fit, a chain of such moves thus
samples delay and decay from the posterior with the weights at their best.
"""

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr, softmax

from grnjax.methods.path.grams import grams_of
from grnjax.methods.path.kalman import filter_of
from grnjax.methods.path.lags import redraw_lags
from grnjax.methods.path.model import INTERCEPT_SD, LOG_DECAY
from tests.path.dense import DECAY, dense_gaussian, small_case
from tests.support import z_scores

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("x64")]
SOURCE, TARGET = 0, 1
SHARES = np.array([0.3, 0.7])


def at_its_best(model, unknowns, delay, log_decay):
    """The intercept and the gain, and the log posterior there."""
    activity, wiring, _, pooled = unknowns
    values, from_goal, covariance = dense_gaussian(model, activity, TARGET, np.exp(log_decay))
    low, high = np.sqrt(model.threshold_range[:, SOURCE])
    place, steepness = wiring.shape[TARGET, 0]
    felt = np.hypot(np.maximum(model.design.filters[:, 0, delay] @ activity[:, 0, SOURCE], 0), 1e-3)
    ratio = (low + (high - low) * ndtr(place)) ** 2 / felt
    bound = 1 / (1 + ratio ** (1 + 1.5 * np.exp(0.7 * steepness)))
    columns = from_goal @ np.c_[np.ones_like(bound), bound]
    sds = np.array([INTERCEPT_SD, pooled.gain_sd[0]])
    weighted = np.linalg.solve(covariance, columns)
    best = np.linalg.solve(columns.T @ weighted + np.diag(sds**-2), weighted.T @ values)
    density = (
        stats.multivariate_normal(columns @ best, covariance).logpdf(values)
        + stats.norm(0, sds).logpdf(best).sum()
        + stats.norm(pooled.trait_centre[0], pooled.trait_spread[0]).logpdf(log_decay)
        + np.log(SHARES[delay])
    )
    return best, density if best[0] + min(best[1], 0) >= 0 else -np.inf


def test_delay_and_decay_have_the_means_and_variances_of_quadrature():
    model, unknowns = small_case()
    unknowns = jax.tree.map(np.array, unknowns)
    unknowns.pooled.delay_log_share[:] = np.log(SHARES)
    (intercept, gain), _ = at_its_best(model, unknowns, 0, np.log(DECAY))
    wiring = unknowns.wiring
    wiring.regulator[TARGET], wiring.gain[TARGET] = (SOURCE, -1), (gain, 0)
    wiring.intercept[TARGET] = intercept

    @jax.jit
    def chain(model, unknowns):
        def step(now, key):
            kalman = filter_of(model, now.traits)
            grams = grams_of(model, now.activity, now.wiring, kalman, 4)
            now = redraw_lags(key, model, now, kalman, False, grams, 4)
            return now, (now.wiring.delay[TARGET, 0], now.traits[TARGET, LOG_DECAY])

        return jax.lax.scan(step, unknowns, jax.random.split(jax.random.key(0), 30_000))[1]

    def moments(delay, log_decay):
        centred = log_decay - np.log(DECAY)
        return np.stack([delay, centred, centred**2, delay * centred], axis=-1)

    drawn = moments(*map(np.array, chain(model, unknowns)))[None]
    grid = np.array([(delay, x) for delay in (0, 1) for x in np.linspace(-2.5, 1.5, 400)])
    density = np.array([at_its_best(model, unknowns, int(d), x)[1] for d, x in grid])
    exact = softmax(density) @ moments(*grid.T)
    assert 0.05 < exact[0] < 0.95
    assert np.abs(z_scores(drawn, exact)).max() < 4
    without_delay_prior = softmax(density - np.log(SHARES)[grid[:, 0].astype(int)])
    assert np.abs(z_scores(drawn, without_delay_prior @ moments(*grid.T))).max() > 8
