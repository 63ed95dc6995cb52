"""The samplers against quadrature, on one self-regulating gene whose θ and m are all but fixed."""

import dataclasses

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.interpolate import make_smoothing_spline
from scipy.special import softmax

import grnjax
from grnjax.data.candidates import candidates
from grnjax.engine.chains import Chains
from grnjax.engine.job import Job
from grnjax.methods.slope.problem import problem_of
from grnjax.methods.slope.sampler import kernel_of
from tests.support import z_scores

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("x64")]
TIMES = np.arange(6.0)
VALUES = np.array([0.3, 1.4, 0.9, 2.0, 1.3, 1.8])
SETTINGS = grnjax.SlopeMatching.paper(
    grid_points=12,
    data_variance=0.3,
    slope_variance=0.4,
    smoothing_prior=(3, 3),
    hill_prior=(1e4, 1e4 / 3),
    threshold_prior=(1e4, 1e4),
    weight_scale=0.5,
)


@pytest.fixture(scope="module")
def exact():
    """The means and variances of s, γ, β and λ."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    unit, weights = (nodes + 1) / 2, weights / 2
    # Squares put the nodes where the mass is, and straighten the cusp.
    axes = [12 * unit**2, 12 * unit**2, np.append(-14 * unit**2, 14 * unit**2), unit]
    widths = [unit * weights, unit * weights, np.tile(unit * weights, 2), weights]
    s, decay, beta = np.meshgrid(*axes[:3], indexing="ij")
    grid, log_density = np.linspace(0, 5, 12), []
    for smoothing in axes[3]:
        spline = make_smoothing_spline(TIMES, VALUES, lam=1 / smoothing - 1)
        total = stats.beta(3, 3).logpdf(smoothing) - np.sum((VALUES - spline(TIMES)) ** 2) / 0.6
        for z, slope in zip(spline(grid), spline(grid, 1), strict=True):
            h = z**3 / (z**3 + 1)
            total -= (s - decay * z + abs(beta) * np.where(beta > 0, h, 1 - h) - slope) ** 2 / 0.8
        log_density.append(total + np.log(s * decay) - s - decay - 2 * np.sqrt(abs(beta) / 0.5))
    volume = np.einsum("a,b,c,d->abcd", *widths)
    mass = softmax(np.stack(log_density, axis=-1) + np.log(volume))
    margins = [mass.sum(axis=tuple({0, 1, 2, 3} - {k})) for k in range(4)]
    means = np.array([margin @ axis for margin, axis in zip(margins, axes, strict=True)])
    squares = np.array([margin @ axis**2 for margin, axis in zip(margins, axes, strict=True)])
    return means, squares - means**2


def errors(exact, **changes):
    data = grnjax.read(pd.DataFrame({"time": TIMES, "A": VALUES}), scale="linear")
    settings = dataclasses.replace(SETTINGS, **changes)
    problem = problem_of(settings, data, candidates(data, self_regulation=True))
    chains = Chains(kernel_of(problem), Job(), chains=4)
    chains.reach(settings.warmup)
    chains.reach(settings.warmup + 12_000, thin=1)
    model = problem.model

    def constrained(x):
        s, decay, weight, *_ = model.evaluate(model.curves(x[-1]), x[:-1]).parameters
        return jax.numpy.stack([s[0], decay[0], weight[0, 0], jax.nn.sigmoid(x[-1])])

    draws = np.array(jax.jit(jax.vmap(jax.vmap(constrained)))(chains.records["position"]))
    means, variances = exact
    return np.abs([z_scores(draws, means), z_scores((draws - means) ** 2, variances)])


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"sampler": "hmc", "leapfrog_steps": 20},
        {
            "sampler": "hmc",
            "step_size": (0.004, 0.024),
            "momentum_scale": 2,
            "reparameterize": False,
        },
    ],
    ids=["nuts", "adapted hmc", "algorithm 1"],
)
def test_means_and_variances_match_quadrature(exact, changes):
    assert errors(exact, **changes).max() < 4


def test_a_smoothing_step_without_its_jacobian_fails_on_the_variances(exact):
    # Leaving out the logit's Jacobian λ(1 - λ) takes one from each of the Beta prior's shapes.
    assert errors(exact, smoothing_prior=(2, 2))[1].max() > 8
