"""The samplers against importance sampling, on a gene with itself and two stimuli as sources."""

import dataclasses

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import make_smoothing_spline
from scipy.special import softmax

import grnjax
from grnjax.data.candidates import candidates
from grnjax.engine.chains import Chains
from grnjax.engine.job import Job
from grnjax.methods.slope.problem import problem_of
from grnjax.methods.slope.sampler import kernel_of
from grnjax.results.convergence import bulk_ess

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("x64")]
TIMES, GRID = np.arange(6.0), np.linspace(0, 5, 6)
VALUES = np.array([0.3, 1.4, 0.9, 2.0, 1.3, 1.8])
# The stimuli resemble each other and the gene to different degrees, so that swaps are lopsided.
DOSES = np.array([[1, 1, 0, 1, 0, 0], [1, 1, 0, 1, 1, 0]]).T
SETTINGS = grnjax.SlopeMatching.paper(
    grid_points=6,
    data_variance=0.3,
    slope_variance=0.4,
    smoothing_prior=(3, 3),
    threshold_prior=(6, 5),
    weight_scale=0.5,
)


def moments(s, decay, weight, threshold, m, smoothing):
    """The weights' tails are too heavy for their squares to have a trustworthy error."""
    bounded = np.tanh(np.moveaxis(weight, -1, 0))
    firsts = np.stack([s, decay, *bounded, threshold, m, smoothing], axis=-1)
    return np.concatenate([firsts, (firsts - [1.5, 1, 0, 0, 0, 1.2, 3.3, 0.5]) ** 2], axis=-1)


@pytest.fixture(scope="module")
def exact():
    """The moments' means and standard errors, from draws of the prior."""
    rng, count, ladder = np.random.default_rng(0), 500_000, (np.arange(100) + 0.5) / 100
    s, decay, threshold, m = (
        rng.gamma(shape, 1 / rate, count) for shape, rate in ((2, 1), (2, 1), (6, 5), (5, 1.5))
    )
    weight = 0.5 * (rng.gamma(2, size=(count, 3)) / 2) ** 2 * rng.choice([-1, 1], (count, 3))
    rung = (100 * rng.beta(3, 3, count)).astype(int)
    splines = [make_smoothing_spline(TIMES, VALUES, lam=1 / each - 1) for each in ladder]
    z, slope = (np.array([f(GRID, order) for f in splines])[rung].T for order in (0, 1))
    h, own = 1 / (1 + (threshold / z) ** m), weight[:, 0]
    ode = s - decay * z + abs(own) * np.where(own > 0, h, 1 - h) + DOSES @ weight[:, 1:].T
    share = softmax(-np.sum((VALUES[:, None] - z) ** 2 / 0.6 + (ode - slope) ** 2 / 0.8, axis=0))
    values = moments(s, decay, weight, threshold, m, ladder[rung])
    means = share @ values
    return means, np.sqrt(share**2 @ (values - means) ** 2)


def errors(exact, sweeps, **changes):
    """Of the means, and of the mean squares, in standard errors."""
    stimuli = pd.DataFrame(DOSES, columns=["u", "v"]).assign(time=TIMES - 0.5)
    data = grnjax.read(pd.DataFrame({"time": TIMES, "A": VALUES}), scale="linear", stimuli=stimuli)
    settings = dataclasses.replace(SETTINGS, **changes)
    problem = problem_of(settings, data, candidates(data, self_regulation=True))
    chains = Chains(kernel_of(problem), Job(), chains=2)
    chains.reach(settings.warmup)
    chains.reach(settings.warmup + sweeps, thin=1)
    (s, decay, weight, threshold, m), log_odds, _ = chains.records
    smoothing = jax.nn.sigmoid(log_odds)
    draws = moments(s[..., 0], decay[..., 0], weight[:, :, 0], threshold[..., 0], m, smoothing)
    error = np.hypot(draws.std(axis=(0, 1)) / np.sqrt(bulk_ess(draws)), exact[1])
    return np.reshape(np.abs(draws.mean(axis=(0, 1)) - exact[0]) / error, (2, -1))


@pytest.mark.parametrize(
    ("sweeps", "changes"),
    [
        (3000, {}),
        (4000, {"sampler": "hmc", "leapfrog_steps": 20}),
        (
            12_000,
            {
                "sampler": "hmc",
                "step_size": (0.01, 0.05),
                "momentum_scale": 2,
                "reparameterize": False,
            },
        ),
    ],
    ids=["default", "adapted hmc", "algorithm 1"],
)
def test_means_and_variances_are_those_of_the_posterior(exact, sweeps, changes):
    # The default's sweep fails this by far if NUTS keeps a potential that another move outdated.
    assert errors(exact, sweeps, **changes).max() < 4


def test_a_smoothing_step_without_its_jacobian_fails_on_the_variances(exact):
    # Leaving out the logit's Jacobian λ(1 - λ) takes one from each of the Beta prior's shapes.
    assert errors(exact, 3000, smoothing_prior=(2, 2))[1].max() > 8
